"""Makes each cell's estimator: a seeded copy of the method, with what its parts need."""

from collections.abc import Collection
from functools import cached_property
from typing import Any

from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline

from ..boosters import library_of, set_booster_threads, unfitted_copy
from ..budget_search import BudgetSearchCV
from ..searches import as_search, is_search
from ..structure import components, has_own_code, is_estimator, is_foreign, members, parameters_of
from ..threads import allowed_threads
from .booster_adapter import BoosterAdapter
from .groups import takes_groups
from .leftovers import add_leftovers_step
from .seeding import seed_parameters, seed_splitters, seeds, unseeded_splitters

_SMALL_CLASS = 10  # training rows, below which an inner fold may be left with one


class EstimatorFactory:
    """A maker of estimators for one method at one point of the grid.

    It looks through the method once, so that a plain one costs each cell no more than its copy.
    `swept` are the parameters that the grid sets, and that get no seed.
    """

    def __init__(self, template: Any, swept: Collection[str]) -> None:
        self._template = template
        self._seed_names = seed_parameters(template, swept)
        self._has_unseeded_splitters = bool(unseeded_splitters(template))
        self._has_boosters = _holds_booster(template, include_sklearn=True)
        self._has_own_code = has_own_code(template)

    @cached_property
    def takes_groups(self) -> bool:
        return takes_groups(self._template)

    def estimator(self, random_state: int, is_all_numbers: bool, smallest_class: int) -> Any:
        """Make the seeded, unfitted estimator for some training rows."""
        estimator = unfitted_copy(self._template)
        if self._seed_names:
            estimator.set_params(**seeds(self._seed_names, random_state))
        if isinstance(estimator, BudgetSearchCV):
            estimator.sequence_seed = random_state
        if self._has_unseeded_splitters:
            seed_splitters(estimator, random_state)
        if self._has_own_code and not is_all_numbers:
            _add_leftovers_steps(estimator)
        if self._has_boosters:
            set_booster_threads(estimator, allowed_threads.get())
            # scikit-learn's own boosting needs no adapter on plain numbers with large classes.
            include_sklearn = not is_all_numbers or smallest_class < _SMALL_CLASS
            estimator = _with_adapters(estimator, include_sklearn)
        return estimator


def _with_adapters(value: Any, include_sklearn: bool) -> Any:
    """Wrap each booster within an estimator, which is changed in place.

    A class of the user's own is not opened, since it may need the booster itself.
    """
    if type(value) in (list, tuple):
        return type(value)(_with_adapters(item, include_sklearn) for item in value)
    if type(value) is dict:
        return {key: _with_adapters(item, include_sklearn) for key, item in value.items()}
    if not is_estimator(value) or isinstance(value, FrozenEstimator):
        return value
    if _is_booster(value, include_sklearn):
        return BoosterAdapter(value)
    is_open = not is_foreign(value) or isinstance(value, Pipeline) or is_search(value)
    if is_open and _holds_booster(value, include_sklearn):
        for name, parameter in parameters_of(value).items():
            setattr(value, name, _with_adapters(parameter, include_sklearn))
    return value


def _holds_booster(estimator: Any, include_sklearn: bool) -> bool:
    return any(_is_booster(part, include_sklearn) for part in components(estimator))


def _is_booster(estimator: Any, include_sklearn: bool) -> bool:
    if library_of(estimator):
        return hasattr(estimator, "predict_proba")  # and so is no regressor
    return include_sklearn and isinstance(estimator, HistGradientBoostingClassifier)


def _add_leftovers_steps(estimator: Any) -> None:
    """Give each Pipeline that ends in a classifier a step for leftovers, where it needs one."""
    if is_search(estimator) and as_search(estimator).swaps_estimators:
        return  # its candidates swap steps, and one of those may take the leftovers itself
    if isinstance(estimator, Pipeline):
        if hasattr(estimator.steps[-1][1], "predict"):
            add_leftovers_step(estimator)
    elif not is_foreign(estimator):
        for member in members(estimator):
            _add_leftovers_steps(member)
