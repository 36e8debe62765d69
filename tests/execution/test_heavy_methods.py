"""Workers with several cores or a GPU, and clusters of the user's own. No GPU is used."""

import ctypes
import multiprocessing
import os
import random
import threading
import time
from unittest.mock import Mock

import dask
import numpy as np
import pytest
from distributed import Client, get_worker
from in_process import run_here
from scipy.special import expit
from sklearn.model_selection import GridSearchCV, KFold
from threadpoolctl import ThreadpoolController, threadpool_info
from toys import Centroids, assert_same_numbers, blobs, start

import fansbench
from fansbench import InputError, RunError, Study
from fansbench.execution.clusters import local
from fansbench.execution.clusters.launch import Launch
from fansbench.execution.clusters.users_cluster import users_cluster
from fansbench.execution.scheduling.plan import Unit
from fansbench.execution.worker.computer import CellComputer
from fansbench.execution.worker.gpus import take_gpu
from fansbench.methods.threads import map_in_threads, using_threads
from fansbench.study.study import design_of

QUIET = {"dashboard_address": "127.0.0.1:0", "silence_logs": 50, "set_as_default": False}
QUIET["scheduler_kwargs"] = local.scheduler_options(dashboard=False)


def test_the_cores_are_divided_among_the_workers(monkeypatch):
    monkeypatch.setattr(local, "CPU_COUNT", 8)
    assert [Launch(None, threads=threads).workers for threads in (1, 3, 8)] == [8, 2, 1]
    with pytest.raises(InputError, match="threads=9 is more than the 8 usable"):
        Launch(None, threads=9)
    with pytest.raises(InputError, match="threads must be a whole number"):
        Launch(None, threads=0)


def test_so_are_those_of_a_job(tmp_path):
    job = {"cluster": "slurm", "cluster_options": {"cores": 8, "memory": "8GiB"}}
    profile = Launch(None, threads=4, **job).profile
    script = profile.job("tls://127.0.0.1:1", "name", tmp_path, tmp_path).job_script()
    assert "--cpus-per-task=8\n" in script
    assert "--nthreads 1 --memory-limit 4.00GiB --nworkers 2 " in script
    for name in ("OMP_NUM_THREADS", "NUMBA_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"):
        assert f"export {name}=4\n" in script
    for threads, cores in ((3, 9), (16, 16)):
        with pytest.raises(InputError, match=f"8 core.* cannot be divided.*cores={cores}"):
            Launch(None, threads=threads, **job)


def spin(seconds):
    start = time.thread_time()
    while time.thread_time() - start < seconds:
        pass


class Spinning(Centroids):
    def fit(self, X, y):
        map_in_threads(spin, [0.03, 0.03])
        return super().fit(X, y)


def records_with(threads, study):
    with using_threads(threads, ThreadpoolController()):
        return CellComputer(design_of(study)).records(Unit((0,), 0))


def test_seconds_are_those_of_all_threads_and_the_cost_is_that_of_all_cores():
    (record,) = records_with(3, Study(blobs, methods=[Spinning()]))
    assert record.values["seconds"] >= 0.06
    assert record.cost.worker_seconds >= 3 * record.cost.wall_seconds
    assert record.origin.cpu.endswith("with 3 threads")


@pytest.mark.parametrize(
    ("method", "classes"), [("FANS2", 3), ("BoostedFANS", 3), ("BoostedFANS", 2)]
)
def test_our_classifiers_use_threads_and_give_the_same_digits(method, classes, monkeypatch):
    monkeypatch.setattr("fansbench.classifiers.boosted.threads._FEWEST_ROWS", 0)
    study = Study(blobs, methods=[method], grid={"classes": [classes]})
    (alone,) = records_with(1, study)
    helpers = set()
    threading.setprofile(lambda *_: helpers.add(threading.get_ident()))
    try:
        (threaded,) = records_with(2, study)
    finally:
        threading.setprofile(None)
    assert helpers
    assert {**threaded.values, "seconds": 0} == {**alone.values, "seconds": 0}


@pytest.mark.parametrize(
    ("listed", "name", "taken", "is_shared"),
    [
        ("3, 1", "1", "1", False),
        ("GPU-8932f937,MIG-GPU-8932f937/1/0", "fansbench-ab12-7-1", "MIG-GPU-8932f937/1/0", False),
        ("5,6", "fansbench-ab12-7", "5", False),
        ("0,2,-1,1", "2", "0", True),
        ("", "1", "", False),
        ("-1", "1", "-1", False),
    ],
)
def test_a_workers_name_decides_its_gpu(monkeypatch, listed, name, taken, is_shared):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", listed)
    monkeypatch.setenv("FANSBENCH_JOB", "fansbench-ab12-7")
    take_gpu.cache_clear()
    for _ in range(2):
        assert bool(take_gpu(name)) == is_shared
        assert os.environ["CUDA_VISIBLE_DEVICES"] == taken


class Reporting(Centroids):
    """Notes what its worker has, and is slow until all have. The second worker dies once."""

    def fit(self, X, y):
        name = get_worker().name
        pools = {pool["num_threads"] for pool in threadpool_info()}
        threads = {*pools, int(os.environ["OMP_NUM_THREADS"])}
        facts = f"{name} {os.environ['CUDA_VISIBLE_DEVICES']} {threads}"
        is_first_life = not list(self.unless.glob(f"{name} *"))
        (self.unless / f"{facts}@{os.getpid()}").touch()
        if name == 1 and is_first_life:
            os._exit(1)
        if len(list(self.unless.iterdir())) < 4:
            time.sleep(0.2)
        return super().fit(X, y)


@pytest.mark.slow
def test_a_worker_and_its_replacement_have_their_threads_and_gpu(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "4,GPU-ab")
    monkeypatch.setenv("OMP_NUM_THREADS", "7")
    study = Study(blobs, methods=[Reporting(unless=tmp_path)], repetitions=400)
    assert (fansbench.run(study, workers=3, threads=2).status == "ok").all()
    seen = sorted(path.name.partition("@")[0] for path in tmp_path.iterdir())
    assert seen == ["0 4 {2}", "1 GPU-ab {2}", "1 GPU-ab {2}", "2 4 {2}"]
    assert capsys.readouterr().err.count("more workers than the 2 GPU(s)") == 1
    assert os.environ["CUDA_VISIBLE_DEVICES"] == "4,GPU-ab"


COUNTING = """
import numba
from sklearn.dummy import DummyClassifier

class Counting(DummyClassifier):
    def fit(self, X, y):
        assert numba.get_num_threads() == 2
        return super().fit(X, y)
"""


@pytest.mark.slow
def test_the_command_gives_numba_the_threads(tmp_path):
    (tmp_path / "mine.py").write_text(COUNTING)
    options = ["--methods=mine:Counting", "--repetitions=1", "--workers=1", "--threads=2"]
    command = start("run", "binary", *options, cwd=tmp_path)
    _, errors = command.communicate()
    assert command.returncode == 0, errors


def test_a_run_resumes_with_other_threads_and_says_so(tmp_path):
    run_here(Study(blobs, methods=[Centroids()], repetitions=1), out=tmp_path)
    study = Study(blobs, methods=[Centroids()], repetitions=2)
    with (
        using_threads(3, ThreadpoolController()),
        pytest.warns(UserWarning, match="several numbers of threads: 1, 3"),
    ):
        resumed = run_here(study, out=tmp_path)
    assert resumed.accuracy.values.tolist() == run_here(study).accuracy.values.tolist()


class Drawing(Centroids):
    """Draws from both global generators, and lets other threads run in between."""

    def fit(self, X, y):
        super().fit(X, y)
        for _ in range(3):
            time.sleep(0.001)
            self.centres_ += np.random.normal(0, 0.3, self.centres_.shape) + random.random()
        return self


def test_a_client_of_threads_gives_our_numbers_and_leaves_the_generators_alone(capsys):
    search = GridSearchCV(Drawing(), {"noise": [0.1, 0.2]}, cv=KFold(2, shuffle=True))
    study = Study(blobs, methods=[Drawing(), search], repetitions=6)
    with Client(processes=False, threads_per_worker=4, **QUIET) as client:
        np.random.seed(5)
        threaded = fansbench.run(study, client=client)
        assert np.random.random() == np.random.RandomState(5).random_sample()
    assert_same_numbers(threaded, run_here(study))
    assert capsys.readouterr().err.count("one cell at a time") == 1


@pytest.mark.parametrize(("timeouts", "workers"), [(2, {"left": 1}), (1, {})])
def test_a_run_stops_when_worker_ttl_strikes_twice_or_leaves_no_worker(timeouts, workers):
    timeout = {"action": "worker-ttl-timed-out", "ttl": 300.0}
    events = [(0.0, timeout), (0.5, timeout)]  # from before the run
    client = Mock(get_events=lambda topic: events, nthreads=lambda: workers)
    with users_cluster(client, print) as cluster:
        for moment in range(1, timeouts + 1):
            cluster.poll(1, 1)
            events.append((moment, timeout))
        with pytest.raises(RunError, match=r"silent for 300 s.*worker-ttl set to None"):
            cluster.poll(1, 1)


class Holding(Centroids):
    def fit(self, X, y):
        ctypes.PyDLL(None).sleep(60)


@pytest.mark.slow
def test_a_method_that_outlasts_worker_ttl_is_not_taken_for_a_crash():
    settings = {
        "distributed.scheduler.worker-ttl": "1s",
        "distributed.scheduler.allowed-failures": 0,
    }
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", **QUIET}
    with (
        dask.config.set(settings),
        Client(**options) as client,
        pytest.raises(RunError, match="worker-ttl"),
    ):
        fansbench.run(Study(blobs, methods=[Holding()], repetitions=1), client=client)


@pytest.mark.slow
def test_a_method_may_send_scipys_ufuncs_to_its_own_processes():
    class Pooling(Centroids):
        def fit(self, X, y):
            with multiprocessing.get_context("spawn").Pool(1) as pool:
                assert pool.map(expit, [0]) == pool.map(lambda x: expit(x), [0]) == [0.5]
            return super().fit(X, y)

    study = Study(blobs, methods=[Pooling()], repetitions=1)
    assert fansbench.run(study, workers=1, progress=False).status == "ok"
