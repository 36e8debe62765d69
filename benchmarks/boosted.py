"""BoostedFANS against its rivals, and on large tables.

FANSBENCH_SUITE names a folder of the ARFF files that docs/boosted.md lists, and
FANSBENCH_USER_FILES one with letter.arff. Studies are kept in results/, so rivals run only once.
"""

import os
import resource
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import psutil
import xarray as xr
from scipy.special import expit
from scipy.stats import gmean
from sklearn.metrics import log_loss
from sklearn.model_selection import StratifiedKFold
from tools import Row, cpu

import fansbench
from fansbench import BoostedFANSClassifier, DataFile, Method, Study
from fansbench.execution.worker.compiling import compile_kernels

OURS = "BoostedFANS"
# The constants were chosen on these.
SIXTEEN = """colic credit.a credit.g diabetes heart.statlog ionosphere kr.vs.kp sick sonar spambase
tic-tac-toe vehicle segment cmc car waveform5000""".split()  # noqa: SIM905
# With text and more than two classes, CatBoost takes minutes a fit unless the text is encoded.
ENCODED_FOR_CATBOOST = ["audiology", "car", "cmc", "hypothyroid", "lymph", "zoo"]
SMALL_ENOUGH_FOR_EBM = ["breast.w", "diabetes", "heart.statlog"]


def _files() -> dict[str, Path]:
    return {path.stem: path for path in sorted(Path(os.environ["FANSBENCH_SUITE"]).glob("*.arff"))}


def _scores(folder: str, names: list[str], methods: Any) -> xr.Dataset:
    study = Study([_files()[name] for name in names], methods=methods, cv=4)
    results = fansbench.run(study, out=f"results/{folder}")
    scores = results[["accuracy", "log_loss", "fit_seconds"]].reset_coords(drop=True)
    return scores.mean(["repetition", "fold"], skipna=False).drop_attrs()


def _suite() -> xr.Dataset:
    methods = [OURS, "boosting", "boosting-tuned", "forest", "AODE-FANS2"]
    others = [name for name in _files() if name not in ENCODED_FOR_CATBOOST]
    encoded = {"catboost": Method("catboost", input="encoded")}
    parts = [
        _scores("suite", list(_files()), methods),
        _scores("catboost-encoded", ENCODED_FOR_CATBOOST, encoded),
        _scores("catboost-auto", others, ["catboost"]),
        _scores("ebm", SMALL_ENOUGH_FOR_EBM, ["ebm"]),
    ]
    return xr.merge(parts, join="outer", compat="no_conflicts")


def rivals(runs: int) -> Iterator[Row]:
    """Means over data sets, in 4 folds. p is Wilcoxon's for log loss against ours, with Holm."""
    scores = _suite()
    groups = {
        "all": scores.drop_sel(classifier="ebm"),
        "fresh": scores.drop_sel(classifier="ebm", dataset=[*SIXTEEN, "hypothyroid"]),
        "with ebm": scores.sel(dataset=SMALL_ENOUGH_FOR_EBM),
    }
    for group, own in groups.items():
        by_accuracy, tests = own.fans.ranks("accuracy"), own.fans.wins(OURS, "log_loss")
        for method, row in own.fans.ranks("log_loss").iterrows():
            seconds = own.fit_seconds.sel(classifier=method)
            yield {
                "sets": f"{group} ({own.sizes['dataset']})",
                "method": method,
                "log loss": row["mean"],
                "its rank": row.mean_rank,
                "p": tests.p_holm.get(method),
                "accuracy %": 100 * by_accuracy["mean"][method],
                "rank": by_accuracy.mean_rank[method],
                "geometric mean s": gmean(seconds),
                "total s": float(seconds.sum()),
            }


def by_set(runs: int) -> Iterator[Row]:
    """Accuracy in % and log loss."""
    for name, own in _suite().to_dataframe().groupby("dataset"):
        cells = own.droplevel("dataset").dropna().iterrows()
        yield {"data": name} | {k: f"{100 * v.accuracy:.1f}, {v.log_loss:.3f}" for k, v in cells}


def sixteen(runs: int) -> Iterator[Row]:
    """The sets that chose the constants, cut to 3,000 rows, in 4 folds, by seed."""
    rows = []
    for name in SIXTEEN:
        X, y = DataFile(_files()[name]).read()
        kept = np.random.default_rng(0).permutation(len(y))[:3000] if len(y) > 3000 else slice(None)
        X, y = X.iloc[kept], np.asarray(y)[kept]
        for train, test in StratifiedKFold(4, shuffle=True, random_state=1).split(X, y):
            for limit, seed in np.ndindex(3, runs):
                model = BoostedFANSClassifier((None, 10, 0)[limit], random_state=seed)
                chances = model.fit(X.iloc[train], y[train]).predict_proba(X.iloc[test])
                accuracy = 100 * np.mean(model.classes_[chances.argmax(axis=1)] == y[test])
                rows.append((str(model.max_pairs), seed, accuracy, log_loss(y[test], chances)))
    frame = pd.DataFrame(rows, columns=["max_pairs", "seed", "accuracy %", "log loss"])
    yield from frame.groupby(["max_pairs", "seed"]).mean().reset_index().to_dict("records")


def paper(runs: int) -> Iterator[Row]:
    """Accuracy in % on the paper's data, in 10 hold-outs, and our lead with its 95% interval."""
    cases = {"spam": "boosting", "segment": "boosting", "multiclass": "AODE-FANS2"}
    for name, rival in cases.items():
        grid = {"rho": [0.0, 0.5, 0.9]} if name == "multiclass" else {}
        study = Study(name, methods=[OURS, rival], grid=grid, repetitions=10)
        results = fansbench.run(study, out=f"results/boosted-{name}")
        for at in [{"rho": rho} for rho in grid.get("rho", ())] or [{}]:
            means = 100 * results.accuracy.sel(at).mean("repetition").to_series()
            lead = 100 * results.sel(at).fans.compare(OURS, rival).iloc[0][["low", "high"]]
            yield {"data": name, **at, "ours": means[OURS], rival: means[rival], **lead}


def fit_times(runs: int) -> Iterator[Row]:
    """CPU seconds of one fit to ¾ of the rows, in turns with `boosting`."""
    compile_kernels()
    times = {}
    letter = Path(os.environ["FANSBENCH_USER_FILES"], "letter.arff")
    for name, path in (_files() | {"letter": letter}).items():
        study, times[name] = Study(path, methods=[OURS, "boosting"], repetitions=runs), []
        for repetition, method in np.ndindex(runs, 2):
            cell = study.cell(classifier=(OURS, "boosting")[method], repetition=repetition)
            times[name].append(cpu(lambda c=cell: c.estimator.fit(c.X_train, c.y_train))[0])
    medians = {name: np.median(np.reshape(each, (-1, 2)), axis=0) for name, each in times.items()}
    of_suite = [medians[name] for name in _files()]
    medians |= {"geometric mean of the suite": gmean(of_suite), "its total": np.sum(of_suite, 0)}
    for name, (ours, theirs) in medians.items():
        yield {"data": name, "ours": ours, "boosting": theirs, "ratio": ours / theirs}


def _grow(rows: int, features: int) -> Row:
    rng = np.random.default_rng(0)
    X = rng.normal(size=(rows + 2000, features))
    truth = expit(X[:, :5].sum(axis=1) + 2 * np.sin(2 * X[:, 5]) + 2 * X[:, 6] * X[:, 7])
    y = rng.random(len(X)) < truth
    compile_kernels()
    before = psutil.Process().memory_info().rss
    seconds, model = cpu(lambda: BoostedFANSClassifier(random_state=0).fit(X[:rows], y[:rows]))
    rise = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 - before
    return {
        "seconds": seconds,
        "MB of data": X[:rows].nbytes / 1e6,
        "MB more": rise / 1e6,
        "log loss": log_loss(y[rows:], model.predict_proba(X[rows:])),
        "of the truth": log_loss(y[rows:], truth[rows:]),
    }


def growth(runs: int) -> Iterator[Row]:
    """One fit, to five lines, a wave and a product among normal noise."""
    for rows, features in ((10_000, 50), (100_000, 50), (1_000_000, 50), (1000, 10_000)):
        with ProcessPoolExecutor(1, get_context("forkserver")) as pool:
            yield {"rows": rows, "features": features} | pool.submit(_grow, rows, features).result()
