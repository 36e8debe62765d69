"""Measures how well a method estimates known values, as in Morris, White and Crowther (2019)."""

import warnings

import numpy as np
import pandas as pd
import xarray as xr

from ...errors import InputError
from ...metrics.names import COVERED, SIGNED_ERROR
from .statistics import Doubles, as_rows, by_split, metric_entries, own_metrics


def performance(dataset: xr.Dataset, metric: str = SIGNED_ERROR) -> pd.DataFrame:
    """Summarise a variable of estimates minus true values, or the metric `coefficient_error`.

    Each measure has its Monte Carlo error in `<measure>_se`. Folds are not independent, so
    each is summarised over the repetitions, and the measures and errors are then averaged.
    `n` counts the repetitions with an estimate, and `coverage_n` those with an interval.
    """
    if metric in own_metrics(dataset, "coefficient_error"):
        metric = SIGNED_ERROR
    if metric == SIGNED_ERROR and metric not in (*dataset, *metric_entries(dataset)):
        raise InputError(
            "These results have no errors of coefficients. That takes the metric "
            "coefficient_error, and a method that has coefficients."
        )
    index, errors = as_rows(dataset, by_split(dataset, metric))
    covered = np.full(errors.shape, np.nan)
    if metric == SIGNED_ERROR and COVERED in dataset:
        _, covered = as_rows(dataset, by_split(dataset, COVERED))
    # Rows may have no values, or just one.
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        columns = _over_folds(_measures_of_errors(errors), _count(errors))
        columns |= _over_folds(_coverage(covered), _count(covered))
    columns["coverage_n"] = _count(covered).max(axis=1)
    columns["n"] = _count(errors).max(axis=1)
    return pd.DataFrame(columns, index)


def _over_folds(by_fold: dict[str, Doubles], counts: Doubles) -> dict[str, Doubles]:
    """Average the folds, weighted by their numbers of values."""
    means = {}
    for name, values in by_fold.items():
        weights = np.where(np.isnan(values), 0, counts)
        means[name] = np.nansum(weights * values, axis=1) / weights.sum(axis=1)
    return means


def _measures_of_errors(errors: Doubles) -> dict[str, Doubles]:
    n = _count(errors)
    sd = np.nanstd(errors, axis=1, ddof=1)
    rmse = np.sqrt(np.nanmean(errors**2, axis=1))
    mse_se = np.nanstd(errors**2, axis=1, ddof=1) / np.sqrt(n)
    return {
        "bias": np.nanmean(errors, axis=1),
        "bias_se": sd / np.sqrt(n),
        "empirical_se": sd,
        "empirical_se_se": sd / np.sqrt(2 * (n - 1)),
        "rmse": rmse,
        "rmse_se": np.where(mse_se == 0, 0, mse_se / (2 * rmse)),  # by the delta method
    }


def _coverage(covered: Doubles) -> dict[str, Doubles]:
    share = np.nanmean(covered, axis=1)
    n = _count(covered)
    se = np.sqrt(share * (1 - share) / n)
    return {"coverage": share, "coverage_se": np.where(n > 1, se, np.nan)}


def _count(values: Doubles) -> Doubles:
    """Count the repetitions that have a value."""
    return np.asarray(np.count_nonzero(~np.isnan(values), axis=1))
