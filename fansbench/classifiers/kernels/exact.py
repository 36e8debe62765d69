"""Gaussian kernel densities, summed over every sample row.

Each function takes one class's `sample` and the points `at`, a feature to a row, and gives
logs of floored densities. Coordinates are centred and scaled in float64 before they narrow to
float32, so that a kernel value is exp2(height - distance**2).
"""

import math

import numpy as np
from numpy.typing import NDArray

from .elementary import exp2, log
from .jit import helper, inline, kernel
from .simd import LANES, Vector, load, maximum, minimum, padded, splat, store, total

Doubles = NDArray[np.float64]
Floats = NDArray[np.float32]

_UNIT = math.sqrt(0.5 / math.log(2))  # exp(-z**2 / 2) is exp2(-(z * _UNIT)**2)
_ROOT_2PI = math.sqrt(2 * math.pi)
_PANEL = 2 * LANES  # a tile of 4 x 16 sums fills the registers of AVX2
_HEADROOM = 2.0**16  # lifts kernel values clear of the least that exp2 gives
_BLOCK = 256  # sample rows whose kernel values stay in cache together


@kernel
def log_density(
    ordered: Doubles, centre: Doubles, bandwidth: Doubles, at: Doubles, floor: float
) -> Floats:
    """log f_j(x_j) for each feature and point. Each row of `ordered` is sorted."""
    (features, n), m = ordered.shape, at.shape[1]
    result = np.empty((features, padded(m, _PANEL)), np.float32)
    points = np.zeros(result.shape[1], np.float32)
    values, counts = np.empty(n, np.float32), np.empty(n, np.float32)
    for j in range(features):
        scale = _UNIT / bandwidth[j]
        distinct = 0  # sparse counts repeat few values: evaluate each once
        for i in range(n):
            if i == 0 or ordered[j, i] != ordered[j, i - 1]:
                values[distinct], counts[distinct] = (ordered[j, i] - centre[j]) * scale, 0
                distinct += 1
            counts[distinct - 1] += 1
        for i in range(m):
            points[i] = (at[j, i] - centre[j]) * scale
        height = 1 / (n * bandwidth[j] * _ROOT_2PI)
        _sum_kernels(values[:distinct], counts, points, height, floor, result[j])
    return result[:, :m]


@helper
def _sum_kernels(
    values: Floats, counts: Floats, points: Floats, height: float, floor: float, out: Floats
) -> None:
    for start in range(0, len(points), _PANEL):
        left, right = load(points, start), load(points, start + LANES)
        left_sum = right_sum = splat(0)
        for i in range(len(values)):
            a, b = left - values[i], right - values[i]
            left_sum += counts[i] * exp2(0.0 - a * a)
            right_sum += counts[i] * exp2(0.0 - b * b)
        store(out, start, log(maximum(left_sum * height, floor)))
        store(out, start + LANES, log(maximum(right_sum * height, floor)))


@kernel
def log_pair_sums(
    sample: Doubles, centre: Doubles, bandwidth: Doubles, at: Doubles, floor: float
) -> tuple[Floats, Floats]:
    """For each feature j and point, the sums of log f_jk over k < j and over k > j.

    With K the kernel values of one point (sample rows by features), f is K'K / n.
    """
    (q, n), m = sample.shape, at.shape[1]
    panels, height = _panels(sample, centre, bandwidth)
    width = len(height)
    point, ramp = np.zeros(width, np.float32), np.arange(width).astype(np.float32)
    kernels = np.empty((len(panels), min(n, _BLOCK) * _PANEL), np.float32)
    products = np.zeros((width, width), np.float32)
    earlier, later = np.zeros((m, width), np.float32), np.zeros((m, width), np.float32)
    for i in range(m):
        _place(at, i, centre, bandwidth, point)
        for first in range(0, n, _BLOCK):
            rows = min(_BLOCK, n - first)
            _fill_kernels(panels, first, rows, point, height, kernels)
            _add_lower_products(kernels, rows, q, products)
        for k in range(q):
            row_sum = splat(0)
            for j in range(0, k, LANES):
                below_diagonal = minimum(maximum(k - load(ramp, j), 0), 1)
                logs = log(maximum(load(products[k], j) * _HEADROOM**-2, floor)) * below_diagonal
                store(products[k], j, splat(0))
                store(later[i], j, load(later[i], j) + logs)
                row_sum += logs
            earlier[i, k] = total(row_sum)
    return earlier[:, :q].T, later[:, :q].T


@kernel
def log_pairs_with(
    sample: Doubles, centre: Doubles, bandwidth: Doubles, at: Doubles, floor: float, parent: int
) -> Floats:
    """log f_jk for each feature j and point, where k is `parent`."""
    (q, n), m = sample.shape, at.shape[1]
    panels, height = _panels(sample, centre, bandwidth)
    point = np.zeros(len(height), np.float32)
    kernels = np.empty((len(panels), min(n, _BLOCK) * _PANEL), np.float32)
    result = np.zeros((m, len(height)), np.float32)
    for i in range(m):
        _place(at, i, centre, bandwidth, point)
        sums, weights = result[i], kernels[parent // _PANEL, parent % _PANEL :]
        for first in range(0, n, _BLOCK):
            rows = min(_BLOCK, n - first)
            _fill_kernels(panels, first, rows, point, height, kernels)
            for j in range(0, len(point), LANES):
                panel, block_sum = kernels[j // _PANEL], splat(0)
                for row in range(0, rows * _PANEL, _PANEL):
                    block_sum += weights[row] * load(panel, row + j % _PANEL)
                store(sums, j, load(sums, j) + block_sum)
        for j in range(0, len(point), LANES):
            store(sums, j, log(maximum(load(sums, j) * _HEADROOM**-2, floor)))
    return result[:, :q].T


@kernel
def _panels(sample: Doubles, centre: Doubles, bandwidth: Doubles) -> tuple[Floats, Floats]:
    """The scaled sample, 16 features side by side to a panel, and log2 of each kernel's peak."""
    q, n = sample.shape
    height = np.zeros(padded(q, _PANEL), np.float32)
    panels = np.zeros((len(height) // _PANEL, n * _PANEL), np.float32)
    for j in range(q):
        height[j] = math.log2(_HEADROOM / (bandwidth[j] * _ROOT_2PI * math.sqrt(n)))
        scale = _UNIT / bandwidth[j]
        for i in range(n):
            panels[j // _PANEL, i * _PANEL + j % _PANEL] = (sample[j, i] - centre[j]) * scale
    return panels, height


@inline
def _place(at: Doubles, i: int, centre: Doubles, bandwidth: Doubles, point: Floats) -> None:
    for j in range(len(at)):
        point[j] = (at[j, i] - centre[j]) * (_UNIT / bandwidth[j])


@helper
def _fill_kernels(
    panels: Floats, first: int, rows: int, point: Floats, height: Floats, kernels: Floats
) -> None:
    for j in range(0, len(point), LANES):
        values, out = panels[j // _PANEL, first * _PANEL :], kernels[j // _PANEL]
        x, peak = load(point, j), load(height, j)
        for i in range(j % _PANEL, rows * _PANEL, _PANEL):
            distance = load(values, i) - x
            store(out, i, exp2(peak - distance * distance))


@helper
def _add_lower_products(kernels: Floats, rows: int, q: int, products: Floats) -> None:
    """Add K'K to `products`, on the tiles that reach below the diagonal."""
    for j in range(0, q - 1, _PANEL):
        wide = kernels[j // _PANEL]
        for k in range(j, q, 4):
            tall = kernels[k // _PANEL, k % _PANEL :]
            a0 = a1 = b0 = b1 = c0 = c1 = d0 = d1 = splat(0)
            for row in range(rows):
                i = row * _PANEL
                left, right = load(wide, i), load(wide, i + LANES)
                a, b, c, d = tall[i], tall[i + 1], tall[i + 2], tall[i + 3]
                a0, a1 = a0 + a * left, a1 + a * right
                b0, b1 = b0 + b * left, b1 + b * right
                c0, c1 = c0 + c * left, c1 + c * right
                d0, d1 = d0 + d * left, d1 + d * right
            _add_pair(products[k], j, a0, a1)
            _add_pair(products[k + 1], j, b0, b1)
            _add_pair(products[k + 2], j, c0, c1)
            _add_pair(products[k + 3], j, d0, d1)


@inline
def _add_pair(row: Floats, j: int, left: Vector, right: Vector) -> None:
    store(row, j, load(row, j) + left)
    store(row, j + LANES, load(row, j + LANES) + right)
