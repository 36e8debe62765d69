"""Lets a booster find its number of rounds within its training rows. Users keep its pickle."""

from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin

from ..catch_warnings import caught_warnings
from ..data.containers import take_rows
from ..data.splits import Split
from ..resampling.schemes.hold_out import hold_out, hold_out_groups
from .boosters import CATBOOST, LIGHTGBM, XGBOOST, library_of, unfitted_copy

_FITTED_SHARE = 0.8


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
        if groups is None:
            return hold_out(y, _FITTED_SHARE, True, rng)
        fitted, held_out = hold_out_groups(y, np.asarray(groups), _FITTED_SHARE, True, rng)
        is_known = np.isin(y[held_out], y[fitted])  # a class may lie in held-out groups alone
        return Split(fitted, held_out[is_known])

    def predict(self, X: Any) -> Any:
        return self.estimator_.predict(X)

    def predict_proba(self, X: Any) -> Any:
        return self.estimator_.predict_proba(X)
