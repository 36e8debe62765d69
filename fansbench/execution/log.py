"""The log of what happens to sessions, jobs and workers."""

import contextlib
import logging
from collections.abc import Iterator
from pathlib import Path

_logger = logging.getLogger("fansbench")
_formatter = logging.Formatter("%(asctime)s %(message)s")
_files: list[Path] = []


@contextlib.contextmanager
def logging_to(folder: Path) -> Iterator[None]:
    """Append each event to `run.log` in the folder, between a line at the start and the end.

    Enter this before the cluster starts and leave it after the cluster has closed, or the log
    will lack the cancellation of the jobs.
    """
    path = folder.absolute() / "run.log"
    _files.append(path)
    log_event("The session has started.")
    try:
        yield
    except BaseException as error:
        log_event(f"The session has stopped, on {type(error).__name__}.")
        raise
    else:
        log_event("The session has ended.")
    finally:
        _files.remove(path)


def log_event(message: str) -> None:
    """Send a message to the logger `fansbench` at the level INFO, and to the run's log file."""
    _logger.info(message, stacklevel=2)
    # The file has no handler on the logger. That would need the logger's level lowered to INFO,
    # and the events would then reach the user's own handlers unasked.
    line = _formatter.format(logging.makeLogRecord({"msg": message}))
    for path in set(_files):
        with (
            contextlib.suppress(OSError),  # the store reports a full disk
            path.open("a", encoding="utf-8", errors="replace") as file,
        ):
            file.write(f"{line}\n")
