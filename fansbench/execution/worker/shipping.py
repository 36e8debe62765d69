"""Wraps what goes to workers, so that opening it needs no fansbench until a task runs.

A worker that cannot unpickle a plugin or a task dies without a word to the driver. An error
inside a task comes straight back. Both wrappers are local definitions, which travel by value.
"""

import pickle
from collections.abc import Callable
from typing import Any

from distributed import WorkerPlugin


def plugin(name: str, contents: dict[str, Any]) -> Any:
    """The scheduler keeps it and gives it to each worker once, so no loss of workers loses it."""

    class StudyPlugin(WorkerPlugin):
        def __init__(self) -> None:
            self.name, self.contents = name, contents

    return StudyPlugin()


def task(function: Callable[..., Any], *arguments: Any) -> Callable[..., Any]:
    packed = pickle.dumps((function, arguments))

    def call(*dependencies: Any) -> Any:
        function, arguments = pickle.loads(packed)
        return function(*arguments, *dependencies)

    return call
