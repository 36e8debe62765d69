"""BoostedFANS before and after its rounds: counting and binning rows, and summing up tables."""

import numpy as np

from .exact import Doubles, Floats
from .jit import kernel
from .rounds import Axes, Bins, Indices
from .simd import LANES


@kernel
def summarise(
    axes: Axes, weights: Floats, terms: Indices, starts: Indices, sums: Floats, side: int
) -> tuple[Doubles, Doubles, Doubles]:
    """For each surface, padded to `side`: the weight of its cells, the members' mean, and each
    member's weighted sums by row and by column.
    """
    shares, means = np.zeros((len(terms), side, side)), np.zeros((len(terms), side, side))
    margins = np.zeros((2, len(terms), side, LANES))
    for t in range(len(terms)):
        a, b, share = terms[t, 0], terms[t, 1], shares[t]
        first, second, at = axes.bins[a], axes.bins[b], np.uint64(starts[t])
        for row in range(len(weights)):
            share[first[row], second[row]] += weights[row]
        for i in range(axes.sizes[a]):
            for j in range(axes.sizes[b]):
                mean, weight = 0.0, share[i, j]
                for member in range(LANES):
                    value = sums[at + np.uint64(member)]
                    mean += value / LANES
                    margins[0, t, i, member] += weight * value
                    margins[1, t, j, member] += weight * value
                means[t, i, j] = mean
                at += np.uint64(LANES)
    return shares, means, margins


@kernel
def add_terms(
    codes: Bins, curves: Floats, bins: Bins, pairs: Indices, surfaces: Floats, out: Doubles
) -> None:
    """A row's result depends on no other row, as each term is added in turn."""
    for j in range(len(curves)):
        curve, column = curves[j], codes[j]
        for i in range(len(out)):
            out[i] += curve[column[i]]
    for t in range(len(pairs)):
        a, b, surface = pairs[t, 0], pairs[t, 1], surfaces[t]
        down, across, first, second = bins[a], bins[b], codes[a], codes[b]
        for i in range(len(out)):
            out[i] += surface[down[first[i]], across[second[i]]]


@kernel
def look_up(bins: Bins, codes: Bins, out: Bins) -> None:
    for j in range(len(codes)):
        for i in range(codes.shape[1]):
            out[j, i] = bins[j, codes[j, i]]


@kernel
def count_codes(codes: Bins, weights: Floats, width: int) -> Doubles:
    """The number of rows with each feature's each code, and then their weight."""
    counts = np.zeros((2, len(codes), width))
    for j in range(len(codes)):
        for i in range(len(weights)):
            counts[0, j, codes[j, i]] += 1.0
            counts[1, j, codes[j, i]] += weights[i]
    return counts
