"""Our own classifiers: a part for each class pair, and then the vote."""

from math import comb
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit
from sklearn.utils import check_array

from ...classifiers.base import checked_parameters
from ...classifiers.boosted.coding import as_table
from ...classifiers.boosted.problem import BoostingProblem
from ...classifiers.joint import predict_pair
from ...classifiers.validation import encode_classes
from ...classifiers.voting import class_pairs, class_probabilities
from ...metrics.prediction import Prediction
from .protocol import Evaluated, Problem
from .timing import Seconds, thread_clock


class _PairOutcome(NamedTuple):
    probability: NDArray[np.float64]  # of the pair's second class
    selected: float
    fitting: Seconds
    predicting: Seconds
    warnings: set[str]


class _ByPair:
    """A part gives a result for each estimator."""

    def count_parts(self, estimator: Any, classes: int) -> int:
        return comb(classes, 2)

    def combine(self, problem: Problem, parts: list[list[_PairOutcome]]) -> list[Evaluated]:
        classes, evaluated = encode_classes(problem.sample.y_train)[0], []
        for results in zip(*parts, strict=True):
            pairwise, selected, fitting, predicting, warned = zip(*results, strict=True)
            chances = class_probabilities(np.array(pairwise), len(classes))
            prediction = Prediction(
                problem.sample.test_rows, classes, chances.argmax(axis=1), chances
            )
            costs = sum(fitting, Seconds()), sum(predicting, Seconds())
            n_selected = sum(selected) / len(selected)
            warnings = frozenset().union(*warned)
            evaluated.append(Evaluated(prediction, *costs, None, n_selected, warnings))
        return evaluated


class SharedFans(_ByPair):
    """The paper's methods share halves and densities."""

    shares_work = True

    def run(self, problem: Problem, part: int) -> list[_PairOutcome]:
        sample = problem.sample
        X, X_test = (check_array(X, dtype=np.float64) for X in (sample.X_train, sample.X_test))
        classes, codes = encode_classes(sample.y_train)
        parameters = [checked_parameters(each) for each in problem.estimators]
        pair = class_pairs(len(classes))[part]
        start = thread_clock()
        results = predict_pair(X, codes, X_test, pair, parameters, sample.groups)
        spent = thread_clock() - start
        # Each method's share of the wall time is its share of the CPU time.
        per_cpu_second = Seconds(1.0, spent.wall / spent.cpu if spent.cpu else 1.0)
        return [
            _PairOutcome(
                result.probability,
                result.selected,
                per_cpu_second * result.fit_seconds,
                per_cpu_second * result.predict_seconds,
                result.warnings,
            )
            for result in results
        ]


class BoostedPairs(_ByPair):
    shares_work = False

    def __init__(self) -> None:
        self._coded: WeakKeyDictionary[Any, Any] = WeakKeyDictionary()  # for the parts of one task

    def run(self, problem: Problem, part: int) -> list[_PairOutcome]:
        (estimator,), sample, clock = problem.estimators, problem.sample, problem.clock
        if estimator not in self._coded:
            start = clock()
            boosting = BoostingProblem(
                estimator, sample.X_train, sample.y_train, groups=sample.groups
            )
            coded = clock()
            codes = boosting.coding(as_table(sample.X_test))
            self._coded[estimator] = boosting, codes, coded - start, clock() - coded
        boosting, codes, coding_train, coding_test = self._coded[estimator]
        pairs = class_pairs(len(boosting.classes))
        start = clock()
        model = boosting.fit(pairs[part])
        fitted = clock()
        probability = expit(model.log_odds(codes))
        # A direct fit codes the rows once, however many tasks do so here.
        share = 1 / len(pairs)
        fitting = fitted - start + coding_train * share
        predicting = clock() - fitted + coding_test * share
        return [_PairOutcome(probability, len(model.sizes), fitting, predicting, set())]
