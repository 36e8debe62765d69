"""Keeps each group whole in the folds that a method makes within its training rows."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.model_selection import check_cv
from sklearn.pipeline import Pipeline

from ...catch_warnings import caught_warnings
from ...data.encoding import Sample
from ...data.splits import Rows, shared_groups
from ...errors import InputError
from ...randomness import seeded_globally
from ..searches import as_search, is_search
from ..structure import components, members, package_of, parameters_of
from .groups import GroupFolds, parts_that_ask_for_groups, takes_groups

# Like a Pipeline, these fit their members to all of their own rows, in the same order.
_HAND_ON_ALL_ROWS = (
    "ColumnTransformer",
    "FeatureUnion",
    "OneVsRestClassifier",
    "SelectFromModel",
    "VotingClassifier",
)


def keep_groups_apart(estimator: Any, sample: Sample, groups: NDArray[Any], seed: int) -> None:
    """Set each `cv` within a method to a list of splits that divide no group."""
    for part in filter(_takes_folds, _parts_with_all_rows(estimator)):
        name = as_search(part).folds_parameter
        splits = _splits_by_group(getattr(part, name), sample, groups, seed)
        part.set_params(**{name: splits})


def parts_without_groups(label: str, estimator: Any) -> list[str]:
    """Name the parts of a method whose folds cannot be given groups. Refuse a search among them."""
    reached = {id(part) for part in _parts_with_all_rows(estimator)}
    with_folds = filter(_takes_folds, components(estimator))
    missed = [part for part in with_folds if id(part) not in reached]
    for part in missed:
        if is_search(part):
            raise InputError(
                f"The {type(part).__name__} within {label!r} gets only some of the training rows, "
                "so its folds cannot keep groups apart. Make the search the outermost estimator."
            )
    if not takes_groups(estimator):
        missed += parts_that_ask_for_groups(estimator)
    return [type(part).__name__ for part in missed]


def _splits_by_group(
    cv: Any, sample: Sample, groups: NDArray[Any], seed: int
) -> list[tuple[Rows, Rows]]:
    """Give the splits of `cv` if they divide no group, and else as many that do not."""
    X = sample.X_train
    y = sample.y_train
    splitter = check_cv(cv, y, classifier=True)
    if not isinstance(cv, int | None):
        with seeded_globally(seed), caught_warnings():
            splits = list(splitter.split(X, y, groups))
        if splits and not any(shared_groups(groups, train, test) for train, test in splits):
            return splits
    count = max(2, splitter.get_n_splits(X, y, groups))
    if len(np.unique(groups)) < 2:
        raise InputError("The training rows are all of one group, too few for inner folds.")
    return list(GroupFolds(count, seed).split(X, y, groups))


def _takes_folds(estimator: Any) -> bool:
    parameters = parameters_of(estimator)
    name = as_search(estimator).folds_parameter
    if name not in parameters or isinstance(parameters[name], str):  # such as "prefit"
        return False
    if is_search(estimator):
        return True
    return package_of(estimator) == "sklearn" and type(estimator).__name__ != "TargetEncoder"


def _parts_with_all_rows(estimator: Any) -> Iterator[Any]:
    """Yield the parts that are fitted to just the method's training rows, in their order."""
    yield estimator
    if type(estimator) is Pipeline or type(estimator).__name__ in _HAND_ON_ALL_ROWS:
        for member in members(estimator):
            yield from _parts_with_all_rows(member)
