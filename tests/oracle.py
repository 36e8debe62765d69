"""docs/method.md in plain float64, written without reference to the package."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit


def scale(X, y, new):
    columns = []
    for j in range(X.shape[1]):
        ends = [np.quantile(X[y == label, j], [0.01, 0.99]) for label in (0, 1)]
        low = np.min(ends)
        high = np.max(ends)
        if low == high:
            low = X[:, j].min()
            high = X[:, j].max()
        clipped, at = draw_codes_in(np.clip(X[:, j], low, high), np.clip(new[:, j], low, high))
        columns.append((at - clipped.mean()) / clipped.std(ddof=1))
    return np.column_stack(columns)


def draw_codes_in(x, new):
    """Draw the codes in. Of all ways to call some outer values codes, take that with the most."""
    distinct = np.unique(x)
    ways = []
    for low in distinct[:4]:
        for high in distinct[-4:][distinct[-4:] > low]:
            rest = x[(low <= x) & (x <= high)]
            below = distinct[distinct < low]
            above = distinct[distinct > high]
            distances = [*(low - below), *(above - high)]
            ranges = 5 if 5 * (len(x) - len(rest)) >= len(x) else 10
            varied = len(rest) - np.unique(rest, return_counts=True)[1].max()
            far = all(distance > ranges * (high - low) for distance in distances)
            if distances and far and len(rest) >= 10 and varied >= 0.05 * len(x):
                steps = [0, *[0.5] * len(below), 1, *[0.5] * len(above)]
                ways.append(([*below, low, high, *above], np.cumsum(steps)))
    if not ways:
        return x, new
    knots = max(ways, key=lambda way: len(way[0]))
    return np.interp(x, *knots), np.interp(new, *knots)


def iqr(values):
    lower, upper = np.quantile(values, [0.25, 0.75], axis=0)
    return upper - lower


def spread(values, iqr):
    if values.min() == values.max():
        return 0.01
    sd = values.std(ddof=1)
    return sd if iqr == 0 else min(sd, max(0.1 * sd, iqr / 1.34))


def kernel_values(sample, at, factor):
    """Evaluate the Gaussian kernels, as points by sample rows by features."""
    bandwidths = factor * np.array(list(map(spread, sample.T, iqr(sample))))
    z = (at[:, None, :] - sample) / bandwidths
    return np.exp(-0.5 * z**2) / (bandwidths * np.sqrt(2 * np.pi))


def log_ratios(sample, y, at, floor=0.01, bandwidth=1.0):
    def log_density(rows):
        values = kernel_values(rows, at, bandwidth * 0.9 * len(rows) ** -0.2)
        return np.log(np.maximum(values.mean(axis=1), floor))

    return log_density(sample[y == 1]) - log_density(sample[y == 0])


def pair_ratios(sample, y, at, floor=0.01, bandwidth=1.0):
    """Return the eligible features, and b as points by features by features."""
    eligible = np.flatnonzero((iqr(sample[y == 0]) > 0) & (iqr(sample[y == 1]) > 0))

    def log_density(rows):
        factor = bandwidth * len(rows) ** (-1 / 6)
        values = kernel_values(rows[:, eligible], at[:, eligible], factor)
        return np.log(np.maximum(values.transpose(0, 2, 1) @ values / len(rows), floor**2))

    if len(eligible) < 2:
        return eligible[:0], None
    return eligible, log_density(sample[y == 1]) - log_density(sample[y == 0])


def objective(Z, y, penalty, intercept, beta):
    return np.logaddexp(0, (1 - 2 * y) * (intercept + Z @ beta)).mean() + penalty * abs(beta).sum()


def solve_lasso(Z, y, penalty, start=None):
    """Find the intercept and coefficients, by L-BFGS-B on their positive and negative parts."""
    p = Z.shape[1]

    def value_and_gradient(w):
        score = w[0] + Z @ (w[1 : p + 1] - w[p + 1 :])
        residual = (expit(score) - y) / len(y)
        value = np.logaddexp(0, (1 - 2 * y) * score).mean() + penalty * w[1:].sum()
        return value, np.r_[residual.sum(), penalty + Z.T @ residual, penalty - Z.T @ residual]

    intercept, beta = start or (0.0, np.zeros(p))
    w = minimize(
        value_and_gradient,
        np.r_[intercept, np.maximum(beta, 0), np.maximum(-beta, 0)],
        jac=True,
        method="L-BFGS-B",
        bounds=[(None, None)] + [(0, None)] * (2 * p),
        options={"ftol": 1e-14, "gtol": 1e-10, "maxiter": 20_000},
    ).x
    return w[0], w[1 : p + 1] - w[p + 1 :]


def largest_penalty(X, y):
    return abs(((X - X.mean(axis=0)) / X.std(axis=0)).T @ (y - y.mean())).max() / len(y)


def held_out_deviance(X, y, fold, penalties):
    loss = np.zeros(len(penalties))
    for k in np.unique(fold):
        train = fold != k
        solution = None
        Z = (X - X[train].mean(axis=0)) / X[train].std(axis=0)
        for i, penalty in enumerate(penalties):
            solution = solve_lasso(Z[train], y[train], penalty, solution)
            chance = np.clip(expit(solution[0] + Z[~train] @ solution[1]), 1e-5, 1 - 1e-5)
            loss[i] -= np.log(np.where(y[~train], chance, 1 - chance)).sum()
    return 2 * loss / len(y)
