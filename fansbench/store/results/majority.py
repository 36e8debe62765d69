"""Gathers the scores of `majority` on each split, and keeps them in an attribute of the Dataset.

As a variable they would count as metrics. As coordinates they would keep `xr.concat` from joining
runs with different metrics. The attribute is a table by `split_id` and fold, so a selection finds
its own scores, and never those of other rows.
"""

import json
from collections import defaultdict
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import NDArray

from ...labels import FOLD, MAJORITY, SPLIT_ID, is_in_percent
from ...metrics.names import PERFECT, split_point
from ..definition import Definition
from ..record import Record
from .cells import Grid, Index
from .majority_points import along_grid
from .sampling import data_dimensions

_TRAINING_COUNTS = "training.counts"  # a column beside the metrics, whose names have no dot


class MajorityScores:
    """Arrays with an entry for each split of each data point."""

    def __init__(self, definition: Definition) -> None:
        names = {*data_dimensions(definition), "repetition", FOLD}
        grid = Grid({name: v for name, v in definition.dimensions.items() if name in names})
        self._definition = definition
        self._grid = grid
        self._values = defaultdict[str, NDArray[np.float64]](lambda: np.full(grid.shape, np.nan))
        self._training_counts = np.full(grid.shape, None)
        # For each split of an earlier format, a record that has a prediction.
        self.uncounted: dict[tuple[Any, ...], Record] = {}

    def add(self, record: Record) -> None:
        for at in self._definition.places_of(record.at):
            self._add_at(record, self._grid.index(at))

    def _add_at(self, record: Record, index: Index) -> None:
        if record.training_counts:
            self._training_counts[*index, ...].fill(record.training_counts)
        elif record.prediction_place:
            self.uncounted[tuple(map(record.at.get, self._grid.dimensions))] = record
        for name, value in record.majority.items():
            if split_point(name)[0] in record.values:  # or the metric was discarded
                self._values[name][index] = value

    def training_counts(self, at: dict[str, Any]) -> list[tuple[int, ...]]:
        """Give the training rows' class counts in the splits at these labels, where known."""
        index = self._grid.index(self._definition.places_of(at)[0])
        position: list[Any] = [0 if isinstance(i, slice) else i for i in index]
        if FOLD in self._grid.dimensions and FOLD not in at:
            position.pop()
        return list(filter(None, self._training_counts[*position, ...].flat))

    def add_to(self, dataset: xr.Dataset) -> xr.Dataset:
        """Give the run's Dataset with the scores of the splits on which it has finished cells."""
        dimensions = list(self._grid.dimensions)
        status = dataset["status"]
        is_finished = (status == "ok") | (status == "failed")
        is_shown = is_finished.any(set(status.dims) - set(dimensions)).variable
        columns = {name: self._values[name] for name in sorted(self._values)}
        columns[_TRAINING_COUNTS] = self._training_counts
        scores = xr.Dataset({name: (dimensions, values) for name, values in columns.items()})
        return with_majority_scores(dataset, scores.where(is_shown))


def with_majority_scores(dataset: xr.Dataset, scores: xr.Dataset) -> xr.Dataset:
    """Add or replace some metrics of `majority`. `scores` lie over the Dataset's splits."""
    ids, folds = _keys(dataset)
    columns = {
        name: values.variable.set_dims(ids.sizes).values.ravel() for name, values in scores.items()
    }
    # One table under two labels has one id, and yet may have two positive classes.
    by_split = pd.DataFrame(columns, _index(ids, folds)).groupby(level=[SPLIT_ID, FOLD])
    table = by_split.first().where(by_split.nunique() == 1)
    if MAJORITY in dataset.attrs:
        earlier = _parse_table(dataset.attrs[MAJORITY])
        metrics = {split_point(name)[0] for name in table.columns}
        replaced = [name for name in earlier.columns if split_point(name)[0] in metrics]
        table = earlier.drop(columns=replaced).join(table, how="outer")
    table = table.dropna(how="all")
    if table.empty:
        return dataset
    text = json.dumps(table.reset_index().to_dict("list"), separators=(",", ":"))
    return dataset.assign_attrs({MAJORITY: text})


def majority_scores(dataset: xr.Dataset) -> xr.Dataset:
    """Look up the scores of `majority` on the splits of a Dataset, or of any selection from it."""
    found = along_grid(_look_up(dataset), dataset)
    found = found[[name for name in found if name in dataset.data_vars]].astype(float)
    rescaled = [name for name in found if _was_made_percent(dataset, str(name))]
    return found.assign({name: 100 * found[name] for name in rescaled})


def _was_made_percent(dataset: xr.Dataset, metric: str) -> bool:
    """Say whether the user multiplied a share by 100, which their function did not do itself."""
    if not is_in_percent(dataset[metric], metric).any():
        return False
    perfect = perfect_scores(dataset).get(metric, xr.DataArray(1))
    return bool(np.isclose(perfect, 1).any())


def perfect_scores(dataset: xr.Dataset) -> xr.Dataset:
    """Look up the scores of a perfect prediction, in the metrics that were given as functions."""
    columns = _look_up(dataset)
    of_perfect = [name for name in columns if PERFECT in split_point(str(name))[1]]
    return along_grid(columns[of_perfect], dataset.assign_coords({PERFECT: True})).astype(float)


def training_counts(dataset: xr.Dataset) -> xr.DataArray:
    """Look up the class counts of each split's training rows: a tuple, or None where unknown."""
    counts = _look_up(dataset).get(_TRAINING_COUNTS, xr.DataArray(None))
    tuples = [tuple(entry) if isinstance(entry, list) else None for entry in counts.values.flat]
    return counts.copy(data=np.fromiter(tuples, object).reshape(counts.shape))


def _look_up(dataset: xr.Dataset) -> xr.Dataset:
    """Give each column that is known on some of the Dataset's splits."""
    if MAJORITY not in dataset.attrs or SPLIT_ID not in dataset.coords:
        return xr.Dataset()
    table = _parse_table(dataset.attrs[MAJORITY])
    if FOLD not in dataset.coords and table.index.get_level_values(FOLD).any():
        return xr.Dataset()  # the folds were averaged, or their coordinate was dropped
    ids, folds = _keys(dataset)
    found = table.reindex(_index(ids, folds)).dropna(axis=1, how="all")
    return xr.Dataset(
        {name: (ids.dims, column.to_numpy().reshape(ids.shape)) for name, column in found.items()}
    )


def shared_by_methods(coordinate: xr.DataArray) -> xr.DataArray:
    """Give the number that all methods have at each place, or NaN where joined runs differ."""
    coordinate = xr.DataArray(coordinate.variable.to_base_variable())
    if "classifier" not in coordinate.dims:
        return coordinate
    largest = coordinate.max("classifier")
    return largest.where(largest == coordinate.min("classifier"))


def _keys(dataset: xr.Dataset) -> tuple[xr.DataArray, xr.DataArray]:
    """Give the id and the fold of each of the Dataset's splits."""
    folds = dataset.coords.get(FOLD, xr.DataArray(0))
    return xr.broadcast(shared_by_methods(dataset[SPLIT_ID]), shared_by_methods(folds))


def _index(*keys: xr.DataArray) -> pd.MultiIndex:
    return pd.MultiIndex.from_arrays([key.values.ravel() for key in keys], names=[SPLIT_ID, FOLD])


@lru_cache(4)  # a report asks hundreds of times
def _parse_table(text: str) -> pd.DataFrame:
    return pd.DataFrame(json.loads(text)).set_index([SPLIT_ID, FOLD])
