"""The score of `majority`: the floor that a method must beat before a table calls it best."""

from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from ...labels import MAJORITY
from ..majority import with_majority
from ..stats.scores import Scores
from ..stats.statistics import Doubles, data_entries, is_averaged, metric_entries, summary
from .table import is_cost

_ROUNDING = 1e-11
_STANDARD_SCORES = ("accuracy", "balanced_accuracy", "log_loss")


def with_named(dataset: xr.Dataset, *methods: str | None) -> xr.Dataset:
    """Add `majority` if it is among these names, since tables show it beside the methods."""
    is_named = MAJORITY in (str(method).lower() for method in methods)
    return with_majority(dataset) if is_named else dataset


def floor_by_point(dataset: xr.Dataset, metric: str) -> Doubles:
    """Give the mean of `majority` at each point of the grid, or a single NaN if it has none."""
    dataset = with_majority(dataset)
    if is_cost(metric) or MAJORITY not in np.ravel(dataset["classifier"]).tolist():
        return np.array([np.nan])
    if is_averaged(dataset, metric):
        dataset = dataset[[metric]].expand_dims(repetition=[0])
    return np.asarray(summary(dataset, metric).loc[[MAJORITY], "mean"], float)


def describe_unknown_floor(dataset: xr.Dataset, metric: str) -> list[str]:
    """Give a sentence if a study's results have a score where `majority` has none."""
    entry = metric_entries(dataset).get(metric)
    scores_predictions = metric in _STANDARD_SCORES if entry is None else not entry.of_model
    if not scores_predictions or not data_entries(dataset) or is_averaged(dataset, metric):
        return []
    has_score = summary(dataset, metric)["mean"].notna().to_numpy()
    is_unknown = np.isnan(np.resize(floor_by_point(dataset, metric), len(has_score)))[has_score]
    if not is_unknown.any():
        return []
    where = "" if is_unknown.all() else " everywhere"
    return [
        f"The score of majority, which ignores the features, is not known{where}, so the best may "
        "be no better than that"
    ]


def floor_of_ranks(dataset: xr.Dataset, metric: str, scores: Scores) -> float:
    """Give the mean of `majority` over the data sets that are ranked."""
    ranked = dataset.sel(dataset=list(scores.values.index))
    return float(floor_by_point(ranked, metric).mean())


def clears(means: Any, floor: Any, higher_is_better: bool | None) -> Any:
    """Say which means beat the floor by more than rounding. All do where it is unknown."""
    lead = means - floor if higher_is_better else floor - means
    return pd.isna(floor) | (lead > _ROUNDING)
