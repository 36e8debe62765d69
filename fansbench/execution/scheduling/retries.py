"""Decides what a worker's death means for the units that it was running.

A crash leaves the worker's nanny alive to start another; a lost job takes the nanny too. So a
unit that has seen a death before waits to see whether the nanny comes back, or the job expired.
"""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from .plan import Unit
from .queue import Batch, UnitQueue

NANNY_SECONDS = 20.0  # for a nanny to restart its worker
LISTING_SECONDS = 90.0  # for the batch system to tell that a job has expired
MAX_CRASHES = 2
MAX_WHOLE_JOBS = 2
MAX_DEATHS = 8

_CRASHED = (
    "The worker process died each time it ran this cell. The method crashes, or it needs more "
    "memory than a worker has."
)
_EXPIRED = f"This cell outlasts the walltime: {MAX_WHOLE_JOBS} whole jobs expired while it ran."
_LOST = (
    f"{MAX_DEATHS} workers or jobs were lost while they ran this cell. It probably outlasts the "
    "walltime or --lifetime, or the batch system kills the job for its memory."
)


class Death(NamedTuple):
    """The death of a worker while it ran a task."""

    worker: Any  # the scheduler's WorkerState
    seconds: float  # for which the task had run
    did_little_else: bool = False  # whether the task had nearly all of the worker's time
    stalled: bool = False  # whether the worker, or the driver, stood still in that time


class _Undecided(NamedTuple):
    unit: Unit
    worker: Any
    deadline: float


@dataclass
class RetryPolicy:
    """The rules by which a unit goes back into the queue, or to `fail` with a reason."""

    queue: UnitQueue
    fail: Callable[[Unit, str], None]
    time_limit: float | None
    has_expired: Callable[[str], bool]  # whether a worker's job is known to have, by its name
    clock: Callable[[], float] = time.monotonic
    undecided: list[_Undecided] = field(default_factory=list)

    def died_running(self, batch: Batch, death: Death) -> None:
        """Retry or fail a batch whose worker died, or leave it undecided until `review`."""
        units = [unit._replace(deaths=unit.deaths + 1) for unit in batch.units]
        if len(units) > 1:
            self.queue.put_back(units)  # with a death, each is submitted alone
            return
        unit = units[0]
        if death.stalled:
            self._lost(unit)
            return
        timed_out = self.time_limit is not None and death.seconds >= self.time_limit
        if timed_out and batch.isolates_parts:
            self.failed(unit, f"The cell passed the time limit of {self.time_limit:g} s.")
            return

        if death.did_little_else:
            unit = unit._replace(used_up_workers=(*unit.used_up_workers, str(death.worker.name)))
        if timed_out or unit.deaths > 1:
            unit = unit._replace(isolate_parts=True)
        if timed_out or unit.deaths == 1:
            self.queue.put_back([unit])
        elif not death.worker.nanny:
            self._crashed(unit)
        else:
            may_outlast_walltime = len(unit.used_up_workers) >= MAX_WHOLE_JOBS
            wait = LISTING_SECONDS if may_outlast_walltime else NANNY_SECONDS
            self.undecided.append(_Undecided(unit, death.worker, self.clock() + wait))

    def review(self, workers: dict[str, dict[str, Any]]) -> None:
        """Decide what can be decided, from the scheduler's description of its workers."""
        address_by_nanny = {info["nanny"]: address for address, info in workers.items()}
        still_undecided = []
        for case in self.undecided:
            unit, worker, deadline = case
            used_up = set(unit.used_up_workers)
            was_restarted = address_by_nanny.get(worker.nanny, worker.address) != worker.address
            if was_restarted:
                used_up.discard(str(worker.name))  # its job lives on
                self._crashed(unit._replace(used_up_workers=tuple(used_up)))
            elif sum(map(self.has_expired, used_up)) >= MAX_WHOLE_JOBS:
                self.failed(unit, _EXPIRED)
            elif self.clock() < deadline:
                still_undecided.append(case)
            else:
                self._lost(unit)
        self.undecided = still_undecided

    def _lost(self, unit: Unit) -> None:
        if unit.deaths < MAX_DEATHS:
            self.queue.put_back([unit])
        else:
            self.failed(unit, _LOST)

    def _crashed(self, unit: Unit) -> None:
        if unit.crashes + 1 < MAX_CRASHES:
            self.queue.put_back([unit._replace(crashes=unit.crashes + 1)])
        else:
            self.failed(unit, _CRASHED)

    def outlasted(self, units: list[Unit]) -> None:
        """Fail a unit that has outlasted too many workers, or retry those of a batch singly."""
        if len(units) > 1:
            self.queue.put_back([unit._replace(deaths=1) for unit in units])
        else:
            self.failed(units[0], _LOST)

    def failed(self, unit: Unit, error: str) -> None:
        """Fail a unit of one cell. Cells that shared a unit are retried singly."""
        if len(unit.settings) > 1:
            self.queue.put_back(unit.separate())
        else:
            self.fail(unit, error)
