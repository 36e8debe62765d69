"""Gives a booster the labels, categories and names that it needs, where nothing else sees them."""

import re
from collections import Counter
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.metadata_routing import get_routing_for_object
from sklearn.utils.metaestimators import available_if

from ...column_types import MISSING, as_numbers_if_all_are, as_pandas, category_names, infer_type
from ...data.containers import is_frame
from ..boosters import CATBOOST, LIGHTGBM, XGBOOST, library_of, unfitted_copy
from ..threads import allowed_threads

_REFUSED_IN_NAMES = {
    XGBOOST: re.compile(r"[\[\]<\x00-\x1f]|^$"),
    LIGHTGBM: re.compile(r'[\[\]{}":,\x00-\x1f]|^$'),
}
_ROUNDING = 1e-5  # of a sum of probabilities in float32


class BoosterAdapter(ClassifierMixin, BaseEstimator):
    """A classifier of XGBoost, LightGBM or CatBoost, or scikit-learn's histogram boosting.

    It has the booster's own parameters and attributes. `wrapped_` is the fitted booster.
    """

    def __init__(self, wrapped: Any) -> None:
        self.wrapped = wrapped

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return dict(self.wrapped.get_params(deep=deep))

    def set_params(self, **parameters: Any) -> Self:
        self.wrapped.set_params(**parameters)
        return self

    def get_metadata_routing(self) -> Any:
        return get_routing_for_object(self.wrapped)

    def __sklearn_clone__(self) -> Self:
        return type(self)(unfitted_copy(self.wrapped))

    def __sklearn_is_fitted__(self) -> bool:
        return "wrapped_" in vars(self)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.sparse = self._library is not None
        return tags

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name in ("wrapped", "wrapped_"):
            raise AttributeError(name)
        return getattr(vars(self).get("wrapped_", self.wrapped), name)

    def __repr__(self) -> str:
        return repr(self.wrapped)

    @property
    def _library(self) -> str | None:
        return library_of(self.wrapped)

    @property
    def _numbers_classes(self) -> bool:
        """Whether the booster gets the classes as numbers from 0."""
        # XGBoost's own `fit` needs that. A subclass's `fit` must see the user's labels.
        return str(self.wrapped.fit.__module__).startswith(XGBOOST)

    def fit(self, X: Any, y: Any, sample_weight: Any = None, **options: Any) -> Self:
        booster = unfitted_copy(self.wrapped)
        self.classes_, counts = np.unique(y, return_counts=True)
        self._learn_columns(X)
        if self._library == XGBOOST and self._categories:
            booster.set_params(enable_categorical=True)
        if self._library == CATBOOST and self._categories:
            booster.set_params(cat_features=list(self._categories))
        if self._library is None and booster.early_stopping == "auto" and counts.min() < 2:
            booster.set_params(early_stopping=False)  # it cannot hold out a row of every class
        if sample_weight is not None:
            options["sample_weight"] = sample_weight
        eval_sets = options.get("eval_set")
        if isinstance(eval_sets, list):
            options["eval_set"] = [(self._features(X), self._labels(y)) for X, y in eval_sets]
        booster.fit(self._features(X), self._labels(y), **options)
        self.wrapped_ = booster
        return self

    def predict(self, X: Any, **options: Any) -> Any:
        predicted = np.ravel(self._ask(self.wrapped_.predict, X, options))
        if self._numbers_classes:
            return self.classes_[predicted.astype(int)]
        return predicted

    def predict_proba(self, X: Any, **options: Any) -> Any:
        probabilities = self._ask(self.wrapped_.predict_proba, X, options)
        if self._library == CATBOOST:  # whose columns follow its class_names
            probabilities = probabilities[:, np.argsort(self.wrapped_.classes_)]
        probabilities = probabilities[:, : len(self.classes_)]  # XGBoost gives two at least
        # A one-against-all objective gives scores that do not add up to 1.
        sums = probabilities.sum(axis=1, keepdims=True)
        return np.where(abs(sums - 1) > _ROUNDING, probabilities / sums, probabilities)

    @available_if(lambda self: hasattr(self.wrapped, "decision_function"))
    def decision_function(self, X: Any) -> Any:
        return self.wrapped_.decision_function(self._features(X))

    def _ask(self, method: Any, X: Any, options: dict[str, Any]) -> Any:
        # CatBoost's own methods predict on all cores, whatever its parameters say.
        if str(method.__module__).startswith(CATBOOST):
            options = {"thread_count": allowed_threads.get(), **options}
        return method(self._features(X), **options)

    def _labels(self, y: Any) -> Any:
        return np.searchsorted(self.classes_, y) if self._numbers_classes else y

    def _learn_columns(self, X: Any) -> None:
        """Note, by position, each text column's categories, and the columns without a value."""
        self._categories: dict[int, pd.Index] = {}
        self._empty: list[int] = []
        self._documents: set[int] = set()  # which CatBoost reads in its own way
        has_types = is_frame(X)
        X = self._as_frame_if_typed(X)
        if self._library is None:
            # scikit-learn 1.9 cannot bin such a column. As a constant, it is just as unused.
            self._empty = np.flatnonzero(np.asarray(pd.isna(X)).all(axis=0)).tolist()
        if not isinstance(X, pd.DataFrame):
            return
        declared = self._positions(X, "cat_features")
        self._documents = self._positions(X, "text_features", "embedding_features")
        for j in sorted(set(range(X.shape[1])) - self._documents - set(self._empty)):
            column = infer_type(X.iloc[:, j])
            typed = column if has_types else as_numbers_if_all_are(column)
            if typed.dtype.kind in "OU" or j in declared:
                self._categories[j] = _as_categories(column).cat.categories

    def _positions(self, X: pd.DataFrame, *parameters: str) -> set[int]:
        """Find the columns that some of CatBoost's parameters name."""
        values = self.wrapped.get_params()
        positions = set()
        for name in parameters:
            for column in values.get(name, ()):
                positions.add(X.columns.get_loc(column) if isinstance(column, str) else int(column))
        return positions

    def _as_frame_if_typed(self, X: Any) -> Any:
        if is_frame(X):
            return as_pandas(X)
        if not isinstance(X, np.ndarray):
            return X
        if X.dtype.kind in "OU" or "cat_features" in self.wrapped.get_params():
            return pd.DataFrame(X)
        return X

    def _features(self, X: Any) -> Any:
        X = self._as_frame_if_typed(X)
        if not isinstance(X, pd.DataFrame):
            if self._empty:
                X = np.array(X)
                X[:, self._empty] = 0
            return X
        X = X.copy(deep=False)
        for j, dtype in enumerate(X.dtypes):
            if j in self._empty:
                X.isetitem(j, np.zeros(len(X)))
            elif j in self._categories:
                X.isetitem(j, self._recoded(X.iloc[:, j], self._categories[j]).array)
            elif dtype.kind == "O" and j not in self._documents:
                X.isetitem(j, as_numbers_if_all_are(X.iloc[:, j]).array)
            elif dtype.kind in "iufb" and not isinstance(dtype, np.dtype):
                X.isetitem(j, X.iloc[:, j].astype(float).array)  # CatBoost cannot read pandas' NA
        if self._library in _REFUSED_IN_NAMES:
            X.columns = _accepted_names(list(X.columns), _REFUSED_IN_NAMES[self._library])
        return X

    def _recoded(self, column: pd.Series, known: pd.Index) -> pd.Series:
        column = _as_categories(infer_type(column))
        if self._library != CATBOOST:
            return column.cat.set_categories(known)  # a new category counts as missing
        categories = column.cat.categories.union([MISSING], sort=False)
        return column.cat.set_categories(categories).fillna(MISSING)


def _as_categories(column: pd.Series) -> pd.Series:
    """Name the categories by text, since boosters refuse intervals and fractions."""
    column = column.astype("category")
    return column.cat.rename_categories(category_names(column.cat.categories))


def _accepted_names(names: list[Any], refused: re.Pattern[str]) -> list[Any]:
    """Replace the names that boosters refuse. LightGBM reads a space as an underscore."""
    spellings = [str(name).replace(" ", "_") for name in names]
    counts = Counter(spellings)
    accepted = list(names)
    for j, name in enumerate(map(str, names)):
        if refused.search(name) or counts[spellings[j]] > 1:
            accepted[j] = f"{refused.sub('_', name)}#{j}"
    return accepted
