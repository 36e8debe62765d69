"""How often `compare` finds a difference between two methods that are equally good.

Both methods are one learner. Each gets its own five of ten features, which all tell as much.
"""

import warnings
from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import expit
from scipy.stats import rankdata
from sklearn.base import BaseEstimator, ClassifierMixin
from tools import Row

import fansbench
from fansbench.execution.clusters.local import local_cluster

TRIALS, ROWS, GROUP_ROWS = 1000, 200, 8


class _Learner(ClassifierMixin, BaseEstimator):
    """The nearest class mean, which is stable, or the nearest neighbour, which is not."""

    def __init__(self, start: int = 0, stable: bool = True) -> None:
        self.start, self.stable = start, stable

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        self.classes_ = np.arange(2)
        own = [X[y == label, self.start : self.start + 5] for label in self.classes_]
        self.points_ = [each.mean(axis=0, keepdims=True) if self.stable else each for each in own]
        return self

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        far = [cdist(X[:, self.start : self.start + 5], each).min(axis=1) for each in self.points_]
        return expit(np.c_[far[1] - far[0], far[0] - far[1]])

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.predict_proba(X).argmax(axis=1)


def _auc(y: np.ndarray, score: np.ndarray) -> float:
    """From ranks: scikit-learn's is too slow for a million resamples."""
    return float((rankdata(score)[y == 1].mean() - (y.sum() + 1) / 2) / (len(y) - y.sum()))


def _draw(rng: np.random.Generator, grouped: bool, first_group: int = 0) -> tuple[Any, Any, Any]:
    """A group has one class, and its rows share half of their variance."""
    groups = np.arange(ROWS) // (GROUP_ROWS if grouped else 1)
    y = rng.integers(2, size=ROWS)[groups]
    noise = (rng.normal(size=(ROWS, 10)) + rng.normal(size=(ROWS, 10))[groups]) / np.sqrt(2)
    return noise + 0.6 * y[:, None], y, groups + first_group if grouped else None


def _source(fresh: bool = False, grouped: bool = False, test: str = "") -> Any:
    """With test="mirrored" the two fitted models are equally good, and not only on average."""

    def source(rng: np.random.Generator, trial: int) -> fansbench.Data:
        rng = rng if fresh else np.random.default_rng(trial)
        X, y, groups = _draw(rng, grouped)
        X = np.tile(X[:, :5], 2) if test == "mirrored" else X
        return fansbench.Data(X, y, groups=groups, test=_draw(rng, grouped, ROWS) if test else None)

    return source


_ONCE, _AUC = {"repetitions": 1}, {"repetitions": 1, "metrics": {"auc": _auc}}
DESIGNS: dict[str, tuple[dict[str, Any], dict[str, Any]]] = {
    "fresh data, 10 repetitions": ({"fresh": True}, {"repetitions": 10}),
    "10 hold-outs": ({}, {"repetitions": 10}),
    "100 hold-outs": ({}, {"repetitions": 100}),
    "30 hold-outs of groups": ({"grouped": True}, {"repetitions": 30}),
    "5 folds": ({}, {"cv": 5}),
    "10 folds": ({}, {"cv": 10}),
    "10 folds, 10 repetitions": ({}, {"cv": 10, "repetitions": 10}),
    "5 folds of groups": ({"grouped": True}, {"cv": 5}),
    "5 folds of groups, 10 repetitions": ({"grouped": True}, {"cv": 5, "repetitions": 10}),
    "test set, equal models": ({"test": "mirrored"}, _ONCE),
    "test set, equal models, AUC": ({"test": "mirrored"}, _AUC),
    "test set of groups, equal models": ({"test": "mirrored", "grouped": True}, _ONCE),
    "test set of groups, equal models, AUC": ({"test": "mirrored", "grouped": True}, _AUC),
    "test set, equal methods": ({"test": "own"}, _ONCE),
    "test set of groups, equal methods": ({"test": "own", "grouped": True}, _ONCE),
}


def false_positives(runs: int) -> Iterator[Row]:
    """The % of 1,000 data sets of 200 rows on which p is under 0.05. It ignores --runs."""
    kinds = {"stable": True, "unstable": False}
    methods = {f"{k}{i}": _Learner(5 * i, stable) for k, stable in kinds.items() for i in (0, 1)}
    with local_cluster(2, False) as cluster, warnings.catch_warnings(action="ignore"):
        for name, (data, options) in DESIGNS.items():
            grid, metric = {"trial": range(TRIALS)}, "auc" if "metrics" in options else "accuracy"
            study = fansbench.Study(_source(**data), methods=methods, grid=grid, **options)
            ds = fansbench.run(study, client=cluster.client, progress=False)
            tests = {kind: ds.fans.compare(f"{kind}0", f"{kind}1", metric=metric) for kind in kinds}
            rates = {kind: 100 * (each.p < 0.05).mean() for kind, each in tests.items()}
            yield {"design": name, "test": tests["stable"].test.iloc[0], **rates}
