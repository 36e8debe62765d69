"""Descriptions of a user's code that ignore comments, docstrings and layout."""

import ast
import contextlib
import dis
import inspect
import linecache
import sys
from collections.abc import Iterator
from importlib.machinery import PathFinder
from importlib.util import resolve_name
from pathlib import Path
from types import CodeType
from typing import Any

from ..study.imports import is_users_file

_NO_EFFECT = ("annotation", "returns", "kind", "type_comment")


def with_inner(code: CodeType) -> Iterator[CodeType]:
    """The code, and that of the functions, lambdas and comprehensions in it."""
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from with_inner(constant)


def arguments(code: CodeType, *operations: str) -> set[str]:
    steps = (step for each in with_inner(code) for step in dis.get_instructions(each))
    return {step.argval for step in steps if step.opname in operations}


def instructions(code: CodeType) -> list[Any]:
    """What really runs, even if its file has been edited since. It differs between Pythons."""
    steps: list[Any] = []
    for each in dis.get_instructions(code):
        if isinstance(each.argval, CodeType):
            steps.append(instructions(each.argval))
        elif isinstance(each.argval, frozenset):  # its order differs between processes
            steps.append(sorted(map(repr, each.argval)))
        else:
            steps.append([each.opname, repr(each.argval)])
    return steps


def source(code: CodeType) -> Any:
    """The same in every Python, or None for code that has no file or notebook cell."""
    try:
        text = inspect.getsource(code)
    except (OSError, SyntaxError):
        return None
    try:
        return _plain(ast.parse(f"if True:\n{text}" if text[0].isspace() else text))
    except SyntaxError:  # a lambda in the middle of a statement
        return "".join(text.split())


def _plain(node: Any) -> Any:
    """Without empty fields, of which each version of Python has other ones."""
    if isinstance(node, list):
        return [_plain(each) for each in node if not _is_idle_text(each)]
    if isinstance(node, ast.JoinedStr):  # Python 3.12.1 ends some with an empty text
        node = ast.JoinedStr([each for each in node.values if getattr(each, "value", None) != ""])
    if not isinstance(node, ast.AST):
        return repr(node)
    fields = ((name, each) for name, each in ast.iter_fields(node) if name not in _NO_EFFECT)
    return [type(node).__name__, {k: _plain(each) for k, each in fields if each not in (None, [])}]


def _is_idle_text(node: Any) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def assignments(file: str, name: str) -> list[Any]:
    """The statements at the top level of a file that set a variable, or an item of it."""
    linecache.checkcache(file)
    with contextlib.suppress(SyntaxError):
        return [
            _plain(statement)
            for statement in ast.parse("".join(linecache.getlines(file))).body
            for target in getattr(statement, "targets", [getattr(statement, "target", ast.Pass())])
            if any(getattr(node, "id", None) == name for node in ast.walk(target))
        ]
    return []


def imported_files(code: CodeType, package: str | None, folder: Path) -> dict[str, Any]:
    """The user's modules that a function imports as it runs, which workers read from disk."""
    waiting, found = list(_imports_of_code(code, package)), dict[str, Any]()
    while waiting:
        if (name := waiting.pop()) not in found and (file := _users_file(name, folder)):
            try:
                tree = ast.parse(file.read_bytes())
            except (SyntaxError, ValueError):  # a compiled extension, or it fails its own cells
                found[name] = file.read_bytes().hex()
                continue
            found[name] = _plain(tree)
            waiting += _imports_of_tree(
                tree, name if file.stem == "__init__" else name.rpartition(".")[0]
            )
    return found


def _imports_of_code(code: CodeType, package: str | None) -> Iterator[str]:
    for each in with_inner(code):
        steps = [step for step in dis.get_instructions(each) if step.opname != "EXTENDED_ARG"]
        for level, names, step in zip(steps, steps[1:], steps[2:], strict=False):
            if step.opname == "IMPORT_NAME":
                yield from _modules("." * level.argval + step.argval, package, names.argval or ())


def _imports_of_tree(tree: ast.AST, package: str) -> Iterator[str]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            for alias in node.names:
                yield from _modules(alias.name, package, ())
        elif isinstance(node, ast.ImportFrom):
            names = tuple(alias.name for alias in node.names)
            yield from _modules("." * node.level + (node.module or ""), package, names)


def _modules(name: str, package: str | None, members: tuple[str, ...]) -> Iterator[str]:
    """All that `from name import members` may run."""
    with contextlib.suppress(ImportError):
        parts = resolve_name(name, package).split(".")
        yield from (".".join(parts[: i + 1]) for i in range(len(parts)))
        yield from (".".join([*parts, member]) for member in members)


def _users_file(name: str, folder: Path) -> Path | None:
    """Finds a module as a worker would, but imports nothing."""
    places, spec = [*sys.path, str(folder)], None
    for part in name.split("."):
        if not (spec := PathFinder.find_spec(part, places)):
            return None
        places = list(spec.submodule_search_locations or ())
    return Path(spec.origin) if spec and spec.origin and is_users_file(name, spec.origin) else None
