"""What the classifiers' explanations share: the choice of a class pair, and the terms' names."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..kernels.arrays import Doubles
from .voting import class_pairs

Pair = tuple[Any, Any] | None
INTERCEPT = "intercept"
FEW_VALUES = 5  # a feature with no more is drawn at each value, and not as a curve between them


def feature_names(estimator: Any) -> list[str]:
    if hasattr(estimator, "feature_names_in_"):
        return list(estimator.feature_names_in_)
    return [f"x{j}" for j in range(estimator.n_features_in_)]


def find_pair(classes: NDArray[Any], pair: Pair) -> tuple[int, int]:
    """Return the index of a pair's model, and the sign that makes it favour the second class."""
    labels = classes.tolist()
    if pair is None and len(labels) == 2:
        return 0, 1
    requested = list(pair) if isinstance(pair, tuple | list | np.ndarray) else []
    indices = [labels.index(label) for label in requested if label in labels]
    if len(requested) != 2 or len(set(indices)) != 2:
        example = tuple(labels[:2])
        raise ValueError(f"pair must be two of {labels}, as in pair={example}, not {pair!r}.")
    index = class_pairs(len(labels)).index((min(indices), max(indices)))
    sign = 1 if indices[0] < indices[1] else -1
    return index, sign


def unique_names(names: Sequence[str]) -> list[str]:
    """Add primes to names that collide. A feature may itself be called "intercept", or "a × b"."""
    taken = {INTERCEPT}
    unique = []
    for name in names:
        while name in taken:
            name += "'"
        taken.add(name)
        unique.append(name)
    return unique


def as_explanation(
    contributions: Doubles, names: Sequence[str], intercept: float, X: Any
) -> pd.DataFrame:
    """Build the table that `explain` returns. `contributions` has a row for each term."""
    intercepts = np.full(contributions.shape[1], intercept)
    values = np.vstack([contributions, intercepts]).T + 0.0  # which turns -0.0 into 0.0
    index = X.index if isinstance(X, pd.DataFrame) else None
    return pd.DataFrame(values, index, [*unique_names(names), INTERCEPT])


def as_shares(sizes: Doubles) -> Doubles:
    return sizes / (sizes.sum() or 1)
