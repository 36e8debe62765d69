"""Finds users' code by import path, and packs it for workers that cannot import it."""

import contextlib
import importlib
import os
import pkgutil
import re
import site
import sys
import sysconfig
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

import cloudpickle

from ..errors import InputError, describe_error


@cache
def _site_folders() -> tuple[str, ...]:
    roots = [sysconfig.get_path("stdlib"), site.getusersitepackages(), *site.getsitepackages()]
    return tuple(os.path.realpath(root) + os.sep for root in roots)


_real_folder = cache(os.path.realpath)  # thousands of modules lie in a few hundred


@cache
def _is_on_site(file: str) -> bool:
    folder = _real_folder(os.path.dirname(file)) + os.sep
    path = os.path.realpath(file) if os.path.islink(file) else folder
    return "site-packages" in path.split(os.sep) or path.startswith(_site_folders())


@cache
def _installed_names(root: Path, modified: int) -> set[str]:
    """The files and folders that pip put directly into `root`, as with `--target`."""
    records = (path.read_text(encoding="utf-8") for path in root.glob("*.dist-info/RECORD"))
    return {re.split("[/,]", line)[0] for record in records for line in record.splitlines()}


def _installed_under(name: str, file: str) -> Path | None:
    """The folder outside site-packages into which a module's package was installed, if any."""
    path = Path(file).absolute()
    depth = name.count(".") + (path.stem == "__init__")
    with contextlib.suppress(OSError, IndexError):
        root, top = path.parents[depth], [path, *path.parents][depth]
        return root if top.name in _installed_names(root, root.stat().st_mtime_ns) else None
    return None


def is_users_file(name: str, file: str) -> bool:
    return not (
        name.partition(".")[0] == "fansbench" or _is_on_site(file) or _installed_under(name, file)
    )


def _file_of(name: str) -> str | None:
    file = getattr(sys.modules.get(name), "__dict__", {}).get("__file__")
    return file if isinstance(file, str) else None


def package_folders() -> list[str]:
    """Where the loaded packages lie that a worker's Python may not find by itself."""
    files = ((name, _file_of(name)) for name in list(sys.modules))
    roots = (_installed_under(name, file) for name, file in files if file and not _is_on_site(file))
    return [str(root) for root in dict.fromkeys(roots) if root]


def is_users_module(name: str | None) -> bool:
    """Whether a module is a script, a notebook or a loose file, and no installed package."""
    if name == "__main__" or (name is not None and name not in sys.modules):
        return True
    if name is None or (file := _file_of(name)) is None:
        return False
    # A package may list a module under a second name, which says nothing of where its file is.
    return is_users_file(vars(sys.modules[name]).get("__name__", name), file)


def is_import_path(name: Any) -> bool:
    return isinstance(name, str) and bool({":", "."} & set(name))


class Importer:
    """Resolves "module:name", looking first in the folder of a study file."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder.resolve()
        self._stale = True

    def resolve(self, path: Any) -> Any:
        if not is_import_path(path):
            raise InputError(f"{path!r} is not an import path of the form 'module:name'.")
        path = path.replace(".py:", ":")
        if self._stale and self._is_beside(path.partition(":")[0]):
            self.forget_namesakes()
            self._stale = False
        try:
            with self.searching():
                return pkgutil.resolve_name(path)
        except Exception as error:  # importing runs the user's code
            raise InputError(f"Cannot import {path!r}. {describe_error(error)}") from error

    @contextlib.contextmanager
    def searching(self) -> Iterator[None]:
        importlib.invalidate_caches()
        sys.path.insert(0, str(self.folder))
        try:
            yield
        finally:
            sys.path.remove(str(self.folder))

    def _is_beside(self, module: str) -> bool:
        top = module.partition(".")[0]
        return (self.folder / f"{top}.py").exists() or (self.folder / top).is_dir()

    def forget_namesakes(self) -> None:
        """Read the files beside the study anew: they may have been edited, or be another's."""
        for name in [each for each in list(sys.modules) if is_users_module(each)]:
            if name != "__main__" and self._is_beside(name):
                del sys.modules[name]


def pack(value: Any) -> bytes:
    """Pickle with the users' own modules inside."""
    own = {name: module for name, module in list(sys.modules.items()) if is_users_module(name)}
    # A package with compiled parts, such as an editable install, must be imported instead.
    compiled = {
        name.partition(".")[0]
        for name, module in own.items()
        if not getattr(module, "__file__", ".py").endswith(".py")
    }
    skipped = compiled | {"__main__", "__mp_main__"} | cloudpickle.list_registry_pickle_by_value()
    modules = {
        module.__name__: module
        for name, module in own.items()
        if name == module.__name__ and not {name, name.partition(".")[0]} & skipped
    }
    for module in modules.values():
        cloudpickle.register_pickle_by_value(module)
    try:
        return bytes(cloudpickle.dumps(value))
    finally:
        for module in modules.values():
            cloudpickle.unregister_pickle_by_value(module)
