"""Exact densities of pairs of features, with the conventions of exact.py.

With K the kernel values of one point (sample rows by features), the densities are K'K / n. A group
of four points is taken at once, side by side under each feature. A tile of that product then spans
few features however wide a vector is, and little of it lies past the diagonal or the last feature.

K is stored in panels. A panel holds two vectors for each sample row: a few features, each at the
four points.
"""

import math

import numpy as np

from .arrays import Doubles, Floats
from .elementary import exp2, log
from .exact import ROOT_2PI, UNIT
from .jit import helper, inline, kernel
from .simd import Vector, exceeds, loader, maximum, padded, store
from .wide import LANES, aligned_zeros, load, splat

_POINTS = 4  # in a group
_VECTOR_FEATURES = LANES // _POINTS
_PANEL_FEATURES = 2 * _VECTOR_FEATURES
_PANEL_WIDTH = 2 * LANES
_TILE_FEATURES = 4  # a tile is these times a panel's features, which keeps eight sums in registers
_HEADROOM = 2.0**16  # lifts kernel values clear of the least that exp2 gives
_BLOCK_ROWS = 192  # sample rows whose kernel values in one panel stay in the first cache
_BLOCK_FEATURES = 128  # features whose kernel values stay in the second

# The first repeats each feature's value for all points. The second repeats the four points' values
# for all features.
_load_features = loader([lane // _POINTS for lane in range(LANES)])
_load_points = loader([lane % _POINTS for lane in range(LANES)])
_COUNTING = np.arange(LANES, dtype=np.float32)


@kernel
def log_pair_sums(
    sample: Doubles, centre: Doubles, bandwidth: Doubles, at: Doubles, floor: float
) -> tuple[Floats, Floats]:
    """Sum log f_jk over k < j and over k > j, for each feature j and point."""
    n_features, n_rows = sample.shape
    n_points = at.shape[1]
    panels, height = _panels(sample, centre, bandwidth)
    groups = _point_groups(at, centre, bandwidth)
    width = len(height)
    kernels = aligned_zeros(len(panels), min(n_rows, _BLOCK_ROWS) * _PANEL_WIDTH)
    products = aligned_zeros(width, width * _POINTS if n_rows > _BLOCK_ROWS else 0)
    by_row = aligned_zeros(width, LANES)
    by_column = aligned_zeros(1, width * _POINTS)[0]
    earlier, later = np.zeros((2, n_features, padded(n_points, _POINTS)), np.float32)
    for group in range(len(groups)):
        for first in range(0, n_rows, _BLOCK_ROWS):
            rows = min(_BLOCK_ROWS, n_rows - first)
            _fill_kernels(panels, first, rows, n_features, groups[group], height, kernels)
            is_last = first + rows == n_rows
            _add_tiles(
                kernels, rows, n_features, first > 0, is_last, floor, products, by_row, by_column
            )
        # Collect the group's sums, and clear them for the next.
        for j in range(n_features):
            for point in range(_POINTS):
                row_sum = np.float32(0)
                for lane in range(_VECTOR_FEATURES):
                    row_sum += by_row[j, lane * _POINTS + point]
                i = group * _POINTS + point
                earlier[j, i] = row_sum
                later[j, i] = by_column[j * _POINTS + point]
                by_column[j * _POINTS + point] = 0
            store(by_row[j], 0, splat(0))
    return earlier[:, :n_points], later[:, :n_points]


@kernel
def log_pairs_with(
    sample: Doubles, centre: Doubles, bandwidth: Doubles, at: Doubles, floor: float, parent: int
) -> Floats:
    """Compute log f_jk for each feature j and point, where k is `parent`."""
    n_features, n_rows = sample.shape
    n_points = at.shape[1]
    panels, height = _panels(sample, centre, bandwidth)
    groups = _point_groups(at, centre, bandwidth)
    kernels = aligned_zeros(len(panels), min(n_rows, _BLOCK_ROWS) * _PANEL_WIDTH)
    of_parent = kernels[parent // _PANEL_FEATURES, parent % _PANEL_FEATURES * _POINTS :]
    result = np.empty((n_features, padded(n_points, _POINTS)), np.float32)
    for group in range(len(groups)):
        sums = np.zeros(groups.shape[1], np.float32)
        for first in range(0, n_rows, _BLOCK_ROWS):
            rows = min(_BLOCK_ROWS, n_rows - first)
            _fill_kernels(panels, first, rows, n_features, groups[group], height, kernels)
            for j in range(0, len(sums), LANES):
                panel = kernels[j // _PANEL_WIDTH]
                block_sum = splat(0)
                for row in range(0, rows * _PANEL_WIDTH, _PANEL_WIDTH):
                    block_sum += _load_points(of_parent, row) * load(panel, row + j % _PANEL_WIDTH)
                _add(sums, j, block_sum)
        for j in range(0, len(sums), LANES):
            store(sums, j, _floored_log(load(sums, j), floor))
        for j in range(n_features * _POINTS):
            result[j // _POINTS, group * _POINTS + j % _POINTS] = sums[j]
    return result[:, :n_points]


@kernel
def _panels(sample: Doubles, centre: Doubles, bandwidth: Doubles) -> tuple[Floats, Floats]:
    """Scale the sample, with a panel's features side by side. Add log2 of each kernel's peak."""
    n_features, n_rows = sample.shape
    height = np.zeros(padded(n_features, _PANEL_FEATURES), np.float32)
    panels = np.zeros((len(height) // _PANEL_FEATURES, n_rows * _PANEL_FEATURES), np.float32)
    for j in range(n_features):
        height[j] = math.log2(_HEADROOM / (bandwidth[j] * ROOT_2PI * math.sqrt(n_rows)))
        panel = panels[j // _PANEL_FEATURES, j % _PANEL_FEATURES :]
        scale = UNIT / bandwidth[j]
        for i in range(n_rows):
            panel[i * _PANEL_FEATURES] = (sample[j, i] - centre[j]) * scale
    return panels, height


@kernel
def _point_groups(at: Doubles, centre: Doubles, bandwidth: Doubles) -> Floats:
    """Scale the points, with a row for each group."""
    n_features, n_points = at.shape
    n_groups = padded(n_points, _POINTS) // _POINTS
    groups = np.zeros((n_groups, padded(n_features, _PANEL_FEATURES) * _POINTS), np.float32)
    for j in range(n_features):
        scale = UNIT / bandwidth[j]
        for i in range(n_points):
            groups[i // _POINTS, j * _POINTS + i % _POINTS] = (at[j, i] - centre[j]) * scale
    return groups


@helper
def _fill_kernels(
    panels: Floats,
    first: int,
    rows: int,
    n_features: int,
    points: Floats,
    height: Floats,
    kernels: Floats,
) -> None:
    """Compute K for one group of points, and so many sample `rows` from the `first`."""
    for j in range(0, n_features, _VECTOR_FEATURES):
        values = panels[j // _PANEL_FEATURES, first * _PANEL_FEATURES + j % _PANEL_FEATURES :]
        out = kernels[j // _PANEL_FEATURES, j % _PANEL_FEATURES * _POINTS :]
        x = load(points, j * _POINTS)
        peak = _load_features(height, j)
        for row in range(rows):
            distance = _load_features(values, row * _PANEL_FEATURES) - x
            store(out, row * _PANEL_WIDTH, exp2(peak - distance * distance))


@helper
def _add_tiles(
    kernels: Floats,
    rows: int,
    n_features: int,
    has_earlier_rows: bool,
    is_last: bool,
    floor: float,
    products: Floats,
    by_row: Floats,
    by_column: Floats,
) -> None:
    """Compute K'K below the diagonal, for one block of sample rows.

    It adds up in `products` until the last block. Then its logs are summed by row and by column.
    """
    for start in range(0, n_features, _BLOCK_FEATURES):
        stop = min(start + _BLOCK_FEATURES, n_features)
        for j in range(0, stop - 1, _PANEL_FEATURES):
            at = j * _POINTS
            for k in range(max(j, start), stop, _TILE_FEATURES):
                down = kernels[k // _PANEL_FEATURES, k % _PANEL_FEATURES * _POINTS :]
                tile = _tile(kernels[j // _PANEL_FEATURES], down, rows)
                for i in range(_TILE_FEATURES):
                    left = tile[2 * i]
                    right = tile[2 * i + 1]
                    if has_earlier_rows:
                        left += load(products[k + i], at)
                        right += load(products[k + i], at + LANES)
                    if not is_last:
                        store(products[k + i], at, left)
                        store(products[k + i], at + LANES, right)
                    elif k + i < n_features:
                        left = _floored_log(left, floor)
                        right = _floored_log(right, floor)
                        if k < j + _PANEL_FEATURES:  # the tile crosses the diagonal
                            left *= exceeds(k + i - j, _load_features(_COUNTING, 0))
                            right *= exceeds(k + i - j, _load_features(_COUNTING, _VECTOR_FEATURES))
                        _add(by_column, at, left)
                        _add(by_column, at + LANES, right)
                        _add(by_row[k + i], 0, left + right)


@inline
def _tile(across: Floats, down: Floats, rows: int) -> tuple[Vector, ...]:
    """Sum, over the rows, the products of four features a to d with the two halves of a panel."""
    a_left = a_right = b_left = b_right = c_left = c_right = d_left = d_right = splat(0)
    for row in range(rows):
        i = row * _PANEL_WIDTH
        left = load(across, i)
        right = load(across, i + LANES)
        a = _load_points(down, i)
        b = _load_points(down, i + _POINTS)
        c = _load_points(down, i + 2 * _POINTS)
        d = _load_points(down, i + 3 * _POINTS)
        a_left += a * left
        a_right += a * right
        b_left += b * left
        b_right += b * right
        c_left += c * left
        c_right += c * right
        d_left += d * left
        d_right += d * right
    return a_left, a_right, b_left, b_right, c_left, c_right, d_left, d_right


@inline
def _floored_log(product: Vector, floor: float) -> Vector:
    return log(maximum(product * _HEADROOM**-2, floor))


@inline
def _add(sums: Floats, at: int, more: Vector) -> None:
    store(sums, at, load(sums, at) + more)
