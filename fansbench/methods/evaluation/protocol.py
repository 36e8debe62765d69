"""Defines what an evaluation is given, what it does, and what it gives back."""

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from ...data.encoding import Sample
from ...metrics.prediction import Prediction
from .timing import Clock, Seconds


class Problem(NamedTuple):
    """Unfitted, seeded estimators and the rows that they share. They are the task's own copies."""

    estimators: list[Any]
    sample: Sample
    classes: NDArray[Any]  # of the training rows
    all_classes: NDArray[Any]  # of the table
    random_state: int
    needs_decisions: Callable[[bool], bool]  # its argument says whether there are probabilities
    clock: Clock
    keeps_prediction: bool

    @property
    def estimator(self) -> Any:
        """The first estimator, which is the only one unless the evaluation shares work."""
        return self.estimators[0]


class FitResult(NamedTuple):
    """One estimator's prediction, and what it cost."""

    prediction: Prediction
    fitting: Seconds
    predicting: Seconds
    model: Any = None  # the fitted estimator, unless the parts never made one
    n_selected: float = np.nan
    warnings: frozenset[str] = frozenset()  # those that are this estimator's alone


class Evaluation(Protocol):
    """A way to fit and predict in parts, none of which needs another.

    The result must be that of each estimator's own `fit` and `predict`, wherever the parts run.
    """

    shares_work: bool  # whether a problem may have the estimators of several methods
    runs_parts_in_threads: bool  # whether a worker's threads may each take a part

    def count_parts(self, estimator: Any, classes: int) -> int:
        """Count the parts of a fit to that many classes."""

    def run(self, problem: Problem, part: int) -> Any:
        """Run one part. If there are others, keep the problem intact and the result picklable."""

    def combine(self, problem: Problem, parts: list[Any]) -> list[FitResult]:
        """Make a result for each estimator from those of all parts."""
