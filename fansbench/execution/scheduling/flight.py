"""The batches that Dask holds, and which of their tasks each worker is running."""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from distributed import Future

from .queue import Batch
from .retries import Death

GRACE_SECONDS = 30.0  # past a time limit, in which the worker should have ended itself
_NEXT_TO_NOTHING = 0.1  # of a worker's time


class Notice(NamedTuple):
    """What a task says as it starts."""

    time: float
    key: str
    address: str
    name: str  # which a worker keeps when it is restarted
    thread: int


@dataclass(eq=False)
class Submission:
    batch: Batch
    futures: dict[str, Future]  # by key; the last gives the result
    running: dict[str, Notice] = field(default_factory=dict)  # by key
    began: dict[str, float] = field(default_factory=dict)  # by worker's name
    restarts: Counter[str] = field(default_factory=Counter)


class InFlight:
    def __init__(self) -> None:
        self.submissions: set[Submission] = set()
        self.by_key: dict[str, Submission] = {}
        self.seconds = 0.0  # expected
        self._latest: dict[tuple[str, int], str] = {}  # the key, by worker and thread
        self._first_seen: dict[str, float] = {}

    def add(self, submission: Submission) -> None:
        self.submissions.add(submission)
        self.by_key |= dict.fromkeys(submission.futures, submission)
        self.seconds += submission.batch.seconds

    def release(self, submission: Submission) -> None:
        self.submissions.remove(submission)
        self.seconds = max(0.0, self.seconds - submission.batch.seconds)
        for key, future in submission.futures.items():
            del self.by_key[key]
            future.release()

    def started(self, notice: Notice) -> Submission | None:
        self._first_seen.setdefault(notice.name, notice.time)
        previous = self._latest.get(thread := (notice.address, notice.thread), "")
        self._latest[thread] = notice.key
        running = earlier.running if (earlier := self.by_key.get(previous)) else {}
        if previous in running and running[previous].address == notice.address:
            del running[previous]
        if submission := self.by_key.get(notice.key):
            submission.restarts[notice.key] += notice.key in submission.running
            submission.running[notice.key] = notice
            submission.began.setdefault(notice.name, notice.time)
        return submission

    def forget_finished(self) -> None:
        """A worker's last task is followed by no notice."""
        for each in self.submissions:
            each.running = {k: v for k, v in each.running.items() if not _is_done(each.futures[k])}

    def tasks(self) -> int:
        """That could each use a slot."""
        return sum(
            max(1, sum(not _is_done(future) for future in each.futures.values()) - 1)
            for each in self.submissions
        )

    def overdue(self, now: float, limit: float) -> Iterator[str]:
        """The workers that have passed the time limit, whichever of a task's parts they are at."""
        for each in self.submissions:
            batch = each.batch
            steps = math.ceil(batch.parts / batch.futures) + (batch.parts > batch.futures)
            allowed = batch.budget + steps * batch.units[0].times * limit + GRACE_SECONDS
            yield from (n.address for n in each.running.values() if now - n.time > allowed)

    def death(self, of: Submission, worker: Any, now: float, stalled_at: float) -> Death | None:
        """None if the worker had begun nothing of this submission."""
        notices = [each for each in of.running.values() if each.address == worker.address]
        if not notices:
            return None
        first = min(notices)
        since = self._first_seen[first.name]
        occupied = of.began[first.name] - since <= _NEXT_TO_NOTHING * (now - since)
        return Death(worker, now - first.time, occupied, stalled_at >= first.time)


def _is_done(future: Future) -> bool:
    return bool(future.status == "finished")
