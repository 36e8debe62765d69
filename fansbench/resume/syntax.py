"""Reads the user's code as syntax trees, in which comments, docstrings and layout do not count."""

import ast
import linecache
import os
import symtable
import sys
import textwrap
from collections.abc import Iterator
from functools import lru_cache
from importlib.machinery import PathFinder
from importlib.util import resolve_name
from pathlib import Path
from types import CodeType
from typing import Any

from ..study.imports import is_users_file

_FIELDS_WITHOUT_EFFECT = ("annotation", "returns", "kind", "type_comment")


class FunctionSyntax:
    """The syntax tree of one function, and the names in it."""

    def __init__(self, code: CodeType, tree: ast.Module) -> None:
        self.name = code.co_name
        self.tree = tree
        self.attributes = {node.attr for node in ast.walk(tree) if isinstance(node, ast.Attribute)}
        # The outer function stands in for the one that holds the variables of its closure.
        body = textwrap.indent(ast.unparse(tree), " ")
        text = f"def outer({', '.join(code.co_freevars)}):\n{body}"
        outer = symtable.symtable(text, code.co_filename, "exec").get_children()[-1]
        self.globals = set(_globals_within(outer))
        self.outer_variables = self.globals | set(code.co_freevars)


def _globals_within(scope: symtable.SymbolTable) -> Iterator[str]:
    for inner in scope.get_children():
        yield from (symbol.get_name() for symbol in inner.get_symbols() if symbol.is_global())
        yield from _globals_within(inner)


def read_function(code: CodeType) -> FunctionSyntax | None:
    """Find a function in its file or notebook cell. Return None if it has no source to read."""
    text = _read_source(code.co_filename)
    try:
        # A file that was edited after its import no longer shows the code that runs.
        if os.path.isfile(code.co_filename) and code not in _compile_functions(text):
            return None
        definitions = _find_definitions(_parse(text), code)
        return FunctionSyntax(code, ast.Module(definitions, [])) if definitions else None
    except SyntaxError:
        return None


def _read_source(file: str) -> str:
    linecache.checkcache(file)
    return "".join(linecache.getlines(file))  # notebooks put their cells here too


@lru_cache(32)
def _parse(text: str) -> ast.Module:
    return ast.parse(text)


@lru_cache(32)
def _compile_functions(text: str) -> list[CodeType]:
    found = [compile(text, "<source>", "exec", dont_inherit=True)]
    for code in found:  # the list grows by the functions within each
        found += [constant for constant in code.co_consts if isinstance(constant, CodeType)]
    return found


def _find_definitions(module: ast.Module, code: CodeType) -> list[ast.stmt]:
    """Find the code's `def` or lambda, or all lambdas of its line if they cannot be told apart."""
    lambdas = []
    for node in ast.walk(module):
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef) and node.name == code.co_name:
            first_line = min(part.lineno for part in (node, *node.decorator_list))
            if first_line == code.co_firstlineno:
                return [node]
        elif isinstance(node, ast.Lambda) and node.lineno == code.co_firstlineno:
            lambdas.append(node)
    if code.co_name != "<lambda>":
        return []
    enclosing = [node for node in lambdas if _encloses(node.body, code)]
    return [ast.Expr(node) for node in enclosing[-1:] or lambdas]  # the last is the innermost


def _encloses(node: ast.expr, code: CodeType) -> bool:
    start = (node.lineno, node.col_offset)
    end = (node.end_lineno or 0, node.end_col_offset or 0)
    return any(
        start <= (line, column) < end
        for line, _, column, _ in code.co_positions()
        if line and column
    )


def normalise(node: Any) -> Any:
    """Convert a syntax tree to JSON that is the same in every version of Python."""
    if isinstance(node, list):
        return [normalise(item) for item in node if not _is_docstring(item)]
    if not isinstance(node, ast.AST):
        return repr(node)
    if isinstance(node, ast.JoinedStr):  # Python 3.12.1 ends some f-strings with an empty text
        node = ast.JoinedStr([part for part in node.values if getattr(part, "value", None) != ""])
    fields = {
        name: normalise(value)
        for name, value in ast.iter_fields(node)
        # Each version of Python has other empty fields.
        if name not in _FIELDS_WITHOUT_EFFECT and value not in (None, [])
    }
    return [type(node).__name__, fields]


def _is_docstring(node: Any) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def find_assignments(file: str, name: str) -> list[Any]:
    """Describe the statements at the top level of a file that set a variable or an item of it."""
    try:
        statements = _parse(_read_source(file)).body
    except SyntaxError:
        return []
    found = []
    for statement in statements:
        targets = getattr(statement, "targets", [getattr(statement, "target", ast.Pass())])
        for target in targets:
            if any(isinstance(node, ast.Name) and node.id == name for node in ast.walk(target)):
                found.append(normalise(statement))
    return found


def read_imported_modules(tree: ast.AST, package: str | None, folder: Path) -> dict[str, Any]:
    """Describe the user's modules that a function imports as it runs, and those that they import.

    Workers read these from disk.
    """
    described: dict[str, Any] = {}
    waiting = list(_imported_names(tree, package))
    while waiting:
        name = waiting.pop()
        file = None if name in described else _find_users_file(name, folder)
        if file is None:
            continue
        try:
            module = ast.parse(file.read_bytes())
        except (SyntaxError, ValueError):  # a compiled extension, or it fails its own cells
            described[name] = file.read_bytes().hex()
            continue
        described[name] = normalise(module)
        its_package = name if file.stem == "__init__" else name.rpartition(".")[0]
        waiting += _imported_names(module, its_package)
    return described


def _imported_names(tree: ast.AST, package: str | None) -> Iterator[str]:
    """Yield the name of each module that the imports in a tree may run."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            names = [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            try:
                module = resolve_name("." * node.level + (node.module or ""), package)
            except ImportError:
                continue
            names = [f"{module}.{alias.name}" for alias in node.names]
        else:
            continue
        for name in names:
            while name:  # its parent packages run too
                yield name
                name = name.rpartition(".")[0]


def _find_users_file(name: str, folder: Path) -> Path | None:
    """Find a module as a worker would, but without importing anything."""
    places = [*sys.path, str(folder)]
    file = None
    for part in name.split("."):
        spec = PathFinder.find_spec(part, places)
        if spec is None:
            return None
        places = list(spec.submodule_search_locations or ())
        file = spec.origin
    return Path(file) if file and is_users_file(name, file) else None
