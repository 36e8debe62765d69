"""Tells from scikit-learn's tags whether a method can take some columns. Nothing is fitted.

The columns are followed through the method, step by step, as its data would be.
"""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import OneToOneFeatureMixin
from sklearn.compose import ColumnTransformer, make_column_selector
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.feature_selection import SelectorMixin
from sklearn.frozen import FrozenEstimator
from sklearn.impute import MissingIndicator, SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import FeatureUnion, Pipeline
from sklearn.preprocessing import (
    FunctionTransformer,
    OrdinalEncoder,
    PolynomialFeatures,
    TargetEncoder,
)
from sklearn.utils import get_tags

from ...catch_warnings import caught_warnings
from ...data.containers import take_columns
from ..boosters import library_of
from ..searches import as_search, is_search
from ..structure import is_estimator, is_foreign, members, package_of
from .columns import DATES, MISSING, MIXED, SPARSE, TEXT, Column, contents_of, pooled

_ANYTHING = frozenset([MISSING, TEXT, DATES, SPARSE, MIXED])
# Classifiers that hand their input on to others, and what they let through. Their tags may not say.
_LET_THROUGH = {
    "BaggingClassifier": _ANYTHING,
    "CalibratedClassifierCV": _ANYTHING,
    "EarlyStoppedBooster": _ANYTHING,
    "FixedThresholdClassifier": _ANYTHING,
    "OneVsRestClassifier": _ANYTHING,
    "StackingClassifier": _ANYTHING,
    "TunedThresholdClassifierCV": _ANYTHING,
    "VotingClassifier": _ANYTHING,
    "OneVsOneClassifier": frozenset([MISSING, SPARSE]),
    "SelfTrainingClassifier": frozenset([MISSING, SPARSE]),
    "AdaBoostClassifier": frozenset([SPARSE]),
}


class _RefusedInput(Exception):
    """A step cannot take what reaches it."""


def refusal(estimator: Any, columns: list[Column]) -> str:
    """Say why the estimator cannot take the columns. The text is empty if it can."""
    try:
        _follow(estimator, columns)
    except _RefusedInput as error:
        return str(error)
    return ""


def is_unknown_step(step: Any) -> bool:
    """Say whether no tag tells what a step takes and gives. It is then trusted with anything."""
    if type(step).__name__ in ("FunctionTransformer", "FunctionSampler"):
        return not (step.validate or step.func is None or isinstance(step.func, np.ufunc))
    if isinstance(step, FrozenEstimator):
        return True  # it was fitted to the user's own columns, so no other form would be right
    is_container = isinstance(step, Pipeline | ColumnTransformer | FeatureUnion)
    is_step = hasattr(step, "transform") or hasattr(step, "fit_resample")
    return is_step and is_foreign(step) and not (is_container or hasattr(step, "predict"))


def _follow(step: Any, columns: list[Column]) -> list[Column]:
    """Give the columns that a step hands on, as far as they are known."""
    if step is None or isinstance(step, str):
        return [] if step == "drop" else columns
    if not columns or is_unknown_step(step):
        return []
    if isinstance(step, Pipeline):
        for _, inner in step.steps:
            columns = _follow(inner, columns)
        return columns
    if isinstance(step, ColumnTransformer):
        return _follow_by_column(step, columns)
    if isinstance(step, FeatureUnion):
        output = []
        for _, branch in step.transformer_list:
            output += _follow(branch, columns)
        return pooled(output)
    takes, receivers = _takes_and_receivers(step)
    refused = contents_of(columns) - takes
    if refused:
        raise _RefusedInput(f"{type(step).__name__} takes no {' or '.join(sorted(refused))}.")
    if isinstance(step, HistGradientBoostingClassifier):
        _check_categories(step, columns)
    for receiver in receivers:
        _follow(receiver, columns)
    return _output(step, columns)


def _takes_and_receivers(step: Any) -> tuple[frozenset[str], list[Any]]:
    """Give what a step takes besides numbers, and the estimators that it hands its input on to."""
    if not is_estimator(step):
        return _takes(step), []
    bases = [base.__name__ for base in type(step).__mro__]
    wrapper = next((name for name in bases if name in _LET_THROUGH), None)
    receivers = []
    if wrapper == "StackingClassifier":
        receivers = [member for _, member in step.estimators]
        if step.passthrough:
            receivers.append(step.final_estimator or LogisticRegression())
    elif wrapper:
        receivers = list(members(step))
    elif is_search(step):
        return _ANYTHING, list(as_search(step).variants())
    if wrapper and receivers:
        return _LET_THROUGH[wrapper], receivers
    return _takes(step), []


def _takes(step: Any) -> frozenset[str]:
    """Give what a single estimator takes besides numbers."""
    if library_of(step):
        return _ANYTHING - {DATES}  # through its adapter
    if isinstance(step, HistGradientBoostingClassifier):
        return _ANYTHING - {DATES, SPARSE}
    if isinstance(step, FunctionTransformer) and not step.validate:
        return _ANYTHING if step.func is None else frozenset([MISSING, SPARSE])
    try:
        tags = get_tags(step)
    except (AttributeError, TypeError):  # it does not derive from BaseEstimator
        return frozenset()
    if tags.no_validation:
        return _ANYTHING
    is_classifier = hasattr(step, "predict")
    takes_text = tags.input_tags.string or tags.input_tags.categorical
    if is_classifier and package_of(step) == "sklearn":
        takes_text = False  # CategoricalNB wants its categories as numbers
    if isinstance(step, SimpleImputer):
        takes_text = step.strategy in ("most_frequent", "constant")
    found = {
        MISSING: tags.input_tags.allow_nan,
        SPARSE: tags.input_tags.sparse,
        TEXT: takes_text,
        DATES: takes_text and not is_classifier,
        MIXED: takes_text and package_of(step) != "sklearn",
    }
    return frozenset(kind for kind, is_taken in found.items() if is_taken)


def _output(step: Any, columns: list[Column]) -> list[Column]:
    """Give the columns that a single estimator hands on. Plain numbers may be left out."""
    if isinstance(step, MissingIndicator | TargetEncoder):
        return []
    if type(step).__module__.startswith("sklearn.impute"):
        return [column._replace(holds=column.holds - {MISSING}) for column in columns]
    if isinstance(step, OrdinalEncoder):
        kept = {MISSING} if pd.isna(step.encoded_missing_value) else set()
        return [Column(column.holds & kept, column.name) for column in columns]
    is_sampler = hasattr(step, "fit_resample")
    if is_sampler or isinstance(step, OneToOneFeatureMixin | FunctionTransformer):
        return columns
    if isinstance(step, SelectorMixin | PolynomialFeatures):
        return pooled(columns)
    return []


def _follow_by_column(transformer: ColumnTransformer, columns: list[Column]) -> list[Column]:
    if any(column.name is None for column in columns):
        # We cannot tell which columns a branch gets. Only a sparse matrix is sparse in all.
        if SPARSE in contents_of(columns):
            for _, branch, _ in transformer.transformers:
                _follow(branch, [Column(frozenset([SPARSE]))])
        return []
    output = []
    unpicked = set(range(len(columns)))
    for _, branch, choice in transformer.transformers:
        if callable(choice) and not isinstance(choice, make_column_selector):
            return []  # the user's own function, which may look at the values
        positions = _positions(choice, columns)
        unpicked -= set(positions)
        output += _follow(branch, [columns[j] for j in positions])
    output += _follow(transformer.remainder, [columns[j] for j in sorted(unpicked)])
    return pooled(output)


def _positions(choice: Any, columns: list[Column]) -> list[int]:
    """Find the columns that names, positions, a mask or a selector pick."""
    if isinstance(choice, make_column_selector):
        header = pd.DataFrame({column.name: pd.Series(dtype=column.dtype) for column in columns})
        with caught_warnings():
            picked = choice(header)
        return [j for j, column in enumerate(columns) if column.name in picked]
    numbers = pd.DataFrame([range(len(columns))], columns=[column.name for column in columns])
    try:
        return list(np.ravel(take_columns(numbers, choice)).tolist())
    except (LookupError, ValueError) as error:
        raise _RefusedInput(f"The data lacks a column of {choice!r}.") from error


def _has_numbers_as_categories(column: Column) -> bool:
    dtype = column.dtype
    return isinstance(dtype, pd.CategoricalDtype) and dtype.categories.dtype.kind in "iuf"


def _check_categories(boosting: HistGradientBoostingClassifier, columns: list[Column]) -> None:
    """Refuse text unless scikit-learn's boosting takes it as categories, and has the bins."""
    declared = boosting.categorical_features
    text = [j for j, column in enumerate(columns) if TEXT in column.holds]
    if not isinstance(declared, str):
        text = [j for j in text if not _has_numbers_as_categories(columns[j])]
    if text and not isinstance(declared, str):
        is_named = all(column.name is not None for column in columns)
        if declared is None or (is_named and not set(text) <= set(_positions(declared, columns))):
            raise _RefusedInput("Its categorical_features leaves out some of the text.")
    if any(columns[j].categories > boosting.max_bins for j in text):
        raise _RefusedInput(
            f"{type(boosting).__name__} takes at most {boosting.max_bins} categories."
        )
