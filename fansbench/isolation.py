"""Lets lower layers call users' code in another process, where it cannot hang or end the driver.

`execution/isolated_process.py` provides that process while a run checks its study.
"""

from collections.abc import Callable
from contextvars import ContextVar
from typing import Any, TypeVar

Result = TypeVar("Result")

isolated_caller: ContextVar[Callable[..., Any] | None] = ContextVar("isolated_caller", default=None)


class CallAborted(Exception):
    """A call that hung, exited or crashed. The arguments are what was called, and how it ended."""

    def at(self, place: str) -> str:
        """Describe the event in a sentence that ends with `place`."""
        what, how = self.args
        return f"{what[0].upper()}{what[1:]} {how}{place}."

    def __str__(self) -> str:
        return self.at("")


def call_isolated(
    what: str, function: Callable[..., Result], subject: Any, *arguments: Any
) -> Result:
    """Call `function(subject, *arguments)`, in the other process if there is one.

    The subject is sent only once, and keeps its state there. `what` names the call in messages.
    """
    call = isolated_caller.get()
    if call is None:
        return function(subject, *arguments)
    result: Result = call(what, function, subject, *arguments)
    return result
