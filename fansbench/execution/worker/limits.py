"""The time limit on users' code."""

import contextlib
import faulthandler
import os
from collections.abc import Iterator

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
