"""What every way of evaluating a method offers, and what it is given."""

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
    needs_decisions: Callable[[bool], bool]  # given whether there are probabilities
    clock: Clock
    keeps: bool = False  # the prediction, which a later metric may want the decisions of


class Evaluated(NamedTuple):
    prediction: Prediction
    fitting: Seconds
    predicting: Seconds
    model: Any = None  # the fitted estimator, unless the parts never made one
    n_selected: float = np.nan
    warnings: frozenset[str] = frozenset()  # those that are this estimator's alone


class Evaluation(Protocol):
    """The result must be that of each estimator's own `fit` and `predict`, however it is cut."""

    shares_work: bool  # whether a problem may have several estimators

    def count_parts(self, estimator: Any, classes: int) -> int: ...

    def run(self, problem: Problem, part: int) -> Any:
        """One part, whose result may travel. If there are others, it must not spoil the problem."""

    def combine(self, problem: Problem, parts: list[Any]) -> list[Evaluated]:
        """A result for each estimator."""
