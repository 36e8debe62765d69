"""Gives each method one score on each data set, which ranks and their tests start from."""

from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from ...errors import InputError
from ...labels import (
    COPIED,
    DICT_KEYS,
    FOLD,
    TIMES,
    VARIABLES,
    counted,
    direction_of,
    is_in_percent,
    is_time,
    list_some,
)
from ..tables.losses import own_name
from .failures import fill_failures
from .statistics import (
    Doubles,
    check_each_counts_once,
    check_metric,
    check_same_rows,
    data_entries,
    direction_of_key,
    marked,
    metric_behind,
    metric_entries,
)

_DIMENSIONS = ["classifier", "dataset", "repetition", FOLD]
_LEFT_OUT = "Left out for every method, since those in brackets have no result there"
_COPIED = "Left out for every method, for its copied rows"
_ON_FEWER_SPLITS = "Ranked only on the splits on which those in brackets have results too"
_TOOK_MAJORITY = (
    "Those in brackets failed on some or all splits, and take majority's score on those"
)
_TOOK_WORST = "Those in brackets failed where majority has no {}, and take the worst of any method"


class Scores(NamedTuple):
    """The mean of a metric, for each data set and method."""

    values: pd.DataFrame  # data sets by methods, with none missing
    higher_is_better: bool
    remarks: list[str]  # what was left out, and what failed
    precision: float  # relative: scores that are closer differ by rounding alone
    failed: pd.DataFrame  # shaped as `values`: true where failed cells were given a score
    is_last: pd.DataFrame  # true where all cells took the worst score, which must not be a tie
    point: dict[str, Any]  # the one value of each other dimension, such as the budget

    @property
    def data_set_count(self) -> str:
        """Their number with its noun, as in "3 data sets"."""
        return counted(len(self.values), "data set")

    @property
    def merits(self) -> Doubles:
        """The values, with the sign that makes higher better, and with the last places lowest."""
        sign = 1 if self.higher_is_better else -1
        return np.where(self.is_last, -np.inf, sign * self.values.to_numpy(float))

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
    if DICT_KEYS in dataset.attrs:
        may_be_key_of_dict = metric_behind(dataset, metric) is not None
    else:  # an earlier format does not say
        may_be_key_of_dict = any(entry.of_model for entry in metrics.values())
    if may_be_key_of_dict and metric not in (*VARIABLES, *TIMES):
        return direction_of_key(dataset, metric)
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
    """Average a metric over those splits of each data set on which every method has a result.

    A failed cell has one: see `fill_failures`.
    """
    higher_is_better = direction(dataset, metric, higher_is_better)
    precision = max(1e-11, 4 * float(np.finfo(_by_split(dataset[metric]).dtype).eps))
    check_each_counts_once(dataset[metric])
    dataset, took_majority, took_worst = fill_failures(dataset, metric, higher_is_better)
    values = _by_split(dataset[metric])
    remarks = []

    has_metric = values.notnull().any(values.dims[1:])
    if not has_metric.all():
        unranked = values["classifier"].values[~has_metric].tolist()
        remarks.append(f"Not ranked, for lack of any {own_name(metric)}: {list_some(unranked)}.")
    values = values[has_metric].astype(float)
    _check_one_unit(values, metric)
    check_same_rows(values)

    is_missing = values.isnull() & values.notnull().any("classifier")
    if "status" in dataset and set(dataset["status"].dims) == set(dataset[metric].dims):
        # As in a summary, an unfinished fold takes its whole repetition.
        status = _by_split(dataset["status"])[has_metric]
        is_missing |= status.isin(["failed", "pending"]).any(FOLD)
    on_shared_splits = values.where(~is_missing.any("classifier"))
    means: Any = on_shared_splits.mean(FOLD).mean("repetition").to_pandas().T
    is_ranked = means.notna().all(axis=1)

    splits = ["repetition", FOLD]
    is_incomplete: Any = (is_missing.any(splits) | values.isnull().all(splits)).to_pandas().T
    remarks += _name_methods(_LEFT_OUT, is_incomplete[~is_ranked])
    remarks += _name_methods(_ON_FEWER_SPLITS, is_incomplete[is_ranked])
    if not is_time(metric) and (copied := _labels_with_copied_rows(dataset)):
        if len(copied) == len(means):
            raise InputError("There are no ranks, since every data set has copied rows.")
        remarks.append(f"{_COPIED}: {list_some(copied)}.")
        is_ranked &= ~is_ranked.index.isin(copied)
    if means.shape[1] < 2 or not is_ranked.any():
        raise InputError(" ".join(["Ranks need two methods with results on a data set.", *remarks]))

    means = means[is_ranked]
    for *earlier, latest in _labels_of_one_table(dataset, means.index):
        remarks.append(f"{list_some(earlier)} and {latest} are one table, which counts once.")
        means = means.drop(earlier)

    def on_any_ranked_split(marked: xr.DataArray) -> pd.DataFrame:
        found: Any = (_by_split(marked) > 0)[has_metric] & on_shared_splits.notnull()
        return pd.DataFrame(found.any(splits).to_pandas().T.loc[means.index])

    remarks += _name_methods(_TOOK_MAJORITY, on_any_ranked_split(took_majority))
    remarks += _name_methods(_TOOK_WORST.format(own_name(metric)), on_any_ranked_split(took_worst))
    failed = on_any_ranked_split(took_majority | took_worst)
    is_last = ~on_any_ranked_split(~took_worst)
    others = [str(name) for name in dataset[metric].dims if name not in _DIMENSIONS]
    point = {name: dataset[name].item() for name in others}
    return Scores(means, higher_is_better, remarks, precision, failed, is_last, point)


def _name_methods(opening: str, is_marked: pd.DataFrame) -> list[str]:
    """List the data sets on which any methods are marked, each with those methods."""
    listed = [
        f"{label} ({list_some(list(row.index[row]))})"
        for label, row in is_marked.iterrows()
        if row.any()
    ]
    return [f"{opening}: {'; '.join(listed)}."] if listed else []


def _check_one_unit(values: xr.DataArray, metric: str) -> None:
    """Refuse published figures in percent beside our fractions, as they would win everywhere."""
    is_percent = is_in_percent(values, metric).any(values.dims[1:])
    if is_percent.any() and not is_percent.all():
        methods = list_some(values["classifier"].values[is_percent].tolist())
        raise InputError(f"The {metric} of {methods} is in percent, and that of the others is not.")


def _by_split(values: xr.DataArray) -> xr.DataArray:
    """Give a variable by classifier, data set, repetition and fold, and by nothing else."""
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


def _labels_with_copied_rows(dataset: xr.Dataset) -> list[str]:
    is_copied = marked(dataset, COPIED).broadcast_like(dataset["dataset"])
    is_copied = is_copied.any([name for name in is_copied.dims if name != "dataset"])
    return list(dataset["dataset"].values[is_copied.values].tolist())


def _labels_of_one_table(dataset: xr.Dataset, labels: pd.Index) -> list[list[str]]:
    """Find the tables that have several of these labels."""
    labels_by_table = defaultdict(list)
    for label, entry in data_entries(dataset).items():
        if label in labels and entry.digest:
            labels_by_table[entry.digest].append(label)
    return [shared for shared in labels_by_table.values() if len(shared) > 1]
