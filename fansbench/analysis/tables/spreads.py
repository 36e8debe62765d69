"""Chooses what stands beside a mean, in a table or a figure, and says what it means."""

import numpy as np
import pandas as pd
import xarray as xr

from ...errors import InputError
from ...labels import joined
from ..kept_predictions import PredictionSource
from ..metric_functions import built_in_name
from ..stats.comparison import cautions_about
from ..stats.influence import IN_CLOSED_FORM
from ..stats.intervals import WHY_NONE, interval
from ..stats.statistics import summary
from .table import is_cost

SPREADS = ("auto", "interval", "sd", "se", None)

_MOST_SLOW_INTERVALS = 30  # without a closed form, each takes about half a second
_NO_INTERVAL = "No interval applies, or the results lack the predictions or the metric's function"
_ON_FIXED_DATA = {
    "sd": "The sd is between splits of the same rows, and is not the uncertainty on new data",
    "se": "The se is only the Monte Carlo error, and is not the uncertainty on new data",
}


def scores_fixed_data(dataset: xr.Dataset, metric: str) -> bool:
    """Say whether a metric depends on the chance in a fixed table or test set."""
    is_fixed = "fixed_data" in dataset.coords and bool(dataset["fixed_data"].any())
    return is_fixed and not is_cost(metric)


def with_spread(
    dataset: xr.Dataset, metric: str, asked: str | None, predictions: PredictionSource
) -> tuple[pd.DataFrame, str | None, list[str]]:
    """Give the summary, the spread to show, and the sentences that explain that spread.

    If an interval is wanted, the summary has the further columns of `interval`.
    """
    rows = summary(dataset, metric)
    is_fixed = scores_fixed_data(dataset, metric)
    spread = asked
    if asked == "auto":
        spread = "interval" if is_fixed else "sd"
    if spread == "se" and rows["n"].max() == 1:
        raise InputError(
            "A standard error takes two repetitions, since folds are not independent. Show the sd."
        )
    if spread is None:
        return rows, None, []
    if spread != "interval":
        needs_caution = is_fixed and rows[spread].notna().any()
        return rows, spread, [_ON_FIXED_DATA[spread]] if needs_caution else []

    if asked == "interval":
        intervals = interval(dataset, metric, 0.95, predictions)
        why_none = _why_none(intervals)
    elif len(rows) > _MOST_SLOW_INTERVALS and built_in_name(dataset, metric) not in IN_CLOSED_FORM:
        intervals = _without_intervals(rows)
        why_none = 'So many intervals take long. Ask with spread="interval" or --spread interval'
    else:
        intervals, why_none = intervals_if_any(dataset, metric, predictions)
    for name in ("low", "high", "method"):
        rows[name] = intervals[name].to_numpy()
    has_interval = rows["low"].notna()
    if not has_interval.any():
        return rows, None, [why_none]
    methods = rows.loc[has_interval, "method"].unique().tolist()
    sentences = [f"The interval is for the score on new data ({joined(methods)})"]
    sentences += cautions_about(methods)
    if rows.loc[~has_interval, "mean"].notna().any():
        sentences.append("None applies where a mean stands alone")
        if WHY_NONE in intervals.attrs:
            sentences.append(intervals.attrs[WHY_NONE])
    return rows, spread, sentences


def intervals_if_any(
    dataset: xr.Dataset, metric: str, predictions: PredictionSource
) -> tuple[pd.DataFrame, str]:
    """Give the intervals, which may all be NaN, and a sentence that says why if they are."""
    try:
        intervals = interval(dataset, metric, 0.95, predictions)
    except InputError as error:
        return _without_intervals(summary(dataset, metric)), f"There is no interval. {error}"
    return intervals, _why_none(intervals)


def _why_none(intervals: pd.DataFrame) -> str:
    reason = intervals.attrs.get(WHY_NONE)
    return f"There is no interval. {reason}" if reason else _NO_INTERVAL


def _without_intervals(rows: pd.DataFrame) -> pd.DataFrame:
    return rows.assign(low=np.nan, high=np.nan, method=None)
