"""Collects the warnings that one thread raises, so that they can be kept with their cell."""

import contextlib
import threading
import warnings
from collections.abc import Iterator
from typing import Any

_MOST, _LONGEST = 5, 300


class _WarningNet:
    """`warnings.catch_warnings` is not safe with several threads, so they share one.

    Uses may nest. A warning goes to the innermost alone.
    """

    def __init__(self) -> None:
        self._lock, self._catching = threading.Lock(), contextlib.ExitStack()
        self._by_thread: dict[int, list[set[str]]] = {}
        self._show = warnings.showwarning

    @contextlib.contextmanager
    def __call__(self) -> Iterator[set[str]]:
        thread = threading.get_ident()
        with self._lock:
            if not self._by_thread:
                self._catching.enter_context(warnings.catch_warnings(action="always"))
                self._show, warnings.showwarning = warnings.showwarning, self._catch
            (nested := self._by_thread.setdefault(thread, [])).append(set())
        try:
            yield nested[-1]
        finally:
            with self._lock:
                nested.pop()
                if not nested:
                    del self._by_thread[thread]
                if not self._by_thread:
                    self._catching.close()

    def _catch(self, message: Any, category: type[Warning], *place: Any, **more: Any) -> None:
        if not (nested := self._by_thread.get(threading.get_ident())):
            self._show(message, category, *place, **more)
        elif len(nested[-1]) < _MOST:
            nested[-1].add(f"{category.__name__}: {' '.join(str(message).split())[:_LONGEST]}")


caught_warnings = _WarningNet()
