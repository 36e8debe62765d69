"""How well tests and intervals hold for a trait of the fitted model, in real studies."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from false_positives import TRIALS
from simulated import draw
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.tree import DecisionTreeClassifier
from tools import Row

import fansbench

LEARNERS = {
    "leaves": DecisionTreeClassifier(),
    "sum of absolute coefficients": LogisticRegression(),
}
DESIGNS = {
    "100 hold-outs": {},
    "10 folds": {"cv": 10},
    "10 folds, 5 times": {"cv": 10, "repetitions": 5},
}


def size(estimator: Any, X: Any, y: Any) -> float:
    model = estimator[-1]
    return float(abs(model.coef_).sum() if hasattr(model, "coef_") else model.get_n_leaves())


def _table(seed: int) -> tuple[np.ndarray, np.ndarray]:
    table = draw(np.random.default_rng([3, seed]), 1, 0.5)
    return np.c_[table.features(0), table.features(50)], table.y


def _on_five_features(learner: Any, start: int) -> Any:
    columns = {"indices": list(range(start, start + 5)), "axis": 1}
    return make_pipeline(FunctionTransformer(np.take, kw_args=columns), learner)


def model_traits(runs: int) -> Iterator[Row]:
    """Rates in %, for one learner on two halves of the features. It ignores --runs."""
    tables = {f"table {seed}": _table(seed) for seed in range(TRIALS)}
    for trait, learner in LEARNERS.items():
        methods = {"a": _on_five_features(learner, 0), "b": _on_five_features(learner, 5)}
        for design, options in DESIGNS.items():
            study = fansbench.Study(tables, methods=methods, metrics=[size], **options)
            ds = fansbench.run(study, workers=2, progress=False, predictions=False)
            intervals = ds.fans.interval("size")
            truth = intervals["mean"].mean()
            is_covered = (intervals["low"] <= truth) & (truth <= intervals["high"])
            yield {
                "trait": trait,
                "design": design,
                "rate": 100 * (ds.fans.compare("a", "b", metric="size")["p"] < 0.05).mean(),
                "coverage": 100 * is_covered.mean(),
            }
