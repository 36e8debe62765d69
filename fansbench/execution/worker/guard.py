"""Keeps users' code, and the processes that it starts, within a time limit and within the run."""

import contextlib
import multiprocessing
import os
import pickle
import subprocess
import sys
from functools import cache
from multiprocessing.reduction import ForkingPickler
from pathlib import Path
from types import FunctionType
from typing import Any

import cloudpickle
import psutil

from ...study.imports import is_users_module
from .sentinel import is_connected

_GRACE = 0.25  # so that the driver, which times from the start notice, sees the limit passed


@cache
def guard() -> subprocess.Popen[bytes] | None:
    """Gives this process a group of its own, and a sentinel. Only for one that we started."""
    ForkingPickler.reducer_override = _by_value  # type: ignore[method-assign]
    if (parent := multiprocessing.parent_process()) is None or os.name != "posix":
        return None
    os.setpgid(0, 0)
    script, numbers = Path(__file__).with_name("sentinel.py"), (parent.pid, parent.sentinel)
    return subprocess.Popen(
        [sys.executable, "-P", script, *map(str, (os.getpid(), *numbers))],
        bufsize=0,
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        pass_fds=[parent.sentinel],
        process_group=0,
    )


def allow(seconds: float) -> None:
    """Past them, this process is killed, and its nanny restarts it."""
    _tell("seconds", seconds + _GRACE)


def tether(scheduler_host: str, scheduler_port: int, driver: int) -> None:
    """It is killed too once its connection there is gone, as a batch job outlives its driver."""
    if (parent := multiprocessing.parent_process()) and parent.pid != driver:
        _tell("job_of", scheduler_host)
    # Not all systems list it. Look here, since it may be gone before the sentinel has started.
    if is_connected(psutil.Process(), scheduler_port):
        _tell("port", scheduler_port)


def _tell(name: str, value: float | str) -> None:
    if (sentinel := guard()) and sentinel.stdin:
        with contextlib.suppress(OSError):  # the driver and Dask keep watch too
            sentinel.stdin.write(f"{name} {value}\n".encode())


def _by_value(pickler: Any, value: Any) -> Any:
    """Users' code came here by value, so `multiprocessing` cannot pass it on by its name."""
    if isinstance(value, FunctionType | type) and is_users_module(value.__module__):
        return pickle.loads, (cloudpickle.dumps(value),)
    return NotImplemented
