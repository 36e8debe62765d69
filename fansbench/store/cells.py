"""The state and the values of every cell of a definition, as arrays."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..labels import VARIABLES
from .definition import Definition
from .record import Record

PENDING, FAILED, OK = range(3)
STATES = ("pending", "failed", "ok")


class Cells:
    """A record fills the whole of each dimension that it omits.

    With `all_metrics`, as in a run, a record that lacks one of the metrics leaves its cell pending.
    """

    def __init__(self, definition: Definition, all_metrics: bool) -> None:
        self.dimensions, self._all_metrics = definition.dimensions, all_metrics
        self._positions = {
            name: {label: i for i, label in enumerate(labels)}
            for name, labels in self.dimensions.items()
        }
        shape = tuple(map(len, self.dimensions.values()))
        self.status = np.zeros(shape, np.int8)
        self.values = {name: np.full(shape, np.nan) for name in (*VARIABLES, *definition.metrics)}

    def _index(self, at: dict[str, Any]) -> tuple[int | slice, ...]:
        return tuple(
            positions[at[name]] if name in at else slice(None)
            for name, positions in self._positions.items()
        )

    def add(self, record: Record) -> bool:
        """Whether the record now stands for its cell. A failure never replaces a success."""
        try:
            index = self._index(record.at)
        except KeyError:  # outside the grid that was asked for
            return False
        if record.error is not None:
            if counts := bool(np.all(self.status[index] != OK)):
                self.status[index] = FAILED
            return counts
        if self._all_metrics and not self.values.keys() <= record.values.keys():
            return False
        self.status[index] = OK
        for name in self.values.keys() & record.values.keys():
            self.values[name][index] = record.values[name]
        return True

    def missing(self, at: dict[str, Any]) -> NDArray[np.bool_]:
        """For each repetition, whether a method at a point of the grid is still to compute."""
        status = self.status[self._index(at)]
        return np.asarray((status != OK).reshape(-1, status.shape[-1]).any(axis=0))
