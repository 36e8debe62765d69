"""The state and the values of every cell of a definition, as arrays."""

import json
import math
import sys
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..labels import TIMES, VARIABLES
from ..resampling.schemes import LEAVE_ONE_OUT
from .definition import Definition
from .record import Kept, Record, metric_of

PENDING, FAILED, OK, SKIPPED = range(4)
STATES = ("pending", "failed", "ok", "skipped")

Index = tuple[int | slice, ...]

_ALL = slice(None)
# An object for each cell would be most of a driver's memory. `classes` is a place in a list.
_KEPT = np.dtype(list(zip(Kept._fields, ("i4", "i8", "i8", "u4", "i4", "i8"), strict=True)))


@cache
def _shared(names: frozenset[str]) -> frozenset[str]:
    """One object for all equal ones."""
    return names


class Cells:
    """A record fills the whole of each dimension that it omits."""

    def __init__(self, definition: Definition) -> None:
        self.definition, self.dimensions = definition, definition.dimensions
        self._positions = {
            name: {label: i for i, label in enumerate(labels)}
            for name, labels in self.dimensions.items()
        }
        shape = tuple(map(len, self.dimensions.values()))
        self.status = np.zeros(shape, np.int8)
        self.values = defaultdict[str, NDArray[np.float64]](lambda: np.full(shape, np.nan))
        self.times = defaultdict[str, NDArray[np.float64]](lambda: np.full(shape, np.nan))
        self.scored = {name: np.zeros(shape, bool) for name in (*VARIABLES, *definition.metrics)}
        self.pools = np.zeros(shape, bool)  # under leave-one-out
        self._kept, self.chosen = np.zeros(shape, _KEPT), np.full(shape, "", object)
        self._classes: dict[str, tuple[int, tuple[Any, ...]]] = {}  # by their repr, as 1 == True
        self.reach = np.full(shape, None)  # the dimensions that each cell's record names
        for at, folds in definition.fold_counts():
            self.status[self.index(at)][..., folds:] = SKIPPED

    def index(self, at: dict[str, Any]) -> Index:
        """Raises KeyError outside the grid."""
        return tuple([each[at[k]] if k in at else _ALL for k, each in self._positions.items()])

    def part(self, asked: dict[str, Any]) -> tuple[NDArray[np.intp], ...]:
        """The index of what a session asked for, with all folds."""
        labels = self.dimensions | asked | {"repetition": range(asked["repetition"])}
        return np.ix_(
            *([at[each] for each in labels[name]] for name, at in self._positions.items())
        )

    def add(self, record: Record) -> bool:
        """Whether the record now stands for its cell. A failure never replaces a success."""
        try:
            index = self.index(record.at)
        except KeyError:
            return False
        if record.error is not None:
            if counts := bool(np.all(self.status[index] != OK)):
                self.status[index] = FAILED
            return counts
        if not record.added:
            self._add_fit(record, index)
        for name, value in record.values.items():
            if (metric := metric_of(name)) in self.scored:
                self.values[name][index], self.scored[metric][index] = value, True
        return True

    def _add_fit(self, record: Record, index: Index) -> None:
        self.status[index] = OK
        self._kept[index] = self._compact(record.kept) if record.kept else 0
        self.reach[index] = _shared(frozenset(record.at))
        if record.scheme == LEAVE_ONE_OUT:
            self.pools[index] = True
            for scored in self.scored.values():  # what was pooled from an earlier fit is void
                scored[index] = False
        if record.chosen:
            self.chosen[index] = sys.intern(json.dumps(record.chosen))
        for name in TIMES if record.cost else ():
            if not math.isnan(seconds := getattr(record.cost, name)):
                self.times[name][index] = seconds

    def _compact(self, kept: Kept) -> tuple[int, ...]:
        session, offset, size, crc, classes, seed = kept
        place, _ = self._classes.setdefault(repr(classes), (len(self._classes), classes))
        return session, offset, size, crc, place, seed

    def kept(self, index: Index = ()) -> list[Kept | None]:
        """Of each cell there, in flat order."""
        classes = [each for _, each in self._classes.values()]
        return [
            Kept(session, offset, size, crc, classes[place], seed) if size else None
            for session, offset, size, crc, place, seed in self._kept[index].ravel().tolist()
        ]

    def has_prediction(self) -> NDArray[np.bool_]:
        return np.asarray(self._kept["size"] > 0)

    def reopen(self) -> None:
        """Makes pending what has failed, or lacks a metric that only a new fit can give."""
        metrics, unkept = self.definition.metrics, ~self.has_prediction()
        lacking = {name: ~scored & (self.status == OK) for name, scored in self.scored.items()}
        lacks_any = np.any(list(lacking.values()), axis=0)
        again = (self.status == FAILED) | (lacks_any & unkept)
        for name in (name for name in metrics if metrics[name].of_model):
            again |= lacking[name]
        if self.definition.folds:  # pooling takes the prediction of every fold
            to_pool = (lacks_any | again | (self.status == PENDING)).any(axis=-1, keepdims=True)
            again |= to_pool & self.pools & unkept
        self.status[again] = PENDING

    def by_split(self, marked: NDArray[np.bool_], at: dict[str, Any]) -> NDArray[np.bool_]:
        """By repetition and fold, whether any of the cells that a setting fills is marked."""
        shape = self.definition.repetitions, self.definition.folds or 1
        return np.asarray(marked[self.index(at)].reshape(-1, *shape).any(axis=0))

    def places(self, marked: NDArray[np.bool_]) -> Iterator[tuple[Index, dict[str, Any]]]:
        """Each marked cell's index, and its record's `at`. Both may lack the last dimension."""
        for index in map(tuple, np.argwhere(marked).tolist()):
            reach, along = (
                self.reach.item(*index, *[0] * (self.reach.ndim - len(index))),
                zip(self.dimensions.items(), index, strict=False),
            )
            yield index, {name: labels[i] for (name, labels), i in along if name in reach}
