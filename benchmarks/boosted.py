"""BoostedFANS against EBM and LightGBM, and on large tables.

FANSBENCH_SUITE names a folder of the ARFF files that uci/study.toml lists, and FANSBENCH_ARENA one
of the files of arena/study.toml. Studies are kept in results/, so rivals run only once.
"""

import os
import resource
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import product
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
from scipy.special import expit
from scipy.stats import gmean
from sklearn.metrics import log_loss
from sklearn.model_selection import StratifiedKFold
from tools import Row, cpu

import fansbench
from fansbench import BoostedFANSClassifier, DataFile, Study
from fansbench.execution.worker.compiling import compile_kernels

OURS = "BoostedFANS"
# The constants were chosen on these.
SIXTEEN = """colic credit.a credit.g diabetes heart.statlog ionosphere kr.vs.kp sick sonar spambase
tic-tac-toe vehicle segment cmc car waveform5000""".split()  # noqa: SIM905


def _files() -> dict[str, Path]:
    return {path.stem: path for path in sorted(Path(os.environ["FANSBENCH_SUITE"]).glob("*.arff"))}


def ebm(runs: int) -> Iterator[Row]:
    """Against InterpretML's EBM, in 4 folds of three sets that are small enough for it."""
    paths = [_files()[name] for name in ("breast.w", "diabetes", "heart.statlog")]
    results = fansbench.run(Study(paths, methods=[OURS, "ebm"], cv=4), out="results/ebm")
    for method in (OURS, "ebm"):
        scores = results.sel(classifier=method)
        yield {
            "method": method,
            "log loss": float(scores.log_loss.mean()),
            "accuracy %": 100 * float(scores.accuracy.mean()),
            "geometric mean s": gmean(scores.fit_seconds.mean(["repetition", "fold"])),
        }


def sixteen(runs: int) -> Iterator[Row]:
    """The sets that chose the constants, cut to 3,000 rows, in 4 folds, by seed."""
    rows = []
    for name in SIXTEEN:
        X, y = DataFile(_files()[name]).read()
        y = np.asarray(y)
        if len(y) > 3000:
            kept = np.random.default_rng(0).permutation(len(y))[:3000]
            X = X.iloc[kept]
            y = y[kept]
        for train, test in StratifiedKFold(4, shuffle=True, random_state=1).split(X, y):
            for max_pairs, seed in product((None, 10, 0), range(runs)):
                model = BoostedFANSClassifier(max_pairs, random_state=seed)
                chances = model.fit(X.iloc[train], y[train]).predict_proba(X.iloc[test])
                accuracy = 100 * np.mean(model.classes_[chances.argmax(axis=1)] == y[test])
                rows.append((str(max_pairs), seed, accuracy, log_loss(y[test], chances)))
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
    """CPU seconds of one fit to ⅔ of the rows, in turns with LightGBM at its defaults."""
    from lightgbm import LGBMClassifier

    compile_kernels()
    ratios = []
    for path in sorted(Path(os.environ["FANSBENCH_ARENA"]).glob("*.csv.gz")):
        X = pd.read_csv(path)
        y = X.pop("class")
        X = X.astype(dict.fromkeys(X.select_dtypes(exclude="number"), "category"))
        X.columns = [f"x{j}" for j in range(X.shape[1])]  # LightGBM refuses some characters
        train, _ = next(StratifiedKFold(3, shuffle=True, random_state=0).split(X, y))
        models = [BoostedFANSClassifier(random_state=0), LGBMClassifier(n_jobs=1, verbose=-1)]
        fits = [partial(model.fit, X.iloc[train], y[train]) for model in models]
        ours, theirs = np.median([[cpu(fit)[0] for fit in fits] for _ in range(runs)], axis=0)
        ratios.append(ours / theirs)
        yield {"data": path.name, "ours": ours, "lightgbm": theirs, "ratio": ratios[-1]}
    yield {"data": "geometric mean", "ratio": gmean(ratios)}


def _grow(rows: int, features: int, n_jobs: int) -> Row:
    rng = np.random.default_rng(0)
    X = rng.normal(size=(rows + 2000, features))
    truth = expit(X[:, :5].sum(axis=1) + 2 * np.sin(2 * X[:, 5]) + 2 * X[:, 6] * X[:, 7])
    y = rng.random(len(X)) < truth
    compile_kernels()
    before = psutil.Process().memory_info().rss
    start = time.perf_counter()
    model = BoostedFANSClassifier(n_jobs=n_jobs, random_state=0).fit(X[:rows], y[:rows])
    seconds = time.perf_counter() - start
    rise = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 - before
    return {
        "seconds": seconds,
        "MB of data": X[:rows].nbytes / 1e6,
        "MB more": rise / 1e6,
        "log loss": log_loss(y[rows:], model.predict_proba(X[rows:])),
        "of the truth": log_loss(y[rows:], truth[rows:]),
    }


def growth(runs: int) -> Iterator[Row]:
    """Wall time of one fit, to five lines, a wave and a product among normal noise."""
    cases = [(10_000, 50, 1), (100_000, 50, 1), (10**6, 50, 1), (10**6, 50, 2), (1000, 10_000, 1)]
    for case in cases:
        with ProcessPoolExecutor(1, get_context("forkserver")) as pool:
            measured = pool.submit(_grow, *case).result()
        yield dict(zip(["rows", "features", "n_jobs"], case, strict=True)) | measured
