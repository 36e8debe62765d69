"""Lets a booster find its number of rounds within its training rows. Users keep its pickle."""

from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin

from ..catch_warnings import caught_warnings
from ..classifiers.common.splitting import assign_groups
from ..data.containers import take_rows
from ..data.splits import Split
from .boosters import CATBOOST, LIGHTGBM, XGBOOST, library_of, unfitted_copy

_PARTS = 5  # of which one is held out


class EarlyStoppedBooster(ClassifierMixin, BaseEstimator):
    """A classifier of XGBoost, LightGBM or CatBoost that stops early on rows of its own.

    It holds out a fifth of the rows that `fit` gets, and boosts until their loss has not fallen
    for `patience` rounds. `estimator_` is then fitted to all rows, with the best `n_rounds_`.
    """

    __metadata_request__fit: ClassVar[dict[str, bool]] = {"groups": True}

    def __init__(self, estimator: Any, patience: int = 50) -> None:
        self.estimator = estimator
        self.patience = patience

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.sparse = True
        return tags

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        y = np.asarray(y)
        library = library_of(getattr(self.estimator, "wrapped", self.estimator))
        fitted, held_out = self._split(y, groups)
        stopped = unfitted_copy(self.estimator)
        stopped.set_params(early_stopping_rounds=self.patience)
        options: dict[str, Any] = {"eval_set": [(take_rows(X, held_out), y[held_out])]}
        if library == XGBOOST:
            options["verbose"] = False
        # LightGBM 4.7 warns of `eval_set`, but does not encode the labels in its new `eval_y`.
        # The second fit repeats any other warning.
        with caught_warnings():
            stopped.fit(take_rows(X, fitted), y[fitted], **options)

        self.estimator_ = unfitted_copy(self.estimator)
        if library == CATBOOST:
            self.n_rounds_ = stopped.best_iteration_ + 1
            # Its default rate depends on the number of rounds.
            self.estimator_.set_params(
                iterations=self.n_rounds_, learning_rate=stopped.learning_rate_
            )
        elif library == LIGHTGBM:
            self.n_rounds_ = stopped.best_iteration_
            self.estimator_.set_params(n_estimators=self.n_rounds_)
        else:
            self.n_rounds_ = stopped.best_iteration + 1
            self.estimator_.set_params(n_estimators=self.n_rounds_)
        self.estimator_.fit(X, y)
        self.classes_ = self.estimator_.classes_
        return self

    def _split(self, y: NDArray[Any], groups: Any) -> Split:
        """Choose the rows to fit to, and those to stop on, by the booster's own seed."""
        parameters = self.estimator.get_params()
        rng = np.random.default_rng(parameters.get("random_state", parameters.get("random_seed")))
        _, codes, class_sizes = np.unique(y, return_inverse=True, return_counts=True)
        if groups is None:
            groups = np.arange(len(y))
        parts = assign_groups(codes, np.asarray(groups), _PARTS, rng)
        # Groups of unequal size make unequal parts.
        numbers, sizes = np.unique(parts, return_counts=True)
        nearest = numbers[np.argmin(abs(sizes - len(y) / _PARTS))]
        is_held_out = (parts == nearest) & (class_sizes[codes] > 1)
        return Split(np.flatnonzero(~is_held_out), np.flatnonzero(is_held_out))

    def predict(self, X: Any) -> Any:
        return self.estimator_.predict(X)

    def predict_proba(self, X: Any) -> Any:
        return self.estimator_.predict_proba(X)
