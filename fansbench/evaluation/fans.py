"""The paper's methods: a part for each class pair, in which they share halves and densities."""

from math import comb
from typing import Any

import numpy as np
from sklearn.utils import check_array

from ..classifiers.base import checked_parameters
from ..classifiers.joint import PairResult, predict_pair
from ..classifiers.validation import encode_classes
from ..classifiers.voting import class_pairs, class_probabilities
from ..scoring.prediction import Prediction
from .protocol import Evaluated, Problem


class SharedFans:
    shares_work = True

    def count_parts(self, estimator: Any, classes: int) -> int:
        return comb(classes, 2)

    def run(self, problem: Problem, part: int) -> list[PairResult]:
        sample = problem.sample
        X, X_test = (check_array(X, dtype=np.float64) for X in (sample.X_train, sample.X_test))
        classes, codes = encode_classes(sample.y_train)
        parameters = [checked_parameters(each) for each in problem.estimators]
        return predict_pair(X, codes, X_test, class_pairs(len(classes))[part], parameters)

    def combine(self, problem: Problem, parts: list[list[PairResult]]) -> list[Evaluated]:
        classes, evaluated = encode_classes(problem.sample.y_train)[0], []
        for results in zip(*parts, strict=True):
            pairwise, selected, fitting, predicting, warned = zip(*results, strict=True)
            chances = class_probabilities(np.array(pairwise), len(classes))
            prediction = Prediction(
                problem.sample.test_rows, classes, chances.argmax(axis=1), chances
            )
            costs = sum(fitting), sum(predicting), None, sum(selected) / len(selected)
            evaluated.append(Evaluated(prediction, *costs, frozenset().union(*warned)))
        return evaluated
