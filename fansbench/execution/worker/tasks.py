"""The tasks that run on workers."""

import asyncio
import contextlib
import math
import pickle
import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from functools import lru_cache, partial
from typing import Any, NamedTuple

import joblib
from distributed import get_worker
from threadpoolctl import ThreadpoolController

from ...errors import RunError
from ...study.sources import FixedSource
from ...study.study import Study
from ..provenance import LIBRARIES, origin, versions
from ..scheduling.plan import Unit
from . import compute
from .limits import caught_warnings, time_limited

_OPENING, _SUSPECT = threading.Lock(), threading.Lock()


class Outcome(NamedTuple):
    result: Any  # for a whole unit, a record for each cell, without its place
    error: str | None
    warnings: set[str]
    seconds: float


class _Bench:
    """A worker's copy of the study."""

    def __init__(
        self, study: bytes, compiles: bool, time_limit: float | None, wanted: dict[str, str]
    ) -> None:
        for name in ("fansbench", "source", *LIBRARIES):
            if versions()[name] != wanted[name]:
                what = "fansbench's source" if name == "source" else name
                raise RunError(
                    f"A worker on {origin()['host']} has another version of {what}: "
                    f"{versions()[name]}, where the driver has {wanted[name]}. "
                    "Give both the same environment."
                )
        self.time_limit = time_limit
        self.study: Study = pickle.loads(study)
        if (folder := str(self.study._folder)) not in sys.path:
            sys.path.append(folder)  # for imports inside functions, which cannot travel by value
        self.draw = lru_cache(2)(lambda point, repetition: point.draw(self.study.seed, repetition))
        # An inherited OMP_NUM_THREADS overrides Dask's own limit.
        self.thread_pools = ThreadpoolController()
        if compiles:
            compute.warm_up()

    def attempt(self, work: Callable[[], Any]) -> Outcome:
        start, result, error = time.perf_counter(), None, None
        with time_limited(self.time_limit), caught_warnings() as caught:
            try:
                result = work()
            except BaseException:  # a method may call sys.exit
                error = traceback.format_exc()
        return Outcome(result, error, caught, time.perf_counter() - start)

    def fit_pairs(self, unit: Unit, which: slice) -> compute.PairResults:
        settings = [self.study._settings[index] for index in unit.settings]
        return compute.fit_pairs(settings, self.draw(settings[0].data, unit.repetition), which)

    def score(self, unit: Unit, pairs: compute.PairResults | None = None) -> list[dict[str, Any]]:
        setting, metrics = self.study._settings[unit.settings[0]], self.study._metrics
        draw = self.draw(setting.data, unit.repetition)
        if setting.method.built_in:
            cells = compute.vote(pairs or self.fit_pairs(unit, slice(None)), draw, metrics)
        else:
            clock = time.process_time if get_worker().state.nthreads == 1 else time.thread_time
            cells = [compute.fit_alone(setting, draw, metrics, clock)]
        share = len(draw.sample.y_test) / len(draw.table.y)
        checksum = 0 if isinstance(setting.data.source, FixedSource) else draw.table.checksum()
        common = {"checksum": checksum, "test_share": share, **origin()}
        return [
            {"values": {k: v if math.isfinite(v) else None for k, v in values.items()}, **common}
            for values in cells
        ]


@contextlib.contextmanager
def _started(run: str, unit: Unit) -> Iterator[_Bench]:
    worker = get_worker()
    plugin = worker.plugins[run]
    with _OPENING:
        bench = plugin.bench = getattr(plugin, "bench", None) or _Bench(**plugin.contents)
    with (
        _SUSPECT if unit.deaths else contextlib.nullcontext(),  # one at a time, to tell them apart
        bench.thread_pools.limit(limits=1),
        joblib.parallel_config(backend="sequential"),
    ):
        # Dask blames a death on every task assigned to the worker. This notice, acknowledged
        # before the work begins, tells the driver which one was running.
        notice = [worker.get_current_task(), worker.address, threading.get_ident()]

        async def send() -> None:
            with contextlib.suppress(OSError):  # the worker is being shut down
                await worker.scheduler.log_event(topic=run, msg=notice)

        asyncio.run_coroutine_threadsafe(send(), worker.loop.asyncio_loop).result()
        yield bench


def run_units(run: str, units: list[Unit], budget: float) -> list[Outcome]:
    """Stops early once past the budget, and leaves the rest to be handed out again."""
    outcomes = []
    with _started(run, units[0]) as bench:
        deadline = time.perf_counter() + budget
        for unit in units:
            outcomes.append(bench.attempt(partial(bench.score, unit)))
            if time.perf_counter() > deadline:
                break
    return outcomes


def run_pair(run: str, unit: Unit, index: int) -> Outcome:
    with _started(run, unit) as bench:
        return bench.attempt(partial(bench.fit_pairs, unit, slice(index, None, unit.pairs)))


def run_vote(run: str, unit: Unit, *parts: Outcome) -> list[Outcome]:
    if failed := [part for part in parts if part.error]:
        return failed[:1]
    pairs = {index: results for part in parts for index, results in part.result.items()}
    with _started(run, unit) as bench:
        outcome = bench.attempt(partial(bench.score, unit, pairs))
    return [outcome._replace(warnings=outcome.warnings.union(*(part.warnings for part in parts)))]
