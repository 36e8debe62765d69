"""The functions that Dask runs on workers."""

import asyncio
import contextlib
import threading
import time
from collections.abc import Iterator
from functools import partial

import joblib
from distributed import get_worker
from distributed.comm import get_address_host_port

from ..scheduling.plan import Unit
from .guard import tether
from .workspace import Outcome, Shipment, Workspace

_OPENING, _SUSPECT = threading.Lock(), threading.Lock()


def _fetch(run: str, label: str) -> bytes:
    """A table that the driver has left with the scheduler."""
    worker = get_worker()

    async def ask() -> list[bytes]:
        return list(await worker.scheduler.get_metadata(keys=[run, label]))

    return b"".join(asyncio.run_coroutine_threadsafe(ask(), worker.loop.asyncio_loop).result())


@contextlib.contextmanager
def _started(run: str, unit: Unit) -> Iterator[Workspace]:
    worker = get_worker()
    plugin = worker.plugins[run]
    with _OPENING:
        if not hasattr(plugin, "workspace"):
            shipment = Shipment(**plugin.contents)
            if shipment.guarded:
                host, port = get_address_host_port(worker.scheduler.address)
                tether(host, port, driver=shipment.driver[1])
            plugin.workspace = Workspace(shipment, worker.state.nthreads, partial(_fetch, run))
    plugin.workspace.fetch_table(unit)
    with (
        _SUSPECT if unit.deaths else contextlib.nullcontext(),  # one at a time, to tell them apart
        plugin.workspace.thread_pools.limit(limits=1),
        joblib.parallel_config(backend="sequential"),
    ):
        # Dask blames a death on every task assigned to the worker. This notice, acknowledged
        # before the work begins, tells the driver which one was running.
        key, thread = worker.get_current_task(), threading.get_ident()
        notice = [key, worker.address, str(worker.name), thread]

        async def send() -> None:
            with contextlib.suppress(OSError):  # the worker is being shut down
                await worker.scheduler.log_event(topic=run, msg=notice)

        asyncio.run_coroutine_threadsafe(send(), worker.loop.asyncio_loop).result()
        yield plugin.workspace


def run_units(run: str, units: list[Unit], budget: float) -> list[Outcome]:
    """Stops early once past the budget, and leaves the rest to be handed out again."""
    outcomes = []
    with _started(run, units[0]) as workspace:
        deadline = time.perf_counter() + budget
        for unit in units:
            workspace.fetch_table(unit)
            work = partial(workspace.cells.records, unit)
            runs = [workspace.attempt(work) for _ in range(unit.times)]
            failed = next((each for each in runs if each.error), None)
            outcomes.append(
                failed or runs[0]._replace(result=[r for each in runs for r in each.result])
            )
            if time.perf_counter() > deadline:
                break
    return outcomes


def run_part(run: str, unit: Unit, which: slice) -> Outcome:
    with _started(run, unit) as workspace:
        return workspace.attempt(partial(workspace.cells.run_parts, unit, which))


def combine_parts(run: str, unit: Unit, *outcomes: Outcome) -> list[Outcome]:
    if failed := [each for each in outcomes if each.error]:
        return failed[:1]
    parts = {index: part for each in outcomes for index, part in each.result.items()}
    with _started(run, unit) as workspace:
        last = workspace.attempt(partial(workspace.cells.records, unit, parts))
    return [last._replace(seconds=sum(each.seconds for each in (*outcomes, last)))]
