"""What the classifiers' explanations share: the choice of a class pair, and the terms' names."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .kernels.exact import Doubles
from .voting import class_pairs

Pair = tuple[Any, Any] | None
INTERCEPT = "intercept"
FEW_VALUES = 5  # a feature with no more is drawn at each, and not as a curve between them


def feature_names(estimator: Any) -> list[str]:
    numbered = (f"x{j}" for j in range(estimator.n_features_in_))
    return list(getattr(estimator, "feature_names_in_", numbered))


def find_pair(classes: NDArray[Any], pair: Pair) -> tuple[int, int]:
    """Its place among the class pairs, and the sign that makes log-odds favour its second class."""
    labels = classes.tolist()
    if pair is None and len(labels) == 2:
        return 0, 1
    given = list(pair) if isinstance(pair, tuple | list | np.ndarray) else []
    found = [labels.index(each) for each in given if each in labels]
    if len(given) != 2 or len(set(found)) != 2:
        raise ValueError(
            f"pair must be two of {labels}, as in pair={(*labels[:2],)}, not {pair!r}."
        )
    sign = 1 if found[0] < found[1] else -1
    return class_pairs(len(labels)).index((min(found), max(found))), sign


def distinct(names: Sequence[str]) -> list[str]:
    """A feature may itself be called "intercept", or "a × b"."""
    taken = {INTERCEPT: None}
    for name in names:
        while name in taken:
            name += "'"
        taken[name] = None
    return list(taken)[1:]


def as_explanation(contributions: Doubles, names: Sequence[str], intercept: float, X: Any) -> Any:
    """`contributions` has a row for each term."""
    columns = np.vstack([contributions, np.full(contributions.shape[1], intercept)]).T
    index = X.index if isinstance(X, pd.DataFrame) else None
    return pd.DataFrame(columns + 0.0, index, [*distinct(names), INTERCEPT])  # no -0.0


def as_shares(sizes: Doubles) -> Doubles:
    return sizes / (sizes.sum() or 1)
