"""Any classifier: one fit, as one part."""

import contextlib
from typing import Any

import numpy as np

from ..scoring.prediction import checked_prediction
from .protocol import Evaluated, Problem, seed_global_generators
from .structure import final_step


class PlainFit:
    shares_work = False

    def count_parts(self, classes: int) -> int:
        return 1

    def run(self, problem: Problem, part: int) -> Evaluated:
        (estimator,), (X_train, y_train, X_test, _, rows) = problem.estimators, problem.sample
        known = np.unique(y_train)
        seed_global_generators(problem.random_state)
        start = problem.clock()
        estimator.fit(X_train, y_train)
        labels = estimator.predict(X_test.copy())
        seconds = problem.clock() - start
        probabilities, decisions = response(estimator, "predict_proba", X_test), None
        if problem.needs_decisions(probabilities is not None):
            # An SVC can give a column for each pair, and three classes have three pairs.
            if getattr(final := final_step(estimator), "decision_function_shape", "") == "ovo":
                final.decision_function_shape = "ovr"
            decisions = response(estimator, "decision_function", X_test)
        classes = getattr(estimator, "classes_", known)
        prediction = checked_prediction(rows, known, classes, labels, probabilities, decisions)
        return Evaluated(prediction, seconds)

    def combine(self, problem: Problem, parts: list[Evaluated]) -> list[Evaluated]:
        return parts


def response(estimator: Any, method: str, X: Any) -> Any:
    if hasattr(estimator, method):
        with contextlib.suppress(NotImplementedError):
            return getattr(estimator, method)(X.copy())
    return None
