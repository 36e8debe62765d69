"""The state and the values of every cell of a study, as arrays."""

import json
import math
import sys
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...labels import TIMES, VARIABLES
from ...resampling.schemes import scheme_named
from ..definition import Definition
from ..record import Record, StoredPrediction, metric_of

PENDING, FAILED, OK, SKIPPED = range(4)
STATES = ("pending", "failed", "ok", "skipped")

Index = tuple[int | slice, ...]

_ALL = slice(None)
# An object for each cell would be most of a driver's memory. `classes` is a place in a list.
_KEPT = np.dtype(
    list(zip(StoredPrediction._fields, ("i4", "i8", "i8", "u4", "i4", "i8"), strict=True))
)


@cache
def _interned(names: frozenset[str]) -> frozenset[str]:
    return names


class Grid:
    """The labels along some dimensions."""

    def __init__(self, dimensions: dict[str, list[Any]]) -> None:
        self.dimensions = dimensions
        self.shape = tuple(map(len, dimensions.values()))
        self._positions = {
            name: {label: i for i, label in enumerate(labels)}
            for name, labels in dimensions.items()
        }

    def index(self, at: dict[str, Any]) -> Index:
        """Find the entries with these labels. Raise KeyError outside the grid."""
        return tuple(
            [
                positions[at[name]] if name in at else _ALL
                for name, positions in self._positions.items()
            ]
        )


class Cells(Grid):
    """Arrays with an entry for each cell.

    A record fills the whole of a dimension that it omits, but of scenarios those that share it.
    """

    def __init__(self, definition: Definition) -> None:
        super().__init__(definition.dimensions)
        self.definition = definition
        shape = self.shape
        self.status = np.zeros(shape, np.int8)
        self.values = defaultdict[str, NDArray[np.float64]](lambda: np.full(shape, np.nan))
        self.times = defaultdict[str, NDArray[np.float64]](lambda: np.full(shape, np.nan))
        self.scored = {name: np.zeros(shape, bool) for name in (*VARIABLES, *definition.metrics)}
        self.pools = np.zeros(shape, bool)  # whether its scheme pools the folds
        self.chosen = np.full(shape, "", object)
        self.cpus = np.full(shape, "", object)  # the type that computed each cell
        self.reach = np.full(shape, None)  # the dimensions that each cell's record names
        self._kept = np.zeros(shape, _KEPT)
        self._class_lists: list[tuple[Any, ...]] = []
        self._class_list_numbers: dict[str, int] = {}  # by repr, as 1 == True
        for at, folds in definition.fold_counts():
            self.status[self.index(at)][..., folds:] = SKIPPED

    def part(self, asked: dict[str, Any]) -> tuple[NDArray[np.intp], ...]:
        """Find the cells that a session asked for, with all their folds."""
        labels = self.dimensions | asked | {"repetition": range(asked["repetition"])}
        axes = []
        for name, positions in self._positions.items():
            axes.append([positions[label] for label in labels[name]])
        return np.ix_(*axes)

    def add(self, record: Record) -> bool:
        """Enter a record, and say whether it counts. A failure never replaces a success."""
        entered = [self._add_at(record, at) for at in self.definition.places_of(record.at)]
        return any(entered)

    def _add_at(self, record: Record, at: dict[str, Any]) -> bool:
        try:
            index = self.index(at)
        except KeyError:
            return False
        if record.error is not None:
            if np.any(self.status[index] == OK):
                return False
            self.status[index] = FAILED
            return True
        if not record.added:
            self._add_fit(record, index)
        for name, value in record.values.items():
            metric = metric_of(name)
            if metric in self.scored:
                self.values[name][index] = value
                self.scored[metric][index] = True
        return True

    def _add_fit(self, record: Record, index: Index) -> None:
        self.status[index] = OK
        self.cpus[index] = sys.intern(record.origin.cpu)
        place = record.prediction_place
        self._kept[index] = self._as_numbers(place) if place else 0
        self.reach[index] = _interned(frozenset(record.at))
        if scheme_named(record.scheme).pools_folds:
            self.pools[index] = True
            for scored in self.scored.values():  # what was pooled from an earlier fit is void
                scored[index] = False
        if record.chosen:
            self.chosen[index] = sys.intern(json.dumps(record.chosen))
        for name in TIMES:
            seconds = getattr(record.cost, name, math.nan)
            if not math.isnan(seconds):
                self.times[name][index] = seconds

    def _as_numbers(self, kept: StoredPrediction) -> tuple[int, ...]:
        number = self._class_list_numbers.setdefault(repr(kept.classes), len(self._class_lists))
        if number == len(self._class_lists):
            self._class_lists.append(kept.classes)
        return kept.session, kept.offset, kept.size, kept.crc, number, kept.seed

    def kept(self, index: Index = ()) -> list[StoredPrediction | None]:
        """Say where the prediction of each of these cells is stored, in flat order."""
        return [
            StoredPrediction(session, offset, size, crc, self._class_lists[number], seed)
            if size
            else None
            for session, offset, size, crc, number, seed in self._kept[index].ravel().tolist()
        ]

    def has_prediction(self) -> NDArray[np.bool_]:
        return np.asarray(self._kept["size"] > 0)

    def reopen(self) -> None:
        """Make pending what has failed, or lacks a metric that only a new fit can give."""
        lacks_prediction = ~self.has_prediction()
        lacks = {name: ~scored & (self.status == OK) for name, scored in self.scored.items()}
        lacks_a_metric = np.any(list(lacks.values()), axis=0)
        needs_fit = (self.status == FAILED) | (lacks_a_metric & lacks_prediction)
        for name, metric in self.definition.metrics.items():
            if metric.of_model:
                needs_fit |= lacks[name]
        if self.definition.folds:  # pooling takes the prediction of every fold
            is_open = lacks_a_metric | needs_fit | (self.status == PENDING)
            needs_fit |= is_open.any(axis=-1, keepdims=True) & self.pools & lacks_prediction
        self.status[needs_fit] = PENDING

    def by_split(self, marked: NDArray[np.bool_], at: dict[str, Any]) -> NDArray[np.bool_]:
        """Say by repetition and fold whether any of the cells that a setting fills is marked."""
        shape = self.definition.repetitions, self.definition.folds or 1
        filled = np.array([marked[self.index(place)] for place in self.definition.places_of(at)])
        return np.asarray(filled.reshape(-1, *shape).any(axis=0))

    def places(self, marked: NDArray[np.bool_]) -> Iterator[tuple[Index, dict[str, Any]]]:
        """Give each marked cell's index, and its record's `at`. Both may lack the fold."""
        first_fold = (0,) * (self.reach.ndim - marked.ndim)
        for index in map(tuple, np.argwhere(marked).tolist()):
            reach = self.reach.item(*index, *first_fold)
            along = zip(self.dimensions.items(), index, strict=False)
            yield index, {name: labels[i] for (name, labels), i in along if name in reach}
