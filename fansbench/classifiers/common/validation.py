"""Checks of parameters and training data, shared by the estimators."""

from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets

from ...errors import InputError, whole_number
from .splitting import Groups


def one_of(name: str, value: Any, options: tuple[Any, ...]) -> Any:
    if value not in options:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, options))}, not {value!r}.")
    return value


def number_between(name: str, value: Any, low: float, high: float) -> float:
    if not isinstance(value, Real) or not low <= float(value) <= high:
        raise ValueError(f"{name} must be a number from {low:g} to {high:g}, not {value!r}.")
    return float(value)


def seed_from(random_state: Any) -> int:
    if isinstance(random_state, Integral):
        return whole_number("random_state", random_state, 0)
    if isinstance(random_state, np.random.Generator):
        return int(random_state.integers(2**31))
    return int(check_random_state(random_state).randint(2**31 - 1))


def encode_classes(y: ArrayLike) -> tuple[NDArray[Any], NDArray[np.intp]]:
    """Return the sorted classes, and each row's index among them."""
    check_classification_targets(y)
    classes, indices = np.unique(y, return_inverse=True)
    if len(classes) < 2:
        raise ValueError(f"Training needs two classes or more, but has one class: {classes[0]}.")
    return classes, indices


def encode_groups(groups: ArrayLike | None, n_rows: int) -> Groups:
    """Number the groups in order of appearance. Without any, each row is a group of its own."""
    if groups is None:
        return np.arange(n_rows)
    labels = np.asarray(groups, dtype=object)  # or NaN among strings would become "nan"
    if labels.shape not in ((n_rows,), (n_rows, 1)):
        raise InputError(
            f"groups must have one label for each of the {n_rows} rows, "
            f"but has the shape {labels.shape}."
        )
    # Not by sorting, so that results do not depend on how the groups are named.
    numbers, _ = pd.factorize(labels.ravel())
    n_missing = np.count_nonzero(numbers < 0)
    if n_missing:
        raise InputError(f"groups has missing values, in {n_missing} of the {n_rows} rows.")
    return np.asarray(numbers, np.intp)
