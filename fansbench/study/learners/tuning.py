"""Lets the named `-tuned` methods search within a budget, and choose by any metric."""

import math
import warnings
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ...errors import InputError, whole_number
from ...methods.budget_search import BudgetSearchCV
from ...methods.evaluation.plain import decisions_of, response
from ...metrics.metric import Metric
from ...metrics.prediction import Prediction, checked_prediction
from .learner import Learner
from .spaces import GRIDS, SPACES

BUDGET = "budget"


@dataclass(frozen=True)
class NamedSearch(Learner):
    """A named `-tuned` method. A budget makes a random search of one that has a grid."""

    tunes: str = field(kw_only=True)  # the name of the untuned method

    def parameter(self, name: str) -> str | None:
        return name if name == BUDGET else super().parameter(name)

    def bare_parameter(self, name: str) -> str | None:
        return name if name == BUDGET else None

    def configured(self, parameters: dict[str, Any]) -> Any:
        if BUDGET not in parameters:
            return super().configured(parameters)
        others = dict(parameters)
        budget = others.pop(BUDGET)
        return with_budget(super().configured(others), self.tunes, budget)

    def check(self, label: str, parameters: dict[str, Any]) -> None:
        if BUDGET in parameters:
            self.configured(parameters)


def with_budget(search: Any, tunes: str, budget: Any) -> BudgetSearchCV:
    """Give the search of a `-tuned` method so many candidates."""
    budget = whole_number(BUDGET, budget, 1)
    if isinstance(search, BudgetSearchCV):
        search.budget = budget
        return search
    if search.param_grid != GRIDS[tunes]:
        raise InputError(f"A budget would replace the param_grid of {tunes}-tuned. Give only one.")
    options = {name: getattr(search, name) for name in ("scoring", "cv", "refit", "error_score")}
    return BudgetSearchCV(search.estimator, SPACES[tunes], budget, **options)


class TunedLearner(NamedSearch):
    """A named `-tuned` method whose scoring the study leaves to its primary metric."""


def tuning_parameters(name: str, metric: Metric, positive: Any) -> dict[str, Any]:
    """Give the parameters with which a search tunes for a metric."""
    if name == "accuracy":
        return {}  # it is scikit-learn's default
    # An error that all candidates share would otherwise leave the first one chosen.
    return {"scoring": TuningScorer(name, metric, positive), "error_score": "raise"}


@dataclass(frozen=True, repr=False)
class TuningScorer:
    """A scorer for scikit-learn's searches, which computes a metric as a cell does."""

    name: str
    metric: Metric
    positive: Any  # the study's positive class, or None

    def __repr__(self) -> str:
        return f"<scorer of {self.name}>"

    def __call__(self, model: Any, X: Any, y: Any) -> float:
        """Score a candidate in one inner fold. Higher is better, and NaN ranks last."""
        y = np.asarray(y)
        try:
            prediction = self._predict(model, X, y)
        except ValueError as error:  # as with more neighbours than rows
            warnings.warn(f"A candidate failed. {error}", stacklevel=1)
            return math.nan
        value = self.metric(y, prediction, self.positive)
        if not math.isnan(value):
            return value if self.metric.higher_is_better else -value
        if len(np.unique(y)) < len(prediction.classes):
            warnings.warn(
                f"An inner fold lacks a class, so the search for {self.name} leaves it out.",
                stacklevel=1,
            )
            return 0.0  # the same for all candidates, so the other folds decide
        warnings.warn(f"A candidate has no {self.name} in an inner fold.", stacklevel=1)
        return math.nan

    def _predict(self, model: Any, X: Any, y: Any) -> Prediction:
        probabilities = response(model, "predict_proba", X)
        decisions = None
        if self.metric.needs_decisions(probabilities is not None):
            decisions = decisions_of(model, X)
        classes = np.union1d(model.classes_, y)
        rows = np.arange(len(y))
        return checked_prediction(
            rows, classes, model.classes_, model.predict(X), probabilities, decisions
        )
