"""Checks and encodes the training data of BoostedFANS, and fits each class pair to it."""

import warnings
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import check_array, check_consistent_length, column_or_1d
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.validation import validate_data

from ...errors import whole_number
from ..common.validation import encode_classes, encode_groups, seed_from
from ..kernels.arrays import Doubles
from ..kernels.tables import count_codes
from .bins import BinLayout
from .coding import Coding, as_table
from .model import NO_PAIRS, PairModel, average_members, constant_model
from .training import Booster

_FEW_ROWS = 20  # weights that count as fewer rows than this may give a warning
_MIN_CLASS_WEIGHT = 1e-12  # keeps the intercept finite where a class has no weight


class BoostingProblem:
    """The training data of one fit. Its class pairs can be fitted in any order, or at once."""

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
        self._weights = _row_weights(sample_weight, estimator.class_weight, self.classes, self._y)
        self._rows = np.flatnonzero(self._weights)
        if len(np.unique(self._y[self._rows])) == 1:
            warnings.warn("Only one class has any weight, so it is always predicted.", stacklevel=1)
        self.coding = Coding(X, self._rows)
        self._codes = self.coding(X)

    def fit(self, pair: tuple[int, int]) -> PairModel:
        """Fit the model of two classes, which are given as indices into `classes`."""
        rng = np.random.default_rng([*pair, self._seed])
        in_pair = np.isin(self._y[self._rows], pair)
        rows = rng.permutation(self._rows[in_pair])
        codes = self._codes.take(rows, axis=1)
        y = self._y[rows] == pair[1]
        weights = _as_row_counts(self._weights[rows])
        odds = (weights[y].sum() + _MIN_CLASS_WEIGHT) / (weights[~y].sum() + _MIN_CLASS_WEIGHT)
        intercept = float(np.log(odds))

        float_weights = weights.astype(np.float32)
        counts, code_weights = count_codes(codes, float_weights, self.coding.width)
        features = np.flatnonzero(np.count_nonzero(counts, axis=1) > 1)
        if not len(features) or y.all() or not y.any():
            return constant_model(intercept, self.coding.width)
        if len(features) < len(codes):
            codes = codes[features]
        shares = code_weights[features] / code_weights[0].sum()
        layout = BinLayout(counts[features], self.coding.lines[features])
        booster = Booster(layout, codes, y, float_weights, self._groups[rows], intercept, rng)

        feature_pairs = NO_PAIRS if self._max_pairs == 0 else booster.choose_pairs()
        model = average_members(booster, booster.run(feature_pairs), features, shares)
        if self._max_pairs is not None and len(model.pairs) > self._max_pairs:
            largest_first = np.argsort(-model.sizes[len(features) :])
            feature_pairs = model.pairs[largest_first[: self._max_pairs]]
            model = average_members(booster, booster.run(feature_pairs), features, shares)
        return model


def checked_max_pairs(estimator: Any) -> int | None:
    if estimator.max_pairs is None:
        return None
    return whole_number("max_pairs", estimator.max_pairs, 0)


def _as_row_counts(weights: Doubles) -> Doubles:
    """Scale weights to sum to the effective number of rows, so that their unit does not matter."""
    weights = weights / weights.max(initial=0)
    return np.asarray(weights * (weights.sum() / max((weights**2).sum(), 1)))


def _row_weights(
    sample_weight: ArrayLike | None, class_weight: Any, classes: NDArray[Any], y: NDArray[np.intp]
) -> Doubles:
    """Multiply each row's own weight by that of its class."""
    weights = np.ones(len(y))
    if sample_weight is not None:
        weights = _checked_weights(sample_weight, "sample_weight", len(y))
    effective_rows = _as_row_counts(weights).sum()
    if effective_rows < min(_FEW_ROWS, np.count_nonzero(weights) / 10):
        message = f"sample_weight is so uneven that the rows count as {effective_rows:.0f}."
        warnings.warn(message, stacklevel=1)
    if isinstance(class_weight, str) and class_weight == "balanced":
        # Not left to scikit-learn, because a class may have no weight.
        class_totals = np.maximum(np.bincount(y, weights), np.finfo(float).tiny)
        return weights / class_totals[y]
    class_weights = compute_class_weight(class_weight, classes=classes, y=classes)
    return _checked_weights(weights * class_weights[y], "class_weight", len(y))


def _checked_weights(weights: Any, name: str, n_rows: int) -> Doubles:
    if isinstance(weights, Real):
        weights = np.full(n_rows, weights)
    checked: Doubles = check_array(
        weights, ensure_2d=False, dtype=np.float64, ensure_non_negative=True, input_name=name
    )
    if checked.shape != (n_rows,):
        raise ValueError(f"{name} must have the shape {(n_rows,)}, but has {checked.shape}.")
    if not checked.any():
        raise ValueError(f"With this {name}, every row's weight is zero.")
    return checked
