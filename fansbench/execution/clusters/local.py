"""The local cluster, and clusters that others started."""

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
from ..processes import ALLOCATOR, ONE_THREAD, children_ignore_ctrl_c, main_not_rerun
from .cluster import Cluster, describe_workers
from .watch import Watch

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
                env=os.environ | ONE_THREAD | ALLOCATOR,  # a template has missed later changes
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
