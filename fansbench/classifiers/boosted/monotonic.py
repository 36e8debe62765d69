"""Reads `monotonic_cst`, and makes a finished model keep to it exactly."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from ...errors import unknown
from ..kernels.arrays import Indices
from .coding import Coding, Numbers
from .model import PairModel

_MARGIN = 1e-5  # more than float32 rounds away


def read_directions(estimator: Any, n_classes: int) -> Indices:
    """Give 1, -1 or 0 for each column."""
    given = estimator.monotonic_cst
    n_columns = estimator.n_features_in_
    if given is None:
        return np.zeros(n_columns, np.intp)
    if isinstance(given, pd.Series) and given.index.dtype.kind not in "iu":
        given = given.to_dict()  # its order may not be the columns'
    if isinstance(given, Mapping):
        if not hasattr(estimator, "feature_names_in_"):
            raise ValueError("monotonic_cst can be a dict only if X has names for its columns.")
        names = list(estimator.feature_names_in_)
        for name in given.keys() - names:
            raise unknown("column in monotonic_cst", str(name), names)
        given = [given.get(name, 0) for name in names]
    directions = np.asarray(given, object)
    if directions.shape != (n_columns,):
        raise ValueError(f"monotonic_cst needs a value for each of the {n_columns} columns.")
    for value in directions:
        if value not in (-1, 0, 1):
            raise ValueError(f"monotonic_cst may hold only -1, 0 and 1, not {value!r}.")
    if n_classes > 2 and directions.any():
        raise ValueError(f"monotonic_cst needs two classes, and y has {n_classes}.")
    return directions.astype(np.intp)


def check_are_numbers(directions: Indices, coding: Coding, names: list[str]) -> None:
    for j in np.flatnonzero(directions):
        feature = coding.features[j]
        if feature.size and not isinstance(feature, Numbers):
            raise ValueError(
                f"{names[j]!r} holds categories, so monotonic_cst has no order for it."
            )


def make_exact(model: PairModel, directions: Indices, coding: Coding) -> None:
    """Keep the sum of the terms monotonic, despite rounding and beside values that were not seen.

    Each table was monotonic until the surfaces handed their main effects to the curves.
    """
    for (first, second), surface in zip(model.pairs, model.surfaces, strict=True):
        if directions[first]:
            _fill_unseen_column(surface, model, first, second)
        if directions[second]:
            _fill_unseen_column(surface.T, model, second, first)

    for j in np.flatnonzero(directions):
        n_levels = coding.features[model.features[j]].size
        bins = model.bins[j, :n_levels]
        least_rise = np.zeros_like(bins[1:], float)  # from each level to the next
        for t, side in np.argwhere(model.pairs == j):
            lines = np.moveaxis(model.surfaces[t], side, 0)[bins].astype(float)
            partner_bins = np.unique(model.bins[model.pairs[t, 1 - side]])
            worst = np.diff(directions[j] * lines[:, partner_bins], axis=0).min(axis=1)
            least_rise += np.where(np.diff(bins), _MARGIN - worst, 0)
        curve = directions[j] * model.curves[j, :n_levels].astype(float)
        shortfall = np.cumsum(np.maximum(0, least_rise - np.diff(curve)))
        model.curves[j, 1:n_levels] = directions[j] * (curve[1:] + shortfall)


def _fill_unseen_column(surface: Any, model: PairModel, down: int, across: int) -> None:
    """Give it the columns' mean. With the curve, that is monotonic, while 0 might not be."""
    n_bins = len(surface)
    column_shares = np.bincount(model.bins[across], model.shares[across], n_bins)
    surface[:, -1] = surface @ column_shares
