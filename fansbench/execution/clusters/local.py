"""The local cluster, and clusters that others started."""

import contextlib
import importlib.util
import logging
import signal
import sys
from collections.abc import Callable, Iterator
from importlib.machinery import ModuleSpec
from multiprocessing import resource_tracker
from typing import Any

import dask
from dask.system import CPU_COUNT
from distributed import Client, LocalCluster

from ...errors import InputError, RunError, describe_error
from .cluster import Cluster, describe_workers
from .watch import Watch

ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS"), "1"
)
# What glibc adapts to by itself. Dask's own threshold stops that, and each large array then costs
# page faults, which made scikit-learn's boosting up to 2.5 times slower than outside a worker.
ALLOCATOR = {"MALLOC_MMAP_THRESHOLD_": 2**25, "MALLOC_TRIM_THRESHOLD_": 2**26}
# A worker that pauses for memory never resumes, as results are not what fills it. Let it be
# restarted at its limit instead.
WORKER_SETTINGS = {
    **{f"distributed.worker.memory.{each}": False for each in ("target", "spill", "pause")},
    "distributed.worker.daemon": False,  # or a method could start no process
}
_TICKS_WITHOUT_WORKERS = 240  # two minutes, unless the driver is suspended
_START_SECONDS = 600


def own_settings(dashboard: bool) -> dict[str, Any]:
    """Dask's configuration for a cluster that we start."""
    if dashboard and not importlib.util.find_spec("bokeh"):
        raise InputError("The dashboard needs a package: pip install bokeh")
    return {
        **WORKER_SETTINGS,
        **{f"distributed.nanny.pre-spawn-environ.{name}": size for name, size in ALLOCATOR.items()},
        "distributed.scheduler.allowed-failures": 0,  # the driver decides what to retry
        # Or a worker that takes 15 s to restart is dropped for good.
        "distributed.deploy.lost-worker-timeout": "1h",
        "distributed.scheduler.worker-ttl": None,  # it would end those that hold the GIL: see Watch
        "distributed.worker.http.routes": [],
        "distributed.worker.profile.enabled": False,
        **({} if dashboard else {"distributed.scheduler.http.routes": []}),
    }


def scheduler_options(dashboard: bool) -> dict[str, Any]:
    # Dask opens an HTTP port in any case, and by default on all addresses.
    return {"dashboard": dashboard, "dashboard_address": "127.0.0.1:0"}


@contextlib.contextmanager
def main_not_rerun() -> Iterator[None]:
    """Spawned workers rerun the user's script, guarded or not, unless it has this spec.

    They need nothing from it: its classes and functions travel by value.
    """
    main = sys.modules["__main__"]
    previous, main.__spec__ = getattr(main, "__spec__", None), ModuleSpec("__main__", None)
    try:
        yield
    finally:
        main.__spec__ = previous


@contextlib.contextmanager
def children_ignore_ctrl_c() -> Iterator[None]:
    """A terminal signals every process. Threads started here, and their children, hear nothing."""
    if not hasattr(signal, "pthread_sigmask"):
        yield
        return
    resource_tracker.ensure_running()  # starting it later would lift the mask
    previous = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, previous)


@contextlib.contextmanager
def starting() -> Iterator[None]:
    try:
        yield
    except (OSError, RuntimeError) as error:
        raise RunError(f"Cannot start the cluster. {describe_error(error)}") from error


@contextlib.contextmanager
def local(
    workers: int | None, dashboard: bool, say: Callable[[str], None] = lambda notice: None
) -> Iterator[Cluster]:
    size = workers or CPU_COUNT  # which respects affinity and cgroups
    ticks_without = 0

    def supervise(slots: int, tasks: int) -> str:
        nonlocal ticks_without
        ticks_without = 0 if slots else ticks_without + 1
        if ticks_without > _TICKS_WITHOUT_WORKERS:
            raise RunError("The local workers have died, and none could be restarted.")
        return describe_workers(slots) if slots else "restarting workers"

    with (
        dask.config.set(own_settings(dashboard)),
        main_not_rerun(),
        contextlib.ExitStack() as stack,
    ):
        with starting(), children_ignore_ctrl_c():
            cluster = LocalCluster(
                n_workers=size,
                threads_per_worker=1,
                host="127.0.0.1",
                protocol="tls://",
                security=True,  # login nodes are shared
                dashboard_address="127.0.0.1:0",
                scheduler_kwargs=scheduler_options(dashboard),
                silence_logs=logging.CRITICAL,
                env=ONE_THREAD,
                death_timeout=_START_SECONDS,
            )
            client = stack.enter_context(Client(stack.enter_context(cluster), set_as_default=False))
        yield Cluster(client, supervise, size, stack.enter_context(Watch(client, say).running()))


@contextlib.contextmanager
def given(client: Client | str) -> Iterator[Cluster]:
    """A client, which stays open, or a scheduler's address. Dask's own security settings apply."""
    with contextlib.ExitStack() as stack:
        if isinstance(client, str):
            try:
                client = stack.enter_context(Client(client, set_as_default=False))
            except (OSError, ValueError, TypeError, RuntimeError) as error:
                message = f"Cannot connect to the scheduler at {client}. {describe_error(error)}"
                raise RunError(message) from error
        yield Cluster(client)
