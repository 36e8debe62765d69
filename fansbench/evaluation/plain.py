"""Any classifier: one fit, as one part."""

import contextlib
from typing import Any

import numpy as np

from ..randomness import seed_global_generators
from ..scoring.prediction import checked_prediction
from ..warning_net import caught_warnings
from .protocol import Evaluated, Problem
from .rare import fit_coping
from .structure import final_step


class PlainFit:
    shares_work = False

    def count_parts(self, estimator: Any, classes: int) -> int:
        return 1

    def run(self, problem: Problem, part: int) -> Evaluated:
        seed_global_generators(problem.random_state)
        start = problem.clock()
        model = fit_coping(problem.estimators[0], problem)
        return predict(model, problem, problem.clock() - start)

    def combine(self, problem: Problem, parts: list[Evaluated]) -> list[Evaluated]:
        return parts


def predict(model: Any, problem: Problem, fit_seconds: float) -> Evaluated:
    X, start = problem.sample.X_test, problem.clock()
    labels = model.predict(X.copy())
    seconds = problem.clock() - start
    probabilities, decisions = response(model, "predict_proba", X), None
    if problem.needs_decisions(probabilities is not None):
        decisions = _decisions(model, X)
    elif problem.keeps and hasattr(model, "decision_function"):
        with contextlib.suppress(Exception), caught_warnings():  # no metric asks, so no failure
            decisions = np.asarray(_decisions(model, X), float).reshape(len(X), -1)
    known = problem.classes
    classes, rows = getattr(model, "classes_", known), problem.sample.test_rows
    prediction = checked_prediction(rows, known, classes, labels, probabilities, decisions)
    return Evaluated(prediction, fit_seconds, seconds, model)


def _decisions(model: Any, X: Any) -> Any:
    # An SVC can give a column for each pair, and three classes have three pairs.
    if getattr(final := final_step(model), "decision_function_shape", "") == "ovo":
        final.decision_function_shape = "ovr"
    return response(model, "decision_function", X)


def response(estimator: Any, method: str, X: Any) -> Any:
    if hasattr(estimator, method):
        with contextlib.suppress(NotImplementedError):
            return getattr(estimator, method)(X.copy())
    return None
