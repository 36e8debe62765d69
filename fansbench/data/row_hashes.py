"""Hashes a table's rows, as they are and with each column shuffled, to find the equal ones."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .table import Table

Hashes = NDArray[np.uint64]

FEWEST_DISTINCT_ROWS = 20  # with fewer, a bootstrap often looks like a simulation
_MOST_SPARSE_COLUMNS = 30  # that are made dense. With more, rows are seldom equal by chance
_COARSE_GRID = 4  # has at most so many points for each value that occurs
_VALUES_AT_A_TIME = 1_000_000


class Shuffles(NamedTuple):
    """The rows' hashes after each column is shuffled. Simulations draw in either way."""

    overall: Hashes
    within_classes: Hashes


class RowHashes:
    """The hashes of one table's rows. The seed is for shuffling its columns."""

    def __init__(self, table: Table, seed: int = 0) -> None:
        if table.origin == "sparse" and table.feature_count <= _MOST_SPARSE_COLUMNS:
            table = table._replace(values=table.original.toarray() + 0.0, row_digests=None)
        self.table = table
        self.of_rows = _hash_rows(table)
        self._seed = seed

    @cached_property
    def shuffled(self) -> Shuffles | None:
        """None if under two columns vary, since a shuffle would then keep the rows."""
        if len(self._varying_columns) < 2:
            return None
        rng = np.random.default_rng(self._seed)
        classes = pd.factorize(self.table.y)[0]
        return Shuffles(
            overall=_hash_shuffled_rows(self.table, np.zeros_like(classes), rng),
            within_classes=_hash_shuffled_rows(self.table, classes, rng),
        )

    @cached_property
    def by_chance(self) -> Shuffles:
        """Hashes that are equal as often as chance explains, also where nothing can be shuffled."""
        if self.shuffled:
            return self.shuffled
        if self._has_few_possible_rows():
            return Shuffles(self.of_rows, self.of_rows)
        all_distinct = np.arange(len(self.of_rows), dtype=np.uint64)
        return Shuffles(all_distinct, all_distinct)

    def _has_few_possible_rows(self) -> bool:
        """Say whether few rows are distinct, or the one column is on a coarse grid, as ages are."""
        if len(pd.unique(self.of_rows)) < FEWEST_DISTINCT_ROWS:
            return True
        numeric = [j for j in self._varying_columns if j not in self.table.categories]
        if not numeric:
            return False
        column = self.table.values[:, numeric[0]]
        distinct = np.unique(column[np.isfinite(column)])
        step = np.diff(distinct).min(initial=np.inf)
        return bool(np.ptp(distinct) < _COARSE_GRID * len(distinct) * step)

    @cached_property
    def _varying_columns(self) -> list[int]:
        lowest = np.fmin.reduce(self.table.values, axis=0)
        highest = np.fmax.reduce(self.table.values, axis=0)
        return list(np.flatnonzero(lowest < highest).tolist())


def _hash_rows(table: Table) -> Hashes:
    if table.row_digests is not None:
        return table.row_digests
    weights = _column_weights(table)
    hashes = np.empty(len(table.values), np.uint64)
    for rows in table.row_blocks():
        hashes[rows] = _hash_values(table.values[rows]) @ weights
    return hashes


def _hash_shuffled_rows(table: Table, strata: NDArray[np.intp], rng: np.random.Generator) -> Hashes:
    """Hash the rows with each column shuffled within strata, without a copy of the table."""
    weights = _column_weights(table)
    hashes = np.zeros(len(strata), np.uint64)
    for stratum in np.unique(strata):
        rows = np.flatnonzero(strata == stratum)
        step = max(1, _VALUES_AT_A_TIME // len(rows))
        for start in range(0, len(weights), step):
            columns = slice(start, start + step)
            shuffled = rng.permuted(table.values[rows, columns], axis=0)
            hashes[rows] += _hash_values(shuffled) @ weights[columns]
    return hashes


def _column_weights(table: Table) -> Hashes:
    """Give each column an odd weight, so that it matters where in its row a value stands."""
    return np.asarray(pd.util.hash_array(np.arange(table.values.shape[1])) | np.uint64(1))


def _hash_values(values: NDArray[np.float64]) -> Hashes:
    return np.asarray(pd.util.hash_array(values.ravel()).reshape(values.shape))
