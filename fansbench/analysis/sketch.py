"""A small picture of the data, kept with the results so that figures need no data."""

from typing import Any

import numpy as np

from ..data.encoding import encode
from ..data.table import Table

CORRELATION_EDGES = np.linspace(-1, 1, 41)
_POINTS, _ROWS, _FEATURES = 800, 5000, 1000


def sketch(table: Table) -> dict[str, Any]:
    """Two principal components of the standardised features, and a histogram of correlations."""
    X, y = encode(table, np.arange(len(table.y)))[0], table.y
    rng = np.random.default_rng(0)
    rows, features = rng.permutation(len(X))[:_ROWS], rng.permutation(X.shape[1])[:_FEATURES]
    X = X[np.ix_(rows, np.sort(features))]
    X = X[:, np.ptp(X, axis=0) > 0]
    X = (X - X.min(axis=0)) / np.ptp(X, axis=0)
    X = (X - X.mean(axis=0)) / X.std(axis=0)
    correlations = np.clip(X.T @ X / len(X), -1, 1)
    variances, axes = np.linalg.eigh(np.pad(correlations, (0, 2)))  # padded: there are always two
    axes = axes[:-2, :-3:-1]
    points = X[:_POINTS] @ (axes * np.where(axes.sum(axis=0) < 0, -1, 1))
    shown, pairs = y[rows[:_POINTS]], correlations[np.triu_indices(len(correlations), 1)]
    return {
        "points": {
            str(label): points[shown == label].round(2).tolist() for label in np.unique(shown)
        },
        "explained": (variances[:-3:-1] / max(1, X.shape[1])).round(3).tolist(),
        "correlations": np.histogram(pairs, CORRELATION_EDGES)[0].tolist(),
    }
