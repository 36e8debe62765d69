"""A small picture of the data, kept with the results so that figures need no data."""

from functools import cache
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from ..data.encoding import encode
from ..data.table import Table
from .stats.statistics import parsed

CORRELATION_EDGES = np.linspace(-1, 1, 41)
_MOST_POINTS = 800
_MOST_ROWS = 5000
_MOST_FEATURES = 1000


def sketch(table: Table) -> dict[str, Any]:
    """Find two principal components of the features, and a histogram of their correlations."""
    X, y = _standardised_sample(table)
    correlations = np.clip(X.T @ X / len(X), -1, 1)
    # Padded, so that there are always two components.
    variances, axes = np.linalg.eigh(np.pad(correlations, (0, 2)))
    two_variances = variances[:-3:-1]
    two_axes = axes[:-2, :-3:-1]
    signs = np.where(two_axes.sum(axis=0) < 0, -1, 1)
    points = X[:_MOST_POINTS] @ (two_axes * signs)
    labels = y[:_MOST_POINTS]
    of_pairs = correlations[np.triu_indices(len(correlations), 1)]
    return {
        "points": {
            str(label): points[labels == label].round(2).tolist() for label in np.unique(labels)
        },
        "explained": (two_variances / max(1, X.shape[1])).round(3).tolist(),
        "correlations": np.histogram(of_pairs, CORRELATION_EDGES)[0].tolist(),
    }


def _standardised_sample(table: Table) -> tuple[NDArray[np.float64], NDArray[Any]]:
    """Take some rows and features at random, without features that are constant or not finite."""
    is_sparse = table.origin == "sparse"
    X = table.given if is_sparse else encode(table, np.arange(len(table.y)))[0]
    rng = np.random.default_rng(0)
    rows = rng.permutation(len(table.y))[:_MOST_ROWS]
    features = rng.permutation(X.shape[1])[:_MOST_FEATURES]
    X = X[np.ix_(rows, np.sort(features))]
    if is_sparse:
        X = X.astype(float).toarray()
    X = X[:, np.isfinite(X).all(axis=0)]
    X = X[:, np.ptp(X, axis=0) > 0]
    X = (X - X.min(axis=0)) / np.ptp(X, axis=0)  # first, or the squares could overflow
    return (X - X.mean(axis=0)) / X.std(axis=0), table.y[rows]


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
