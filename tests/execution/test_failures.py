import itertools
import os
import signal
import threading
from types import SimpleNamespace
from unittest.mock import Mock

import dask
import pytest
from distributed import Client, LocalCluster
from toys import Centroids, assert_same_numbers, blobs, held_open, recorded, wait_until

import fansbench
from fansbench import InputError, RunError, Study
from fansbench.execution.clusters.local import dask_settings
from fansbench.execution.running import session
from fansbench.execution.scheduling import dispatch, retries
from fansbench.execution.scheduling.plan import Unit
from fansbench.execution.scheduling.queue import Batch
from fansbench.store.folder import RunFolder


def study(repetitions=6, **methods):
    return Study(blobs, methods={**methods, "good": Centroids()}, repetitions=repetitions)


def faulty_cells(study, every):
    seeds = (
        study.cell(classifier="good", repetition=i).estimator for i in range(study.repetitions)
    )
    return [each.random_state % every == 0 for each in seeds]


def assert_only_these_failed(ds, expected):
    assert 0 < sum(expected) < len(expected)
    assert (ds.status.sel(classifier="bad") == "failed").values.tolist() == expected
    assert ds.accuracy.sel(classifier="bad").isnull().values.tolist() == expected
    assert (ds.status.sel(classifier="good") == "ok").all()


@pytest.mark.parametrize(("fault", "cause"), [("raise", "bad luck"), ("exit", "SystemExit")])
def test_an_error_fails_its_own_cells_which_the_next_run_retries(run, tmp_path, fault, cause):
    flaky = study(bad=Centroids(fault=fault, every=2, unless=str(tmp_path / "mended")))
    with pytest.warns(UserWarning, match=f"failed, first at classifier=bad.*{cause}"):
        assert_only_these_failed(run(flaky, out=tmp_path), faulty_cells(flaky, 2))
    assert "in fit" in RunFolder(tmp_path).results().incidents.failures()[0].traceback
    (tmp_path / "mended").touch()
    accuracy = run(flaky, out=tmp_path).accuracy.values
    assert (accuracy[0] == accuracy[1]).all()
    assert recorded(tmp_path) == 12 + sum(faulty_cells(flaky, 2))


def test_a_crash_fails_only_its_own_cells(run, events):
    crashing = study(4, bad=Centroids(fault="crash", every=3))
    with pytest.warns(UserWarning, match="worker process died"):
        assert_only_these_failed(run(crashing), faulty_cells(crashing, 3))
    for event in ("has joined", "died after", "Retrying classifier=bad", "Gave up on"):
        assert event in events()


def test_exhausted_memory_fails_only_its_own_cell_among_threads():
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": 50}
    with (
        dask.config.set(dask_settings(dashboard=False)),
        LocalCluster(n_workers=1, threads_per_worker=2, memory_limit="900MB", **options) as cluster,
        Client(cluster, set_as_default=False) as client,
        pytest.warns(UserWarning, match="more memory than a worker has"),
    ):
        ds = fansbench.run(study(1, bad=Centroids(fault="hog")), client=client, progress=False)
    assert ds.status.values.tolist() == [["failed"], ["ok"]]


def test_a_time_limit_spares_the_cells_that_shared_the_unit():
    slow = Study(blobs, methods=["FANS"], grid={"L": [1, 100_000]}, repetitions=1)
    with pytest.warns(UserWarning, match="L=100000.*time limit of 1.5 s"):
        ds = fansbench.run(slow, workers=1, time_limit="1500ms", progress=False)
    assert ds.status.values.ravel().tolist() == ["ok", "failed"]


def test_a_time_limit_needs_our_own_cluster(run):
    with pytest.raises(InputError, match="a cluster that we start"):
        run(study(), time_limit=5)


def test_all_workers_may_die_at_once(run, client, tmp_path):
    slow = Study(
        blobs,
        methods={"m": Centroids(**held_open(tmp_path)), "FANS": "FANS"},
        grid={"classes": 3},
        repetitions=12,
    )
    pids = list(client.wait_for_workers(2) or client.run(os.getpid).values())

    def kill():
        wait_until(lambda: recorded(tmp_path))
        for pid in pids:
            os.kill(pid, signal.SIGKILL)
        (tmp_path / "gate").touch()

    (killer := threading.Thread(target=kill)).start()
    survived = run(slow, out=tmp_path)
    killer.join()
    assert not set(pids) & set(client.run(os.getpid).values())
    assert_same_numbers(survived, run(slow))


def test_a_cell_that_outlasts_every_worker_is_given_up(monkeypatch):
    monkeypatch.setattr(dispatch, "MAX_DEATHS", 1)
    with pytest.raises(RunError, match="outlasts the walltime"):
        fansbench.run(Study(blobs, methods=[Centroids(fault="retire")], repetitions=1), workers=1)


@pytest.mark.parametrize(
    ("expires", "occupied", "jobs", "cause"),
    [
        (True, True, 2, "2 whole jobs expired"),
        (True, False, 8, "8 workers or jobs were lost"),
        (False, True, 8, "8 workers or jobs were lost"),
    ],
)
def test_a_lost_job_is_not_the_methods_fault(expires, occupied, jobs, cause):
    queue, failed = Mock(), []
    clock = itertools.count(step=retries.LISTING_SECONDS).__next__
    judge = retries.RetryPolicy(
        queue, lambda _, error: failed.append(error), None, lambda _: expires, clock
    )
    units = [Unit((0,), 0)]
    for job in range(jobs):
        assert not failed
        worker = SimpleNamespace(nanny="gone", address="a", name=job)
        judge.died_running(Batch(units, 1), retries.Death(worker, 1, occupied))
        judge.review({"b": {"nanny": "of a new job"}})
        (units,) = queue.put_back.call_args.args
    assert cause in failed[0]


def test_a_run_in_which_everything_fails_stops_early(run, tmp_path):
    with pytest.raises(RunError, match=r"(?s)Every cell so far.*ArithmeticError: bad luck"):
        run(Study(blobs, methods=[Centroids(fault="raise")], repetitions=5000), out=tmp_path)
    assert recorded(tmp_path) < 50


def test_warnings_are_counted_and_shown_once(run):
    with pytest.warns(UserWarning, match="mind the gap") as caught:
        run(study(noisy=Centroids(fault="warn")))
    assert [str(each.message) for each in caught if "gap" in str(each.message)] == [
        "6 cell(s) warned: UserWarning: mind the gap"
    ]


def test_a_worker_with_another_version_ends_the_run(run, monkeypatch):
    other = session.versions() | {"scikit-learn": "0.0.1"}
    monkeypatch.setattr(session, "versions", lambda: other)
    with pytest.raises(RunError, match=r"another version of scikit-learn.*driver has 0\.0\.1"):
        run(study())


def test_a_method_that_renames_the_classes_gets_no_score(run):
    class Renaming(Centroids):
        def fit(self, X, y):
            return super().fit(X, y + 1)

    with pytest.raises(RunError, match=r"classes_ is \[1, 2\], but the data has \[0, 1\]"):
        run(Study(blobs, methods=[Renaming()], repetitions=1))
