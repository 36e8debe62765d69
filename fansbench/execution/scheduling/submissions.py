"""The batches that Dask holds, and which of their tasks each worker is running."""

import math
from collections import Counter
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from distributed import Future

from .queue import Batch
from .retries import Death

GRACE_SECONDS = 30.0  # past a time limit, in which the watchdog should have ended the worker
_NEGLIGIBLE_SHARE = 0.1  # of a worker's time


class TaskStart(NamedTuple):
    """What a task tells the driver as it starts."""

    time: float
    key: str
    address: str
    worker_name: str  # which a worker keeps when it is restarted


@dataclass(eq=False)
class Submission:
    """A batch that has been handed to Dask."""

    batch: Batch
    futures: dict[str, Future]  # by key; the last gives the result
    running: dict[str, TaskStart] = field(default_factory=dict)  # by key
    first_starts: dict[str, float] = field(default_factory=dict)  # by worker's name
    restarts: Counter[str] = field(default_factory=Counter)  # by key

    def is_finished(self, key: str) -> bool:
        return bool(self.futures[key].status == "finished")


class Submissions:
    """The submissions whose results have not come back."""

    def __init__(self) -> None:
        self.by_key: dict[str, Submission] = {}  # each one under the keys of all its futures
        self.expected_seconds = 0.0
        self._all: set[Submission] = set()
        self._latest_keys: dict[str, str] = {}  # by worker's address
        self._first_starts: dict[str, float] = {}  # by worker's name

    def __len__(self) -> int:
        return len(self._all)

    def __contains__(self, submission: Submission) -> bool:
        return submission in self._all

    def futures(self) -> list[Future]:
        return [submission.futures[key] for key, submission in self.by_key.items()]

    def add(self, submission: Submission) -> None:
        self._all.add(submission)
        self.by_key |= dict.fromkeys(submission.futures, submission)
        self.expected_seconds += submission.batch.seconds

    def release(self, submission: Submission) -> None:
        """Forget a submission, and let Dask forget its futures."""
        self._all.remove(submission)
        self.expected_seconds = max(0.0, self.expected_seconds - submission.batch.seconds)
        for key, future in submission.futures.items():
            del self.by_key[key]
            future.release()

    def note_start(self, start: TaskStart) -> Submission | None:
        """Note that a task has started, and return its submission unless that is released."""
        self._first_starts.setdefault(start.worker_name, start.time)
        self._end_previous_task(start)
        submission = self.by_key.get(start.key)
        if submission:
            if start.key in submission.running:
                submission.restarts[start.key] += 1
            submission.running[start.key] = start
            submission.first_starts.setdefault(start.worker_name, start.time)
        return submission

    def _end_previous_task(self, start: TaskStart) -> None:
        """Note that the task which this worker ran before is no longer running there."""
        previous_key = self._latest_keys.get(start.address, "")
        self._latest_keys[start.address] = start.key
        if submission := self.by_key.get(previous_key):
            previous = submission.running.get(previous_key)
            if previous and previous.address == start.address:
                del submission.running[previous_key]

    def forget_finished_tasks(self) -> None:
        """Ask Dask which tasks have finished, since no start follows a worker's last task."""
        for submission in self._all:
            for key in list(filter(submission.is_finished, submission.running)):
                del submission.running[key]

    def count_tasks(self) -> int:
        """Count the tasks that could each use a slot."""
        count = 0
        for submission in self._all:
            unfinished = sum(not submission.is_finished(key) for key in submission.futures)
            count += max(1, unfinished - 1)  # the task that combines parts waits for the others
        return count

    def overdue_workers(self, now: float, limit: float) -> set[str]:
        """Find the workers that have passed the time limit, whichever part they are at."""
        overdue = set()
        for submission in self._all:
            batch = submission.batch
            steps = math.ceil(batch.parts / batch.futures)
            if batch.parts > batch.futures:
                steps += 1  # the limit starts again after the last part
            allowed = batch.budget + steps * batch.units[0].times * limit + GRACE_SECONDS
            for start in submission.running.values():
                if now - start.time > allowed:
                    overdue.add(start.address)
        return overdue

    def describe_death(
        self, submission: Submission, worker: Any, now: float, last_stall: float
    ) -> Death | None:
        """Describe a worker's death, or return None if it was running none of the submission."""
        starts = [start for start in submission.running.values() if start.address == worker.address]
        if not starts:
            return None
        first = min(starts)
        working_since = self._first_starts[first.worker_name]
        seconds_on_others = submission.first_starts[first.worker_name] - working_since
        return Death(
            worker,
            seconds=now - first.time,
            did_little_else=seconds_on_others <= _NEGLIGIBLE_SHARE * (now - working_since),
            stalled=last_stall >= first.time,
        )
