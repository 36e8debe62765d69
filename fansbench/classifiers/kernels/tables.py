"""BoostedFANS before and after its rounds: counting and binning rows, and summing up tables."""

import numpy as np

from .arrays import Bins, Doubles, Floats, Indices
from .jit import kernel
from .rounds import Axes
from .simd import LANES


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
def look_up(bins: Bins, codes: Bins, out: Bins) -> None:
    """Write the bin of each code to `out`, for each feature and row."""
    for j in range(len(codes)):
        for i in range(codes.shape[1]):
            out[j, i] = bins[j, codes[j, i]]


@kernel
def summarise(
    axes: Axes, weights: Floats, term_axes: Indices, starts: Indices, sums: Floats, n_bins: int
) -> tuple[Doubles, Doubles, Doubles]:
    """Sum up the members' tables of each surface, padded to `n_bins` on both axes.

    Return the weight of each cell, the members' mean in it, and each member's weighted sums by
    row and by column.
    """
    cell_weights = np.zeros((len(term_axes), n_bins, n_bins))
    means = np.zeros((len(term_axes), n_bins, n_bins))
    marginal_sums = np.zeros((2, len(term_axes), n_bins, LANES))
    for t in range(len(term_axes)):
        a = term_axes[t, 0]
        b = term_axes[t, 1]
        down = axes.bins[a]
        across = axes.bins[b]
        term_weights = cell_weights[t]
        for row in range(len(weights)):
            term_weights[down[row], across[row]] += weights[row]
        at = np.uint64(starts[t])
        for i in range(axes.sizes[a]):
            for j in range(axes.sizes[b]):
                mean = 0.0
                weight = term_weights[i, j]
                for member in range(LANES):
                    value = sums[at + np.uint64(member)]
                    mean += value / LANES
                    marginal_sums[0, t, i, member] += weight * value
                    marginal_sums[1, t, j, member] += weight * value
                means[t, i, j] = mean
                at += np.uint64(LANES)
    return cell_weights, means, marginal_sums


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
