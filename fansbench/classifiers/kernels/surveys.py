"""BoostedFANS's tests for structure in the residuals (docs/boosted-method.md, "Surveys")."""

import numpy as np

from .arrays import Bins, Doubles, Indices
from .jit import kernel

_PENALTY = 2.0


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


@kernel
def triple_gains(bins: Bins, sizes: Indices, triples: Indices, g: Doubles, h: Doubles) -> Doubles:
    """Sum (G² − Q) / (H + λ) over the cells of each triple, and divide by its sd under chance."""
    result = np.zeros(len(triples))
    sums = np.zeros((sizes.max() ** 3, 4))
    for t in range(len(triples)):
        first = bins[triples[t, 0]]
        second = bins[triples[t, 1]]
        third = bins[triples[t, 2]]
        n_second = np.uint64(sizes[triples[t, 1]])
        n_third = np.uint64(sizes[triples[t, 2]])
        for i in range(len(g)):
            cell = (first[i] * n_second + second[i]) * n_third + third[i]
            square = g[i] * g[i]
            sums[cell, 0] += g[i]
            sums[cell, 1] += h[i]
            sums[cell, 2] += square
            sums[cell, 3] += square * square
        gain = 0.0
        variance = 1e-12
        for at in range(sizes[triples[t, 0]] * sizes[triples[t, 1]] * sizes[triples[t, 2]]):
            inverse = 1 / (sums[at, 1] + _PENALTY)
            gain += (sums[at, 0] ** 2 - sums[at, 2]) * inverse
            variance += 2 * max(0.0, sums[at, 2] ** 2 - sums[at, 3]) * inverse**2
            sums[at, 0] = sums[at, 1] = sums[at, 2] = sums[at, 3] = 0.0
        result[t] = gain / np.sqrt(variance)
    return result
