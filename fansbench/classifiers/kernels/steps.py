"""The steps that BoostedFANS can take on one term, and their scores (docs/boosted.md, "A round").

Each lane of a vector is one member. A histogram holds the vectors G, H and Q for each cell, and a
step one vector for each cell. A curve is a surface whose second axis has one bin.
"""

import math

import numpy as np

from .elementary import exp2
from .exact import Floats
from .jit import helper, inline
from .simd import LANES, Vector, exceeds, load, maximum, splat, store

G, H, Q, CELL = 0, LANES, 2 * LANES, 3 * LANES
# For curves and for surfaces. At 1, a gain is that of leaving each row out of its own estimate.
SMOOTH_CORRECTIONS, LINE_CORRECTIONS = (1.5, 1.2), (1.5, 4.0)
RIDGE = 10.0  # in a score's norm, against steps that rest on few rows
# A cut is the best of many, which flatters its gain. It pays a toll, and counts for less.
CUT_CORRECTION, CUT_TOLL, CUT_WEIGHT = 1.5, 1.0, 0.6
_NEVER = 1e30
_LEAST_DECAY = 1e-6  # less counts as none, which keeps the sums clear of denormals


@inline
def blend(old: Vector, new: Vector, mask: Vector) -> Vector:
    return old * (1.0 - mask) + new * mask


@inline
def _score(gain: Vector, norm: Vector) -> Vector:
    """The square of gain / √norm, with its sign."""
    return gain * maximum(gain, 0.0 - gain) / (norm + 1e-20)


@inline
def _set_decays(distances: Floats, count: int, width: float, decays: Floats) -> None:
    for i in range(count):
        decay = exp2(splat(distances[i]) * (-1 / math.log(2) / width))
        store(decays, i * LANES, maximum(decay - _LEAST_DECAY, 0.0))


@inline
def _smooth(
    source: Floats, target: Floats, start: int, stride: int, count: int, decays: Floats
) -> None:
    """Sums G and H along one line of cells with the kernel exp(-|distance| / width)."""
    g = h = splat(0.0)
    for i in range(count):
        at, decay = start + i * stride, load(decays, i * LANES)
        g, h = g * decay + load(source, at + G), h * decay + load(source, at + H)
        store(target, at + G, g)
        store(target, at + H, h)
    g = h = splat(0.0)
    for i in range(count - 1, 0, -1):
        at, decay = start + i * stride, load(decays, i * LANES)
        g, h = (g + load(source, at + G)) * decay, (h + load(source, at + H)) * decay
        store(target, at - stride + G, load(target, at - stride + G) + g)
        store(target, at - stride + H, load(target, at - stride + H) + h)


@helper
def smooth_step(
    sums: Floats,
    down: Floats,
    across: Floats,
    width: float,
    penalty: Vector,
    scratch: Floats,
    step: Floats,
) -> Vector:
    """`down` and `across` hold each bin's distance from the one before it, on the two axes."""
    rows, columns, decays, smoothed = len(down), len(across), scratch[0], scratch[1]
    _set_decays(down, rows, width, decays)
    for j in range(columns):
        _smooth(sums, smoothed, j * CELL, columns * CELL, rows, decays)
    if columns > 1:
        _set_decays(across, columns, width, decays)
        for i in range(rows):
            _smooth(smoothed, scratch[2], i * columns * CELL, CELL, columns, decays)
        smoothed = scratch[2]
    gain, norm, ridge = splat(0.0), splat(0.0), penalty * (RIDGE / (rows * columns))
    correction = np.float32(SMOOTH_CORRECTIONS[int(columns > 1)])
    for cell in range(rows * columns):
        at = cell * CELL
        inverse = 1.0 / (load(smoothed, at + H) + penalty)
        u = load(smoothed, at + G) * inverse
        gain += u * load(sums, at + G) - correction * load(sums, at + Q) * inverse
        norm += u * u * (load(sums, at + H) + ridge)
        store(step, cell * LANES, u)
    return _score(gain, norm)


@helper
def line_step(
    sums: Floats, down: Floats, across: Floats, penalty: Vector, scratch: Floats, step: Floats
) -> Vector:
    """A multiple of the product of the bins' values, which for a curve is a straight line."""
    values = scratch[0][: len(down) * len(across)]
    for i in range(len(down)):
        for j in range(len(across)):
            values[i * len(across) + j] = down[i] * across[j]
    centre = weight = g = h = q = splat(0.0)
    for i in range(len(values)):
        centre += load(sums, i * CELL + H) * values[i]
        weight += load(sums, i * CELL + H)
    centre = centre / weight
    for i in range(len(values)):
        x = values[i] - centre
        g += x * load(sums, i * CELL + G)
        h += x * x * load(sums, i * CELL + H)
        q += x * x * load(sums, i * CELL + Q)
    slope = g / (h + penalty)
    for i in range(len(values)):
        store(step, i * LANES, (values[i] - centre) * slope)
    gain = slope * g - LINE_CORRECTIONS[int(len(across) > 1)] * q / (h + penalty)
    return _score(gain, slope * slope * (h + penalty * RIDGE))


@helper
def cut_step(sums: Floats, ordered: int, size: int, penalty: Vector, step: Floats) -> Vector:
    """One level on each side of the best cut among the first `ordered` bins."""
    all_g = all_h = all_q = g = h = q = cut = low = high = splat(0.0)
    for i in range(ordered):
        all_g += load(sums, i * CELL + G)
        all_h += load(sums, i * CELL + H)
        all_q += load(sums, i * CELL + Q)
    best = splat(-math.inf)
    for i in range(ordered - 1):
        g += load(sums, i * CELL + G)
        h += load(sums, i * CELL + H)
        q += load(sums, i * CELL + Q)
        below, above, rest = 1.0 / (h + penalty), 1.0 / (all_h - h + penalty), all_g - g
        gain = (g * g - CUT_CORRECTION * q) * below
        gain += (rest * rest - CUT_CORRECTION * (all_q - q)) * above
        better, best = exceeds(gain, best), maximum(gain, best)
        cut = blend(cut, splat(i), better)
        low, high = blend(low, g * below, better), blend(high, rest * above, better)
    for i in range(size):
        store(step, i * LANES, blend(low, high, exceeds(i, cut)) if i < ordered else splat(0.0))
    best = best - CUT_TOLL * all_q / (all_h + penalty)
    return best * CUT_WEIGHT - exceeds(0.0, best) * _NEVER
