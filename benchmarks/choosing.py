"""How well `best` corrects a winner's score, and how often it keeps the true best."""

import os
from collections.abc import Iterator

import array_learners
import numpy as np
import pandas as pd
from simulated import SIGNAL, Scored, Table, draw, in_parallel, training_masks
from tools import Row

from fansbench.analysis.stats.choosing import choose

TRIALS = int(os.environ.get("TRIALS", 600))
METHODS = 20
DESIGNS = {"10 folds": ("k-fold", 10, 1), "30 hold-outs": ("hold-out", 0, 30)}


def _contests(table: Table, is_trained: np.ndarray) -> Iterator[tuple[str, list[np.ndarray]]]:
    """Predict with 20 methods that each have their own features, or with 20 penalties."""
    for name in ("nearest_mean", "nearest_neighbour"):
        learner = getattr(array_learners, name)
        equal = [learner(table.features(5 * i), table.y, is_trained) for i in range(METHODS)]
        better = learner(table.features(0, signal=1.3 * SIGNAL), table.y, is_trained)
        yield f"{name}, all equal", equal
        yield f"{name}, one better", [better, *equal[1:]]
    X = table.features(0, 40)
    penalties = np.geomspace(0.5, 25, METHODS)
    yield "lasso, a grid", [array_learners.logistic(X, table.y, is_trained, p) for p in penalties]


def _trial(seed: int) -> list[Row]:
    rng = np.random.default_rng(seed)
    table = draw(rng, 1, 0.5)
    rows = []
    for design, (scheme, folds, times) in DESIGNS.items():
        is_trained = training_masks(rng, table, folds, times)
        for contest, predictions in _contests(table, is_trained):
            methods = [Scored(table, scheme, is_trained, ones, "accuracy") for ones in predictions]
            means = np.array([method.by_split.mean() for method in methods])
            order = np.argsort(-means)
            winner, *rivals = order
            for has_predictions in (True, False):
                tests = [methods[winner].test(methods[i], has_predictions)[1] for i in rivals]
                _, own = methods[winner].test(predictions=has_predictions)
                is_plausible, correction = choose(
                    means[winner] - means[rivals], tests, own.se, 0.95
                )
                row = {"contest": contest, "design": design, "predictions": has_predictions}
                row |= {"means": means, "winner": winner, "correction": correction}
                rows.append(row | {"plausible": is_plausible[np.argsort(order)]})
    return rows


def choosing(runs: int) -> Iterator[Row]:
    """Bias in points of accuracy, and % of 600 tables with the best kept. It ignores --runs."""
    trials = pd.DataFrame([row for rows in in_parallel(_trial, range(TRIALS)) for row in rows])
    keys = ["contest", "design", "predictions"]
    for labels, group in trials.groupby(keys, sort=False):
        means = np.stack(group["means"])
        plausible = np.stack(group["plausible"])
        truth = means.mean(axis=0)
        bias = means.max(axis=1) - truth[group["winner"]]
        yield {
            **dict(zip(keys, labels, strict=True)),
            "bias": 100 * bias.mean(),
            "bias, corrected": 100 * (bias - group["correction"]).mean(),
            "best kept": 100 * plausible[:, truth.argmax()].mean(),
            "methods kept": plausible.sum(axis=1).mean(),
        }
