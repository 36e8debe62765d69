"""Simulated tables, their splits, and the product's tests on arrays of predictions."""

from collections.abc import Callable, Iterable
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from fansbench.analysis.stats import influence
from fansbench.analysis.stats.intervals import bounds
from fansbench.metrics.prediction import LabelledPrediction, Prediction, hits, log_losses
from fansbench.resampling.schemes import scheme_named
from fansbench.resampling.schemes.base import SplitScores
from fansbench.resampling.schemes.hold_out import hold_out, hold_out_groups
from fansbench.resampling.schemes.k_fold import k_fold
from fansbench.resampling.strata import Strata
from fansbench.resampling.t_tests import Influence, TTest

ROWS = 200
SIGNAL = 0.6  # the distance between the classes in each informative feature
INFORMATIVE = 5


class Table(NamedTuple):
    noise: np.ndarray
    y: np.ndarray
    groups: np.ndarray  # the rows' own numbers if there are none

    @property
    def n_groups(self) -> int:
        count = int(self.groups.max()) + 1
        return count if count < len(self.y) else 0

    @property
    def strata(self) -> Strata:
        share = self.y.mean()
        return Strata(self.n_groups or len(self.y), 2, min(share, 1 - share))

    def features(self, start: int, width: int = INFORMATIVE, signal: float = SIGNAL) -> np.ndarray:
        """Take some columns, of which the first five tell the classes apart."""
        X = self.noise[:, start : start + width].copy()
        X[:, :INFORMATIVE] += signal * (self.y[:, None] - 0.5)
        return X


def draw(rng: np.random.Generator, group_rows: int, share: float, n_rows: int = ROWS) -> Table:
    """Draw a table in which a group has one class, and its rows share half of their variance."""
    groups = np.arange(n_rows) // group_rows
    of_group = np.zeros(1)
    while min(of_group.sum(), (1 - of_group).sum()) < 3:
        of_group = (rng.random(n_rows // group_rows) < share).astype(int)
    noise = rng.normal(size=(n_rows, 100)) + rng.normal(size=(len(of_group), 100))[groups]
    return Table(noise / np.sqrt(2), of_group[groups], groups)


def training_masks(rng: np.random.Generator, table: Table, folds: int, times: int) -> np.ndarray:
    """Split as a study does, into so many folds, or with none by a hold-out."""
    groups = table.groups if table.n_groups else None
    tests = []
    for _ in range(times):
        if folds:
            tests += k_fold(table.y, groups, folds, True, rng)
        elif groups is None:
            tests.append(hold_out(table.y, 0.75, True, rng).test)
        else:
            tests.append(hold_out_groups(table.y, groups, 0.75, True, rng).test)
    is_trained = np.ones((len(tests), len(table.y)), bool)
    for mask, test in zip(is_trained, tests, strict=True):
        mask[test] = False
    return is_trained


def f1(tested: LabelledPrediction) -> float:
    predicted = tested.prediction.codes
    return float(2 * (predicted @ tested.y) / max(1, predicted.sum() + tested.y.sum()))


def own_brier(tested: LabelledPrediction) -> float:
    """Give the Brier score, as a user's function of which fansbench knows nothing."""
    return float(np.mean((tested.prediction.probabilities[:, 1] - tested.y) ** 2))


def specificity(tested: LabelledPrediction) -> float:
    return float(np.mean(tested.prediction.codes[tested.y == 0] == 0))


BY_JACKKNIFE = {"f1": f1, "own_brier": own_brier, "specificity": specificity}


class Scored:
    """One method's scores in one metric, on some splits of a table."""

    def __init__(
        self, table: Table, scheme: str, is_trained: np.ndarray, ones: np.ndarray, metric: str
    ) -> None:
        """`ones` holds the probabilities of class 1, by split and row."""
        self.scheme = scheme_named(scheme)
        self.n_groups = table.n_groups
        self.strata = table.strata
        self.metric = metric
        split, row = np.nonzero(~is_trained)
        p = ones[split, row]
        prediction = Prediction(row, np.arange(2), (p > 0.5).astype(int), np.c_[1 - p, p])
        self.has_one_score = self.scheme.pools_folds or self.scheme.has_one_test_set
        if self.has_one_score:
            split = np.zeros_like(split)
        unit = np.unique(table.groups[row], return_inverse=True)[1]
        tested = LabelledPrediction(prediction, table.y[row])
        self.rows = influence.TestedRows(tested, split, split, unit, tested.y, self.n_groups > 0)
        rows_per_group = len(table.y) // (self.n_groups or len(table.y))
        self.test_share = float(np.mean(~is_trained[:, ::rows_per_group]))
        self.by_split = self._by_split()
        self.influence = cache(self._influence)

    def _by_split(self) -> np.ndarray:
        tested = self.rows.tested
        cell = self.rows.cell
        counts = np.ones(len(cell))
        if self.metric == "accuracy":
            values = hits(tested.y, tested.prediction)
        elif self.metric == "log_loss":
            values = log_losses(tested.y, tested.prediction)
        elif self.metric == "own_brier":
            values = (tested.prediction.probabilities[:, 1] - tested.y) ** 2
        elif self.metric == "specificity":
            counts = 1 - tested.y
            values = counts * (1 - tested.prediction.codes)
        elif self.metric == "roc_auc":
            scores = tested.prediction.probabilities[:, 1]
            values = np.where(tested.y, influence._placements(scores, tested.y == 1, cell), 0)
            counts = tested.y
        else:
            values = 2 * tested.y * tested.prediction.codes
            counts = tested.y + tested.prediction.codes
            return np.bincount(cell, values) / np.maximum(1, np.bincount(cell, counts))
        with np.errstate(invalid="ignore"):
            return np.bincount(cell, values) / np.bincount(cell, counts)

    def _influence(self) -> Influence:
        if self.metric in BY_JACKKNIFE:
            score = BY_JACKKNIFE[self.metric]
            found = influence.by_jackknife(score, self.rows)
            swapped = influence.by_swapping(score, self.rows, self.by_split)
            return found._replace(bias=self.by_split.mean() - found.score, swapped=swapped)
        is_scored = ~np.isnan(self.by_split)
        if is_scored.all():
            return influence.IN_CLOSED_FORM[self.metric](self.rows)
        # As a study does, leave out the splits on which the metric is undefined.
        kept = np.flatnonzero(is_scored[self.rows.cell])
        split = (np.cumsum(is_scored) - 1)[self.rows.cell[kept]]
        unit = np.unique(self.rows.unit[kept], return_inverse=True)[1]
        tested = self.rows.tested.take(kept)
        rows = influence.TestedRows(tested, split, split, unit, tested.y, self.n_groups > 0)
        return influence.IN_CLOSED_FORM[self.metric](rows)

    def _mean_loss(self) -> float:
        mean = float(np.mean(self.by_split))
        return mean if self.metric in ("log_loss", "own_brier") else 1 - mean

    def test(self, minus: "Scored | None" = None, predictions: bool = True) -> tuple[float, TTest]:
        """Give the mean score or difference, and the test that the product would make."""
        by_split = self.by_split - (minus.by_split if minus else 0)

        def of_difference() -> Influence:
            return self.influence().minus(minus.influence()) if minus else self.influence()

        def hidden_variance() -> float:
            if self.metric == "roc_auc":
                return 0.0
            losses = [method._mean_loss() for method in (self, minus) if method]
            if self.metric in BY_JACKKNIFE:
                return self.strata.variance_of_ratio(*losses)
            largest_loss = 1 if self.metric == "accuracy" else np.inf
            return self.strata.variance_of_mean(*losses, largest_loss=largest_loss)

        of_rows = of_difference if predictions else None
        scores = SplitScores(
            by_split[:, None],
            self.test_share,
            lambda: self.n_groups or ROWS,
            of_rows,
            hidden_variance,
        )
        return float(np.nanmean(by_split)), self.scheme.test(scores)

    def bounds(self, score: float, test: TTest) -> tuple[float, float]:
        """Give the 95% interval that the product would."""
        perfect = {"own_brier": 0, "specificity": 1}.get(self.metric, np.nan)  # else by its name
        return bounds(self.metric, score, test, 0.95, perfect)


def in_parallel(trial: Callable[[Any], Any], arguments: Iterable[Any]) -> list[Any]:
    with ProcessPoolExecutor() as pool:
        return list(pool.map(trial, arguments, chunksize=5))
