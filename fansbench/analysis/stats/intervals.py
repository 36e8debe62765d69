"""Gives an interval for a method's score on new data. docs/inference.md has the formulas."""

import math
import re

import numpy as np
import pandas as pd
import xarray as xr

from ...errors import InputError, MissingPredictionsError
from ...labels import counted, is_mean_loss
from ...resampling.t_tests import FEWEST_GROUPS, NO_TEST, OVER_REPETITIONS, TTest
from ..kept_predictions import PredictionSource
from ..metric_functions import built_in_name
from .evidence import Evidence, check_confidence
from .scores import known_direction
from .statistics import metric_behind, summary, wilson_interval

WHY_NONE = "why_none"  # the key, in a table's attrs, of the reason why an interval is missing
_FRACTION = re.compile(
    r"(balanced_)?accuracy|(f1|precision|recall|jaccard|roc_auc)(_\w+)?|average_precision\w*"
)
_WITH_KNOWN_TRIALS = ("accuracy", "balanced_accuracy", "roc_auc")


def interval(
    dataset: xr.Dataset, metric: str, confidence: float = 0.95, predictions: PredictionSource = None
) -> pd.DataFrame:
    """Estimate each method's mean score on new data, at each point of the grid."""
    check_confidence(confidence)
    evidence = Evidence(dataset, metric, predictions)
    means = summary(dataset, metric)["mean"]
    rows = []
    reasons = {}
    for entry, mean in enumerate(means):
        name = _standard_name(dataset, metric)
        if name == "tabarena_error" and evidence.tables.facts(entry).get("classes") == 2:
            name = "roc_auc"  # whose range, and whose kind of interval, 1 − AUC shares
        try:
            test = evidence.test(entry)
        except MissingPredictionsError as error:
            test = TTest(NO_TEST, 0)
            reasons[WHY_NONE] = str(error)
        if evidence.is_oversampled[entry]:
            reasons[WHY_NONE] = "The data function draws one table's rows several times over."
        low, high = bounds(name, mean, test, confidence)
        rows.append({"mean": mean, "low": low, "high": high, "method": _method(test)})
    table = pd.DataFrame(rows, means.index, ["mean", "low", "high", "method"])
    table.attrs.update(reasons)
    if table["low"].isna().all():
        _refuse_too_few_groups(evidence)
    return table


def _standard_name(dataset: xr.Dataset, metric: str) -> str:
    """Give the name that tells a variable's range, or "". A label of the user's tells nothing."""
    if entry := metric_behind(dataset, metric):
        return built_in_name(dataset, metric) or entry.sklearn_function
    return "" if known_direction(dataset, metric) is None else metric


def bounds(metric: str, mean: float, test: TTest, confidence: float) -> tuple[float, float]:
    """Give the ends of an interval, within the metric's range if that is known."""
    low, high = _around(metric, mean, test, confidence)
    if not test.bias:
        return low, high
    unbiased_low, unbiased_high = _around(metric, mean - test.bias, test, confidence)
    return float(np.fmin(low, unbiased_low)), float(np.fmax(high, unbiased_high))


def _around(metric: str, mean: float, test: TTest, confidence: float) -> tuple[float, float]:
    t = test.quantile(confidence)
    is_of_one_table = test.name != OVER_REPETITIONS
    is_fraction = is_of_one_table and _FRACTION.fullmatch(metric) and 0 <= mean <= 1
    if is_fraction and mean in (0, 1):
        if metric not in _WITH_KNOWN_TRIALS:  # as those of a precision are not
            return math.nan, math.nan
        return _wilson(mean, t, test.degrees + 1)
    if test.is_constant(mean):
        return math.nan, math.nan
    if is_fraction:
        return _wilson(mean, t, mean * (1 - mean) / test.se**2)
    if is_of_one_table and is_mean_loss(metric):
        ratio = math.exp(min(t * test.se / abs(mean), 100))
        low, high = sorted([mean / ratio, mean * ratio])
        return low, high
    return mean - t * test.se, mean + t * test.se


def _wilson(share: float, t: float, n_trials: float) -> tuple[float, float]:
    low, high = wilson_interval(share, t, n_trials)
    return max(float(low), 0), min(float(high), 1)  # which rounding could pass


def _method(test: TTest) -> str:
    if math.isnan(test.se):
        return NO_TEST
    if test.name == OVER_REPETITIONS:
        return "t over repetitions"
    return test.name.removeprefix("paired ")


def _refuse_too_few_groups(evidence: Evidence) -> None:
    entries = range(len(evidence.index))
    counts = [evidence.tables.facts(entry).get("groups", 0) for entry in entries]
    if counts and all(0 < count < FEWEST_GROUPS for count in counts):
        raise InputError(
            f"The data has only {counted(max(counts), 'group')}, and an interval takes at least "
            f"{FEWEST_GROUPS}. Rows of one group say little about new groups."
        )
