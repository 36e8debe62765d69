"""A small process beside a worker, since no thread in it can act while a method holds the GIL.

It kills the worker's process group when the worker or its parent is gone, or its time is up. It
runs as a script, so that it need not import fansbench.
"""

import contextlib
import math
import os
import select
import signal
import sys

import psutil

_TICK = 0.2


def _is_stopped(process: psutil.Process) -> bool:
    return bool(process.status() == psutil.STATUS_STOPPED)


def _watch(worker: psutil.Process, parent: psutil.Process, parents_pipe: int) -> None:
    """Each line of standard input gives the seconds that are left."""
    os.set_blocking(0, False)
    left, held = math.inf, False
    while os.getppid() == worker.pid and not select.select([parents_pipe], [], [], _TICK)[0]:
        # A job may be suspended by its process group, which the worker has left.
        if held != _is_stopped(parent):
            held = not held
            os.killpg(worker.pid, signal.SIGSTOP if held else signal.SIGCONT)
        if lines := sys.stdin.buffer.read():
            left = float(lines.split()[-1])
        elif not _is_stopped(worker):
            left -= _TICK  # ticks, unlike a clock, stand still in a suspended job
        if left < 0:
            return


if __name__ == "__main__":
    group, parent_id, pipe = map(int, sys.argv[1:])
    with contextlib.suppress(OSError, psutil.Error):
        _watch(psutil.Process(group), psutil.Process(parent_id), pipe)
    with contextlib.suppress(OSError):
        os.killpg(group, signal.SIGKILL)
