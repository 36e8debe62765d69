"""A repetition's training and test rows, filled and encoded from the training rows alone."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..errors import InputError
from .table import MAX_CATEGORIES, Table

Rows = NDArray[np.intp]


class Sample(NamedTuple):
    X_train: NDArray[np.float64]
    y_train: NDArray[Any]
    X_test: NDArray[np.float64]
    y_test: NDArray[Any]
    names: list[str]


def split(table: Table, train_fraction: float, stratify: bool, rng: np.random.Generator) -> Sample:
    train, test = _choose_rows(table.y, train_fraction, stratify, rng)
    X, names = encode(table, train)
    return Sample(X[train], table.y[train], X[test], table.y[test], names)


def _choose_rows(
    y: NDArray[Any], fraction: float, stratify: bool, rng: np.random.Generator
) -> tuple[Rows, Rows]:
    order = rng.permutation(len(y))
    shuffled, in_training = y[order], np.zeros(len(y), bool)
    if stratify:
        for label in np.unique(y):
            rows = np.flatnonzero(shuffled == label)
            count = min(_share(len(rows), fraction), len(rows) - 1)
            if count < 2:
                raise InputError(
                    f"Class {label} has {len(rows)} rows, so a train_fraction of {fraction} "
                    "leaves it fewer than 2 to train on."
                )
            in_training[rows[:count]] = True
    else:
        in_training[: _share(len(y), fraction)] = True
    if in_training.all() or not in_training.any():
        raise InputError(f"A train_fraction of {fraction} does not split {len(y)} rows in two.")
    return order[in_training], order[~in_training]


def _share(count: int, fraction: float) -> int:
    return int(count * fraction + 0.5)


def encode(table: Table, train: Rows) -> tuple[NDArray[np.float64], list[str]]:
    """Medians for missing numbers, and an indicator for each common category, missing included."""
    if not table.categories and not np.isnan(table.values).any():
        return table.values, table.names
    columns, names = [], []
    for j, (name, column) in enumerate(zip(table.names, table.values.T, strict=True)):
        if j in table.categories:
            codes = np.nan_to_num(column, nan=-1).astype(int)
            seen, counts = np.unique(codes[train], return_counts=True)
            for code in seen[np.argsort(-counts, kind="stable")][:MAX_CATEGORIES]:
                columns.append(codes == code)
                names.append(f"{name}={table.categories[j][code] if code >= 0 else '(missing)'}")
        else:
            known = column[train][~np.isnan(column[train])]
            columns.append(np.nan_to_num(column, nan=np.median(known) if len(known) else 0.0))
            names.append(name)
    return np.array(columns, float).T, names
