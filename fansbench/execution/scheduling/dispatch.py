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
from ...store.record import Record
from ..worker import shipping, tasks
from ..worker.workspace import Outcome, Shipment
from .plan import Plan, Unit
from .queue import UnitQueue
from .retries import MAX_DEATHS, RetryPolicy
from .supply import Supply

_FUTURES_PER_SLOT, _SPARE_FUTURES = 1.5, 3
_TICK = 0.5


@dataclass(eq=False)
class _Submission:
    """A batch of units, or one unit's parts and the future that combines them."""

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
        shipment: Shipment,
        record: Callable[[list[Record]], None],
        tick: Callable[[int, int], None],
    ) -> None:
        self._client, self._design = client, plan.design
        self._shipment, self._record, self._tick = shipment, record, tick
        self._name = f"fansbench-{uuid.uuid4().hex[:12]}"
        self._queue = UnitQueue(plan)
        self._supply = Supply(client, self._name, plan.design)
        self._retries = RetryPolicy(self._queue, self._fail, shipment.time_limit)
        # Dask's event loop only posts here; all state changes in the driver's own thread.
        self._inbox: queue.SimpleQueue[Callable[[], None]] = queue.SimpleQueue()
        self._submissions: set[_Submission] = set()
        self._by_key: dict[str, _Submission] = {}
        self._last_started: dict[tuple[str, int], str] = {}
        self._died_idle: set[str] = set()
        self._numbers = itertools.count()
        self._slots = 0

    def run(self) -> None:
        client = self._client
        try:
            client.subscribe_topic(self._name, self._hear)
            client.register_plugin(shipping.plugin(self._name, self._shipment._asdict()))
            self._loop()
        except OSError as error:
            raise RunError(f"Lost the Dask scheduler. {describe_error(error)}") from error
        finally:
            if client.status == "running":
                with contextlib.suppress(Exception):
                    client.cancel(
                        [each for submission in self._submissions for each in submission.futures]
                    )
                    client.unsubscribe_topic(self._name)
                    self._supply.close()

    def forget(self) -> None:
        """Take the study off a cluster that is used further."""
        if self._client.status == "running":
            with contextlib.suppress(Exception):
                self._client.unregister_worker_plugin(self._name)

    def _loop(self) -> None:
        next_tick = 0.0
        while self._queue.units or self._submissions or self._retries.undecided:
            if time.monotonic() >= next_tick:
                self._look_around()
                next_tick = time.monotonic() + _TICK
            limit = _FUTURES_PER_SLOT * self._slots + _SPARE_FUTURES
            while self._queue.units and (len(self._submissions) < 2 or len(self._by_key) < limit):
                self._submit(*self._queue.take(max(1, self._slots)))
            with contextlib.suppress(queue.Empty):
                self._inbox.get(timeout=_TICK)()

    def _look_around(self) -> None:
        if self._client.status != "running":
            raise RunError("Lost the Dask scheduler.")
        self._slots = sum(self._client.nthreads().values())
        if self._retries.undecided:
            self._retries.review(self._client.scheduler_info(n_workers=-1)["workers"])
        unfinished = sum(
            max(1, sum(not f.done() for f in each.futures[:-1])) for each in self._submissions
        )
        self._tick(self._slots, unfinished + len(self._retries.undecided) + self._queue.tasks())

    def _submit(self, units: list[Unit], budget: float) -> None:
        def submit(
            task: Callable[..., Any], *arguments: Any, after: Sequence[Future] = ()
        ) -> Future:
            number = next(self._numbers)
            key = f"{task.__name__}-{self._name[-12:]}-{number}"
            call = shipping.task(task, self._name, *arguments)
            return self._client.submit(call, *after, key=key, priority=-number)

        self._supply.offer(units)
        if (unit := units[0]).parts > 1:
            futures = [submit(tasks.run_part, unit, index) for index in range(unit.parts)]
            futures.append(submit(tasks.combine_parts, unit, after=futures))
        else:
            futures = [submit(tasks.run_units, units, budget)]
        self._submissions.add(submission := _Submission(units, futures))
        self._by_key.update((future.key, submission) for future in futures)
        self._client.loop.add_callback(self._fetch, submission)

    async def _fetch(self, submission: _Submission) -> None:
        # Here and not in the driver's thread: a result that died with its worker can take hours.
        try:
            result = await self._client.gather(submission.futures[-1], asynchronous=True)
        except (Exception, asyncio.CancelledError) as error:
            result = error.with_traceback(None)
        self._inbox.put(partial(self._returned, submission, result))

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
        if submission := self._by_key.get(key):
            # Dask reruns, without end and without a word, the task of a worker that retires.
            submission.restarts[key] += key in submission.running
            submission.running[key] = address, now
            if submission.restarts[key] >= MAX_DEATHS:
                self._release(submission)
                self._retries.outlasted(submission.units)

    def _release(self, submission: _Submission) -> None:
        self._submissions.remove(submission)
        self._supply.release(submission.units)
        for future in submission.futures:
            del self._by_key[future.key]
            future.release()

    def _returned(self, submission: _Submission, result: Any) -> None:
        if submission not in self._submissions:
            return
        self._release(submission)
        if isinstance(result, KilledWorker):
            self._died(submission, result.last_worker)
        elif isinstance(result, RunError):
            raise result
        elif isinstance(result, BaseException):
            hint = " Workers need the driver's packages." * isinstance(result, ImportError)
            raise RunError(f"The cluster could not run the study. {describe_error(result)}.{hint}")
        else:
            self._queue.put_back(submission.units[len(result) :])
            self._finished(submission.units, result)

    def _died(self, submission: _Submission, dead: Any) -> None:
        since = [start for address, start in submission.running.values() if address == dead.address]
        if since:
            self._retries.died_running(submission.units, dead, time.monotonic() - min(since))
            return
        self._queue.put_back(submission.units)
        self._died_idle.add(dead.address)
        if len(self._died_idle) > 5 * max(2, self._slots):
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
