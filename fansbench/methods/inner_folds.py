"""Keeps each group on one side of the folds that a method makes within its training rows."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.model_selection import check_cv
from sklearn.pipeline import Pipeline

from ..catch_warnings import caught_warnings
from ..data.encoding import Sample
from ..data.splits import shared_groups
from ..errors import InputError
from ..randomness import seeded_globally
from ..resampling.resampling import k_fold
from .groups import parts_that_ask_for_groups, takes_groups
from .structure import components, is_search, members, package_of, parameters_of

_HAND_ON_ALL_ROWS = (
    *("VotingClassifier", "OneVsRestClassifier"),
    *("ColumnTransformer", "FeatureUnion", "SelectFromModel"),
)


def _takes_folds(estimator: Any) -> bool:
    cv = parameters_of(estimator).get("cv", "absent")
    known = package_of(estimator) == "sklearn" and type(estimator).__name__ != "TargetEncoder"
    return (known or is_search(estimator)) and not isinstance(cv, str)


def _with_all_rows(estimator: Any) -> Iterator[Any]:
    """The components that are fitted to just the method's training rows, in their order."""
    yield estimator
    if type(estimator) is Pipeline or type(estimator).__name__ in _HAND_ON_ALL_ROWS:
        for member in members(estimator):
            yield from _with_all_rows(member)


def unreachable(label: str, estimator: Any) -> list[str]:
    """The components whose folds cannot be given groups. A search among them is refused."""
    reached = set(map(id, _with_all_rows(estimator)))
    found = [
        each for each in components(estimator) if _takes_folds(each) and id(each) not in reached
    ]
    if searches := list(filter(is_search, found)):
        raise InputError(
            f"The {type(searches[0]).__name__} within {label!r} gets only some of the training "
            "rows, so its folds cannot keep groups apart. Make the search the outermost estimator."
        )
    if not takes_groups(estimator):
        found += parts_that_ask_for_groups(estimator)
    return [type(each).__name__ for each in found]


def keep_groups_apart(estimator: Any, sample: Sample, groups: NDArray[Any], seed: int) -> None:
    """Sets each `cv` to a list of splits: its own if they heed the groups, else as many that do."""
    X, y, rows = sample.X_train, sample.y_train, np.arange(len(groups))
    for each in filter(_takes_folds, _with_all_rows(estimator)):
        splitter = check_cv(each.cv, y, classifier=True)
        splits = []
        if not isinstance(each.cv, int | None):
            with seeded_globally(seed), caught_warnings():
                splits = list(splitter.split(X, y, groups))
        if not splits or any(shared_groups(groups, *split) for split in splits):
            count = min(max(2, splitter.get_n_splits(X, y, groups)), len(np.unique(groups)))
            if count < 2:
                raise InputError("The training rows are all of one group, too few for inner folds.")
            tests = k_fold(y, groups, count, True, np.random.default_rng(seed))
            splits = [(np.delete(rows, test), test) for test in tests]
        each.set_params(cv=splits)
