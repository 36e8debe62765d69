"""The driver's loop: keeps a bounded number of futures in flight, and records what comes back."""

import asyncio
import contextlib
import gc
import itertools
import pickle
import queue
import time
import uuid
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from distributed import Future, KilledWorker, WorkerPlugin

from ...errors import RunError, describe_error
from ...labels import describe_point
from ...store.record import Record
from ..clusters.cluster import Cluster
from ..log import log_event
from ..worker import tasks
from ..worker.workspace import Outcome, Shipment
from .plan import Plan, Unit
from .queue import Batch, UnitQueue
from .retries import MAX_DEATHS, RetryPolicy
from .submissions import Submission, Submissions, TaskStart
from .table_server import TableServer

_FUTURES_PER_SLOT = 1.5
_SPARE_FUTURES = 3
_TICK_SECONDS = 0.5
_REGISTRATION_ATTEMPTS = 3
_IDLE_DEATHS_PER_SLOT = 5


@dataclass
class Dispatcher:
    """The loop that computes a plan on a cluster."""

    cluster: Cluster
    plan: Plan
    shipment: Shipment
    record: Callable[[list[Record]], None]  # gets the records as they come
    # Called twice a second, with the number of slots and the number of tasks that could use one.
    tick: Callable[[int, int], None]

    def __post_init__(self) -> None:
        self._client = self.cluster.client
        self._name = f"fansbench-{uuid.uuid4().hex[:12]}"
        self._queue = UnitQueue(self.plan)
        self._submissions = Submissions()
        self._tables = TableServer(self._client, self._name, self.plan.design)
        self._retries = RetryPolicy(
            self._queue, self._record_failure, self.shipment.time_limit, self.cluster.has_expired
        )
        # Dask's event loop only posts here; all state changes in the driver's own thread.
        self._inbox: queue.SimpleQueue[Callable[[], None]] = queue.SimpleQueue()
        self._workers: set[str] = set()  # addresses
        self._died_idle: set[str] = set()  # since any task last started
        self._task_numbers = itertools.count()
        self._slots = 0

    def run(self) -> None:
        """Compute every unit of the plan."""
        try:
            self._client.subscribe_topic(self._name, self._post_start)
            self._tables.start()
            self._send_shipment()
            self._loop()
        except OSError as error:
            raise RunError(f"Lost the Dask scheduler. {describe_error(error)}") from error
        finally:
            if self._client.status == "running":
                with contextlib.suppress(Exception):
                    self._client.cancel(self._submissions.futures())
                    self._client.unsubscribe_topic(self._name)
                    self._tables.close()

    def forget(self) -> None:
        """Take the study off a cluster that is used further."""
        if self._client.status == "running":
            with contextlib.suppress(Exception):
                self._client.unregister_worker_plugin(self._name)

    def _send_shipment(self) -> None:
        plugin = _make_plugin(self._name, self.shipment._asdict())
        for _ in range(_REGISTRATION_ATTEMPTS - 1):
            with contextlib.suppress(OSError):  # a worker died as it was handed the study
                self._client.register_plugin(plugin)
                return
        self._client.register_plugin(plugin)

    def _loop(self) -> None:
        next_tick = 0.0
        while self._queue or self._submissions or self._retries.undecided:
            if time.monotonic() >= next_tick:
                self._check_cluster()
                next_tick = time.monotonic() + _TICK_SECONDS
            # The inbox goes first, since what has come back may change the size of batches.
            while self._has_room() and self._inbox.empty() and self._queue:
                # A pool's further jobs may start at any time, and should find work.
                slots = max(self._slots, self.cluster.size)
                self._submit(self._queue.take(slots, self._submissions.expected_seconds))
            with contextlib.suppress(queue.Empty):
                handle_event = self._inbox.get(timeout=_TICK_SECONDS)
                handle_event()

    def _has_room(self) -> bool:
        if not self._slots:
            return False
        most_futures = _FUTURES_PER_SLOT * self._slots + _SPARE_FUTURES
        return len(self._submissions) < 2 or len(self._submissions.by_key) < most_futures

    def _check_cluster(self) -> None:
        if self._client.status != "running":
            raise RunError("Lost the Dask scheduler.")
        self._note_workers(self._client.nthreads())
        if self._retries.undecided:
            self._retries.review(self._client.scheduler_info(n_workers=-1)["workers"])
        self._submissions.forget_finished_tasks()
        detector = self.cluster.stall_detector
        limit = self.shipment.time_limit
        if detector and limit:
            detector.overdue = self._submissions.overdue_workers(time.monotonic(), limit)
        waiting = len(self._retries.undecided) + self._queue.count_tasks()
        self.tick(self._slots, self._submissions.count_tasks() + waiting)

    def _note_workers(self, threads_by_address: dict[str, int]) -> None:
        workers = set(threads_by_address)
        for address in sorted(self._workers - workers):
            log_event(f"Worker {address} has left the run.")
        for address in sorted(workers - self._workers):
            log_event(f"Worker {address} has joined the run.")
        self._workers = workers
        self._slots = sum(threads_by_address.values())

    def _submit(self, batch: Batch) -> None:
        unit = batch.units[0]
        if unit.deaths:
            log_event(f"Retrying {self._describe(batch.units)}.")

        def submit_task(
            function: Callable[..., Any], *arguments: Any, after: Sequence[Future] = ()
        ) -> Future:
            number = next(self._task_numbers)
            key = f"{function.__name__}-{self._name[-12:]}-{number}"
            # A unit that a job's end cut short goes first, so that it gets all of the next job.
            priority = unit.deaths or -number
            task = _make_task(function, self._name, *arguments)
            return self._client.submit(task, *after, key=key, priority=priority)

        self._tables.offer(batch.units)
        if batch.futures > 1:
            shares = [slice(first, None, batch.futures) for first in range(batch.futures)]
            futures = [submit_task(tasks.run_part, unit, share) for share in shares]
            futures.append(submit_task(tasks.combine_parts, unit, after=futures))
        else:
            futures = [submit_task(tasks.run_units, batch.units, batch.budget)]
        submission = Submission(batch, {future.key: future for future in futures})
        self._submissions.add(submission)
        self._client.loop.add_callback(self._post_result, submission, futures[-1])

    async def _post_result(self, submission: Submission, future: Future) -> None:
        # Here and not in the driver's thread: a result that died with its worker can take hours.
        try:
            result = await self._client.gather(future, asynchronous=True)
        except (Exception, asyncio.CancelledError) as error:
            result = error.with_traceback(None)
        self._inbox.put(partial(self._on_result, submission, result, time.monotonic()))

    def _post_start(self, event: tuple[float, dict[str, Any]]) -> None:
        _, notice = event
        self._inbox.put(partial(self._on_start, TaskStart(time.monotonic(), **notice)))

    def _on_start(self, start: TaskStart) -> None:
        self._died_idle.clear()
        submission = self._submissions.note_start(start)
        # Dask reruns, without end and without a word, the task of a worker that retires.
        if submission and submission.restarts[start.key] >= MAX_DEATHS:
            units = submission.batch.units
            log_event(f"Workers keep retiring as they run {self._describe(units)}.")
            self._release(submission)
            self._retries.outlasted(units)

    def _release(self, submission: Submission) -> None:
        self._submissions.release(submission)
        self._tables.release(submission.batch.units)

    def _on_result(self, submission: Submission, result: Any, now: float) -> None:
        if submission not in self._submissions:
            return
        self._release(submission)
        if isinstance(result, KilledWorker):
            self._on_death(submission, result.last_worker, now)
        elif isinstance(result, RunError):
            raise result
        elif isinstance(result, BaseException):
            message = f"The cluster could not run the study. {describe_error(result)}."
            if isinstance(result, ImportError):
                message += " Workers need the driver's packages."
            raise RunError(message)
        else:
            self._on_outcomes(submission.batch.units, result)

    def _on_death(self, submission: Submission, worker: Any, now: float) -> None:
        batch = submission.batch
        detector = self.cluster.stall_detector
        last_stall = detector.last_stall(worker.address) if detector else 0.0
        death = self._submissions.describe_death(submission, worker, now, last_stall)
        if death is None:
            self._queue.put_back(batch.units)
            self._count_idle_death(worker.address)
            return
        log_event(
            f"Worker {worker.name} at {worker.address} died after {death.seconds:.1f} s of "
            f"{self._describe(batch.units)}."
        )
        if len(batch.units) == 1:  # or a method that always crashes would always come first
            self._queue.note_duration(batch.units[0], max(death.seconds, batch.seconds))
        self._retries.died_running(batch, death)

    def _count_idle_death(self, address: str) -> None:
        self._died_idle.add(address)
        if len(self._died_idle) > _IDLE_DEATHS_PER_SLOT * max(2, self._slots, self.cluster.size):
            raise RunError(
                "Workers keep dying before they start a cell. They may have too little memory, "
                "or too short a walltime, to load the study."
            )

    def _on_outcomes(self, units: list[Unit], outcomes: list[Outcome]) -> None:
        self._queue.put_back(units[len(outcomes) :])  # the task had no time for these
        records = []
        for outcome in outcomes:
            if not outcome.error:
                records += outcome.result
        self.record(records)
        for unit, outcome in zip(units, outcomes, strict=False):
            self._queue.note_duration(unit, outcome.seconds)
            if outcome.error:
                self._retries.failed(unit, outcome.error)

    def _record_failure(self, unit: Unit, error: str) -> None:
        if unit.deaths:
            log_event(f"Gave up on {self._describe([unit])}: {error.splitlines()[-1]}")
        self.record([Record(at, error=error) for at in self._places(unit)])

    def _places(self, unit: Unit) -> list[dict[str, Any]]:
        design = self.plan.design
        settings = [design.settings[index] for index in unit.settings]
        return [design.place(setting, unit.repetition, unit.fold) for setting in settings]

    def _describe(self, units: list[Unit]) -> str:
        """Name the cells of some units, for the log."""
        text = describe_point(self._places(units[0])[0])
        others = sum(len(unit.settings) for unit in units) - 1
        if others:
            text += f" and {others} other cell(s)"
        return text


# A worker that cannot unpickle a plugin or a task dies without a word to the driver, whereas an
# error inside a task comes straight back. So these two wrappers are local definitions, which
# travel by value, and need no fansbench until a task runs.


def _make_plugin(name: str, contents: dict[str, Any]) -> WorkerPlugin:
    """Wrap the study in a plugin, which the scheduler keeps and gives to each worker once."""

    class StudyPlugin(WorkerPlugin):
        def __init__(self) -> None:
            self.name = name
            self.contents = contents

        def teardown(self, worker: Any) -> None:
            if hasattr(self, "workspace") and self.workspace.tables.maps_any:
                del self.workspace
                gc.collect()  # an idle worker may not, and would hold on to the tables

    return StudyPlugin()


def _make_task(function: Callable[..., Any], *arguments: Any) -> Callable[..., Any]:
    packed = pickle.dumps((function, arguments))

    def call(*dependencies: Any) -> Any:
        function, arguments = pickle.loads(packed)
        return function(*arguments, *dependencies)

    return call
