"""The functions that Dask runs on workers. `run` is the name under which the study was sent."""

import contextlib
import gc
import threading
import time
from collections.abc import Iterator
from functools import cache, partial

from distributed import Worker, get_worker
from distributed.comm import get_address_host_port

from ...methods.threads import using_threads
from ...randomness import seeded_globally
from ..clusters.cluster import NOTICES
from ..patches import pickle_users_code_by_value
from ..scheduling.plan import Unit
from .gpus import take_gpu
from .table_fetcher import TableFetcher, ask_scheduler
from .watchdog import kill_without_scheduler
from .workspace import Outcome, Shipment, Workspace

_OPENING_LOCK = threading.Lock()


def run_units(run: str, units: list[Unit], budget: float) -> list[Outcome]:
    """Compute units until `budget` seconds have passed. The driver hands out the rest again."""
    outcomes = []
    with _starting_task(run, units[0]) as workspace:
        deadline = time.perf_counter() + budget
        for unit in units:
            outcomes.append(_run_unit(workspace, unit))
            if time.perf_counter() > deadline:
                break
    return outcomes


def _run_unit(workspace: Workspace, unit: Unit) -> Outcome:
    workspace.fetch_table(unit)
    compute = partial(workspace.computer.records, unit)
    outcomes = [workspace.attempt(compute) for _ in range(unit.times)]
    records = []
    for outcome in outcomes:
        if outcome.error:
            return outcome
        records += outcome.result
    return outcomes[0]._replace(result=records)


def run_part(run: str, unit: Unit, which: slice) -> Outcome:
    """Compute some of a unit's parts."""
    with _starting_task(run, unit) as workspace:
        return workspace.attempt(partial(workspace.computer.run_parts, unit, which))


def combine_parts(run: str, unit: Unit, *outcomes: Outcome) -> list[Outcome]:
    """Make a unit's records from the outcomes of `run_part`."""
    parts = {}
    for outcome in outcomes:
        if outcome.error:
            return [outcome]
        parts.update(outcome.result)
    with _starting_task(run, unit) as workspace:
        combined = workspace.attempt(partial(workspace.computer.records, unit, parts))
    seconds = sum(outcome.seconds for outcome in (*outcomes, combined))
    return [combined._replace(seconds=seconds)]


@contextlib.contextmanager
def _starting_task(run: str, unit: Unit) -> Iterator[Workspace]:
    """Prepare the worker for a task, limit its threads, and tell the driver that it starts."""
    worker = get_worker()
    workspace = _open_workspace(worker, run)
    workspace.fetch_table(unit)
    with (
        # So a process runs one task at a time, even if it has several of Dask's threads.
        seeded_globally(0),
        using_threads(workspace.threads, workspace.thread_pools),
    ):
        # Dask blames a death on every task assigned to the worker. This notice, acknowledged
        # before the work begins, tells the driver which one was running.
        notice = {
            "key": worker.get_current_task(),
            "address": worker.address,
            "worker_name": str(worker.name),
        }
        with contextlib.suppress(OSError):  # the worker is being shut down
            ask_scheduler(worker, lambda: worker.scheduler.log_event(topic=run, msg=notice))
        yield workspace


def _open_workspace(worker: Worker, run: str) -> Workspace:
    plugin = worker.plugins[run]
    with _OPENING_LOCK:
        if not hasattr(plugin, "workspace"):
            shipment = Shipment(**plugin.contents)
            if shipment.has_watchdogs:
                if notice := take_gpu(str(worker.name)):
                    worker.log_event(NOTICES, notice)
                _freeze_imports()
                pickle_users_code_by_value()
                host, port = get_address_host_port(worker.scheduler.address)
                _, driver_pid = shipment.driver
                kill_without_scheduler(host, port, driver_pid)
            plugin.workspace = Workspace(shipment, TableFetcher(worker, run).fetch)
    workspace: Workspace = plugin.workspace
    return workspace


@cache  # a later call would also keep an earlier run's garbage for good
def _freeze_imports() -> None:
    """Keep the garbage collector off what the imports made, or it takes a second to end a run."""
    gc.freeze()
