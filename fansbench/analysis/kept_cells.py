"""Reads the kept predictions of all cells of a run folder or a Dataset."""

import os
from functools import lru_cache
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from ..errors import InputError
from ..metrics.prediction import LabelledPrediction
from ..store.definition import Definition
from ..store.folder import RunFolder, definition_of
from ..store.prediction_index import PredictionIndex
from ..store.predictions import Predictions
from .kept_predictions import KeptPredictions
from .prediction_table import table_of_index
from .stats.statistics import select, split_dimensions


def load_predictions(
    source: str | os.PathLike[str] | xr.Dataset, /, **coordinates: Any
) -> pd.DataFrame:
    """Load the predictions that a run keeps.

    Parameters
    ----------
    source : str, path or xarray.Dataset
        A run folder, or a Dataset from `run` or `load`. A selection from one gives its own cells.
    **coordinates
        A value, or a list of values, for any dimension of the results. By default all.

    Returns
    -------
    DataFrame
        A row for each test row of each cell: the cell's coordinates; ``row``, the position in the
        data as read, or in its test set; ``group``, numbered, if the data has groups; ``y_true``
        and ``y_pred``; and a column for each class. Those hold probabilities, or for a method
        without them decision values, or else NaN.

    Examples
    --------
    >>> import fansbench
    >>> _ = fansbench.run(fansbench.Study("binary", methods="knn", cv=3), out="knn", progress=False)
    >>> table = fansbench.load_predictions("knn", fold=0)
    >>> len(table), list(table)
    (200, ['classifier', 'repetition', 'fold', 'row', 'y_true', 'y_pred', 1, 2])
    """
    if isinstance(source, xr.Dataset):
        dataset = with_all_dimensions(source)
        selected = index_of_dataset(dataset).select(coordinates)
        dataset = select(dataset, selected.indexes)  # the others may have no predictions
        index = index_of_dataset(dataset)
        name = "This Dataset"
    else:
        folder = RunFolder(source)
        index = PredictionIndex.of_cells(folder.results().cells, Predictions(folder.path))
        index = index._replace(entries=index.select(coordinates))
        name = str(source)
    if not any(index.entries.values.flat):
        which = " for these cells" if coordinates else ""
        raise InputError(
            f"{name} keeps no predictions{which}. They are unfinished, or were run without "
            "keeping them: see predictions=True and --redo."
        )
    return table_of_index(index)


def study_of(dataset: xr.Dataset) -> Definition:
    study = definition_of(dataset)
    if study is None or "accuracy" not in dataset or "status" not in dataset:
        raise InputError("This needs a Dataset from `run` or `load`, with its accuracy and status.")
    return study


def with_all_dimensions(dataset: xr.Dataset) -> xr.Dataset:
    """Bring back the dimensions that `.sel` took away, and put all in the order of a run's."""
    study = study_of(dataset)
    for name in study.dimensions:
        if name not in dataset.coords:
            raise InputError(f"The coordinate {name!r} finds the predictions, and it was dropped.")
    selected = [name for name in study.dimensions if name not in dataset.dims]
    return dataset.expand_dims(selected).transpose(..., *study.dimensions)


def index_of_dataset(dataset: xr.Dataset) -> PredictionIndex:
    """Index the predictions of the finished cells of a Dataset that has all its dimensions."""
    kept = KeptPredictions(dataset, None)
    accuracy = dataset["accuracy"]
    is_finished = accuracy.notnull().values
    outer = accuracy.dims[: -len(split_dimensions(dataset))]

    @lru_cache(1)
    def read_place(positions: tuple[int, ...]) -> dict[tuple[int, ...], LabelledPrediction]:
        place = {
            str(name): dataset[name].values[i] for name, i in zip(outer, positions, strict=True)
        }
        splits = map(tuple, np.argwhere(is_finished[positions]))
        return dict(zip(splits, chain(*kept.at(place)), strict=True))

    def read(cell: tuple[int, ...]) -> LabelledPrediction:
        return read_place(cell[: len(outer)])[cell[len(outer) :]]

    entries = np.full(accuracy.shape, None)
    for cell in map(tuple, np.argwhere(is_finished)):
        entries[cell] = cell
    return PredictionIndex(accuracy.copy(data=entries), read)
