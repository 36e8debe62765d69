"""The driver's loop: keeps a bounded number of futures in flight, and records what comes back."""

import asyncio
import contextlib
import itertools
import queue
import time
import uuid
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from distributed import Client, Future, KilledWorker

from ...errors import RunError, describe_error
from ...store.tally import Record
from ..provenance import versions
from ..worker import shipping as envelopes
from ..worker import tasks as worker
from .backlog import Backlog
from .plan import Plan, Unit
from .retries import MAX_DEATHS, Blame

_FUTURES_PER_SLOT, _SPARE_FUTURES = 1.5, 3
_TICK = 0.5


@dataclass(eq=False)
class _Flight:
    """A batch of units, or one unit's pair futures and their vote."""

    units: list[Unit]
    futures: list[Future]
    running: dict[str, tuple[str, float]] = field(default_factory=dict)  # key: worker, since
    restarts: Counter[str] = field(default_factory=Counter)


class Dispatcher:
    """`tick` gets the number of worker slots, and of tasks that could use one."""

    def __init__(
        self,
        client: Client,
        plan: Plan,
        time_limit: float | None,
        record: Callable[[list[Record]], None],
        tick: Callable[[int, int], None],
    ) -> None:
        self._client, self._settings = client, plan.study._settings
        self._time_limit, self._record, self._tick = time_limit, record, tick
        self._name = f"fansbench-{uuid.uuid4().hex[:12]}"
        self._backlog = Backlog(plan)
        self._blame = Blame(self._backlog, self._fail, time_limit)
        # Dask's event loop only posts here; all state changes in the driver's own thread.
        self._inbox: queue.SimpleQueue[Callable[[], None]] = queue.SimpleQueue()
        self._flights: set[_Flight] = set()
        self._by_key: dict[str, _Flight] = {}
        self._last_started: dict[tuple[str, int], str] = {}
        self._died_idle: set[str] = set()
        self._numbers = itertools.count()
        self._slots = 0

    def run(self, study: bytes, compiles: bool) -> None:
        client = self._client
        contents = {
            "study": study,
            "compiles": compiles,
            "time_limit": self._time_limit,
            "wanted": versions(),
        }
        try:
            client.subscribe_topic(self._name, self._hear)
            client.register_plugin(envelopes.plugin(self._name, contents))
            self._loop()
        except OSError as error:
            raise RunError(f"Lost the Dask scheduler. {describe_error(error)}") from error
        finally:
            if client.status == "running":
                with contextlib.suppress(Exception):
                    client.cancel([each for flight in self._flights for each in flight.futures])
                    client.unsubscribe_topic(self._name)

    def forget(self) -> None:
        """Take the study off a cluster that outlives the run."""
        if self._client.status == "running":
            with contextlib.suppress(Exception):
                self._client.unregister_worker_plugin(self._name)

    def _loop(self) -> None:
        next_tick = 0.0
        while self._backlog.units or self._flights or self._blame.suspects:
            if time.monotonic() >= next_tick:
                self._look_around()
                next_tick = time.monotonic() + _TICK
            limit = _FUTURES_PER_SLOT * self._slots + _SPARE_FUTURES
            while self._backlog.units and (len(self._flights) < 2 or len(self._by_key) < limit):
                self._submit(*self._backlog.take(max(1, self._slots)))
            with contextlib.suppress(queue.Empty):
                self._inbox.get(timeout=_TICK)()

    def _look_around(self) -> None:
        if self._client.status != "running":
            raise RunError("Lost the Dask scheduler.")
        self._slots = sum(self._client.nthreads().values())
        if self._blame.suspects:
            self._blame.review(self._client.scheduler_info(n_workers=-1)["workers"])
        unfinished = sum(
            max(1, sum(not f.done() for f in each.futures[:-1])) for each in self._flights
        )
        self._tick(self._slots, unfinished + len(self._blame.suspects) + self._backlog.tasks())

    def _submit(self, units: list[Unit], budget: float) -> None:
        def submit(
            task: Callable[..., Any], *arguments: Any, after: Sequence[Future] = ()
        ) -> Future:
            number = next(self._numbers)
            key = f"{task.__name__}-{self._name[-12:]}-{number}"
            call = envelopes.task(task, self._name, *arguments)
            return self._client.submit(call, *after, key=key, priority=-number)

        if (unit := units[0]).pairs > 1:
            futures = [submit(worker.run_pair, unit, index) for index in range(unit.pairs)]
            futures.append(submit(worker.run_vote, unit, after=futures))
        else:
            futures = [submit(worker.run_units, units, budget)]
        self._flights.add(flight := _Flight(units, futures))
        self._by_key.update((future.key, flight) for future in futures)
        self._client.loop.add_callback(self._fetch, flight)

    async def _fetch(self, flight: _Flight) -> None:
        # Here and not in the driver's thread: a result that died with its worker can take hours.
        try:
            result = await self._client.gather(flight.futures[-1], asynchronous=True)
        except (Exception, asyncio.CancelledError) as error:
            result = error.with_traceback(None)
        self._inbox.put(partial(self._landed, flight, result))

    def _hear(self, event: tuple[float, Any]) -> None:
        self._inbox.put(partial(self._started, time.monotonic(), *event[1]))

    def _started(self, now: float, key: str, address: str, thread: int) -> None:
        self._died_idle.clear()
        previous = self._last_started.get((address, thread), "")
        self._last_started[address, thread] = key
        if (earlier := self._by_key.get(previous)) and earlier.running.get(previous, "")[:1] == (
            address,
        ):
            del earlier.running[previous]
        if flight := self._by_key.get(key):
            # Dask reruns, without end and without a word, the task of a worker that retires.
            flight.restarts[key] += key in flight.running
            flight.running[key] = address, now
            if flight.restarts[key] >= MAX_DEATHS:
                self._release(flight)
                self._blame.outlasted(flight.units)

    def _release(self, flight: _Flight) -> None:
        self._flights.remove(flight)
        for future in flight.futures:
            del self._by_key[future.key]
            future.release()

    def _landed(self, flight: _Flight, result: Any) -> None:
        if flight not in self._flights:
            return
        self._release(flight)
        if isinstance(result, KilledWorker):
            self._died(flight, result.last_worker)
        elif isinstance(result, RunError):
            raise result
        elif isinstance(result, BaseException):
            hint = " Workers need the driver's packages." * isinstance(result, ImportError)
            raise RunError(f"The cluster could not run the study. {describe_error(result)}.{hint}")
        else:
            self._backlog.put_back(flight.units[len(result) :])
            self._finished(flight.units, result)

    def _died(self, flight: _Flight, dead: Any) -> None:
        since = [start for address, start in flight.running.values() if address == dead.address]
        if since:
            self._blame.died_running(flight.units, dead, time.monotonic() - min(since))
            return
        self._backlog.put_back(flight.units)
        self._died_idle.add(dead.address)
        if len(self._died_idle) > 5 * max(2, self._slots):
            raise RunError(
                "Workers keep dying before they start a cell. They may have too little memory, "
                "or too short a walltime, to load the study."
            )

    def _places(self, unit: Unit) -> list[dict[str, Any]]:
        settings = (self._settings[index] for index in unit.settings)
        return [{"classifier": s.label, **s.at, "repetition": unit.repetition} for s in settings]

    def _finished(self, units: list[Unit], outcomes: list[worker.Outcome]) -> None:
        records, failed = [], []
        for unit, outcome in zip(units, outcomes, strict=False):
            self._backlog.note_duration(unit, outcome.seconds)
            if outcome.error:
                failed.append((unit, outcome.error))
                continue
            noted = {"warnings": sorted(outcome.warnings)} if outcome.warnings else {}
            cells = zip(self._places(unit), outcome.result, strict=True)
            records += [{"at": at, **cell, **noted} for at, cell in cells]
        self._record(records)
        for unit, error in failed:
            self._blame.convict(unit, error)

    def _fail(self, unit: Unit, error: str) -> None:
        self._record([{"at": at, "error": error} for at in self._places(unit)])
