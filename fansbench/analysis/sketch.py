"""Makes the sketches of tables, and finds those of a Dataset."""

from functools import lru_cache
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from ..data.description import facts
from ..data.encoding import encode
from ..data.table import Table
from ..store.folder import definition_of
from ..store.sketches import Sketch, sketches_from_json

CORRELATION_EDGES = np.linspace(-1, 1, 41)
_MOST_POINTS = 800
_MOST_ROWS = 5000
_MOST_FEATURES = 1000


def make_sketch(table: Table, at: dict[str, Any], warned: list[str], is_copied: bool) -> Sketch:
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
    return Sketch(
        at,
        points={
            str(label): points[labels == label].round(2).tolist() for label in np.unique(labels)
        },
        explained=(two_variances / max(1, X.shape[1])).round(3).tolist(),
        correlations=np.histogram(of_pairs, CORRELATION_EDGES)[0].tolist(),
        facts=facts(table),
        notes=[*table.notes, *warned],
        is_copied=is_copied,
    )


def _standardised_sample(table: Table) -> tuple[NDArray[np.float64], NDArray[Any]]:
    """Take some rows and features at random, without features that are constant or not finite."""
    rng = np.random.default_rng(0)
    rows = rng.permutation(len(table.y))[:_MOST_ROWS]
    is_sparse = table.origin == "sparse"
    if is_sparse:
        X = table.original[rows]
    else:
        X, _ = encode(table._replace(values=table.values[rows]), np.arange(len(rows)))
    features = rng.permutation(X.shape[1])[:_MOST_FEATURES]
    X = X[:, np.sort(features)]
    if is_sparse:
        X = X.astype(float).toarray()
    X = X[:, np.isfinite(X).all(axis=0)]
    X = X[:, np.ptp(X, axis=0) > 0]
    X = (X - X.min(axis=0)) / np.ptp(X, axis=0)  # first, or the squares could overflow
    return (X - X.mean(axis=0)) / X.std(axis=0), table.y[rows]


_parse_sketches = lru_cache(4)(sketches_from_json)  # a report asks hundreds of times


def all_sketches(dataset: xr.Dataset) -> list[Sketch]:
    """Give the sketches of the whole study, whatever is selected."""
    return _parse_sketches(dataset.attrs.get("sketches", "[]"))


def sketches_of(dataset: xr.Dataset) -> list[Sketch]:
    """Give the sketches of the data that is selected, in the order of the data sets."""
    study = definition_of(dataset)
    if study is None:
        return []
    sketches = all_sketches(dataset)
    names = [name for name in study.dimensions if name in dataset.coords]
    selected = {name: np.atleast_1d(dataset[name].values).tolist() for name in names}

    def is_selected(at: dict[str, Any]) -> bool:
        # A dimension with labels of several types holds them all as text.
        return all(
            label in selected[name] or str(label) in selected[name]
            for name, label in at.items()
            if name in selected
        )

    found = [sketch for sketch in sketches if any(map(is_selected, study.places_of(sketch.at)))]
    if "dataset" in selected:
        found.sort(key=lambda sketch: selected["dataset"].index(sketch.dataset))
    return found
