"""Gives each method one score on each data set, which ranks and their tests start from."""

from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from ...errors import InputError
from ...labels import FOLD, TIMES, VARIABLES, direction_of, list_some
from ..tables.table import too_large_for_a_fraction
from .statistics import (
    Doubles,
    check_each_counts_once,
    check_metric,
    check_same_rows,
    data_entries,
    metric_entries,
)

_DIMENSIONS = ["classifier", "dataset", "repetition", FOLD]
_LEFT_OUT = "Left out for every method, since those in brackets have no result there"
_ON_FEWER_SPLITS = "Ranked only on the splits on which those in brackets have results too"


class Scores(NamedTuple):
    """The mean of a metric, for each data set and method."""

    values: pd.DataFrame  # data sets by methods, with none missing
    higher_is_better: bool
    remarks: list[str]  # what was left out
    precision: float  # relative: scores that are closer differ by rounding alone

    @property
    def merits(self) -> Doubles:
        """The values, with the sign that makes higher better."""
        sign = 1 if self.higher_is_better else -1
        return np.asarray(sign * self.values.to_numpy(float))

    @property
    def tolerances(self) -> Doubles:
        """The largest difference that is a tie, for each data set."""
        sizes = np.where(np.isfinite(self.merits), abs(self.merits), 0)
        return np.asarray(self.precision * sizes.max(axis=1))


def known_direction(dataset: xr.Dataset, metric: str) -> bool | None:
    """Say whether higher is better, if that is known. A user's function's name says nothing."""
    metrics = metric_entries(dataset)
    if metric in metrics:
        return metrics[metric].higher_is_better
    may_be_key_of_dict = any(entry.of_model for entry in metrics.values())
    if may_be_key_of_dict and metric not in (*VARIABLES, *TIMES):
        return None
    return direction_of(metric)


def direction(dataset: xr.Dataset, metric: str, higher_is_better: bool | None) -> bool:
    """Say whether higher is better, as the user says or as is known."""
    check_metric(dataset, metric)
    if not isinstance(higher_is_better, bool | np.bool_ | None):
        raise InputError(f"higher_is_better must be true or false, not {higher_is_better!r}.")
    if higher_is_better is None:
        higher_is_better = known_direction(dataset, metric)
    if higher_is_better is None:
        raise InputError(
            f"Is a higher {metric} better? Say so with higher_is_better=True or False "
            "(--higher-is-better or --lower-is-better)."
        )
    return bool(higher_is_better)


def scores_of(dataset: xr.Dataset, metric: str, higher_is_better: bool | None) -> Scores:
    """Average a metric over those splits of each data set on which every method has a result."""
    higher_is_better = direction(dataset, metric, higher_is_better)
    values = _by_split(dataset, metric)
    check_each_counts_once(dataset[metric])
    precision = max(1e-11, 4 * float(np.finfo(values.dtype).eps))
    remarks = []

    has_metric = values.notnull().any(values.dims[1:])
    if not has_metric.all():
        unranked = values["classifier"].values[~has_metric].tolist()
        remarks.append(f"Not ranked, for lack of any {metric}: {list_some(unranked)}.")
    values = values[has_metric].astype(float)
    _check_one_unit(values, metric)
    check_same_rows(values)

    is_missing = values.isnull() & values.notnull().any("classifier")
    if "status" in dataset and set(dataset["status"].dims) == set(dataset[metric].dims):
        # As in a summary, an unfinished fold takes its whole repetition.
        status = _by_split(dataset, "status")[has_metric]
        is_missing |= status.isin(["failed", "pending"]).any(FOLD)
    on_shared_splits = values.where(~is_missing.any("classifier"))
    means: Any = on_shared_splits.mean(FOLD).mean("repetition").to_pandas().T
    is_ranked = means.notna().all(axis=1)

    splits = ["repetition", FOLD]
    is_incomplete: Any = (is_missing.any(splits) | values.isnull().all(splits)).to_pandas().T
    remarks += _name_incomplete(_LEFT_OUT, is_incomplete[~is_ranked])
    remarks += _name_incomplete(
        _ON_FEWER_SPLITS, is_incomplete[is_ranked & is_incomplete.any(axis=1)]
    )
    if means.shape[1] < 2 or not is_ranked.any():
        raise InputError(" ".join(["Ranks need two methods with results on a data set.", *remarks]))

    means = means[is_ranked]
    for *earlier, latest in _labels_of_one_table(dataset, means.index):
        remarks.append(f"{list_some(earlier)} and {latest} are one table, which counts once.")
        means = means.drop(earlier)
    return Scores(means, higher_is_better, remarks, precision)


def _name_incomplete(opening: str, is_incomplete: pd.DataFrame) -> list[str]:
    """List these data sets, if there are any, each with the methods that lack results there."""
    listed = [
        f"{label} ({list_some(list(row.index[row]))})" for label, row in is_incomplete.iterrows()
    ]
    return [f"{opening}: {'; '.join(listed)}."] if listed else []


def _check_one_unit(values: xr.DataArray, metric: str) -> None:
    """Refuse published figures in percent beside our fractions, as they would win everywhere."""
    is_percent = too_large_for_a_fraction(values, metric).any(values.dims[1:])
    if is_percent.any() and not is_percent.all():
        methods = list_some(values["classifier"].values[is_percent].tolist())
        raise InputError(f"The {metric} of {methods} is in percent, and that of the others is not.")


def _by_split(dataset: xr.Dataset, name: str) -> xr.DataArray:
    """Give a variable by classifier, data set, repetition and fold, and by nothing else."""
    values = dataset[name]
    for dimension in ("classifier", "dataset"):
        if dimension not in values.dims:
            raise InputError(
                "Ranks compare methods over several data sets, and these results have no "
                f"dimension {dimension!r}. On one data set, use compare."
            )
        labels = pd.Index(values[dimension].values)
        if labels.has_duplicates:
            raise InputError(f"The {dimension} {labels[labels.duplicated()][0]!r} is there twice.")
    for dimension in sorted(set(map(str, values.dims)) - set(_DIMENSIONS)):
        if values.sizes[dimension] > 1:
            example = f"{dimension}={values[dimension].values.tolist()[0]!r}"
            raise InputError(
                f"The values of {dimension} are not data sets. Select one first, as in "
                f".sel({example}) or --sel {example}."
            )
        values = values.isel({dimension: 0}, drop=True)
    if values.dtype.kind in "iub":
        values = values.astype(float)
    absent = [dimension for dimension in _DIMENSIONS if dimension not in values.dims]
    return values.expand_dims(absent).transpose(*_DIMENSIONS)


def _labels_of_one_table(dataset: xr.Dataset, labels: pd.Index) -> list[list[str]]:
    """Find the tables that have several of these labels."""
    labels_by_table = defaultdict(list)
    for label, entry in data_entries(dataset).items():
        if label in labels and entry.digest:
            labels_by_table[entry.digest].append(label)
    return [shared for shared in labels_by_table.values() if len(shared) > 1]
