"""Finds the kept predictions that belong to the cells of a Dataset."""

import math
import os
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import xarray as xr

from ..errors import InputError
from ..labels import describe_point
from ..metrics.prediction import Tested
from ..store.prediction_index import PredictionIndex
from ..store.predictions import PREDICTIONS
from .prediction_table import index_of_table
from .stats.statistics import split_dimensions

Given: TypeAlias = str | os.PathLike[str] | pd.DataFrame | None


class PredictionsOf:
    """Those of a Dataset or of any selection from it. They are opened when first needed."""

    def __init__(self, dataset: xr.Dataset, given: Given) -> None:
        self._dataset = dataset
        self._given = dataset.encoding.get(PREDICTIONS) if given is None else given

    @cached_property
    def _index(self) -> PredictionIndex:
        if (given := self._given) is None:
            raise InputError(
                "This needs the predictions, and these results do not know where theirs are. Run "
                "the study with out= or predictions=True, or give predictions= a run folder."
            )
        if isinstance(given, pd.DataFrame):
            return index_of_table(given, self._dataset)
        return given if isinstance(given, PredictionIndex) else PredictionIndex.of_folder(given)

    def at(self, place: dict[str, Any]) -> list[list[Tested]]:
        """By repetition, each with its folds, for the finished cells of one method at one point."""
        return self.by_method(place)[0]

    def by_method(self, place: dict[str, Any]) -> list[list[list[Tested]]]:
        """The same for each method at a point."""
        part = self._dataset.sel({k: v for k, v in place.items() if k in self._dataset.dims})
        order = [name for name in ("classifier", *split_dimensions(part)) if name in part.dims]
        shape = part["classifier"].size, part["repetition"].size, -1
        accuracies = part["accuracy"].transpose(*order, ...).values.reshape(shape)
        entries = self._entries(part).transpose(*order, ...).values.reshape(shape)
        return [
            [
                [self._read(e, a, place) for e, a in zip(*folds, strict=True) if not np.isnan(a)]
                for folds in zip(*repetitions, strict=True)
            ]
            for repetitions in zip(entries, accuracies, strict=True)
        ]

    def _entries(self, part: xr.Dataset) -> xr.DataArray:
        sizes = self._index.entries.sizes
        if lost := [name for name in sizes if name not in part.coords and sizes[name] > 1]:
            raise InputError(
                f"The coordinate {lost[0]!r} finds the predictions, and it was dropped."
            )
        known = (str(name) for name in sizes if name in part.coords)
        return self._index.select(
            {name: np.atleast_1d(part[name].values).tolist() for name in known}
        )

    def _read(self, entry: Any, accuracy: float, place: dict[str, Any]) -> Tested:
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
