"""Lasso logistic regression at one penalty, by Newton steps on the active set.

With the coefficients' signs fixed the objective is smooth. A step solves its quadratic model
directly, so collinear columns, on which coordinate descent crawls, cost nothing extra. The
Hessian's factor is kept from step to step, and from penalty to penalty, until it goes stale.
"""

import math
from typing import NamedTuple

import numpy as np

from .elementary import exp2, log1p
from .exact import Doubles, Floats
from .jit import helper, inline
from .linear import Indices, combine, delete, dots, extend, solve_lower, solve_upper
from .simd import Vector, exceeds, maximum, minimum, store, total
from .wide import LANES, load, splat

MAX_STEPS = 500
_DAMPING = 1e-6  # of the Hessian's diagonal: above float32 noise, so duplicates stay solvable
_STALE = 0.3  # the relative change in the rows' curvatures that calls for a new factor
_MAX_ENTRIES = 8  # columns admitted at a step; among near-copies, most would leave at once
_NOISE = 1e-6  # relative, in the objective and the gradient
_BLOCK = 256  # rows whose losses are summed in float32

COUNTERS = np.dtype(
    [("rows", np.int64), ("size", np.int64), ("loss", np.float64), ("norm", np.float64)]
)


class Fit(NamedTuple):
    """One problem and its solver's state. Column 0 is the intercept's."""

    columns: Floats  # standardised, and negated in the rows of class 0
    share: Floats  # of each row in the loss: 0 where it is held out, and in the padding
    beta: Doubles
    sign: Doubles  # of each active coefficient, else 0
    active: Indices  # the first `size` of them, in the factor's order
    factor: Doubles
    now: np.recarray  # one record of COUNTERS
    # Each row's values at `beta`, and its curvature when the factor was made.
    margin: Floats
    residual: Floats
    curvature: Floats
    factored_curvature: Floats
    pull: Doubles  # the loss's negative gradient; or a bound on it, where that is under the penalty
    pulled_residual: Floats  # the one that `pull` is for
    # Work space.
    nonzero: Indices
    start: Doubles
    slope: Doubles
    step: Doubles
    weighted: Floats


@helper
def solve(fit: Fit, penalty: float, tolerance: float) -> bool:
    """Improve an evaluated fit until a step promises less than `tolerance` of the objective."""
    stale, last_gain = _has_drifted(fit), math.inf
    for _ in range(MAX_STEPS):
        before = objective(fit, penalty)
        if stale:
            refactor(fit)
        crowded = _admit(fit, penalty, update_pull(fit, penalty))
        for j in range(len(fit.beta)):
            fit.start[j] = fit.beta[j]
        gain = _step(fit, penalty)
        evaluate(fit)
        overshot = False
        for _halving in range(60):
            if objective(fit, penalty) <= before * (1 + 10 * _NOISE):
                break
            for j in range(len(fit.beta)):
                fit.beta[j] = (fit.beta[j] + fit.start[j]) / 2
            evaluate(fit)
            overshot = True
        if not overshot and gain <= tolerance * before * (0.01 if crowded else 1.0):
            return True
        stale = overshot or _has_drifted(fit) or (gain > 0.2 * last_gain and not crowded)
        last_gain = math.inf if stale else gain
    return False


@helper
def objective(fit: Fit, penalty: float) -> float:
    return float(fit.now[0].loss + penalty * fit.now[0].norm)


@helper
def evaluate(fit: Fit) -> None:
    """Bring the loss and the rows' values up to date with `beta`."""
    count, norm, loss = 0, -abs(fit.beta[0]), 0.0
    for j in range(len(fit.beta)):
        fit.nonzero[count] = j
        count += fit.beta[j] != 0
        norm += abs(fit.beta[j])
    combine(fit.columns, fit.nonzero[:count], fit.beta, fit.margin)
    for first in range(0, len(fit.margin), _BLOCK):
        loss += total(_evaluate_rows(fit, first, min(first + _BLOCK, len(fit.margin))))
    fit.now[0].loss, fit.now[0].norm = loss, norm


@inline
def _evaluate_rows(fit: Fit, first: int, stop: int) -> Vector:
    loss = splat(0)
    for row in range(first, stop, LANES):
        margin, share = load(fit.margin, row), load(fit.share, row)
        odds = exp2(minimum(margin, 0.0 - margin) * (1 / math.log(2)))  # of the less likely class
        likelier = 1.0 / (1.0 + odds)
        store(fit.residual, row, share * likelier * maximum(odds, exceeds(0, margin)))
        store(fit.curvature, row, share * likelier * likelier * maximum(odds, 1e-9))
        loss += share * (log1p(odds) - minimum(margin, 0))
    return loss


@helper
def update_pull(fit: Fit, penalty: float) -> int:
    """Compute it for the active columns and those that may enter. `nonzero` lists so many of them.

    The residual is a multiple of the last one, and a rest. A column has an sd of 1, so the rest's
    length bounds what it adds to any pull.
    """
    along = norm = rest = splat(0)
    for row in range(0, len(fit.residual), LANES):
        old = load(fit.pulled_residual, row)
        along, norm = along + old * load(fit.residual, row), norm + old * old
    multiple = np.float32(total(along) / (total(norm) + 1e-30))
    for row in range(0, len(fit.residual), LANES):
        new = load(fit.residual, row)
        change = new - multiple * load(fit.pulled_residual, row)
        rest += change * change
        store(fit.pulled_residual, row, new)
    slack, count = math.sqrt(total(rest) * fit.now[0].rows), 1
    for j in range(len(fit.pull)):
        fit.pull[j] = multiple * abs(fit.pull[j]) + slack
    fit.nonzero[0] = 0
    for j in range(1, len(fit.pull)):
        fit.nonzero[count] = j
        count += (fit.pull[j] > penalty) | (fit.sign[j] != 0)
    dots(fit.columns, fit.nonzero[:count], fit.residual, fit.slope)
    for i in range(count):
        fit.pull[fit.nonzero[i]] = fit.slope[i]
    return count


@helper
def _has_drifted(fit: Fit) -> bool:
    change = size = splat(0)
    for row in range(0, len(fit.margin), LANES):
        new, old = load(fit.curvature, row), load(fit.factored_curvature, row)
        change += maximum(new - old, old - new)
        size += new
    return bool(total(change) > _STALE * total(size))


@helper
def refactor(fit: Fit) -> None:
    """Make the nonzero coefficients the active set, and factor their Hessian."""
    for row in range(0, len(fit.margin), LANES):
        store(fit.factored_curvature, row, load(fit.curvature, row))
    fit.now[0].size = 0
    for j in range(len(fit.beta)):
        fit.sign[j] = 0
        if j == 0 or fit.beta[j] != 0:
            _activate(fit, j, fit.beta[j])


@helper
def _activate(fit: Fit, j: int, direction: float) -> None:
    size, column = fit.now[0].size, fit.columns[j]
    fit.active[size], fit.sign[j] = j, math.copysign(1.0, direction) if j else 0.0
    for row in range(0, len(column), LANES):
        store(fit.weighted, row, load(fit.factored_curvature, row) * load(column, row))
    dots(fit.columns, fit.active[: size + 1], fit.weighted, fit.factor[size])
    extend(fit.factor, size, _DAMPING)
    fit.now[0].size = size + 1


@helper
def _admit(fit: Fit, penalty: float, candidates: int) -> bool:
    """Activate the columns that most violate optimality. Tell whether others still wait."""
    count = 0
    for i in range(1, candidates):
        fit.nonzero[count] = j = fit.nonzero[i]
        count += (abs(fit.pull[j]) > penalty * (1 + _NOISE)) & (fit.sign[j] == 0)
    waiting = fit.nonzero
    for _ in range(min(count, _MAX_ENTRIES, len(fit.active) - fit.now[0].size)):
        worst = 0
        for i in range(count):
            if abs(fit.pull[waiting[i]]) > abs(fit.pull[waiting[worst]]):
                worst = i
        _activate(fit, waiting[worst], fit.pull[waiting[worst]])
        count -= 1
        waiting[worst] = waiting[count]
    return count > 0


@helper
def _step(fit: Fit, penalty: float) -> float:
    """Minimise the quadratic model, dropping each coefficient that reaches 0. Give its gain."""
    size, active, slope, step = fit.now[0].size, fit.active, fit.slope, fit.step
    for i in range(size):
        slope[i] = fit.pull[active[i]] - penalty * fit.sign[active[i]]
    gain = 0.0
    while True:
        for i in range(size):
            step[i] = slope[i]
        solve_lower(fit.factor, step[:size])
        solve_upper(fit.factor, step[:size])
        length, leaving = 1.0, 0
        for i in range(1, size):
            beta, sign = fit.beta[active[i]], fit.sign[active[i]]
            if sign * (beta + length * step[i]) < 0:
                length, leaving = max(-beta / step[i], 0.0), i
        for i in range(size):
            fit.beta[active[i]] += length * step[i]
            gain += length * (1 - length / 2) * slope[i] * step[i]
            slope[i] *= 1 - length
        if leaving == 0:
            fit.now[0].size = size
            return gain
        fit.beta[active[leaving]] = fit.sign[active[leaving]] = 0
        delete(fit.factor, size, leaving)
        size -= 1
        for i in range(leaving, size):
            active[i], slope[i] = active[i + 1], slope[i + 1]
