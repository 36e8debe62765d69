"""How often `compare` finds a difference between equally good methods, and `interval` misses.

Both methods are one learner. Each gets its own half of the features, which all tell as much.
"""

import os
import warnings
from collections.abc import Iterator
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple, Self

import array_learners
import numpy as np
import pandas as pd
from scipy import stats
from simulated import ROWS, SIGNAL, Scored, Table, draw, in_parallel, training_masks
from sklearn.base import BaseEstimator, ClassifierMixin
from tools import Row

import fansbench
from fansbench.analysis.stats.intervals import bounds
from fansbench.execution.clusters.local import local_cluster
from fansbench.resampling.t_tests import OVER_REPETITIONS, TTest, t_test

TRIALS = int(os.environ.get("TRIALS", 600))
STRONGER = 1.6 * SIGNAL
NEW_ROWS = 4000
CASES = [
    "nearest mean",
    "nearest neighbour",
    "tree",
    "wide logistic",
    "similar lassos",
    "rare class",
    "erratic fit",
    "opposite priors",
]
METRICS = ["accuracy", "log_loss", "roc_auc"]
# These stand for the metrics that need the jackknife, and for a user's own.
FURTHER_METRICS = {
    "nearest neighbour": ["f1"],
    "rare class": ["f1"],
    "opposite priors": ["own_brier"],
}


class Design(NamedTuple):
    scheme: str
    folds: int  # 0 for hold-outs
    times: int
    group_rows: int = 1


DESIGNS = {
    "1 hold-out": Design("hold-out", 0, 1),
    "10 hold-outs": Design("hold-out", 0, 10),
    "100 hold-outs": Design("hold-out", 0, 100),
    "5 folds": Design("k-fold", 5, 1),
    "10 folds": Design("k-fold", 10, 1),
    "10 folds, 10 times": Design("k-fold", 10, 10),
    "leave-one-out": Design("leave-one-out", ROWS, 1),
    "100 groups, 30 hold-outs": Design("hold-out", 0, 30, 2),
    "25 groups, 30 hold-outs": Design("hold-out", 0, 30, 8),
    "25 groups, 5 folds": Design("k-fold", 5, 1, 8),
    "25 groups, 5 folds, 10 times": Design("k-fold", 5, 10, 8),
    "10 groups, 30 hold-outs": Design("hold-out", 0, 30, 20),
    "10 groups, 3 folds": Design("k-fold", 3, 1, 20),
}
TEST_SETS = {"test set": 1, "test set, 25 groups": 8}
FRESH = "fresh data, 10 times"


def _predict(
    case: str, table: Table, is_trained: np.ndarray, half: int, first_signal: float = SIGNAL
) -> np.ndarray:
    """Fit the method of one half. The first half's features may tell more than the second's."""
    if case == "similar lassos":  # both get all features, and slightly favour their own
        X = np.c_[table.features(0, 10, first_signal), table.features(50, 10)]
        penalties = np.roll(np.repeat([7.2, 8.8], 10), 10 * half)
        return array_learners.logistic(X, table.y, is_trained, penalties)
    if case == "opposite priors":  # one is sensitive and the other specific, on weak features
        X = table.features(50 * half, signal=(SIGNAL if half else first_signal) / 4)
        return array_learners.naive_bayes(X, table.y, is_trained, prior=0.15 if half else 0.85)
    if case == "erratic fit":
        is_trained = _four_of_each_class(table, is_trained)
    learner = {
        "erratic fit": array_learners.nearest_mean,
        "nearest mean": array_learners.nearest_mean,
        "nearest neighbour": array_learners.nearest_neighbour,
        "tree": array_learners.tree,
    }.get(case, array_learners.logistic)
    width = 50 if case == "wide logistic" else 5
    X = table.features(50 * half, width, SIGNAL if half else first_signal)
    return learner(X, table.y, is_trained)


def _four_of_each_class(table: Table, is_trained: np.ndarray) -> np.ndarray:
    """Keep a random few of each split's training rows, which are among a table's first 200."""
    rng = np.random.default_rng(int(abs(table.noise[0, 0]) * 1e9))
    draws = rng.random((len(is_trained), ROWS))
    is_kept = np.zeros_like(is_trained)
    for label in (0, 1):
        keys = np.where(is_trained[:, :ROWS] & (table.y[:ROWS] == label), draws, 1)
        is_kept[:, :ROWS] |= keys < np.sort(keys)[:, [4]]
    return is_kept


def _share(case: str, group_rows: int) -> float:
    if case != "rare class":
        return 0.5
    return 0.06 if group_rows <= 2 else 0.2


def _metrics(case: str) -> list[str]:
    return [*METRICS, *FURTHER_METRICS.get(case, [])]


def _four_methods(case: str, table: Table, is_trained: np.ndarray) -> list[np.ndarray]:
    """Predict with the two equal methods, and with the two again where the first is better."""
    first, second = (_predict(case, table, is_trained, half) for half in (0, 1))
    worse = second
    if case == "similar lassos":
        worse = _predict(case, table, is_trained, 1, STRONGER)
    return [first, second, _predict(case, table, is_trained, 0, STRONGER), worse]


def rejects(difference: float, test: TTest) -> bool:
    is_clear = test.clearance(difference) > test.quantile(0.95) * test.se
    return is_clear and not test.is_constant(difference)


def _corrected_t(by_split: np.ndarray, test_share: float) -> tuple[float, TTest]:
    """Make Nadeau and Bengio's test, which is the one to beat."""
    test = t_test("", by_split)
    overlap = test.n * test_share / (1 - test_share)
    return float(np.nanmean(by_split)), test._replace(se=test.se * np.sqrt(1 + overlap))


def _outcomes(
    table: Table, scheme: str, is_trained: np.ndarray, methods: list[np.ndarray], metric: str
) -> Row:
    """Test two pairs of methods on the same splits, and give the intervals of the first method."""
    first, second, better, worse = (
        Scored(table, scheme, is_trained, ones, metric) for ones in methods
    )
    score, test = first.test()
    row = {
        "score": score,
        "equal": np.nanmean(first.by_split - second.by_split),
        "unequal": np.nanmean(better.by_split - worse.by_split),
        "rate": rejects(*first.test(second)),
        "power": rejects(*better.test(worse)),
    }
    row["low"], row["high"] = first.bounds(score, test)
    if len(first.by_split) == 1:
        return row

    row["rate, no predictions"] = rejects(*first.test(second, predictions=False))
    row["power, no predictions"] = rejects(*better.test(worse, predictions=False))
    _, test = first.test(predictions=False)
    row["low, no predictions"], row["high, no predictions"] = first.bounds(score, test)

    share = first.test_share
    row["rate, corrected t"] = rejects(*_corrected_t(first.by_split - second.by_split, share))
    row["power, corrected t"] = rejects(*_corrected_t(better.by_split - worse.by_split, share))
    _, test = _corrected_t(first.by_split, share)
    row["low, corrected t"] = score - test.quantile(0.95) * test.se
    row["high, corrected t"] = score + test.quantile(0.95) * test.se
    return row


def _resampled(rng: np.random.Generator, case: str, group_rows: int) -> Iterator[Row]:
    table = draw(rng, group_rows, _share(case, group_rows))
    designs = {name: design for name, design in DESIGNS.items() if design.group_rows == group_rows}
    masks = [training_masks(rng, table, design.folds, design.times) for design in designs.values()]
    methods = _four_methods(case, table, np.concatenate(masks))
    start = 0
    for (name, design), is_trained in zip(designs.items(), masks, strict=True):
        of_design = [ones[start : start + len(is_trained)] for ones in methods]
        start += len(is_trained)
        for metric in _metrics(case):
            outcomes = _outcomes(table, design.scheme, is_trained, of_design, metric)
            yield {"design": name, "case": case, "metric": metric, **outcomes}


def _on_test_set(rng: np.random.Generator, case: str, name: str) -> Iterator[Row]:
    """Train on two equal halves, so that the fitted models are equally good."""
    group_rows = TEST_SETS[name]
    training = draw(rng, group_rows, _share(case, group_rows))
    training.noise[:, 50:] = training.noise[:, :50]

    def joined(new: Table) -> tuple[Table, np.ndarray]:
        groups = np.r_[training.groups, training.groups.max() + 1 + new.groups]
        table = Table(np.r_[training.noise, new.noise], np.r_[training.y, new.y], groups)
        return table, (np.arange(len(groups)) < ROWS)[None]

    table, is_trained = joined(draw(rng, group_rows, _share(case, group_rows)))
    methods = _four_methods(case, table, is_trained)
    large, is_trained_of_large = joined(draw(rng, 1, _share(case, group_rows), NEW_ROWS))
    on_large = _predict(case, large, is_trained_of_large, 0)
    for metric in _metrics(case):
        truth = Scored(large, "test set", is_trained_of_large, on_large, metric).by_split[0]
        outcomes = _outcomes(table, "test set", is_trained, methods, metric)
        yield {"design": name, "case": case, "metric": metric, "truth": truth, **outcomes}


def _trial(seed: int) -> pd.DataFrame:
    rng = np.random.default_rng([1, seed])
    rows: list[Row] = []
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        for case in CASES:
            for group_rows in (1, 2, 8, 20):
                rows += _resampled(rng, case, group_rows)
            for name in TEST_SETS:
                rows += _on_test_set(rng, case, name)
    return pd.DataFrame(rows)


def _fresh(single: pd.DataFrame) -> pd.DataFrame:
    """Make studies of fresh data, each from ten of the tables that had one hold-out."""
    rng = np.random.default_rng(0)
    rows = []
    for (case, metric), tables in single.groupby(["case", "metric"]):
        by_table = tables[["score", "equal", "unequal"]].to_numpy()
        for _ in range(TRIALS):
            score, equal, unequal = rng.choice(by_table, 10, replace=False).T
            row = {"design": FRESH, "case": case, "metric": metric, "score": np.nanmean(score)}
            row["rate"] = rejects(np.nanmean(equal), t_test("", equal))
            row["power"] = rejects(np.nanmean(unequal), t_test("", unequal))
            test = t_test(OVER_REPETITIONS, score)
            row["low"], row["high"] = bounds(metric, row["score"], test, 0.95)
            rows.append(row)
    return pd.DataFrame(rows)


def _rates(trials: pd.DataFrame) -> pd.Series:
    """Sum up one case in one design and metric. An interval that is not given counts nowhere."""
    truth = trials["truth"].fillna(trials["score"].mean())
    rates = {}
    for kind in ("", ", no predictions", ", corrected t"):
        low = trials[f"low{kind}"]
        high = trials[f"high{kind}"]
        rates[f"rate{kind}"] = 100 * trials[f"rate{kind}"].astype(float).mean()
        rates[f"power{kind}"] = 100 * trials[f"power{kind}"].astype(float).mean()
        rates[f"coverage{kind}"] = 100 * truth.between(low, high)[low.notna()].mean()
        rates[f"width{kind}"] = (high - low).mean()
    rates["intervals"] = 100 * trials["low"].notna().mean()
    return pd.Series(rates)


def false_positives(runs: int) -> Iterator[Row]:
    """Rates in %, on 600 tables of 200 rows. It ignores --runs, and saves false_positives.csv."""
    trials = pd.concat(in_parallel(_trial, range(TRIALS)))
    is_single = trials["design"] == "1 hold-out"  # whose test is that of a test set
    trials = pd.concat([_fresh(trials[is_single]), trials[~is_single]], ignore_index=True)
    rates = trials.groupby(["design", "case", "metric"], sort=False).apply(_rates)
    rates.to_csv(Path(__file__).with_suffix(".csv"), float_format="%.3g")
    for design in rates.index.unique("design"):
        of_design = rates.loc[design]
        row = {"design": design}
        comparable = of_design.drop("opposite priors")  # there the corrected t mostly finds chance
        for kind in ("", ", no predictions", ", corrected t"):
            row[f"highest rate{kind}"] = of_design[f"rate{kind}"].max()
            row[f"mean power{kind}"] = comparable[f"power{kind}"].mean()
            row[f"least coverage{kind}"] = of_design[f"coverage{kind}"].min()
        row["relative width"] = stats.gmean(of_design["width"] / of_design["width, corrected t"])
        yield row


class _Learner(ClassifierMixin, BaseEstimator):
    """One of the learners of arrays, on five of ten features."""

    def __init__(self, name: str = "", start: int = 0) -> None:
        self.name = name
        self.start = start

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        self.classes_ = np.arange(2)
        self.rows_ = X, y
        return self

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        X_train, y_train = self.rows_
        features = np.r_[X_train, X][:, self.start : self.start + 5]
        y = np.r_[y_train, np.zeros(len(X), int)]
        is_trained = np.arange(len(y)) < len(y_train)
        ones = getattr(array_learners, self.name)(features, y, is_trained[None])[0, ~is_trained]
        return np.c_[1 - ones, ones]

    def predict(self, X: np.ndarray) -> np.ndarray:
        return (self.predict_proba(X)[:, 1] > 0.5).astype(int)


def own_brier(y_true: np.ndarray, y_prob: np.ndarray) -> float:
    return float(np.mean((y_prob - y_true) ** 2))


def _data(table: Table) -> fansbench.Data:
    X = np.c_[table.features(0), table.features(50)]
    return fansbench.Data(X, table.y, groups=table.groups if table.n_groups else None)


def _largest_gap(run: Any, learner: str, design: Design) -> float:
    """Run a study, repeat it on arrays with its splits, and compare all p-values and intervals."""
    table = draw(np.random.default_rng(0), design.group_rows, 0.3)
    ds = run(_data(table), learner, cv=design.folds or None, repetitions=design.times)
    predictions = fansbench.load_predictions(ds, classifier="a")
    split = predictions.groupby(list(ds["accuracy"].dims[1:])).ngroup()
    is_trained = np.ones((split.max() + 1, ROWS), bool)
    is_trained[split, predictions["row"]] = False
    predict = getattr(array_learners, learner)
    methods = [predict(table.features(start), table.y, is_trained) for start in (0, 50)]
    gaps = []
    for metric, predictions in product([*METRICS, "f1", "own_brier"], [True, False]):
        if design.scheme == "leave-one-out" and not predictions:
            continue  # no test applies
        results = ds if predictions else ds.drop_encoding()
        first, second = (Scored(table, design.scheme, is_trained, ones, metric) for ones in methods)
        difference, test = first.test(second, predictions)
        p = 2 * stats.t.sf(test.clearance(difference) / test.se, test.degrees)
        gaps.append(p - results.fans.compare("a", "b", metric=metric)["p"].item())
        interval = results.fans.interval(metric).loc["a", ["low", "high"]]
        gaps.extend(interval - first.bounds(*first.test(None, predictions)))
    return float(np.max(np.abs(gaps)))


def _subsample(rng: np.random.Generator, trial: int) -> tuple[np.ndarray, np.ndarray]:
    table = draw(np.random.default_rng(trial), 1, 0.5)
    rows = rng.permutation(ROWS)[:160]
    return np.c_[table.features(0), table.features(50)][rows], table.y[rows]


def real_path(runs: int) -> Iterator[Row]:
    """Some of those cases in real studies. It ignores --runs."""
    with local_cluster(2, False) as cluster, warnings.catch_warnings(action="ignore"):

        def run(data: Any, learner: str, **options: Any) -> Any:
            methods = {"a": _Learner(learner, 0), "b": _Learner(learner, 5)}
            metrics = ["roc_auc", "f1", own_brier]
            study = fansbench.Study(data, methods=methods, metrics=metrics, **options)
            return fansbench.run(study, client=cluster.client, progress=False)

        for name in ("100 hold-outs", "10 folds", "leave-one-out", "25 groups, 5 folds, 10 times"):
            gaps = map(partial(_largest_gap, run, design=DESIGNS[name]), ["nearest_mean", "tree"])
            yield {"case": f"{name}: largest gap to the arrays", "value": max(gaps)}
        ds = run(_subsample, "nearest_neighbour", grid={"trial": range(200)}, repetitions=30)
        p = ds.fans.compare("a", "b", metric="accuracy")["p"]
        yield {
            "case": "a function that subsamples: % false positives",
            "value": 100 * (p < 0.05).mean(),
        }
