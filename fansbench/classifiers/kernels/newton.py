"""Lasso logistic regression at one penalty, by Newton steps on the active set.

With the coefficients' signs fixed the objective is smooth. A step solves its quadratic model
directly, so collinear columns, on which coordinate descent crawls, cost nothing extra. The
Hessian's factor is kept from step to step, and from penalty to penalty, until it goes stale.
"""

import math
from typing import NamedTuple

import numpy as np

from .arrays import Doubles, Floats, Indices
from .elementary import exp2, log1p
from .jit import helper, inline
from .linear import combine, delete, dots, extend, solve_lower, solve_upper
from .simd import Vector, exceeds, maximum, minimum, store, total
from .wide import LANES, load, splat

_MAX_STEPS = 500
_DAMPING = 1e-6  # of the Hessian's diagonal: above float32 noise, so duplicates stay solvable
_STALE = 0.3  # the relative change in the rows' curvatures that calls for a new factor
_MAX_ENTRIES = 8  # columns admitted at a step; among near-copies, most would leave at once
_NOISE = 1e-6  # relative, in the objective and the gradient
_BLOCK = 256  # rows whose losses are summed in float32

SCALARS = np.dtype(
    [("n_rows", np.int64), ("n_active", np.int64), ("loss", np.float64), ("l1_norm", np.float64)]
)


class LassoState(NamedTuple):
    """One problem and its solver's state. Column 0 is the intercept's."""

    columns: Floats  # standardised, and negated in the rows of class 0
    share: Floats  # of each row in the loss: 0 where it is held out, and in the padding
    beta: Doubles
    sign: Doubles  # of each active coefficient, else 0
    active: Indices  # the first `n_active` are the active columns, in the factor's order
    factor: Doubles
    scalars: np.recarray  # one record of SCALARS, since a tuple's own fields cannot change
    # Each row's values at `beta`, and its curvature when the factor was made.
    margin: Floats
    residual: Floats
    curvature: Floats
    factored_curvature: Floats
    # The loss's negative gradient, or a bound on its size where that is under the penalty.
    descent: Doubles
    descent_residual: Floats  # the residual that `descent` was computed from
    # Work space.
    listed: Indices
    old_beta: Doubles
    slope: Doubles
    step: Doubles
    weighted: Floats


@helper
def solve(fit: LassoState, penalty: float, tolerance: float) -> bool:
    """Improve an evaluated fit until a step promises less than `tolerance` of the objective.

    Return whether that point was reached.
    """
    is_stale = _has_drifted(fit)
    last_gain = math.inf
    for _ in range(_MAX_STEPS):
        before = objective(fit, penalty)
        if is_stale:
            refactor(fit)
        n_listed = update_descent(fit, penalty)
        others_wait = _admit(fit, penalty, n_listed)
        for j in range(len(fit.beta)):
            fit.old_beta[j] = fit.beta[j]
        gain = _step(fit, penalty)
        evaluate(fit)

        overshot = False
        for _halving in range(60):
            if objective(fit, penalty) <= before * (1 + 10 * _NOISE):
                break
            for j in range(len(fit.beta)):
                fit.beta[j] = (fit.beta[j] + fit.old_beta[j]) / 2
            evaluate(fit)
            overshot = True

        if not overshot and gain <= tolerance * before * (0.01 if others_wait else 1.0):
            return True
        is_stale = overshot or _has_drifted(fit) or (gain > 0.2 * last_gain and not others_wait)
        last_gain = math.inf if is_stale else gain
    return False


@helper
def objective(fit: LassoState, penalty: float) -> float:
    return float(fit.scalars[0].loss + penalty * fit.scalars[0].l1_norm)


@helper
def evaluate(fit: LassoState) -> None:
    """Bring the loss and the rows' values up to date with `beta`."""
    n_nonzero = 0
    l1_norm = -abs(fit.beta[0])  # the intercept has no penalty
    loss = 0.0
    for j in range(len(fit.beta)):
        # This lists without a branch: an entry stays only if the count moves past it.
        fit.listed[n_nonzero] = j
        n_nonzero += fit.beta[j] != 0
        l1_norm += abs(fit.beta[j])
    combine(fit.columns, fit.listed[:n_nonzero], fit.beta, fit.margin)
    for first in range(0, len(fit.margin), _BLOCK):
        loss += total(_evaluate_rows(fit, first, min(first + _BLOCK, len(fit.margin))))
    fit.scalars[0].loss = loss
    fit.scalars[0].l1_norm = l1_norm


@inline
def _evaluate_rows(fit: LassoState, first: int, stop: int) -> Vector:
    """Store these rows' residuals and curvatures, and return their loss."""
    loss = splat(0)
    for row in range(first, stop, LANES):
        margin = load(fit.margin, row)
        share = load(fit.share, row)
        odds = exp2(minimum(margin, 0.0 - margin) * (1 / math.log(2)))  # of the less likely class
        likelier = 1.0 / (1.0 + odds)  # the probability of the other
        store(fit.residual, row, share * likelier * maximum(odds, exceeds(0, margin)))
        store(fit.curvature, row, share * likelier * likelier * maximum(odds, 1e-9))
        loss += share * (log1p(odds) - minimum(margin, 0))
    return loss


@helper
def update_descent(fit: LassoState, penalty: float) -> int:
    """Compute `descent` for the columns that are active or may enter, and bound it for the others.

    The former are left in `listed`, and their number is returned. The residual is a multiple of
    the last one, plus a rest. A column has an sd of 1, so the rest's length bounds what it adds.
    """
    old_dot_new = old_squared = rest_squared = splat(0)
    for row in range(0, len(fit.residual), LANES):
        old = load(fit.descent_residual, row)
        old_dot_new += old * load(fit.residual, row)
        old_squared += old * old
    multiple = np.float32(total(old_dot_new) / (total(old_squared) + 1e-30))
    for row in range(0, len(fit.residual), LANES):
        new = load(fit.residual, row)
        rest = new - multiple * load(fit.descent_residual, row)
        rest_squared += rest * rest
        store(fit.descent_residual, row, new)
    slack = math.sqrt(total(rest_squared) * fit.scalars[0].n_rows)
    for j in range(len(fit.descent)):
        fit.descent[j] = multiple * abs(fit.descent[j]) + slack

    fit.listed[0] = 0
    n_listed = 1
    for j in range(1, len(fit.descent)):
        fit.listed[n_listed] = j
        n_listed += (fit.descent[j] > penalty) | (fit.sign[j] != 0)
    dots(fit.columns, fit.listed[:n_listed], fit.residual, fit.slope)
    for i in range(n_listed):
        fit.descent[fit.listed[i]] = fit.slope[i]
    return n_listed


@helper
def _has_drifted(fit: LassoState) -> bool:
    """Tell whether the rows' curvatures have moved far from those in the factor."""
    change = size = splat(0)
    for row in range(0, len(fit.margin), LANES):
        new = load(fit.curvature, row)
        old = load(fit.factored_curvature, row)
        change += maximum(new - old, old - new)
        size += new
    return bool(total(change) > _STALE * total(size))


@helper
def refactor(fit: LassoState) -> None:
    """Make the nonzero coefficients the active set, and factor their Hessian."""
    for row in range(0, len(fit.margin), LANES):
        store(fit.factored_curvature, row, load(fit.curvature, row))
    fit.scalars[0].n_active = 0
    for j in range(len(fit.beta)):
        fit.sign[j] = 0
        if j == 0 or fit.beta[j] != 0:
            _activate(fit, j, fit.beta[j])


@helper
def _activate(fit: LassoState, j: int, direction: float) -> None:
    """Add column j to the active set and to the factor, with the sign of `direction`."""
    n_active = fit.scalars[0].n_active
    column = fit.columns[j]
    fit.active[n_active] = j
    fit.sign[j] = math.copysign(1.0, direction) if j else 0.0
    for row in range(0, len(column), LANES):
        store(fit.weighted, row, load(fit.factored_curvature, row) * load(column, row))
    dots(fit.columns, fit.active[: n_active + 1], fit.weighted, fit.factor[n_active])
    extend(fit.factor, n_active, _DAMPING)
    fit.scalars[0].n_active = n_active + 1


@helper
def _admit(fit: LassoState, penalty: float, n_listed: int) -> bool:
    """Activate the listed columns that most violate optimality. Tell whether others still wait."""
    waiting = fit.listed
    n_waiting = 0
    for i in range(1, n_listed):
        j = fit.listed[i]
        waiting[n_waiting] = j
        n_waiting += (abs(fit.descent[j]) > penalty * (1 + _NOISE)) & (fit.sign[j] == 0)
    room = len(fit.active) - fit.scalars[0].n_active
    for _ in range(min(n_waiting, _MAX_ENTRIES, room)):
        worst = 0
        for i in range(n_waiting):
            if abs(fit.descent[waiting[i]]) > abs(fit.descent[waiting[worst]]):
                worst = i
        _activate(fit, waiting[worst], fit.descent[waiting[worst]])
        n_waiting -= 1
        waiting[worst] = waiting[n_waiting]
    return n_waiting > 0


@helper
def _step(fit: LassoState, penalty: float) -> float:
    """Minimise the quadratic model, dropping each coefficient that reaches 0. Return its gain."""
    n_active = fit.scalars[0].n_active
    active = fit.active
    slope = fit.slope
    step = fit.step
    for i in range(n_active):
        slope[i] = fit.descent[active[i]] - penalty * fit.sign[active[i]]
    gain = 0.0
    while True:
        for i in range(n_active):
            step[i] = slope[i]
        solve_lower(fit.factor, step[:n_active])
        solve_upper(fit.factor, step[:n_active])

        # Go only as far as the first coefficient that would change its sign.
        length = 1.0
        leaving = 0
        for i in range(1, n_active):
            beta = fit.beta[active[i]]
            if fit.sign[active[i]] * (beta + length * step[i]) < 0:
                length = max(-beta / step[i], 0.0)
                leaving = i
        for i in range(n_active):
            fit.beta[active[i]] += length * step[i]
            gain += length * (1 - length / 2) * slope[i] * step[i]
            slope[i] *= 1 - length
        if leaving == 0:
            fit.scalars[0].n_active = n_active
            return gain

        fit.beta[active[leaving]] = 0
        fit.sign[active[leaving]] = 0
        delete(fit.factor, n_active, leaving)
        n_active -= 1
        for i in range(leaving, n_active):
            active[i] = active[i + 1]
            slope[i] = slope[i + 1]
