"""Computes the cells of a unit. It knows nothing of Dask, so `replay` runs it too."""

import contextlib
import time
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numpy as np

from ...classifiers.estimators import AODEFANSClassifier
from ...classifiers.joint import PairResult, predict_pair
from ...classifiers.validation import encode_classes
from ...classifiers.voting import class_pairs, class_probabilities
from ...study.cells import Draw, Setting
from ...study.metrics import Metric, Prediction, score

Values = dict[str, float]
PairResults = dict[int, list[PairResult]]  # by the pair's position, a result for each setting


@cache
def warm_up() -> None:
    """Compile or load every kernel, so that no cell's time includes it."""
    X, y = np.random.default_rng(0).normal(size=(16, 3)), np.arange(16) % 2
    for algorithm in ("exact", "binned"):
        for pairing in ("average", "spode"):
            AODEFANSClassifier(1, pairing=pairing, algorithm=algorithm, random_state=0).fit(X, y)


def fit_pairs(settings: Sequence[Setting], draw: Draw, which: slice) -> PairResults:
    X, y, X_test = draw.sample[:3]
    classes, codes = encode_classes(y)
    classifiers = [each.estimator(draw.random_state)._settings() for each in settings]
    pairs = list(enumerate(class_pairs(len(classes))))[which]
    return {index: predict_pair(X, codes, X_test, pair, classifiers) for index, pair in pairs}


def vote(pairs: PairResults, draw: Draw, metrics: dict[str, Metric]) -> list[Values]:
    classes, cells = np.unique(draw.sample.y_train), []
    for results in zip(*(pairs[index] for index in sorted(pairs)), strict=True):
        pairwise, selected, seconds = zip(*results, strict=True)
        chances = class_probabilities(np.array(pairwise), len(classes))
        prediction = Prediction(classes[chances.argmax(axis=1)], classes, chances)
        costs = {"seconds": sum(seconds), "n_selected": sum(selected) / len(selected)}
        cells.append(score(draw.sample.y_test, prediction, metrics) | costs)
    return cells


def fit_alone(
    setting: Setting,
    draw: Draw,
    metrics: dict[str, Metric],
    clock: Callable[[], float] = time.process_time,
) -> Values:
    X_train, y_train, X_test, y_test, estimator = setting.cell(draw)
    np.random.seed(draw.random_state)  # for what has no random_state, such as a shuffling splitter
    start = clock()
    estimator.fit(X_train, y_train)
    labels = np.asarray(estimator.predict(X_test.copy()))
    seconds = clock() - start
    known = np.unique(draw.sample.y_train)
    classes = np.asarray(getattr(estimator, "classes_", known))
    if not set(classes.tolist()) <= set(known.tolist()):
        raise ValueError(f"classes_ is {classes.tolist()}, but the data has {known.tolist()}.")
    chances = _optional(estimator, "predict_proba", X_test)
    ranks = chances is None and metrics
    decisions = _optional(estimator, "decision_function", X_test) if ranks else None
    prediction = Prediction(labels, classes, chances, decisions)
    return score(y_test, prediction, metrics) | {"seconds": seconds, "n_selected": np.nan}


def _optional(estimator: Any, method: str, X: Any) -> Any:
    if hasattr(estimator, method):
        with contextlib.suppress(NotImplementedError):
            return np.asarray(getattr(estimator, method)(X), float)
    return None
