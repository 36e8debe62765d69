"""Splits training rows into stratified parts: halves, folds and the members' held-out rows."""

import numpy as np
from numpy.typing import NDArray

from ..kernels.arrays import Doubles

Groups = NDArray[np.intp]  # a number for each row, which the rows of one group share
Parts = NDArray[np.int64]  # for each row, the number of its half, fold or member


def assign_rows(y: NDArray[np.generic], n_parts: int, rng: np.random.Generator) -> Parts:
    """Give each row one of `n_parts` numbers at random, evenly within each class."""
    part = np.empty(len(y), np.int64)
    shuffled_by_class = np.lexsort((rng.random(len(y)), y))
    part[shuffled_by_class] = np.arange(len(y)) % n_parts
    return part


def assign_groups(
    y: NDArray[np.generic], groups: Groups, n_parts: int, rng: np.random.Generator
) -> Parts:
    """Give each row the number of its group's part, as evenly within each class as groups allow.

    A class that would lie in one part is split row by row, since no fit to the other parts could
    do without it. Of two classes, that happens only to one that lies in a single group.
    """
    labels, group_of_row = np.unique(groups, return_inverse=True)
    if len(labels) == len(y):
        return assign_rows(y, n_parts, rng)

    classes = y.astype(np.intp)
    counts = _count_rows(group_of_row, classes)
    part = _balance(counts / counts.sum(axis=0), n_parts, rng)[group_of_row]

    parts_of_class = np.count_nonzero(_count_rows(part, classes), axis=0)
    is_confined = parts_of_class[classes] == 1
    part[is_confined] = assign_rows(y[is_confined], n_parts, rng)
    return part


def max_folds(y: NDArray[np.generic], groups: Groups) -> int:
    """Give the most folds for which `assign_groups` can put each class into every fold."""
    counts = _count_rows(groups, y.astype(np.intp))
    groups_of_class = np.count_nonzero(counts, axis=0)
    rows_of_class = counts.sum(axis=0)
    return int(np.where(groups_of_class > 1, groups_of_class, rows_of_class).min())


def _count_rows(groups: NDArray[np.integer], classes: NDArray[np.intp]) -> NDArray[np.intp]:
    """Count the rows of each group and class, in a table with a column for each class."""
    counts = np.zeros((groups.max() + 1, classes.max() + 1), np.intp)
    np.add.at(counts, (groups, classes), 1)
    return counts


def _balance(shares: Doubles, n_parts: int, rng: np.random.Generator) -> Parts:
    """Put each group in the part that has least of its classes so far.

    `shares` has a row for each group, with its share of each class's rows.
    """
    held = np.zeros((n_parts, shares.shape[1]))
    part_of_group = np.empty(len(shares), np.int64)
    for group in _largest_first(shares, rng):
        part = (held @ shares[group]).argmin()
        held[part] += shares[group]
        part_of_group[group] = part
    return part_of_group


def _largest_first(shares: Doubles, rng: np.random.Generator) -> NDArray[np.intp]:
    """Order the groups from the largest, so that the small ones can even out the parts."""
    # Without noise, groups of different sizes would give the same halves in every split.
    sizes = shares.max(axis=1) * rng.uniform(1, 2, len(shares))
    order = np.argsort(-sizes)
    # Two groups that mix classes go first. They land apart, so each class reaches two parts.
    is_mixed = np.count_nonzero(shares[order], axis=1) > 1
    leaders = np.flatnonzero(is_mixed)[:2]
    return np.concatenate([order[leaders], np.delete(order, leaders)])
