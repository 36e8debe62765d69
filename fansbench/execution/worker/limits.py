"""What surrounds users' code on a worker: a time limit, and a net for its warnings."""

import contextlib
import faulthandler
import os
import threading
import warnings
from collections.abc import Iterator
from typing import Any

_GRACE = 0.25  # so that the driver, which times from the start notice, sees the limit passed


@contextlib.contextmanager
def time_limited(seconds: float | None) -> Iterator[None]:
    """Ends the process, even inside compiled code that holds the GIL. Its nanny restarts it."""
    if seconds is None:
        yield
        return
    with open(os.devnull, "w") as nowhere:
        faulthandler.dump_traceback_later(seconds + _GRACE, exit=True, file=nowhere)
        try:
            yield
        finally:
            faulthandler.cancel_dump_traceback_later()


class _WarningNet:
    """`warnings.catch_warnings` is not safe with several threads, so they share one."""

    def __init__(self) -> None:
        self._lock, self._stack = threading.Lock(), contextlib.ExitStack()
        self._caught: dict[int, set[str]] = {}

    @contextlib.contextmanager
    def __call__(self) -> Iterator[set[str]]:
        with self._lock:
            if not self._caught:
                self._stack.enter_context(warnings.catch_warnings(action="always"))
                warnings.showwarning = self._catch
            caught = self._caught[threading.get_ident()] = set()
        try:
            yield caught
        finally:
            with self._lock:
                del self._caught[threading.get_ident()]
                if not self._caught:
                    self._stack.close()

    def _catch(self, message: Any, category: type[Warning], *place: Any, **more: Any) -> None:
        caught = self._caught.get(threading.get_ident())
        if caught is not None and len(caught) < 5:
            caught.add(f"{category.__name__}: {' '.join(str(message).split())[:300]}")


caught_warnings = _WarningNet()
