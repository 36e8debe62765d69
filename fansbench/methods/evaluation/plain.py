"""Evaluates any classifier: one fit, and then its predictions."""

import contextlib
from copy import deepcopy
from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline

from ...catch_warnings import caught_warnings
from ...metrics.prediction import checked_prediction
from ...randomness import seed_global_generators
from ..preparation.groups import fit
from ..searches import as_search
from .protocol import FitResult, Problem
from .timing import Seconds


class PlainFit:
    """The evaluation that has a single part."""

    shares_work = False
    runs_parts_in_threads = False

    def count_parts(self, estimator: Any, classes: int) -> int:
        return 1

    def run(self, problem: Problem, part: int) -> FitResult:
        return fit_and_predict(problem)

    def combine(self, problem: Problem, parts: list[FitResult]) -> list[FitResult]:
        return parts


def fit_and_predict(problem: Problem) -> FitResult:
    """Fit the estimator to the training rows, and predict the test rows."""
    sample = problem.sample
    seed_global_generators(problem.random_state)
    start = problem.clock()
    model = fit(problem.estimator, sample.X_train, sample.y_train, sample.groups)
    fitting = problem.clock() - start
    return predict(model, problem, fitting)


def predict(model: Any, problem: Problem, fitting: Seconds) -> FitResult:
    """Ask a fitted model for classes, probabilities and decision values, and check them."""
    X = problem.sample.X_test
    rows = problem.sample.test_rows

    X_copy = deepcopy(X)  # the model may write to its input
    start = problem.clock()
    labels = model.predict(X_copy)
    predicting = problem.clock() - start

    probabilities = response(model, "predict_proba", X)
    decisions = None
    if problem.needs_decisions(probabilities is not None):
        decisions = decisions_of(model, X)
    elif problem.keeps_prediction and hasattr(model, "decision_function"):
        # A later metric may want them. None does yet, so a failure does not fail the cell.
        with contextlib.suppress(Exception), caught_warnings():
            decisions = np.asarray(decisions_of(model, X), float).reshape(len(rows), -1)

    # A frozen model may know a class that these training rows lack.
    model_classes = getattr(model, "classes_", problem.classes)
    prediction = checked_prediction(
        rows, problem.all_classes, model_classes, labels, probabilities, decisions
    )
    return FitResult(prediction, fitting, predicting, model)


def response(model: Any, method: str, X: Any) -> Any:
    """Call a method of the model on a copy of X. Give None if it has no such method."""
    if hasattr(model, method):
        with contextlib.suppress(NotImplementedError):
            return getattr(model, method)(deepcopy(X))
    return None


def decisions_of(model: Any, X: Any) -> Any:
    # An SVC can give a column for each pair. Three classes have three pairs, so no shape tells.
    final = _final_step(model)
    if getattr(final, "decision_function_shape", "") == "ovo":
        final.decision_function_shape = "ovr"
    return response(model, "decision_function", X)


def _final_step(model: Any) -> Any:
    """Find the estimator whose decisions a fitted Pipeline, search or stack hands on."""
    if isinstance(model, Pipeline):
        return _final_step(model[-1])
    for inner in (
        as_search(model).best_model,
        getattr(model, "final_estimator_", None),
        getattr(model, "estimator_", None),
    ):
        if hasattr(inner, "decision_function"):
            return _final_step(inner)
    return model
