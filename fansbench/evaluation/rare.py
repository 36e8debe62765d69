"""Lets methods cope with classes of very few training rows."""

import contextlib
import warnings
from typing import Any

import numpy as np
from sklearn.dummy import DummyClassifier
from sklearn.pipeline import Pipeline

from ..data.classes import RARE
from ..labels import NO_CHANCE
from ..randomness import seed_global_generators
from ..scoring.prediction import Prediction
from .boosters import unfitted_copy
from .protocol import Evaluated, Problem

# What methods ask of each class: two rows for a variance, or one for each of 3 or 5 inner folds.
_NEEDS = (2, 3, 5)


def has_rare_classes(problem: Problem) -> bool:
    return bool(problem.counts.min() < _NEEDS[-1])


def fit_coping(estimator: Any, problem: Problem) -> Any:
    """The fitted model. If the fit fails, it is tried without the rarest classes."""
    (X, y, *_), counts = problem.sample, problem.counts
    if not has_rare_classes(problem):
        estimator.fit(X, y)
        return estimator
    unfitted, sizes = unfitted_copy(estimator), counts[np.searchsorted(problem.classes, y)]
    try:
        return _fitted(estimator, X.copy(), y.copy())
    except MemoryError:
        raise
    except Exception as error:
        for least in (n for n in _NEEDS if counts.min() < n):
            # Predicting the one class that is left could hide any fault, so it is for few cases.
            is_last = np.sum(counts >= least) == 1 and least <= RARE
            with contextlib.suppress(Exception):
                seed_global_generators(problem.random_state)
                model = DummyClassifier() if is_last else unfitted_copy(unfitted)
                model = _fitted(model, X[sizes >= least], y[sizes >= least])
                warnings.warn(
                    f"{type(estimator).__name__} failed on the classes of under {least} training "
                    f"rows ({type(error).__name__}). They were left out, and get {NO_CHANCE}.",
                    stacklevel=1,
                )
                return model
        raise


def _fitted(estimator: Any, X: Any, y: Any) -> Any:
    estimator.fit(X, y)
    last = estimator[-1] if isinstance(estimator, Pipeline) else estimator
    if hasattr(last, "best_params_") and np.isnan(getattr(last, "best_score_", 0.0)):
        raise ValueError("The search could score no candidate, and so would take the first.")
    return estimator


class OneClass:
    """For training rows of a single class, which most methods refuse, and all would predict."""

    shares_work = True

    def count_parts(self, estimator: Any, classes: int) -> int:
        return 0

    def run(self, problem: Problem, part: int) -> None:
        raise NotImplementedError

    def combine(self, problem: Problem, parts: list[None]) -> list[Evaluated]:
        rows, evaluated = problem.sample.test_rows, []
        for estimator in problem.estimators:
            scores = [
                np.ones((len(rows), 1)) if hasattr(estimator, method) else None
                for method in ("predict_proba", "decision_function")
            ]
            prediction = Prediction(rows, problem.classes, np.zeros(len(rows), np.intp), *scores)
            warned = frozenset(["The training rows are all of one class, which is predicted."])
            evaluated.append(Evaluated(prediction, 0.0, 0.0, warnings=warned))
        return evaluated
