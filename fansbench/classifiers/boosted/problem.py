"""The training data of BoostedFANS, checked and coded, from which each class pair is fitted."""

import warnings
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import check_array, check_consistent_length, column_or_1d
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.validation import validate_data

from ...errors import whole_number
from ..kernels.exact import Doubles
from ..validation import encode_classes, encode_groups, seed_from
from .coding import Coding, as_table
from .model import PairModel, as_row_counts, fit_pair

_FEW_ROWS = 20


class BoostingProblem:
    def __init__(
        self, estimator: Any, X: Any, y: Any, sample_weight: Any = None, groups: Any = None
    ) -> None:
        self._max_pairs = checked_max_pairs(estimator)
        self._seed = seed_from(estimator.random_state)
        X = as_table(X)
        validate_data(estimator, X, y, skip_check_array=True)
        y = check_array(column_or_1d(y, warn=True), ensure_2d=False, dtype=None, input_name="y")
        check_consistent_length(X, y)
        self.classes, self._y = encode_classes(y)
        self._groups = encode_groups(groups, len(y))
        self._weights = _weights(sample_weight, estimator.class_weight, self.classes, self._y)
        self._rows = np.flatnonzero(self._weights)
        if len(np.unique(self._y[self._rows])) == 1:
            warnings.warn("Only one class has any weight, so it is always predicted.", stacklevel=1)
        self.coding = Coding(X, self._rows)
        self._codes = self.coding(X)

    def fit(self, pair: tuple[int, int]) -> PairModel:
        rng = np.random.default_rng([*pair, self._seed])
        rows = rng.permutation(self._rows[np.isin(self._y[self._rows], pair)])
        codes, y = self._codes.take(rows, axis=1), self._y[rows] == pair[1]
        weights = self._weights[rows]
        groups = self._groups[rows]
        return fit_pair(self.coding, codes, y, weights, groups, self._max_pairs, rng)


def checked_max_pairs(estimator: Any) -> int | None:
    limit = estimator.max_pairs
    return None if limit is None else whole_number("max_pairs", limit, 0)


def _weights(
    of_rows: ArrayLike | None, of_classes: Any, classes: NDArray[Any], y: NDArray[np.intp]
) -> Doubles:
    weights = np.ones(len(y)) if of_rows is None else _checked(of_rows, "sample_weight", len(y))
    if (effective := as_row_counts(weights).sum()) < min(_FEW_ROWS, np.count_nonzero(weights) / 10):
        message = f"sample_weight is so uneven that the rows count as {effective:.0f}."
        warnings.warn(message, stacklevel=1)
    if isinstance(of_classes, str) and of_classes == "balanced":  # a class may have no weight
        return weights / np.maximum(np.bincount(y, weights), np.finfo(float).tiny)[y]
    by_class = compute_class_weight(of_classes, classes=classes, y=classes)
    return _checked(weights * by_class[y], "class_weight", len(y))


def _checked(weights: Any, name: str, rows: int) -> Doubles:
    weights = np.full(rows, weights) if isinstance(weights, Real) else weights
    options = {"dtype": np.float64, "ensure_non_negative": True, "input_name": name}
    checked: Doubles = check_array(weights, ensure_2d=False, **options)
    if checked.shape != (rows,):
        raise ValueError(f"{name} must have the shape {(rows,)}, but has {checked.shape}.")
    if not checked.any():
        raise ValueError(f"With this {name}, every row's weight is zero.")
    return checked
