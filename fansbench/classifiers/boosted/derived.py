"""Finds the features that are made from two columns (docs/boosted-method.md, "Derived features").

They are chosen without the classes, so that they leak nothing to the members' held-out rows.
"""

from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..kernels.arrays import Doubles
from .bins import MAX_SURFACE_CATEGORIES
from .coding import MISSING_CODE, Categories, Numbers, learn_levels, most_categories, read_numbers

_MOST = 64  # of either kind
_MIN_LEVELS = 20
_MIN_CORRELATION = 0.7
_MIN_CORRELATION_IF_SIGNED = 0.95  # as a divisor that passes 0 makes a looser ratio mere noise
# The correlations come from so many rows and columns.
_MAX_ROWS = 5000
_MAX_COLUMNS = 1000
_ROUNDING = 0.01
_KEY_BASE = 2**16


class Ratio(NamedTuple):
    """The ratio of two columns that rise together. Their own bins are too coarse to show it."""

    columns: tuple[int, int]
    levels: Numbers

    @property
    def size(self) -> int:
        return self.levels.size

    def encode(self, columns: list[Any], features: list[Any]) -> NDArray[np.intp]:
        return self.levels.encode(divide(*(columns[j] for j in self.columns)))


class Combination(NamedTuple):
    """The pairs of categories that recur in two columns, which have too many for a surface."""

    columns: tuple[int, int]
    keys: NDArray[np.int64]  # sorted

    @property
    def size(self) -> int:
        return len(self.keys)

    @property
    def code_pairs(self) -> NDArray[np.int64]:
        """The two columns' codes behind each of its own. Missing and unseen ones are negative."""
        return np.asarray(np.column_stack(np.divmod(self.keys, _KEY_BASE)) + MISSING_CODE)

    def encode(self, columns: list[Any], features: list[Any]) -> NDArray[np.intp]:
        keys = combination_keys(*(features[j].encode(columns[j]) for j in self.columns))
        return np.asarray(pd.Index(self.keys).get_indexer(keys))  # -1 is the code of the unseen


def find_derived(
    columns: list[Any], features: list[Any], eligible: list[int]
) -> list[Ratio | Combination]:
    """Find the derived features of the training rows. Only `eligible` columns form ratios."""
    ratios = _find_ratios(columns, features, eligible)
    return [*ratios, *_find_combinations(columns, features)]


def _find_ratios(columns: list[Any], features: list[Any], eligible: list[int]) -> list[Ratio]:
    """Make ratios of the most correlated columns, and no more than there are columns."""
    numeric = [j for j in eligible if _is_continuous(features[j])][:_MAX_COLUMNS]
    if len(numeric) < 2:
        return []
    n_rows = len(columns[0])
    sample = np.linspace(0, n_rows - 1, min(n_rows, _MAX_ROWS)).astype(int)
    ranks = np.array([_ranks(features[j], columns[j].take(sample)) for j in numeric])
    first, second = np.triu_indices(len(numeric), 1)
    correlations = (ranks @ ranks.T)[first, second].round(9)  # so that rounding breaks no tie
    is_signed = np.array([features[j].values[0] < 0 for j in numeric])
    least = np.where(is_signed[second], _MIN_CORRELATION_IF_SIGNED, _MIN_CORRELATION)
    close = np.flatnonzero(correlations > least)
    closest = close[np.argsort(-correlations[close], kind="stable")][: min(len(numeric), _MOST)]

    ratios = []
    for pair in closest:
        top = numeric[first[pair]]
        bottom = numeric[second[pair]]
        levels = learn_levels(divide(columns[top], columns[bottom]), "numbers")
        if isinstance(levels, Numbers) and not _is_rounding(levels):
            ratios.append(Ratio((top, bottom), levels))
    return ratios


def _find_combinations(columns: list[Any], features: list[Any]) -> list[Combination]:
    """Combine each column of many categories with the other columns of categories."""
    categorical = [j for j, feature in enumerate(features) if isinstance(feature, Categories)]
    sizes = {j: features[j].size for j in categorical if features[j].size > 1}
    # The smallest pairs are among the smallest columns, and a wide table has too many to list.
    smallest_first = sorted(sizes, key=lambda j: sizes[j])
    small = [j for j in smallest_first if sizes[j] <= MAX_SURFACE_CATEGORIES][:_MOST]
    large = [j for j in smallest_first if sizes[j] > MAX_SURFACE_CATEGORIES][: _MOST + 1]
    pairs = [(a, b) for a, b in combinations(sorted(small + large), 2) if a in large or b in large]
    pairs.sort(key=lambda pair: sizes[pair[0]] * sizes[pair[1]])  # small ones recur the most
    pairs = sorted(pairs[:_MOST])
    codes = {j: features[j].encode(columns[j]) for j in set().union(*pairs)}

    most_keys = most_categories(len(features))
    found = []
    for a, b in pairs:
        keys, counts = np.unique(combination_keys(codes[a], codes[b]), return_counts=True)
        too_rare = np.sort(counts)[-most_keys - 1] if len(keys) > most_keys else 0
        keys = keys[counts > max(1, too_rare)]
        if len(keys):
            found.append(Combination((a, b), keys))
    return found


def _is_continuous(feature: Numbers | Categories) -> bool:
    is_numeric = isinstance(feature, Numbers) and feature.unit == "numbers"
    return is_numeric and feature.size > _MIN_LEVELS


def _is_rounding(ratio: Numbers) -> bool:
    """Say whether a ratio is all but constant, as that of one amount in two units is."""
    low, high = np.quantile(ratio.values, [0.02, 0.98])
    return bool(high - low <= _ROUNDING * abs(high))


def _ranks(feature: Numbers, column: Any) -> Doubles:
    """Centre a column's levels and scale them to length 1. All that is no level gets 0."""
    codes = feature.encode(column)
    is_level = (codes >= 0) & (codes < len(feature.values))
    mean = codes[is_level].sum() / max(1, is_level.sum())
    centred = np.where(is_level, codes - mean, 0)
    return np.asarray(centred / (np.linalg.norm(centred) or 1))


def divide(top: Any, bottom: Any) -> Doubles:
    """Divide two columns. A ratio that is not finite is missing."""
    with np.errstate(all="ignore"):
        ratio = read_numbers(top, "numbers") / read_numbers(bottom, "numbers")
    return np.where(np.isfinite(ratio), ratio, np.nan)


def combination_keys(first: NDArray[np.intp], second: NDArray[np.intp]) -> NDArray[np.int64]:
    return (first.astype(np.int64) - MISSING_CODE) * _KEY_BASE + (second - MISSING_CODE)
