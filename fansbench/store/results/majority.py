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

from ...labels import FOLD, MAJORITY, SPLIT_ID
from ..definition import Definition
from ..record import Record
from .cells import Grid


class MajorityScores:
    """Arrays with an entry for each split of each data point."""

    def __init__(self, definition: Definition) -> None:
        names = {*data_dimensions(definition), "repetition", FOLD}
        grid = Grid({name: v for name, v in definition.dimensions.items() if name in names})
        self._grid = grid
        self._values = defaultdict[str, NDArray[np.float64]](lambda: np.full(grid.shape, np.nan))
        self._training_counts = np.full(grid.shape, None)

    def add(self, record: Record) -> None:
        index = self._grid.index(record.at)
        if record.training_counts:
            self._training_counts[*index, ...].fill(record.training_counts)
        for name, value in record.majority.items():
            if name in record.values:  # or the metric was discarded
                self._values[name][index] = value

    def training_counts(self, at: dict[str, Any]) -> list[tuple[int, ...]]:
        """Give the training rows' class counts in the splits at these labels, where known."""
        position: list[Any] = [0 if isinstance(i, slice) else i for i in self._grid.index(at)]
        if FOLD in self._grid.dimensions and FOLD not in at:
            position.pop()
        return list(filter(None, self._training_counts[*position, ...].flat))

    def add_to(self, dataset: xr.Dataset) -> xr.Dataset:
        """Give the run's Dataset with the scores of the splits on which it has finished cells."""
        dimensions = list(self._grid.dimensions)
        status = dataset["status"]
        is_finished = (status == "ok") | (status == "failed")
        is_shown = is_finished.any(set(status.dims) - set(dimensions)).transpose(*dimensions).values
        ids, folds = xr.broadcast(*_keys(dataset))
        keys = [key.transpose(*dimensions).values[is_shown] for key in (ids, folds)]
        names = [name for name in dataset.data_vars if name in self._values]
        scores = pd.DataFrame({name: self._values[str(name)][is_shown] for name in names})
        if scores.isna().all(axis=None):
            return dataset
        # One table under two labels has one id, and yet may have two positive classes.
        by_split = scores.groupby(keys)
        scores = by_split.first().where(by_split.nunique() == 1)
        table = scores.rename_axis([SPLIT_ID, FOLD]).reset_index().to_dict("list")
        return dataset.assign_attrs({MAJORITY: json.dumps(table, separators=(",", ":"))})


def data_dimensions(definition: Definition) -> dict[str, list[Any]]:
    """Give the labels along the dimensions that decide the data."""
    of_data = {name for name, dimension in definition.grid.items() if dimension.datasets}
    return {
        name: labels
        for name, labels in definition.dimensions.items()
        if name == "dataset" or name in of_data
    }


def majority_scores(dataset: xr.Dataset) -> xr.Dataset:
    """Look up the scores of `majority` on the splits of a Dataset, or of any selection from it."""
    if MAJORITY not in dataset.attrs or SPLIT_ID not in dataset.coords:
        return xr.Dataset()
    table = _parse_table(dataset.attrs[MAJORITY])
    if FOLD not in dataset.coords and table.index.get_level_values(FOLD).any():
        return xr.Dataset()  # the folds were averaged, or their coordinate was dropped
    ids, folds = xr.broadcast(*_keys(dataset))
    found = table.reindex(pd.MultiIndex.from_arrays([ids.values.ravel(), folds.values.ravel()]))
    return xr.Dataset(
        {
            name: ids.copy(data=scores.to_numpy(float).reshape(ids.shape))
            for name, scores in found.items()
            if name in dataset.data_vars and scores.notna().any()
        }
    )


def shared_by_methods(coordinate: xr.DataArray) -> xr.DataArray:
    """Give the number that all methods have at each place, or NaN where joined runs differ."""
    coordinate = xr.DataArray(coordinate.variable.to_base_variable())
    if "classifier" not in coordinate.dims:
        return coordinate
    largest = coordinate.max("classifier")
    return largest.where(largest == coordinate.min("classifier"))


def _keys(dataset: xr.Dataset) -> list[xr.DataArray]:
    folds = dataset.coords.get(FOLD, xr.DataArray(0))
    return [shared_by_methods(dataset[SPLIT_ID]), shared_by_methods(folds)]


@lru_cache(4)  # a report asks hundreds of times
def _parse_table(text: str) -> pd.DataFrame:
    return pd.DataFrame(json.loads(text)).set_index([SPLIT_ID, FOLD])
