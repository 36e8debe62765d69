"""Finds users' code by import path, and packs it for workers that cannot import it."""

import importlib
import pkgutil
import site
import sys
import sysconfig
from functools import cache
from pathlib import Path
from typing import Any

import cloudpickle

from ..errors import InputError, describe_error


@cache
def _is_installed(file: str) -> bool:
    roots = [sysconfig.get_path("stdlib"), site.getusersitepackages(), *site.getsitepackages()]
    path = Path(file).resolve()
    return "site-packages" in path.parts or any(
        path.is_relative_to(Path(root).resolve()) for root in roots
    )


def is_users_module(name: str | None) -> bool:
    """Whether a module is a script, a notebook or a loose file, and no installed package."""
    if name == "__main__" or (name is not None and name not in sys.modules):
        return True
    if name is None or name.partition(".")[0] == "fansbench":
        return False
    file = getattr(sys.modules[name], "__dict__", {}).get("__file__")
    return isinstance(file, str) and not _is_installed(file)


class Importer:
    """Resolves "module:name", looking first in the folder of a study file."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder.resolve()
        self._stale = True

    def resolve(self, path: Any) -> Any:
        if not isinstance(path, str) or not {":", "."} & set(path):
            raise InputError(f"{path!r} is not an import path of the form 'module:name'.")
        path = path.replace(".py:", ":")
        if self._stale and self._is_beside(path.partition(":")[0]):
            self._forget_namesakes()
            self._stale = False
        importlib.invalidate_caches()
        sys.path.insert(0, str(self.folder))
        try:
            return pkgutil.resolve_name(path)
        except Exception as error:  # importing runs the user's code
            raise InputError(f"Cannot import {path!r}. {describe_error(error)}") from error
        finally:
            sys.path.remove(str(self.folder))

    def _is_beside(self, module: str) -> bool:
        top = module.partition(".")[0]
        return (self.folder / f"{top}.py").exists() or (self.folder / top).is_dir()

    def _forget_namesakes(self) -> None:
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
