"""Shrinks away the terms that the held-out rows do not support (docs/boosted-method.md, "Pruning").

Each member judges a term by its size on its own training rows. The held-out rows choose only one
threshold for all terms, since a choice for each would follow their chance.
"""

import numpy as np
from scipy.special import expit

from ..kernels.arrays import Doubles, Floats
from ..kernels.simd import LANES
from ..kernels.tables import centre_terms, find_details, held_out_sums
from .members import Members
from .rows import Rows, mean_and_error
from .training import Booster

# As shares of the largest term's size.
_THRESHOLDS = np.append(0, 2 ** np.linspace(-7.5, -0.5, 2 * LANES - 1))
_TOLERANCE = 0.5  # in standard errors of the loss
_SMOOTHING_WIDTH = 0.3  # as a share of the axis
_LEAST_MEAN = 0.4  # as a share of the threshold
_MAX_STRETCH = 1.3
_MAX_ROWS = 100_000


def prune(booster: Booster, members: Members) -> None:
    """Shrink the members' terms, and the details of their curves."""
    if np.bincount(booster.rows.arrays.signs > 0).min() < LANES:
        return  # some members hold out no row of a class, and cannot speak for it
    sizes = members.centre() + 1e-12
    curve_starts = members.starts[: members.n_curves + 1]
    details = find_details(
        booster.axes, curve_starts, members.shares, members.curves, _SMOOTHING_WIDTH
    )
    details[members.for_each_cell(members.is_constrained[: members.n_curves])] = 0
    _, detail_sizes = centre_terms(curve_starts, members.shares, details)
    detail_sizes = detail_sizes + 1e-12
    members.curves[:] -= details

    thresholds = _THRESHOLDS * sizes.mean(axis=1).max()
    factors = _factors(sizes[:, :, None], thresholds)
    detail_factors = _factors(detail_sizes[:, :, None], thresholds) * factors[: members.n_curves]
    judges = booster.rows.judges[:_MAX_ROWS]
    axes = members.term_axes
    sums = held_out_sums(booster.axes, axes, members.starts, members.values, factors, judges)
    axes = axes[: members.n_curves]
    sums += held_out_sums(booster.axes, axes, curve_starts, details, detail_factors, judges)
    chosen, stretch, members.intercept = _choose(booster.rows, sums.T.copy(), members.intercept)

    kept = stretch * _final_factors(sizes, thresholds[chosen])
    kept_details = _final_factors(detail_sizes, thresholds[chosen])
    members.curves[:] += details * members.for_each_cell(kept_details)
    members.values *= members.for_each_cell(kept)


def _factors(sizes: Doubles, thresholds: Doubles) -> Floats:
    """Give 0 up to the threshold, and nearly 1 from twice that."""
    return np.asarray(np.maximum(0, 1 - np.square(np.square(thresholds / sizes))), np.float32)


def _final_factors(sizes: Doubles, threshold: Doubles) -> Floats:
    """Also drop a term of which so few members keep so little that their mean is small."""
    factors = _factors(sizes, threshold)
    factors[(factors * sizes).mean(axis=1) < _LEAST_MEAN * threshold] = 0
    return factors


def _choose(rows: Rows, sums: Floats, intercept: float) -> tuple[int, np.float32, float]:
    """Choose a threshold, with its stretch and intercept. `sums` has a row for each threshold.

    It is the highest whose loss is about as low as any.
    """
    window = slice(sums.shape[1])
    shares = (rows.shares[window] / rows.shares[window].sum()).astype(np.float32)
    stretches, intercepts = _calibrate(rows, sums, intercept, shares)
    losses = rows.losses(stretches * sums + intercepts, window)
    chosen = int((losses * shares).sum(axis=1, dtype=float).argmin())
    excess, error = mean_and_error(losses - losses[chosen], shares)
    while chosen + 1 < len(sums) and excess[chosen + 1] <= _TOLERANCE * error[chosen + 1]:
        chosen += 1
    return chosen, stretches[chosen, 0], float(intercepts[chosen, 0])


def _calibrate(rows: Rows, sums: Floats, intercept: float, shares: Floats) -> tuple[Floats, Floats]:
    """Stretch what is left at each threshold, by Newton's method.

    Stopping early shrinks all terms, for fear of those that are now gone.
    """
    n_rows = sums.shape[1]
    signs = rows.arrays.signs[:n_rows]
    labels = 0.5 + signs * (0.5 - rows.label_noise[:n_rows])
    stretches = np.ones((len(sums), 1), np.float32)
    intercepts = np.full_like(stretches, intercept)
    for _ in range(2):
        chances = expit(stretches * sums + intercepts)
        g = shares * (labels - chances)
        h = shares * chances * (1 - chances)
        total_h = h.sum(axis=1, keepdims=True) + 1 / n_rows
        centre = (h * sums).sum(axis=1, keepdims=True) / total_h
        centred = sums - centre
        curvature = (h * centred**2).sum(axis=1, keepdims=True) + 1e-9
        step = (g * centred).sum(axis=1, keepdims=True) / curvature
        step = np.clip(stretches + step, 1, _MAX_STRETCH) - stretches
        stretches += step
        intercepts += g.sum(axis=1, keepdims=True) / total_h - step * centre
    return stretches, intercepts
