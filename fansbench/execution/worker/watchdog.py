"""Starts and instructs a worker's watchdog, which `watchdog_process.py` runs.

It keeps users' code, and the processes that it starts, within the time limit and within the run.
"""

import contextlib
import multiprocessing
import os
import subprocess
import sys
from functools import cache

import psutil

from . import watchdog_process

CONNECTION_CHECK_SECONDS = 10.0
# So that the driver, which times from the start notice, sees that the limit has passed.
_GRACE_SECONDS = 0.25


@cache
def start_watchdog() -> int | None:
    """Give this process a group of its own and a watchdog, and return the pipe to that.

    Only for a process that we started.
    """
    parent = multiprocessing.parent_process()
    if parent is None or os.name != "posix":
        return None
    os.setpgid(0, 0)
    arguments = (os.getpid(), parent.pid, parent.sentinel, CONNECTION_CHECK_SECONDS)
    reading_end, writing_end = os.pipe()
    watchdog = subprocess.Popen(
        [sys.executable, "-P", watchdog_process.__file__, *map(str, arguments)],
        stdin=reading_end,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        pass_fds=[parent.sentinel],
        process_group=0,
    )
    os.close(reading_end)
    # It must outlive this process, to end what that leaves. So Python is not to wait for it.
    watchdog.returncode = 0
    return writing_end


def kill_after(seconds: float) -> None:
    """Have this process killed after so many seconds, in place of any earlier limit."""
    _send("seconds", seconds + _GRACE_SECONDS)


def kill_without_scheduler(host: str, port: int, driver_pid: int) -> None:
    """Have this process killed once it loses its scheduler, as a batch job outlives its driver."""
    parent = multiprocessing.parent_process()
    if parent and parent.pid != driver_pid:  # so its nanny runs in a batch job
        _send("host", host)
    # Not all systems list connections. Look here, as it may be gone before the watchdog starts.
    if watchdog_process.is_connected(psutil.Process(), port):
        _send("port", port)


def _send(name: str, value: float | str) -> None:
    pipe = start_watchdog()
    if pipe is not None:
        with contextlib.suppress(OSError):  # the driver and Dask keep watch too
            os.write(pipe, f"{name} {value}\n".encode())
