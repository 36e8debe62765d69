"""How well the driver feeds its workers, in wall time with start-up aside."""

import re
import resource
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from itertools import product
from multiprocessing import get_context
from pathlib import Path
from statistics import median
from typing import Any

import dask
import numpy as np
from distributed import Client, LocalCluster
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.dummy import DummyClassifier
from tools import Row

import fansbench
from fansbench.execution import estimate as estimation
from fansbench.execution.clusters.launch import Launch
from fansbench.execution.clusters.local import local, own_settings, scheduler_options
from fansbench.execution.session import open_session
from fansbench.study.loading import load_study


def _tiny(rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    return rng.normal(size=(40, 2)), np.arange(40) % 2


def _wall(study: fansbench.Study, client: Client, **options: Any) -> tuple[float, Any]:
    with tempfile.TemporaryDirectory() as out:
        start = time.perf_counter()
        results = fansbench.run(study, out=out, client=client, progress=False, **options)
        return time.perf_counter() - start, results


def workers(runs: int) -> Iterator[Row]:
    """The multiclass study at 4 repetitions."""
    grid = {"rho": [0, 0.5, 0.9], "L": [3, 5, 7]}
    study = fansbench.Study("multiclass", grid=grid, repetitions=4)
    with local(1, False) as one, local(2, False) as two:
        for each in (one, two):
            _wall(fansbench.Study("multiclass", repetitions=2), each.client)
        turns = [[_wall(study, each.client) for each in (one, two)] for _ in range(runs)]
    seconds = np.median([[wall for wall, _ in turn] for turn in turns], axis=0)
    for count, wall, (_, results) in zip((1, 2), seconds, turns[0], strict=True):
        accuracy = 100 * results.accuracy.mean().item()
        yield {
            "workers": count,
            "seconds": wall,
            "speed-up": seconds[0] / wall,
            "accuracy %": accuracy,
        }


def _trivial(count: int, runs: int, **options: Any) -> tuple[float, float]:
    study = fansbench.Study(_tiny, methods=[DummyClassifier()], repetitions=count)
    with local(2, False) as cluster:
        _wall(fansbench.Study(_tiny, methods=[DummyClassifier()]), cluster.client)
        seconds = median(_wall(study, cluster.client, **options)[0] for _ in range(runs))
    return seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def cells(runs: int) -> Iterator[Row]:
    """Trivial cells on 2 workers, each with its own draw of the data, into a run folder."""
    start = time.perf_counter()
    for seed in range(2000):
        X, y = _tiny(np.random.default_rng(seed))
        DummyClassifier().fit(X[:30], y[:30]).score(X[30:], y[30:])
    serial, first = 2000 / (time.perf_counter() - start), 0.0
    for count in (10_000, 100_000):
        with ProcessPoolExecutor(1, get_context("forkserver")) as pool:
            seconds, peak = pool.submit(_trivial, count, runs).result()
        first = first or seconds
        yield {
            "cells": count,
            "seconds": seconds,
            "time ratio": seconds / first,
            "driver peak MB": peak,
            "cells/s a worker": count / seconds / 2,
            "serial loop cells/s": serial,
        }


def keeping(runs: int) -> Iterator[Row]:
    """100,000 trivial cells with and without their predictions, in turns."""
    turns: dict[bool, list[tuple[float, float]]] = {False: [], True: []}
    for _, kept in product(range(runs), turns):
        with ProcessPoolExecutor(1, get_context("forkserver")) as pool:
            turns[kept].append(pool.submit(_trivial, 100_000, 1, predictions=kept).result())
    for kept, each in turns.items():
        seconds, peak = np.median(each, axis=0)
        ratio = np.median(np.divide(each, turns[False])[:, 0])
        yield {"predictions": kept, "seconds": seconds, "ratio": ratio, "driver peak MB": peak}


def estimate(runs: int) -> Iterator[Row]:
    """The core-hours that `estimate` says are left, against wall time on 2 workers. One run."""
    with open_session(Launch(None, workers=2), progress=False) as session:
        for name in ("binary", "multiclass", "spam", "segment"):
            with tempfile.TemporaryDirectory() as out:
                said = "".join(
                    estimation.estimate(session, load_study(name), Path(out), None, 0.002, 8)
                )
                start = time.perf_counter()
                session.run(load_study(name), Path(out), ())
                taken = 2 * (time.perf_counter() - start) / 3600
            left = float(re.findall(r"of which (\S+)", said)[0])
            yield {"study": name, "estimated": left, "taken": taken, "ratio": left / taken}


class _Sleeper(ClassifierMixin, BaseEstimator):
    def fit(self, X: np.ndarray, y: np.ndarray) -> "_Sleeper":
        time.sleep(0.5)
        return self

    def predict(self, X: np.ndarray) -> np.ndarray:
        return np.zeros(len(X), int)


def _now(y_true: np.ndarray, y_pred: np.ndarray) -> float:
    return time.time()


def slots(runs: int) -> Iterator[Row]:
    """256 slots, as threads of 2 processes, on 20,000 cells that sleep for 0.5 s."""
    study = fansbench.Study(_tiny, methods=[_Sleeper()], repetitions=20_000, metrics={"end": _now})
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": 50}
    options |= {"scheduler_kwargs": scheduler_options(dashboard=False)}
    with (
        dask.config.set(own_settings(dashboard=False)),
        LocalCluster(n_workers=2, threads_per_worker=128, **options) as cluster,
        Client(cluster) as client,
    ):
        spans = [np.ptp(_wall(study, client)[1].end.values) + 0.5 for _ in range(runs)]
    busy = 100 * 0.5 * study.repetitions / (256 * median(spans))
    yield {"seconds, first start to last end": median(spans), "busy %": busy}
