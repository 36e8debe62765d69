"""How local processes are started. Nothing heavy is imported here, so that they can start first."""

import contextlib
import os
import signal
import sys
from collections.abc import Iterator
from multiprocessing import forkserver, resource_tracker

ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS"), "1"
)
# What glibc adapts to by itself. Dask's own threshold stops that, and each large array then costs
# page faults, which made scikit-learn's boosting up to 2.5 times slower than outside a worker.
ALLOCATOR = {"MALLOC_MMAP_THRESHOLD_": str(2**25), "MALLOC_TRIM_THRESHOLD_": str(2**26)}
_HASH_SEED = "6640"  # what Dask gives the workers that it spawns


@contextlib.contextmanager
def children_ignore_ctrl_c() -> Iterator[None]:
    """Block SIGINT in the threads and processes that start meanwhile. A terminal signals all."""
    if not hasattr(signal, "pthread_sigmask"):
        yield
        return
    resource_tracker.ensure_running()  # starting it later would lift the mask
    previous = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, previous)


def start_fork_server() -> None:
    """Start a process that does the workers' imports while the driver does its own.

    Workers are then forked from it. Python has one such server for a whole program, so this is
    only for a program that is ours.
    """
    if sys.platform != "linux":  # elsewhere, system libraries do not survive a fork
        return
    forkserver.set_forkserver_preload([f"{__package__}.worker.preload"])
    try:
        with _worker_environment(), children_ignore_ctrl_c():
            forkserver.ensure_running()
    except OSError:  # as when TMPDIR is too long for a socket; workers are then spawned
        return
    import dask

    dask.config.set({"distributed.worker.multiprocessing-method": "forkserver"})


@contextlib.contextmanager
def _worker_environment() -> Iterator[None]:
    """Set the variables that take effect only at the start of a process."""
    previous = dict(os.environ)
    os.environ.update(ONE_THREAD | ALLOCATOR)
    if previous.get("PYTHONHASHSEED", "0") == "0":
        os.environ["PYTHONHASHSEED"] = _HASH_SEED
    if os.getcwd() not in sys.path:  # or a user's file could take the place of a package
        os.environ["PYTHONSAFEPATH"] = "1"
    try:
        yield
    finally:
        os.environ.clear()
        os.environ.update(previous)
