"""Decides what a worker's death means for the unit that it was running.

A crash leaves the worker's nanny alive to start another; a lost job takes the nanny too. So a
unit that has seen a death before waits to see whether the nanny comes back.
"""

import time
from collections.abc import Callable
from typing import Any, NamedTuple

from .plan import Unit
from .queue import UnitQueue

NANNY_SECONDS = 20.0
MAX_CRASHES = 2
MAX_DEATHS = 8

_CRASHED = (
    "The worker process died each time it ran this cell. The method crashes, or it needs more "
    "memory than a worker has."
)
_OUTLASTED = (
    f"{MAX_DEATHS} workers or jobs were lost while they ran this cell. It probably outlasts the "
    "walltime or --lifetime, or the batch system kills the job for its memory."
)


class _Undecided(NamedTuple):
    unit: Unit
    worker: Any
    deadline: float


class RetryPolicy:
    def __init__(
        self, queue: UnitQueue, fail: Callable[[Unit, str], None], time_limit: float | None
    ) -> None:
        self._queue, self._fail, self._time_limit = queue, fail, time_limit
        self.undecided: list[_Undecided] = []

    def died_running(self, units: list[Unit], worker: Any, seconds: float) -> None:
        units = [unit._replace(deaths=unit.deaths + 1) for unit in units]
        if len(units) == 1 and self._time_limit and seconds >= self._time_limit:
            self.failed(units[0], f"The cell passed the time limit of {self._time_limit:g} s.")
        elif units[0].deaths == 1:
            self._queue.put_back(units)
        elif not worker.nanny:
            self._crashed(units[0])
        else:
            self.undecided.append(_Undecided(units[0], worker, time.monotonic() + NANNY_SECONDS))

    def review(self, workers: dict[str, dict[str, Any]]) -> None:
        waiting, self.undecided = self.undecided, []
        for death in waiting:
            unit, dead, deadline = death
            if any(
                info["nanny"] == dead.nanny and at != dead.address for at, info in workers.items()
            ):
                self._crashed(unit)
            elif time.monotonic() < deadline:
                self.undecided.append(death)
            elif unit.deaths < MAX_DEATHS:
                self._queue.put_back([unit])
            else:
                self.outlasted([unit])

    def outlasted(self, units: list[Unit]) -> None:
        if len(units) > 1:
            self._queue.put_back([unit._replace(deaths=1) for unit in units])
        else:
            self.failed(units[0], _OUTLASTED)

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
