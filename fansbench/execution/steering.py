"""Takes in the results of a run, and decides from them what it goes on to compute."""

import time

import numpy as np

from ..errors import RunError
from ..labels import FOLD
from ..store.cells import OK
from ..store.record import Record
from ..store.recorder import Store
from .continuation import Continuation
from .keeping import Keeper
from .scheduling.plan import Plan

_FAILURES_BEFORE_STOPPING = 5
# Times the duration of a review, so that until_se cannot slow the driver of a large grid.
_REST_AFTER_REVIEW = 10


class Steering:
    def __init__(self, plan: Plan, going: Continuation, keeper: Keeper, store: Store) -> None:
        self._plan, self._going, self._keeper, self._store = plan, going, keeper, store
        self._any_success = bool(np.any(going.results.cells.status == OK))
        self._failed = self._failed_in_first_split = 0
        self._next_review = 0.0
        plan.keep = keeper.keep

    def take(self, records: list[Record]) -> None:
        for record in self._store(self._keeper.admit(records)):
            self._going.results.add(record)
            self._any_success |= record.error is None
        if not self._any_success:
            self._stop_if_hopeless(records)
        self._plan.keep = self._keeper.keep
        if self._plan.design.until_se and (start := time.monotonic()) >= self._next_review:
            self._plan.narrow(self._going.missing())
            now = time.monotonic()
            self._next_review = now + _REST_AFTER_REVIEW * (now - start)

    def _stop_if_hopeless(self, failures: list[Record]) -> None:
        """In the first split, every method meets every value of the grid."""
        design = self._plan.design
        split = ["repetition", FOLD] if design.folds else ["repetition"]
        self._failed += len(failures)
        self._failed_in_first_split += sum(not any(map(each.at.get, split)) for each in failures)
        enough = self._failed >= min(self._plan.cells, _FAILURES_BEFORE_STOPPING)
        if enough and self._failed_in_first_split == len(design.settings):
            causes = "\n".join(map(str, self._going.results.incidents.failures()[:5]))
            raise RunError(f"Every cell so far has failed, so the run stopped.\n{causes}")
