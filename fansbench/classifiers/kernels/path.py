"""The lasso's cross-validated path, with glmnet's conventions (step 5 of docs/method.md)."""

import math

import numpy as np
from numpy.typing import NDArray

from .arrays import Doubles, Floats
from .elementary import exp2, log1p
from .jit import helper, kernel
from .newton import SCALARS, LassoState, evaluate, objective, refactor, solve, update_descent
from .simd import maximum, minimum, padded, total
from .wide import LANES, aligned_zeros, load

_SATURATED = 0.999  # the share of the deviance explained at which glmnet ends a path
_MIN_PROGRESS = 1e-5  # likewise, the least growth of that share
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
    design: Doubles, noise: Doubles, y: Doubles, fold: NDArray[np.int64], n_folds: int
) -> tuple[Doubles, Doubles, float, bool]:
    """Fit at the penalty of least held-out deviance, or without folds at a tenth of the largest.

    `y` is -1 or 1. A column whose sd is within its `noise` counts as constant. Return the columns'
    means, the intercept and coefficients of the centred columns, the penalty, and convergence.
    """
    n_columns, n_rows = design.shape
    whole, mean, scale = _start(design, noise, y, fold, np.int64(-1))  # a literal compiles twice
    solve(whole, 1e30, _FINAL_TOLERANCE)  # the intercept alone
    update_descent(whole, 0.0)
    largest_penalty = 0.0
    n_varying = 0.0
    for j in range(n_columns):
        largest_penalty = max(largest_penalty, abs(whole.descent[j + 1]))
        n_varying += scale[j] > 0
    if largest_penalty < 1e-6:
        return mean, whole.beta, 0.0, True
    if n_folds:
        n_penalties = _PENALTIES
        smallest_share = 0.01 if n_rows < n_varying else 1e-4
        ratio = smallest_share ** (1 / (_PENALTIES - 1))
    else:
        n_penalties = 21
        ratio = 0.1**0.05

    # The fit to all rows walks down the path together with those of the folds.
    fits = [whole]
    for k in range(n_folds):
        fits.append(_start(design, noise, y, fold, k)[0])
    null_loss = np.empty(n_folds + 1)
    for k, fit in enumerate(fits):  # a comprehension makes numba drop later writes to `whole`
        null_loss[k] = fit.scalars[0].loss
    previous_beta = np.zeros((n_folds + 1, n_columns + 1))
    path = np.empty((n_penalties, n_columns + 1))
    has_ended = np.zeros(n_folds + 1, np.bool_)
    loss = np.zeros(n_penalties)  # of all held-out rows
    best = 0
    for first in range(0, n_penalties, _STRIDE):
        for k, fit in enumerate(fits):
            for index in range(first, min(first + _STRIDE, n_penalties)):
                if not has_ended[k]:
                    before = fit.scalars[0].loss
                    _advance(fit, previous_beta[k], largest_penalty * ratio**index, index > 1)
                    if n_folds and index + 1 >= _SHORTEST_PATH:
                        has_ended[k] = _is_saturated(before, fit.scalars[0].loss, null_loss[k])
                    if k == 0:
                        _copy(fit.beta, path[index])
                        if has_ended[k]:
                            n_penalties = index + 1
                if k > 0:
                    loss[index] += _held_out_loss(fit, n_rows)
        last = min(first + _STRIDE, n_penalties) - 1
        for index in range(first, last + 1):
            if loss[index] < loss[best] * (1 - 1e-6) or not n_folds:
                best = index
        if has_ended[0] or (last - best >= _PATIENCE and loss[last] > _UPWARD * loss[best]):
            break

    penalty = largest_penalty * ratio**best
    _copy(path[best], whole.beta)
    evaluate(whole)
    refactor(whole)
    converged = solve(whole, penalty, _FINAL_TOLERANCE)
    for j in range(n_columns):
        whole.beta[j + 1] *= scale[j]
    return mean, whole.beta, penalty, converged


@kernel
def _start(
    design: Doubles, noise: Doubles, y: Doubles, fold: NDArray[np.int64], held_out: int | np.int64
) -> tuple[LassoState, Doubles, Doubles]:
    """Fit the intercept to the rows outside one fold. Add the columns' means and their 1 / sd."""
    n_columns, n_rows = design.shape
    padded_rows = padded(n_rows, LANES)
    max_active = min(n_columns, 2 * n_rows + 16) + 1
    by_row = aligned_zeros(7, padded_rows)
    by_column = np.zeros((8, n_columns + 1))
    indices = np.zeros((2, n_columns + 1), np.int64)
    fit = LassoState(
        columns=aligned_zeros(n_columns + 1, padded_rows),
        share=by_row[0],
        beta=by_column[0],
        sign=by_column[1],
        active=indices[0, :max_active],
        factor=np.empty((max_active, max_active)),
        scalars=np.zeros(1, SCALARS),  # type: ignore[arg-type]
        margin=by_row[1],
        residual=by_row[2],
        curvature=by_row[3],
        factored_curvature=by_row[4],
        descent=by_column[2],
        descent_residual=by_row[6],
        listed=indices[1],
        old_beta=by_column[3],
        slope=by_column[4],
        step=by_column[5],
        weighted=by_row[5],
    )
    share = np.zeros(n_rows)
    n_used = 0
    n_positive = 0
    pivot = 0
    for i in range(n_rows):
        if fold[i] != held_out:
            n_used += 1
            n_positive += y[i] > 0
            pivot = i
    for i in range(n_rows):
        fit.share[i] = share[i] = (fold[i] != held_out) / n_used
        fit.columns[0, i] = y[i]
    mean = by_column[6, :n_columns]
    scale = by_column[7, :n_columns]
    for j in range(n_columns):
        mean[j], scale[j] = _standardise(design[j], noise[j], y, share, pivot, fit.columns[j + 1])
    fit.scalars[0].n_rows = n_used
    fit.beta[0] = math.log(n_positive / (n_used - n_positive))
    evaluate(fit)
    refactor(fit)
    return fit, mean, scale


@helper
def _standardise(
    values: Doubles, noise: float, y: Doubles, share: Doubles, pivot: int, out: Floats
) -> tuple[float, float]:
    """Write a standardised column, times y, to `out`. Return its mean and its 1 / sd, or 0."""
    # Measured from a training row's value, little cancels, and a constant's sums are exactly 0.
    origin = values[pivot]
    shift = 0.0
    square = 0.0
    for i in range(len(values)):
        distance = values[i] - origin
        shift += share[i] * distance
        square += share[i] * distance * distance
    mean = origin + shift
    variance = max(square - shift * shift, 0.0)
    varies = math.sqrt(variance) > max(noise, 4e-16 * abs(mean))
    scale = 1 / math.sqrt(variance) if varies else 0.0
    for i in range(len(values)):
        # The bound is for held-out outliers, which would overflow float32.
        out[i] = y[i] * min(max((values[i] - mean) * scale, -1e9), 1e9)
    return mean, scale


@helper
def _advance(fit: LassoState, previous_beta: Doubles, penalty: float, extrapolate: bool) -> None:
    """Solve at the next penalty, starting where the last two solutions point."""
    unmoved = objective(fit, penalty)
    for j in range(len(previous_beta)):
        beta = fit.beta[j]
        guess = 2 * beta - previous_beta[j] if extrapolate else beta
        fit.beta[j] = guess if j == 0 or guess * beta > 0 else 0.0  # no sign may change
        previous_beta[j] = beta
    evaluate(fit)
    if objective(fit, penalty) > unmoved:
        _copy(previous_beta, fit.beta)
        evaluate(fit)
    solve(fit, penalty, _PATH_TOLERANCE)


@helper
def _is_saturated(before: float, loss: float, null_loss: float) -> bool:
    explained = 1 - loss / null_loss
    progress = (before - loss) / null_loss
    return explained > _SATURATED or (explained > 0 and progress < _MIN_PROGRESS)


@helper
def _held_out_loss(fit: LassoState, n_rows: int) -> float:
    """Sum the log loss over the rows that have no share in the fit."""
    loss = 0.0
    for row in range(0, n_rows, LANES):
        margin = minimum(maximum(load(fit.margin, row), -_MAX_MARGIN), _MAX_MARGIN)
        odds = exp2(minimum(margin, 0.0 - margin) * (1 / math.log(2)))
        is_row = load(fit.columns[0], row) * load(fit.columns[0], row)  # 0 in the padding
        is_held_out = is_row - minimum(load(fit.share, row) * 1e20, 1)
        loss += total(is_held_out * (log1p(odds) + maximum(0.0 - margin, 0)))
    return loss


@helper
def _copy(source: Doubles, target: Doubles) -> None:
    for j in range(len(source)):
        target[j] = source[j]
