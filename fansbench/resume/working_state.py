"""Tells working state, such as a memo, from constants: it is what the code itself writes to."""

import ast
import re
from collections.abc import Iterator, MutableMapping, MutableSequence, MutableSet, Sequence
from enum import Enum, auto
from typing import Any, NamedTuple

import numpy as np

from .syntax import UserFunction

_MUTATING_METHODS = {
    *("add", "append", "appendleft", "clear", "discard", "extend", "insert", "move_to_end"),
    *("pop", "popitem", "popleft", "remove", "setdefault", "update"),
}
_CONTAINERS = (MutableMapping, MutableSequence, MutableSet, np.ndarray)
_PRIVATE_PREFIX = re.compile(r"^_[^_]\w*?(?=__)")  # Python stores `__memo` of class C as `_C__memo`


class Scope(Enum):
    """The kinds of place that code can write to."""

    VARIABLE = auto()  # a global, or a variable of a closure
    ARGUMENT = auto()
    SHARED_ATTRIBUTE = auto()  # of a class, a function or a module
    INSTANCE_ATTRIBUTE = auto()


class _Write(NamedTuple):
    scope: Scope
    name: str
    in_place: bool  # the value is changed, and not replaced


class WorkingState:
    """The names that some functions write to."""

    def __init__(self, functions: Sequence[UserFunction] = ()) -> None:
        called = {"__call__"}.union(*(function.names.mentioned for function in functions))
        self.writes: set[_Write] = set()
        for _, names, tree in functions:
            self.writes |= {_Write(Scope.VARIABLE, name, False) for name in names.reassigned}
            for owner, node in _walk(tree or ast.Pass()):
                # What a constructor or `fit` gives an object is its content, and so must count.
                sets_content = owner not in called or owner.startswith(("__init", "fit"))
                for write in _find_writes(node, names.outer):
                    if not (sets_content and write.scope is Scope.INSTANCE_ATTRIBUTE):
                        self.writes.add(write)

    def includes(self, scope: Scope, name: str, value: Any) -> bool:
        for spelling in (name, _PRIVATE_PREFIX.sub("", str(name))):
            if _Write(scope, spelling, in_place=False) in self.writes:
                return True
            if _Write(scope, spelling, in_place=True) in self.writes:
                return isinstance(value, _CONTAINERS)
        return False


def _walk(node: ast.AST, owner: str = "") -> Iterator[tuple[str, ast.AST]]:
    """Yield each node, after the name of the innermost function around it."""
    if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda):
        owner = getattr(node, "name", "<lambda>")
    yield owner, node
    for child in ast.iter_child_nodes(node):
        yield from _walk(child, owner)


def _find_writes(node: ast.AST, outer_variables: set[str]) -> Iterator[_Write]:
    match node:
        case ast.Attribute(owner, name, ast.Store()):
            yield _Write(Scope.INSTANCE_ATTRIBUTE, name, in_place=False)
            if _is_shared(owner, outer_variables):
                yield _Write(Scope.SHARED_ATTRIBUTE, name, in_place=False)
        case ast.Attribute(container, name) if name in _MUTATING_METHODS:
            yield from _writes_into(container, outer_variables)
        case ast.Subscript(container, _, ast.Store() | ast.Del()):
            yield from _writes_into(container, outer_variables)


def _writes_into(container: ast.expr, outer_variables: set[str]) -> Iterator[_Write]:
    match container:
        case ast.Subscript(outer_container):
            yield from _writes_into(outer_container, outer_variables)
        case ast.Attribute(_, name):
            yield _Write(Scope.INSTANCE_ATTRIBUTE, name, in_place=True)
            yield _Write(Scope.SHARED_ATTRIBUTE, name, in_place=True)
        case ast.Name(name):
            scope = Scope.VARIABLE if name in outer_variables else Scope.ARGUMENT
            yield _Write(scope, name, in_place=True)


def _is_shared(owner: ast.expr, outer_variables: set[str]) -> bool:
    """Say whether an expression may be a class, function or module, as `type(self)` is."""
    match owner:
        case ast.Name(name):
            return name == "cls" or name in outer_variables
        case ast.Attribute(_, "__class__"):
            return True
        case ast.Attribute(inner) | ast.Subscript(inner) | ast.Call(inner):
            return _is_shared(inner, outer_variables)
    return False
