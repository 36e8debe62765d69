"""One driver to a folder.

The file lock dies with its process, but Lustre often has no locks, or locks that hold on one
node only. So the driver also touches a file, which a driver on another node can watch.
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

from ..errors import InputError

BEAT = 2.0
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
    with contextlib.suppress(OSError, ValueError, TypeError), open(folder / _NAME) as file:
        return Driver(**json.load(file), beat=os.fstat(file.fileno()).st_mtime)
    return None


def live_driver(folder: Path) -> Driver | None:
    driver = _read(folder)
    if driver is None or time.time() - driver.beat > 4 * SILENCE:  # allows for clock skew
        return None
    return (
        None
        if driver.host == socket.gethostname() and not psutil.pid_exists(driver.pid)
        else driver
    )


def _still_beats(folder: Path, driver: Driver) -> bool:
    deadline = time.monotonic() + SILENCE
    while time.monotonic() < deadline:
        if (now := _read(folder)) != driver:
            return now is not None
        time.sleep(BEAT / 10)
    return False


@contextlib.contextmanager
def locked(folder: Path) -> Iterator[None]:
    def in_use() -> InputError:
        by = _read(folder) or "starting now"
        return InputError(f"{folder} is in use by another run ({by}). Let it end, or stop it.")

    with contextlib.ExitStack() as stack:
        lock = filelock.FileLock(folder / "driver.lock", blocking=False, fallback_to_soft=False)
        try:
            stack.enter_context(lock)
        except filelock.Timeout:
            raise in_use() from None
        except OSError:
            pass  # no locks here
        other = live_driver(folder)
        ruled_out = other and lock.is_locked and other.host == socket.gethostname()
        if other and not ruled_out and _still_beats(folder, other):
            raise in_use()

        path, stop = folder / _NAME, threading.Event()
        stack.callback(path.unlink, missing_ok=True)
        stack.callback(stop.set)
        path.write_text(json.dumps({"host": socket.gethostname(), "pid": os.getpid()}))

        def beat() -> None:
            while not stop.wait(BEAT):
                with contextlib.suppress(OSError):
                    os.utime(path)

        threading.Thread(target=beat, daemon=True).start()
        yield
