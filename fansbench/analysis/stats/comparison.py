"""Compares two methods by the test that fits the resampling. docs/results.md has the formulas."""

import math
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import NDArray

from ...errors import InputError
from ...labels import NEEDS, SCHEME, find_method
from ...resampling import schemes
from ..kept import Given, PredictionsOf
from .statistics import Doubles, as_rows, by_split, check_same_rows, of_each_row, places

NONE = "none applies"
_CORRECTED = {
    **dict.fromkeys([schemes.HOLD_OUT, schemes.SAME_HOLD_OUTS], "Nadeau-Bengio"),
    **dict.fromkeys([schemes.K_FOLD, schemes.SAME_K_FOLD], "corrected repeated k-fold t"),
}
_ROUNDING = 1e-12


class Test(NamedTuple):
    """The difference over its standard error is referred to Student's t with n − 1 degrees."""

    name: str
    se: float
    n: int


def compare(
    dataset: xr.Dataset, a: str, b: str, metric: str, confidence: float, predictions: Given = None
) -> pd.DataFrame:
    from scipy.special import stdtr, stdtrit

    if not 0 < confidence < 1:
        raise InputError(f"confidence must lie between 0 and 1, not {confidence!r}.")
    if lost := {"fixed_data", "test_share", *dataset.attrs.get(NEEDS, "").split()} - set(
        dataset.coords
    ):
        raise InputError(f"The coordinate {min(lost)!r} decides the test, and it was dropped.")
    values, kept = by_split(dataset, metric), PredictionsOf(dataset, predictions)
    pair = [find_method(name, values["classifier"].values) for name in (a, b)]
    for label in pair:
        if np.sum(values["classifier"].values == label) > 1:
            raise InputError(f"The classifier {label!r} is there twice.")
    check_same_rows(values.isel(classifier=values["classifier"].isin(pair).values))
    first, second = (values.sel(classifier=label, drop=True) for label in pair)
    # After xr.concat, the design may differ between the methods of one run and of another.
    own = dataset.sel(classifier=pair[0]) if "classifier" in dataset.dims else dataset
    designs = zip(
        *(of_each_row(own, first, k) for k in ("fixed_data", "test_share", SCHEME)), strict=True
    )
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # no or infinite values
        index, rows = as_rows(dataset, first - second)
        means = np.nanmean(rows, axis=2)
        mean, tests = np.nanmean(means, axis=1), []
        for place, row, (fixed, share, scheme) in zip(places(index), rows, designs, strict=True):
            over_rows = partial(_over_rows, dataset, kept, metric, pair, place)
            tests.append(_test(row, fixed, share, scheme, over_rows))
        se, n = np.array([each.se for each in tests]), np.array([each.n for each in tests])
        # Differences that never vary say nothing of how they could.
        constant = se <= _ROUNDING * np.maximum(1e-3, abs(mean))
        t = np.where(constant, np.where(abs(mean) <= _ROUNDING, 0, np.nan), mean / se)
        margin = stdtrit(n - 1, (1 + confidence) / 2) * np.where(constant, np.nan, se)
    p = 2 * stdtr(n - 1, -abs(t))
    distinct, copies = _distinct_rows(dataset, metric, pair)
    columns = {"difference": mean, "low": mean - margin, "high": mean + margin, "p": p}
    columns |= {"p_holm": holm(p[distinct])[copies], "n": n, "test": [each.name for each in tests]}
    return pd.DataFrame(columns, index)


def _test(
    d: Doubles, fixed: bool, share: float, scheme: str, over_rows: Callable[[Doubles], Test]
) -> Test:
    """`d` is the differences, by repetition and fold."""
    by_repetition = _known(means := np.nanmean(d, axis=1))
    single = scheme == schemes.HOLD_OUT and len(_known(d)) < 2
    if not fixed and (len(by_repetition) > 1 or single):
        return _t("paired t", by_repetition, 0)
    if scheme in _CORRECTED:
        again = scheme in (schemes.SAME_HOLD_OUTS, schemes.SAME_K_FOLD)
        # Splits of one data set share rows, which Nadeau and Bengio (2003) allow for.
        return _t(
            _CORRECTED[scheme], _known(np.nanmean(d, axis=0) if again else d), share / (1 - share)
        )
    if scheme == schemes.TEST_SET and len(by_repetition):
        return over_rows(means)
    return Test(NONE, math.nan, len(by_repetition))


def _known(values: Doubles) -> Doubles:
    return values[~np.isnan(values)]


def _t(name: str, d: Doubles, overlap: float) -> Test:
    se = np.std(d, ddof=1) * math.sqrt(1 / len(d) + overlap) if len(d) > 1 else math.nan
    return Test(name, float(se), len(d))


def _over_rows(
    dataset: xr.Dataset,
    kept: PredictionsOf,
    metric: str,
    pair: list[str],
    place: dict[str, Any],
    d: Doubles,
) -> Test:
    from .row_tests import find_metric, row_error

    repeated, measure = _known(d), find_metric(dataset, metric, place)
    if measure is None:
        return Test(NONE, math.nan, len(repeated))
    a, b = (kept.at({"classifier": label, **place}) for label in pair)
    finished = [
        (one[0], other[0]) for one, other, each in zip(a, b, d, strict=True) if not np.isnan(each)
    ]
    name, se, n = row_error(measure, finished, repeated)
    of_seeds = np.var(repeated, ddof=1) / len(repeated) if len(repeated) > 1 else 0
    return Test(name, math.sqrt(se**2 + of_seeds), n)


def _distinct_rows(
    dataset: xr.Dataset, metric: str, pair: list[str]
) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """One row for each comparison, and for every row, which of those it repeats.

    Cells are repeated along the dimensions that do not reach them. A copy has even the same
    `seconds`, while cells that were computed apart do not, however alike their scores.
    """
    values = by_split(dataset, metric)
    alike = [
        as_rows(dataset, each.transpose(*values.dims).sel(classifier=label, drop=True))[1]
        for name in {metric, "seconds"} & set(map(str, dataset.data_vars))
        if (each := by_split(dataset, name)).sizes == values.sizes
        for label in pair
    ]
    keys = [row.tobytes().hex() for row in np.hstack(alike)]
    return np.unique(keys, return_index=True, return_inverse=True)[1:]


def cautions(dataset: xr.Dataset, table: pd.DataFrame) -> Iterator[str]:
    """For the designs that have no test, or one measured to be wrong in over 8% of cases."""
    if (table["test"].eq(NONE) & table["difference"].notna()).any():
        yield (
            "No test applies to leave-one-out, time-ordered or unknown folds, "
            "or to a metric of the model on one test set"
        )
    retests = table["n"] * float(dataset["test_share"].max()) > 1.01
    if (table["test"].isin(_CORRECTED.values()) & retests).any():
        yield "Over repeated splits, p is too small for unstable methods, above all with groups"
    if table["test"].str.contains(" over ").any():
        yield "This compares the fitted models, and other training rows could rank them otherwise"


def holm(p: Doubles) -> Doubles:
    order = np.argsort(p)[: np.count_nonzero(~np.isnan(p))]
    adjusted = np.full(len(p), np.nan)
    adjusted[order] = np.minimum(1, np.maximum.accumulate(p[order] * np.arange(len(order), 0, -1)))
    return adjusted
