"""A small process beside a worker, since no thread in it can act while a method holds the GIL.

It kills the worker's process group when the worker, its parent or its scheduler is gone, or its
time is up. It runs as a script, so that it need not import fansbench.
"""

import contextlib
import math
import os
import select
import signal
import socket
import sys

import psutil

_TICK, _TICKS_TO_LOOK = 0.2, 50


def _is_stopped(process: psutil.Process) -> bool:
    return bool(process.status() == psutil.STATUS_STOPPED)


def is_connected(process: psutil.Process, port: int) -> bool | None:
    """None if the system does not tell."""
    with contextlib.suppress(OSError, psutil.AccessDenied):
        held = process.net_connections("tcp")
        return any(c.status == psutil.CONN_ESTABLISHED and c.raddr.port == port for c in held)
    return None


def _is_refused(host: str, port: int) -> bool:
    try:
        socket.create_connection((host, port), timeout=5).close()
    except OSError as error:
        return isinstance(error, ConnectionRefusedError)
    return False


def _watch(worker: psutil.Process, parent: psutil.Process, parents_pipe: int) -> None:
    """Each line of standard input gives the `seconds` that are left, the scheduler's `port`, or
    the scheduler's host if the parent is a `job_of` it.
    """
    os.set_blocking(0, False)
    left, held, host, port, ticks = math.inf, False, b"", 0, 0
    while os.getppid() == worker.pid and not select.select([parents_pipe], [], [], _TICK)[0]:
        # A job may be suspended by its process group, which the worker has left.
        if held != _is_stopped(parent):
            held = not held
            os.killpg(worker.pid, signal.SIGSTOP if held else signal.SIGCONT)
        told = dict(map(bytes.split, (sys.stdin.buffer.read() or b"").splitlines()))
        host, port, ticks = told.get(b"job_of", host), int(told.get(b"port", port)), ticks + 1
        if port and ticks % _TICKS_TO_LOOK == 0 and is_connected(worker, port) is False:
            if host and _is_refused(host.decode(), port):
                parent.kill()  # its nanny would start another, and hang in distributed < 2026.8
            return
        if b"seconds" in told:
            left = float(told[b"seconds"])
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
