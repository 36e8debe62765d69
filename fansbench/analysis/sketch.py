"""A small picture of the data, kept with the results so that figures need no data."""

from functools import cache
from typing import Any

import numpy as np
import xarray as xr

from ..data.encoding import encode
from ..data.table import Table
from .stats.statistics import parsed

CORRELATION_EDGES = np.linspace(-1, 1, 41)
_POINTS, _ROWS, _FEATURES = 800, 5000, 1000


def sketch(table: Table) -> dict[str, Any]:
    """Two principal components of the standardised features, and a histogram of correlations."""
    y = table.y
    X = table.given if table.origin == "sparse" else encode(table, np.arange(len(y)))[0]
    rng = np.random.default_rng(0)
    rows, features = rng.permutation(len(y))[:_ROWS], rng.permutation(X.shape[1])[:_FEATURES]
    X = X[np.ix_(rows, np.sort(features))]
    if table.origin == "sparse":
        X = X.astype(float).toarray()
    X = X[:, np.isfinite(X).all(axis=0)]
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


def sketches_of(dataset: xr.Dataset) -> list[dict[str, Any]]:
    """Those of the data that is selected."""

    @cache
    def labels(name: str) -> list[Any]:
        return list(np.atleast_1d(dataset[name].values).tolist())

    def selected(name: str, label: Any) -> bool:
        return name not in dataset.coords or label in labels(name) or str(label) in labels(name)

    stored = parsed(dataset.attrs.get("sketches", "[]"))
    found = [each for each in stored if all(selected(*item) for item in each["at"].items())]
    if "dataset" in dataset.coords:
        found.sort(key=lambda each: labels("dataset").index(each["at"]["dataset"]))
    return found
