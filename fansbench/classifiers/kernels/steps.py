"""The steps on one term of BoostedFANS, and their scores (docs/boosted-method.md, "A round").

Each lane of a vector is one member. A histogram holds the vectors G, H and Q for each cell, and a
step one vector for each cell. A curve is a surface whose second axis has one bin.

Each kind of step has a function that writes it to `step`, and returns the square of its score.
"""

import math

import numpy as np

from .arrays import Floats
from .elementary import exp2
from .jit import helper, inline
from .simd import LANES, Vector, exceeds, load, maximum, splat, store

# Where the sums of g, h and g² lie within a cell, and a cell's length.
G = 0
H = LANES
Q = 2 * LANES
CELL = 3 * LANES
# The alphas for curves and for surfaces. At 1, a gain leaves each row out of its own estimate.
_SMOOTH_ALPHAS = (1.5, 1.2)
_CATEGORY_ALPHA = 1.0  # more would keep out the many categories that have few rows each
_LINE_ALPHAS = (1.5, 4.0)
_CUT_ALPHA = 1.5
_RIDGE = 10.0  # in a score's norm, against steps that rest on few rows
# A cut is the best of many, which flatters its gain. It pays a toll, and counts for less.
_CUT_TOLL = 1.0
_CUT_WEIGHT = 0.6
NEVER = 1e30  # taken from the score of a step that must not win
_MIN_DECAY = 1e-6  # less counts as none, which keeps the sums clear of denormals


@inline
def blend(old: Vector, new: Vector, mask: Vector) -> Vector:
    """Take `new` in the lanes where `mask` is 1, and `old` where it is 0."""
    return old * (1.0 - mask) + new * mask


@inline
def _score(gain: Vector, norm: Vector) -> Vector:
    """Square gain / √norm, but keep its sign."""
    return gain * maximum(gain, 0.0 - gain) / (norm + 1e-20)


@inline
def _set_decays(distances: Floats, n_bins: int, width: float, decays: Floats) -> None:
    """Compute exp(-distance / width) from each bin to the one before."""
    for i in range(n_bins):
        decay = exp2(splat(distances[i]) * (-1 / math.log(2) / width))
        store(decays, i * LANES, maximum(decay - _MIN_DECAY, 0.0))


@inline
def _smooth(
    source: Floats, target: Floats, start: int, stride: int, n_bins: int, decays: Floats
) -> None:
    """Sum G and H along one line of cells with the kernel exp(-|distance| / width).

    A forward pass sums each cell with those before it, and a backward pass adds those after it.
    """
    g = h = splat(0.0)
    for i in range(n_bins):
        at = start + i * stride
        decay = load(decays, i * LANES)
        g = g * decay + load(source, at + G)
        h = h * decay + load(source, at + H)
        store(target, at + G, g)
        store(target, at + H, h)
    g = h = splat(0.0)
    for i in range(n_bins - 1, 0, -1):
        at = start + i * stride
        decay = load(decays, i * LANES)
        g = (g + load(source, at + G)) * decay
        h = (h + load(source, at + H)) * decay
        store(target, at - stride + G, load(target, at - stride + G) + g)
        store(target, at - stride + H, load(target, at - stride + H) + h)


@helper
def smooth_step(
    histogram: Floats,
    down: Floats,
    across: Floats,
    has_numbers: bool,
    width: float,
    penalty: Vector,
    scratch: Floats,
    step: Floats,
) -> Vector:
    """Compute the density ratio step, KG / (KH + λ).

    `down` and `across` hold each bin's distance from the one before it, on the two axes.
    `has_numbers` is about the first.
    """
    n_rows = len(down)
    n_columns = len(across)
    decays = scratch[0]
    smoothed = scratch[1]
    _set_decays(down, n_rows, width, decays)
    for j in range(n_columns):
        _smooth(histogram, smoothed, j * CELL, n_columns * CELL, n_rows, decays)
    if n_columns > 1:
        _set_decays(across, n_columns, width, decays)
        for i in range(n_rows):
            _smooth(smoothed, scratch[2], i * n_columns * CELL, CELL, n_columns, decays)
        smoothed = scratch[2]

    gain = splat(0.0)
    norm = splat(0.0)
    ridge = penalty * (_RIDGE / (n_rows * n_columns))
    alpha = np.float32(_SMOOTH_ALPHAS[int(n_columns > 1)])
    if n_columns == 1 and not has_numbers:
        alpha = np.float32(_CATEGORY_ALPHA)
    for cell in range(n_rows * n_columns):
        at = cell * CELL
        inverse = 1.0 / (load(smoothed, at + H) + penalty)
        u = load(smoothed, at + G) * inverse
        gain += u * load(histogram, at + G) - alpha * load(histogram, at + Q) * inverse
        norm += u * u * (load(histogram, at + H) + ridge)
        store(step, cell * LANES, u)
    return _score(gain, norm)


@helper
def line_step(
    histogram: Floats, down: Floats, across: Floats, penalty: Vector, scratch: Floats, step: Floats
) -> Vector:
    """Compute the step that is a multiple of the product of the two axes' values.

    `down` and `across` hold those values. For a curve, the step is a straight line.
    """
    values = scratch[0][: len(down) * len(across)]
    for i in range(len(down)):
        for j in range(len(across)):
            values[i * len(across) + j] = down[i] * across[j]
    centre = weight = g = h = q = splat(0.0)
    for i in range(len(values)):
        centre += load(histogram, i * CELL + H) * values[i]
        weight += load(histogram, i * CELL + H)
    centre = centre / weight
    for i in range(len(values)):
        x = values[i] - centre
        g += x * load(histogram, i * CELL + G)
        h += x * x * load(histogram, i * CELL + H)
        q += x * x * load(histogram, i * CELL + Q)
    slope = g / (h + penalty)
    for i in range(len(values)):
        store(step, i * LANES, (values[i] - centre) * slope)
    gain = slope * g - _LINE_ALPHAS[int(len(across) > 1)] * q / (h + penalty)
    return _score(gain, slope * slope * (h + penalty * _RIDGE))


@helper
def cut_step(
    histogram: Floats, n_ordered: int, n_bins: int, penalty: Vector, step: Floats
) -> Vector:
    """Compute the step with one level on each side of the best cut among the ordered bins."""
    all_g = all_h = all_q = splat(0.0)
    for i in range(n_ordered):
        all_g += load(histogram, i * CELL + G)
        all_h += load(histogram, i * CELL + H)
        all_q += load(histogram, i * CELL + Q)

    g = h = q = splat(0.0)  # the sums below the cut
    best_cut = level_below = level_above = splat(0.0)
    best_gain = splat(-math.inf)
    for i in range(n_ordered - 1):
        g += load(histogram, i * CELL + G)
        h += load(histogram, i * CELL + H)
        q += load(histogram, i * CELL + Q)
        inverse_below = 1.0 / (h + penalty)
        inverse_above = 1.0 / (all_h - h + penalty)
        g_above = all_g - g
        gain = (g * g - _CUT_ALPHA * q) * inverse_below
        gain += (g_above * g_above - _CUT_ALPHA * (all_q - q)) * inverse_above
        is_better = exceeds(gain, best_gain)
        best_gain = maximum(gain, best_gain)
        best_cut = blend(best_cut, splat(i), is_better)
        level_below = blend(level_below, g * inverse_below, is_better)
        level_above = blend(level_above, g_above * inverse_above, is_better)

    for i in range(n_bins):
        if i < n_ordered:
            store(step, i * LANES, blend(level_below, level_above, exceeds(i, best_cut)))
        else:
            store(step, i * LANES, splat(0.0))
    net_gain = best_gain - _CUT_TOLL * all_q / (all_h + penalty)
    return net_gain * _CUT_WEIGHT - exceeds(0.0, net_gain) * NEVER
