"""Finds kept predictions by the coordinates of their cells."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, Self

import numpy as np
import xarray as xr

from ..errors import unknown
from ..labels import find_value
from ..metrics.prediction import LabelledPrediction
from .predictions import Predictions
from .results.cells import OK, Cells
from .results.dataset import coordinates_of


class PredictionIndex(NamedTuple):
    """An entry for each cell, and the function that reads its prediction."""

    entries: xr.DataArray  # None where no prediction is kept
    read: Callable[[Any], LabelledPrediction]

    @classmethod
    def of_cells(cls, cells: Cells, predictions: Predictions) -> Self:
        kept = np.fromiter(cells.kept(), object).reshape(cells.status.shape)
        entries = np.where(cells.status == OK, kept, np.array(None))
        return cls(
            xr.DataArray(entries, coordinates_of(cells), list(cells.dimensions)), predictions.read
        )

    def select(self, coordinates: Mapping[str, Any]) -> xr.DataArray:
        """Select entries by a label or a list of labels. No dimension is dropped."""
        entries = self.entries
        for name, wanted in coordinates.items():
            if name not in entries.dims:
                raise unknown("dimension", name, entries.dims)
            labels = entries[name].values.tolist()
            wanted = list(wanted) if isinstance(wanted, list | range | np.ndarray) else [wanted]
            if wanted != labels:
                entries = entries.isel(
                    {name: [find_value(name, label, labels) for label in wanted]}
                )
        return entries
