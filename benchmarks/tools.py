"""Timing, data and the R baseline, for all benchmarks."""

import json
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple, TypeVar

import numpy as np

from fansbench import AODEFANSClassifier, FANSClassifier, LassoLogisticClassifier
from fansbench.data.io import uci
from fansbench.data.simulations import SIMULATIONS

Result = TypeVar("Result")
Row = dict[str, Any]


class Data(NamedTuple):
    X: np.ndarray
    y: np.ndarray
    X_test: np.ndarray
    y_test: np.ndarray


def data(name: str, train_fraction: float = 0.75, **parameters: float) -> Data:
    rng = np.random.default_rng(0)
    X, y = SIMULATIONS[name](rng, **parameters) if name in SIMULATIONS else uci.load(name)
    X, y = np.asarray(X, float), np.unique(y, return_inverse=True)[1]
    train, test = np.split(rng.permutation(len(y)), [int(train_fraction * len(y))])
    return Data(X[train], y[train], X[test], y[test])


def classifier(method: str, splits: int, **parameters: Any) -> Any:
    if method == "PLR":
        return LassoLogisticClassifier(random_state=0)
    kind = AODEFANSClassifier if method.startswith("AODE") else FANSClassifier
    return kind(splits, include_original=method.endswith("2"), random_state=0, **parameters)


def cpu(work: Callable[[], Result]) -> tuple[float, Result]:
    start = time.process_time()
    result = work()
    return time.process_time() - start, result


def median_cpu(work: Callable[[], Result], runs: int) -> tuple[float, Result]:
    result = work()  # compiles
    return median(cpu(work)[0] for _ in range(runs)), result


def fit_and_score(model: Any, rows: Data) -> Callable[[], float]:
    return lambda: model.fit(rows.X, rows.y).score(rows.X_test, rows.y_test)


def rscript(script: str, tables: list[np.ndarray], *arguments: object) -> str:
    with tempfile.TemporaryDirectory() as folder:
        paths = [f"{folder}/{i}.csv" for i in range(len(tables))]
        for path, table in zip(paths, tables, strict=True):
            np.savetxt(path, table, delimiter=",")
        command = ["Rscript", Path(__file__).with_name(script), *paths, *map(str, arguments)]
        return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def baseline(rows: Data, method: str, splits: int) -> tuple[float, float]:
    """CPU seconds and accuracy in R."""
    tables = [np.c_[rows.X, rows.y], np.c_[rows.X_test, rows.y_test]]
    result = json.loads(rscript("fans_glmnet.R", tables, method, splits))
    return result["cpu_seconds"], result["accuracy"]
