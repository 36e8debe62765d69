"""The densities of `exact`, in time linear in the rows.

A Gaussian of width h is the convolution of two of width h / sqrt(2). So each sample row is spread
over its 8 nearest grid nodes with one of them, and each point gathers from its own 8 with the
other. The nodes are 0.8 h apart wherever the data lies, and empty stretches take no nodes, so
heavy tails and outliers cost neither accuracy nor memory. The grid depends on the sample alone.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .elementary import exp2, log
from .exact import Doubles, Floats
from .jit import helper, inline, kernel
from .simd import LANES, Vector, load, maximum, padded, splat, store, total

_SPACING = 0.8  # in bandwidths: balances the error of the grid against that of the 8-node window
_DECAY = _SPACING**2 / math.log(2)
_STEPS = np.arange(LANES, dtype=np.float32) - (LANES // 2 - 1)


class _Places(NamedTuple):
    """For each feature and row: the first node of its window, and its offset in (0, 1)."""

    node: NDArray[np.int32]
    offset: Floats


class _Grid(NamedTuple):
    sample: _Places
    points: _Places
    size: NDArray[np.int64]
    height: Doubles


@kernel
def _lay_grid(sample: Doubles, bandwidth: Doubles, at: Doubles) -> _Grid:
    q = len(sample)
    grid = _Grid(
        _Places(np.empty(sample.shape, np.int32), np.empty(sample.shape, np.float32)),
        _Places(np.empty(at.shape, np.int32), np.empty(at.shape, np.float32)),
        np.empty(q, np.int64),
        _SPACING / (math.pi * bandwidth),
    )
    for j in range(q):
        step = _SPACING * bandwidth[j]
        origin = sample[j].min() - 2 * LANES * step
        number = np.zeros(int((sample[j].max() - origin) / step) + 2 * LANES, np.int32)
        for value in sample[j]:
            nearest = int((value - origin) / step)
            number[nearest - LANES : nearest + LANES] = 1
        used = 0  # number the marked nodes; each run of them starts with a window of empty ones
        for node in range(len(number)):
            number[node], used = used, used + number[node]
        grid.size[j] = used + LANES
        _locate(sample[j], origin, step, number, grid.sample.node[j], grid.sample.offset[j])
        _locate(at[j], origin, step, number, grid.points.node[j], grid.points.offset[j])
    return grid


@helper
def _locate(
    values: Doubles,
    origin: float,
    step: float,
    number: NDArray[np.int32],
    node: NDArray[np.int32],
    offset: Floats,
) -> None:
    for i in range(len(values)):
        position = min(max((values[i] - origin) / step, 0.0), len(number) - 1.0)
        node[i], offset[i] = number[int(position)], position - int(position)


@inline
def _window(offset: float) -> Vector:
    distance = load(_STEPS, 0) - offset
    return exp2(distance * distance * -_DECAY)


@helper
def _take_logs(sums: Floats, height: float, floor: float) -> None:
    for i in range(0, len(sums), LANES):
        store(sums, i, log(maximum(load(sums, i) * height, floor)))


@kernel
def log_density(
    ordered: Doubles, centre: Doubles, bandwidth: Doubles, at: Doubles, floor: float
) -> Floats:
    (features, n), m = ordered.shape, at.shape[1]
    sample, points, size, height = _lay_grid(ordered, bandwidth, at)
    result = np.zeros((features, padded(m, LANES)), np.float32)
    for j in range(features):
        mass = np.zeros(size[j], np.float32)
        for i in range(n):
            node = sample.node[j, i]
            store(mass, node, load(mass, node) + _window(sample.offset[j, i]))
        for i in range(m):
            result[j, i] = total(load(mass, points.node[j, i]) * _window(points.offset[j, i]))
        _take_logs(result[j], height[j] / n, floor)
    return result[:, :m]


@kernel
def _windows(offsets: Floats) -> Floats:
    result = np.empty((len(offsets), LANES), np.float32)
    for i in range(len(offsets)):
        store(result[i], 0, _window(offsets[i]))
    return result


@kernel
def _log_pairs(grid: _Grid, k: int, count: int, floor: float) -> Floats:
    """log f_jk for the first `count` features j."""
    sample, points = grid.sample, grid.points
    n, m = sample.node.shape[1], points.node.shape[1]
    spread, gather = _windows(sample.offset[k]), _windows(points.offset[k])
    result = np.zeros((count, padded(m, LANES)), np.float32)
    for j in range(count):
        width = grid.size[j]
        mass = np.zeros(grid.size[k] * width, np.float32)
        for i in range(n):
            corner = sample.node[k, i] * width + sample.node[j, i]
            across = _window(sample.offset[j, i])
            for row in range(LANES):
                node = corner + row * width
                store(mass, node, load(mass, node) + spread[i, row] * across)
        for i in range(m):
            corner, down = points.node[k, i] * width + points.node[j, i], splat(0)
            for row in range(LANES):
                down += gather[i, row] * load(mass, corner + row * width)
            result[j, i] = total(down * _window(points.offset[j, i]))
        _take_logs(result[j], grid.height[j] * grid.height[k] / n, floor)
    return result[:, :m]


def log_pair_sums(
    sample: Doubles, centre: Doubles, bandwidth: Doubles, at: Doubles, floor: float
) -> tuple[Floats, Floats]:
    grid = _lay_grid(sample, bandwidth, at)
    earlier, later = np.zeros(at.shape, np.float32), np.zeros(at.shape, np.float32)
    for k in range(1, len(sample)):
        for j, logs in enumerate(_log_pairs(grid, k, k, floor)):
            earlier[k] += logs
            later[j] += logs
    return earlier, later


def log_pairs_with(
    sample: Doubles, centre: Doubles, bandwidth: Doubles, at: Doubles, floor: float, parent: int
) -> Floats:
    return _log_pairs(_lay_grid(sample, bandwidth, at), parent, len(sample), floor)
