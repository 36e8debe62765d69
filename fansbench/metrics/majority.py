"""Scores `majority`, which predicts the classes' shares of the training rows, with no fit."""

import math
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..catch_warnings import caught_warnings
from .built_in import BY_ROW
from .metric import Metric, score_prediction
from .names import PERFECT, with_point
from .prediction import LabelledPrediction, Prediction, pooled

Counts = tuple[int, ...]  # of rows, for each class
_OF_WRONG_CLASS = 1e-15  # its probability in a perfect prediction


def predict_majority(
    y: NDArray[Any],
    classes: NDArray[Any],
    training_counts: Sequence[int],
    seed: int = 0,
    true_probabilities: Any = None,
) -> LabelledPrediction:
    """Make the prediction of `majority` for test rows whose true classes are `y`."""
    shares = np.divide(training_counts, sum(training_counts))
    codes = np.full(len(y), shares.argmax())
    probabilities = np.tile(shares, (len(y), 1))
    prediction = Prediction(
        np.arange(len(y)), classes, codes, probabilities, None, true_probabilities
    )
    return LabelledPrediction(prediction, y, seed=seed)


def counts_of_table(training_counts: Counts, y: NDArray[Any], classes: NDArray[Any]) -> Counts:
    """Add a fold's test rows to its training counts, for `majority` where folds are pooled.

    Leaving a row out lowers its own class's share. So the training shares would give an AUC of 0,
    and on balanced classes an accuracy of 0, which any guess beats.
    """
    return tuple((_count_classes(y, classes) + training_counts).tolist())


def _count_classes(y: NDArray[Any], classes: NDArray[Any]) -> NDArray[np.intp]:
    return np.bincount(np.searchsorted(classes, y), minlength=len(classes))


def majority_in_place_of(
    folds: Sequence[LabelledPrediction], training_counts: Sequence[Counts]
) -> LabelledPrediction:
    """Make the prediction of `majority` for the rows of some folds, which are scored together."""
    predictions = []
    for (prediction, y, _, seed), counts in zip(folds, training_counts, strict=True):
        if len(folds) > 1:
            counts = counts_of_table(counts, y, prediction.classes)
        true = prediction.true_probabilities
        predictions.append(predict_majority(y, prediction.classes, counts, seed, true))
    return pooled(predictions)


def score_quietly(
    metrics: Mapping[str, Metric], tested: LabelledPrediction, positive: Any
) -> dict[str, float]:
    """Score the prediction of `majority`, which nobody asked for, so that it cannot fail or warn.

    A metric that was given as a function also scores a perfect prediction. A test without
    predictions needs that score, and knows it only of those that have a name.
    """
    values: dict[str, float] = {}
    for name, metric in metrics.items():
        values[with_point(name, metric.point)] = _score_or_nan(name, metric, tested, positive)
        if callable(metric.original) and not metric.needs:
            key = with_point(name, {**metric.point, PERFECT: True})
            values[key] = _score_or_nan(name, metric, _made_perfect(tested), positive)
    return values


def _score_or_nan(name: str, metric: Metric, tested: LabelledPrediction, positive: Any) -> float:
    try:
        with caught_warnings():
            return score_prediction({name: metric}, tested, positive)[name]
    except Exception:  # as when a precision divides by zero
        return math.nan


def _made_perfect(tested: LabelledPrediction) -> LabelledPrediction:
    """Replace a prediction by one that is right and all but certain, so that logarithms work."""
    classes = tested.prediction.classes
    is_true = tested.y[:, None] == classes
    of_true_class = 1 - _OF_WRONG_CLASS * (len(classes) - 1)
    perfect = tested.prediction._replace(
        codes=is_true.argmax(axis=1),
        probabilities=np.where(is_true, of_true_class, _OF_WRONG_CLASS),
        decisions=np.where(is_true, 1.0, -1.0),
    )
    return tested._replace(prediction=perfect)


class MajorityScorer:
    """The scorer of `majority` on one split after another, by some metrics and those of BY_ROW.

    Most of ours and scikit-learn's depend only on the class counts, which many splits share. The
    user's get the real rows, since one such as the precision of the top ten depends on their order.
    """

    def __init__(self, metrics: Mapping[str, Metric]) -> None:
        self._of_rows = {name: metric for name, metric in metrics.items() if metric.of_rows}
        self._of_counts = {name: metric for name, metric in metrics.items() if not metric.of_rows}
        self._cached_scores = lru_cache(10_000)(self._score_counts)

    def score(
        self,
        y: NDArray[Any],
        classes: NDArray[Any],
        training_counts: Counts,
        seed: int,
        positive: Any,
        true_probabilities: Any = None,
    ) -> dict[str, float]:
        """Score the split whose test rows have the classes `y`."""
        test_counts = _count_classes(y, classes)
        values = self._cached_scores(
            tuple(classes.tolist()), training_counts, tuple(test_counts.tolist()), positive
        )
        if not self._of_rows:
            return values
        tested = predict_majority(y, classes, training_counts, seed, true_probabilities)
        return values | score_quietly(self._of_rows, tested, positive)

    def _score_counts(
        self, labels: tuple[Any, ...], training_counts: Counts, test_counts: Counts, positive: Any
    ) -> dict[str, float]:
        classes = np.array(labels)
        y = np.repeat(classes, test_counts)
        tested = predict_majority(y, classes, training_counts)
        means = {
            name: float(by_row(y, tested.prediction).mean()) for name, by_row in BY_ROW.items()
        }
        return means | score_quietly(self._of_counts, tested, positive)
