"""Tests a difference on one test set, over its rows or its groups."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from ...catch_warnings import caught_warnings
from ...errors import InputError
from ...metrics.built_in import BY_ROW, STANDARD
from ...metrics.lookup import interpret, sklearn_metric
from ...metrics.metric import score_prediction
from ...metrics.prediction import LabelledPrediction
from ...randomness import seeded_globally
from ...resampling.schemes.base import NO_TEST, TTest
from ..kept_predictions import KeptPredictions
from ..metric_functions import METRICS
from .statistics import Doubles, data_label, metric_entries

_RESAMPLES = 500

# The predictions of two methods in one repetition.
Pair = tuple[LabelledPrediction, LabelledPrediction]


class _Scorer(NamedTuple):
    name: str
    score: Callable[[LabelledPrediction], Any]
    by_row: bool  # `score` gives a value for each row, whose mean is the metric


def test_over_rows(
    dataset: xr.Dataset,
    predictions: KeptPredictions,
    metric: str,
    methods: list[str],
    place: dict[str, Any],
    by_repetition: Doubles,
) -> TTest:
    """Test two methods' differences at one point of the grid, from their predictions."""
    finished = np.flatnonzero(~np.isnan(by_repetition))
    differences = by_repetition[finished]
    scorer = _find_scorer(dataset, metric, place)
    if scorer is None:
        return TTest(NO_TEST, math.nan, len(differences))
    first, second = (predictions.at({"classifier": label, **place}) for label in methods)
    pairs = [(_by_row_number(first[i][0]), _by_row_number(second[i][0])) for i in finished]
    test = _test_on_predictions(scorer, pairs, differences)
    if len(differences) == 1:
        return test
    variance_of_seeds = np.var(differences, ddof=1) / len(differences)
    return test._replace(se=math.sqrt(test.se**2 + variance_of_seeds))


def _by_row_number(tested: LabelledPrediction) -> LabelledPrediction:
    return tested.take(np.argsort(tested.prediction.rows))


def _find_scorer(dataset: xr.Dataset, name: str, place: dict[str, Any]) -> _Scorer | None:
    """Find how a variable follows from the predictions, or give None if it does not."""
    if name in BY_ROW:
        return _Scorer(name, lambda tested: BY_ROW[name](tested.y, tested.prediction), True)
    entry = metric_entries(dataset).get(name)
    positive = None
    if name in STANDARD:
        metric = STANDARD[name]
    elif not entry or entry.of_model:
        return None
    else:
        metric = dataset.encoding.get(METRICS, {}).get(name) or _as_written(name, entry.written)
        positive = entry.positive.get(data_label(dataset, place))

    def score(tested: LabelledPrediction) -> float:
        return score_prediction({name: metric}, tested, positive)[name]

    return _Scorer(name, score, False)


def _as_written(name: str, written: str | None) -> Any:
    """Find one of scikit-learn's metrics. Other code runs only when the user names it."""
    known = sklearn_metric(written) if written and ":" in written else written
    if known is None:
        raise InputError(
            f"The bootstrap needs the function behind {name}, which a run folder does not keep. "
            f"Give it as metric={{{name!r}: function}}, or as --metric {written or 'module:name'}."
        )
    return interpret(known)[1]


def _test_on_predictions(scorer: _Scorer, pairs: list[Pair], stored: Doubles) -> TTest:
    reference = pairs[0][0]
    if not all(np.array_equal(tested.y, reference.y) for pair in pairs for tested in pair):
        raise InputError("These predictions are not all of the same test rows.")
    # The independent units are the groups, or else the rows.
    if reference.groups is None:
        unit_name = "rows"
        unit_of_row = np.arange(len(reference.y))
    else:
        unit_name = "groups"
        unit_of_row = np.unique(reference.groups, return_inverse=True)[1]

    with seeded_globally(0), caught_warnings():
        differences = np.array([_difference(scorer, *pair) for pair in pairs])
        means = differences.reshape(len(pairs), -1).mean(axis=1)
        if not np.allclose(means, stored, atol=1e-9):
            raise InputError(
                f"The kept predictions and this function do not give the stored {scorer.name}."
            )
        if scorer.by_row:
            name = f"paired t over {unit_name}"
            spread = _cluster_robust_error(differences.mean(axis=0), unit_of_row)
        else:
            name = f"paired bootstrap over {unit_name}"
            spread = _bootstrap_error(scorer, pairs, differences, unit_of_row)
    n = int(unit_of_row.max()) + 1
    se = spread * math.sqrt(n / (n - 1)) if n > 1 else math.nan
    return TTest(name, se, n)


def _difference(scorer: _Scorer, first: LabelledPrediction, second: LabelledPrediction) -> Any:
    return np.subtract(scorer.score(first), scorer.score(second), dtype=float)


def _cluster_robust_error(by_row: Doubles, unit_of_row: NDArray[np.intp]) -> float:
    unit_sums = np.bincount(unit_of_row, by_row - by_row.mean())
    return math.sqrt(np.sum(unit_sums**2)) / len(by_row)


def _bootstrap_error(
    scorer: _Scorer, pairs: list[Pair], differences: Doubles, unit_of_row: NDArray[np.intp]
) -> float:
    """Resample the units, taking the repetitions in turn, each around its own difference."""
    rng = np.random.default_rng(0)
    n_units = unit_of_row.max() + 1
    deviations = []
    for resample in range(_RESAMPLES):
        repetition = resample % len(pairs)
        first, second = pairs[repetition]
        times_drawn = np.bincount(rng.integers(n_units, size=n_units), minlength=n_units)
        rows = np.repeat(np.arange(len(unit_of_row)), times_drawn[unit_of_row])
        try:
            difference = _difference(scorer, first.take(rows), second.take(rows))
        except (ValueError, ZeroDivisionError):  # as when the resample lacks a class
            difference = math.nan
        deviations.append(difference - differences[repetition])
    return float(np.nanstd(deviations, ddof=1))
