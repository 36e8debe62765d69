"""Whether an estimator can take gaps or text: what it claims, and what a trial shows."""

import math
from collections.abc import Iterator, Mapping, Sequence
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import clone
from sklearn.compose import ColumnTransformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils import get_tags

from ..kinds import is_date, settled
from .boosters import library_of, unfitted_copy
from .structure import column_choices, components, is_transparent, members, package_of, steps_of

GAPS, TEXT, DATES = "gaps", "text", "dates"
_KNOWN = ("sklearn", "fansbench", "xgboost", "lightgbm", "catboost")


def is_foreign(estimator: Any) -> bool:
    """Whether it is code of which we know nothing, such as a user's own."""
    return package_of(estimator) not in _KNOWN


def has_own_code(estimator: Any) -> bool:
    """Whether a component is foreign, or calls a function that it was given."""
    functions = [getattr(each, "func", None) for each in components(estimator)]
    functions += [each for each in column_choices(estimator) if package_of(each) != "sklearn"]
    return any(map(is_foreign, components(estimator))) or any(map(callable, functions))


def claims(estimator: Any) -> set[str]:
    """What some component says that it takes. The whole may still not."""
    found = set().union(*map(_own_claims, components(estimator, is_transparent)))
    if any(isinstance(each, ColumnTransformer) for each in components(estimator)):
        return {GAPS, TEXT, DATES}
    return found


def _is_booster(estimator: Any) -> bool:
    return bool(library_of(estimator)) or isinstance(estimator, HistGradientBoostingClassifier)


def _own_claims(estimator: Any) -> set[str]:
    if _is_booster(estimator) or package_of(estimator) == "interpret":
        return {GAPS, TEXT}
    if (
        is_transparent(estimator)
        and hasattr(estimator, "predict")
        and any(True for _ in members(estimator))
    ):
        return set()  # its members speak for it
    try:
        tags = get_tags(estimator).input_tags
        gaps, text = tags.allow_nan, tags.categorical or tags.string
    except (AttributeError, TypeError):  # it does not derive from BaseEstimator
        gaps = text = False
    if hasattr(estimator, "predict"):
        # scikit-learn's CategoricalNB wants its categories as numbers.
        text = text and package_of(estimator) != "sklearn"
        return {kind for kind, can in ((GAPS, gaps), (TEXT, text)) if can}
    if text or is_foreign(estimator) or isinstance(estimator, FunctionTransformer):
        return {GAPS, TEXT, DATES}
    if type(estimator).__module__.startswith("sklearn.impute"):
        counts = getattr(estimator, "strategy", "") in ("most_frequent", "constant")
        return {GAPS, TEXT} if counts else {GAPS}
    return set()


class Trial(NamedTuple):
    columns: int  # that reach the last step
    answers: Any = None  # its predictions, if it had to be fitted


def try_out(estimator: Any, X: Any, y: Any) -> Trial:
    """Raises if it cannot take these rows. It fits only those components that it must."""
    if type(estimator) is Pipeline:
        *transformers, final = steps_of(estimator)
        for step in transformers:
            X = (
                step.fit_transform(X, y)
                if hasattr(step, "fit_transform")
                else step.fit(X, y).transform(X)
            )
        return try_out(final, X, y)
    if grids := package_of(estimator) == "sklearn" and _search_grids(estimator):
        variants = (clone(each, safe=False) for grid in grids for each in unlike_variants(grid))
        candidates = (unfitted_copy(estimator.estimator).set_params(**each) for each in variants)
        return max((try_out(each, X.copy(), y) for each in candidates), key=lambda t: t.columns)
    if refused := _contents(X) - claims(estimator):
        raise ValueError(f"{type(estimator).__name__} takes no {' or '.join(sorted(refused))}.")
    if (
        not is_foreign(estimator)
        and len({isinstance(k, str) for k in getattr(X, "columns", ())}) > 1
    ):
        raise ValueError(f"{type(estimator).__name__} takes no mix of text and numbers as names.")
    columns = math.prod(np.shape(X)[1:])
    if is_foreign(estimator) or any(True for _ in members(estimator)):
        if isinstance(X, pd.DataFrame) or _contents(X):
            estimator.fit(X, y)
            return Trial(columns, np.asarray(estimator.predict(X)).tolist())
    elif TEXT in _contents(X) and _is_booster(estimator):
        _check_categories(estimator, X)
    return Trial(columns)


def _search_grids(search: Any) -> list[Mapping[str, Any]]:
    grids = getattr(search, "param_grid", getattr(search, "param_distributions", []))
    return [
        {name: list(values) for name, values in grid.items() if not hasattr(values, "rvs")}
        for grid in ([grids] if isinstance(grids, Mapping) else grids)
    ]


def unlike_variants(grid: Mapping[str, Sequence[Any]]) -> Iterator[dict[str, Any]]:
    """The first point, and each single change to it that is more than another number."""
    yield (first := {name: values[0] for name, values in grid.items()})
    for name, values in grid.items():
        for value in values[1:]:
            if isinstance(value, bool) or not isinstance(value, Real):
                yield first | {name: value}


def _contents(X: Any) -> set[str]:
    """What it holds besides numbers."""
    X = X.data if sparse.issparse(X) else X
    if isinstance(X, np.ndarray) and X.dtype.kind in "fiub":
        return {GAPS} if np.isnan(X).any() else set()
    found = set()
    for _, column in pd.DataFrame(X).items():
        column = settled(column)
        if not pd.api.types.is_numeric_dtype(column):
            found.add(DATES if is_date(column) else TEXT)
        if column.hasnans:
            found.add(GAPS)
    return found


def _check_categories(booster: Any, X: Any) -> None:
    """Boosters take text only as a DataFrame's categories, and scikit-learn's only so many."""
    frame = pd.DataFrame(X)
    text = frame.select_dtypes(exclude=["number", "bool"])
    if not isinstance(booster, HistGradientBoostingClassifier):
        declared = "cat_features" in booster.get_params() or booster.get_params().get(
            "enable_categorical"
        )
        if not (declared or library_of(booster) == "lightgbm") or (text.dtypes != "category").any():
            raise ValueError(f"{type(booster).__name__} is not given its text as categories.")
        return
    for name, column in text.items():
        if len(column.astype("category").cat.categories) > booster.max_bins:
            raise ValueError(f"{name!r} has over {booster.max_bins} categories.")
    if not (isinstance(booster.categorical_features, str) and (text.dtypes == "category").all()):
        clone(booster).set_params(max_iter=1, early_stopping=False).fit(X, np.arange(len(X)) % 2)
