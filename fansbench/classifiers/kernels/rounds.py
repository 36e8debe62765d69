"""BoostedFANS's passes over the rows. Its eight members are the lanes of a vector."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .elementary import exp2
from .exact import Doubles, Floats
from .jit import helper, inline, kernel
from .simd import LANES, Vector, exceeds, load, maximum, minimum, splat, store, total
from .steps import CELL, G, H, Q, blend, cut_step, line_step, smooth_step
from .wide import aligned_zeros

Bins = NDArray[np.uint16]
Indices = NDArray[np.intp]

PENALTY, LEAST_PENALTY = 8.0, 0.02  # λ, and the share of it that is left once all rows are sure
LONGEST_STEP = 1.0  # Newton's overshoots where a row is surely wrong
_BLOCK = 128  # rows whose gradients stay in the cache while every candidate reads them
_MOST_BITS = 24.0  # of odds, which keeps g² clear of denormals
_NEARLY_EMPTY = 1e-15  # likewise, for the smoothed sums


class Axes(NamedTuple):
    """Features, cut into bins. Each array has a row for each axis."""

    bins: Bins  # of each training row
    sizes: Indices
    ordered: Indices  # how many of the first bins are numbers
    distances: Floats  # of each bin from the one before
    values: Floats  # of each bin, standardised


class Rows(NamedTuple):
    signs: Floats
    weights: Floats
    held_by: Indices  # the member that does not train on the row, or LANES for none
    margins: Floats  # each member's log-odds, flat


class Tables(NamedTuple):
    """The terms, and the sums of the steps that each has taken."""

    axes: Indices  # two for each term
    starts: Indices  # in `sums`; -1 until its first step. A last entry is the first free place
    sums: Floats


@inline
def _fill(vectors: Floats, count: int, value: float) -> None:
    for i in range(count):
        store(vectors, i * LANES, splat(value))


@helper
def _gradients(rows: Rows, start: int, stop: int, trains: Floats, out: Floats) -> Vector:
    """Gives the sum of h."""
    curvature = splat(0.0)
    for i in range(start, stop):
        bits = load(rows.margins, i * LANES) * (rows.signs[i] * np.float32(1 / math.log(2)))
        odds = exp2(minimum(maximum(bits, -_MOST_BITS), _MOST_BITS))
        miss = 1.0 / (1.0 + odds)
        g = load(trains, rows.held_by[i] * LANES) * rows.weights[i] * miss
        h, at = g * odds * miss, (i - start) * CELL
        store(out, at + G, g * rows.signs[i])
        store(out, at + H, h)
        store(out, at + Q, g * g)
        curvature += h
    return curvature


@helper
def _add_rows(first: Bins, second: Bins, columns: int, gradients: Floats, sums: Floats) -> None:
    for i in range(len(first)):
        at = (first[i] * columns + second[i]) * CELL
        store(sums, at + G, load(sums, at + G) + load(gradients, i * CELL + G))
        store(sums, at + H, load(sums, at + H) + load(gradients, i * CELL + H))
        store(sums, at + Q, load(sums, at + Q) + load(gradients, i * CELL + Q))


@helper
def _fill_histograms(
    axes: Axes, rows: Rows, terms: Indices, trains: Floats, gradients: Floats, sums: Floats
) -> Vector:
    """One for each of the `terms`, which are pairs of axes. Gives the sum of h."""
    curvature = splat(0.0)
    for c in range(len(terms)):
        _fill(sums[c], 3 * axes.sizes[terms[c, 0]] * axes.sizes[terms[c, 1]], _NEARLY_EMPTY)
    for start in range(0, len(rows.signs), _BLOCK):
        stop = min(start + _BLOCK, len(rows.signs))
        curvature += _gradients(rows, start, stop, trains, gradients)
        for c in range(len(terms)):
            first, second = axes.bins[terms[c, 0]][start:stop], axes.bins[terms[c, 1]][start:stop]
            _add_rows(first, second, axes.sizes[terms[c, 1]], gradients, sums[c])
    return curvature


@helper
def _choose(
    axes: Axes,
    terms: Indices,
    widths: Doubles,
    sums: Floats,
    penalty: Vector,
    scratch: Floats,
    chosen: Floats,
) -> Vector:
    """Gives each member's best candidate, and leaves its step in that lane of `chosen`."""
    best, winners, step = splat(-math.inf), splat(-1.0), scratch[3]
    for c in range(len(terms)):
        a, b = terms[c, 0], terms[c, 1]
        size, columns = axes.sizes[a], axes.sizes[b]
        has_line = axes.ordered[a] > 1 and (columns == 1 or axes.ordered[b] > 1)
        for shape in range(1 if not has_line else 2 if columns > 1 else 3):
            if shape == 0:
                down, across = axes.distances[a][:size], axes.distances[b][:columns]
                score = smooth_step(sums[c], down, across, widths[c], penalty, scratch, step)
            elif shape == 1:
                down, across = axes.values[a][:size], axes.values[b][:columns]
                score = line_step(sums[c], down, across, penalty, scratch, step)
            else:
                score = cut_step(sums[c], axes.ordered[a], size, penalty, step)
            better, best = exceeds(score, best), maximum(score, best)
            if total(better):
                winners = blend(winners, splat(c), better)
                for at in range(0, size * columns * LANES, LANES):
                    store(chosen, at, blend(load(chosen, at), load(step, at), better))
    return winners


@helper
def _take(
    axes: Axes, rows: Rows, tables: Tables, term: int, chosen: Floats, rate: Vector, step: Floats
) -> None:
    a, b = tables.axes[term, 0], tables.axes[term, 1]
    first, second, columns = axes.bins[a], axes.bins[b], axes.sizes[b]
    length = axes.sizes[a] * columns * LANES
    if tables.starts[term] < 0:
        tables.starts[term] = tables.starts[-1]
        tables.starts[-1] += length
    start = tables.starts[term]
    for at in range(0, length, LANES):
        store(step, at, minimum(maximum(load(chosen, at) * rate, -LONGEST_STEP), LONGEST_STEP))
        store(tables.sums, start + at, load(tables.sums, start + at) + load(step, at))
    for i in range(len(first)):
        change = load(step, (first[i] * columns + second[i]) * LANES)
        store(rows.margins, i * LANES, load(rows.margins, i * LANES) + change)


@kernel
def boost(
    axes: Axes,
    rows: Rows,
    tables: Tables,
    candidates: Indices,
    terms: Indices,
    widths: Doubles,
    rate: float,
    trains: Floats,
    work: Floats,
) -> None:
    """Runs a round for each row of `candidates`, whose axes are `terms`.

    `trains` has a mask of members for each value of `held_by`. `work` is from `workspace`.
    """
    scratch, chosen, gradients, sums = work[:4], work[4], work[5], work[6:]
    weight = splat(0.0)
    for i in range(len(rows.signs)):
        weight += load(trains, rows.held_by[i] * LANES) * rows.weights[i]
    for t in range(len(candidates)):
        curvature = _fill_histograms(axes, rows, terms[t], trains, gradients, sums)
        penalty = PENALTY * minimum(1.0, 4.0 * curvature / weight + LEAST_PENALTY)
        winners = _choose(axes, terms[t], widths[t], sums, penalty, scratch, chosen)
        for c in range(candidates.shape[1]):
            won = exceeds(winners, c - 0.5) * exceeds(c + 0.5, winners)
            if total(won):
                _take(axes, rows, tables, candidates[t, c], chosen, won * rate, scratch[3])


def workspace(candidates: int, cells: int) -> Floats:
    return np.asarray(aligned_zeros(6 + candidates, max(cells, _BLOCK) * CELL))


@kernel
def chi_squares(
    bins: Bins, sizes: Indices, terms: Indices, residuals: Doubles, most: int
) -> Doubles:
    """For each term, Σ G² / Q over its cells, of which none has more than `most`."""
    found, sums = np.zeros(len(terms)), np.zeros((most, 2))
    for t in range(len(terms)):
        first, second, columns = bins[terms[t, 0]], bins[terms[t, 1]], np.uint64(sizes[terms[t, 1]])
        for i in range(len(residuals)):
            cell = first[i] * columns + second[i]
            sums[cell, 0] += residuals[i]
            sums[cell, 1] += residuals[i] * residuals[i]
        for at in range(sizes[terms[t, 0]] * sizes[terms[t, 1]]):
            found[t] += sums[at, 0] * sums[at, 0] / (sums[at, 1] + 1e-12)
            sums[at, 0] = sums[at, 1] = 0.0
    return found
