"""Keeps BoostedFANS's tables monotonic, by pooling adjacent violators in each member's lane."""

from .arrays import Floats
from .jit import helper
from .simd import LANES
from .steps import CELL, H


@helper
def make_monotonic(
    table: Floats,
    histogram: Floats,
    n_bins: int,
    stride: int,
    n_lines: int,
    line_stride: int,
    direction: int,
    scratch: Floats,
) -> None:
    """Replace each line of a table by the nearest one that rises (1) or falls (-1).

    A line has `n_bins` cells that lie `stride` apart. All lines share their weights, which keeps
    any order that the table has across them.
    """
    weights = scratch[0]
    # The pools of the current line.
    means = scratch[1]
    pool_weights = scratch[2]
    ends = scratch[2][n_bins:]
    for member in range(LANES):
        for i in range(n_bins):
            weights[i] = 1e-6
            for line in range(n_lines):
                weights[i] += histogram[(line * line_stride + i * stride) * CELL + H + member]
        for line in range(n_lines):
            start = line * line_stride * LANES + member
            n_pools = 0
            for i in range(n_bins):
                mean = direction * table[start + i * stride * LANES]
                weight = weights[i]
                while n_pools and means[n_pools - 1] > mean:
                    n_pools -= 1
                    mean = mean * weight + means[n_pools] * pool_weights[n_pools]
                    weight += pool_weights[n_pools]
                    mean /= weight
                means[n_pools] = mean
                pool_weights[n_pools] = weight
                ends[n_pools] = i
                n_pools += 1
            pool = 0
            for i in range(n_bins):
                table[start + i * stride * LANES] = direction * means[pool]
                if i == ends[pool]:
                    pool += 1
