"""Gaussian kernel densities, summed over every sample row.

Each function takes one class's `sample` and the points `at`, a feature to a row, and gives
logs of floored densities. Coordinates are centred and scaled in float64 before they narrow to
float32, so that a kernel value is exp2(height - distance**2).
"""

import math

import numpy as np
from numpy.typing import NDArray

from .elementary import exp2, log
from .jit import helper, kernel
from .simd import maximum, padded, store
from .wide import LANES, load, splat

Doubles = NDArray[np.float64]
Floats = NDArray[np.float32]

UNIT = math.sqrt(0.5 / math.log(2))  # exp(-z**2 / 2) is exp2(-(z * UNIT)**2)
ROOT_2PI = math.sqrt(2 * math.pi)
_PANEL = 2 * LANES  # two sums at a time hide the latency of each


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
        scale = UNIT / bandwidth[j]
        distinct = 0  # sparse counts repeat few values: evaluate each once
        for i in range(n):
            if i == 0 or ordered[j, i] != ordered[j, i - 1]:
                values[distinct], counts[distinct] = (ordered[j, i] - centre[j]) * scale, 0
                distinct += 1
            counts[distinct - 1] += 1
        for i in range(m):
            points[i] = (at[j, i] - centre[j]) * scale
        height = 1 / (n * bandwidth[j] * ROOT_2PI)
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
