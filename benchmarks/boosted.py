"""BoostedFANS against EBM and boosting, and on large tables.

FANSBENCH_SUITE names a folder of the ARFF files that uci/study.toml lists, and
FANSBENCH_USER_FILES one with letter.arff. Studies are kept in results/, so rivals run only once.
"""

import os
import resource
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
    """CPU seconds of one fit to ¾ of the rows, in turns with `boosting`."""
    compile_kernels()
    methods = [OURS, "boosting"]
    letter = Path(os.environ["FANSBENCH_USER_FILES"], "letter.arff")
    medians = {}
    for name, path in (_files() | {"letter": letter}).items():
        study = Study(path, methods=methods, repetitions=runs)
        seconds = np.empty((runs, len(methods)))
        for repetition, i in np.ndindex(seconds.shape):
            cell = study.cell(classifier=methods[i], repetition=repetition)
            seconds[repetition, i] = cpu(partial(cell.estimator.fit, cell.X_train, cell.y_train))[0]
        medians[name] = np.median(seconds, axis=0)
    of_suite = [medians[name] for name in _files()]
    medians["geometric mean of the suite"] = gmean(of_suite)
    medians["its total"] = np.sum(of_suite, axis=0)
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
