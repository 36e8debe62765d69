"""Compares two methods by the test that fits the resampling. docs/results.md has the formulas."""

import warnings
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import NDArray

from ...errors import InputError
from ...labels import NEEDS, find_method
from ...resampling.schemes import all_schemes
from ...resampling.schemes.base import Differences, TTest
from ..kept_predictions import KeptPredictions, PredictionSource
from .statistics import (
    Doubles,
    as_rows,
    by_split,
    check_same_rows,
    of_each_row,
    places,
    schemes_of_rows,
)

_ROUNDING = 1e-12


def compare(
    dataset: xr.Dataset,
    a: str,
    b: str,
    metric: str,
    confidence: float,
    predictions: PredictionSource = None,
) -> pd.DataFrame:
    """Test the difference a − b at each point of the grid."""
    from scipy.special import stdtr, stdtrit

    if not 0 < confidence < 1:
        raise InputError(f"confidence must lie between 0 and 1, not {confidence!r}.")
    needed = {"fixed_data", "test_share", *dataset.attrs.get(NEEDS, "").split()}
    dropped = needed - set(dataset.coords)
    if dropped:
        raise InputError(f"The coordinate {min(dropped)!r} decides the test, and it was dropped.")
    values = by_split(dataset, metric)
    pair = [find_method(name, values["classifier"].values) for name in (a, b)]
    check_same_rows(values.isel(classifier=values["classifier"].isin(pair).values))
    differences = values.sel(classifier=pair[0], drop=True)
    differences = differences - values.sel(classifier=pair[1], drop=True)

    # A point may have no values, or infinite ones.
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        index, rows = as_rows(dataset, differences)
        mean = np.nanmean(np.nanmean(rows, axis=2), axis=1)
        tests = _tests(dataset, differences, metric, pair, KeptPredictions(dataset, predictions))
        se = np.array([test.se for test in tests])
        n = np.array([test.n for test in tests])
        # Differences that never vary say nothing of how they could.
        is_constant = se <= _ROUNDING * np.maximum(1e-3, abs(mean))
        t_if_constant = np.where(abs(mean) <= _ROUNDING, 0, np.nan)
        t = np.where(is_constant, t_if_constant, mean / se)
        margin = stdtrit(n - 1, (1 + confidence) / 2) * np.where(is_constant, np.nan, se)
    p = 2 * stdtr(n - 1, -abs(t))

    distinct_rows, original_of_row = _distinct_rows(dataset, metric, pair)
    columns = {
        "difference": mean,
        "low": mean - margin,
        "high": mean + margin,
        "p": p,
        "p_holm": holm(p[distinct_rows])[original_of_row],
        "n": n,
        "test": [test.name for test in tests],
    }
    return pd.DataFrame(columns, index)


def _tests(
    dataset: xr.Dataset,
    differences: xr.DataArray,
    metric: str,
    pair: list[str],
    predictions: KeptPredictions,
) -> list[TTest]:
    """Let the scheme of each point of the grid test its differences."""
    index, rows = as_rows(dataset, differences)
    # After xr.concat, the design may differ between the methods of one run and of another.
    design = dataset.sel(classifier=pair[0]) if "classifier" in dataset.dims else dataset
    is_fixed = of_each_row(design, differences, design["fixed_data"])
    test_shares = of_each_row(design, differences, design["test_share"])
    schemes = schemes_of_rows(design, differences)
    tests = []
    for i, place in enumerate(places(index)):
        over_rows = partial(_test_over_rows, dataset, predictions, metric, pair, place)
        at_place = Differences(rows[i], test_shares[i], over_rows)
        if is_fixed[i]:
            tests.append(schemes[i].test(at_place))
        else:
            tests.append(schemes[i].test_on_fresh_data(at_place))
    return tests


def _test_over_rows(*arguments: Any) -> TTest:
    from .row_tests import test_over_rows  # only now, as its metrics import scikit-learn

    return test_over_rows(*arguments)


def _distinct_rows(
    dataset: xr.Dataset, metric: str, pair: list[str]
) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Find one row for each comparison, and for every row, which of those it repeats.

    Cells are repeated along the dimensions that do not reach them. A copy has even the same
    `seconds`, while cells that were computed apart do not, however alike their scores. Unlike
    the study's definition, that survives `xr.concat` and a dimension of the user's own.
    """
    values = by_split(dataset, metric)
    columns = []
    for name in {metric, "seconds"} & set(map(str, dataset.data_vars)):
        variable = by_split(dataset, name)
        if variable.sizes != values.sizes:
            continue
        for label in pair:
            of_method = variable.transpose(*values.dims).sel(classifier=label, drop=True)
            columns.append(as_rows(dataset, of_method)[1])
    keys = [row.tobytes().hex() for row in np.hstack(columns)]
    return np.unique(keys, return_index=True, return_inverse=True)[1:]


def cautions(dataset: xr.Dataset, table: pd.DataFrame) -> list[str]:
    """Say what a reader must know about the tests in a table of comparisons."""
    test_share = float(dataset["test_share"].max())
    sentences = set()
    for scheme in all_schemes().values():
        comparisons = table[table["test"].isin(scheme.test_names)]
        if len(comparisons):
            sentences.add(scheme.caution(comparisons, test_share))
    return sorted(filter(None, sentences))  # so that the order of imports does not decide


def holm(p: Doubles) -> Doubles:
    """Adjust p-values by Holm's method. NaN stays NaN, and does not count."""
    n_tests = np.count_nonzero(~np.isnan(p))
    order = np.argsort(p)[:n_tests]
    scaled = p[order] * np.arange(n_tests, 0, -1)
    adjusted = np.full(len(p), np.nan)
    adjusted[order] = np.minimum(1, np.maximum.accumulate(scaled))
    return adjusted
