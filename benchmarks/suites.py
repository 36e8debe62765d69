"""Benchmarks of reading files, holding a suite in memory, and reporting on one."""

import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import psutil
import xarray as xr
from sklearn.datasets import make_classification
from sklearn.naive_bayes import GaussianNB
from tools import Row, cpu, median_cpu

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


class _CsvCase(NamedTuple):
    frame: pd.DataFrame
    copies: int = 1  # of its rows
    layout: Mapping[str, str] = {}


def _measure(read: Callable[[], object]) -> Row:
    before = psutil.Process().memory_info().rss / 2**20
    seconds, _ = cpu(read)
    return {"seconds": seconds, "MB": _peak_megabytes() - before}


def _read_with_fansbench(path: Path) -> Row:
    return _measure(DataFile(path).read)


def _read_with_pandas(path: Path, layout: Mapping[str, str]) -> Row:
    return _measure(lambda: pd.read_csv(path, **layout))


def reading(runs: int) -> Iterator[Row]:
    """Time DataFile.read against read_csv, which is told the layout. MB is the peak's rise."""
    numbers = _table(90_000, 20)
    cases = {
        "20 numbers": _CsvCase(numbers),
        "the same, with all digits": _CsvCase(_table(45_000, 20, digits=17)),
        "the same, with ; and ,": _CsvCase(numbers, layout={"sep": ";", "decimal": ","}),
        "10 numbers and 10 words": _CsvCase(_table(120_000, 20, words=10)),
        "72 rows of 7,000": _CsvCase(_table(72, 7000)),
        "20 numbers, 10 times": _CsvCase(numbers, copies=10),
        "20 numbers, 60 times": _CsvCase(numbers, copies=60),
    }
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "data.csv")
        for name, case in cases.items():
            header, _, body = case.frame.to_csv(index=False, **case.layout).partition("\n")
            with path.open("w") as file:
                file.write(f"{header}\n")
                file.writelines([body] * case.copies)
            ours = []
            theirs = []
            for _ in range(runs):
                ours.append(_in_own_process(_read_with_fansbench, path))
                theirs.append(_in_own_process(_read_with_pandas, path, case.layout))
            row = {"file": name, "file MB": path.stat().st_size / 1e6}
            for measure in ("seconds", "MB"):
                row[measure] = median(run[measure] for run in ours)
                row[f"{measure} / pandas'"] = row[measure] / median(run[measure] for run in theirs)
            yield row


def _run_suite(folder: str) -> Row:
    start = time.perf_counter()
    study = fansbench.Study(folder, methods=["naive-bayes"], cv=2)
    fansbench.run(study, out=Path(folder, "results"), workers=2, progress=False)
    worker_peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024
    seconds = time.perf_counter() - start
    return {"seconds": seconds, "driver MB": _peak_megabytes(), "worker MB": worker_peak}


def holding(runs: int) -> Iterator[Row]:
    """Measure the peak memory of naive Bayes in two folds, on files of 20 MB once read."""
    content = _table(50_000, 50).to_csv(index=False)
    for count in (10, 100):
        with tempfile.TemporaryDirectory() as folder:
            for i in range(count):
                own_row = f"{i}," * 50 + "yes\n"  # or the suite would count the files as one
                Path(folder, f"{i}.csv").write_text(content + own_row)
            yield {"data sets": count, **_in_own_process(_run_suite, folder)}


def report(runs: int) -> Iterator[Row]:
    """Time the command, on 10 folds of data sets with 500 to 5,000 rows and 2 to 10 classes."""
    for count, n_methods in ((1, 2), (24, 4), (72, 15)):
        data = {}
        for i in range(count):
            n_rows = 500 * (1 + i % 10)
            data[f"data {i}"] = make_classification(
                n_rows, n_informative=8, n_classes=max(2, i % 11), random_state=i
            )
        rivals = {f"bayes {j}": GaussianNB(var_smoothing=2.0 ** (j - 10)) for j in range(n_methods)}
        with tempfile.TemporaryDirectory() as folder:
            study = fansbench.Study(data, methods=rivals, cv=10)
            fansbench.run(study, out=folder, progress=False)
            times = []
            for _ in range(runs):
                start = time.perf_counter()
                subprocess.check_output([sys.executable, "-m", "fansbench", "report", folder])
                times.append(time.perf_counter() - start)
            size = Path(folder, "report.html").stat().st_size / 1e6
        yield {"data sets": count, "methods": n_methods, "seconds": median(times), "MB": size}


def leaderboard(runs: int) -> Iterator[Row]:
    """Time the leaderboard of 30 methods, on 3 repetitions of 10 folds of 72 data sets."""
    dimensions = ["classifier", "dataset", "repetition", "fold"]
    accuracy = np.random.default_rng(0).uniform(size=(30, 72, 3, 10))
    results = xr.Dataset({"accuracy": (dimensions, accuracy)})
    yield {"CPU seconds": median_cpu(results.fans.leaderboard, runs)[0]}
