"""Checks that the methods of several folders were tested on the same rows.

Definitions describe only the first repetition, and a library may draw or split otherwise in
another of its versions.
"""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ...errors import InputError
from ...labels import FOLD, describe_point
from ...store.definition import Definition
from ...store.predictions import Predictions
from ...store.record import Record, StoredPrediction
from ...store.results.sampling import data_dimensions


class _Split(NamedTuple):
    """What one cell shows of its split."""

    training_counts: tuple[int, ...]
    kept: StoredPrediction | None
    predictions: Predictions

    def has_same_rows(self, other: "_Split") -> bool:
        counts = {self.training_counts, other.training_counts} - {()}  # earlier formats have none
        if len(counts) > 1:
            return False
        if self.kept is None or other.kept is None:
            return True
        own = self.predictions.read(self.kept)
        others = other.predictions.read(other.kept)
        has_same_test_rows = np.array_equal(own.prediction.rows, others.prediction.rows)
        return has_same_test_rows and np.array_equal(own.y, others.y)


class Splits:
    """A cell on each split of a folder, with a prediction if any has one."""

    def __init__(self, study: Definition, path: Path) -> None:
        self._names = sorted({*data_dimensions(study), "repetition", FOLD})
        self._predictions = Predictions(path)
        self.by_place: dict[tuple[tuple[str, Any], ...], _Split] = {}

    def add(self, record: Record) -> None:
        place = tuple((name, record.at[name]) for name in self._names if name in record.at)
        kept = record.prediction_place
        if kept or place not in self.by_place:
            self.by_place[place] = _Split(record.training_counts, kept, self._predictions)

    def take_in(self, other: "Splits") -> None:
        """Add another folder's splits. Raise InputError if one that both have differs."""
        for place, split in other.by_place.items():
            own = self.by_place.get(place)
            if own and not own.has_same_rows(split):
                at = describe_point(dict(place))
                raise InputError(f"their methods were tested on other rows at {at}.")
            if own is None or own.kept is None:
                self.by_place[place] = split
