"""The driver's loop: keeps a bounded number of futures in flight, and records what comes back."""

import asyncio
import contextlib
import itertools
import queue
import time
import uuid
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from distributed import Future, KilledWorker

from ...errors import RunError, describe_error
from ...store.record import Record
from ..clusters.cluster import Cluster
from ..worker import shipping, tasks
from ..worker.workspace import Outcome, Shipment
from .flight import InFlight, Notice, Submission
from .plan import Plan, Unit
from .queue import Batch, UnitQueue
from .retries import MAX_DEATHS, RetryPolicy
from .supply import Supply

_FUTURES_PER_SLOT, _SPARE_FUTURES = 1.5, 3
_TICK = 0.5
_REGISTRATIONS = 3


class Dispatcher:
    """`tick` gets the number of worker slots, and of tasks that could use one."""

    def __init__(
        self,
        cluster: Cluster,
        plan: Plan,
        shipment: Shipment,
        record: Callable[[list[Record]], None],
        tick: Callable[[int, int], None],
    ) -> None:
        self._cluster, self._client, self._design = cluster, cluster.client, plan.design
        self._shipment, self._record, self._tick = shipment, record, tick
        self._name = f"fansbench-{uuid.uuid4().hex[:12]}"
        self._queue, self._flight = UnitQueue(plan), InFlight()
        self._supply = Supply(self._client, self._name, plan.design)
        limit = shipment.time_limit
        self._retries = RetryPolicy(self._queue, self._fail, limit, cluster.has_expired)
        # Dask's event loop only posts here; all state changes in the driver's own thread.
        self._inbox: queue.SimpleQueue[Callable[[], None]] = queue.SimpleQueue()
        self._died_idle: set[str] = set()
        self._numbers = itertools.count()
        self._slots = 0

    def run(self) -> None:
        client = self._client
        try:
            client.subscribe_topic(self._name, self._hear)
            self._ship()
            self._loop()
        except OSError as error:
            raise RunError(f"Lost the Dask scheduler. {describe_error(error)}") from error
        finally:
            if client.status == "running":
                with contextlib.suppress(Exception):
                    held = self._flight.submissions
                    client.cancel([future for each in held for future in each.futures.values()])
                    client.unsubscribe_topic(self._name)
                    self._supply.close()

    def _ship(self) -> None:
        plugin = shipping.plugin(self._name, self._shipment._asdict())
        for _ in range(_REGISTRATIONS - 1):
            with contextlib.suppress(OSError):  # a worker died as it was handed the study
                self._client.register_plugin(plugin)
                return
        self._client.register_plugin(plugin)

    def forget(self) -> None:
        """Take the study off a cluster that is used further."""
        if self._client.status == "running":
            with contextlib.suppress(Exception):
                self._client.unregister_worker_plugin(self._name)

    def _loop(self) -> None:
        next_tick, flight = 0.0, self._flight
        while self._queue or flight.submissions or self._retries.undecided:
            if time.monotonic() >= next_tick:
                self._look_around()
                next_tick = time.monotonic() + _TICK
            limit = _FUTURES_PER_SLOT * self._slots + _SPARE_FUTURES
            while (
                self._slots
                and self._inbox.empty()  # what has come back may change the grain
                and self._queue
                and (len(flight.submissions) < 2 or len(flight.by_key) < limit)
            ):
                # A pool's further jobs may start at any time, and should find work.
                self._submit(self._queue.take(max(self._slots, self._cluster.size), flight.seconds))
            with contextlib.suppress(queue.Empty):
                self._inbox.get(timeout=_TICK)()

    def _look_around(self) -> None:
        if self._client.status != "running":
            raise RunError("Lost the Dask scheduler.")
        self._slots = sum(self._client.nthreads().values())
        if self._retries.undecided:
            self._retries.review(self._client.scheduler_info(n_workers=-1)["workers"])
        self._flight.forget_finished()
        if (watch := self._cluster.watch) and (limit := self._shipment.time_limit):
            watch.overdue = set(self._flight.overdue(time.monotonic(), limit))
        waiting = len(self._retries.undecided) + self._queue.tasks()
        self._tick(self._slots, self._flight.tasks() + waiting)

    def _submit(self, batch: Batch) -> None:
        def submit(
            task: Callable[..., Any], *arguments: Any, after: Sequence[Future] = ()
        ) -> Future:
            number = next(self._numbers)
            key = f"{task.__name__}-{self._name[-12:]}-{number}"
            call = shipping.task(task, self._name, *arguments)
            priority = unit.deaths or -number  # what a job's end cut short gets all of the next
            return self._client.submit(call, *after, key=key, priority=priority)

        self._supply.offer(batch.units)
        unit, count = batch.units[0], batch.futures
        if count > 1:
            futures = [submit(tasks.run_part, unit, slice(i, None, count)) for i in range(count)]
            futures.append(submit(tasks.combine_parts, unit, after=futures))
        else:
            futures = [submit(tasks.run_units, batch.units, batch.budget)]
        self._flight.add(submission := Submission(batch, {each.key: each for each in futures}))
        self._client.loop.add_callback(self._fetch, submission, futures[-1])

    async def _fetch(self, submission: Submission, future: Future) -> None:
        # Here and not in the driver's thread: a result that died with its worker can take hours.
        try:
            result = await self._client.gather(future, asynchronous=True)
        except (Exception, asyncio.CancelledError) as error:
            result = error.with_traceback(None)
        self._inbox.put(partial(self._returned, submission, result, time.monotonic()))

    def _hear(self, event: tuple[float, Any]) -> None:
        self._inbox.put(partial(self._started, Notice(time.monotonic(), *event[1])))

    def _started(self, notice: Notice) -> None:
        self._died_idle.clear()
        # Dask reruns, without end and without a word, the task of a worker that retires.
        if (submission := self._flight.started(notice)) and (
            submission.restarts[notice.key] >= MAX_DEATHS
        ):
            self._release(submission)
            self._retries.outlasted(submission.batch.units)

    def _release(self, submission: Submission) -> None:
        self._flight.release(submission)
        self._supply.release(submission.batch.units)

    def _returned(self, submission: Submission, result: Any, now: float) -> None:
        if submission not in self._flight.submissions:
            return
        self._release(submission)
        if isinstance(result, KilledWorker):
            self._died(submission, result.last_worker, now)
        elif isinstance(result, RunError):
            raise result
        elif isinstance(result, BaseException):
            hint = " Workers need the driver's packages." * isinstance(result, ImportError)
            raise RunError(f"The cluster could not run the study. {describe_error(result)}.{hint}")
        else:
            self._queue.put_back(submission.batch.units[len(result) :])
            self._finished(submission.batch.units, result)

    def _died(self, submission: Submission, worker: Any, now: float) -> None:
        batch, watch = submission.batch, self._cluster.watch
        stalled_at = watch.last_stall(worker.address) if watch else 0.0
        if death := self._flight.death(submission, worker, now, stalled_at):
            if len(batch.units) == 1:  # or a method that always crashes would always come first
                self._queue.note_duration(batch.units[0], max(death.seconds, batch.seconds))
            self._retries.died_running(batch, death)
            return
        self._queue.put_back(batch.units)
        self._died_idle.add(worker.address)
        if len(self._died_idle) > 5 * max(2, self._slots, self._cluster.size):
            raise RunError(
                "Workers keep dying before they start a cell. They may have too little memory, "
                "or too short a walltime, to load the study."
            )

    def _finished(self, units: list[Unit], outcomes: list[Outcome]) -> None:
        finished = list(zip(units, outcomes, strict=False))
        self._record([record for _, each in finished if not each.error for record in each.result])
        for unit, outcome in finished:
            self._queue.note_duration(unit, outcome.seconds)
            if outcome.error:
                self._retries.failed(unit, outcome.error)

    def _fail(self, unit: Unit, error: str) -> None:
        settings = (self._design.settings[index] for index in unit.settings)
        places = (self._design.place(each, unit.repetition, unit.fold) for each in settings)
        self._record([Record(at, error=error) for at in places])
