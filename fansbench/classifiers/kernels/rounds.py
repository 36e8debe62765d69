"""BoostedFANS's passes over the rows (docs/boosted-method.md, "A round").

Its eight members are the lanes of a vector. `steps` says how a histogram is laid out.
"""

import math
from typing import NamedTuple

import numpy as np

from .arrays import Bins, Doubles, Floats, Indices
from .elementary import exp2
from .isotonic import make_monotonic
from .jit import helper, inline, kernel
from .simd import LANES, Vector, exceeds, load, maximum, minimum, splat, store, total
from .steps import CELL, NEVER, G, H, Q, blend, cut_step, line_step, smooth_step
from .wide import aligned_zeros

_PENALTY = 8.0  # λ
_MIN_PENALTY_SHARE = 0.02  # what is left of λ once all rows are sure
_MAX_STEP = 1.0  # Newton's step overshoots where a row is surely wrong
_LEAST_KEPT = 1e-3  # of its gain, for a step that a monotonic constraint has cut back
_BLOCK = 128  # rows whose gradients stay in the cache while every candidate reads them
_CACHED_ROWS = 8192  # likewise, for their margins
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
    directions: Indices  # 1 or -1 where the log-odds may only rise or fall, and else 0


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


class Schedule(NamedTuple):
    """Some rounds. Each array has a row for each round, and a column for each candidate."""

    terms: Indices
    widths: Doubles  # of the kernels
    rate: float


@kernel
def boost(
    axes: Axes,
    rows: TrainingRows,
    first: int,
    last: int,
    tables: TermTables,
    recent: TermTables,
    schedule: Schedule,
    training_masks: Floats,
    work: Floats,
) -> None:
    """Run the rounds on the rows from `first` to before `last`, and update their margins.

    The steps are added to `tables`, and to `recent`, by which the other rows can catch up.
    `training_masks` has a mask of members for each value of `held_by`. `work` is from `workspace`.
    """
    scratch = work[:4]
    best_steps = work[4]
    gradients = work[5]
    histograms = work[6:]
    weight = splat(0.0)
    for i in range(first, last):
        weight += load(training_masks, rows.held_by[i] * LANES) * rows.weights[i]
    for t in range(len(schedule.terms)):
        terms = schedule.terms[t]
        sum_h = _fill_histograms(
            axes, rows, first, last, tables, terms, training_masks, gradients, histograms
        )
        penalty = _PENALTY * minimum(1.0, 4.0 * sum_h / weight + _MIN_PENALTY_SHARE)
        winners = _choose(axes, tables, schedule, t, histograms, penalty, scratch, best_steps)
        for c in range(len(terms)):
            won = exceeds(winners, c - 0.5) * exceeds(c + 0.5, winners)  # 1 where the winner is c
            if total(won):
                a = tables.axes[terms[c], 0]
                b = tables.axes[terms[c], 1]
                length = axes.sizes[a] * axes.sizes[b] * LANES
                step = scratch[3][:length]
                for at in range(0, length, LANES):
                    change = load(best_steps, at) * won * schedule.rate
                    store(step, at, minimum(maximum(change, -_MAX_STEP), _MAX_STEP))
                _add_to_table(tables, terms[c], step)
                _add_to_table(recent, terms[c], step)
                _add_to_margins(axes, a, b, step, rows.margins, first, last)


@kernel
def add_tables(axes: Axes, tables: TermTables, margins: Floats, first: int, last: int) -> None:
    """Add all tables to the margins of the rows from `first` to before `last`."""
    terms = np.flatnonzero(tables.starts[:-1] >= 0)
    for start in range(first, last, _CACHED_ROWS):
        stop = min(start + _CACHED_ROWS, last)
        for term in terms:
            table = tables.sums[tables.starts[term] :]
            a = tables.axes[term, 0]
            b = tables.axes[term, 1]
            _add_to_margins(axes, a, b, table, margins, start, stop)


def workspace(n_candidates: int, max_cells: int) -> Floats:
    return np.asarray(aligned_zeros(6 + n_candidates, max(max_cells, _BLOCK) * CELL))


@helper
def _fill_histograms(
    axes: Axes,
    rows: TrainingRows,
    first: int,
    last: int,
    tables: TermTables,
    terms: Indices,
    training_masks: Floats,
    gradients: Floats,
    histograms: Floats,
) -> Vector:
    """Sum g, h and g² in the cells of each candidate. Return the sum of h over all rows."""
    sum_h = splat(0.0)
    for c in range(len(terms)):
        n_cells = axes.sizes[tables.axes[terms[c], 0]] * axes.sizes[tables.axes[terms[c], 1]]
        _fill(histograms[c], 3 * n_cells, _NEARLY_EMPTY)
    for start in range(first, last, _BLOCK):
        stop = min(start + _BLOCK, last)
        sum_h += _compute_gradients(rows, start, stop, training_masks, gradients)
        for c in range(len(terms)):
            a = tables.axes[terms[c], 0]
            b = tables.axes[terms[c], 1]
            down = axes.bins[a][start:stop]
            across = axes.bins[b][start:stop]
            _add_rows(down, across, axes.sizes[b], gradients, histograms[c])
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
    tables: TermTables,
    schedule: Schedule,
    t: int,
    histograms: Floats,
    penalty: Vector,
    scratch: Floats,
    best_steps: Floats,
) -> Vector:
    """Return each member's best candidate in round `t`. Its step is left in `best_steps`."""
    best_score = splat(-NEVER / 2)
    winners = splat(-1.0)
    step = scratch[3]
    for c, term in enumerate(schedule.terms[t]):
        a = tables.axes[term, 0]
        b = tables.axes[term, 1]
        histogram = histograms[c]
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
                width = schedule.widths[t, c]
                has_numbers = axes.ordered[a] > 0
                score = smooth_step(
                    histogram, down, across, has_numbers, width, penalty, scratch, step
                )
            elif kind == _LINE:
                down = axes.values[a][:n_rows]
                across = axes.values[b][:n_columns]
                score = line_step(histogram, down, across, penalty, scratch, step)
            else:
                score = cut_step(histogram, axes.ordered[a], n_rows, penalty, step)
            if axes.directions[a] or axes.directions[b]:
                kept = _constrain(axes, tables, term, histogram, schedule.rate, scratch, step)
                score = minimum(score, score * kept) - exceeds(_LEAST_KEPT, kept) * NEVER
            is_better = exceeds(score, best_score)
            best_score = maximum(score, best_score)
            if total(is_better):
                winners = blend(winners, splat(c), is_better)
                for at in range(0, n_rows * n_columns * LANES, LANES):
                    store(best_steps, at, blend(load(best_steps, at), load(step, at), is_better))
    return winners


@helper
def _constrain(
    axes: Axes,
    tables: TermTables,
    term: int,
    histogram: Floats,
    rate: float,
    scratch: Floats,
    step: Floats,
) -> Vector:
    """Change a step so that its table stays monotonic. Return the share of its gain left."""
    a = tables.axes[term, 0]
    b = tables.axes[term, 1]
    n_rows = axes.sizes[a]
    n_columns = axes.sizes[b]
    start = tables.starts[term]
    full_gain = splat(1e-20)
    for cell in range(n_rows * n_columns):
        at = cell * LANES
        before = load(tables.sums, start + at) if start >= 0 else splat(0.0)
        full_gain += load(step, at) * load(histogram, cell * CELL + G)
        store(step, at, before + load(step, at) * rate)
    if axes.directions[a]:
        n_bins = axes.ordered[a]
        make_monotonic(
            step, histogram, n_bins, n_columns, n_columns, 1, axes.directions[a], scratch
        )
    if axes.directions[b]:
        n_bins = axes.ordered[b]
        make_monotonic(step, histogram, n_bins, 1, n_rows, n_columns, axes.directions[b], scratch)
    gain = splat(0.0)
    for cell in range(n_rows * n_columns):
        at = cell * LANES
        before = load(tables.sums, start + at) if start >= 0 else splat(0.0)
        store(step, at, (load(step, at) - before) / rate)
        gain += load(step, at) * load(histogram, cell * CELL + G)
    return minimum(maximum(gain / full_gain, 0.0), 1.0)


@helper
def _add_to_table(tables: TermTables, term: int, step: Floats) -> None:
    if tables.starts[term] < 0:
        tables.starts[term] = tables.starts[-1]
        tables.starts[-1] += len(step)
    start = tables.starts[term]
    for at in range(0, len(step), LANES):
        store(tables.sums, start + at, load(tables.sums, start + at) + load(step, at))


@helper
def _add_to_margins(
    axes: Axes, a: int, b: int, table: Floats, margins: Floats, first: int, last: int
) -> None:
    down = axes.bins[a][first:last]
    across = axes.bins[b][first:last]
    n_columns = axes.sizes[b]
    for i in range(len(down)):
        at = (first + i) * LANES
        store(
            margins, at, load(margins, at) + load(table, (down[i] * n_columns + across[i]) * LANES)
        )
