"""Makes a parameter search from the table `search` of a method in a study file."""

import inspect
import math
from collections.abc import Callable, Mapping
from typing import Any

from scipy import stats
from sklearn.metrics import check_scoring
from sklearn.model_selection import GridSearchCV, RandomizedSearchCV, StratifiedKFold

from ...errors import InputError, unknown
from ..data.cv import make_splitter
from ..imports import Importer

_DISTRIBUTIONS = {
    "uniform": lambda low, high: stats.uniform(low, high - low),
    "loguniform": stats.loguniform,
    "integers": lambda low, high: stats.randint(low, high + 1),
}
_SET_HERE = {"estimator", "param_distributions", "random_state"}
_OPTIONS = ["space", *sorted(inspect.signature(RandomizedSearchCV).parameters.keys() - _SET_HERE)]


def shuffled_folds(count: int) -> StratifiedKFold:
    # Given a number, scikit-learn cuts the rows in order, and on a sorted file then chooses badly.
    return StratifiedKFold(count, shuffle=True, random_state=0)


def make_search(
    estimator: Any, table: Mapping[str, Any], full_name: Callable[[str], str], importer: Importer
) -> Any:
    """Make a random search if the table has `n_iter` or a range, and else a grid search."""
    for key in table:
        if key not in _OPTIONS:
            raise unknown("option of a search", key, _OPTIONS)
    options = dict(table)
    space = {}
    for name, values in options.pop("space").items():
        parameter = full_name(name)
        space[parameter] = _list_or_distribution(name, values)
    cv = make_splitter(options.get("cv", 5), importer)
    options["cv"] = shuffled_folds(cv) if isinstance(cv, int) else cv
    check_scoring(estimator, options.get("scoring", "accuracy"))
    if "n_iter" in options or not all(isinstance(values, list) for values in space.values()):
        return RandomizedSearchCV(estimator, space, **options)
    return GridSearchCV(estimator, space, **options)


def _list_or_distribution(name: str, values: Any) -> Any:
    if isinstance(values, list) and values:
        return values
    if isinstance(values, Mapping) and len(values) == 1:
        kind = next(iter(values))
        if kind not in _DISTRIBUTIONS:
            raise unknown("distribution", kind, _DISTRIBUTIONS)
        ends = values[kind]
        lower_bound = 0 if kind == "loguniform" else -math.inf
        if isinstance(ends, list) and len(ends) == 2 and lower_bound < ends[0] < ends[1]:
            return _DISTRIBUTIONS[kind](*ends)
    raise InputError(
        f"In a search, {name} takes a list of values, or a range from low to high such as "
        f"{{ loguniform = [0.01, 100] }}, not {values!r}."
    )
