"""Any classifier: one fit, as one part."""

import contextlib
from copy import deepcopy
from typing import Any

import numpy as np

from ...catch_warnings import caught_warnings
from ...metrics.prediction import checked_prediction
from ...randomness import seed_global_generators
from ..groups import fit
from ..structure import final_step
from .protocol import Evaluated, Problem
from .timing import Seconds


class PlainFit:
    shares_work = False

    def count_parts(self, estimator: Any, classes: int) -> int:
        return 1

    def run(self, problem: Problem, part: int) -> Evaluated:
        sample = problem.sample
        seed_global_generators(problem.random_state)
        start = problem.clock()
        model = fit(problem.estimators[0], sample.X_train, sample.y_train, sample.groups)
        return predict(model, problem, problem.clock() - start)

    def combine(self, problem: Problem, parts: list[Evaluated]) -> list[Evaluated]:
        return parts


def predict(model: Any, problem: Problem, fitting: Seconds) -> Evaluated:
    X = problem.sample.X_test
    rows = problem.sample.test_rows
    own_copy = deepcopy(X)
    start = problem.clock()
    labels = model.predict(own_copy)
    predicting = problem.clock() - start
    probabilities = response(model, "predict_proba", X)
    decisions = None
    if problem.needs_decisions(probabilities is not None):
        decisions = _decisions(model, X)
    elif problem.keeps and hasattr(model, "decision_function"):
        with contextlib.suppress(Exception), caught_warnings():  # no metric asks, so no failure
            decisions = np.asarray(_decisions(model, X), float).reshape(len(rows), -1)
    classes = getattr(model, "classes_", problem.classes)
    # A frozen model may know a class that these training rows lack.
    known = problem.all_classes
    prediction = checked_prediction(rows, known, classes, labels, probabilities, decisions)
    return Evaluated(prediction, fitting, predicting, model)


def _decisions(model: Any, X: Any) -> Any:
    # An SVC can give a column for each pair, and three classes have three pairs.
    if getattr(final := final_step(model), "decision_function_shape", "") == "ovo":
        final.decision_function_shape = "ovr"
    return response(model, "decision_function", X)


def response(estimator: Any, method: str, X: Any) -> Any:
    if hasattr(estimator, method):
        with contextlib.suppress(NotImplementedError):
            return getattr(estimator, method)(deepcopy(X))
    return None
