"""The local cluster, and the settings of all clusters that we start."""

import contextlib
import importlib.util
import logging
import os
from collections.abc import Callable, Iterator
from typing import Any

import dask
from dask.system import CPU_COUNT
from distributed import Client, LocalCluster

from ...errors import InputError, RunError, describe_error
from ..patches import main_not_rerun
from ..processes import ALLOCATOR, ONE_THREAD, children_ignore_ctrl_c
from ..progress import Activity
from .cluster import Cluster, describe_workers
from .stall_detector import StallDetector

WORKER_SETTINGS = {
    # A worker that pauses for memory never resumes, as results are not what fills it. Let it be
    # restarted at its limit instead.
    "distributed.worker.memory.target": False,
    "distributed.worker.memory.spill": False,
    "distributed.worker.memory.pause": False,
    "distributed.worker.daemon": False,  # or a method could start no process
    # At Dask's 20 ms, timing the event loop takes 2% of a core in each process.
    "distributed.admin.tick.interval": "500ms",
}
_MAX_TICKS_WITHOUT_WORKERS = 240  # two minutes, unless the driver is suspended
_START_SECONDS = 600
_ACCELERATE_THREADS = "VECLIB_MAXIMUM_THREADS"  # for Apple's BLAS, which threadpoolctl cannot limit


def dask_settings(dashboard: bool) -> dict[str, Any]:
    """Return Dask's configuration for a cluster that we start."""
    if dashboard and not importlib.util.find_spec("bokeh"):
        raise InputError("The dashboard needs a package: pip install bokeh")
    settings: dict[str, Any] = {
        **WORKER_SETTINGS,
        "distributed.scheduler.allowed-failures": 0,  # the driver decides what to retry
        # Or a worker that takes 15 s to restart is dropped for good.
        "distributed.deploy.lost-worker-timeout": "1h",
        # It would end workers that hold the GIL. The StallDetector takes its place.
        "distributed.scheduler.worker-ttl": None,
        "distributed.worker.http.routes": [],
        "distributed.worker.profile.enabled": False,
    }
    for name, size in ALLOCATOR.items():
        settings[f"distributed.nanny.pre-spawn-environ.{name}"] = size
    if not dashboard:
        settings["distributed.scheduler.http.routes"] = []
        settings["distributed.admin.system-monitor.interval"] = "10s"  # only its charts need more
    return settings


def scheduler_options(dashboard: bool) -> dict[str, Any]:
    # Dask opens an HTTP port in any case, and by default on all addresses.
    return {"dashboard": dashboard, "dashboard_address": "127.0.0.1:0"}


@contextlib.contextmanager
def reporting_failed_start() -> Iterator[None]:
    try:
        yield
    except (OSError, RuntimeError) as error:
        raise RunError(f"Cannot start the cluster. {describe_error(error)}") from error


def worker_environment(threads: int) -> dict[str, str]:
    """Return the variables by which a worker's libraries, and its children, count their threads."""
    # With the last, joblib and LightGBM take the worker's cores for all that there are.
    names = (*ONE_THREAD, _ACCELERATE_THREADS, "LOKY_MAX_CPU_COUNT")
    return dict.fromkeys(names, str(threads)) | ALLOCATOR


def count_workers(threads: int) -> int:
    """Count the workers that fill this machine. CPU_COUNT respects affinity and cgroups."""
    if threads > CPU_COUNT:
        raise InputError(f"threads={threads} is more than the {CPU_COUNT} usable core(s) here.")
    return int(CPU_COUNT) // threads


@contextlib.contextmanager
def _limiting_accelerate(threads: int) -> Iterator[None]:
    """Let workers inherit the limit, as they load NumPy before Dask sets their variables."""
    previous = os.environ.get(_ACCELERATE_THREADS)
    os.environ[_ACCELERATE_THREADS] = str(threads)
    try:
        yield
    finally:
        os.environ.pop(_ACCELERATE_THREADS, None)
        if previous is not None:
            os.environ[_ACCELERATE_THREADS] = previous


@contextlib.contextmanager
def local_cluster(
    workers: int,
    dashboard: bool,
    say: Callable[[str], None] = lambda notice: None,
    threads: int = 1,
) -> Iterator[Cluster]:
    """Run a cluster of worker processes on this machine, with `threads` cores for each."""
    if threads > 1 and workers * threads > CPU_COUNT:
        say(
            f"{workers} worker(s) of {threads} threads are more than the {CPU_COUNT} usable "
            "core(s). Threads that wait for a core can make a method many times slower."
        )
    ticks_without_workers = 0

    def poll(slots: int, tasks: int) -> Activity:
        nonlocal ticks_without_workers
        if slots:
            ticks_without_workers = 0
            return describe_workers(slots)
        ticks_without_workers += 1
        if ticks_without_workers > _MAX_TICKS_WITHOUT_WORKERS:
            raise RunError("The local workers have died, and none could be restarted.")
        return Activity("restarting workers")

    with (
        dask.config.set(dask_settings(dashboard)),
        main_not_rerun(),
        _limiting_accelerate(threads),
        contextlib.ExitStack() as stack,
    ):
        with reporting_failed_start(), children_ignore_ctrl_c():
            cluster = LocalCluster(
                n_workers=workers,
                threads_per_worker=1,
                host="127.0.0.1",
                protocol="tls://",
                security=True,  # login nodes are shared
                dashboard_address="127.0.0.1:0",
                scheduler_kwargs=scheduler_options(dashboard),
                silence_logs=logging.CRITICAL,
                # All of it, since a fork server has missed later changes.
                env=os.environ | worker_environment(threads),
                death_timeout=_START_SECONDS,
            )
            stack.enter_context(cluster)
            client = stack.enter_context(Client(cluster, set_as_default=False))
        detector = stack.enter_context(StallDetector(client, say).running())
        yield Cluster(client, poll, workers, detector)
