"""Reads what only a function's compiled code can tell, since its source may be gone or edited.

That is which names and arguments it uses, and whether it still matches a text.
"""

import contextlib
import dis
from collections.abc import Collection, Iterator
from importlib.util import resolve_name
from itertools import pairwise
from types import CodeType
from typing import Any


def with_inner(code: CodeType) -> Iterator[CodeType]:
    """Yield the code, and that of the functions, classes and lambdas within it."""
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from with_inner(constant)


def _steps(code: CodeType) -> list[dis.Instruction]:
    return [step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG"]


def variables_read(code: CodeType, except_for: Collection[str]) -> set[str]:
    """Name the local variables that the code reads, other than for the attributes `except_for`."""
    found: set[str] = set()
    for step, following in pairwise(_steps(code)):
        is_of_variable = step.opcode in (*dis.haslocal, *dis.hasfree)
        if not (is_of_variable and "LOAD" in step.opname):
            continue
        # From Python 3.13, one step can load two.
        names = step.argval if isinstance(step.argval, tuple) else (step.argval,)
        if following.opname == "LOAD_ATTR" and following.argval in except_for:
            names = names[:-1]
        found.update(names)
    return found


def describe_code(code: CodeType) -> list[Any]:
    """Describe what runs, wherever it lies in its file. Each version of Python differs in this."""
    described: list[Any] = [code.co_varnames, code.co_exceptiontable.hex()]
    for step in _steps(code):
        if isinstance(step.argval, CodeType):
            described.append(describe_code(step.argval))
        elif isinstance(step.argval, frozenset):  # its order differs between processes
            described.append(sorted(map(repr, step.argval)))
        else:
            described.append([step.opname, repr(step.argval)])
    return described


class Names:
    """The names that a function uses."""

    def __init__(self, code: CodeType) -> None:
        self.mentioned: set[str] = set()  # globals and attributes alike
        self.globals: set[str] = set()
        self.reassigned: set[str] = set()  # as `global` or `nonlocal`
        for inner in with_inner(code):
            self.mentioned.update(inner.co_names)
            for step in _steps(inner):
                is_nonlocal = step.opname == "STORE_DEREF" and step.argval in inner.co_freevars
                if is_nonlocal or step.opname == "STORE_GLOBAL":
                    self.reassigned.add(step.argval)
                elif step.opname in ("LOAD_GLOBAL", "LOAD_NAME"):
                    self.globals.add(step.argval)
        self.outer = self.globals | set(code.co_freevars)


def imported_names(code: CodeType, package: str | None) -> Iterator[str]:
    """Yield the name of each module that the imports in some code may run."""
    for steps in map(_steps, with_inner(code)):
        # Before an import come its number of leading dots, and the members that it takes.
        for dots, members, step in zip(steps, steps[1:], steps[2:], strict=False):
            if step.opname == "IMPORT_NAME":
                with contextlib.suppress(ImportError):
                    module = resolve_name("." * dots.argval + step.argval, package)
                    yield from (f"{module}.{member}" for member in members.argval or ())
                    while module:  # its parent packages run too
                        yield module
                        module = module.rpartition(".")[0]
