"""Makes XGBoost, LightGBM and CatBoost behave as scikit-learn's classifiers do.

They are recognised by the names of their packages, which are never imported here.
"""

import re
from collections import Counter
from copy import deepcopy
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.ensemble import HistGradientBoostingClassifier

from ..data.encoding import Sample
from ..kinds import MISSING, category_names
from .structure import column_choices, components, is_transparent, receivers

XGBOOST, LIGHTGBM, CATBOOST = "xgboost", "lightgbm", "catboost"
SEED_SYNONYMS = ("random_seed", "seed")
_VERBOSITY = {"verbose", "verbosity", "silent", "logging_level"}
_REFUSED_IN_NAMES = re.compile(r'[\[\]<>{}":,\x00-\x1f]|^$')


def library_of(estimator: Any) -> str | None:
    packages = {kind.__module__.partition(".")[0] for kind in type(estimator).__mro__}
    return next(iter(packages & {XGBOOST, LIGHTGBM, CATBOOST}), None)


def unfitted_copy(estimator: Any) -> Any:
    try:
        return clone(estimator)
    except RuntimeError:  # CatBoost copies the lists among its parameters, which clone forbids
        if CATBOOST in map(library_of, components(estimator)):
            return deepcopy(estimator)
        raise


def set_worker_defaults(estimator: Any) -> None:
    """One thread, and unless the user chose otherwise, no printing, no files, and a seed to set."""
    for each in components(estimator):
        if not (library := library_of(each)):
            continue
        given, values = each.get_params(), dict[str, Any]()
        if library != CATBOOST and "n_jobs" in given:
            values["n_jobs"] = 1
        if library != XGBOOST and not _VERBOSITY & set(given):
            values["verbose"] = -1 if library == LIGHTGBM else False
        if library == CATBOOST:
            values |= {
                "thread_count": 1,
                "allow_writing_files": given.get("allow_writing_files", False),
            }
            values |= {} if {"random_state", "random_seed"} & set(given) else {"random_seed": 0}
        each.set_params(**values)


class Adapter:
    """What the boosters in one method need of its rows. Without any, it changes nothing."""

    def __init__(self, estimator: Any) -> None:
        libraries = set(map(library_of, components(estimator, is_transparent)))
        self.numbers_classes = XGBOOST in libraries
        self._renames = bool(libraries & {XGBOOST, LIGHTGBM}) and not column_choices(estimator)
        self._receiving = set(map(library_of, receivers(estimator))) - {None}
        self._least_values = _least_values(estimator)

    def __call__(self, estimator: Any, sample: Sample) -> Sample:
        """Also tells the estimator which columns are categories."""
        X_train, y_train, X_test, y_test, rows = sample
        if self.numbers_classes:
            known = np.unique(y_train)
            y_train = np.searchsorted(known, y_train)
            y_test = np.where(np.isin(y_test, known), np.searchsorted(known, y_test), -1)
        if self._least_values:
            _fill_empty_columns(X_train, X_test, self._least_values)
        if isinstance(X_train, pd.DataFrame) and self._renames:
            names = _accepted_names(list(X_train.columns))
            X_train, X_test = (X.set_axis(names, axis=1) for X in (X_train, X_test))
        if isinstance(X_train, pd.DataFrame) and self._receiving:
            text = _declare_categories(estimator, X_train)
            X_train, X_test = (self._with_plain_types(X, text) for X in (X_train, X_test))
        return Sample(X_train, y_train, X_test, y_test, rows)

    def _with_plain_types(self, X: pd.DataFrame, text: list[Any]) -> pd.DataFrame:
        for name, column in X.items():
            if name in text:
                X[name] = _as_plain_categories(column, fill=CATBOOST in self._receiving)
            elif column.dtype.kind in "iufb" and not isinstance(column.dtype, np.dtype):
                X[name] = column.astype(float)  # CatBoost cannot read pandas' NA
        return X


def _least_values(estimator: Any) -> int:
    """That a column needs for scikit-learn's boosting to split on it, or 0 for other methods."""
    grid, inner = (getattr(estimator, name, None) for name in ("param_grid", "estimator"))
    if isinstance(inner, HistGradientBoostingClassifier) and isinstance(grid, dict):
        return int(min(grid.get("min_samples_leaf", [inner.min_samples_leaf])))
    return int(any(isinstance(k, HistGradientBoostingClassifier) for k in receivers(estimator)))


def _fill_empty_columns(X_train: Any, X_test: Any, least: int) -> None:
    """scikit-learn 1.9 cannot bin a column without a value, as a search's fold may have it.

    As a constant, the column is just as unused.
    """
    for j in np.flatnonzero(np.asarray(pd.notna(X_train)).sum(axis=0) < least).tolist():
        for X in (X_train, X_test):
            if isinstance(X, np.ndarray):
                X[:, j] = 0
            elif X.dtypes.iloc[j] != "category":
                X.isetitem(j, np.zeros(len(X)))


def _accepted_names(names: list[Any]) -> list[Any]:
    """LightGBM reads a space as an underscore, and then refuses twins."""
    spellings = Counter(str(name).replace(" ", "_") for name in names)
    return [
        f"{_REFUSED_IN_NAMES.sub('_', str(name))}#{j}"
        if _REFUSED_IN_NAMES.search(str(name)) or spellings[str(name).replace(" ", "_")] > 1
        else name
        for j, name in enumerate(names)
    ]


def _declare_categories(estimator: Any, X: pd.DataFrame) -> list[Any]:
    """Gives the columns that are categories, by their type or by the user's `cat_features`."""
    text = list(X.select_dtypes("category").columns)
    for each in receivers(estimator):
        if library_of(each) == XGBOOST and text:
            each.set_params(enable_categorical=True)
        elif library_of(each) == CATBOOST:
            listed = each.get_params().get("cat_features", ())
            named = [name if isinstance(name, str) else X.columns[name] for name in listed]
            if text := list(dict.fromkeys([*named, *text])):
                each.set_params(
                    cat_features=tuple(map(X.columns.get_loc, text))
                )  # clone takes no list
    return text


def _as_plain_categories(column: pd.Series, fill: bool) -> pd.Series:
    """They refuse intervals and fractions as the names of categories, and CatBoost refuses gaps."""
    column = column.astype("category")
    column = column.cat.rename_categories(category_names(column.cat.categories))
    if fill and column.hasnans:
        known = column.cat.categories.union([MISSING], sort=False)
        return column.cat.set_categories(known).fillna(MISSING)
    return column
