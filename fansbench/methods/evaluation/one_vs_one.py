"""scikit-learn's OneVsOneClassifier: a part for each class pair, and then its own vote."""

from math import comb
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, is_classifier
from sklearn.utils import check_array, get_tags

from ...classifiers.voting import class_pairs
from ...data.containers import take_rows
from ...metrics.prediction import checked_prediction
from ...randomness import global_state, seed_global_generators
from ..boosters import unfitted_copy
from ..groups import fit
from .plain import PlainFit, response
from .protocol import Evaluated, Problem
from .timing import Seconds


class _PairAnswers(ClassifierMixin, BaseEstimator):
    """Stands in for a pair's fitted model, which may be large, or impossible to pickle."""

    def __init__(self, labels: Any, confidence: Any, fitting: Seconds, predicting: Seconds) -> None:
        self.labels = labels
        self.confidence = confidence
        self.fitting = fitting
        self.predicting = predicting

    def predict(self, X: Any) -> Any:
        return self.labels

    def decision_function(self, X: Any) -> Any:
        return self.confidence


class OneVsOne:
    """A part is None where pairs fitted apart would not equal the serial fit, which is then run."""

    shares_work = False

    def count_parts(self, estimator: Any, classes: int) -> int:
        return comb(classes, 2)

    def run(self, problem: Problem, part: int) -> _PairAnswers | None:
        (whole,), (X_train, y_train, X_test, *_) = problem.estimators, problem.sample
        classes = problem.classes
        if (
            len(classes) < 3
            or get_tags(whole).input_tags.pairwise
            or not is_classifier(whole.estimator)
        ):
            return None
        rows = np.flatnonzero(np.isin(y_train, classes[list(class_pairs(len(classes))[part])]))
        groups = None if problem.sample.groups is None else problem.sample.groups[rows]
        seed_global_generators(problem.random_state)
        untouched, start = global_state(), problem.clock()
        pair = fit(unfitted_copy(whole), take_rows(X_train, rows), take_rows(y_train, rows), groups)
        (model,) = pair.estimators_
        fitted = problem.clock()
        X_test = check_array(X_test, accept_sparse=True, ensure_all_finite=False)
        labels = model.predict(X_test.copy())
        confidence = response(model, "decision_function", X_test)
        if confidence is None:
            confidence = model.predict_proba(X_test.copy())[:, 1]
        answers = _PairAnswers(labels, confidence, fitted - start, problem.clock() - fitted)
        # In a serial fit, each pair would go on from the global state that the last one left.
        return answers if global_state() == untouched else None

    def combine(self, problem: Problem, parts: list[Any]) -> list[Evaluated]:
        if not parts or None in parts:
            return [PlainFit().run(problem, 0)]
        (whole,), rows = problem.estimators, problem.sample.test_rows
        classes, unread = problem.classes, np.zeros((len(rows), 1))
        whole.estimators_, whole.classes_, whole.pairwise_indices_ = parts, classes, None
        labels, decisions = whole.predict(unread), whole.decision_function(unread)
        prediction = checked_prediction(rows, classes, classes, labels, None, decisions)
        fitting = sum((pair.fitting for pair in parts), Seconds())
        predicting = sum((pair.predicting for pair in parts), Seconds())
        return [Evaluated(prediction, fitting, predicting)]
