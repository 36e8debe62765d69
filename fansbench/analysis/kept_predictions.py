"""Finds the kept predictions that belong to the cells of a Dataset."""

import math
import os
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import NDArray

from ..errors import InputError
from ..labels import describe_point
from ..metrics.prediction import LabelledPrediction
from ..store.folder import RunFolder
from ..store.prediction_index import PredictionIndex
from ..store.predictions import PREDICTIONS, Predictions
from .prediction_table import index_of_table
from .sketch import sketches_of
from .stats.statistics import split_dimensions

PredictionSource: TypeAlias = str | os.PathLike[str] | pd.DataFrame | None


class KeptPredictions:
    """The predictions of a Dataset, or of any selection from it. They are opened on first use."""

    def __init__(self, dataset: xr.Dataset, source: PredictionSource) -> None:
        if not isinstance(source, str | os.PathLike | pd.DataFrame | None):
            raise InputError(f"predictions must be a run folder or a DataFrame, not {source!r}.")
        self._dataset = dataset
        self._source = dataset.encoding.get(PREDICTIONS) if source is None else source

    @cached_property
    def _index(self) -> PredictionIndex:
        if self._source is None:
            raise InputError(
                "This needs the predictions, and these results do not know where theirs are. Run "
                "the study with out= or predictions=True, or give predictions= a run folder."
            )
        if isinstance(self._source, PredictionIndex):
            return self._source
        if isinstance(self._source, pd.DataFrame):
            _check_has_groups(self._source, self._dataset)
            return index_of_table(self._source, self._dataset)
        folder = RunFolder(self._source)
        return PredictionIndex.of_cells(folder.cells(), Predictions(folder.path))

    def at(self, place: dict[str, Any]) -> list[list[LabelledPrediction]]:
        """Read the finished cells of one method at one point, by repetition and then by fold."""
        return self.by_method(place)[0]

    def by_method(self, place: dict[str, Any]) -> list[list[list[LabelledPrediction]]]:
        """Read the finished cells at one point, by method, then repetition, then fold."""
        return [
            [[tested for tested in folds if tested] for folds in repetitions]
            for repetitions in self.cells(place)
        ]

    def cells(self, place: dict[str, Any]) -> NDArray[np.object_]:
        """Read one point as an array of methods by repetitions by folds. Unfinished is None."""
        if "accuracy" not in self._dataset:
            raise InputError("The variable 'accuracy' checks the predictions, and it was dropped.")
        selection = {name: label for name, label in place.items() if name in self._dataset.dims}
        point = self._dataset.sel(selection)
        order = [name for name in ("classifier", *split_dimensions(point)) if name in point.dims]
        shape = (point["classifier"].size, point["repetition"].size, -1)
        accuracies = point["accuracy"].transpose(*order, ...).values.reshape(shape)
        entries = self._entries(point).transpose(*order, ...).values.reshape(shape)
        found = np.full(accuracies.shape, None)
        for cell in zip(*np.nonzero(~np.isnan(accuracies)), strict=True):
            found[cell] = self._read(entries[cell], accuracies[cell], place)
        return found

    def _entries(self, point: xr.Dataset) -> xr.DataArray:
        selection = {}
        for name, size in self._index.entries.sizes.items():
            if name in point.coords:
                selection[str(name)] = np.atleast_1d(point[name].values).tolist()
            elif size > 1:
                raise InputError(
                    f"The coordinate {name!r} finds the predictions, and it was dropped."
                )
        return self._index.select(selection)

    def _read(self, entry: Any, accuracy: float, place: dict[str, Any]) -> LabelledPrediction:
        if entry is None:
            raise InputError(
                f"Some predictions at {describe_point(place)} were not kept. Select the "
                "repetitions that have them, or run again with predictions=True and --redo."
            )
        tested = self._index.read(entry)
        if not math.isclose(np.mean(tested.prediction.labels == tested.y), accuracy, abs_tol=1e-8):
            raise InputError(
                f"The predictions at {describe_point(place)} are not those behind these results. "
                "If the folder was redone, load it again."
            )
        return tested


def _check_has_groups(table: pd.DataFrame, dataset: xr.Dataset) -> None:
    """Refuse a table that lost its groups, whose rows would pass for independent."""
    for sketch in sketches_of(dataset):
        # A test set may lack groups where the training rows have them.
        is_grouped = sketch.facts.get("groups") and not sketch.facts.get("test rows")
        if is_grouped and "group" not in table:
            raise InputError("The data has groups, but predictions has no column 'group'.")
