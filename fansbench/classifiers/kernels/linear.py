"""The linear algebra of the lasso: products with chosen columns, and a Cholesky factor."""

import math

import numpy as np
from numpy.typing import NDArray

from .exact import Doubles, Floats
from .jit import helper
from .simd import store, total
from .wide import LANES, load, splat

Indices = NDArray[np.int64]

_BLOCK = 4096  # longer float32 sums would lose digits


@helper
def dots(columns: Floats, chosen: Indices, vector: Floats, out: Doubles) -> None:
    """out[i] = columns[chosen[i]] . vector"""
    last = len(chosen) - 1
    for i in range(0, len(chosen), 4):
        j, k, m = min(i + 1, last), min(i + 2, last), min(i + 3, last)
        a, b = columns[chosen[i]], columns[chosen[j]]
        c, d = columns[chosen[k]], columns[chosen[m]]
        a_dot = b_dot = c_dot = d_dot = 0.0
        for first in range(0, len(vector), _BLOCK):
            a_sum = b_sum = c_sum = d_sum = splat(0)
            for row in range(first, min(first + _BLOCK, len(vector)), LANES):
                v = load(vector, row)
                a_sum, b_sum = a_sum + v * load(a, row), b_sum + v * load(b, row)
                c_sum, d_sum = c_sum + v * load(c, row), d_sum + v * load(d, row)
            a_dot, b_dot = a_dot + total(a_sum), b_dot + total(b_sum)
            c_dot, d_dot = c_dot + total(c_sum), d_dot + total(d_sum)
        out[i], out[j], out[k], out[m] = a_dot, b_dot, c_dot, d_dot


@helper
def combine(columns: Floats, chosen: Indices, weights: Doubles, out: Floats) -> None:
    """out = the sum of weights[j] * columns[j] over the chosen j"""
    for row in range(0, len(out), LANES):
        store(out, row, splat(0))
    odd = len(chosen) % 4
    for j in chosen[:odd]:
        a, wa = columns[j], splat(weights[j])
        for row in range(0, len(out), LANES):
            store(out, row, load(out, row) + wa * load(a, row))
    for first in range(odd, len(chosen), 4):
        i, j, k, m = chosen[first], chosen[first + 1], chosen[first + 2], chosen[first + 3]
        a, b, c, d = columns[i], columns[j], columns[k], columns[m]
        wa, wb, wc, wd = splat(weights[i]), splat(weights[j]), splat(weights[k]), splat(weights[m])
        for row in range(0, len(out), LANES):
            part = load(out, row) + wa * load(a, row) + wb * load(b, row)
            store(out, row, part + wc * load(c, row) + wd * load(d, row))


@helper
def solve_lower(factor: Doubles, x: Doubles) -> None:
    """x <- inverse(L) x"""
    odd = len(x) % 2
    if odd:
        x[0] /= factor[0, 0]
    for i in range(odd, len(x), 2):  # two rows at once, as each must wait for those before it
        upper, lower, first, second = factor[i], factor[i + 1], x[i], x[i + 1]
        for k in range(i):
            first, second = first - upper[k] * x[k], second - lower[k] * x[k]
        x[i] = first = first / upper[i]
        x[i + 1] = (second - lower[i] * first) / lower[i + 1]


@helper
def solve_upper(factor: Doubles, x: Doubles) -> None:
    """x <- inverse(L') x"""
    for i in range(len(x) - 1, -1, -1):
        row = factor[i]
        x[i] = solved = x[i] / row[i]
        for k in range(i):
            x[k] -= solved * row[k]


@helper
def extend(factor: Doubles, size: int, damping: float) -> None:
    """Turn row `size`, a new row of the matrix, into that of its Cholesky factor L."""
    row = factor[size]
    solve_lower(factor, row[:size])
    remainder = row[size]
    for k in range(size):
        remainder -= row[k] * row[k]
    row[size] = math.sqrt(abs(remainder) + damping * row[size] + 1e-30)


@helper
def delete(factor: Doubles, size: int, position: int) -> None:
    """Take one variable out of L, and make it triangular again by Givens rotations."""
    for i in range(position, size - 1):
        for k in range(i + 2):
            factor[i, k] = factor[i + 1, k]
    for k in range(position, size - 1):
        length = math.sqrt(factor[k, k] ** 2 + factor[k, k + 1] ** 2)
        cosine, sine = factor[k, k] / length, factor[k, k + 1] / length
        for i in range(k, size - 1):
            a, b = factor[i, k], factor[i, k + 1]
            factor[i, k], factor[i, k + 1] = cosine * a + sine * b, cosine * b - sine * a
