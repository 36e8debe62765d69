"""Compares two methods by the test that fits the resampling. docs/inference.md has the formulas."""

import math
from collections.abc import Collection
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import NDArray

from ...errors import InputError
from ...labels import find_method
from ...resampling.schemes import all_schemes
from ...resampling.t_tests import ROUNDING, TTest
from ..kept_predictions import PredictionSource
from .evidence import Evidence, check_confidence, computation_keys
from .statistics import Doubles, as_rows, check_same_rows


def compare(
    dataset: xr.Dataset,
    a: str,
    b: str,
    metric: str,
    confidence: float,
    predictions: PredictionSource = None,
    margin: float | None = None,
) -> pd.DataFrame:
    """Test the difference a − b at each point of the grid."""
    check_confidence(confidence)
    _check_margin(margin)
    evidence = Evidence(dataset, metric, predictions)
    methods = evidence.values["classifier"].values.tolist()
    pair = [find_method(name, methods) for name in (a, b)]
    check_same_rows(evidence.values.sel(classifier=pair))
    index, _ = as_rows(dataset, evidence.values.isel(classifier=0, drop=True))
    first, second = (len(index) * methods.index(label) for label in pair)

    rows = []
    for point in range(len(index)):
        difference = evidence.mean(first + point, minus=second + point)
        test = evidence.test(first + point, minus=second + point)
        rows.append(_verdict(difference, test, confidence, margin))
    columns = ["difference", "low", "high", "p", "n", "test"]
    if margin is not None:
        columns.append("equivalent")
    table = pd.DataFrame(rows, index, columns)
    distinct, original_of_row = distinct_rows(dataset, metric, pair)
    table.insert(4, "p_holm", holm(table["p"].to_numpy(float)[distinct])[original_of_row])
    return table


def _check_margin(margin: Any) -> None:
    is_number = isinstance(margin, Real) and not isinstance(margin, bool)
    if margin is not None and not (is_number and 0 <= margin < math.inf):
        raise InputError(
            f"margin is the largest difference that does not matter, so it must be a number of at "
            f"least 0, not {margin!r}."
        )


def _verdict(
    difference: float, test: TTest, confidence: float, margin: float | None
) -> dict[str, Any]:
    from scipy.special import stdtr

    low = math.nan
    high = math.nan
    p = math.nan
    largest_difference = math.nan
    if not test.is_constant(difference):
        half_width = test.quantile(confidence) * test.se
        low = min(difference, difference - test.bias) - half_width
        high = max(difference, difference - test.bias) + half_width
        p = 2 * stdtr(test.degrees, -test.clearance(difference) / test.se)
        largest_difference = max(-low, high)
    elif abs(difference) <= ROUNDING:
        p = 1.0
        # By the rule of three, they could disagree on this share, and no case be seen.
        largest_difference = -math.log(1 - confidence) / (test.degrees + 1)
    return {
        "difference": difference,
        "low": low,
        "high": high,
        "p": p,
        "n": test.n,
        "test": test.name,
        "equivalent": margin is not None and largest_difference < margin,
    }


def distinct_rows(
    dataset: xr.Dataset, metric: str, pair: list[str]
) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Find one row for each comparison, and for every row, which of those it repeats."""
    methods = np.ravel(dataset["classifier"]).tolist()
    by_method = np.array(computation_keys(dataset, metric), object).reshape(len(methods), -1)
    first, second = (by_method[methods.index(label)] for label in pair)
    keys = [key.hex() for key in first + second]
    return np.unique(keys, return_index=True, return_inverse=True)[1:]


def cautions(table: pd.DataFrame) -> list[str]:
    """Say what a reader must know about the tests in a table of comparisons."""
    return cautions_about(set(table.loc[table["difference"].notna(), "test"]))


def cautions_about(tests: Collection[str]) -> list[str]:
    """Say what a reader must know about the tests of these names."""
    by_test = {}
    for scheme in all_schemes().values():
        by_test.update(scheme.cautions)
    return sorted({sentence for test, sentence in by_test.items() if test in tests})


def holm(p: Doubles) -> Doubles:
    """Adjust p-values by Holm's method. NaN stays NaN, and does not count."""
    n_tests = np.count_nonzero(~np.isnan(p))
    order = np.argsort(p)[:n_tests]
    scaled = p[order] * np.arange(n_tests, 0, -1)
    adjusted = np.full(len(p), np.nan)
    adjusted[order] = np.minimum(1, np.maximum.accumulate(scaled))
    return adjusted
