"""Takes in the results of a run, and decides from them what it goes on to compute."""

import time
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ...errors import RunError
from ...labels import FOLD
from ...store.record import Record
from ...store.results.cells import OK
from ...store.writing.recorder import Store
from ..scheduling.plan import Plan
from .continuation import Continuation
from .keeping import Keeper

_FAILURES_BEFORE_STOPPING = 5
_CAUSES_SHOWN = 5
# Times the duration of a review, so that until_se cannot slow the driver of a large grid.
_REST_AFTER_REVIEW = 10


@dataclass
class Collector:
    """Stores each batch of records, narrows the plan under `until_se`, and stops a failing run."""

    plan: Plan
    continuation: Continuation
    keeper: Keeper
    store: Store
    pool_folds: Callable[[], None]

    def __post_init__(self) -> None:
        self._any_success = bool(np.any(self.continuation.results.cells.status == OK))
        self._failed = 0
        self._failed_in_first_split = 0
        self._next_review = 0.0
        self.plan.keep = self.keeper.keep

    def take(self, records: list[Record]) -> None:
        for record in self.store(self.keeper.admit(records)):
            self.continuation.results.add(record)
            if record.error is None:
                self._any_success = True
        if not self._any_success:
            self._stop_if_all_fail(records)
        self.plan.keep = self.keeper.keep
        if self.plan.design.until_se:
            self._drop_needless_repetitions()

    def _drop_needless_repetitions(self) -> None:
        start = time.monotonic()
        if start < self._next_review:
            return
        if self.continuation.results.cells.pools.any():  # or most metrics would have no value yet
            self.pool_folds()
        self.plan.narrow(self.continuation.missing())
        end = time.monotonic()
        self._next_review = end + _REST_AFTER_REVIEW * (end - start)

    def _stop_if_all_fail(self, failures: list[Record]) -> None:
        """Stop once the whole first split has failed: there each method meets each grid value."""
        design = self.plan.design
        self._failed += len(failures)
        for record in failures:
            if record.at["repetition"] == 0 and record.at.get(FOLD, 0) == 0:
                self._failed_in_first_split += 1
        has_seen_enough = self._failed >= min(self.plan.cells, _FAILURES_BEFORE_STOPPING)
        if has_seen_enough and self._failed_in_first_split == len(design.settings):
            causes = self.continuation.results.incidents.failures()[:_CAUSES_SHOWN]
            listed = "\n".join(map(str, causes))
            raise RunError(f"Every cell so far has failed, so the run stopped.\n{listed}")
