"""Exact densities of pairs of features, with the conventions of exact.py.

With K the kernel values of one point (sample rows by features), the densities are K'K / n. Four
points are taken at once, side by side under each feature. A tile of that product then spans few
features however wide a vector is, and little of it lies past the diagonal or the last feature.
"""

import math

import numpy as np

from .elementary import exp2, log
from .exact import ROOT_2PI, UNIT, Doubles, Floats
from .jit import helper, inline, kernel
from .simd import Vector, exceeds, loader, maximum, padded, store
from .wide import LANES, aligned_zeros, load, splat

_POINTS = 4
_HALF = LANES // _POINTS  # the features in a vector
_FEATURES, _PANEL = 2 * _HALF, 2 * LANES  # in a panel's row, and their values at all the points
_TALL = 4  # a tile is these features times a panel's, which keeps eight sums in registers
_HEADROOM = 2.0**16  # lifts kernel values clear of the least that exp2 gives
_BLOCK = 192  # sample rows whose kernel values in one panel stay in the first cache
_REACH = 128  # features whose kernel values stay in the second

_load_features = loader([lane // _POINTS for lane in range(LANES)])
_load_points = loader([lane % _POINTS for lane in range(LANES)])
_NUMBERS = np.arange(LANES, dtype=np.float32)


@kernel
def log_pair_sums(
    sample: Doubles, centre: Doubles, bandwidth: Doubles, at: Doubles, floor: float
) -> tuple[Floats, Floats]:
    """For each feature j and point, the sums of log f_jk over k < j and over k > j."""
    (q, n), m = sample.shape, at.shape[1]
    panels, height = _panels(sample, centre, bandwidth)
    groups, width = _groups(at, centre, bandwidth), len(height)
    kernels = aligned_zeros(len(panels), min(n, _BLOCK) * _PANEL)
    products = aligned_zeros(width, width * _POINTS if n > _BLOCK else 0)
    by_row, by_column = aligned_zeros(width, LANES), aligned_zeros(1, width * _POINTS)[0]
    earlier, later = np.zeros((2, q, padded(m, _POINTS)), np.float32)
    for group in range(len(groups)):
        for first in range(0, n, _BLOCK):
            rows = min(_BLOCK, n - first)
            _fill_kernels(panels, first, rows, q, groups[group], height, kernels)
            is_last = first + rows == n
            _add_tiles(kernels, rows, q, first > 0, is_last, floor, products, by_row, by_column)
        for j in range(q):
            for point in range(_POINTS):
                i, row_sum = group * _POINTS + point, np.float32(0)
                for lane in range(_HALF):
                    row_sum += by_row[j, lane * _POINTS + point]
                earlier[j, i], later[j, i] = row_sum, by_column[j * _POINTS + point]
                by_column[j * _POINTS + point] = 0
            store(by_row[j], 0, splat(0))
    return earlier[:, :m], later[:, :m]


@kernel
def log_pairs_with(
    sample: Doubles, centre: Doubles, bandwidth: Doubles, at: Doubles, floor: float, parent: int
) -> Floats:
    """log f_jk for each feature j and point, where k is `parent`."""
    (q, n), m = sample.shape, at.shape[1]
    panels, height = _panels(sample, centre, bandwidth)
    groups = _groups(at, centre, bandwidth)
    kernels = aligned_zeros(len(panels), min(n, _BLOCK) * _PANEL)
    weights = kernels[parent // _FEATURES, parent % _FEATURES * _POINTS :]
    result = np.empty((q, padded(m, _POINTS)), np.float32)
    for group in range(len(groups)):
        sums = np.zeros(groups.shape[1], np.float32)
        for first in range(0, n, _BLOCK):
            rows = min(_BLOCK, n - first)
            _fill_kernels(panels, first, rows, q, groups[group], height, kernels)
            for j in range(0, len(sums), LANES):
                panel, block_sum = kernels[j // _PANEL], splat(0)
                for row in range(0, rows * _PANEL, _PANEL):
                    block_sum += _load_points(weights, row) * load(panel, row + j % _PANEL)
                store(sums, j, load(sums, j) + block_sum)
        for j in range(0, len(sums), LANES):
            store(sums, j, _floored_log(load(sums, j), floor))
        for j in range(q * _POINTS):
            result[j // _POINTS, group * _POINTS + j % _POINTS] = sums[j]
    return result[:, :m]


@kernel
def _panels(sample: Doubles, centre: Doubles, bandwidth: Doubles) -> tuple[Floats, Floats]:
    """The scaled sample, a few features side by side to a panel, and log2 of each kernel's peak."""
    q, n = sample.shape
    height = np.zeros(padded(q, _FEATURES), np.float32)
    panels = np.zeros((len(height) // _FEATURES, n * _FEATURES), np.float32)
    for j in range(q):
        height[j] = math.log2(_HEADROOM / (bandwidth[j] * ROOT_2PI * math.sqrt(n)))
        panel, scale = panels[j // _FEATURES, j % _FEATURES :], UNIT / bandwidth[j]
        for i in range(n):
            panel[i * _FEATURES] = (sample[j, i] - centre[j]) * scale
    return panels, height


@kernel
def _groups(at: Doubles, centre: Doubles, bandwidth: Doubles) -> Floats:
    """The scaled points, four to a row."""
    q, m = at.shape
    groups = np.zeros((padded(m, _POINTS) // _POINTS, padded(q, _FEATURES) * _POINTS), np.float32)
    for j in range(q):
        scale = UNIT / bandwidth[j]
        for i in range(m):
            groups[i // _POINTS, j * _POINTS + i % _POINTS] = (at[j, i] - centre[j]) * scale
    return groups


@helper
def _fill_kernels(
    panels: Floats, first: int, rows: int, q: int, points: Floats, height: Floats, kernels: Floats
) -> None:
    for j in range(0, q, _HALF):
        values = panels[j // _FEATURES, first * _FEATURES + j % _FEATURES :]
        out = kernels[j // _FEATURES, j % _FEATURES * _POINTS :]
        x, peak = load(points, j * _POINTS), _load_features(height, j)
        for row in range(rows):
            distance = _load_features(values, row * _FEATURES) - x
            store(out, row * _PANEL, exp2(peak - distance * distance))


@helper
def _add_tiles(
    kernels: Floats,
    rows: int,
    q: int,
    resumes: bool,
    is_last: bool,
    floor: float,
    products: Floats,
    by_row: Floats,
    by_column: Floats,
) -> None:
    """K'K below the diagonal. It waits in `products` for the last rows, then its logs are added."""
    for near in range(0, q, _REACH):
        far = min(near + _REACH, q)
        for j in range(0, far - 1, _FEATURES):
            at = j * _POINTS
            for k in range(max(j, near), far, _TALL):
                tall = kernels[k // _FEATURES, k % _FEATURES * _POINTS :]
                tile = _tile(kernels[j // _FEATURES], tall, rows)
                for i in range(_TALL):
                    left, right = tile[2 * i], tile[2 * i + 1]
                    if resumes:
                        left += load(products[k + i], at)
                        right += load(products[k + i], at + LANES)
                    if not is_last:
                        store(products[k + i], at, left)
                        store(products[k + i], at + LANES, right)
                    elif k + i < q:
                        left, right = _floored_log(left, floor), _floored_log(right, floor)
                        if k < j + _FEATURES:
                            left *= exceeds(k + i - j, _load_features(_NUMBERS, 0))
                            right *= exceeds(k + i - j, _load_features(_NUMBERS, _HALF))
                        _add(by_column, at, left)
                        _add(by_column, at + LANES, right)
                        _add(by_row[k + i], 0, left + right)


@inline
def _tile(wide: Floats, tall: Floats, rows: int) -> tuple[Vector, ...]:
    a0 = a1 = b0 = b1 = c0 = c1 = d0 = d1 = splat(0)
    for row in range(rows):
        i = row * _PANEL
        left, right = load(wide, i), load(wide, i + LANES)
        a, b = _load_points(tall, i), _load_points(tall, i + _POINTS)
        c, d = _load_points(tall, i + 2 * _POINTS), _load_points(tall, i + 3 * _POINTS)
        a0, a1 = a0 + a * left, a1 + a * right
        b0, b1 = b0 + b * left, b1 + b * right
        c0, c1 = c0 + c * left, c1 + c * right
        d0, d1 = d0 + d * left, d1 + d * right
    return a0, a1, b0, b1, c0, c1, d0, d1


@inline
def _floored_log(product: Vector, floor: float) -> Vector:
    return log(maximum(product * _HEADROOM**-2, floor))


@inline
def _add(sums: Floats, at: int, more: Vector) -> None:
    store(sums, at, load(sums, at) + more)
