"""Finds the user's files and the installed packages that a method, a metric or a function uses."""

import sys
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from pathlib import Path
from types import FunctionType
from typing import Any, NamedTuple

from ..study.imports import (
    KEYS_OF_CODE,
    LocatedPath,
    compiled_packages,
    is_import_path,
    is_users_module,
)
from ..study.packages import further_packages
from ..study.user_files import UserFile, file_of_code
from .bytecode import imported_names
from .fingerprint import reached_code
from .syntax import find_tree, find_users_file


class UsedCode(NamedTuple):
    files: set[UserFile]
    packages: list[str]
    edited: set[Path]  # the files that no longer hold a function as it was imported


def used_code(value: Any, written: Any, folder: Path) -> UsedCode:
    """Follow a value, and the import paths by which a study in `folder` wrote it."""
    files = set()
    modules = set()  # the names of those that are not the user's
    edited = set()
    for code in reached_code(value, folder):
        module = getattr(code, "__module__", None) or code.__name__
        file = file_of_code(code)
        if file:
            files.add(file)
        elif not is_users_module(module):
            modules.add(module)
        if isinstance(code, FunctionType) and (file or is_users_module(module)):
            names = imported_names(code.__code__, code.__globals__.get("__package__"))
            imported, others = _follow(names, file.root if file else folder, folder)
            files |= imported
            modules |= others
            if file and _is_edited(code, file):
                edited.add(file.path)

    for path in _import_paths(written):
        root = path.importer.folder if isinstance(path, LocatedPath) else folder
        module = path.replace(".py:", ":").partition(":")[0]
        found = {file for name in _with_parents(module) if (file := _find(name, root, folder))}
        files |= found
        if not found:
            modules.add(module)
    kept = with_imports(files, folder)
    modules |= {file.top_name for file in files - kept}
    return UsedCode(kept, further_packages(modules), edited)


def _is_edited(function: FunctionType, file: UserFile) -> bool:
    code = function.__code__
    return Path(code.co_filename).absolute() == file.path and find_tree(code) is None


def with_imports(files: Iterable[UserFile], folder: Path) -> set[UserFile]:
    """Add the user's modules that some files import, at any depth.

    A package with compiled parts is left out, as a copy of its other files would only hide it.
    """
    found = set(files)
    for file in files:
        names = [*_with_parents(file.package), *_imports_of(file)]
        found |= _follow(filter(None, names), file.root, folder)[0]
    compiled = compiled_packages() if found else set()
    return {file for file in found if file.top_name not in compiled}


def _follow(names: Iterable[str], root: Path, folder: Path) -> tuple[set[UserFile], set[str]]:
    """Give the user's files that some imports lead to, and the names of all other modules."""
    files = set()
    others = set()
    seen = set()
    waiting = list(names)
    while waiting:
        name = waiting.pop()
        if name in seen:
            continue
        seen.add(name)
        if file := _find(name, root, folder):
            files.add(file)
            waiting += _imports_of(file)
        elif "." not in name:
            others.add(name)
    return files, others


def _find(name: str, root: Path, folder: Path) -> UserFile | None:
    path = find_users_file(name, [str(root), *sys.path, str(folder)])
    return UserFile.of_module(name, path) if path and path.suffix == ".py" else None


def _imports_of(file: UserFile) -> list[str]:
    return _imports_in(file.path.read_bytes(), file.package)


@lru_cache(64)
def _imports_in(source: bytes, package: str) -> list[str]:
    try:
        code = compile(source, "<module>", "exec", dont_inherit=True)
    except (SyntaxError, ValueError):  # it fails its own cells
        return []
    return list(imported_names(code, package))


def _with_parents(module: str) -> list[str]:
    parts = module.split(".")
    return [".".join(parts[:end]) for end in range(1, len(parts) + 1)]


def _import_paths(written: Any) -> Iterator[str]:
    if isinstance(written, Mapping):
        written = [written.get(key) for key in KEYS_OF_CODE]
    if isinstance(written, list):
        for item in written:
            yield from _import_paths(item)
    elif is_import_path(written):
        yield written
