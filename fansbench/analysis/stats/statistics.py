"""Summaries over `repetition` and `fold`. docs/results.md has the formulas."""

import json
import math
import warnings
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import NDArray

from ...errors import InputError, unknown
from ...labels import DICT_KEYS, FOLD, SCHEME, SPLIT_ID, list_some
from ...metrics.names import COVERED, SELECTION_DIRECTIONS, SIGNED_ERROR
from ...resampling.schemes import scheme_named
from ...resampling.schemes.base import Scheme
from ...resampling.schemes.hold_out import HoldOut
from ...store.definition import DataEntry, MetricEntry
from ...store.folder import definition_of

Doubles = NDArray[np.float64]

MEASURES = ("bias", "empirical_se", "rmse", "coverage")  # of the coefficients' estimates


def data_entries(dataset: xr.Dataset) -> dict[str, DataEntry]:
    """Give what the study says of its data sets. Published figures have no study."""
    study = definition_of(dataset)
    return study.data if study else {}


def metric_entries(dataset: xr.Dataset) -> dict[str, MetricEntry]:
    """Give what the study says of its further metrics."""
    study = definition_of(dataset)
    return study.metrics if study else {}


def metric_behind(dataset: xr.Dataset, variable: str) -> MetricEntry | None:
    """Find the study's metric that gave a variable, as its value or under a key of its dict."""
    metric_of_key = json.loads(dataset.attrs.get(DICT_KEYS, "{}"))
    return metric_entries(dataset).get(metric_of_key.get(variable, variable))


def select(dataset: xr.Dataset, labels: Mapping[Any, Any]) -> xr.Dataset:
    """Select by lists of labels. xarray's `sel` would take a list of True and False for a mask."""
    indexes = dataset.indexes
    return dataset.isel({name: indexes[name].get_indexer(labels[name]) for name in labels})


def marked(dataset: xr.Dataset, coordinate: str) -> xr.DataArray:
    """Read a coordinate of true and false, which a Dataset lacks if it would all be false."""
    return dataset[coordinate] if coordinate in dataset.coords else xr.DataArray(False)


def own_metrics(dataset: xr.Dataset, built_in: str) -> list[str]:
    """List the names under which the study asked for one of fansbench's own metrics."""
    entries = metric_entries(dataset)
    return [name for name, entry in entries.items() if str(entry.written).lower() == built_in]


def direction_of_key(dataset: xr.Dataset, variable: str) -> bool | None:
    """Say whether higher is better in a variable from a metric's dict. Only our own are known."""
    for name in own_metrics(dataset, "selection"):
        for key, higher_is_better in SELECTION_DIRECTIONS.items():
            if variable in (key, f"{name}_{key}"):
                return higher_is_better
    return None


def variables_of_cells(dataset: xr.Dataset) -> list[str]:
    """List the variables that have one number for each cell, and not one for each coefficient."""
    names = [str(name) for name in dataset.data_vars if name != "status"]
    if own_metrics(dataset, "coefficient_error"):
        return [name for name in names if name not in (SIGNED_ERROR, COVERED)]
    return names


def varying(dataset: xr.Dataset) -> list[str]:
    """List the grid's dimensions that have more than one value."""
    sizes = next(iter(dataset.data_vars.values())).sizes
    not_of_grid = ("classifier", *split_dimensions(dataset))
    return [str(name) for name, size in sizes.items() if size > 1 and name not in not_of_grid]


def data_label(dataset: xr.Dataset, place: dict[str, Any]) -> str:
    """Give the label of the data set at a place, or "" if the study has only one."""
    selected = np.ravel(dataset["dataset"].values)[0] if "dataset" in dataset.coords else ""
    return str(place.get("dataset", selected))


def is_averaged(dataset: xr.Dataset, metric: str) -> bool:
    """Say whether a metric has no repetitions, as published figures have none."""
    values = dataset.get(metric)
    return values is not None and "repetition" not in (*values.dims, *values.coords)


def has_folds(dataset: xr.Dataset) -> bool:
    return FOLD in dataset.dims


def split_dimensions(dataset: xr.Dataset) -> list[str]:
    return ["repetition", FOLD] if has_folds(dataset) else ["repetition"]


def check_metric(dataset: xr.Dataset, metric: str) -> None:
    metrics = [name for name in dataset.data_vars if name != "status"]
    if metric not in metrics and metric in MEASURES and SIGNED_ERROR in metrics:
        raise InputError(
            f"{metric} is a measure of all repetitions together, so it has no mean, test or best "
            f"method. For its value and Monte Carlo error, see ds.fans.performance(), or "
            f"`fansbench show --metric {metric}`."
        )
    if metric not in metrics:
        raise InputError(f"{unknown('metric', metric, metrics)} `fansbench score` adds others.")


def check_same_rows(values: xr.DataArray) -> None:
    """Refuse to pair the methods' values where they are known to come from different rows."""
    # A fold that was selected before xr.concat becomes a coordinate along the methods.
    for name in (SPLIT_ID, FOLD):
        if name not in values.coords or "classifier" not in values[name].dims:
            continue
        ids = values[name].where(values.notnull())
        differs = ids > ids.min("classifier")
        if differs.any():
            methods = list_some(values["classifier"].values.tolist())
            raise InputError(
                f"The results of {methods} were not all made on the same rows, so they cannot be "
                "paired. Run them with the same data, seed and resampling, as in one study."
            )


def by_split(dataset: xr.Dataset, metric: str) -> xr.DataArray:
    """Give a metric with `classifier` first, and `repetition` and any `fold` last.

    A repetition with an unfinished fold is NaN, since its other folds would bias the mean.
    """
    check_metric(dataset, metric)
    values = dataset[metric]
    for name in split_dimensions(dataset):
        if values.sizes.get(name) == 0:
            raise InputError(f"No {name} is selected.")
    check_each_counts_once(values)
    if has_folds(dataset) and "status" in dataset:
        values = values.where(dataset["status"].isin(["ok", "skipped"]).all(FOLD))
    return _arranged(dataset, values)


def check_each_counts_once(values: xr.DataArray) -> None:
    """Refuse the copies that `xr.concat` makes of runs that overlap."""
    for name in ("classifier", FOLD):
        labels = values.indexes.get(name, pd.Index([]))
        if labels.has_duplicates:
            repeated = labels[labels.duplicated()].tolist()[0]
            raise InputError(f"The {name} {repeated!r} is there twice.")
    if SPLIT_ID in values.coords and "repetition" in values[SPLIT_ID].dims:
        ids = np.sort(values[SPLIT_ID].variable.transpose(..., "repetition").values)
        if (np.diff(ids) == 0).any():
            raise InputError(
                "Some repetitions are there twice, and would count as new ones. Keep each once, "
                "or run more repetitions into one folder."
            )


def _arranged(dataset: xr.Dataset, values: xr.DataArray) -> xr.DataArray:
    """Order the dimensions, and bring back those that `.sel` took away."""
    if "repetition" not in (*values.dims, *values.coords):
        raise InputError(
            "These results have no 'repetition': select with .sel, but do not average."
        )
    selected = [name for name in ("classifier", "repetition") if name not in values.dims]
    return values.expand_dims(selected).transpose("classifier", ..., *split_dimensions(dataset))


def values_of(dataset: xr.Dataset, metric: str) -> xr.DataArray:
    """Give a metric's mean over any folds, with `classifier` first and `repetition` last."""
    values = by_split(dataset, metric)
    return values.mean(FOLD) if has_folds(dataset) else values


def as_rows(dataset: xr.Dataset, values: xr.DataArray) -> tuple[pd.Index, Doubles]:
    """Reshape to rows × repetitions × folds. A row is one point of the other dimensions."""
    names = [name for name in values.dims if name not in split_dimensions(dataset)]
    levels = [values[name].values for name in names]
    index: pd.Index = pd.RangeIndex(1)
    if len(names) == 1:
        index = pd.Index(levels[0], name=names[0])
    elif names:
        index = pd.MultiIndex.from_product(levels, names=names)
    folds = dataset.sizes[FOLD] if has_folds(dataset) else 1
    return index, values.values.reshape(len(index), values.sizes["repetition"], folds)


def by_entry(dataset: xr.Dataset, values: xr.DataArray, of_splits: xr.DataArray) -> NDArray[Any]:
    """Arrange another variable as `as_rows` arranges `values`, repeating it where it must."""
    broadcast = of_splits.variable.set_dims(dict(values.sizes))
    return as_rows(dataset, values.copy(data=broadcast.values))[1]


def of_each_row(
    dataset: xr.Dataset, values: xr.DataArray, coordinate: xr.DataArray
) -> NDArray[Any]:
    """Give a coordinate's value in each of the rows that `as_rows` makes of `values`."""
    first_split = values.isel(dict.fromkeys(split_dimensions(dataset), 0), drop=True)
    return np.ravel(coordinate.variable.set_dims(dict(first_split.sizes)).values)


def scheme_names(dataset: xr.Dataset) -> xr.DataArray:
    """Give the coordinate of schemes, which a study of hold-outs alone leaves out."""
    return dataset[SCHEME] if SCHEME in dataset.coords else xr.DataArray(HoldOut.name)


def schemes_of_rows(dataset: xr.Dataset, values: xr.DataArray) -> list[Scheme]:
    return [scheme_named(name) for name in of_each_row(dataset, values, scheme_names(dataset))]


def summary(dataset: xr.Dataset, metric: str) -> pd.DataFrame:
    """Summarise a metric over the repetitions, or over the folds where there is only one."""
    values = by_split(dataset, metric)
    index, rows = as_rows(dataset, values)
    # Rows may have no values, or infinite ones.
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        repetitions = pd.DataFrame(np.nanmean(rows, axis=2), index)
        n = repetitions.count(axis=1)
        mean = repetitions.mean(axis=1)
        sd = repetitions.std(axis=1)
        se = sd / np.sqrt(n)
        median = repetitions.median(axis=1)
        if has_folds(dataset):
            folds = pd.DataFrame(rows.reshape(len(index), math.prod(rows.shape[1:])), index)
            is_pooled = np.array([s.pools_folds for s in schemes_of_rows(dataset, values)], bool)
            # A pooled metric is only repeated along the folds, so it has no spread.
            sd_of_folds = folds.std(axis=1).mask(is_pooled & (folds.nunique(axis=1) == 1))
            sd = sd.mask(n == 1, sd_of_folds)
            median = median.mask((n == 1) & ~is_pooled, folds.median(axis=1))
    return pd.DataFrame({"mean": mean, "sd": sd, "se": se, "median": median, "n": n})


def count_not_finite(dataset: xr.Dataset, metric: str) -> int:
    """Count the finished cells without a finite value, of the methods that have the metric."""
    check_metric(dataset, metric)
    values = _arranged(dataset, dataset[metric])
    finished = dataset["status"] == "ok" if "status" in dataset else values.notnull()
    has_metric = values.notnull().any(values.dims[1:])
    return int((finished & has_metric & ~np.isfinite(values)).sum())


def places(index: pd.Index) -> Iterator[dict[str, Any]]:
    """Give each entry of an index as a label for each dimension."""
    for entry in index:
        labels = entry if isinstance(index, pd.MultiIndex) else (entry,)
        yield {str(name): label for name, label in zip(index.names, labels, strict=True) if name}


def by_point(table: pd.DataFrame) -> Iterator[tuple[dict[str, Any], dict[Any, Any]]]:
    """Give each row of a summary or a comparison, after its place in the grid."""
    return zip(places(table.index), table.to_dict("records"), strict=True)


def wilson_interval(share: Any, quantile: float, n_trials: Any) -> tuple[Any, Any]:
    """Give Wilson's interval for a share of so many trials, or for arrays of both."""
    prior = quantile**2 / n_trials
    centre = (share + prior / 2) / (1 + prior)
    half_width = np.sqrt(prior * share * (1 - share) + prior**2 / 4) / (1 + prior)
    return centre - half_width, centre + half_width
