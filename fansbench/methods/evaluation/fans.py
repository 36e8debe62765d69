"""Evaluates our own classifiers: a part for each class pair, and then the vote."""

import threading
from collections.abc import Callable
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
from ...classifiers.common.validation import encode_classes
from ...classifiers.common.voting import class_pairs, class_probabilities
from ...classifiers.joint import predict_pair
from ...data.splits import Rows
from ...metrics.prediction import Prediction
from ..threads import allowed_threads
from .protocol import FitResult, Problem
from .timing import Seconds, thread_clock


class _PairOutcome(NamedTuple):
    probability: NDArray[np.float64]  # of the pair's second class
    selected: float
    fitting: Seconds
    predicting: Seconds
    warnings: set[str]


class _CodedRows(NamedTuple):
    training: BoostingProblem
    test: Any
    training_seconds: Seconds
    test_seconds: Seconds


class _ByPair:
    """An evaluation whose parts are class pairs. Each gives an outcome for every estimator."""

    def count_parts(self, estimator: Any, classes: int) -> int:
        return comb(classes, 2)

    def combine(self, problem: Problem, parts: list[list[_PairOutcome]]) -> list[FitResult]:
        classes, _ = encode_classes(problem.sample.y_train)
        by_estimator = zip(*parts, strict=True)
        return [_vote(pairs, classes, problem.sample.test_rows) for pairs in by_estimator]


def _vote(pairs: tuple[_PairOutcome, ...], classes: NDArray[Any], rows: Rows) -> FitResult:
    pairwise = np.array([pair.probability for pair in pairs])
    probabilities = class_probabilities(pairwise, len(classes))
    return FitResult(
        Prediction(rows, classes, probabilities.argmax(axis=1), probabilities),
        fitting=sum((pair.fitting for pair in pairs), Seconds()),
        predicting=sum((pair.predicting for pair in pairs), Seconds()),
        n_selected=sum(pair.selected for pair in pairs) / len(pairs),
        warnings=frozenset().union(*(pair.warnings for pair in pairs)),
    )


class SharedFans(_ByPair):
    """The evaluation of the paper's methods, which share their halves and densities."""

    shares_work = True
    runs_parts_in_threads = False  # a pair's splits take them

    def run(self, problem: Problem, part: int) -> list[_PairOutcome]:
        sample = problem.sample
        X_train = check_array(sample.X_train, dtype=np.float64)
        X_test = check_array(sample.X_test, dtype=np.float64)
        classes, codes = encode_classes(sample.y_train)
        parameters = [checked_parameters(estimator) for estimator in problem.estimators]
        pair = class_pairs(len(classes))[part]
        start = problem.clock()
        results = predict_pair(X_train, codes, X_test, pair, parameters, sample.groups)
        spent = problem.clock() - start
        # Each method's share of the wall time is its share of the CPU time.
        per_cpu_second = Seconds(cpu=1.0, wall=spent.wall / spent.cpu if spent.cpu else 1.0)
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
    """The evaluation of BoostedFANS."""

    shares_work = False
    runs_parts_in_threads = True

    def __init__(self) -> None:
        # By estimator, so that the parts of one task code the rows once.
        self._coded: WeakKeyDictionary[Any, _CodedRows] = WeakKeyDictionary()
        self._coding_lock = threading.Lock()

    def run(self, problem: Problem, part: int) -> list[_PairOutcome]:
        with self._coding_lock:
            if problem.estimator not in self._coded:
                self._coded[problem.estimator] = _code_rows(problem)
        coded = self._coded[problem.estimator]
        pairs = class_pairs(len(coded.training.classes))
        clock = _clock(problem)
        start = clock()
        model = coded.training.fit(pairs[part])
        fitted = clock()
        probability = expit(model.log_odds(coded.test))
        predicted = clock()
        # A direct fit codes the rows once, however many tasks do so here.
        share = 1 / len(pairs)
        fitting = fitted - start + coded.training_seconds * share
        predicting = predicted - fitted + coded.test_seconds * share
        n_terms = int(np.count_nonzero(model.sizes))
        return [_PairOutcome(probability, n_terms, fitting, predicting, set())]


def _clock(problem: Problem) -> Callable[[], Seconds]:
    """Time a lone pair with all the threads that it has, and one of several by its own."""
    return problem.clock if allowed_threads.get() > 1 else thread_clock


def _code_rows(problem: Problem) -> _CodedRows:
    sample = problem.sample
    clock = _clock(problem)
    start = clock()
    training = BoostingProblem(
        problem.estimator,
        sample.X_train,
        sample.y_train,
        None,
        sample.groups,
        allowed_threads.get(),
    )
    halfway = clock()
    test = training.coding(as_table(sample.X_test))
    return _CodedRows(training, test, halfway - start, clock() - halfway)
