"""Holds what fansbench knows about parameter searches.

A search in scikit-learn's style, such as a halving one, works as it is. For one that names things
differently, subclass `Search` and add a line to `ADAPTERS`.
"""

import contextlib
import math
from collections.abc import Iterator, Mapping
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.stats import rankdata
from sklearn.base import clone
from sklearn.metrics import check_scoring
from sklearn.model_selection import ParameterGrid, ParameterSampler
from sklearn.pipeline import Pipeline

from .boosters import unfitted_copy
from .budget_search import Range
from .structure import is_estimator, members, parameters_of

Candidate = dict[str, Any]


class Trial(NamedTuple):
    """A candidate that a search has tried."""

    parameters: Candidate
    score: float  # the mean over the inner folds; higher is better
    is_chosen: bool
    details: Mapping[str, Any] = {}  # further scores, or the round of a halving search


class Search:
    """A view of a search, by the names that scikit-learn gives to its attributes."""

    estimator_parameter = "estimator"
    folds_parameter = "cv"

    def __init__(self, search: Any) -> None:
        self.search = search

    @property
    def estimator(self) -> Any:
        """The estimator that is tuned."""
        return getattr(self.search, self.estimator_parameter)

    @property
    def spaces(self) -> list[Mapping[str, Any]]:
        """The spaces that are searched. Each has a list or a distribution for some parameters."""
        distributions = getattr(self.search, "param_distributions", {})
        space = getattr(self.search, "param_grid", distributions)
        return [space] if isinstance(space, Mapping) else list(space)

    @property
    def chosen(self) -> Candidate:
        """The best candidate, once the search is fitted."""
        chosen = getattr(self.search, "best_params_", None)
        return chosen if isinstance(chosen, dict) else {}

    @property
    def best_model(self) -> Any:
        """The best candidate as fitted to all training rows, or None."""
        return getattr(self.search, "best_estimator_", None)

    def trials(self) -> list[Trial]:
        """List the candidates in the order in which they were tried, once the search is fitted."""
        results = getattr(self.search, "cv_results_", None)
        if not isinstance(results, Mapping):
            return []
        columns = {name: results[name] for name in ("iter", "n_resources") if name in results}
        for name in sorted(results):
            if name.startswith("mean_test_"):
                columns[name.replace("mean_test_", "inner_", 1)] = results[name]
        refit = getattr(self.search, "refit", None)
        scores = columns.pop("inner_score", columns.get(f"inner_{refit}"))
        best = getattr(self.search, "best_index_", None)
        trials = []
        for number, parameters in enumerate(results.get("params", ())):
            score = math.nan if scores is None else float(scores[number])
            details = {name: column[number] for name, column in columns.items()}
            trials.append(Trial(parameters, score, bool(number == best), details))
        return trials

    @property
    def swaps_estimators(self) -> bool:
        """Whether there are estimators among the values that it tries."""
        return len(list(members(self.search))) > 1

    def variants(self) -> Iterator[Any]:
        """Yield an estimator for each choice that may change which input the search can take.

        Those are its first candidate, and each single change that is more than another number.
        """
        for space in self.spaces:
            first = {}
            changes: list[Candidate] = [{}]
            for name, values in space.items():
                choices = _choices_besides_numbers(values)
                if choices:
                    first[name] = choices[0]
                    changes += [{name: choice} for choice in choices[1:]]
            for change in changes:
                with contextlib.suppress(ValueError):  # a misspelt name, which the fit will report
                    parameters = {name: _copy(value) for name, value in (first | change).items()}
                    yield unfitted_copy(self.estimator).set_params(**parameters)


class ListedSearch(Search):
    """A search whose candidates are known before any is fitted, so that they can run apart."""

    def candidates(self) -> Any:
        """Give the candidates, as an iterable that has a length."""
        raise NotImplementedError

    def configured(self, candidate: Candidate) -> Any:
        return clone(self.estimator).set_params(**clone(candidate, safe=False))

    def set_scores(
        self, candidates: list[Candidate], scores: Mapping[str, NDArray[np.float64]], deciding: str
    ) -> None:
        """Choose by the metric `deciding`, and set the attributes that the search's `fit` would.

        Each metric's scores have a row for each candidate, and a column for each fold.
        """
        results: dict[str, Any] = {"params": candidates}
        for metric, table in scores.items():
            for fold, column in enumerate(table.T):
                results[f"split{fold}_test_{metric}"] = column
            means = np.average(table, axis=1)
            losses = np.where(np.isnan(means), np.inf, -means)  # one without a score ranks last
            results[f"mean_test_{metric}"] = means
            results[f"std_test_{metric}"] = table.std(axis=1)
            results[f"rank_test_{metric}"] = rankdata(losses, method="min")
        best = np.argmin(results[f"rank_test_{deciding}"])
        self.search.cv_results_ = results
        self.search.best_index_ = best
        self.search.best_params_ = candidates[best]
        self.search.best_score_ = results[f"mean_test_{deciding}"][best]
        self.search.n_splits_ = scores[deciding].shape[1]
        self.search.multimetric_ = list(scores) != ["score"]
        self.search.scorer_ = check_scoring(self.estimator, self.search.scoring)

    def set_best_model(self, model: Any, seconds: float) -> None:
        self.search.best_estimator_ = model
        self.search.refit_time_ = seconds


class GridSearch(ListedSearch):
    def candidates(self) -> Any:
        return ParameterGrid(self.spaces)


class RandomSearch(ListedSearch):
    def candidates(self) -> Any:
        random_state = clone(self.search.random_state, safe=False)
        return ParameterSampler(self.spaces, self.search.n_iter, random_state=random_state)


class BudgetSearch(ListedSearch):
    @property
    def spaces(self) -> list[Mapping[str, Any]]:
        return [self.search.space]

    def candidates(self) -> Any:
        return self.search.candidates()


class OptunaSearch(Search):
    @property
    def spaces(self) -> list[Mapping[str, Any]]:
        space: dict[str, Any] = {}
        for name, values in self.search.param_distributions.items():
            if hasattr(values, "low"):
                space[name] = Range(values.low, values.high, values.log)
            else:
                space[name] = getattr(values, "choices", ())
        return [space]

    def trials(self) -> list[Trial]:
        trials = []
        for trial in self.search.trials_:
            score = math.nan if trial.value is None else trial.value
            trials.append(Trial(trial.params, score, trial.number == self.search.best_index_))
        return trials


# By package and class, so that no library is imported. A subclass may do anything, so it is not
# covered by the line of its base.
ADAPTERS: dict[str, type[Search]] = {
    "sklearn.GridSearchCV": GridSearch,
    "sklearn.RandomizedSearchCV": RandomSearch,
    "fansbench.BudgetSearchCV": BudgetSearch,
    "optuna_integration.OptunaSearchCV": OptunaSearch,
}


def is_search(estimator: Any) -> bool:
    """Say whether an estimator has an adapter, or the parameters of scikit-learn's searches."""
    if _name_of(type(estimator)) in ADAPTERS:
        return True
    return {"estimator", "refit"} <= parameters_of(estimator).keys()


def has_known_spaces(estimator: Any) -> bool:
    """Say whether it is a search whose class, or a base of it, has an adapter."""
    return any(_name_of(base) in ADAPTERS for base in type(estimator).__mro__)


def as_search(estimator: Any) -> Search:
    """Give the adapter of a search. Any other estimator reads as one that has chosen nothing."""
    adapter = ADAPTERS.get(_name_of(type(estimator)), Search)
    return adapter(estimator)


def fitted_searches(fitted: Any, prefix: str = "") -> Iterator[tuple[str, Search]]:
    """Yield a fitted search, or those among a Pipeline's steps, with the prefix of its names."""
    if isinstance(fitted, Pipeline):
        for name, step in fitted.steps:
            yield from fitted_searches(step, f"{prefix}{name}__")
    elif as_search(fitted).chosen:
        yield prefix, as_search(fitted)


def chosen_parameters(fitted: Any) -> Candidate:
    """Give what a fitted search chose, also as a step of a Pipeline."""
    chosen = {}
    for prefix, search in fitted_searches(fitted):
        for name, value in search.chosen.items():
            chosen[prefix + name] = value
    return chosen


def without_searches(fitted: Any) -> Any:
    """Put a fitted search's best model in its place, also as the last step of a Pipeline."""
    best_model = as_search(fitted).best_model
    if best_model is not None:
        fitted = best_model
    if not isinstance(fitted, Pipeline):
        return fitted
    name, last_step = fitted.steps[-1]
    return Pipeline([*fitted.steps[:-1], (name, without_searches(last_step))])


def _name_of(kind: type) -> str:
    package = str(kind.__module__).partition(".")[0]
    return f"{package}.{kind.__name__}"


def _choices_besides_numbers(values: Any) -> list[Any]:
    if not isinstance(values, list | tuple):
        return []
    return [value for value in values if isinstance(value, bool) or not isinstance(value, Real)]


def _copy(value: Any) -> Any:
    return unfitted_copy(value) if is_estimator(value) else value
