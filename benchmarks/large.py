"""A large table, from the prompt to the printed result, beside a script with `cross_validate`.

FANSBENCH_ROWS sets the number of rows, by default a million. The memory is measured on Linux.
"""

import contextlib
import os
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from typing import NamedTuple

import numpy as np
import pandas as pd
import psutil
from pyarrow import Table, csv
from tools import Row

_ROWS = int(os.environ.get("FANSBENCH_ROWS", 1_000_000))
_COLUMNS = 40
_SECONDS_BETWEEN_SAMPLES = 0.2

_READERS = {
    "t.csv": "X = pd.read_csv('t.csv'); y = X.pop('y')",
    "t.parquet": "X = pd.read_parquet('t.parquet'); y = X.pop('y')",
    "arrays": "X = np.load('X.npy'); y = np.load('y.npy')",
}
# These are the metrics that each of our cells has.
_LOOP = """
import numpy as np, pandas as pd
from sklearn.model_selection import StratifiedKFold, cross_validate
from sklearn.naive_bayes import GaussianNB
{read}
scoring = ["accuracy", "balanced_accuracy", "neg_log_loss"]
cv = StratifiedKFold(10, shuffle=True)
scores = cross_validate(GaussianNB(), X, y, scoring=scoring, cv=cv, n_jobs={workers})
print(pd.DataFrame(scores).mean())
"""
_FROM_PYTHON = """
import numpy as np, fansbench
{read}
study = fansbench.Study((X, y), methods=["naive-bayes"], cv=10)
print(fansbench.run(study, out={out!r}, workers={workers}).fans.table())
"""


class _Usage(NamedTuple):
    seconds: float
    cpu_seconds: float
    gigabytes: float  # the peak of the summed proportional set sizes


def _write_data(folder: Path) -> None:
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=_ROWS)
    X = (rng.normal(size=(_ROWS, _COLUMNS)) + 0.1 * y[:, None]).round(4)
    np.save(folder / "X.npy", X)
    np.save(folder / "y.npy", y)
    frame = pd.DataFrame(X).add_prefix("x").assign(y=y)
    frame.to_parquet(folder / "t.parquet")
    csv.write_csv(Table.from_pandas(frame), folder / "t.csv")  # far quicker than pandas


def _measure(folder: str, *arguments: str) -> _Usage:
    """Run Python with some arguments, and watch all of its processes."""
    peak = 0
    cpu_seconds = {}
    start = time.perf_counter()
    with tempfile.TemporaryFile("w+") as log:
        command = psutil.Popen([sys.executable, *arguments], cwd=folder, stdout=log, stderr=log)
        while command.poll() is None:
            memory = 0
            with contextlib.suppress(psutil.Error):  # a process has ended, or the wait has
                for process in (command, *command.children(recursive=True)):
                    memory += process.memory_full_info().pss
                    cpu_seconds[process.pid] = sum(process.cpu_times()[:2])
                peak = max(peak, memory)
                command.wait(_SECONDS_BETWEEN_SAMPLES)
        if command.wait():
            log.seek(0)
            raise RuntimeError(log.read())
    return _Usage(time.perf_counter() - start, sum(cpu_seconds.values()), peak / 1e9)


def _ours(data: str, workers: int, out: str) -> list[str]:
    if data == "arrays":
        return ["-c", _FROM_PYTHON.format(read=_READERS[data], out=out, workers=workers)]
    options = ["--methods=naive-bayes", "--cv=10", f"--workers={workers}", f"--out={out}"]
    return ["-m", "fansbench", "run", data, *options]


def _compare(case: str, turns: list[tuple[_Usage, _Usage]]) -> Row:
    row: Row = {"case": case}
    for name, heading in zip(_Usage._fields, ("s", "CPU s", "GB"), strict=True):
        pairs = [(getattr(ours, name), getattr(other, name)) for ours, other in turns]
        row[heading] = median(ours for ours, _ in pairs)
        row[f"its {heading}"] = median(other for _, other in pairs)
        row[f"{heading} ratio"] = median(ours / other for ours, other in pairs)
    return row


def _against_loop(folder: str, data: str, workers: int, runs: int) -> Row:
    loop = _LOOP.format(read=_READERS[data], workers=workers)
    turns = []
    for turn in range(runs):
        ours = _measure(folder, *_ours(data, workers, f"{data}-{workers}-{turn}"))
        turns.append((ours, _measure(folder, "-c", loop)))
    return _compare(f"{data}, {workers} worker(s), against the loop", turns)


def _against_reading(folder: str, data: str) -> Iterator[Row]:
    again = _measure(folder, *_ours(data, 2, f"{data}-2-0"))
    readers = {
        "DataFile.read": f"import fansbench; fansbench.DataFile({data!r}).read()",
        "pandas": f"import pandas as pd; {_READERS[data]}",
    }
    for name, script in readers.items():
        reading = _measure(folder, "-c", script)
        yield _compare(f"{data}, finished, against {name}", [(again, reading)])


def large(runs: int) -> Iterator[Row]:
    """10 folds of naive Bayes on 40 columns. Rows without 2 workers are single runs."""
    with tempfile.TemporaryDirectory() as folder:
        _write_data(Path(folder))
        for data in _READERS:
            yield _against_loop(folder, data, 2, runs)
        for workers in (1, 4):
            yield _against_loop(folder, "t.csv", workers, 1)
        for data in ("t.csv", "t.parquet"):
            yield from _against_reading(folder, data)
