"""Reads the user's code as syntax trees, in which comments, docstrings and layout do not count."""

import ast
import copy
import linecache
import sys
from functools import lru_cache
from importlib.machinery import PathFinder
from pathlib import Path
from types import CodeType
from typing import Any, NamedTuple

from ..study.imports import is_users_file, kept_code_first
from .bytecode import Names, describe_code, imported_names, with_inner

_FIELDS_WITHOUT_EFFECT = ("annotation", "returns", "kind", "type_comment")


class UserFunction(NamedTuple):
    """One of the user's functions, as it was read."""

    code: CodeType
    names: Names
    tree: ast.AST | None  # None if it has no source


def find_tree(code: CodeType) -> ast.AST | None:
    """Find a function in its file or notebook cell. Return None if it has no source to read."""
    text = _read_source(code.co_filename)
    try:
        namesakes = [other for other in _compile(text) if other.co_qualname == code.co_qualname]
    except (SyntaxError, ValueError):
        return None
    if code not in namesakes:  # the text was edited since, so the function has moved or is gone
        described = describe_code(code)
        matches = [other for other in namesakes if describe_code(other) == described]
        if not matches:
            return None
        code = matches[0]
    definitions = copy.deepcopy(_find_definitions(_parse(text), code))
    return _Respeller().visit(ast.Module(definitions, [])) if definitions else None


def _read_source(file: str) -> str:
    linecache.checkcache(file)
    return "".join(linecache.getlines(file))  # notebooks put their cells here too


@lru_cache(32)
def _parse(text: str) -> ast.Module:
    return ast.parse(text)


@lru_cache(32)
def _compile(text: str) -> list[CodeType]:
    """Compile a text whole, as Python does, and by statement, as notebooks do."""
    module = _parse(text)
    units = [module, *(ast.Module([statement], []) for statement in module.body)]
    found: list[CodeType] = []
    for unit in units:
        found += with_inner(compile(unit, "<source>", "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT, True))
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


class _Respeller(ast.NodeTransformer):
    """Gives one spelling to what formatters, linters and type hints write in several ways."""

    def visit(self, node: ast.AST) -> Any:
        if isinstance(node, ast.ClassDef):  # here annotations count, as in a dataclass
            return node
        if isinstance(node, ast.FormattedValue):  # its format varies between versions of Python
            return node
        match self.generic_visit(node):
            case ast.Pass() | ast.AnnAssign(value=None) | ast.Expr(ast.Constant()):
                return None
            case ast.AnnAssign(target, _, ast.expr() as value):
                return ast.Assign([target], value)
            case ast.Delete([ast.Tuple(targets)]):
                return ast.Delete(targets)
            case ast.JoinedStr([ast.Constant() as text]):
                return text
            case ast.BoolOp(op, [ast.BoolOp() as first, *rest]) if type(first.op) is type(op):
                return ast.BoolOp(op, first.values + rest)
        return node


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


def read_imported_modules(code: CodeType, package: str | None, folder: Path) -> dict[str, Any]:
    """Describe the user's modules that a function imports as it runs, and those that they import.

    Workers read these from disk.
    """
    described: dict[str, Any] = {}
    with kept_code_first(folder):
        places = [*sys.path, str(folder)]
    waiting = list(imported_names(code, package))
    while waiting:
        name = waiting.pop()
        file = None if name in described else find_users_file(name, places)
        if file is None:
            continue
        try:
            module = ast.parse(file.read_bytes())
            compiled = compile(module, file, "exec", dont_inherit=True)
        except (SyntaxError, ValueError):  # a compiled extension, or it fails its own cells
            described[name] = file.read_bytes().hex()
            continue
        described[name] = normalise(module)
        its_package = name if file.stem == "__init__" else name.rpartition(".")[0]
        waiting += imported_names(compiled, its_package)
    return described


def find_users_file(name: str, places: list[str]) -> Path | None:
    """Find a module of the user's as an import would, but without importing anything."""
    file = None
    for part in name.split("."):
        spec = PathFinder.find_spec(part, places)
        if spec is None:
            return None
        places = list(spec.submodule_search_locations or ())
        file = spec.origin
    return Path(file) if file and is_users_file(name, file) else None
