"""Hands the groups of the training rows to a method that asks for them, by metadata routing."""

import contextlib
from collections.abc import Iterator
from typing import Any, ClassVar, Self

import numpy as np
import sklearn
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.ensemble import StackingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GroupKFold, check_cv
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import TargetEncoder
from sklearn.utils.metadata_routing import get_routing_for_object
from sklearn.utils.validation import has_fit_parameter

from ...data.splits import Rows, other_rows
from ...resampling.schemes.k_fold import k_fold
from ..boosters import unfitted_copy
from ..early_stopping import EarlyStoppedBooster
from ..searches import as_search, is_search
from ..structure import components, members


def fit(estimator: Any, X: Any, y: Any, groups: NDArray[Any] | None) -> Any:
    """Fit an estimator, and route the groups through it if there are any."""
    with routing(groups) as arguments:
        estimator.fit(X, y, **arguments)
    return estimator


@contextlib.contextmanager
def routing(groups: NDArray[Any] | None) -> Iterator[dict[str, Any]]:
    """Give the further arguments of `fit`, and let containers pass them on meanwhile."""
    if groups is None:
        yield {}
    else:
        with sklearn.config_context(enable_metadata_routing=True):
            yield {"groups": groups}


def parts_that_ask_for_groups(estimator: Any) -> list[Any]:
    """List the estimators within a method whose `fit` asks for groups for itself, as ours do."""
    parts = [
        part
        for part in components(estimator)
        if isinstance(part, EarlyStoppedBooster) or not list(members(part))
    ]
    return [part for part in parts if has_fit_parameter(part, "groups") and _consumes_groups(part)]


def takes_groups(estimator: Any) -> bool:
    """Say whether some part asks for groups, and routing can bring them there."""
    if not parts_that_ask_for_groups(estimator) or any(map(_blocks_groups, components(estimator))):
        return False
    routed = unfitted_copy(estimator)
    prepare_for_routing(routed, seed=0)
    return _consumes_groups(routed)


def _blocks_groups(part: Any) -> bool:
    if _swaps_parts_that_ask(part):
        # Only a Pipeline can be given the step `IgnoreGroups`.
        return not isinstance(as_search(part).estimator, Pipeline)
    # A sampler changes the rows, and leaves the groups as they were.
    return hasattr(part, "fit_resample") and not isinstance(part, Pipeline)


def _swaps_parts_that_ask(estimator: Any) -> bool:
    """Say whether it is a search in which only some candidates may ask for groups."""
    if not is_search(estimator):
        return False
    return as_search(estimator).swaps_estimators and bool(parts_that_ask_for_groups(estimator))


def _consumes_groups(estimator: Any) -> bool:
    try:
        with sklearn.config_context(enable_metadata_routing=True):
            return bool(get_routing_for_object(estimator).consumes("fit", ["groups"]))
    except NotImplementedError:  # as AdaBoost raises
        return False


def prepare_for_routing(estimator: Any, seed: int) -> None:
    """Change, in place, the parts that would fail if groups were routed through the method."""
    for part in list(components(estimator)):
        if _swaps_parts_that_ask(part):
            pipeline = as_search(part).estimator
            pipeline.steps = [("ignoregroups", IgnoreGroups()), *pipeline.steps]
        elif isinstance(part, StackingClassifier) and parts_that_ask_for_groups(part):
            # scikit-learn 1.9 passes the groups to the final estimator, whether it asks or not.
            final = part.final_estimator or LogisticRegression()
            part.final_estimator = _FinalStep([("ignoregroups", IgnoreGroups()), ("final", final)])
        elif isinstance(part, TargetEncoder) and "get_metadata_routing" in vars(TargetEncoder):
            # From scikit-learn 1.9, it fails under routing unless its splitter asks for groups.
            part.cv = GroupFolds(check_cv(part.cv).get_n_splits(), seed)


class IgnoreGroups(BaseEstimator):
    """A step that changes nothing. A Pipeline refuses groups unless some step asks for them."""

    __metadata_request__fit: ClassVar[dict[str, bool]] = {"groups": True}

    def fit(self, X: Any, y: Any = None, groups: Any = None) -> Self:
        return self

    def transform(self, X: Any) -> Any:
        return X

    def get_feature_names_out(self, input_features: Any = None) -> Any:
        return input_features


class _FinalStep(Pipeline):
    """A holder of a stack's final estimator, whose parameters a search can still set by name."""

    def set_params(self, **parameters: Any) -> Self:
        self.steps[-1][1].set_params(**parameters)
        return self


class GroupFolds(GroupKFold):
    """Shuffled, stratified folds of whole groups; fewer of them where the groups are few."""

    def __init__(self, n_splits: int, random_state: int) -> None:
        super().__init__(n_splits, shuffle=True, random_state=random_state)

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Iterator[tuple[Rows, Rows]]:
        count = min(self.n_splits, len(np.unique(groups)))
        rng = np.random.default_rng(self.random_state)
        for test in k_fold(np.asarray(y), groups, count, True, rng):
            yield other_rows(test, len(y)), test
