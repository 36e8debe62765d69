"""How well the driver feeds its workers, in wall time with start-up aside."""

import contextlib
import os
import re
import resource
import tempfile
import threading
import time
from collections.abc import Iterator, Mapping
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from itertools import product
from math import comb
from multiprocessing import get_context
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

import dask
import numpy as np
import psutil
from distributed import Client, LocalCluster
from sklearn.dummy import DummyClassifier
from sklearn.multiclass import OneVsOneClassifier
from tools import Row, cpu

import fansbench
from fansbench.analysis.status import describe
from fansbench.execution.clusters.launch import Launch
from fansbench.execution.clusters.local import dask_settings, local_cluster, scheduler_options
from fansbench.execution.provenance import start_now
from fansbench.execution.running import estimate as estimation
from fansbench.execution.running.session import open_session
from fansbench.execution.scheduling.plan import Unit
from fansbench.execution.worker import tasks, workspace
from fansbench.execution.worker.computer import CellComputer, Part
from fansbench.resume.define import define
from fansbench.store.folder import RunFolder
from fansbench.store.record import Cost, Record
from fansbench.store.snapshot import SNAPSHOT
from fansbench.store.writing.recorder import recording
from fansbench.study.files.loading import load_study
from fansbench.study.study import design_of


def _tiny(rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    return rng.normal(size=(40, 2)), np.arange(40) % 2


class _Timed(NamedTuple):
    seconds: float
    results: Any


class _TrivialRun(NamedTuple):
    seconds: float
    driver_megabytes: float


def _time_run(study: fansbench.Study, client: Client) -> _Timed:
    with tempfile.TemporaryDirectory() as out:
        start = time.perf_counter()
        results = fansbench.run(study, out=out, client=client, progress=False)
        return _Timed(time.perf_counter() - start, results)


def workers(runs: int) -> Iterator[Row]:
    """The multiclass study at 4 repetitions."""
    grid = {"rho": [0, 0.5, 0.9], "L": [3, 5, 7]}
    study = fansbench.Study("multiclass", grid=grid, repetitions=4)
    timings: dict[int, list[_Timed]] = {1: [], 2: []}
    with local_cluster(1, False) as one_worker, local_cluster(2, False) as two_workers:
        clients = {1: one_worker.client, 2: two_workers.client}
        for client in clients.values():
            _time_run(fansbench.Study("multiclass", repetitions=2), client)  # loads the kernels
        for _, count in product(range(runs), clients):
            timings[count].append(_time_run(study, clients[count]))
    seconds = {count: median(run.seconds for run in timings[count]) for count in timings}
    for count in timings:
        yield {
            "workers": count,
            "seconds": seconds[count],
            "speed-up": seconds[1] / seconds[count],
            "accuracy %": 100 * timings[count][0].results.accuracy.mean().item(),
        }


def _run_trivial_cells(count: int, **options: Any) -> _TrivialRun:
    study = fansbench.Study(_tiny, methods=[DummyClassifier()], repetitions=count)
    with local_cluster(2, False) as cluster, tempfile.TemporaryDirectory() as out:
        _time_run(fansbench.Study(_tiny, methods=[DummyClassifier()]), cluster.client)
        start = time.perf_counter()
        fansbench.run(study, out=out, client=cluster.client, progress=False, **options)
        end = time.perf_counter()
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
        return _TrivialRun(end - start, peak)


def _in_new_driver(count: int, **options: Any) -> _TrivialRun:
    """Run trivial cells from a new process, whose peak of memory is then the run's."""
    with ProcessPoolExecutor(1, get_context("forkserver")) as pool:
        return pool.submit(_run_trivial_cells, count, **options).result()


def cells(runs: int) -> Iterator[Row]:
    """Trivial cells on 2 workers, each with its own draw of the data, into a folder. One run."""
    start = time.perf_counter()
    for seed in range(2000):
        X, y = _tiny(np.random.default_rng(seed))
        DummyClassifier().fit(X[:30], y[:30]).score(X[30:], y[30:])
    serial_rate = 2000 / (time.perf_counter() - start)
    first_seconds = 0.0
    for count in (10_000, 100_000, 1_000_000):
        run = _in_new_driver(count)
        first_seconds = first_seconds or run.seconds
        yield {
            "cells": count,
            "seconds": run.seconds,
            "time ratio": run.seconds / first_seconds,
            "driver peak MB": run.driver_megabytes,
            "cells/s a worker": count / run.seconds / 2,
            "serial loop cells/s": serial_rate,
        }


def _write_folder(path: Path, study: fansbench.Study, first_repetition: fansbench.Study) -> None:
    """Fill a folder with copies of the first repetition's records, each with values of its own."""
    fansbench.run(first_repetition, out=path, workers=1, progress=False)
    folder = RunFolder(path)
    examples = list(folder.records())
    definition = define(design_of(study))
    manifest = folder.manifest.with_session(definition, start_now())
    rng = np.random.default_rng(0)
    with recording(path, manifest, folder.sketches(), redoing={}) as store:
        for repetition in range(1, definition.repetitions):
            store([_varied(record, repetition, rng) for record in examples])


def _varied(record: Record, repetition: int, rng: np.random.Generator) -> Record:
    accuracy = rng.binomial(100, 0.8) / 100
    loss, fit, predict, worker, wall = rng.random(5).tolist()
    values = {"accuracy": accuracy, "balanced_accuracy": accuracy, "log_loss": loss}
    return record._replace(
        at=record.at | {"repetition": repetition},
        values={**record.values, **values, "seconds": fit + predict},
        checksum=repetition,
        tally=None,
        cost=Cost(fit, predict, worker, 200, wall),
    )


def loading(runs: int) -> Iterator[Row]:
    """CPU seconds on a finished folder of 1,000,000 cells, whose records are made up."""
    methods = {f"m{number}": DummyClassifier() for number in range(10)}
    study = fansbench.Study(_tiny, methods=methods, repetitions=100_000)
    with tempfile.TemporaryDirectory() as out:
        path = Path(out)
        _write_folder(path, study, fansbench.Study(_tiny, methods=methods, repetitions=1))
        steps = {
            "load of results.nc": lambda: fansbench.load(path / "results.nc"),
            "load of the folder": lambda: fansbench.load(path),
            "status": lambda: list(describe(RunFolder(path))),
            "the same run again": lambda: fansbench.run(study, out=path, workers=1, progress=False),
        }
        seconds = {name: median(cpu(step)[0] for _ in range(runs)) for name, step in steps.items()}
        (path / SNAPSHOT).unlink()
        seconds["load without the snapshot, once"], _ = cpu(steps["load of the folder"])
    for name, taken in seconds.items():
        yield {"step": name, "seconds": taken, "ratio": taken / seconds["load of results.nc"]}


def keeping(runs: int) -> Iterator[Row]:
    """100,000 trivial cells with and without their predictions, in turns."""
    turns: dict[bool, list[_TrivialRun]] = {False: [], True: []}
    for _, kept in product(range(runs), turns):
        turns[kept].append(_in_new_driver(100_000, predictions=kept))
    baseline = np.array([run.seconds for run in turns[False]])
    for kept in turns:
        seconds = np.array([run.seconds for run in turns[kept]])
        yield {
            "predictions": kept,
            "seconds": np.median(seconds),
            "ratio": np.median(seconds / baseline),
            "driver peak MB": median(run.driver_megabytes for run in turns[kept]),
        }


def estimate(runs: int) -> Iterator[Row]:
    """The core-hours that `estimate` says are left, against wall time on 2 workers. One run."""
    with open_session(Launch(None, workers=2), progress=False) as session:
        for name in ("binary", "multiclass", "spam", "segment"):
            with tempfile.TemporaryDirectory() as out:
                printed = "".join(
                    estimation.estimate(session, load_study(name), Path(out), None, 0.002, 8)
                )
                start = time.perf_counter()
                session.run(load_study(name), Path(out), ())
                taken = 2 * (time.perf_counter() - start) / 3600
            left = float(re.findall(r"of which (\S+)", printed)[0])
            yield {"study": name, "estimated": left, "taken": taken, "ratio": left / taken}


class _SleepingCell(NamedTuple):
    record: Record
    part_seconds: float
    parts: int


class _Sleeper(CellComputer):
    """A computer that sleeps through each class pair, as real cells would fill the cores.

    The seconds are the method's label times the first feature. It then repeats one true record.
    """

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._lock = threading.Lock()
        self._cell = cache(self._compute_cell)

    def _compute_cell(self, setting: int) -> _SleepingCell:
        unit = Unit((setting,), 0)
        work = self._prepare(unit)
        seconds = float(work.settings[0].label) * work.draw.table.values[0, 0]
        return _SleepingCell(super().records(unit)[0], seconds, comb(len(work.problem.classes), 2))

    def run_parts(self, unit: Unit, which: slice) -> dict[int, Part]:
        with self._lock:
            cell = self._cell(*unit.settings)
        parts = range(cell.parts)[which]
        time.sleep(cell.part_seconds * len(parts))
        return dict.fromkeys(parts, Part(None, set()))

    def records(self, unit: Unit, parts: Mapping[int, Part] | None = None) -> list[Record]:
        if not parts:
            self.run_parts(unit, slice(None))
        at = self._design.place(self._design.settings[unit.settings[0]], unit.repetition, unit.fold)
        return [self._cell(*unit.settings).record._replace(at=at)]


def _only_sleep() -> None:
    workspace.CellComputer = _Sleeper
    tasks.seeded_globally = contextlib.nullcontext  # or a process sleeps through one cell at a time


def _constant(value: float, classes: int) -> tuple[np.ndarray, np.ndarray]:
    return np.c_[np.full(80, value), np.sin(np.arange(80))], np.arange(80) % classes


@contextlib.contextmanager
def _threads(count: int) -> Iterator[Client]:
    """Start a cluster whose slots are the threads of 4 processes."""
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": 50}
    options |= {"scheduler_kwargs": scheduler_options(dashboard=False)}
    with (
        dask.config.set(dask_settings(dashboard=False)),
        LocalCluster(n_workers=4, threads_per_worker=count // 4, **options) as cluster,
        Client(cluster) as client,
    ):
        client.run(_only_sleep)
        methods = {"1": DummyClassifier()}
        _time_run(fansbench.Study(_constant(1, 2), methods=methods, repetitions=count), client)
        yield client


def slots(runs: int) -> Iterator[Row]:
    """1,000 slots, on cells of 6 class pairs that each sleep for 0.5 s, and a vote."""
    methods = {"0.5": OneVsOneClassifier(DummyClassifier())}
    with _threads(1000) as client:
        for count in (3000, 30_000, 100_000):
            study = fansbench.Study(_constant(1, 4), methods=methods, repetitions=count)
            seconds = median(_time_run(study, client).seconds for _ in range(runs))
            yield {"cells": count, "seconds": seconds, "busy %": 100 * 3 * count / 1000 / seconds}


def uneven(runs: int) -> Iterator[Row]:
    """256 slots, on 24 data sets and 6 methods whose cells sleep for 0.04 to 40 s."""
    sizes = np.random.default_rng(0).permutation(np.geomspace(1, 40, 24))
    speeds = np.geomspace(0.04, 1, 6)
    data = {f"set{i}": _constant(size, 2) for i, size in enumerate(sizes)}
    methods = {str(seconds): DummyClassifier() for seconds in speeds}
    with _threads(256) as client:
        for repetitions in (10, 20):
            study = fansbench.Study(data, methods=methods, repetitions=repetitions)
            costs = np.outer(sizes, speeds)
            best = max(costs.max(), repetitions * costs.sum() / 256)
            seconds = median(_time_run(study, client).seconds for _ in range(runs))
            yield {"repetitions": repetitions, "seconds": seconds, "of the best": seconds / best}


def pairs(runs: int) -> Iterator[Row]:
    """CPU seconds of all processes for one cell of 50 classes on 2 workers, and of a direct fit."""
    y = np.arange(3000) % 50
    rng = np.random.default_rng(0)
    X = rng.normal(size=(50, 10))[y] + rng.normal(size=(3000, 10))
    study = fansbench.Study((X, y), methods=["FANS"], repetitions=1)
    cell = study.cell(classifier="FANS", repetition=0)

    def direct() -> np.ndarray:
        return cell.estimator.fit(cell.X_train, cell.y_train).predict_proba(cell.X_test)

    with local_cluster(2, False) as cluster:
        pids = [os.getpid(), *cluster.client.run(os.getpid).values()]
        _time_run(study, cluster.client)
        direct()
        for _ in range(runs):
            before = _cpu_seconds(pids)
            _time_run(study, cluster.client)
            spent = _cpu_seconds(pids) - before
            alone, _ = cpu(direct)
            shares = dict(zip(("driver", "one worker", "the other"), spent, strict=True))
            yield shares | {"direct": alone, "ratio": spent.sum() / alone}


def _cpu_seconds(pids: list[int]) -> np.ndarray:
    times = [psutil.Process(pid).cpu_times() for pid in pids]
    return np.array([spent.user + spent.system for spent in times])
