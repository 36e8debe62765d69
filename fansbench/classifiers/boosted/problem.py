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
from ..common.explanation import feature_names
from ..common.validation import encode_classes, encode_groups, seed_from
from ..kernels.arrays import Doubles, Indices
from ..kernels.tables import count_codes
from .averaging import average_members
from .bins import BinLayout
from .coding import Coding, as_table, learn_feature, most_categories, training_columns
from .copies import merge_copies
from .derived import Combination, find_derived
from .model import NO_PAIRS, PairModel, constant_model
from .monotonic import check_are_numbers, make_exact, read_directions
from .rows import Rows
from .threads import Map, thread_map
from .training import Booster

_FEW_ROWS = 20  # weights that count as fewer rows than this may give a warning
_MIN_CLASS_WEIGHT = 1e-12  # keeps the intercept finite where a class has no weight


class BoostingProblem:
    """The training data of one fit. Its class pairs can be fitted in any order, or at once."""

    def __init__(
        self,
        estimator: Any,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        groups: Any = None,
        n_threads: int = 1,
    ) -> None:
        self._max_pairs = checked_max_pairs(estimator)
        self._seed = seed_from(estimator.random_state)
        X = as_table(X)
        validate_data(estimator, X, y, skip_check_array=True)
        y = check_array(column_or_1d(y, warn=True), ensure_2d=False, dtype=None, input_name="y")
        check_consistent_length(X, y)
        self.classes, self._y = encode_classes(y)
        self._groups = encode_groups(groups, len(y))
        weights = _row_weights(sample_weight, estimator.class_weight, self.classes, self._y)
        self.class_rows = np.bincount(self._y[weights > 0], minlength=len(self.classes))
        if np.count_nonzero(self.class_rows) == 1:
            warnings.warn("Only one class has any weight, so it is always predicted.", stacklevel=1)
        directions = read_directions(estimator, len(self.classes))

        with thread_map(n_threads, len(y)) as in_threads:
            self.coding = self._learn_coding(X, np.flatnonzero(weights), directions, in_threads)
            check_are_numbers(directions, self.coding, feature_names(estimator))
            self._codes = self.coding(X, in_threads)
        # With more classes, each pair gets a thread.
        self._threads_of_a_pair = n_threads if len(self.classes) == 2 else 1
        self._directions = np.pad(directions, (0, len(self.coding.derived)))
        self._weights = merge_copies(self._codes[: len(directions)], self._y, weights)
        self._rows = np.flatnonzero(self._weights)

    def _learn_coding(self, X: Any, rows: Indices, directions: Indices, in_threads: Map) -> Coding:
        columns = training_columns(X, rows)
        limits = [most_categories(len(columns))] * len(columns)
        features = list(in_threads(learn_feature, columns, directions != 0, limits))
        if self._max_pairs is not None:
            return Coding(features)
        unconstrained = np.flatnonzero(directions == 0).tolist()
        return Coding(features, find_derived(columns, features, unconstrained))

    def fit(self, pair: tuple[int, int]) -> PairModel:
        """Fit the model of two classes, which are given as indices into `classes`."""
        with thread_map(self._threads_of_a_pair, len(self._rows)) as in_threads:
            return self._fit(pair, in_threads)

    def _fit(self, pair: tuple[int, int], in_threads: Map) -> PairModel:
        rng = np.random.default_rng([*pair, self._seed])
        in_pair = np.isin(self._y[self._rows], pair)
        order = rng.permutation(self._rows[in_pair])
        codes = self._codes.take(order, axis=1)
        y = self._y[order] == pair[1]
        weights = _as_row_counts(self._weights[order])
        odds = (weights[y].sum() + _MIN_CLASS_WEIGHT) / (weights[~y].sum() + _MIN_CLASS_WEIGHT)
        intercept = float(np.log(odds))

        counts, code_weights = count_codes(codes, weights.astype(np.float32), self.coding.width)
        features = np.flatnonzero(np.count_nonzero(counts, axis=1) > 1)
        if not len(features) or y.all() or not y.any():
            return constant_model(intercept, self.coding.width)
        if len(features) < len(codes):
            codes = codes[features]
        shares = code_weights[features] / code_weights[0].sum()
        layout = BinLayout(counts[features], self.coding.lines[features])
        rows = Rows(y, weights, self._groups[order], rng, in_threads)
        directions = self._directions[features]
        booster = Booster(layout, codes, rows, directions, intercept, rng)
        model = self._boost(booster, features, shares)
        make_exact(model, directions, self.coding)
        return model

    def _boost(self, booster: Booster, features: Indices, shares: Doubles) -> PairModel:
        """Boost and average the members, within `max_pairs`."""
        n_columns = self._count_columns()[features]
        pairs = NO_PAIRS if self._max_pairs == 0 else booster.choose_pairs(n_columns)
        is_free = (n_columns == 1) & (self._directions[features] == 0)
        for_triples = np.flatnonzero(is_free & (self._max_pairs is None))
        model = average_members(booster, booster.run(pairs, for_triples), features, shares)
        if self._max_pairs is not None and len(model.pairs) > self._max_pairs:
            largest_first = np.argsort(-model.sizes[len(features) :])
            pairs = model.pairs[largest_first[: self._max_pairs]]
            model = average_members(booster, booster.run(pairs, for_triples), features, shares)
        return model

    def _count_columns(self) -> Indices:
        """Count the columns behind each feature. A combination counts as three, to stay alone."""
        of_derived = [3 if isinstance(each, Combination) else 2 for each in self.coding.derived]
        return np.array([1] * len(self.coding.features) + of_derived)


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
