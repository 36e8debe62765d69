"""Finds the part that each test row has in a mean score over splits: its influence."""

import contextlib
import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...metrics.prediction import LabelledPrediction, hits, log_losses, pooled
from ...resampling.t_tests import Doubles, Influence, Numbers

# The jackknife calls a metric once for each block.
_BLOCKS_OF_ONE_CELL = 200
_BLOCKS_OF_MANY_CELLS = 40


class TestedRows(NamedTuple):
    """The test rows of several splits of one table, joined. A row recurs for each of its tests."""

    tested: LabelledPrediction
    cell: Numbers  # from 0, and equal for the rows that give one score
    split: Numbers  # from 0, and equal where the training rows were
    unit: Numbers  # from 0: the row's group, or else the row
    stratum: Numbers  # from 0: the row's class
    of_groups: bool

    def influence(self, parts: Doubles, sides: int = 1) -> Influence:
        """Make the influence from each row's weight, deviation and part of the score."""
        weight, deviation, of_score = parts
        return Influence(
            self.split,
            self.unit,
            self.stratum,
            weight,
            deviation,
            score=float(of_score.sum()) / sides,
            n_splits=int(self.split.max()) + 1,
            n_units=int(self.unit.max()) + 1,
            of_groups=self.of_groups,
            sides=sides,
        )


def join_cells(cells: Sequence[LabelledPrediction], splits: Sequence[int]) -> TestedRows:
    """Join the predictions behind several scores. `splits` has a label for each one's split."""
    tested = pooled(cells)
    cell = np.repeat(np.arange(len(cells)), [len(part.y) for part in cells])
    units = tested.prediction.rows if tested.groups is None else tested.groups
    is_tested = np.bincount(units) > 0
    return TestedRows(
        tested,
        cell,
        split=np.unique(splits, return_inverse=True)[1][cell],
        unit=(np.cumsum(is_tested) - 1)[units],
        stratum=np.searchsorted(tested.prediction.classes, tested.y),
        of_groups=tested.groups is not None,
    )


def _of_mean(values: Doubles, cell: Numbers, counts: NDArray[np.bool_]) -> NDArray[np.float64]:
    """Give each row's weight, deviation and part in the mean over cells of the rows that count."""
    sizes = np.bincount(cell, counts)
    weight = counts / (np.maximum(sizes, 1)[cell] * np.count_nonzero(sizes))
    values = np.where(counts, values, 0)
    return np.array([weight, weight * (values - np.sum(weight * values)), weight * values])


def accuracy(rows: TestedRows) -> Influence:
    is_hit = hits(rows.tested.y, rows.tested.prediction)
    return rows.influence(_of_mean(is_hit, rows.cell, np.ones(len(is_hit), bool)))


def log_loss(rows: TestedRows) -> Influence:
    losses = log_losses(rows.tested.y, rows.tested.prediction)
    return rows.influence(_of_mean(losses, rows.cell, np.ones(len(losses), bool)))


def balanced_accuracy(rows: TestedRows) -> Influence:
    is_hit = hits(rows.tested.y, rows.tested.prediction)
    classes = np.unique(rows.stratum)
    total = sum(_of_mean(is_hit, rows.cell, rows.stratum == label) for label in classes)
    return rows.influence(np.divide(total, len(classes)))


def roc_auc(rows: TestedRows) -> Influence:
    """Follow DeLong, DeLong and Clarke-Pearson (1988), for each class against the rest."""
    scores = np.asarray(rows.tested.prediction.scores)
    classes = np.unique(rows.stratum)
    if scores.shape[1] == 2:
        classes = classes[1:]  # the other class has the same area
    total = np.zeros((3, len(scores)))
    for label in classes:
        is_case = rows.stratum == label
        placements = _placements(scores[:, label], is_case, rows.cell)
        for side in (is_case, ~is_case):
            total += _of_mean(placements, rows.cell, side & ~np.isnan(placements))
    if rows.of_groups and not np.diff(rows.unit)[np.diff(rows.cell) == 0].any():
        # Each cell is one group, which holds both sides of all its pairs.
        return rows.influence(total / (2 * len(classes)))
    return rows.influence(total / len(classes), sides=2)


def tabarena_error(rows: TestedRows) -> Influence:
    if len(rows.tested.prediction.classes) > 2:
        return log_loss(rows)
    of_area = roc_auc(rows)
    return of_area._replace(deviation=-of_area.deviation, score=1 - of_area.score)


def _placements(scores: Doubles, is_case: NDArray[np.bool_], cell: Numbers) -> Doubles:
    """Give the share of its cell's other side that each row is rightly ordered against."""
    # Whole numbers that order the rows by cell, and then by score.
    keys = cell * len(scores) + np.unique(scores, return_inverse=True)[1]
    placements = np.empty(len(scores))
    for side in (is_case, ~is_case):
        others = np.sort(keys[~side])
        sizes = np.bincount(cell[~side], minlength=cell.max() + 1)
        in_earlier_cells = (np.cumsum(sizes) - sizes)[cell[side]]
        below = np.searchsorted(others, keys[side])
        below_or_tied = np.searchsorted(others, keys[side], "right")
        with np.errstate(invalid="ignore"):  # a cell may lack the other side
            placements[side] = ((below + below_or_tied) / 2 - in_earlier_cells) / sizes[cell[side]]
    return np.where(is_case, placements, 1 - placements)


IN_CLOSED_FORM: dict[str, Callable[[TestedRows], Influence]] = {
    function.__name__: function
    for function in (accuracy, balanced_accuracy, log_loss, roc_auc, tabarena_error)
}


def by_jackknife(score: Callable[[LabelledPrediction], float], rows: TestedRows) -> Influence:
    """Score all rows together, leaving out one block of units at a time. Blocks become units."""
    # A rare class may decide such a metric, so each class counts alike towards the degrees.
    by_class = balanced_accuracy(rows)
    most_blocks = _BLOCKS_OF_MANY_CELLS if rows.cell.any() else _BLOCKS_OF_ONE_CELL
    n_blocks = min(by_class.n_units, most_blocks)
    block = (np.random.default_rng(0).permutation(by_class.n_units) % n_blocks)[rows.unit]
    without_block = np.full(n_blocks, math.nan)
    for left_out in range(n_blocks):
        try:
            without_block[left_out] = score(rows.tested.take(np.flatnonzero(block != left_out)))
        except (ValueError, ZeroDivisionError):  # as when the block had all of a class
            break
    deviation = (without_block.mean() - without_block) * (n_blocks - 1) / n_blocks
    # A mean over cells of unequal size varies more than a score of all their rows.
    sizes = np.bincount(rows.cell)
    deviation *= math.sqrt(np.mean(sizes) * np.mean(1 / sizes))
    zeros = np.zeros(n_blocks, np.intp)
    # The counts of splits and units stay those of the rows.
    return by_class._replace(
        split=zeros,
        unit=np.arange(n_blocks),
        stratum=zeros,
        weight=np.bincount(block, by_class.weight).astype(float),
        deviation=deviation,
        score=score(rows.tested),
    )


def by_swapping(
    score: Callable[[LabelledPrediction], float], rows: TestedRows, own_scores: Doubles
) -> Doubles:
    """Score each split twice more, with the predictions that other splits made for its rows.

    `own_scores` are by cell. Give `Influence.swapped`, which is empty if no row has three tests.
    """
    cells = rows.cell[np.unique(rows.split, return_index=True)[1]]  # one for each split
    positions = np.flatnonzero(np.isin(rows.cell, cells))
    cell = rows.cell[positions]
    number = rows.tested.prediction.rows[positions]
    n_tests = np.bincount(number)
    can_swap = n_tests[number] >= 3
    if not can_swap.any():
        return np.zeros((3, 0))

    # Each row's tests stand in a ring, in a random order that the rows of a group share.
    shape = cell.max() + 1, rows.unit.max() + 1
    keys = np.random.default_rng(0).random(shape, np.float32)[cell, rows.unit[positions]]
    rings = np.lexsort((keys, number))
    start = (np.cumsum(n_tests) - n_tests)[number]
    place = np.argsort(rings) - start

    swapped = np.full((3, len(cells)), math.nan)
    swapped[0] = own_scores[cells]
    starts = np.flatnonzero(np.diff(cell)) + 1  # of each cell but the first
    for step in (1, 2):
        donors = positions[rings[start + (place + step * can_swap) % n_tests[number]]]
        for column, of_cell in zip(np.argsort(cells), np.split(donors, starts), strict=True):
            with contextlib.suppress(ValueError, ZeroDivisionError):
                swapped[step, column] = score(rows.tested.take(of_cell))
    return swapped
