"""Tells which of the user's files a class, a function or a module comes from."""

import sys
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any, NamedTuple, Self

from .imports import PRIVATE_DEFINITIONS, is_users_file

KEPT_SCRIPT = "__kept_script__"  # in place of __main__, for what is taken from a kept script


class UserFile(NamedTuple):
    """A module or a script of the user's."""

    path: Path
    place: str  # its path from the folder in which imports look, such as "package/module.py"
    is_script: bool = False

    @classmethod
    def of_module(cls, name: str, path: Path) -> Self:
        ending = "/__init__.py" if path.stem == "__init__" else ".py"
        return cls(path, name.replace(".", "/") + ending)

    @property
    def package(self) -> str:
        return ".".join(self.place.split("/")[:-1])

    @property
    def top_name(self) -> str:
        """The name of its outermost package, or else its own."""
        return self.place.partition("/")[0].removesuffix(".py")

    @property
    def root(self) -> Path:
        """The folder in which imports find it."""
        return self.path.parents[min(self.place.count("/"), len(self.path.parents) - 1)]


def running_script() -> UserFile | None:
    """Give the user's script that Python was started with. A notebook has none."""
    return _file_of_namespace(vars(sys.modules["__main__"]))


def file_of_code(code: Any) -> UserFile | None:
    """Give the user's file that holds a module, class or function, if any does."""
    if isinstance(code, ModuleType):
        return _file_of_namespace(vars(code))
    if isinstance(code, FunctionType):
        return _file_of_namespace(code.__globals__)
    if not isinstance(code, type):
        return None
    module = sys.modules.get(code.__module__)
    return _file_of_namespace(PRIVATE_DEFINITIONS.get(code) or getattr(module, "__dict__", {}))


def home_of(definition: Any) -> UserFile | None:
    """Give the user's file from which a class or function can be imported by its name."""
    if definition in PRIVATE_DEFINITIONS:
        return _file_of_namespace(PRIVATE_DEFINITIONS[definition])
    namespace = getattr(sys.modules.get(definition.__module__), "__dict__", {})
    if namespace.get(definition.__name__) is not definition:
        return None
    return _file_of_namespace(namespace)


def _file_of_namespace(namespace: dict[str, Any]) -> UserFile | None:
    name = namespace.get("__name__", "")
    path = Path(namespace.get("__file__") or "").absolute()
    if path.suffix != ".py" or not path.is_file():
        return None
    if name in ("__main__", KEPT_SCRIPT):
        package = namespace.get("__package__") or ""  # of a script that was started with -m
        name = f"{package}.{path.stem}".lstrip(".")
        place = Path(*package.split("."), path.name)
        file = UserFile(path, place.as_posix(), is_script=True)
    else:
        file = UserFile.of_module(name, path)
    return file if is_users_file(name, str(path)) else None
