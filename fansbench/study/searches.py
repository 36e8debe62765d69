"""A parameter search, from the table `search` of a method in a study file."""

import inspect
from collections.abc import Callable, Mapping
from typing import Any

from scipy import stats
from sklearn.metrics import check_scoring
from sklearn.model_selection import GridSearchCV, RandomizedSearchCV, StratifiedKFold

from ..errors import InputError, unknown
from .cv import make_splitter
from .imports import Importer

_DISTRIBUTIONS = {
    "uniform": lambda low, high: stats.uniform(low, high - low),
    "loguniform": stats.loguniform,
    "integers": lambda low, high: stats.randint(low, high + 1),
}
_SET_HERE = {"estimator", "param_distributions", "random_state"}
_OPTIONS = ["space", *sorted(inspect.signature(RandomizedSearchCV).parameters.keys() - _SET_HERE)]


def inner_folds(count: int) -> StratifiedKFold:
    """scikit-learn would cut the rows in order, and on a sorted file then choose badly."""
    return StratifiedKFold(count, shuffle=True, random_state=0)


def make_search(
    estimator: Any, table: Any, own_name: Callable[[str], str], importer: Importer
) -> Any:
    """With `n_iter` or a distribution it is random, and else it tries the whole grid."""
    for key in table:
        if key not in _OPTIONS:
            raise unknown("option of a search", key, _OPTIONS)
    options = dict(table)
    space = {own_name(name): _values(name, each) for name, each in options.pop("space").items()}
    cv = make_splitter(options.get("cv", 5), importer)
    options["cv"] = inner_folds(cv) if isinstance(cv, int) else cv
    check_scoring(estimator, options.get("scoring", "accuracy"))
    is_random = "n_iter" in options or not all(isinstance(each, list) for each in space.values())
    return (RandomizedSearchCV if is_random else GridSearchCV)(estimator, space, **options)


def _values(name: str, given: Any) -> Any:
    if isinstance(given, list) and given:
        return given
    if isinstance(given, Mapping) and len(given) == 1:
        ((kind, ends),) = given.items()
        if kind not in _DISTRIBUTIONS:
            raise unknown("distribution", kind, _DISTRIBUTIONS)
        least = 0 if kind == "loguniform" else float("-inf")
        if isinstance(ends, list) and len(ends) == 2 and least < ends[0] < ends[1]:
            return _DISTRIBUTIONS[kind](*ends)
    raise InputError(
        f"In a search, {name} takes a list of values, or a range from low to high such as "
        f"{{ loguniform = [0.01, 100] }}, not {given!r}."
    )
