"""BoostedFANS before and after its rounds: counting and binning rows, and summing up tables."""

import numpy as np

from .arrays import Bins, Doubles, Floats, Indices
from .jit import kernel
from .rounds import Axes
from .simd import LANES, load, store

_FEWEST_SMOOTHED_BINS = 8


@kernel
def count_codes(codes: Bins, weights: Floats, n_codes: int) -> Doubles:
    """Count the rows by feature and code. A second such table sums their weights."""
    counts = np.zeros((2, len(codes), n_codes))
    for j in range(len(codes)):
        for i in range(len(weights)):
            counts[0, j, codes[j, i]] += 1.0
            counts[1, j, codes[j, i]] += weights[i]
    return counts


@kernel
def find_levels(edges: Doubles, x: Doubles, missing: int) -> Indices:
    """Count the edges below each value, of which there are at most 255. NaN gets `missing`."""
    padded = np.full(255, np.inf)
    padded[: len(edges)] = edges
    result = np.empty(len(x), np.intp)
    for i in range(len(x)):
        level = np.uint64(0)
        for bit in range(7, -1, -1):  # without branches, which the values would make unpredictable
            step = np.uint64(1 << bit)
            level += step * np.uint64(padded[level + step - np.uint64(1)] < x[i])
        result[i] = missing if np.isnan(x[i]) else np.intp(level)
    return result


@kernel
def look_up(bins: Bins, codes: Bins, out: Bins) -> None:
    """Write the bin of each code to `out`, for each feature and row."""
    for j in range(len(codes)):
        for i in range(codes.shape[1]):
            out[j, i] = bins[j, codes[j, i]]


@kernel
def weigh_cells(axes: Axes, weights: Doubles, term_axes: Indices, starts: Indices) -> Doubles:
    """Sum the rows' weights in each cell of each term. `starts` are the terms' first cells."""
    result = np.zeros(starts[-1])
    for t in range(len(term_axes)):
        down = axes.bins[term_axes[t, 0]]
        across = axes.bins[term_axes[t, 1]]
        n_columns = np.uint64(axes.sizes[term_axes[t, 1]])
        cells = result[starts[t] :]
        for i in range(len(weights)):
            cells[down[i] * n_columns + across[i]] += weights[i]
    return result


@kernel
def sum_margins(
    shapes: Indices, starts: Indices, shares: Doubles, values: Floats, n_bins: int
) -> tuple[Doubles, Doubles]:
    """Pad surfaces to `n_bins`. Give their cells' shares, and weighted sums by row and column."""
    padded_shares = np.zeros((len(shapes), n_bins, n_bins))
    sums = np.zeros((2, len(shapes), n_bins, LANES))
    for t in range(len(shapes)):
        cell = np.uint64(starts[t])
        for i in range(shapes[t, 0]):
            for j in range(shapes[t, 1]):
                share = shares[cell]
                if share:
                    padded_shares[t, i, j] = share
                    for member in range(LANES):
                        sums[0, t, i, member] += share * values[cell, member]
                        sums[1, t, j, member] += share * values[cell, member]
                cell += np.uint64(1)
    return padded_shares, sums


@kernel
def subtract_effects(
    shapes: Indices, starts: Indices, by_row: Doubles, by_column: Doubles, values: Floats
) -> None:
    """Take an effect of each row and of each column from each member's surfaces."""
    for t in range(len(shapes)):
        cell = np.uint64(starts[t])
        for i in range(shapes[t, 0]):
            for j in range(shapes[t, 1]):
                for member in range(LANES):
                    values[cell, member] -= by_row[t, i, member] + by_column[t, j, member]
                cell += np.uint64(1)


@kernel
def centre_terms(starts: Indices, shares: Doubles, values: Floats) -> tuple[Doubles, Doubles]:
    """Centre each member's terms. Give the means that they had, and their sd."""
    means = np.zeros((len(starts) - 1, LANES))
    variances = np.zeros((len(starts) - 1, LANES))
    for t in range(len(starts) - 1):
        table = values[starts[t] : starts[t + 1]]
        weights = shares[starts[t] : starts[t + 1]]
        for cell in range(len(table)):
            for member in range(LANES):
                means[t, member] += weights[cell] * table[cell, member]
        for cell in range(len(table)):
            for member in range(LANES):
                table[cell, member] -= means[t, member]
                variances[t, member] += weights[cell] * table[cell, member] ** 2
    return means, np.sqrt(variances)


@kernel
def find_details(
    axes: Axes, starts: Indices, shares: Doubles, curves: Floats, width: float
) -> Floats:
    """Give what smoothing would take from each curve, apart from its straight line."""
    details = np.zeros_like(curves)
    for j in range(len(starts) - 1):
        n_bins = axes.ordered[j]
        curve = curves[starts[j] : starts[j] + n_bins]
        if n_bins < _FEWEST_SMOOTHED_BINS or not curve.any():
            continue
        weights = shares[starts[j] :]
        x = axes.values[j]
        places = np.cumsum(axes.distances[j, :n_bins]) / width
        slopes = np.zeros(LANES)
        spread = 1e-30
        for i in range(n_bins):  # x has the mean 0
            spread += weights[i] * x[i] ** 2
            for member in range(LANES):
                slopes[member] += weights[i] * x[i] * curve[i, member]
        for i in range(n_bins):
            sums = details[starts[j] + i]
            total = 1e-30
            for k in range(n_bins):
                weight = weights[k] * max(0.0, 1 - (places[k] - places[i]) ** 2) ** 2
                total += weight
                for member in range(LANES):
                    rise = curve[i, member] - curve[k, member]
                    sums[member] += weight * (rise - slopes[member] * (x[i] - x[k]) / spread)
            for member in range(LANES):
                sums[member] /= total
    return details


@kernel
def held_out_sums(
    axes: Axes,
    term_axes: Indices,
    starts: Indices,
    values: Floats,
    factors: Floats,
    members: Indices,
) -> Floats:
    """Sum the terms of each row's member, once for each of several ways to shrink them.

    `factors` has an entry for each term, member and way. The ways fill whole vectors.
    """
    n_ways = factors.shape[2]
    result = np.zeros(len(members) * n_ways, np.float32)
    for t in range(len(term_axes)):
        down = axes.bins[term_axes[t, 0]]
        across = axes.bins[term_axes[t, 1]]
        n_columns = axes.sizes[term_axes[t, 1]]
        table = values[starts[t] :].ravel()
        of_term = factors[t].ravel()
        for i, member in enumerate(members):
            value = table[np.uint64((down[i] * n_columns + across[i]) * LANES + member)]
            for way in range(0, n_ways, LANES):
                at = i * n_ways + way
                store(result, at, load(result, at) + load(of_term, member * n_ways + way) * value)
    return result.reshape(len(members), n_ways)


@kernel
def add_terms(
    codes: Bins, curves: Floats, bins: Bins, pairs: Indices, surfaces: Floats, out: Doubles
) -> None:
    """Add each term in turn to the rows' log-odds, so that no row's result depends on another."""
    for j in range(len(curves)):
        curve = curves[j]
        column = codes[j]
        for i in range(len(out)):
            out[i] += curve[column[i]]
    for t in range(len(pairs)):
        surface = surfaces[t]
        bins_down = bins[pairs[t, 0]]
        bins_across = bins[pairs[t, 1]]
        codes_down = codes[pairs[t, 0]]
        codes_across = codes[pairs[t, 1]]
        for i in range(len(out)):
            out[i] += surface[bins_down[codes_down[i]], bins_across[codes_across[i]]]
