"""One fold's walk down the lasso path, with glmnet's conventions."""

import math

import numpy as np
from numpy.typing import NDArray

from .elementary import exp2, log1p
from .exact import Doubles, Floats
from .jit import helper, kernel
from .newton import COUNTERS, Fit, evaluate, objective, refactor, solve, update_pull
from .simd import maximum, minimum, padded, total
from .wide import LANES, aligned_zeros, load

_SATURATED = 0.999  # the share of the deviance explained at which glmnet ends a path
_LEAST_PROGRESS = 1e-5  # likewise, the least growth of that share
_SHORTEST_PATH = 5
_MAX_MARGIN = math.log(1e5 - 1)  # keeps held-out probabilities within 1e-5 of 0 and 1
_PATH_TOLERANCE = 2e-5
_FINAL_TOLERANCE = 1e-9
_PENALTIES = 100
_STRIDE = 5  # penalties that a fold takes in a row, while its columns are in cache
_PATIENCE = 10  # the loss has clearly turned upward this many penalties after its least ...
_UPWARD = 1.1  # ... once it is this many times as large


@kernel
def cross_validate(
    design: Doubles, noise: Doubles, y: Doubles, fold: NDArray[np.int64], folds: int
) -> tuple[Doubles, Doubles, float, bool]:
    """Fit at the penalty of least held-out deviance, or without folds at a tenth of the largest.

    `y` is -1 or 1. A column whose sd is within its `noise` counts as constant. Gives the columns'
    means, the intercept and coefficients of the centred columns, the penalty, and convergence.
    """
    p, n = design.shape
    whole, mean, scale = _start(design, noise, y, fold, np.int64(-1))  # a literal compiles twice
    solve(whole, 1e30, _FINAL_TOLERANCE)  # the intercept alone
    update_pull(whole, 0.0)
    largest = varying = 0.0
    for j in range(p):
        largest, varying = max(largest, abs(whole.pull[j + 1])), varying + (scale[j] > 0)
    if largest < 1e-6:
        return mean, whole.beta, 0.0, True
    ratio = (0.01 if n < varying else 1e-4) ** (1 / (_PENALTIES - 1)) if folds else 0.1**0.05
    count = _PENALTIES if folds else 21

    fits = [whole]
    for k in range(folds):
        fits.append(_start(design, noise, y, fold, k)[0])
    null_loss = np.empty(folds + 1)
    for k, fit in enumerate(fits):  # a comprehension makes numba drop later writes to `whole`
        null_loss[k] = fit.now[0].loss
    previous, path = np.zeros((folds + 1, p + 1)), np.empty((count, p + 1))
    ended, loss = np.zeros(folds + 1, np.bool_), np.zeros(count)
    best = 0
    for first in range(0, count, _STRIDE):
        for k, fit in enumerate(fits):
            for index in range(first, min(first + _STRIDE, count)):
                if not ended[k]:
                    before = fit.now[0].loss
                    _advance(fit, previous[k], largest * ratio**index, index > 1)
                    if folds and index + 1 >= _SHORTEST_PATH:
                        ended[k] = _is_saturated(before, fit.now[0].loss, null_loss[k])
                    if k == 0:
                        _copy(fit.beta, path[index])
                        count = index + 1 if ended[k] else count
                if k > 0:
                    loss[index] += _held_out_loss(fit, n)
        last = min(first + _STRIDE, count) - 1
        for index in range(first, last + 1):
            if loss[index] < loss[best] * (1 - 1e-6) or not folds:
                best = index
        if ended[0] or (last - best >= _PATIENCE and loss[last] > _UPWARD * loss[best]):
            break

    penalty = largest * ratio**best
    _copy(path[best], whole.beta)
    evaluate(whole)
    refactor(whole)
    converged = solve(whole, penalty, _FINAL_TOLERANCE)
    for j in range(p):
        whole.beta[j + 1] *= scale[j]
    return mean, whole.beta, penalty, converged


@kernel
def _start(
    design: Doubles, noise: Doubles, y: Doubles, fold: NDArray[np.int64], held_out: int | np.int64
) -> tuple[Fit, Doubles, Doubles]:
    """The intercept-only fit to the rows outside one fold, its columns' means and their 1 / sd."""
    p, n = design.shape
    rows, capacity = padded(n, LANES), min(p, 2 * n + 16) + 1
    by_row, by_column = aligned_zeros(7, rows), np.zeros((8, p + 1))
    indices = np.zeros((2, p + 1), np.int64)
    fit = Fit(
        columns=aligned_zeros(p + 1, rows),
        share=by_row[0],
        beta=by_column[0],
        sign=by_column[1],
        active=indices[0, :capacity],
        factor=np.empty((capacity, capacity)),
        now=np.zeros(1, COUNTERS),  # type: ignore[arg-type]
        margin=by_row[1],
        residual=by_row[2],
        curvature=by_row[3],
        factored_curvature=by_row[4],
        pull=by_column[2],
        pulled_residual=by_row[6],
        nonzero=indices[1],
        start=by_column[3],
        slope=by_column[4],
        step=by_column[5],
        weighted=by_row[5],
    )
    share, used, positive, pivot = np.zeros(n), 0, 0, 0
    for i in range(n):
        if fold[i] != held_out:
            used, positive, pivot = used + 1, positive + (y[i] > 0), i
    for i in range(n):
        fit.share[i] = share[i] = (fold[i] != held_out) / used
        fit.columns[0, i] = y[i]
    mean, scale = by_column[6, :p], by_column[7, :p]
    for j in range(p):
        mean[j], scale[j] = _standardise(design[j], noise[j], y, share, pivot, fit.columns[j + 1])
    fit.now[0].rows = used
    fit.beta[0] = math.log(positive / (used - positive))
    evaluate(fit)
    refactor(fit)
    return fit, mean, scale


@helper
def _standardise(
    values: Doubles, noise: float, y: Doubles, share: Doubles, pivot: int, out: Floats
) -> tuple[float, float]:
    # From one of the values, little cancels, and a constant column's sums are exactly 0.
    origin, shift, square = values[pivot], 0.0, 0.0
    for i in range(len(values)):
        distance = values[i] - origin
        shift, square = shift + share[i] * distance, square + share[i] * distance * distance
    mean, variance = origin + shift, max(square - shift * shift, 0.0)
    varies = math.sqrt(variance) > max(noise, 4e-16 * abs(mean))
    scale = 1 / math.sqrt(variance) if varies else 0.0
    for i in range(len(values)):
        # The bound is for held-out outliers, which would overflow float32.
        out[i] = y[i] * min(max((values[i] - mean) * scale, -1e9), 1e9)
    return mean, scale


@helper
def _advance(fit: Fit, previous: Doubles, penalty: float, extrapolate: bool) -> None:
    """Solve at the next penalty, starting where the last two solutions point."""
    unmoved = objective(fit, penalty)
    for j in range(len(previous)):
        beta = fit.beta[j]
        guess = 2 * beta - previous[j] if extrapolate else beta
        fit.beta[j], previous[j] = guess if j == 0 or guess * beta > 0 else 0.0, beta
    evaluate(fit)
    if objective(fit, penalty) > unmoved:
        _copy(previous, fit.beta)
        evaluate(fit)
    solve(fit, penalty, _PATH_TOLERANCE)


@helper
def _is_saturated(before: float, loss: float, null_loss: float) -> bool:
    explained, progress = 1 - loss / null_loss, (before - loss) / null_loss
    return explained > _SATURATED or (explained > 0 and progress < _LEAST_PROGRESS)


@helper
def _held_out_loss(fit: Fit, n: int) -> float:
    loss = 0.0
    for row in range(0, n, LANES):
        margin = minimum(maximum(load(fit.margin, row), -_MAX_MARGIN), _MAX_MARGIN)
        odds = exp2(minimum(margin, 0.0 - margin) * (1 / math.log(2)))
        real = load(fit.columns[0], row) * load(fit.columns[0], row)  # 0 in the padding
        held_out = real - minimum(load(fit.share, row) * 1e20, 1)
        loss += total(held_out * (log1p(odds) + maximum(0.0 - margin, 0)))
    return loss


@helper
def _copy(source: Doubles, target: Doubles) -> None:
    for j in range(len(source)):
        target[j] = source[j]
