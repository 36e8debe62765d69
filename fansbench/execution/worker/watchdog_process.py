"""A small process beside a worker, since no thread in it can act while a method holds the GIL.

It kills the worker's process group when the worker, its parent or its scheduler is gone, or its
time is up. It runs as a script, so that it need not import fansbench.

Each line of its standard input is a name and a value:

    seconds  the time that the worker has left
    port     the scheduler's port, to which the worker must stay connected
    host     the scheduler's host, if the parent is to be killed too when the scheduler is gone
"""

import contextlib
import itertools
import math
import os
import select
import signal
import socket
import sys

import psutil

_TICK_SECONDS = 0.2


def is_connected(process: psutil.Process, port: int) -> bool | None:
    """Tell whether a process has a connection to the port, or None if the system does not say."""
    try:
        connections = process.net_connections("tcp")
    except (OSError, psutil.AccessDenied):
        return None
    return any(
        connection.status == psutil.CONN_ESTABLISHED and connection.raddr.port == port
        for connection in connections
    )


def _is_stopped(process: psutil.Process) -> bool:
    return bool(process.status() == psutil.STATUS_STOPPED)


def _is_refused(host: str, port: int) -> bool:
    try:
        socket.create_connection((host, port), timeout=5).close()
    except OSError as error:
        return isinstance(error, ConnectionRefusedError)
    return False


def _read_instructions() -> dict[str, str]:
    lines = (sys.stdin.buffer.read() or b"").decode().splitlines()
    return dict(line.split() for line in lines)


def _wait_for_reason_to_kill(
    worker: psutil.Process, parent: psutil.Process, parent_pipe: int, check_seconds: float
) -> None:
    os.set_blocking(sys.stdin.fileno(), False)
    ticks_per_check = math.ceil(check_seconds / _TICK_SECONDS)
    seconds_left = math.inf
    is_suspended = False
    host = ""
    port = 0
    for tick in itertools.count(1):
        if os.getppid() != worker.pid:
            return
        parent_is_gone, _, _ = select.select([parent_pipe], [], [], _TICK_SECONDS)
        if parent_is_gone:
            return

        # A job may be suspended by its process group, which the worker has left.
        if is_suspended != _is_stopped(parent):
            is_suspended = not is_suspended
            os.killpg(worker.pid, signal.SIGSTOP if is_suspended else signal.SIGCONT)

        instructions = _read_instructions()
        host = instructions.get("host", host)
        port = int(instructions.get("port", port))
        if port and tick % ticks_per_check == 0 and is_connected(worker, port) is False:
            if host and _is_refused(host, port):
                parent.kill()  # the nanny would start another, and hang in distributed < 2026.8
            return

        if "seconds" in instructions:
            seconds_left = float(instructions["seconds"])
        elif not _is_stopped(worker):
            seconds_left -= _TICK_SECONDS  # a clock would run on in a suspended job
        if seconds_left < 0:
            return


if __name__ == "__main__":
    worker_pid, parent_pid, pipe = map(int, sys.argv[1:4])
    with contextlib.suppress(OSError, psutil.Error):
        _wait_for_reason_to_kill(
            psutil.Process(worker_pid), psutil.Process(parent_pid), pipe, float(sys.argv[4])
        )
    with contextlib.suppress(OSError):
        os.killpg(worker_pid, signal.SIGKILL)
