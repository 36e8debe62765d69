"""Keeps a second driver out of a run folder.

The file lock dies with its process, but Lustre often has no locks, or locks that hold on one
node only, and NFSv3 keeps the lock of a dead node. So the driver also touches a file, which a
driver on another node can watch.
"""

import contextlib
import json
import os
import socket
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import filelock
import psutil

from ...errors import InputError

BEAT = 2.0  # seconds between two touches of the file
SILENCE = 15.0  # seconds without a beat, after which a driver counts as dead
_NAME = "driver.json"


class Driver(NamedTuple):
    host: str
    pid: int
    beat: float

    def __str__(self) -> str:
        return f"process {self.pid} on {self.host}"


def _read(folder: Path) -> Driver | None:
    # Opening the file makes NFS fetch its time anew; a plain stat may be cached.
    with (
        contextlib.suppress(OSError, RecursionError, TypeError, ValueError),
        open(folder / _NAME) as file,
    ):
        return Driver(**json.load(file), beat=os.fstat(file.fileno()).st_mtime)
    return None


def live_driver(folder: Path) -> Driver | None:
    """Give the driver that is working on a folder, if there is one."""
    driver = _read(folder)
    if driver is None or time.time() - driver.beat > 4 * SILENCE:  # allows for clock skew
        return None
    if driver.host == socket.gethostname() and not psutil.pid_exists(driver.pid):
        return None
    return driver


def _still_beats(folder: Path, driver: Driver) -> bool:
    deadline = time.monotonic() + SILENCE
    while time.monotonic() < deadline:
        latest = _read(folder)
        if latest != driver:
            return latest is not None
        time.sleep(BEAT / 10)
    return False


def _is_refused(lock: filelock.BaseFileLock) -> bool:
    try:
        lock.acquire(blocking=False)
    except filelock.Timeout:
        return True
    except OSError:
        pass  # no locks here
    return False


def _is_in_use(folder: Path, lock: filelock.BaseFileLock) -> bool:
    refused = _is_refused(lock)
    named = _read(folder)
    is_here = named is not None and named.host == socket.gethostname()
    if refused and (named is None or (is_here and psutil.pid_exists(named.pid))):
        return True  # it is starting, or it may be suspended and not beat
    other = live_driver(folder)
    if other and not (is_here and lock.is_locked) and _still_beats(folder, other):
        return True
    if refused:
        Path(lock.lock_file).unlink(missing_ok=True)  # the dead driver's lock goes with its file
    return refused and _is_refused(lock)


@contextlib.contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Hold a folder, or raise InputError if another driver does."""
    with contextlib.ExitStack() as stack:
        lock = filelock.FileLock(folder / "driver.lock", fallback_to_soft=False)
        stack.callback(lock.release)
        if _is_in_use(folder, lock):
            by = _read(folder) or f"starting now, or else delete {lock.lock_file}"
            raise InputError(f"{folder} is in use by another run ({by}). Let it end, or stop it.")

        path = folder / _NAME
        stop = threading.Event()
        stack.callback(path.unlink, missing_ok=True)
        stack.callback(stop.set)
        path.write_text(json.dumps({"host": socket.gethostname(), "pid": os.getpid()}))

        def beat() -> None:
            while not stop.wait(BEAT):
                with contextlib.suppress(OSError):
                    os.utime(path)

        threading.Thread(target=beat, daemon=True).start()
        yield
