"""Users' code that hangs, crashes or starts processes, and workers that stand still."""

import ctypes
import multiprocessing
import os
import random
import re
import signal
import time
from pathlib import Path

import numpy as np
import pytest
from distributed import get_worker
from distributed.protocol.compression import byte_sample
from distributed.utils import sync
from sklearn.model_selection import GridSearchCV, KFold
from toys import (
    Centroids,
    are_gone,
    assert_same_numbers,
    blobs,
    hang_up_at_once,
    misbehave,
    recorded,
    start,
    wait_until,
    write_study,
)

import fansbench
from fansbench import InputError, Study
from fansbench.execution.clusters import stall_detector
from fansbench.execution.patches import keep_dask_off_global_random
from fansbench.execution.scheduling import queue, submissions
from fansbench.execution.worker import watchdog


def pids_in(folder):
    path = folder / "gate.pids"
    return list(map(int, path.read_text().split())) if path.exists() else []


@pytest.fixture
def _short_rounds(monkeypatch):
    monkeypatch.setattr(stall_detector, "ROUND_SECONDS", 0.1)
    monkeypatch.setattr(submissions, "GRACE_SECONDS", 0.5)


@pytest.mark.parametrize(
    ("fault", "how"),
    [
        ("exit", r"called sys.exit\(3\)"),
        ("crash", "exited with status 1"),
        ("segfault", r"crashed \(Segmentation fault\)"),
        ("gil", "passed the time limit of 1 s"),
        ("raise", "failed. ArithmeticError: bad luck"),
    ],
)
def test_a_data_function_cannot_hang_or_end_the_driver(tmp_path, fault, how):
    def broken(rng):
        misbehave(fault, None, tmp_path / "gate")

    study = Study(broken, methods=["knn"], cv=KFold(2))
    with pytest.raises(InputError, match=f"The data function broken {how}"):
        fansbench.run(study, out=tmp_path / "out", time_limit=1 if fault == "gil" else 60)
    assert not (tmp_path / "out").exists()
    wait_until(lambda: are_gone(pids_in(tmp_path)), 10)


def test_nor_can_a_splitter(run):
    class Broken(KFold):
        def split(self, *rows):
            misbehave("crash", None, None)

    with pytest.raises(InputError, match="The splitter Broken exited"):
        run(Study(blobs(np.random.default_rng(0)), methods=["knn"], cv=Broken()))


@pytest.mark.usefixtures("_short_rounds")
@pytest.mark.parametrize("by_driver", [False, True])
def test_a_cell_past_its_time_takes_its_children_along(tmp_path, events, by_driver):

    class Endless(Centroids):
        def fit(self, X, y):
            if by_driver:
                watchdog.kill_after(1000)
            misbehave("gil", X, tmp_path / "gate")

    study = Study("binary", methods={"bad": Endless(), "good": "knn"}, repetitions=1)
    with pytest.warns(UserWarning, match="time limit of 1.5 s"):
        ds = fansbench.run(study, workers=1, time_limit=1.5, progress=False)
    assert (ds.status.values.ravel().tolist(), len(pids_in(tmp_path))) == (["failed", "ok"], 2)
    assert re.search(r"Gave up on classifier=bad.*time limit of 1.5 s", events())
    wait_until(lambda: are_gone(pids_in(tmp_path)), 10)


def test_the_time_limit_is_for_each_part_of_a_batch(monkeypatch):
    monkeypatch.setattr(queue, "_TASKS_PER_SLOT", 1)  # so that one task gets all the parts

    class Slow(Centroids):
        def fit(self, X, y):
            time.sleep(0.3)
            return super().fit(X, y)

    search = GridSearchCV(Slow(), {"noise": [0, 1]}, cv=2)
    study = Study(blobs, methods=[search], repetitions=1)
    assert (fansbench.run(study, workers=1, time_limit=1, progress=False).status == "ok").all()


def test_dask_draws_nothing_from_the_generator_that_a_method_may_use(run):
    class Watching(Centroids):
        def fit(self, X, y):
            before = random.getstate()
            worker = get_worker()
            for _ in range(3):
                sync(worker.loop, worker.heartbeat)
            assert random.getstate() == before
            return super().fit(X, y)

    assert run(Study(blobs, methods=[Watching()], repetitions=1)).status == "ok"


def test_dask_samples_bytes_for_compression_without_that_generator(client):
    def draws_from_it():
        keep_dask_off_global_random()
        before = random.getstate()
        byte_sample(memoryview(bytes(1000)), 10, 5)
        return random.getstate() != before

    assert not any(client.run(draws_from_it).values())


@pytest.mark.slow
def test_a_worker_that_holds_the_gil_dies_with_the_driver(tmp_path):
    study = write_study(tmp_path, fault="gil", unless=str(tmp_path / "gate"))
    with start("run", study, "--out", tmp_path / "out", "--workers", 1) as driver:
        wait_until(lambda: pids_in(tmp_path))
        driver.kill()
    wait_until(lambda: are_gone(pids_in(tmp_path)), 10)


def test_a_worker_ends_whose_scheduler_left_before_the_watchdog_looked():
    (worker := multiprocessing.get_context("forkserver").Process(target=hang_up_at_once)).start()
    worker.join()
    assert worker.exitcode == -signal.SIGKILL


def square(x):
    return x * x


def test_a_method_may_use_multiprocessing():
    class Pooling(Centroids):
        def fit(self, X, y):
            with multiprocessing.Pool(1) as pool:
                assert pool.map(square, [2, 3]) == [4, 9]
            return super().fit(X, y)

    study = Study("binary", methods=[Pooling()], repetitions=1)
    assert fansbench.run(study, workers=1, progress=False).status == "ok"


class Stalling(Centroids):
    """Once, it stops its worker, or holds the GIL for longer than a stopped one is given."""

    def fit(self, X, y):
        if not (gate := Path(self.unless)).exists():
            gate.write_text(str(os.getpid()))
            if self.fault == "stop":
                os.kill(os.getpid(), signal.SIGSTOP)
            else:
                ctypes.PyDLL(None).usleep(1_500_000)
                gate.write_text("left alone")
        return Centroids.fit(self.set_params(fault=None), X, y)


@pytest.mark.usefixtures("_short_rounds")
@pytest.mark.parametrize(("fault", "limit"), [("stop", None), ("stop", 1), ("hold", None)])
def test_only_a_worker_that_stands_still_loses_its_work(run, tmp_path, capsys, fault, limit):
    method = Stalling(fault=fault, unless=str(gate := tmp_path / "gate"))
    study = Study(blobs, methods=[method], repetitions=6)
    ds = fansbench.run(study, out=tmp_path, workers=1, time_limit=limit)
    assert_same_numbers(ds, run(study))
    assert recorded(tmp_path) == 6
    assert ("has stalled" in capsys.readouterr().err) == (fault == "stop")
    assert (
        are_gone([int(gate.read_text())]) if fault == "stop" else gate.read_text() == "left alone"
    )
