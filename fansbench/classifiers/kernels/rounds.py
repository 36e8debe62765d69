"""BoostedFANS's passes over the rows (docs/boosted.md, "A round").

Its eight members are the lanes of a vector. `steps` says how a histogram is laid out.
"""

import math
from typing import NamedTuple

import numpy as np

from .arrays import Bins, Doubles, Floats, Indices
from .elementary import exp2
from .jit import helper, inline, kernel
from .simd import LANES, Vector, exceeds, load, maximum, minimum, splat, store, total
from .steps import CELL, G, H, Q, blend, cut_step, line_step, smooth_step
from .wide import aligned_zeros

_PENALTY = 8.0  # λ
_MIN_PENALTY_SHARE = 0.02  # what is left of λ once all rows are sure
_MAX_STEP = 1.0  # Newton's step overshoots where a row is surely wrong
_BLOCK = 128  # rows whose gradients stay in the cache while every candidate reads them
_MAX_LOG2_ODDS = 24.0  # keeps g² clear of denormals
_NEARLY_EMPTY = 1e-15  # likewise, for the smoothed sums
# The kinds of step. A term offers the first one, two or three.
_SMOOTH, _LINE, _CUT = range(3)


class Axes(NamedTuple):
    """Features, cut into bins. Each array has a row for each axis."""

    bins: Bins  # of each training row
    sizes: Indices  # the number of bins
    ordered: Indices  # how many of the first bins are numbers
    distances: Floats  # of each bin from the one before
    values: Floats  # of each bin, standardised


class TrainingRows(NamedTuple):
    signs: Floats  # the class, as -1 or 1
    weights: Floats
    held_by: Indices  # the member that does not train on the row, or LANES for none
    margins: Floats  # the members' log-odds, with a vector for each row


class TermTables(NamedTuple):
    """The terms, and the sums of the steps that each has taken."""

    axes: Indices  # two for each term
    starts: Indices  # in `sums`; -1 until its first step. A last entry is the first free place
    sums: Floats  # a vector for each cell of each term


@kernel
def boost(
    axes: Axes,
    rows: TrainingRows,
    tables: TermTables,
    candidates: Indices,
    term_axes: Indices,
    widths: Doubles,
    rate: float,
    training_masks: Floats,
    work: Floats,
) -> None:
    """Run a round for each row of `candidates`, and update the margins and the tables.

    `term_axes` and `widths` hold each candidate's two axes and its kernel's width.
    `training_masks` has a mask of members for each value of `held_by`. `work` is from `workspace`.
    """
    scratch = work[:4]
    best_steps = work[4]
    gradients = work[5]
    histograms = work[6:]
    weight = splat(0.0)
    for i in range(len(rows.signs)):
        weight += load(training_masks, rows.held_by[i] * LANES) * rows.weights[i]
    for t in range(len(candidates)):
        sum_h = _fill_histograms(axes, rows, term_axes[t], training_masks, gradients, histograms)
        penalty = _PENALTY * minimum(1.0, 4.0 * sum_h / weight + _MIN_PENALTY_SHARE)
        winners = _choose(axes, term_axes[t], widths[t], histograms, penalty, scratch, best_steps)
        for c in range(candidates.shape[1]):
            won = exceeds(winners, c - 0.5) * exceeds(c + 0.5, winners)  # 1 where the winner is c
            if total(won):
                _take_step(axes, rows, tables, candidates[t, c], best_steps, won * rate, scratch[3])


def workspace(n_candidates: int, max_cells: int) -> Floats:
    return np.asarray(aligned_zeros(6 + n_candidates, max(max_cells, _BLOCK) * CELL))


@helper
def _fill_histograms(
    axes: Axes,
    rows: TrainingRows,
    term_axes: Indices,
    training_masks: Floats,
    gradients: Floats,
    histograms: Floats,
) -> Vector:
    """Sum g, h and g² in the cells of each candidate. Return the sum of h over all rows."""
    sum_h = splat(0.0)
    for c in range(len(term_axes)):
        n_cells = axes.sizes[term_axes[c, 0]] * axes.sizes[term_axes[c, 1]]
        _fill(histograms[c], 3 * n_cells, _NEARLY_EMPTY)
    for start in range(0, len(rows.signs), _BLOCK):
        stop = min(start + _BLOCK, len(rows.signs))
        sum_h += _compute_gradients(rows, start, stop, training_masks, gradients)
        for c in range(len(term_axes)):
            down = axes.bins[term_axes[c, 0]][start:stop]
            across = axes.bins[term_axes[c, 1]][start:stop]
            _add_rows(down, across, axes.sizes[term_axes[c, 1]], gradients, histograms[c])
    return sum_h


@inline
def _fill(vectors: Floats, count: int, value: float) -> None:
    for i in range(count):
        store(vectors, i * LANES, splat(value))


@helper
def _compute_gradients(
    rows: TrainingRows, start: int, stop: int, training_masks: Floats, out: Floats
) -> Vector:
    """Write g, h and g² of these rows to `out`, and return the sum of h."""
    sum_h = splat(0.0)
    for i in range(start, stop):
        # The odds are those of the row's own class.
        log2_odds = load(rows.margins, i * LANES) * (rows.signs[i] * np.float32(1 / math.log(2)))
        odds = exp2(minimum(maximum(log2_odds, -_MAX_LOG2_ODDS), _MAX_LOG2_ODDS))
        error = 1.0 / (1.0 + odds)
        abs_g = load(training_masks, rows.held_by[i] * LANES) * rows.weights[i] * error
        h = abs_g * odds * error
        at = (i - start) * CELL
        store(out, at + G, abs_g * rows.signs[i])
        store(out, at + H, h)
        store(out, at + Q, abs_g * abs_g)
        sum_h += h
    return sum_h


@helper
def _add_rows(
    down: Bins, across: Bins, n_columns: int, gradients: Floats, histogram: Floats
) -> None:
    for i in range(len(down)):
        at = (down[i] * n_columns + across[i]) * CELL
        store(histogram, at + G, load(histogram, at + G) + load(gradients, i * CELL + G))
        store(histogram, at + H, load(histogram, at + H) + load(gradients, i * CELL + H))
        store(histogram, at + Q, load(histogram, at + Q) + load(gradients, i * CELL + Q))


@helper
def _choose(
    axes: Axes,
    term_axes: Indices,
    widths: Doubles,
    histograms: Floats,
    penalty: Vector,
    scratch: Floats,
    best_steps: Floats,
) -> Vector:
    """Return each member's best candidate, and leave its step in that lane of `best_steps`."""
    best_score = splat(-math.inf)
    winners = splat(-1.0)
    step = scratch[3]
    for c in range(len(term_axes)):
        a = term_axes[c, 0]
        b = term_axes[c, 1]
        n_rows = axes.sizes[a]
        n_columns = axes.sizes[b]
        last_kind = _SMOOTH
        if axes.ordered[a] > 1 and n_columns == 1:  # a curve in numbers
            last_kind = _CUT
        elif axes.ordered[a] > 1 and axes.ordered[b] > 1:  # a surface in numbers
            last_kind = _LINE
        for kind in range(last_kind + 1):
            if kind == _SMOOTH:
                down = axes.distances[a][:n_rows]
                across = axes.distances[b][:n_columns]
                score = smooth_step(histograms[c], down, across, widths[c], penalty, scratch, step)
            elif kind == _LINE:
                down = axes.values[a][:n_rows]
                across = axes.values[b][:n_columns]
                score = line_step(histograms[c], down, across, penalty, scratch, step)
            else:
                score = cut_step(histograms[c], axes.ordered[a], n_rows, penalty, step)
            is_better = exceeds(score, best_score)
            best_score = maximum(score, best_score)
            if total(is_better):
                winners = blend(winners, splat(c), is_better)
                for at in range(0, n_rows * n_columns * LANES, LANES):
                    store(best_steps, at, blend(load(best_steps, at), load(step, at), is_better))
    return winners


@helper
def _take_step(
    axes: Axes,
    rows: TrainingRows,
    tables: TermTables,
    term: int,
    best_steps: Floats,
    rate: Vector,
    step: Floats,
) -> None:
    """Add the members' steps to a term's table and to the margins. `rate` is 0 for the others."""
    a = tables.axes[term, 0]
    b = tables.axes[term, 1]
    down = axes.bins[a]
    across = axes.bins[b]
    n_columns = axes.sizes[b]
    length = axes.sizes[a] * n_columns * LANES
    if tables.starts[term] < 0:
        tables.starts[term] = tables.starts[-1]
        tables.starts[-1] += length
    start = tables.starts[term]
    for at in range(0, length, LANES):
        store(step, at, minimum(maximum(load(best_steps, at) * rate, -_MAX_STEP), _MAX_STEP))
        store(tables.sums, start + at, load(tables.sums, start + at) + load(step, at))
    for i in range(len(down)):
        change = load(step, (down[i] * n_columns + across[i]) * LANES)
        store(rows.margins, i * LANES, load(rows.margins, i * LANES) + change)


@kernel
def chi_squares(
    bins: Bins, sizes: Indices, term_axes: Indices, residuals: Doubles, max_cells: int
) -> Doubles:
    """Sum G² / Q over the cells of each term, where G and Q sum the residuals and their squares."""
    result = np.zeros(len(term_axes))
    sums = np.zeros((max_cells, 2))
    for t in range(len(term_axes)):
        down = bins[term_axes[t, 0]]
        across = bins[term_axes[t, 1]]
        n_columns = np.uint64(sizes[term_axes[t, 1]])
        for i in range(len(residuals)):
            cell = down[i] * n_columns + across[i]
            sums[cell, 0] += residuals[i]
            sums[cell, 1] += residuals[i] * residuals[i]
        for at in range(sizes[term_axes[t, 0]] * sizes[term_axes[t, 1]]):
            result[t] += sums[at, 0] * sums[at, 0] / (sums[at, 1] + 1e-12)
            sums[at, 0] = sums[at, 1] = 0.0
    return result
