"""Tells rows that were copied by oversampling from rows that recur by nature.

A copy adds no evidence, and a member that holds a row out must not train on its copy. But where
rows recur by nature, new rows will repeat them too, so those must stay as they are.
"""

import math

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..kernels.arrays import Bins, Doubles, Indices

_MIN_DISTINCT_ROWS = 50
_MIN_FOR_DIVISOR = 10  # distinct rows of a class. The counts of fewer often have one by chance
_MIN_COPIED = 0.25  # the share of a class's distinct rows
# Drawing at random copies all rows about equally often, so the counts vary as Poisson's do.
_MAX_DISPERSION = 1.3
# Rows that are equal by nature often differ in their class.
_MAX_CONFLICTS = 0.15  # the share of the copied rows that occur in another class too
_MAX_CONFLICTS_OF_BOOTSTRAP = 0.05  # where no class without copies vouches for it
_FAR_MORE = 4  # times


def merge_copies(codes: Bins, y: Indices, weights: Doubles) -> Doubles:
    """Move the weight of the copies to the rows that they copy."""
    rows = np.flatnonzero(weights)
    pattern, patterns = pd.factorize(_hashes(codes)[rows])
    if len(patterns) == len(rows) or len(patterns) < _MIN_DISTINCT_ROWS:
        return weights
    distinct, _ = pd.factorize(pattern * (y.max() + 1) + y[rows])
    _, first, counts = np.unique(distinct, return_index=True, return_counts=True)
    is_in_conflict = np.bincount(pattern[first])[pattern[first]] > 1
    n_levels = [len(np.unique(column)) for column in codes[:, rows[first]]]
    if math.prod(n_levels) == len(patterns):
        return weights  # all possible rows occur, as in a factorial design, and so will new ones
    # Columns of two values may be one category's, and leave less room than they seem to.
    is_crowded = math.prod(n for n in n_levels if n > 2) < _FAR_MORE * len(patterns)
    n_originals = _count_originals(counts, y[rows[first]], is_in_conflict, is_crowded)

    # The first rows of each kind stay, and take the weight of the others.
    turn = pd.Series(distinct).groupby(distinct).cumcount().to_numpy()
    heir = np.cumsum(n_originals)[distinct] - 1 - turn % n_originals[distinct]
    inherited = np.bincount(heir, weights[rows])[heir]
    merged = np.zeros(len(weights))
    merged[rows] = np.where(turn < n_originals[distinct], inherited, 0)
    return merged


def _count_originals(
    counts: Indices, y: Indices, is_in_conflict: NDArray[np.bool_], is_crowded: bool
) -> Indices:
    """Estimate how often each distinct row occurred before any oversampling.

    A table `is_crowded` if its columns allow so few different rows that these must recur.
    """
    classes = [y == label for label in np.unique(y)]
    originals = counts.copy()
    for in_class in classes:
        telling = counts[in_class] if in_class.sum() >= _MIN_FOR_DIVISOR else counts
        originals[in_class] //= np.gcd.reduce(telling)  # each was repeated so often
    conflicts = is_in_conflict[originals > 1].mean() if (originals > 1).any() else 1
    if conflicts > _MAX_CONFLICTS:
        return originals

    may_recur = is_crowded or conflicts > _MAX_CONFLICTS_OF_BOOTSTRAP
    for in_class in _drawn_at_random(originals, classes, may_recur):
        typical = np.median(originals[in_class])
        is_natural = originals[in_class] > _FAR_MORE * typical
        originals[in_class] = np.where(is_natural, originals[in_class] // typical, 1)
    return originals


def _drawn_at_random(
    counts: Indices, classes: list[NDArray[np.bool_]], may_recur: bool
) -> list[NDArray[np.bool_]]:
    """List all classes of a bootstrap sample, or else those with far more copies than another.

    Where rows `may_recur` by nature, the table is not taken for a bootstrap sample.
    """
    copied = [np.mean(counts[in_class] > 1) for in_class in classes]
    suspects = [
        i for i in range(len(classes)) if copied[i] >= _MIN_COPIED and _is_even(counts[classes[i]])
    ]
    # Nobody draws every class many times over. Such counts come from a world of few cases.
    least_mean = min(counts[in_class].mean() for in_class in classes)
    is_bootstrap = len(suspects) == len(classes) and least_mean < _FAR_MORE and not may_recur
    if not is_bootstrap:
        suspects = [i for i in suspects if copied[i] > _FAR_MORE * min(copied)]
    return [classes[i] for i in suspects]


def _is_even(counts: Indices) -> bool:
    usual = counts[counts <= np.quantile(counts, 0.95)]  # without the few that recur by nature
    return bool(usual.var() <= _MAX_DISPERSION * (usual.mean() - 1))


def _hashes(codes: Bins) -> NDArray[np.uint64]:
    hashes = np.zeros(codes.shape[1], np.uint64)
    for column in codes:
        hashes += column + np.uint64(1)
        hashes *= np.uint64(0x9E3779B97F4A7C15)
        hashes ^= hashes >> np.uint64(29)
    return hashes
