"""Tells working state, such as a memo, from constants: it is what the code itself writes to."""

import dis
from collections.abc import Iterable, Iterator, MutableMapping, MutableSequence, MutableSet
from types import CodeType
from typing import Any

import numpy as np

from .code import with_inner

_MUTATORS = {
    *("add", "append", "appendleft", "clear", "discard", "extend", "insert", "move_to_end"),
    *("pop", "popitem", "popleft", "remove", "setdefault", "update"),
}
_ITEM_WRITES = ("STORE_SUBSCR", "DELETE_SUBSCR", "STORE_SLICE")
_ATTRIBUTE_READS = ("LOAD_ATTR", "LOAD_METHOD")
_CONTAINERS = (MutableMapping, MutableSequence, MutableSet, np.ndarray)

VARIABLE, ARGUMENT, CLASS_ATTRIBUTE, ATTRIBUTE = range(4)


class WorkingState:
    """The names that some functions write to, by kind of place."""

    def __init__(self, codes: Iterable[CodeType] = ()) -> None:
        codes = [each for code in codes for each in with_inner(code)]
        called = {"__call__"}.union(*(code.co_names for code in codes))
        self._written: set[tuple[int, str, bool]] = set()
        for code in codes:
            # What a constructor or `fit` gives an object is its content, and so must count.
            running = code.co_name in called and not code.co_name.startswith(("__init", "fit"))
            self._written |= {each for each in _writes(code) if running or each[0] != ATTRIBUTE}

    def __bool__(self) -> bool:
        return bool(self._written)

    def has(self, kind: int, name: str, value: Any) -> bool:
        in_place = isinstance(value, _CONTAINERS) and (kind, name, True) in self._written
        return in_place or (kind, name, False) in self._written


def _writes(code: CodeType) -> Iterator[tuple[int, str, bool]]:
    """The kind and the name of each place, and whether it is changed in place or replaced."""
    # The steps of `a.b[key]` or `a.b.append` all start at one position in the source.
    paths: dict[tuple[Any, Any], list[dis.Instruction]] = {}
    for step in dis.get_instructions(code):
        start = step.positions and (step.positions.lineno, step.positions.col_offset)
        path = paths.setdefault(start or (None, None), [])
        if step.opname == "STORE_GLOBAL" or (
            step.opname == "STORE_DEREF" and step.argval in code.co_freevars
        ):
            yield VARIABLE, step.argval, False
        elif path and step.opname == "STORE_ATTR":
            yield ATTRIBUTE, step.argval, False
            if not _is_local(path[0], code) or {"cls", "__class__"} & {
                _name(each) for each in path
            }:
                yield CLASS_ATTRIBUTE, step.argval, False
        elif path and (
            step.opname in _ITEM_WRITES
            or (step.opname in _ATTRIBUTE_READS and step.argval in _MUTATORS)
        ):
            kinds = [ARGUMENT if _is_local(path[0], code) else VARIABLE]
            kinds = [ATTRIBUTE, CLASS_ATTRIBUTE] if path[1:] else kinds
            yield from ((kind, _name(path[-1]), True) for kind in kinds)
        elif step.opname in _ATTRIBUTE_READS:
            path.append(step)
        elif step.opname.startswith(("LOAD_GLOBAL", "LOAD_FAST", "LOAD_DEREF")):
            path[:] = [step]
            if isinstance(step.argval, tuple):  # two loads in one step: the second has no position
                path[:] = [step._replace(argval=step.argval[0])]


def _name(step: dis.Instruction) -> str:
    return str(step.argval)


def _is_local(step: dis.Instruction, code: CodeType) -> bool:
    return step.opname != "LOAD_GLOBAL" and step.argval not in code.co_freevars
