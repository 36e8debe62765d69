"""Gives failed cells a score, so that a method gains nothing by failing where it is hard."""

from typing import NamedTuple

import numpy as np
import xarray as xr

from ...labels import FOLD
from ...resampling.schemes import all_schemes
from ...store.results.majority import majority_scores
from .statistics import check_metric, scheme_names


class Filled(NamedTuple):
    """Results whose failed cells have a score in one metric, and count as ok."""

    dataset: xr.Dataset
    took_majority: xr.DataArray  # by cell
    took_worst: xr.DataArray


def fill_failures(dataset: xr.Dataset, metric: str, higher_is_better: bool | None) -> Filled:
    """Give each failed cell the score of `majority` on its split, or else the worst on its data."""
    check_metric(dataset, metric)
    values = dataset[metric]
    nowhere = xr.zeros_like(values, bool)
    has_status = "status" in dataset and set(dataset["status"].dims) == set(values.dims)
    if not has_status or not (dataset["status"] == "failed").any():
        return Filled(dataset, nowhere, nowhere)

    values = values.where(dataset["status"] != "failed")
    needs_score = _spoilt_by_failure(dataset, values)
    is_ok = (dataset["status"] == "ok") & ~needs_score
    # A method without probabilities has no log loss, however often it fails.
    of_method = [name for name in values.dims if name != "classifier"]
    needs_score &= values.notnull().any(of_method) | ~is_ok.any(of_method)

    majority = majority_scores(dataset).get(metric, xr.DataArray(np.nan))
    took_majority = needs_score & majority.notnull()
    worst = _worst(values, higher_is_better)
    # Where the metric is undefined for all, as AUC is on one class, a failure hides nothing.
    methods = set(values.dims) & {"classifier"}
    is_undefined = is_ok.any(methods) & values.isnull().all(methods)
    took_worst = needs_score & ~took_majority & ~is_undefined & worst.notnull()

    values = values.where(~took_majority, majority).where(~took_worst, worst)
    is_settled = took_majority | took_worst | (needs_score & is_undefined)
    filled = dataset.assign({metric: values, "status": dataset["status"].where(~is_settled, "ok")})
    return Filled(filled, took_majority, took_worst)


def _spoilt_by_failure(dataset: xr.Dataset, values: xr.DataArray) -> xr.DataArray:
    """Mark the failed cells, and the folds that could not be pooled because one of them failed."""
    is_failed = dataset["status"] == "failed"
    if FOLD not in values.dims:
        return is_failed
    pooling = [name for name, scheme in all_schemes().items() if scheme.pools_folds]
    lacks_value = (dataset["status"] == "ok") & values.isnull()
    return is_failed | (lacks_value & is_failed.any(FOLD) & scheme_names(dataset).isin(pooling))


def _worst(values: xr.DataArray, higher_is_better: bool | None) -> xr.DataArray:
    """Find the worst score of any method on any split, at each point of the grid."""
    if higher_is_better is None:
        return xr.DataArray(np.nan)
    dimensions = set(values.dims) & {"classifier", "repetition", FOLD}
    return values.min(dimensions) if higher_is_better else values.max(dimensions)
