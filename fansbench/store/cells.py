"""The state and the values of every cell of a definition, as arrays."""

import json
import sys
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..data.schemes import LEAVE_ONE_OUT
from ..labels import TIMES, VARIABLES
from .definition import Definition
from .record import Record, metric_of

PENDING, FAILED, OK, SKIPPED = range(4)
STATES = ("pending", "failed", "ok", "skipped")

Index = tuple[int | slice, ...]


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
        self.kept, self.chosen = np.full(shape, None), np.full(shape, "", object)
        for at, folds in definition.fold_counts():
            self.status[self.index(at)][..., folds:] = SKIPPED

    def index(self, at: dict[str, Any]) -> Index:
        """Raises KeyError outside the grid."""
        return tuple(
            positions[at[name]] if name in at else slice(None)
            for name, positions in self._positions.items()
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
        self.kept[*index, ...].fill(record.kept)  # an assignment would spread the tuple
        if record.scheme == LEAVE_ONE_OUT:
            self.pools[index] = True
            for scored in self.scored.values():  # what was pooled from an earlier fit is void
                scored[index] = False
        if record.chosen:
            self.chosen[index] = sys.intern(json.dumps(record.chosen))
        for name, seconds in zip(TIMES, record.cost or (), strict=False):
            self.times[name][index] = seconds

    def has_prediction(self) -> NDArray[np.bool_]:
        return self.kept.astype(bool)

    def reopen(self) -> None:
        """Makes pending what has failed, or lacks a metric that only a new fit can give."""
        again, unkept = self.status == FAILED, ~self.has_prediction()
        for name, scored in self.scored.items():
            of_model = name in self.definition.metrics and self.definition.metrics[name].of_model
            again |= (self.status == OK) & ~scored & (unkept | of_model)
        # What is pooled needs the prediction of every fold.
        unpooled = np.any([self.pools & ~each for each in self.scored.values()], axis=0)
        again |= (
            (unpooled | (self.status == PENDING)).any(axis=-1, keepdims=True) & self.pools & unkept
        )
        self.status[again] = PENDING

    def by_split(self, marked: NDArray[np.bool_], at: dict[str, Any]) -> NDArray[np.bool_]:
        """By repetition and fold, whether any of the cells that a setting fills is marked."""
        shape = self.definition.repetitions, self.definition.folds or 1
        return np.asarray(marked[self.index(at)].reshape(-1, *shape).any(axis=0))

    def places(self, marked: NDArray[np.bool_]) -> Iterator[tuple[Index, dict[str, Any]]]:
        """The index and coordinates of each marked entry. It may lack the last dimension."""
        along = list(self.dimensions.items())
        for index in map(tuple, np.argwhere(marked).tolist()):
            yield index, {name: labels[i] for (name, labels), i in zip(along, index, strict=False)}
