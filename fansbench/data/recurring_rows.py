"""Tells a data function that resamples one table from one that draws new rows.

The rows of a table recur between draws. So do those of a simulation with few distinct rows, but no
more than they would with each column shuffled. So a draw is compared with such shuffled tables.
"""

import zlib
from collections.abc import Callable, Collection
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .copied_rows import Copies
from .row_hashes import FEWEST_DISTINCT_ROWS, Hashes, RowHashes
from .table import Table

# As few as `until_se` always computes, so that no verdict depends on which others finished.
TALLIED_REPETITIONS = 10
_MOST_HASHES = 200
_STANDARD_ERRORS = 3
_FEWEST_RECURRENCES = 4  # that count, where the shuffled tables have none


class RowTally(NamedTuple):
    """How often some rows of features occur in a draw, and with its columns shuffled.

    They are those with the smallest hashes, so that all draws tally much the same rows.
    """

    checksum: int  # of all the features, in their order
    hashes: list[int]
    counts: list[int]
    shuffled_counts: list[list[int]]  # for each of the two shuffles
    # These are of all the draw's rows, and not only of those tallied. See `Copies`.
    leaks: bool = False
    is_inflated: bool = False


def tally_rows(table: Table, seed: int, repeats_itself: Callable[[], bool]) -> RowTally:
    """Tally the rows of one draw. `repeats_itself` says whether other draws test the same rows."""
    row_hashes = RowHashes(_with_comparable_values(table), seed)
    drawn = _shortened(row_hashes.of_rows)
    shuffled = list(map(_shortened, row_hashes.shuffled or ()))
    hashes = np.unique([drawn, *shuffled])[:_MOST_HASHES]

    def count(of_rows: NDArray[np.uint32]) -> list[int]:
        tallied = np.searchsorted(hashes, of_rows[of_rows <= hashes[-1]])
        return list(np.bincount(tallied, minlength=len(hashes)).tolist())

    checksum = zlib.crc32(drawn.astype("<u4").tobytes())
    tally = RowTally(checksum, hashes.tolist(), count(drawn), list(map(count, shuffled)))

    copies = Copies(row_hashes)
    if not copies.exist():  # as in most simulations
        return tally
    # One table's own duplicates are no fault of sampling.
    leaks = copies.are_artificial() or (copies.bias_scores() and not repeats_itself())
    return tally._replace(leaks=leaks, is_inflated=copies.inflate_table())


def _with_comparable_values(table: Table) -> Table:
    """Give the features numbers that are the same in every draw, as codes of text are not."""
    values = np.nan_to_num(table.values + 0.0, nan=np.inf)  # adding zero turns -0.0 into 0.0
    for j, categories in table.categories.items():
        hashes = np.array([zlib.crc32(repr(text).encode()) for text in categories])
        is_known = np.isfinite(values[:, j])
        values[is_known, j] = hashes[values[is_known, j].astype(int)]
    return table._replace(values=values)


def _shortened(hashes: Hashes) -> NDArray[np.uint32]:
    """Keep the upper half of each hash, which takes less room in a record."""
    return (hashes >> np.uint64(32)).astype(np.uint32)


def are_from_one_table(tallies: Collection[RowTally]) -> bool:
    """Say whether the rows of these draws recur in a way that no shuffle explains.

    Where there are too few distinct rows to tell, the answer is yes, whose tests are the safe ones.
    """
    all_hashes = np.unique(np.concatenate([tally.hashes for tally in tallies]))
    n_shuffles = max(1, *(len(tally.shuffled_counts) for tally in tallies))
    counts = np.zeros((len(tallies), len(all_hashes)))
    shuffled_counts = np.zeros((n_shuffles, *counts.shape))
    for i, tally in enumerate(tallies):
        columns = np.searchsorted(all_hashes, tally.hashes)
        counts[i, columns] = tally.counts
        for shuffle, of_shuffle in enumerate(tally.shuffled_counts):
            shuffled_counts[shuffle, i, columns] = of_shuffle
    if np.count_nonzero(counts.any(axis=0)) < FEWEST_DISTINCT_ROWS:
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
