"""Whole commands, from the shell's prompt to the printed table, in wall time and in turns.

FANSBENCH_EARLIER may name the `fansbench` command of another install, to be timed beside this one.
"""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from sklearn.datasets import load_digits
from tools import Row

_OURS = str(Path(sys.executable).with_name("fansbench"))
_INSTALLS = {"ours": _OURS}
if _earlier := os.environ.get("FANSBENCH_EARLIER"):
    _INSTALLS["earlier"] = _earlier
_SCRIPT = """
import pandas as pd
from sklearn.model_selection import ShuffleSplit, StratifiedKFold, cross_validate
from mine import {method}
X = pd.read_csv("{file}")
y = X.pop("class")
print(cross_validate({method}, X, y, cv={cv}, n_jobs=2)["test_score"].mean())
"""
_METHODS = """
from sklearn.dummy import DummyClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.svm import SVC
trivial = DummyClassifier()
tuned = GridSearchCV(SVC(), {"C": [0.1, 1, 10, 100], "gamma": [1e-4, 1e-3, 1e-2]})
"""


def _time(command: list[str], folder: str, **environment: str) -> float:
    with tempfile.TemporaryDirectory() as out:
        if "run" in command:
            command = [*command, f"--out={out}", "--workers=2"]
        start = time.perf_counter()
        options = {"cwd": folder, "env": os.environ | environment, "capture_output": True}
        subprocess.run(command, check=True, **options)
        return time.perf_counter() - start


def _in_turns(case: str, commands: dict[str, list[str]], folder: str, runs: int) -> Row:
    """Time the commands in turns. The ratio is of the first to the last."""
    turns = []
    for _ in range(runs + 1):
        turns.append([_time(command, folder) for command in commands.values()])
    seconds = np.array(turns[1:])  # the first turn warms the caches
    medians = dict(zip(commands, np.median(seconds, axis=0), strict=True))
    return {"case": case, **medians, "ratio": np.median(seconds[:, 0] / seconds[:, -1])}


def commands(runs: int) -> Iterator[Row]:
    """Seconds on 2 workers, against a script with `cross_validate(n_jobs=2)`."""
    table = load_digits(as_frame=True).frame.rename(columns={"target": "class"})
    cases = {
        "100 trivial cells": ("trivial", 200, "--repetitions=100", "ShuffleSplit(100)"),
        "5,000 trivial cells": ("trivial", 200, "--repetitions=5000", "ShuffleSplit(5000)"),
        "a tuned SVM in 10 folds": ("tuned", None, "--cv=10", "StratifiedKFold(10, shuffle=True)"),
    }
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "mine.py").write_text(_METHODS)
        for case, (method, rows, option, cv) in cases.items():
            table[:rows].to_csv(Path(folder, "digits.csv"), index=False)
            script = _SCRIPT.format(method=method, file="digits.csv", cv=cv)
            ours = [_OURS, "run", "digits.csv", f"--methods=mine:{method}", option]
            both = {"ours": ours, "script": [sys.executable, "-c", script]}
            yield _in_turns(case, both, folder, runs)
        writer = _INSTALLS.get("earlier", _OURS)  # whose format both read
        small = [writer, "run", "binary", "--repetitions=2", "--out=shown"]
        subprocess.run(small, check=True, cwd=folder, capture_output=True)
        for words in (["--help"], ["show", "shown/results.nc"]):
            installs = {name: [command, *words] for name, command in _INSTALLS.items()}
            yield _in_turns(words[0], installs, folder, runs)


def compilation(runs: int) -> Iterator[Row]:
    """Seconds of two repetitions of `binary` on 2 workers, without kernels and with. One run."""
    for name, command in _INSTALLS.items():
        with tempfile.TemporaryDirectory() as cache:
            words = [command, "run", "binary", "--repetitions=2"]
            first = _time(words, cache, NUMBA_CACHE_DIR=cache)
            second = _time(words, cache, NUMBA_CACHE_DIR=cache)
        yield {"install": name, "first": first, "second": second, "compiling": first - second}
