"""Small methods, data and helpers for tests. Workers get this module by value."""

import ctypes
import faulthandler
import multiprocessing
import os
import signal
import socket
import subprocess
import sys
import time
import warnings
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import threadpoolctl
import xarray as xr
from distributed import Status, get_worker
from sklearn.base import BaseEstimator, ClassifierMixin

from fansbench.execution.worker import watchdog
from fansbench.study.study import design_of


def blobs(rng, shift=1.0, classes=2, n=60):
    y = np.arange(n) % classes
    return rng.normal(size=(n, 3)) + shift * y[:, None], y


class Centroids(ClassifierMixin, BaseEstimator):
    """Has no predict_proba. Misbehaves as told, at the cells whose seed `every` divides."""

    def __init__(self, noise=0.3, fault=None, every=1, unless=None, random_state=None):
        self.noise = noise
        self.fault = fault
        self.every = every
        self.unless = unless
        self.random_state = random_state

    def fit(self, X, y):
        mended = self.unless and os.path.exists(self.unless)
        if self.fault and self.random_state % self.every == 0 and not mended:
            misbehave(self.fault, X, self.unless)
        self.classes_ = np.unique(y)
        jitter = np.random.default_rng(self.random_state).normal(0, self.noise, X.shape[1])
        self.centres_ = np.array([X[y == label].mean(axis=0) for label in self.classes_]) + jitter
        return self

    def predict(self, X):
        return self.classes_[((X[:, None] - self.centres_) ** 2).sum(axis=2).argmin(axis=1)]


def misbehave(fault, X, gate):
    if fault == "wait":  # holds a run open for as long as a test needs
        wait_until(lambda: os.path.exists(gate), 500)
    if fault == "raise":
        raise ArithmeticError("bad luck")
    if fault == "exit":
        sys.exit(3)
    if fault == "crash":
        os._exit(1)
    if fault == "warn":
        warnings.warn("mind the gap", stacklevel=1)
    if fault == "scribble":
        X[:] = 0
    if fault == "retire":  # as at the end of --lifetime
        worker = get_worker()
        worker.loop.add_callback(worker.close_gracefully, restart=True)
        wait_until(lambda: worker.status in (Status.closing, Status.closed))
    if fault == "segfault":
        faulthandler.disable()
        os.kill(os.getpid(), signal.SIGSEGV)
    if fault == "gil":  # and leaves a child
        child = subprocess.Popen(["sleep", "600"])
        with open(f"{gate}.pids", "a") as pids:
            print(os.getpid(), child.pid, file=pids)
        ctypes.PyDLL(None).sleep(600)
    if fault == "hog":
        held = [np.ones(10_000_000) for _ in range(15)]
        time.sleep(60 + len(held))


def held_open(folder):
    """Parameters with which the first cells of `blobs` finish, and a later one waits for a gate."""
    return {"fault": "wait", "every": 7, "unless": str(folder / "gate")}


def assert_same_numbers(a, b):
    times = ["seconds", "fit_seconds", "predict_seconds", "wall_seconds"]
    xr.testing.assert_equal(a.drop_vars(times), b.drop_vars(times))


def hang_up_at_once():
    watchdog.CONNECTION_CHECK_SECONDS = 0.2
    with socket.create_server(("127.0.0.1", 0)) as scheduler:
        host, port = scheduler.getsockname()
        with socket.create_connection((host, port)):
            watchdog.kill_without_scheduler(host, port, multiprocessing.parent_process().pid)
        time.sleep(60)


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.05)
    return result


def recorded(folder):
    return sum(path.read_bytes().count(b"\n") for path in Path(folder).glob("cells/*.jsonl"))


class OnTwoThreads(Centroids):
    """Fails unless its worker gives it two threads."""

    def fit(self, X, y):
        assert os.environ["OMP_NUM_THREADS"] == "2"
        assert {pool["num_threads"] for pool in threadpoolctl.threadpool_info()} == {2}
        return super().fit(X, y)


def write_study(folder, repetitions=40, **parameters):
    """A study file, with this module beside it."""
    (folder / "mine.py").write_text(Path(__file__).read_text())
    written = "".join(f", {key} = {value!r}" for key, value in parameters.items())
    (folder / "study.toml").write_text(
        f'data = {{ function = "mine:blobs" }}\nrepetitions = {repetitions}\n'
        f'[methods]\nmine = {{ estimator = "mine:Centroids"{written} }}\n'
    )
    return folder / "study.toml"


def start(*arguments, **options):
    """The command in its own process group, as a terminal would start it."""
    command = [sys.executable, "-m", "fansbench", *map(str, arguments)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen(command, text=True, start_new_session=True, **pipes, **options)


def are_gone(pids):
    def lives(pid):
        with suppress(psutil.NoSuchProcess):
            return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE

    return not any(map(lives, pids))


def listening(processes):
    connections = [each for process in processes for each in process.net_connections()]
    return {each.laddr for each in connections if each.status == psutil.CONN_LISTEN}


def mixed_table(seed=0, gaps=0.15, classes=2, n=120):
    """Floats, whole numbers and text, with worded classes that all of them help to predict."""
    rng, y = np.random.default_rng(seed), np.arange(n) % classes
    noisy = (y + (rng.random((2, n)) < 0.3)) % 3
    X = pd.DataFrame(
        {
            "a": rng.normal(1.5 * y),
            "b": rng.normal(y),
            "n": rng.poisson(2 + y),
            "colour": np.array(["red", "blue", "green"])[noisy[0]],
            "code": np.array(["01", "1", "x"])[noisy[1]],
        }
    )
    return X.mask((rng.random(X.shape) < gaps) & (X.columns != "n")), np.array(
        ["yes", "no", "maybe"]
    )[y]


def by_hand(study, estimator, X, y):
    """The estimator fitted to the user's own rows of repetition 0, and the test rows."""
    design = design_of(study)
    train, test = design.settings[0].data.draw(design.seed, 0).split
    rows = getattr(X, "iloc", X)
    return estimator.fit(rows[train], y[train]), rows[test], y[test]
