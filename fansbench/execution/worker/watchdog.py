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
def start_watchdog() -> subprocess.Popen[bytes] | None:
    """Give this process a group of its own, and a watchdog. Only for a process that we started."""
    parent = multiprocessing.parent_process()
    if parent is None or os.name != "posix":
        return None
    os.setpgid(0, 0)
    arguments = (os.getpid(), parent.pid, parent.sentinel, CONNECTION_CHECK_SECONDS)
    return subprocess.Popen(
        [sys.executable, "-P", watchdog_process.__file__, *map(str, arguments)],
        bufsize=0,
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        pass_fds=[parent.sentinel],
        process_group=0,
    )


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
    watchdog = start_watchdog()
    if watchdog and watchdog.stdin:
        with contextlib.suppress(OSError):  # the driver and Dask keep watch too
            watchdog.stdin.write(f"{name} {value}\n".encode())
