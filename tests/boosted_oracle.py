"""BoostedFANS's round in plain NumPy, for one member, with dense kernels and row by row."""

import numpy as np
from scipy.special import expit
from sklearn.isotonic import isotonic_regression


def kernel(distances, width):
    places = np.cumsum(distances, dtype=float)
    return np.exp(-np.abs(places[:, None] - places) / width)


def steps(axes, a, b, width, g, h, penalty):
    """Yield each step that a term can take, as its score and its table."""
    shape = axes.sizes[a], axes.sizes[b]
    cells = np.ravel_multi_index((axes.bins[a], axes.bins[b]), shape)
    K = np.kron(*(kernel(axes.distances[j, : axes.sizes[j]], width) for j in (a, b)))[:, cells]
    u = K @ g / (K @ h + penalty)
    is_curve = shape[1] == 1
    alpha = 1.2 if not is_curve else 1.5 if axes.ordered[a] else 1
    gain = (u[cells] * g - alpha * g**2 / (K @ h + penalty)[cells]).sum()
    yield gain * abs(gain) / ((u[cells] ** 2 * h).sum() + 10 * penalty * (u**2).mean()), u
    if axes.ordered[a] < 2 or not (is_curve or axes.ordered[b] > 1):
        return

    values = np.outer(axes.values[a, : shape[0]], axes.values[b, : shape[1]]).ravel()
    values = values - np.average(values[cells], weights=h)
    x = values[cells]
    slope = x @ g / (x**2 @ h + penalty)
    gain = slope * (x @ g) - (1.5 if is_curve else 4) * (x**2 @ g**2) / (x**2 @ h + penalty)
    yield gain * abs(gain) / (slope**2 * (x**2 @ h + 10 * penalty)), slope * values

    bins = np.arange(shape[0])
    numbers = cells < axes.ordered[a]
    toll = (g[numbers] ** 2).sum() / (h[numbers].sum() + penalty)
    cuts = []
    for cut in range(1, axes.ordered[a] if is_curve else 0):
        u = np.zeros(shape[0])
        gain = -toll
        for side in (bins < cut, (bins >= cut) & (bins < axes.ordered[a])):
            rows = side[cells]
            u[side] = g[rows].sum() / (h[rows].sum() + penalty)
            gain += (g[rows].sum() ** 2 - 1.5 * (g[rows] ** 2).sum()) / (h[rows].sum() + penalty)
        if gain > 0:
            cuts.append((0.6 * gain, u))
    yield from sorted(cuts, key=lambda cut: cut[0])[-1:]


def constrained(axes, a, b, before, score, step, g, h, rate):
    """Cut a step back to what leaves its table monotonic, and its score in proportion."""
    shape = axes.sizes[a], axes.sizes[b]
    step = step.reshape(shape)
    after = before + rate * step
    for side, axis in enumerate((a, b)):
        if axes.directions[axis]:
            n = axes.ordered[axis]
            weights = np.bincount(axes.bins[axis], h)[:n] + 1e-6
            for line in np.moveaxis(after, side, 1):
                rises = axes.directions[axis] > 0
                line[:n] = isotonic_regression(line[:n], sample_weight=weights, increasing=rises)
    allowed = (after - before) / rate
    cells = axes.bins[a], axes.bins[b]
    kept = min(allowed[cells] @ g / (step[cells] @ g), 1)
    return (min(score, score * kept), allowed) if kept > 1e-3 else (-np.inf, 0 * allowed)


def boost(axes, y, weights, terms, widths, rate):
    """Run a round for each row of `terms`. Return the rows' log-odds and each term's table."""
    margins = np.zeros(len(y))
    tables = {}
    for candidates, round_widths in zip(terms.tolist(), widths, strict=True):
        p = expit(margins)
        g = weights * (y - p)
        h = weights * p * (1 - p)
        penalty = 8 * min(1, 4 * h.sum() / weights.sum() + 0.02)
        offers = [
            (*constrained(axes, a, b, tables.get((a, b), 0), *step, g, h, rate), a, b)
            for (a, b), width in zip(candidates, round_widths, strict=True)
            for step in steps(axes, a, b, width, g, h, penalty)
        ]
        _, table, a, b = max(offers, key=lambda offer: offer[0])
        table = np.clip(rate * table, -1, 1).reshape(axes.sizes[a], axes.sizes[b])
        tables[a, b] = tables.get((a, b), 0) + table
        margins += table[axes.bins[a], axes.bins[b]]
    return margins, tables
