"""Shows the score of `majority` beside the methods', and gives it to the cells that failed."""

from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from ..labels import CHOSEN, MAJORITY, SPLIT_ID, TIMED_ON
from ..store.results.majority import majority_scores, shared_by_methods
from .stats.failures import fill_failures
from .stats.scores import known_direction


def with_majority(dataset: xr.Dataset) -> xr.Dataset:
    """Add the classifier `majority` at the end, unless it is there or none of its scores is known.

    Its cells are "pending" where its score is unknown. It has no times, and no kept predictions.
    """
    if "classifier" not in dataset.coords or MAJORITY in np.ravel(dataset["classifier"]).tolist():
        return dataset
    scores = majority_scores(dataset)
    if not scores:
        return dataset

    methods = dataset if "classifier" in dataset.dims else dataset.expand_dims("classifier")
    majority = methods.isel(classifier=[0]).assign_coords(classifier=np.array([MAJORITY], object))
    replaced: dict[Any, Any] = {name: scores.get(name, np.nan) for name in methods.data_vars}
    replaced[CHOSEN] = ""
    replaced[TIMED_ON] = ""
    replaced[SPLIT_ID] = shared_by_methods(methods[SPLIT_ID])
    if "status" in methods:
        is_known = scores.notnull().to_dataarray().any("variable")
        is_skipped = (methods["status"] == "skipped").all("classifier")
        replaced["status"] = xr.where(is_known, "ok", xr.where(is_skipped, "skipped", "pending"))
    for name, values in replaced.items():
        if name in majority.variables and "classifier" in majority[name].dims:
            majority[name] = xr.DataArray(values).variable.set_dims(dict(majority[name].sizes))
    joined = xr.concat(
        [methods, majority], "classifier", data_vars="minimal", coords="minimal", compat="override"
    )
    joined.encoding = dict(dataset.encoding)
    return joined


def with_failures_filled(
    dataset: xr.Dataset, metric: str, higher_is_better: bool | None = None
) -> xr.Dataset:
    """Give failed cells the score of `majority` in one metric, and count them as ok.

    Where that is unknown they take the worst score on their data, if it is known which is worst.
    """
    if higher_is_better is None:
        higher_is_better = known_direction(dataset, metric)
    return fill_failures(dataset, metric, higher_is_better).dataset


def failed_share(dataset: xr.Dataset) -> pd.Series:
    """Give the share of each method's finished cells that failed."""
    methods = pd.Index(np.ravel(dataset["classifier"]), name="classifier")
    if "status" not in dataset:
        return pd.Series(0.0, methods, name="failed")
    status = dataset["status"]
    others = [name for name in status.dims if name != "classifier"]
    failed = (status == "failed").sum(others)
    finished = failed + (status == "ok").sum(others)
    return pd.Series(np.ravel(failed / finished.clip(min=1)), methods, name="failed")
