"""Lets a run move the calls of users' code that precede it into a process that it supervises."""

from collections.abc import Callable
from contextvars import ContextVar
from typing import Any, TypeVar

Result = TypeVar("Result")

supervisor: ContextVar[Callable[..., Any] | None] = ContextVar("supervisor", default=None)


class Stopped(Exception):
    """A call hung, exited or crashed. Its arguments say what was called, and how it ended."""

    def at(self, place: str) -> str:
        what, how = self.args
        return f"{what[0].upper()}{what[1:]} {how}{place}."

    def __str__(self) -> str:
        return self.at("")


def supervised(what: str, function: Callable[..., Result], subject: Any, *arguments: Any) -> Result:
    """`function(subject, *arguments)`. The subject travels once, and keeps its state over there."""
    call = supervisor.get()
    return call(what, function, subject, *arguments) if call else function(subject, *arguments)
