"""The linear algebra of the lasso: products with chosen columns, and a Cholesky factor L.

The products take four columns, a to d, at a time, so that they share each pass over the rows.
"""

import math

from .arrays import Doubles, Floats, Indices
from .jit import helper
from .simd import store, total
from .wide import LANES, load, splat

_BLOCK = 4096  # rows: longer float32 sums would lose digits


@helper
def dots(columns: Floats, chosen: Indices, vector: Floats, out: Doubles) -> None:
    """Set out[i] to the dot product of columns[chosen[i]] and `vector`."""
    last = len(chosen) - 1
    for i in range(0, len(chosen), 4):
        # Past the end, the last column is repeated.
        j = min(i + 1, last)
        k = min(i + 2, last)
        m = min(i + 3, last)
        a = columns[chosen[i]]
        b = columns[chosen[j]]
        c = columns[chosen[k]]
        d = columns[chosen[m]]
        a_dot = b_dot = c_dot = d_dot = 0.0
        for first in range(0, len(vector), _BLOCK):
            a_sum = b_sum = c_sum = d_sum = splat(0)
            for row in range(first, min(first + _BLOCK, len(vector)), LANES):
                values = load(vector, row)
                a_sum += values * load(a, row)
                b_sum += values * load(b, row)
                c_sum += values * load(c, row)
                d_sum += values * load(d, row)
            a_dot += total(a_sum)
            b_dot += total(b_sum)
            c_dot += total(c_sum)
            d_dot += total(d_sum)
        out[i] = a_dot
        out[j] = b_dot
        out[k] = c_dot
        out[m] = d_dot


@helper
def combine(columns: Floats, chosen: Indices, weights: Doubles, out: Floats) -> None:
    """Set `out` to the sum of weights[j] * columns[j] over the chosen j."""
    for row in range(0, len(out), LANES):
        store(out, row, splat(0))
    n_single = len(chosen) % 4
    for j in chosen[:n_single]:
        column = columns[j]
        weight = splat(weights[j])
        for row in range(0, len(out), LANES):
            store(out, row, load(out, row) + weight * load(column, row))
    for i in range(n_single, len(chosen), 4):
        a = columns[chosen[i]]
        b = columns[chosen[i + 1]]
        c = columns[chosen[i + 2]]
        d = columns[chosen[i + 3]]
        a_weight = splat(weights[chosen[i]])
        b_weight = splat(weights[chosen[i + 1]])
        c_weight = splat(weights[chosen[i + 2]])
        d_weight = splat(weights[chosen[i + 3]])
        for row in range(0, len(out), LANES):
            part = load(out, row) + a_weight * load(a, row) + b_weight * load(b, row)
            store(out, row, part + c_weight * load(c, row) + d_weight * load(d, row))


@helper
def solve_lower(factor: Doubles, x: Doubles) -> None:
    """Replace x by inverse(L) x."""
    odd = len(x) % 2
    if odd:
        x[0] /= factor[0, 0]
    for i in range(odd, len(x), 2):  # two rows at once, as each must wait for those before it
        upper = factor[i]
        lower = factor[i + 1]
        first = x[i]
        second = x[i + 1]
        for k in range(i):
            first -= upper[k] * x[k]
            second -= lower[k] * x[k]
        first /= upper[i]
        x[i] = first
        x[i + 1] = (second - lower[i] * first) / lower[i + 1]


@helper
def solve_upper(factor: Doubles, x: Doubles) -> None:
    """Replace x by inverse(L') x."""
    for i in range(len(x) - 1, -1, -1):
        row = factor[i]
        solved = x[i] / row[i]
        x[i] = solved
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
        cosine = factor[k, k] / length
        sine = factor[k, k + 1] / length
        for i in range(k, size - 1):
            left = factor[i, k]
            right = factor[i, k + 1]
            factor[i, k] = cosine * left + sine * right
            factor[i, k + 1] = cosine * right - sine * left
