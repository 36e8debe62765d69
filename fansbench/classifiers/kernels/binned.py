"""The densities of `exact` and `pairs`, in time linear in the rows.

A Gaussian of width h is the convolution of two of width h / sqrt(2). So each sample row is spread
over its 8 nearest grid nodes with one of them, and each point gathers from its own 8 with the
other. The nodes are 0.8 h apart wherever the data lies, and empty stretches take no nodes, so
heavy tails and outliers cost neither accuracy nor memory. The grid depends on the sample alone.

The functions take the same arguments as their exact twins, though they need no `centre`.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .arrays import Doubles, Floats
from .elementary import exp2, log
from .jit import helper, inline, kernel
from .simd import LANES, Vector, load, maximum, padded, splat, store, total

_SPACING = 0.8  # in bandwidths: balances the error of the grid against that of the 8-node window
_DECAY = _SPACING**2 / math.log(2)
_WINDOW_NODES = np.arange(LANES, dtype=np.float32) - (LANES // 2 - 1)


class _Places(NamedTuple):
    """Where values lie on the grid, by feature and row."""

    node: NDArray[np.int32]  # the first of the value's window
    offset: Floats  # from 0 to 1, between two nodes


class _Grid(NamedTuple):
    sample: _Places
    points: _Places
    n_nodes: NDArray[np.int64]
    height: Doubles  # turns a feature's gathered weights into a density


@kernel
def _lay_grid(sample: Doubles, bandwidth: Doubles, at: Doubles) -> _Grid:
    n_features = len(sample)
    grid = _Grid(
        _Places(np.empty(sample.shape, np.int32), np.empty(sample.shape, np.float32)),
        _Places(np.empty(at.shape, np.int32), np.empty(at.shape, np.float32)),
        np.empty(n_features, np.int64),
        _SPACING / (math.pi * bandwidth),
    )
    for j in range(n_features):
        step = _SPACING * bandwidth[j]
        origin = sample[j].min() - 2 * LANES * step
        # Mark the nodes near any sample value. Each run of them starts with a window of empty ones.
        numbers = np.zeros(int((sample[j].max() - origin) / step) + 2 * LANES, np.int32)
        for value in sample[j]:
            nearest = int((value - origin) / step)
            numbers[nearest - LANES : nearest + LANES] = 1
        # Then replace the marks by consecutive numbers.
        n_marked = 0
        for node in range(len(numbers)):
            mark = numbers[node]
            numbers[node] = n_marked
            n_marked += mark
        grid.n_nodes[j] = n_marked + LANES
        _locate(sample[j], origin, step, numbers, grid.sample.node[j], grid.sample.offset[j])
        _locate(at[j], origin, step, numbers, grid.points.node[j], grid.points.offset[j])
    return grid


@helper
def _locate(
    values: Doubles,
    origin: float,
    step: float,
    numbers: NDArray[np.int32],
    node: NDArray[np.int32],
    offset: Floats,
) -> None:
    """Fill in the `node` and the `offset` of each value."""
    for i in range(len(values)):
        position = min(max((values[i] - origin) / step, 0.0), len(numbers) - 1.0)
        node[i] = numbers[int(position)]
        offset[i] = position - int(position)


@inline
def _window(offset: float) -> Vector:
    """Compute the Gaussian weights of the 8 nodes around a value."""
    distance = load(_WINDOW_NODES, 0) - offset
    return exp2(distance * distance * -_DECAY)


@helper
def _take_logs(sums: Floats, height: float, floor: float) -> None:
    for i in range(0, len(sums), LANES):
        store(sums, i, log(maximum(load(sums, i) * height, floor)))


@kernel
def log_density(
    ordered: Doubles, centre: Doubles, bandwidth: Doubles, at: Doubles, floor: float
) -> Floats:
    """Compute log f_j for each feature j and point."""
    n_features, n_rows = ordered.shape
    n_points = at.shape[1]
    sample, points, n_nodes, height = _lay_grid(ordered, bandwidth, at)
    result = np.zeros((n_features, padded(n_points, LANES)), np.float32)
    for j in range(n_features):
        mass = np.zeros(n_nodes[j], np.float32)
        for i in range(n_rows):
            node = sample.node[j, i]
            store(mass, node, load(mass, node) + _window(sample.offset[j, i]))
        for i in range(n_points):
            result[j, i] = total(load(mass, points.node[j, i]) * _window(points.offset[j, i]))
        _take_logs(result[j], height[j] / n_rows, floor)
    return result[:, :n_points]


@kernel
def _windows(offsets: Floats) -> Floats:
    result = np.empty((len(offsets), LANES), np.float32)
    for i in range(len(offsets)):
        store(result[i], 0, _window(offsets[i]))
    return result


@kernel
def _log_pairs(grid: _Grid, k: int, n_features: int, floor: float) -> Floats:
    """Compute log f_jk for each j below `n_features`, on a grid with k down and j across."""
    sample = grid.sample
    points = grid.points
    n_rows = sample.node.shape[1]
    n_points = points.node.shape[1]
    spread = _windows(sample.offset[k])
    gather = _windows(points.offset[k])
    result = np.zeros((n_features, padded(n_points, LANES)), np.float32)
    for j in range(n_features):
        width = grid.n_nodes[j]
        mass = np.zeros(grid.n_nodes[k] * width, np.float32)
        for i in range(n_rows):
            corner = sample.node[k, i] * width + sample.node[j, i]
            across = _window(sample.offset[j, i])
            for row in range(LANES):
                node = corner + row * width
                store(mass, node, load(mass, node) + spread[i, row] * across)
        for i in range(n_points):
            corner = points.node[k, i] * width + points.node[j, i]
            down = splat(0)
            for row in range(LANES):
                down += gather[i, row] * load(mass, corner + row * width)
            result[j, i] = total(down * _window(points.offset[j, i]))
        _take_logs(result[j], grid.height[j] * grid.height[k] / n_rows, floor)
    return result[:, :n_points]


def log_pair_sums(
    sample: Doubles, centre: Doubles, bandwidth: Doubles, at: Doubles, floor: float
) -> tuple[Floats, Floats]:
    """Sum log f_jk over k < j and over k > j, for each feature j and point."""
    grid = _lay_grid(sample, bandwidth, at)
    earlier = np.zeros(at.shape, np.float32)
    later = np.zeros(at.shape, np.float32)
    for k in range(1, len(sample)):
        for j, logs in enumerate(_log_pairs(grid, k, k, floor)):
            earlier[k] += logs
            later[j] += logs
    return earlier, later


def log_pairs_with(
    sample: Doubles, centre: Doubles, bandwidth: Doubles, at: Doubles, floor: float, parent: int
) -> Floats:
    """Compute log f_jk for each feature j and point, where k is `parent`."""
    return _log_pairs(_lay_grid(sample, bandwidth, at), parent, len(sample), floor)
