"""Gives an interval for a method's score on new data. docs/inference.md has the formulas."""

import math
import re

import numpy as np
import pandas as pd
import xarray as xr

from ...errors import InputError, MissingPredictionsError
from ...labels import counted, is_mean_loss
from ...resampling.t_tests import FEWEST_GROUPS, NO_TEST, NO_TEST_OF_COPIES, OVER_REPETITIONS, TTest
from ..kept_predictions import PredictionSource
from .evidence import Evidence, check_confidence
from .statistics import summary, wilson_interval

WHY_NONE = "why_none"  # the key, in a table's attrs, of the reason why an interval is missing
_FRACTION = re.compile(
    r"(balanced_|top_k_)?accuracy|(f1|fbeta|precision|recall|jaccard|roc_auc)(_\w+)?"
    r"|average_precision\w*|(zero_one|hamming)_loss"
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
        name = evidence.kind.family
        if name == "tabarena_error" and evidence.tables.facts(entry).get("classes") == 2:
            name = "roc_auc"  # whose range, and whose kind of interval, 1 − AUC shares
        try:
            test = evidence.test(entry)
        except MissingPredictionsError as error:
            test = TTest(NO_TEST, 0)
            reasons[WHY_NONE] = str(error)
        if test.name == NO_TEST_OF_COPIES:
            reasons[WHY_NONE] = "Rows are copied."
        low, high = bounds(name, mean, test, confidence, evidence.perfect_score(entry))
        rows.append({"mean": mean, "low": low, "high": high, "method": _method(test)})
    table = pd.DataFrame(rows, means.index, ["mean", "low", "high", "method"])
    table.attrs.update(reasons)
    if table["low"].isna().all():
        _refuse_too_few_groups(evidence)
    return table


def bounds(
    metric: str, mean: float, test: TTest, confidence: float, perfect: float = math.nan
) -> tuple[float, float]:
    """Give the ends of an interval, which suit the metric's range or else its perfect score."""
    low, high = _around(metric, mean, test, confidence, perfect)
    if not test.bias:
        return low, high
    unbiased_low, unbiased_high = _around(metric, mean - test.bias, test, confidence, perfect)
    return float(np.fmin(low, unbiased_low)), float(np.fmax(high, unbiased_high))


def _around(
    metric: str, mean: float, test: TTest, confidence: float, perfect: float
) -> tuple[float, float]:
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
    low = mean - t * test.se
    high = mean + t * test.se
    if is_of_one_table and mean < perfect:
        low = mean - _reach_to_worse_side(perfect - mean, t, test.se)
    elif is_of_one_table and mean > perfect:
        high = mean + _reach_to_worse_side(mean - perfect, t, test.se)
    return low, high


def _reach_to_worse_side(loss: float, t: float, se: float) -> float:
    """Say how much larger a loss could be, if its variance grows with it as that of a count does.

    A table that has few errors by luck also shows too little spread.
    """
    shift = (t * se) ** 2 / (2 * max(loss, se))  # a loss below its se is no count
    return shift + math.hypot(t * se, shift)


def _wilson(share: float, t: float, n_trials: float) -> tuple[float, float]:
    low, high = wilson_interval(share, t, n_trials)
    return max(float(low), 0), min(float(high), 1)  # which rounding could pass


def _method(test: TTest) -> str:
    if math.isnan(test.se) and test.name != NO_TEST_OF_COPIES:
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
