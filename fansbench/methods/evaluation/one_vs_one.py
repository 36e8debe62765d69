"""Evaluates scikit-learn's OneVsOneClassifier: a part for each class pair, and then its vote."""

from dataclasses import dataclass
from math import comb
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, is_classifier
from sklearn.utils import check_array, get_tags

from ...classifiers.common.voting import class_pairs
from ...data.containers import take_rows
from ...metrics.prediction import checked_prediction
from ...randomness import global_state, seed_global_generators
from ..boosters import unfitted_copy
from ..preparation.groups import fit
from .plain import fit_and_predict, response
from .protocol import FitResult, Problem
from .timing import Seconds


@dataclass(eq=False)
class _PairAnswers(ClassifierMixin, BaseEstimator):
    """A stand-in for a pair's fitted model, which may be large, or impossible to pickle."""

    labels: Any
    confidence: Any
    fitting: Seconds
    predicting: Seconds

    def predict(self, X: Any) -> Any:
        return self.labels

    def decision_function(self, X: Any) -> Any:
        return self.confidence


class OneVsOne:
    """The evaluation of a OneVsOneClassifier.

    A part is None where pairs fitted apart would not equal the serial fit, which is then run.
    """

    shares_work = False
    runs_parts_in_threads = False

    def count_parts(self, estimator: Any, classes: int) -> int:
        return comb(classes, 2)

    def run(self, problem: Problem, part: int) -> _PairAnswers | None:
        voter = problem.estimator
        sample = problem.sample
        if (
            len(problem.classes) < 3
            or get_tags(voter).input_tags.pairwise
            or not is_classifier(voter.estimator)
        ):
            return None
        pair = class_pairs(len(problem.classes))[part]
        rows = np.flatnonzero(np.isin(sample.y_train, problem.classes[list(pair)]))
        groups = None if sample.groups is None else sample.groups[rows]

        seed_global_generators(problem.random_state)
        state_before = global_state()
        start = problem.clock()
        X = take_rows(sample.X_train, rows)
        y = take_rows(sample.y_train, rows)
        (model,) = fit(unfitted_copy(voter), X, y, groups).estimators_
        fitted = problem.clock()

        X_test = check_array(sample.X_test, accept_sparse=True, ensure_all_finite=False)
        labels = model.predict(X_test.copy())
        confidence = response(model, "decision_function", X_test)
        if confidence is None:
            confidence = model.predict_proba(X_test.copy())[:, 1]
        predicted = problem.clock()
        if global_state() != state_before:
            return None  # in a serial fit, each pair would go on from the state of the last one
        return _PairAnswers(labels, confidence, fitted - start, predicted - fitted)

    def combine(self, problem: Problem, parts: list[Any]) -> list[FitResult]:
        if not parts or None in parts:
            return [fit_and_predict(problem)]
        classes = problem.classes
        voter = problem.estimator
        voter.estimators_ = parts
        voter.classes_ = classes
        voter.pairwise_indices_ = None

        rows = problem.sample.test_rows
        placeholder = np.zeros((len(rows), 1))  # the stand-ins do not read X
        labels = voter.predict(placeholder)
        decisions = voter.decision_function(placeholder)
        prediction = checked_prediction(rows, classes, classes, labels, None, decisions)
        fitting = sum((pair.fitting for pair in parts), Seconds())
        predicting = sum((pair.predicting for pair in parts), Seconds())
        return [FitResult(prediction, fitting, predicting)]
