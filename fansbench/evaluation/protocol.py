"""What every way of evaluating a method offers, and what it is given."""

import random
from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

import numpy as np

from ..data.encoding import Sample
from ..scoring.prediction import Prediction


class Problem(NamedTuple):
    """Unfitted, seeded estimators and the rows that they share. All may be changed or spoilt."""

    estimators: list[Any]
    sample: Sample
    random_state: int
    needs_decisions: Callable[[bool], bool]  # given whether there are probabilities
    clock: Callable[[], float]


class Evaluated(NamedTuple):
    prediction: Prediction
    seconds: float
    n_selected: float = np.nan
    warnings: frozenset[str] = frozenset()  # those that are this estimator's alone


class Evaluation(Protocol):
    """The result must be that of each estimator's own `fit` and `predict`, however it is cut."""

    shares_work: bool  # whether a problem may have several estimators

    def count_parts(self, classes: int) -> int: ...

    def run(self, problem: Problem, part: int) -> Any:
        """One part, independent of the others. Its result may travel to another process."""

    def combine(self, problem: Problem, parts: list[Any]) -> list[Evaluated]:
        """A result for each estimator."""


def seed_global_generators(seed: int) -> None:
    """For code that has no `random_state`, such as a shuffling splitter."""
    np.random.seed(seed)
    random.seed(seed)
