"""Takes one class or function from a script, without running the study that the script runs."""

import ast
import symtable
import sys
from functools import lru_cache
from pathlib import Path
from types import ModuleType
from typing import Any

from ..imports import note_definitions
from ..user_files import KEPT_SCRIPT

_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_IMPORTS = (ast.Import, ast.ImportFrom)
_ASSIGNMENTS = (ast.Assign, ast.AnnAssign, ast.AugAssign)
_ALWAYS_NEEDED = "*"  # what `from x import *` sets is not known


def defines(file: Path, name: str) -> bool:
    """Tell whether `take_from_script` could find a name."""
    return any(name in _names_set(statement) for statement in _statements(file.read_bytes()))


def take_from_script(folder: Path, script: str, name: str) -> Any:
    """Run only those imports, definitions and assignments of a script that a name depends on."""
    file = folder / script
    statements = _needed_for(name, _statements(file.read_bytes()))
    module = ModuleType(KEPT_SCRIPT)
    module.__file__ = str(file)
    module.__package__ = ".".join(Path(script).parts[:-1])
    sys.modules[KEPT_SCRIPT] = module  # a dataclass looks its module up
    try:
        exec(compile(ast.Module(statements, []), file, "exec", dont_inherit=True), vars(module))
    finally:
        del sys.modules[KEPT_SCRIPT]
    note_definitions(module)
    return getattr(module, name)


@lru_cache(4)
def _statements(source: bytes) -> list[ast.stmt]:
    statements = []
    for statement in ast.parse(source).body:
        if isinstance(statement, ast.If) and "__name__ == " in ast.unparse(statement.test):
            statements += statement.body
        else:
            statements.append(statement)
    return [
        _AsMain().visit(statement) if isinstance(statement, _ASSIGNMENTS) else statement
        for statement in statements
    ]


class _AsMain(ast.NodeTransformer):
    """Gives `__name__` the value that it had, so that `getLogger(__name__)` is the same logger."""

    def visit_Name(self, node: ast.Name) -> ast.expr:
        if node.id != "__name__":
            return node
        return ast.copy_location(ast.Constant("__main__"), node)


def _needed_for(name: str, statements: list[ast.stmt]) -> list[ast.stmt]:
    names = {name, _ALWAYS_NEEDED}
    while True:
        needed = [statement for statement in statements if _names_set(statement) & names]
        used = set().union(*map(_names_used, needed))
        if used <= names:
            return needed
        names |= used


def _names_set(statement: ast.stmt) -> set[str]:
    if isinstance(statement, _DEFINITIONS):
        return {statement.name}
    if isinstance(statement, ast.ImportFrom) and statement.module == "__future__":
        return {_ALWAYS_NEEDED}
    if isinstance(statement, _IMPORTS):
        return {(alias.asname or alias.name).partition(".")[0] for alias in statement.names}
    if isinstance(statement, ast.Try) and isinstance(statement.body[0], _IMPORTS):
        return set().union(*map(_names_set, statement.body))
    if isinstance(statement, _ASSIGNMENTS):
        targets = statement.targets if isinstance(statement, ast.Assign) else [statement.target]
        return set().union(*map(_names_assigned, targets))
    return set()


def _names_assigned(target: ast.expr) -> set[str]:
    """Give the names that a target changes. `results[size]` changes `results`, and not `size`."""
    if isinstance(target, ast.Tuple | ast.List):
        return set().union(*map(_names_assigned, target.elts))
    if isinstance(target, ast.Subscript | ast.Attribute | ast.Starred):
        return _names_assigned(target.value)
    return {target.id} if isinstance(target, ast.Name) else set()


def _names_used(statement: ast.stmt) -> set[str]:
    """Give the global names in a statement, which a function's own `X` and `y` are not."""
    names = set()
    scopes = [symtable.symtable(ast.unparse(statement), "<script>", "exec")]
    while scopes:
        scope = scopes.pop()
        scopes += scope.get_children()
        names |= {symbol.get_name() for symbol in scope.get_symbols() if symbol.is_global()}
    return names
