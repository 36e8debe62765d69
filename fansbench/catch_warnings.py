"""Collects the warnings that one thread raises, so that they can be kept with their cell."""

import contextlib
import threading
import warnings
from collections.abc import Iterator
from typing import Any

_MOST_WARNINGS = 5
_LONGEST_TEXT = 300


class _WarningCatcher:
    """One use of `warnings.catch_warnings` that all threads share, as it is not thread-safe.

    Uses may nest. A warning goes to the innermost alone.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._catching = contextlib.ExitStack()
        self._by_thread: dict[int, list[set[str]]] = {}
        self._show = warnings.showwarning

    @contextlib.contextmanager
    def __call__(self) -> Iterator[set[str]]:
        thread = threading.get_ident()
        caught: set[str] = set()
        with self._lock:
            if not self._by_thread:
                self._catching.enter_context(warnings.catch_warnings(action="always"))
                self._show = warnings.showwarning
                warnings.showwarning = self._catch
            self._by_thread.setdefault(thread, []).append(caught)
        try:
            yield caught
        finally:
            with self._lock:
                self._by_thread[thread].pop()
                if not self._by_thread[thread]:
                    del self._by_thread[thread]
                if not self._by_thread:
                    self._catching.close()

    def innermost(self) -> set[str]:
        """Give the set to which this thread's warnings go, so that its helpers can add theirs."""
        return self._by_thread.get(threading.get_ident(), [set()])[-1]

    def _catch(self, message: Any, category: type[Warning], *place: Any, **more: Any) -> None:
        nested = self._by_thread.get(threading.get_ident())
        if not nested:
            self._show(message, category, *place, **more)
        elif len(nested[-1]) < _MOST_WARNINGS:
            text = " ".join(str(message).split())[:_LONGEST_TEXT]
            nested[-1].add(f"{category.__name__}: {text}")


caught_warnings = _WarningCatcher()
