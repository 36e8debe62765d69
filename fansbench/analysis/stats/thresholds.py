"""Says what comes of acting on each row whose probability reaches a threshold."""

from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from ...errors import InputError
from ..kept_predictions import PredictionSource
from .outcomes import Outcomes, join_tables, outcomes_by_point
from .statistics import Doubles

_BELOW_HALF = np.array([1, 2, 5, 10, 20, 50, 100, 200, 500, 1000, 2000, 3000, 4000])  # in 10,000
_ROUND_THRESHOLDS = np.r_[_BELOW_HALF, 5000, 10_000 - _BELOW_HALF[::-1]] / 10_000
_ODDS_RATIO = 10  # the farthest that a default threshold is from the prevalence


def thresholds(
    dataset: xr.Dataset, predictions: PredictionSource = None, at: Any = None, positive: Any = None
) -> pd.DataFrame:
    """Tabulate each method's rates, where a probability from a threshold up counts as positive."""
    asked = None if at is None else _checked(at)
    tables = {}
    for found in outcomes_by_point(dataset, predictions, positive):
        values = asked
        if values is None:
            low, high = useful_range(found.fullest)
            is_useful = (low <= _ROUND_THRESHOLDS) & (high >= _ROUND_THRESHOLDS)
            values = np.union1d(_ROUND_THRESHOLDS[is_useful], 0.5)
        for method, outcomes in found.by_method.items():
            tables[method, *found.point.values()] = by_threshold(outcomes, values)
    return join_tables(dataset, tables)


def _checked(at: Any) -> Doubles:
    values = np.ravel(np.array(at, object)).tolist()
    if not values or not all(isinstance(value, Real) and 0 < float(value) < 1 for value in values):
        raise InputError(f"Thresholds must be numbers between 0 and 1, not {at!r}.")
    return np.unique(np.array(values, float))


def useful_range(outcomes: Outcomes) -> tuple[float, float]:
    """Give the lowest and highest threshold that suit the prevalence."""
    events = outcomes.happened.sum()
    odds = (events + 0.5) / (len(outcomes.happened) - events + 0.5)  # finite without any event
    return odds / (odds + _ODDS_RATIO), odds / (odds + 1 / _ODDS_RATIO)


def by_threshold(outcomes: Outcomes, values: Doubles) -> pd.DataFrame:
    """Compute one method's rates at each threshold. A rate among no rows is NaN."""
    if outcomes.label is None:
        raise InputError(
            "A threshold is about one class, and this data has more than two. Name the class with "
            "positive=."
        )
    index = pd.Index(values, name="threshold")
    events = np.sort(outcomes.probabilities[outcomes.happened])
    others = np.sort(outcomes.probabilities[~outcomes.happened])
    true_positives = pd.Series(len(events) - events.searchsorted(values), index)
    false_positives = pd.Series(len(others) - others.searchsorted(values), index)
    n_rows = len(outcomes.happened)
    # Whoever acts from this probability up holds a false positive to cost this many true ones.
    harm = values / (1 - values)
    columns = {
        "sensitivity": true_positives / len(events),
        "specificity": (len(others) - false_positives) / len(others),
        "precision": true_positives / (true_positives + false_positives),
        "net_benefit": (true_positives - harm * false_positives) / n_rows,
        "treat_all": (len(events) - harm * len(others)) / n_rows,
        "treat_none": 0.0,
        "positive": pd.Series(outcomes.label, index, dtype=object),
    }
    return pd.DataFrame(columns, index)
