"""Gaussian kernel densities, summed over every sample row (step 3 of docs/method.md).

The density kernels take one class's sample and the points `at`, and give logs of floored
densities. Coordinates are centred and scaled in float64 before they narrow to float32, so that a
kernel value is exp2(height - distance**2).
"""

import math

import numpy as np

from .arrays import Doubles, Floats
from .elementary import exp2, log
from .jit import helper, kernel
from .simd import maximum, padded, store
from .wide import LANES, load, splat

UNIT = math.sqrt(0.5 / math.log(2))  # exp(-z**2 / 2) is exp2(-(z * UNIT)**2)
ROOT_2PI = math.sqrt(2 * math.pi)
_PANEL = 2 * LANES  # points at a time: two sums hide the latency of each


@kernel
def log_density(
    ordered: Doubles, centre: Doubles, bandwidth: Doubles, at: Doubles, floor: float
) -> Floats:
    """Compute log f_j for each feature j and point. `ordered` is the sample, sorted by row."""
    n_features, n_rows = ordered.shape
    n_points = at.shape[1]
    result = np.empty((n_features, padded(n_points, _PANEL)), np.float32)
    points = np.zeros(result.shape[1], np.float32)
    values = np.empty(n_rows, np.float32)
    counts = np.empty(n_rows, np.float32)
    for j in range(n_features):
        scale = UNIT / bandwidth[j]
        n_distinct = 0  # sparse counts repeat few values, so each is evaluated once
        for i in range(n_rows):
            if i == 0 or ordered[j, i] != ordered[j, i - 1]:
                values[n_distinct] = (ordered[j, i] - centre[j]) * scale
                counts[n_distinct] = 0
                n_distinct += 1
            counts[n_distinct - 1] += 1
        for i in range(n_points):
            points[i] = (at[j, i] - centre[j]) * scale
        height = 1 / (n_rows * bandwidth[j] * ROOT_2PI)
        _sum_kernels(values[:n_distinct], counts, points, height, floor, result[j])
    return result[:, :n_points]


@helper
def _sum_kernels(
    values: Floats, counts: Floats, points: Floats, height: float, floor: float, out: Floats
) -> None:
    """Write one feature's floored log density at each point to `out`."""
    for start in range(0, len(points), _PANEL):
        left = load(points, start)
        right = load(points, start + LANES)
        left_sum = right_sum = splat(0)
        for i in range(len(values)):
            left_distance = left - values[i]
            right_distance = right - values[i]
            left_sum += counts[i] * exp2(0.0 - left_distance * left_distance)
            right_sum += counts[i] * exp2(0.0 - right_distance * right_distance)
        store(out, start, log(maximum(left_sum * height, floor)))
        store(out, start + LANES, log(maximum(right_sum * height, floor)))
