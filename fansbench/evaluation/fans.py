"""Our own classifiers: a part for each class pair, and then the vote."""

from math import comb
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from scipy.special import expit
from sklearn.utils import check_array

from ..classifiers.base import checked_parameters
from ..classifiers.boosted.coding import as_table
from ..classifiers.boosted.problem import BoostingProblem
from ..classifiers.joint import PairResult, predict_pair
from ..classifiers.validation import encode_classes
from ..classifiers.voting import class_pairs, class_probabilities
from ..scoring.prediction import Prediction
from .protocol import Evaluated, Problem


class _ByPair:
    """A part gives a result for each estimator."""

    def count_parts(self, estimator: Any, classes: int) -> int:
        return comb(classes, 2)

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


class SharedFans(_ByPair):
    """The paper's methods share halves and densities."""

    shares_work = True

    def run(self, problem: Problem, part: int) -> list[PairResult]:
        sample = problem.sample
        X, X_test = (check_array(X, dtype=np.float64) for X in (sample.X_train, sample.X_test))
        classes, codes = encode_classes(sample.y_train)
        parameters = [checked_parameters(each) for each in problem.estimators]
        return predict_pair(X, codes, X_test, class_pairs(len(classes))[part], parameters)


class BoostedPairs(_ByPair):
    shares_work = False

    def __init__(self) -> None:
        self._coded: WeakKeyDictionary[Any, Any] = WeakKeyDictionary()  # for the parts of one task

    def run(self, problem: Problem, part: int) -> list[PairResult]:
        (estimator,), sample, clock = problem.estimators, problem.sample, problem.clock
        if estimator not in self._coded:
            start = clock()
            boosting = BoostingProblem(estimator, sample.X_train, sample.y_train)
            coded = clock()
            codes = boosting.coding(as_table(sample.X_test))
            self._coded[estimator] = boosting, codes, np.array([coded - start, clock() - coded])
        boosting, codes, coding_seconds = self._coded[estimator]
        pairs, start = class_pairs(len(boosting.classes)), clock()
        model, fitted = boosting.fit(pairs[part]), clock()
        chances = expit(model.log_odds(codes))
        # A direct fit codes the rows once, however many tasks do so here.
        fitting, predicting = coding_seconds / len(pairs) + [fitted - start, clock() - fitted]
        return [PairResult(chances, len(model.sizes), float(fitting), float(predicting), set())]
