"""Reading files, holding a suite, and reporting on one."""

import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
import pandas as pd
import psutil
from sklearn.datasets import make_classification
from sklearn.naive_bayes import GaussianNB
from tools import Row, cpu

import fansbench
from fansbench import DataFile


def _in_own_process(function: Callable[..., Row], *arguments: Any) -> Row:
    with ProcessPoolExecutor(1, get_context("forkserver")) as pool:
        return pool.submit(function, *arguments).result()


def _peak_megabytes() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def _table(rows: int, columns: int, digits: int = 6, words: int = 0) -> pd.DataFrame:
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(rows, columns)).round(digits)).add_prefix("x")
    for name in frame.columns[:words]:
        frame[name] = rng.choice(["north", "south", "east", "west", "NA"], rows)
    return frame.assign(kind=rng.choice(["yes", "no"], rows))


def _read(path: Path, ours: bool, options: Row) -> Row:
    before = psutil.Process().memory_info().rss / 2**20
    seconds, _ = cpu(DataFile(path).read if ours else lambda: pd.read_csv(path, **options))
    return {"seconds": seconds, "MB": _peak_megabytes() - before}


def reading(runs: int) -> Iterator[Row]:
    """DataFile.read against pandas.read_csv, which is told the layout. MB is the peak's rise."""
    cases = {
        "20 numbers": (_table(90_000, 20), 1, {}),
        "the same, with all digits": (_table(45_000, 20, 17), 1, {}),
        "the same, with ; and ,": (_table(90_000, 20), 1, {"sep": ";", "decimal": ","}),
        "10 numbers and 10 words": (_table(120_000, 20, words=10), 1, {}),
        "72 rows of 7,000": (_table(72, 7000), 1, {}),
        "20 numbers, 10 times": (_table(90_000, 20), 10, {}),
        "20 numbers, 60 times": (_table(90_000, 20), 60, {}),
    }
    with tempfile.TemporaryDirectory() as folder:
        for name, (frame, times, options) in cases.items():
            header, _, body = frame.to_csv(index=False, **options).partition("\n")
            with open(path := Path(folder, "data.csv"), "w") as file:
                file.writelines([f"{header}\n", *[body] * times])
            found = [
                [_in_own_process(_read, path, ours, options) for ours in (True, False)]
                for _ in range(runs)
            ]
            row = {"file": name, "file MB": path.stat().st_size / 1e6}
            for key in ("seconds", "MB"):
                ours, theirs = (median(pair[i][key] for pair in found) for i in range(2))
                row |= {key: ours, f"{key} / pandas'": ours / theirs}
            yield row


def _run_suite(folder: str) -> Row:
    start = time.perf_counter()
    study = fansbench.Study(folder, methods=["naive-bayes"], cv=2)
    fansbench.run(study, out=Path(folder, "results"), workers=2, progress=False)
    peaks = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024
    seconds = time.perf_counter() - start
    return {"seconds": seconds, "driver MB": _peak_megabytes(), "worker MB": peaks}


def holding(runs: int) -> Iterator[Row]:
    """Peak memory for naive Bayes in two folds, on CSV files that are 20 MB once they are read."""
    content = _table(50_000, 50).to_csv(index=False)
    for count in (10, 100):
        with tempfile.TemporaryDirectory() as folder:
            for i in range(count):
                Path(folder, f"{i}.csv").write_text(content)
            yield {"data sets": count, **_in_own_process(_run_suite, folder)}


def report(runs: int) -> Iterator[Row]:
    """The command, on 10 folds of data sets with 500 to 5,000 rows and 2 to 10 classes."""
    for count, methods in ((1, 2), (24, 4), (72, 15)):
        data = {
            f"data {i}": make_classification(
                500 * (1 + i % 10), n_informative=8, n_classes=max(2, i % 11), random_state=i
            )
            for i in range(count)
        }
        rivals = {f"bayes {j}": GaussianNB(var_smoothing=2.0 ** (j - 10)) for j in range(methods)}
        with tempfile.TemporaryDirectory() as folder:
            study = fansbench.Study(data, methods=rivals, cv=10)
            fansbench.run(study, out=folder, progress=False)
            times = []
            for _ in range(runs):
                start = time.perf_counter()
                subprocess.check_output([sys.executable, "-m", "fansbench", "report", folder])
                times.append(time.perf_counter() - start)
            size = Path(folder, "report.html").stat().st_size / 1e6
        yield {"data sets": count, "methods": methods, "seconds": median(times), "MB": size}
