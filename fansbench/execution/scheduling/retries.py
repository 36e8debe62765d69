"""Decides what a worker's death means for the units that it was running.

A crash leaves the worker's nanny alive to start another; a lost job takes the nanny too. So a
unit that has seen a death before waits to see whether the nanny comes back, or the job expired.
"""

import time
from collections.abc import Callable
from typing import Any, NamedTuple

from .plan import Unit
from .queue import Batch, UnitQueue

NANNY_SECONDS, LISTING_SECONDS = 20.0, 90.0
MAX_CRASHES, MAX_WHOLE_JOBS, MAX_DEATHS = 2, 2, 8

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
    worker: Any  # the scheduler's WorkerState
    seconds: float  # for which the task had run
    occupied: bool = False  # whether the worker had done next to nothing else
    stalled: bool = False  # whether it, or the driver, stood still in that time


class _Undecided(NamedTuple):
    unit: Unit
    worker: Any
    deadline: float


class RetryPolicy:
    """`has_expired` says, by a worker's name, whether its job is known to have."""

    def __init__(
        self,
        queue: UnitQueue,
        fail: Callable[[Unit, str], None],
        time_limit: float | None,
        has_expired: Callable[[str], bool],
    ) -> None:
        self._queue, self._fail = queue, fail
        self._time_limit, self._has_expired = time_limit, has_expired
        self.undecided: list[_Undecided] = []

    def died_running(self, batch: Batch, death: Death) -> None:
        unit, *others = (each._replace(deaths=each.deaths + 1) for each in batch.units)
        if others:
            return self._queue.put_back([unit, *others])  # they now travel alone
        if death.stalled:
            return self._lost(unit)
        overran = self._time_limit is not None and death.seconds >= self._time_limit
        if overran and batch.is_finest:
            return self.failed(unit, f"The cell passed the time limit of {self._time_limit:g} s.")
        occupied = unit.occupied + (str(death.worker.name),) * death.occupied
        unit = unit._replace(occupied=occupied, finest=unit.finest or overran or unit.deaths > 1)
        if overran or unit.deaths == 1:
            self._queue.put_back([unit])
        elif not death.worker.nanny:
            self._crashed(unit)
        else:
            wait = LISTING_SECONDS if len(occupied) >= MAX_WHOLE_JOBS else NANNY_SECONDS
            self.undecided.append(_Undecided(unit, death.worker, time.monotonic() + wait))

    def review(self, workers: dict[str, dict[str, Any]]) -> None:
        waiting, self.undecided = self.undecided, []
        by_nanny = {info["nanny"]: address for address, info in workers.items()}
        for death in waiting:
            unit, dead, deadline = death
            if by_nanny.get(dead.nanny, dead.address) != dead.address:
                self._crashed(unit._replace(occupied=tuple(set(unit.occupied) - {str(dead.name)})))
            elif sum(map(self._has_expired, set(unit.occupied))) >= MAX_WHOLE_JOBS:
                self.failed(unit, _EXPIRED)
            elif time.monotonic() < deadline:
                self.undecided.append(death)
            else:
                self._lost(unit)

    def _lost(self, unit: Unit) -> None:
        if unit.deaths < MAX_DEATHS:
            self._queue.put_back([unit])
        else:
            self.outlasted([unit])

    def outlasted(self, units: list[Unit]) -> None:
        if len(units) > 1:
            self._queue.put_back([unit._replace(deaths=1) for unit in units])
        else:
            self.failed(units[0], _LOST)

    def _crashed(self, unit: Unit) -> None:
        if unit.crashes + 1 < MAX_CRASHES:
            self._queue.put_back([unit._replace(crashes=unit.crashes + 1)])
        else:
            self.failed(unit, _CRASHED)

    def failed(self, unit: Unit, error: str) -> None:
        """Only a cell that fails on its own is failed; cells that shared a unit run apart."""
        if len(unit.settings) > 1:
            self._queue.put_back(unit.apart())
        else:
            self._fail(unit, error)
