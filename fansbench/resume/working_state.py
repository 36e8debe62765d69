"""Tells working state, such as a memo, from constants: it is what the code itself writes to."""

import ast
from collections.abc import Iterator, MutableMapping, MutableSequence, MutableSet, Sequence
from enum import Enum, auto
from typing import Any, NamedTuple

import numpy as np

from .syntax import FunctionSyntax

_MUTATING_METHODS = {
    *("add", "append", "appendleft", "clear", "discard", "extend", "insert", "move_to_end"),
    *("pop", "popitem", "popleft", "remove", "setdefault", "update"),
}
_CONTAINERS = (MutableMapping, MutableSequence, MutableSet, np.ndarray)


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

    def __init__(self, functions: Sequence[FunctionSyntax] = ()) -> None:
        called = {"__call__"}
        for function in functions:
            called |= function.attributes | function.globals
        self.writes: set[_Write] = set()
        for function in functions:
            # What a constructor or `fit` gives an object is its content, and so must count.
            sets_content = function.name not in called or function.name.startswith(
                ("__init", "fit")
            )
            for write in _find_writes(function):
                if not (sets_content and write.scope is Scope.INSTANCE_ATTRIBUTE):
                    self.writes.add(write)

    def includes(self, scope: Scope, name: str, value: Any) -> bool:
        if _Write(scope, name, in_place=False) in self.writes:
            return True
        return isinstance(value, _CONTAINERS) and _Write(scope, name, in_place=True) in self.writes


def _find_writes(function: FunctionSyntax) -> Iterator[_Write]:
    declared: set[str] = set()
    assigned = set()
    for node in ast.walk(function.tree):
        match node:
            case ast.Global(names) | ast.Nonlocal(names):
                declared.update(names)
            case ast.Name(name, ast.Store()):
                assigned.add(name)
            case ast.Attribute(owner, name, ast.Store()):
                yield _Write(Scope.INSTANCE_ATTRIBUTE, name, in_place=False)
                if _is_shared(owner, function):
                    yield _Write(Scope.SHARED_ATTRIBUTE, name, in_place=False)
            case ast.Attribute(container, name) if name in _MUTATING_METHODS:
                yield from _writes_into(container, function)
            case ast.Subscript(container, _, ast.Store() | ast.Del()):
                yield from _writes_into(container, function)
    for name in declared & assigned:
        yield _Write(Scope.VARIABLE, name, in_place=False)


def _writes_into(container: ast.expr, function: FunctionSyntax) -> Iterator[_Write]:
    match container:
        case ast.Subscript(outer_container):
            yield from _writes_into(outer_container, function)
        case ast.Attribute(_, name):
            yield _Write(Scope.INSTANCE_ATTRIBUTE, name, in_place=True)
            yield _Write(Scope.SHARED_ATTRIBUTE, name, in_place=True)
        case ast.Name(name):
            scope = Scope.VARIABLE if name in function.outer_variables else Scope.ARGUMENT
            yield _Write(scope, name, in_place=True)


def _is_shared(owner: ast.expr, function: FunctionSyntax) -> bool:
    """Say whether an expression may be a class, function or module, as `type(self)` is."""
    match owner:
        case ast.Name(name):
            return name == "cls" or name in function.outer_variables
        case ast.Attribute(_, "__class__"):
            return True
        case ast.Attribute(inner) | ast.Subscript(inner) | ast.Call(inner):
            return _is_shared(inner, function)
    return False
