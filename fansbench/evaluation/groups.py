"""Hands the groups of the training rows to a method that asks for them, by metadata routing."""

import contextlib
from collections.abc import Iterator
from typing import Any

import sklearn
from numpy.typing import NDArray
from sklearn.ensemble import StackingClassifier
from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import get_routing_for_object
from sklearn.utils.validation import has_fit_parameter

from .structure import components, members


def parts_that_ask_for_groups(estimator: Any) -> list[Any]:
    """List the single estimators within a method whose `fit` asks for groups, as ours do."""
    single = [part for part in components(estimator) if not list(members(part))]
    return [part for part in single if has_fit_parameter(part, "groups") and _consumes_groups(part)]


def takes_groups(estimator: Any) -> bool:
    """Say whether some part asks for groups, and routing can bring them there."""
    if not parts_that_ask_for_groups(estimator):
        return False
    return not any(map(_blocks_groups, components(estimator))) and _consumes_groups(estimator)


def _blocks_groups(part: Any) -> bool:
    if isinstance(part, StackingClassifier):
        return True  # scikit-learn 1.9 passes them to its final estimator, which takes none
    # A sampler changes the rows, and leaves the groups as they were.
    return hasattr(part, "fit_resample") and not isinstance(part, Pipeline)


def _consumes_groups(estimator: Any) -> bool:
    try:
        with sklearn.config_context(enable_metadata_routing=True):
            return bool(get_routing_for_object(estimator).consumes("fit", ["groups"]))
    except NotImplementedError:  # as AdaBoost raises
        return False


@contextlib.contextmanager
def routing(groups: NDArray[Any] | None) -> Iterator[dict[str, Any]]:
    """Give the further arguments of `fit`, and let containers pass them on meanwhile."""
    if groups is None:
        yield {}
    else:
        with sklearn.config_context(enable_metadata_routing=True):
            yield {"groups": groups}


def fit(estimator: Any, X: Any, y: Any, groups: NDArray[Any] | None) -> Any:
    with routing(groups) as arguments:
        estimator.fit(X, y, **arguments)
    return estimator
