"""Finds the equal rows of a table, and tells copies from rows that are alike by chance.

Chance is what remains when each column is shuffled. Rows that are alike by chance also often differ
in their class, which copies never do. docs/resampling.md has the rules.
"""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .table import Table

Hashes = NDArray[np.uint64]
Mask = NDArray[np.bool_]

FEWEST_DISTINCT_ROWS = 20  # with fewer, a bootstrap often looks like a simulation
_MANY_DUPLICATES = 0.05
_FEWEST_COPIED_ROWS = 10  # fewer are often chance
_MOST_CONFLICTS = 0.25  # the share of rows whose equal is in another class, over that with any
_VALUES_AT_A_TIME = 1_000_000


class Copies(NamedTuple):
    """How far a table's rows were copied, beyond what chance explains."""

    bias_scores: bool = False  # they may raise a score by half its standard error, or more
    are_artificial: bool = False  # they do, and a table as it was collected would not have them
    inflate_table: bool = False  # some class has over twice as many rows as originals


class Duplicates:
    """The equal rows of one table. The seed is for shuffling its columns."""

    def __init__(self, table: Table, seed: int = 0) -> None:
        self._table = table
        self._seed = seed
        self.hashes = _hash_rows(table)
        self._class_of_row = pd.factorize(table.y)[0]
        self._class_sizes = np.bincount(self._class_of_row)
        self._is_tested = np.arange(len(table.y)) >= (table.test_from or 0)

    def warning(self) -> str | None:
        """Say how many rows repeat others across a split, if many do."""
        table = self._table
        rows = pd.Series(self.hashes)
        if table.test_from is not None:
            is_copy = rows.iloc[table.test_from :].isin(rows.iloc[: table.test_from])
            original = "a training row, yet in the test set"
        elif table.groups is not None:  # a split keeps the copies within a group together
            first_groups = pd.Series(self._units).groupby(self.hashes).transform("first")
            is_copy = first_groups != self._units
            original = "a row in another group"
        else:
            is_copy = rows.duplicated()
            original = "an earlier row"
        if is_copy.mean() <= _MANY_DUPLICATES:
            return None
        return (
            f"{is_copy.sum():,} rows ({is_copy.mean():.0%}) are duplicates of {original}. "
            "Testing on copies of training rows makes every method look better."
        )

    @cached_property
    def shuffled(self) -> list[Hashes]:
        """The rows' hashes with each column shuffled over all rows, and then within classes.

        Simulations draw either way. One column gives none, since it would keep its rows.
        """
        if _count_varying_columns(self._table) < 2:
            return []
        rng = np.random.default_rng(self._seed)
        one_stratum = np.zeros_like(self._class_of_row)
        return [
            _hash_shuffled_rows(self._table, strata, rng)
            for strata in (one_stratum, self._class_of_row)
        ]

    def copies(self) -> Copies:
        """Judge the rows that have an equal in another group, or without groups any equal."""
        if not self._has_equal.any():
            return Copies()
        # Most other tables end here, and are spared the shuffling.
        all_distinct = np.arange(len(self.hashes), dtype=np.uint64)
        without_chance = self._judge(all_distinct, all_distinct)
        if not any(without_chance) or self._classes_often_conflict():
            return Copies()
        if self.shuffled:
            return self._judge(*self.shuffled)
        # With one column, only the number of its values hints at the chance.
        has_few_values = len(pd.unique(self.hashes)) < FEWEST_DISTINCT_ROWS
        return Copies() if has_few_values else without_chance

    def _judge(self, overall: Hashes, within_classes: Hashes) -> Copies:
        """Set the rows that have an equal against those of the two shuffled tables."""
        n_tested = self._count_by_class(self._is_tested)
        n_with_equal = self._count_by_class(self._is_tested & self._has_equal)
        n_by_chance = self._count_by_class(self._is_tested & self._find_equals(within_classes))
        # Where the features decide the class, a shuffle within classes makes impossible rows.
        n_unexplained = n_with_equal.sum() - np.sum(self._is_tested & self._find_equals(overall))
        n_copied = np.minimum(n_with_equal - n_by_chance, n_unexplained)
        is_enough = n_copied >= _FEWEST_COPIED_ROWS

        # A bias grows with the number of copies, and a standard error as the root of all rows'.
        # Each class is one more occasion for chance, so its limit is higher.
        n_all_copied = min(n_copied.sum(), n_unexplained)
        biases_mean = n_all_copied > max(np.sqrt(n_tested.sum()), _FEWEST_COPIED_ROWS)
        biases_class = is_enough & (n_copied > 2 * np.sqrt(n_tested))

        fills_class = biases_class & (n_copied > (n_tested - n_by_chance) / 2)
        # An oversampler copies rows of all classes but the largest, until their sizes are equal.
        is_balanced = np.ptp(self._class_sizes) == 0
        balances_classes = is_balanced and biases_class.any() and not is_enough.all()
        inflate_table = bool(self._inflates_class(within_classes).any())
        inflates_tests = inflate_table and self._is_tested.all()
        are_artificial = bool(fills_class.any() or balances_classes or inflates_tests)
        bias_scores = bool(biases_mean or biases_class.any() or are_artificial)
        return Copies(bias_scores, are_artificial, inflate_table)

    def _inflates_class(self, within_classes: Hashes) -> Mask:
        """Mark the classes that would have over twice their distinct rows without copying.

        That still shows where so many rows are drawn that nearly each has an equal by chance.
        """
        is_repeat = pd.Series(self.hashes).duplicated().to_numpy()
        is_copy = is_repeat & self._has_equal & ~self._has_conflict
        n_originals = self._count_by_class(~is_copy)
        n_distinct = pd.Series(within_classes).groupby(self._class_of_row).nunique()
        return np.asarray(n_distinct > 2 * n_originals + _FEWEST_COPIED_ROWS)

    def _classes_often_conflict(self) -> bool:
        """Say whether equal features often come with another class, and so are not one row."""
        with_conflict = self._count_by_class(self._has_conflict) / self._class_sizes
        with_equal = self._count_by_class(self._has_equal) / self._class_sizes
        return bool(with_conflict.max() > _MOST_CONFLICTS * with_equal.max())

    @cached_property
    def _has_equal(self) -> Mask:
        return self._find_equals(self.hashes)

    @cached_property
    def _has_conflict(self) -> Mask:
        return _has_equal_with_other(self._class_of_row, self.hashes)

    def _find_equals(self, hashes: Hashes) -> Mask:
        """Mark the rows that have an equal from which a split could part them."""
        return _has_equal_with_other(self._units, hashes)

    @cached_property
    def _units(self) -> NDArray[np.intp]:
        """Each row's group as a number. A row that has none gets a number of its own."""
        units = np.arange(len(self.hashes))
        if self._table.groups is not None:
            units[: len(self._table.groups)] = pd.factorize(self._table.groups)[0]
        return units

    def _count_by_class(self, is_counted: Mask) -> NDArray[Any]:
        return np.bincount(self._class_of_row, is_counted)


def _has_equal_with_other(labels: NDArray[np.intp], hashes: Hashes) -> Mask:
    """Mark the rows that have an equal with another label."""
    is_marked = pd.Series(hashes).duplicated(keep=False).to_numpy(copy=True)
    among_equals = pd.Series(labels[is_marked]).groupby(hashes[is_marked])
    is_marked[is_marked] = among_equals.transform("nunique") > 1
    return np.asarray(is_marked)


def _count_varying_columns(table: Table) -> int:
    lowest = np.fmin.reduce(table.values, axis=0)
    highest = np.fmax.reduce(table.values, axis=0)
    return int(np.count_nonzero(lowest < highest))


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
    return np.asarray(pd.util.hash_array(np.arange(len(table.names))) | np.uint64(1))


def _hash_values(values: NDArray[np.float64]) -> Hashes:
    return np.asarray(pd.util.hash_array(values.ravel()).reshape(values.shape))
