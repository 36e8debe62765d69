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
from types import ModuleType
from typing import Any
from weakref import WeakKeyDictionary, WeakSet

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


# The time and size of each module's file, as they were when we first saw the module loaded.
_STAMPS: WeakKeyDictionary[ModuleType, tuple[int, int] | None] = WeakKeyDictionary()
_IMPORTED_HERE: WeakSet[ModuleType] = WeakSet()


def _stamp(file: str) -> tuple[int, int] | None:
    try:
        status = os.stat(file)
    except OSError:
        return None
    return status.st_mtime_ns, status.st_size


class Importer:
    """Resolves "module:name", looking first in the folder of a study.

    No module that is already loaded is ever replaced. If one has been edited since, or is a
    namesake from another folder, the importer reads private copies of the folder's modules.
    With `rereads`, it does so too for one that the user imported, which may be of any age.
    """

    def __init__(self, folder: Path, rereads: bool = False) -> None:
        self.folder = folder.resolve()
        self._rereads = rereads
        self._private: dict[str, ModuleType] | None = None

    def resolve(self, path: Any) -> Any:
        if not is_import_path(path):
            raise InputError(f"{path!r} is not an import path of the form 'module:name'.")
        path = path.replace(".py:", ":")
        try:
            with self.searching():
                return pkgutil.resolve_name(path)
        except Exception as error:  # importing runs the user's code
            raise InputError(f"Cannot import {path!r}. {describe_error(error)}") from error

    @contextlib.contextmanager
    def searching(self) -> Iterator[None]:
        """Let imports find the folder's modules as they are on disk."""
        importlib.invalidate_caches()
        sys.path.insert(0, str(self.folder))
        try:
            with self.current_modules():
                yield
        finally:
            sys.path.remove(str(self.folder))

    @contextlib.contextmanager
    def current_modules(self) -> Iterator[None]:
        """Keep outdated namesakes of the folder's modules out of `sys.modules` meanwhile."""
        before = self._namesakes()
        if self._private is None and all(map(self._is_current, before)):
            try:
                yield
            finally:
                self._stamp_modules(before)
            return
        loaded = self.forget_namesakes()
        sys.modules.update(self._private or {})
        try:
            yield
        finally:
            self._private = self.forget_namesakes()
            sys.modules.update(loaded)

    def is_beside(self, module: str) -> bool:
        """Whether the folder has a module or package of this name."""
        top = module.partition(".")[0]
        return (self.folder / f"{top}.py").exists() or (self.folder / top).is_dir()

    def is_own_module(self, name: str) -> bool:
        """Whether a loaded module was read from a file of the user's in the folder."""
        file = _file_of(name)
        if file is None or not is_users_file(name, file):
            return False
        return Path(file).parent.resolve().is_relative_to(self.folder)

    def _stamp_modules(self, loaded_before: list[str]) -> None:
        for name in self._namesakes():
            if file := _file_of(name):
                _STAMPS.setdefault(sys.modules[name], _stamp(file))
                if name not in loaded_before:
                    _IMPORTED_HERE.add(sys.modules[name])

    def _is_current(self, name: str) -> bool:
        file = _file_of(name)
        if file is None:  # a namespace package has no code
            return True
        beside = self.folder.joinpath(*name.split("."))
        if Path(file).parent.resolve() not in (beside.resolve(), beside.parent.resolve()):
            return False
        module = sys.modules[name]
        if self._rereads and module not in _IMPORTED_HERE:
            return False
        return module not in _STAMPS or _STAMPS[module] == _stamp(file)

    def _namesakes(self) -> list[str]:
        """List the user's loaded modules that have the name of one in the folder."""
        names = list(sys.modules)
        packages = {name.partition(".")[0] for name in names if is_users_module(name)}
        packages = set(filter(self.is_beside, packages - {"__main__"}))
        return [name for name in names if name.partition(".")[0] in packages]

    def forget_namesakes(self) -> dict[str, ModuleType]:
        """Take them out of `sys.modules`, so that the next import reads the folder's files."""
        return {name: sys.modules.pop(name) for name in self._namesakes()}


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
