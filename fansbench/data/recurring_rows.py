"""Tells a data function that resamples one table from one that draws new rows.

The rows of a table recur between draws. So do those of a simulation with few distinct rows, but no
more than they would with each column shuffled. So a draw is compared with such shuffled copies.
"""

import zlib
from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .table import Table

# As few as `until_se` always computes, so that no verdict depends on which others finished.
TALLIED_REPETITIONS = 10
_MOST_HASHES = 200
_STANDARD_ERRORS = 3
_FEWEST_RECURRENCES = 4  # that count, where the shuffled copies have none
_FEWEST_DISTINCT_ROWS = 20  # with fewer, a bootstrap often looks like a simulation
_MOST_COPIES = 2  # of a drawn row, on average. A bootstrap has 1.6
_COPIES_BY_CHANCE = 10  # that a small class may have beyond those
_MOST_SHARED_ROWS = 0.25  # of a class, whose features other classes have too


class RowTally(NamedTuple):
    """How often some rows of features occur in a draw, and in its shuffled copies.

    They are those with the smallest hashes, so that all draws tally much the same rows.
    """

    checksum: int  # of all the features, in their order
    hashes: list[int]
    counts: list[int]
    shuffled_counts: list[list[int]]  # for each copy
    is_oversampled: bool = False  # of all the draw's rows, and not only of those tallied


def tally_rows(table: Table, seed: int) -> RowTally:
    """Tally the rows of one draw."""
    features = _comparable_features(table)
    drawn = _hash_rows(features)
    copies = [_hash_rows(copy) for copy in _shuffled_copies(features, table.y, seed)]
    hashes = np.unique([drawn, *copies])[:_MOST_HASHES]

    def count(of_rows: NDArray[np.int64]) -> list[int]:
        tallied = np.searchsorted(hashes, of_rows[of_rows <= hashes[-1]])
        return list(np.bincount(tallied, minlength=len(hashes)).tolist())

    checksum = zlib.crc32(drawn.astype("<u4").tobytes())
    is_oversampled = _has_many_copies(table, drawn, copies[-1] if copies else None)
    return RowTally(
        checksum, hashes.tolist(), count(drawn), list(map(count, copies)), is_oversampled
    )


def _has_many_copies(
    table: Table, drawn: NDArray[np.int64], shuffled: NDArray[np.int64] | None
) -> bool:
    """Say whether the rows of some class are mostly copies, and not just alike by chance.

    `shuffled` has the hashes after a shuffle within classes, which keeps the chance and no copy.
    """
    n_distinct = len(pd.unique(drawn))
    if n_distinct == len(drawn):
        return False
    if shuffled is None:  # with one column, only the number of its values hints at the chance
        shuffled = drawn if n_distinct < _FEWEST_DISTINCT_ROWS else np.arange(len(drawn))
    rows = pd.DataFrame({"drawn": drawn, "shuffled": shuffled, "y": table.y})
    if table.groups is not None:  # no split parts the copies within a group
        rows = rows.assign(group=pd.Series(table.groups)).drop_duplicates(["drawn", "group"])
    is_shared = rows.groupby("drawn")["y"].transform("nunique") > 1
    if is_shared.groupby(rows["y"]).mean().max() > _MOST_SHARED_ROWS:
        return False  # so equal features do not mean one row
    is_original = is_shared | ~rows.duplicated("drawn")
    originals = is_original.groupby(rows["y"]).sum()
    without_copying = rows.groupby("y")["shuffled"].nunique()
    return bool((without_copying > _MOST_COPIES * originals + _COPIES_BY_CHANCE).any())


def _comparable_features(table: Table) -> NDArray[Any]:
    """Give the features as numbers that are the same in every draw, as codes of text are not."""
    if table.row_digests is not None:
        return table.row_digests[:, None]
    features = np.nan_to_num(table.values + 0.0, nan=np.inf)  # adding zero turns -0.0 into 0.0
    for j, categories in table.categories.items():
        hashes = np.array([zlib.crc32(repr(text).encode()) for text in categories])
        is_known = np.isfinite(features[:, j])
        features[is_known, j] = hashes[features[is_known, j].astype(int)]
    return features


def _hash_rows(features: NDArray[Any]) -> NDArray[np.int64]:
    return np.fromiter(map(zlib.crc32, np.ascontiguousarray(features)), np.int64)


def _shuffled_copies(features: NDArray[Any], y: NDArray[Any], seed: int) -> Iterator[NDArray[Any]]:
    """Shuffle each column over all rows, and then within classes: simulations draw either way."""
    varying_columns = np.count_nonzero((features != features[0]).any(axis=0))
    if varying_columns < 2:  # a copy would have the same rows, and so explain any table
        return
    rng = np.random.default_rng(seed)
    yield rng.permuted(features, axis=0)
    within_classes = np.empty_like(features)
    for label in np.unique(y):
        within_classes[y == label] = rng.permuted(features[y == label], axis=0)
    yield within_classes


def are_from_one_table(tallies: Collection[RowTally]) -> bool:
    """Say whether the rows of these draws recur in a way that no shuffled copy explains.

    Where there are too few distinct rows to tell, the answer is yes, whose tests are the safe ones.
    """
    all_hashes = np.unique(np.concatenate([tally.hashes for tally in tallies]))
    copies = max(1, *(len(tally.shuffled_counts) for tally in tallies))
    counts = np.zeros((len(tallies), len(all_hashes)))
    shuffled_counts = np.zeros((copies, *counts.shape))
    for i, tally in enumerate(tallies):
        columns = np.searchsorted(all_hashes, tally.hashes)
        counts[i, columns] = tally.counts
        for copy, of_copy in enumerate(tally.shuffled_counts):
            shuffled_counts[copy, i, columns] = of_copy
    if np.count_nonzero(counts.any(axis=0)) < _FEWEST_DISTINCT_ROWS:
        return True
    return all(
        _recur_between_draws(counts, shuffled) or _seldom_recur_within_draws(counts, shuffled)
        for shuffled in shuffled_counts
    )


def _recur_between_draws(counts: NDArray[Any], shuffled_counts: NDArray[Any]) -> bool:
    """Test whether the rows that one draw has in excess are in excess in the others too."""
    if not _sum_over_pairs(shuffled_counts):
        return _sum_over_pairs(counts > 0) >= _FEWEST_RECURRENCES
    excess = counts - shuffled_counts
    variance = _sum_over_pairs(excess**2)
    return bool(_sum_over_pairs(excess) > _STANDARD_ERRORS * np.sqrt(variance))


def _sum_over_pairs(by_draw: NDArray[Any]) -> float:
    """Sum the products of every two draws' numbers for the same row."""
    return float(np.sum(by_draw.sum(axis=0) ** 2) - np.sum(by_draw**2)) / 2


def _seldom_recur_within_draws(counts: NDArray[Any], shuffled_counts: NDArray[Any]) -> bool:
    """Test for too few duplicates, as in a subsample of a table that has each combination once."""
    shortage = shuffled_counts * (shuffled_counts - 1) - counts * (counts - 1)
    return bool(shortage.sum() > _STANDARD_ERRORS * np.linalg.norm(shortage))
