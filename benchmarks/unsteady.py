"""Where tests and intervals fall short: a score that swings with the table that was trained on.

The methods have 15% cases and weak features to learn from.
"""

import warnings
from collections.abc import Iterator
from functools import partial

import array_learners
import numpy as np
import pandas as pd
from false_positives import DESIGNS, NEW_ROWS, TRIALS, rejects
from simulated import ROWS, SIGNAL, Scored, Table, draw, in_parallel, training_masks
from tools import Row

SHARE = 0.15
LEARNERS = {
    "naive Bayes, prior 0.5": partial(array_learners.naive_bayes, prior=0.5),
    "naive Bayes, prior 0.75": partial(array_learners.naive_bayes, prior=0.75),
    "tree": array_learners.tree,
}
METRICS = ["accuracy", "specificity"]
DESIGN_NAMES = ["100 hold-outs", "10 folds, 10 times", "10 folds"]


def _trial(seed: int) -> Iterator[Row]:
    rng = np.random.default_rng([2, seed])
    table = draw(rng, 1, SHARE)
    new = draw(rng, 1, SHARE, NEW_ROWS)
    y = np.r_[table.y, new.y]
    with_new = Table(np.r_[table.noise, new.noise], y, np.arange(len(y)))
    halves = [with_new.features(start, signal=SIGNAL / 4) for start in (0, 50)]
    for name in DESIGN_NAMES:
        design = DESIGNS[name]
        is_trained = training_masks(rng, table, design.folds, design.times)
        never_on_new = np.pad(is_trained, [(0, 0), (0, NEW_ROWS)])
        for case, learner in LEARNERS.items():
            methods = [learner(X, y, never_on_new) for X in halves]
            for metric in METRICS:
                pair = [
                    Scored(table, design.scheme, is_trained, ones[:, :ROWS], metric)
                    for ones in methods
                ]
                on_new = [_score_new_rows(ones[:, ROWS:], new.y, metric) for ones in methods]
                yield {"case": case, "metric": metric, "design": name, **_outcomes(pair, on_new)}


def _score_new_rows(ones: np.ndarray, y: np.ndarray, metric: str) -> float:
    is_hit = (ones > 0.5) == y
    return float(np.mean(is_hit if metric == "accuracy" else is_hit[:, y == 0]))


def _outcomes(pair: list[Scored], on_new: list[float]) -> Row:
    first, second = pair
    difference, test = first.test(second)
    score, own_test = first.test()
    low, high = first.bounds(score, own_test)
    return {
        "score": score,
        "low": low,
        "high": high,
        "rate": rejects(difference, test),
        "rate, these models": rejects(difference - (on_new[0] - on_new[1]), test),
        "coverage, these models": low <= on_new[0] <= high,
    }


def _as_frame(seed: int) -> pd.DataFrame:
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        return pd.DataFrame(_trial(seed))


def unsteady(runs: int) -> Iterator[Row]:
    """Rates in %, for all such tables and for the models of the one table. It ignores --runs."""
    trials = pd.concat(in_parallel(_as_frame, range(TRIALS)))
    keys = ["case", "metric", "design"]
    for labels, of_case in trials.groupby(keys, sort=False):
        truth = of_case["score"].mean()
        is_covered = (of_case["low"] <= truth) & (truth <= of_case["high"])
        shares = of_case.filter(regex="rate|coverage").assign(coverage=is_covered).mean()
        yield {**dict(zip(keys, labels, strict=True)), "score": 100 * truth, **(100 * shares)}
