"""Classifiers of two classes that are fitted to hundreds of splits at once.

Each takes the features, the classes 0 and 1, and a mask of training rows for each split. It gives
the probability of class 1 for each split and each row that the split does not train on.
"""

import numba
import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import expit, logit

_ITERATIONS = 50


def nearest_mean(X: np.ndarray, y: np.ndarray, is_trained: np.ndarray) -> np.ndarray:
    distances = []
    for label in (0, 1):
        members = is_trained & (y == label)
        means = members @ X / members.sum(axis=1, keepdims=True)
        distances.append(cdist(means, X))
    return expit(distances[0] - distances[1])


def naive_bayes(X: np.ndarray, y: np.ndarray, is_trained: np.ndarray, prior: float) -> np.ndarray:
    """Fit Gaussian naive Bayes, with a fixed prior for class 1."""
    log_densities = []
    for label in (0, 1):
        members = is_trained & (y == label)
        weights = members / members.sum(axis=1, keepdims=True)
        means = weights @ X
        variances = weights @ X**2 - means**2
        distances = (1 / variances) @ X.T**2 - 2 * (means / variances) @ X.T
        constants = np.sum(means**2 / variances + np.log(variances), axis=1, keepdims=True)
        log_densities.append(-(distances + constants) / 2)
    return expit(log_densities[1] - log_densities[0] + logit(prior))


def nearest_neighbour(X: np.ndarray, y: np.ndarray, is_trained: np.ndarray) -> np.ndarray:
    distances = []
    for label in (0, 1):
        members = np.flatnonzero((y == label) & is_trained.any(axis=0))
        distances.append(_least_distances(cdist(X, X[members]), is_trained, members))
    return expit(distances[0] - distances[1])


@numba.njit
def _least_distances(distances: np.ndarray, is_trained: np.ndarray, members: np.ndarray):
    least = np.zeros(is_trained.shape)
    for row in range(len(distances)):
        nearest_first = np.argsort(distances[row])
        for split in range(len(is_trained)):
            for member in nearest_first:
                if is_trained[split, members[member]]:
                    least[split, row] = distances[row, member]
                    break
    return least


def tree(X: np.ndarray, y: np.ndarray, is_trained: np.ndarray) -> np.ndarray:
    """Grow a tree by Gini's impurity until its leaves are pure."""
    return _trees(np.ascontiguousarray(X.T), y, is_trained, np.argsort(X.T, axis=1))


@numba.njit
def _trees(columns: np.ndarray, y: np.ndarray, is_trained: np.ndarray, orders: np.ndarray):
    probabilities = np.zeros(is_trained.shape)
    for split in range(len(is_trained)):
        # A node is its rows in the order of each feature, whether they are trained on or not.
        nodes = [orders]
        while nodes:
            node = nodes.pop()
            share, feature, cut = _best_cut(columns, y, is_trained[split], node)
            if feature < 0:
                probabilities[split][node[0]] = share
            else:
                nodes.extend(_children(node, columns[feature], cut))
    return probabilities


@numba.njit
def _best_cut(columns: np.ndarray, y: np.ndarray, is_trained: np.ndarray, node: np.ndarray):
    """Give a node's share of class 1, and the feature and value to cut at. -1 is no feature."""
    size = 0
    ones = 0
    for row in node[0]:
        size += is_trained[row]
        ones += is_trained[row] * y[row]
    best = (0.0, -1, 0.0)
    for feature in range(len(columns) if 0 < ones < size else 0):
        left_size = 0
        left_ones = 0
        previous = 0.0
        for row in node[feature]:
            if not is_trained[row]:
                continue
            if left_size:
                purity = left_ones**2 / left_size + (ones - left_ones) ** 2 / (size - left_size)
                if purity > best[0]:
                    best = (purity, feature, (previous + columns[feature, row]) / 2)
            left_size += 1
            left_ones += y[row]
            previous = columns[feature, row]
    return ones / size, best[1], best[2]


@numba.njit
def _children(node: np.ndarray, values: np.ndarray, cut: float):
    n_left = 0
    for row in node[0]:
        n_left += values[row] <= cut
    left = np.empty((len(node), n_left), node.dtype)
    right = np.empty((len(node), node.shape[1] - n_left), node.dtype)
    for feature in range(len(node)):
        n_left = 0
        for position, row in enumerate(node[feature]):
            if values[row] <= cut:
                left[feature, n_left] = row
                n_left += 1
            else:
                right[feature, position - n_left] = row
    return [left, right]


def logistic(
    X: np.ndarray, y: np.ndarray, is_trained: np.ndarray, lasso: np.ndarray | float = 0.0
) -> np.ndarray:
    """Fit logistic regressions by accelerated proximal gradient steps.

    The ridge penalty is scikit-learn's default. `lasso` is each feature's further L1 penalty.
    """
    design = np.c_[X, np.ones(len(X))].astype(np.float32)
    in_use = is_trained.any(axis=0)
    rows = design[in_use]
    weights = is_trained[:, in_use].astype(np.float32)
    signs = (y[in_use] - 0.5).astype(np.float32)
    is_slope = np.r_[np.ones(X.shape[1]), 0]
    # The inverse of a bound on the curvature.
    step = np.float32(1 / (np.linalg.eigvalsh(rows.T @ rows)[-1] / 4 + 1))
    shrinkage = (1 - step * is_slope).astype(np.float32)
    threshold = (step * np.r_[np.broadcast_to(lasso, X.shape[1]), 0]).astype(np.float32)

    coefficients = np.zeros((len(is_trained), design.shape[1]), np.float32)
    ahead = coefficients
    for iteration in range(_ITERATIONS):
        residuals = weights * (signs - np.tanh(ahead @ rows.T / 2) / 2)
        moved = ahead * shrinkage + step * (residuals @ rows)
        moved -= np.clip(moved, -threshold, threshold)
        ahead = moved + iteration / (iteration + 3) * (moved - coefficients)
        coefficients = moved
    return expit((coefficients @ design.T).astype(float))
