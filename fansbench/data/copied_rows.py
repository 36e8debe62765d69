"""Tells the copies of a bootstrap or an oversampler from rows that are alike by chance.

Chance is what remains when each column is shuffled. Rows that are alike by chance also often differ
in their class, which copies never do. docs/resampling.md has the rules.
"""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .row_hashes import Hashes, RowHashes

Mask = NDArray[np.bool_]

_FEWEST_COPIED_ROWS = 10  # fewer are often chance
_LEAST_COPIED_SHARE = 0.3  # of an oversampled class
_FEW_CONFLICTS = 0.15  # as a share of those that random classes would give


class _Counts(NamedTuple):
    """The numbers of some rows, by class."""

    rows: NDArray[Any]
    with_equal: NDArray[Any]  # outside their own group
    originals: NDArray[Any]  # all but the repeats of such rows


class Copies:
    """The rows of one table that have an equal, from which a split could part them."""

    def __init__(self, hashes: RowHashes) -> None:
        self._hashes = hashes
        table = hashes.table
        self._class_of_row = pd.factorize(table.y)[0]
        self._class_sizes = np.bincount(self._class_of_row)
        self._is_largest_class = self._class_sizes == self._class_sizes.max()
        self._is_tested = np.arange(len(table.y)) >= (table.test_from or 0)
        self._unit_of_row = np.arange(len(table.y))
        if table.groups is not None:  # a test set may have none
            self._unit_of_row[: len(table.groups)] = pd.factorize(table.groups)[0]

    def exist(self) -> bool:
        """Say whether any two rows are equal. If not, no rule below can hold."""
        return bool(self._is_commonest_row.any())

    def bias_scores(self) -> bool:
        """Say whether there are enough copies to raise a score by half its standard error."""
        # The bias is in proportion to the copies' share, and the standard error to 1 / √n.
        limit = max(np.sqrt(self._tested.rows.sum()), _FEWEST_COPIED_ROWS)
        n_copied = min(self._n_copied.sum(), self._n_unexplained)
        is_biased = n_copied > limit or self._biases_class().any()
        return bool(is_biased and not self._classes_often_conflict())

    def are_artificial(self) -> bool:
        """Say whether the copies are such as no table has when it is collected."""
        if (self._tested.with_equal <= _LEAST_COPIED_SHARE * self._tested.rows).all():
            return False  # most tables end here, and are spared the shuffling
        # Chance would reach the largest class too, so these two hold whatever the conflicts.
        if self._spare_the_largest_class() or self._double_a_smaller_class():
            return True
        return self._fill_a_class() and not self._classes_often_conflict()

    def inflate_table(self) -> bool:
        """Say whether copies more than double a class, counting the training rows too."""
        all_rows = np.ones_like(self._is_tested)
        drawn = self._count(self._hashes.of_rows, all_rows)
        shuffled = self._count(self._hashes.by_chance.within_classes, all_rows)
        is_doubled = shuffled.originals > 2 * drawn.originals + _FEWEST_COPIED_ROWS
        return bool(is_doubled.any() and not self._classes_often_conflict())

    def _biases_class(self) -> Mask:
        """Mark the classes whose copies could raise their own score."""
        is_enough = self._n_copied >= _FEWEST_COPIED_ROWS
        # The limit is twice the mean's, or one of many classes would pass it by chance.
        return np.asarray(is_enough & (self._n_copied > 2 * np.sqrt(self._tested.rows)))

    def _fill_a_class(self) -> bool:
        """Say whether most of a class's rows are copied, as 63% of a bootstrap's are."""
        n_unique_by_chance = self._tested.rows - self._by_chance.with_equal
        return bool((self._biases_class() & (self._n_copied > n_unique_by_chance / 2)).any())

    def _spare_the_largest_class(self) -> bool:
        """Say whether a class has many copies that the largest lacks, as after oversampling."""
        shares = self._n_copied / np.fmax(self._tested.rows, 1)
        of_largest = max(shares[self._is_largest_class].min(), 0)
        has_many_more = self._biases_class() & (shares > of_largest + _LEAST_COPIED_SHARE)
        has_none = self._n_copied[self._is_largest_class].min() < _FEWEST_COPIED_ROWS
        # Where the largest has duplicates of its own, classes of one size betray an oversampler.
        return bool(has_many_more.any() and (has_none or self._is_largest_class.all()))

    def _double_a_smaller_class(self) -> bool:
        """Say whether a class has under half the distinct rows that the largest one suggests.

        That shows oversampling even among discrete features, where many rows are equal by chance.
        """
        share_of_expected = self._tested.originals / np.fmax(self._by_chance.originals, 1)
        of_largest = min(share_of_expected[self._is_largest_class].max(), 1)
        if of_largest < 0.5:
            return False  # the columns depend on each other, so shuffling them says little
        expected = of_largest * self._by_chance.originals
        return bool((expected > 2 * self._tested.originals + _FEWEST_COPIED_ROWS).any())

    def _classes_often_conflict(self) -> bool:
        """Say whether equal features often come with another class, and so are not one row."""
        classes_of_equals = pd.Series(self._class_of_row).groupby(self._hashes.of_rows)
        n_conflicts = (classes_of_equals.nunique() > 1).sum()
        set_sizes, n_sets = np.unique(classes_of_equals.size(), return_counts=True)
        shares = self._class_sizes / self._class_sizes.sum()
        chance_of_one_class = (shares ** set_sizes[:, None]).sum(axis=1)
        n_if_random = np.sum(n_sets * (1 - chance_of_one_class))
        return bool(n_conflicts > _FEW_CONFLICTS * n_if_random)

    @cached_property
    def _n_copied(self) -> NDArray[Any]:
        """By class, how many more of the rows that can be tested have an equal than by chance."""
        excess = self._tested.with_equal - self._by_chance.with_equal
        return np.asarray(np.minimum(excess, self._n_unexplained))

    @cached_property
    def _n_unexplained(self) -> float:
        """The same for all classes, after a shuffle over all rows.

        Where the features decide the class, a shuffle within classes makes impossible rows.
        """
        shuffled = self._count(self._hashes.by_chance.overall, self._is_tested)
        return float(self._tested.with_equal.sum() - shuffled.with_equal.sum())

    @cached_property
    def _tested(self) -> _Counts:
        return self._count(self._hashes.of_rows, self._is_tested)

    @cached_property
    def _by_chance(self) -> _Counts:
        return self._count(self._hashes.by_chance.within_classes, self._is_tested)

    @cached_property
    def _is_commonest_row(self) -> Mask:
        """True for the rows equal to the one that recurs most, and for none if none recurs."""
        hashes = pd.Series(self._hashes.of_rows)
        return np.asarray(hashes.isin(hashes[hashes.duplicated()].mode()[:1]))

    def _count(self, hashes: Hashes, among: Mask) -> _Counts:
        # One row may recur by nature, as a row of zeros does. Sampling copies many.
        is_counted = among & ~self._is_commonest_row
        rows = pd.DataFrame({"hash": hashes, "y": self._class_of_row, "unit": self._unit_of_row})
        recurring = rows[rows["hash"].duplicated(keep=False)]
        is_in_several_units = recurring.groupby("hash")["unit"].transform("nunique") > 1
        with_equal = recurring[is_in_several_units & is_counted[recurring.index]]
        repeats = with_equal[with_equal.duplicated(["hash", "y"])]

        def by_class(classes: Any) -> NDArray[Any]:
            return np.bincount(classes, minlength=len(self._class_sizes))

        n_rows = by_class(self._class_of_row[is_counted])
        return _Counts(n_rows, by_class(with_equal["y"]), n_rows - by_class(repeats["y"]))
