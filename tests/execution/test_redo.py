"""`--redo` discards only what it computes again, resumes, and frees room."""

import shutil
from functools import partial
from unittest.mock import Mock

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from in_process import run_here
from toys import Centroids, assert_same_numbers, blobs, recorded

import fansbench
from fansbench import InputError, RunError, Study
from fansbench.execution.clusters.launch import Launch
from fansbench.execution.running.collector import Collector
from fansbench.paper import reproduce
from fansbench.store.writing import compaction, recorder

DATA = {label: blobs(np.random.default_rng(seed)) for seed, label in enumerate("xy")}
WHOLE = {
    "data": DATA,
    "methods": ["naive-bayes", "knn"],
    "grid": {"knn__n_neighbors": [1, 3]},
    "metrics": ["f1"],
    "cv": 3,
    "repetitions": 2,
}


def study(**changes):
    return Study(**WHOLE | changes)


def prediction_bytes(folder):
    return sum(path.stat().st_size for path in folder.glob("predictions/*"))


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    out = tmp_path_factory.mktemp("original")
    run_here(study(), out=out)
    return out


@pytest.fixture
def folder(original, tmp_path):
    return shutil.copytree(original, tmp_path / "out")


@pytest.fixture
def interrupt(monkeypatch):
    """Calls a command, and stops it once it has stored a cell of the data that `when` picks."""

    def interrupt(command, when=lambda record: True):
        take = Collector.take

        def take_and_stop(self, records):
            take(self, records[:1])
            if when(records[0]):
                raise KeyboardInterrupt
            take(self, records[1:])

        with monkeypatch.context() as patch:
            patch.setattr(Collector, "take", take_and_stop)
            try:
                assert command().exit_code == 130
            except KeyboardInterrupt:
                return

    return interrupt


@pytest.mark.parametrize(
    ("redo", "changes", "message"),
    [
        ("knn", {"repetitions": 1}, "12 finished.*repetition 1"),
        ("knn", {"grid": {"knn__n_neighbors": [1]}}, "12 finished.*knn__n_neighbors 3"),
        ("knn", {"data": {"x": DATA["x"]}}, "12 finished.*dataset y"),
        ("knn", {"metrics": []}, "24 finished.*metric f1"),
        ("x", {"methods": ["knn"]}, "6 finished.*classifier naive-bayes"),
        ("x", {"cv": {"x": 2, "y": 3}}, "6 finished.*fold 2"),
        (["x", "y"], {"cv": 2}, "12 finished.*fold 2"),
        (["x", "y"], {"cv": None}, "36 finished.*fold"),
        (["x", "y"], {"seed": 1}, "36 finished.*seed 0"),
        ("f1", {"repetitions": 1}, "18 finished.*repetition 1"),
    ],
)
def test_asking_for_less_is_refused_with_the_count(original, folder, redo, changes, message):
    with pytest.raises(InputError, match=f"would discard {message}"):
        run_here(study(**changes), out=folder, redo=redo)
    xr.testing.assert_identical(fansbench.load(folder), fansbench.load(original))


def test_a_cluster_that_cannot_start_costs_no_results(run, original, folder, monkeypatch):
    monkeypatch.setattr(Launch, "start", Mock(side_effect=RunError("no cluster")))
    with pytest.raises(RunError, match="no cluster"):
        run(study(), out=folder, redo=["x", "y"])
    xr.testing.assert_identical(fansbench.load(folder), fansbench.load(original))


def test_until_se_may_not_cut_a_longer_run_short(tmp_path):
    longer = Study(blobs, methods=["naive-bayes"], repetitions=12)
    run_here(longer, out=tmp_path)
    with pytest.raises(InputError, match=r"discard 2 finished.*until_se"):
        run_here(longer, out=tmp_path, redo="data", until_se=0.5)


def test_score_keeps_a_metric_that_it_cannot_score_again(folder):
    run_here(study(repetitions=3), out=folder, predictions=False)
    before = fansbench.load(folder)
    with pytest.raises(InputError, match="discard f1 in 18 finished"):
        fansbench.score(folder, "f1", positive=0, redo=True)
    xr.testing.assert_identical(fansbench.load(folder), before)


def test_a_dry_run_counts_what_would_go(cli, scheduler):
    words = ["run", "binary", "--methods=knn,naive-bayes", "--grid=rho=0", "--out=out", scheduler]
    cli(*words, "--repetitions=3")
    dry = [*words, "--redo=knn", "--dry-run"]
    assert "To discard: the results of 3 finished" in cli(*dry, "--repetitions=4").stdout
    assert "would discard 1 finished" in cli(*dry, "--repetitions=2").stderr
    assert (fansbench.load("out").status == "ok").all()


@pytest.mark.usefixtures("_no_results_file")
def test_an_interrupted_redo_resumes_and_a_finished_one_starts_over(run, folder, interrupt):
    redo = partial(run, study(), out=folder, redo="knn")
    interrupt(redo)
    before = fansbench.load(folder)
    assert recorded(folder) == 36 + 1
    after = redo()
    assert recorded(folder) == 36 + 24
    xr.testing.assert_equal(after.seconds.where(before.status == "ok"), before.seconds)
    redo()
    assert recorded(folder) == 36 + 24 + 24


def test_a_kill_would_leave_no_discarded_numbers_in_the_results_file(folder, monkeypatch):
    file = folder / "results.nc"
    file.write_text("the numbers from before the redo")
    monkeypatch.setattr(recorder, "mark_redo", lambda *_: seen.append(file.exists()))
    seen = []
    run_here(study(), out=folder, redo="knn", results_file=True)
    assert seen == [False]
    xr.testing.assert_identical(fansbench.load(file), fansbench.load(folder))


def test_a_method_that_changed_since_the_interruption_starts_over(tmp_path, interrupt):
    def noisy(noise):
        return Study(blobs, methods={"m": Centroids(noise=noise)}, repetitions=3)

    run_here(noisy(1), out=tmp_path)
    interrupt(lambda: run_here(noisy(2), out=tmp_path, redo="m"))
    assert_same_numbers(run_here(noisy(3), out=tmp_path, redo="m"), run_here(noisy(3)))


@pytest.mark.filterwarnings("ignore:.*train_fraction does not apply")
@pytest.mark.usefixtures("_no_results_file")
def test_a_reproduction_is_refused_and_resumed_as_a_whole(
    cli, scheduler, interrupt, monkeypatch, tmp_path
):
    monkeypatch.setitem(reproduce.PAPERS, "fans2016", {"example1": {}, "example2": {}})
    monkeypatch.setattr(reproduce, "write_page", lambda path, *page: path)
    options = ["--methods=naive-bayes", "--grid=p=20", "--grid=n=60", "--grid=n_test=20", scheduler]
    words = ["reproduce", "--paper=fans2016", "--out=out", "--repetitions=1", *options]
    first, second = tmp_path / "out/example1", tmp_path / "out/example2"
    assert cli(*words).exit_code == 0
    cells = recorded(first)
    interrupt(lambda: cli(*words, "--redo=data"), when=lambda _: recorded(second) > cells)
    assert cli(*words, "--redo=data").exit_code == 0
    assert (recorded(first), recorded(second)) == (2 * cells, 2 * cells)

    cli("run", "example2", "--out", second, "--repetitions=2", *options)
    assert "would discard" in cli(*words, "--redo=data").stderr
    assert recorded(first) == 2 * cells


@pytest.mark.parametrize("stop_at", [None, "_repoint_journal", "replace_file"])
def test_discarded_predictions_free_their_room(original, folder, monkeypatch, stop_at):
    expected = fansbench.load_predictions(original)
    if stop_at:
        step = getattr(compaction, stop_at)

        def stop(*arguments):
            if stop_at == "replace_file":  # after the journal's, and before the old file has gone
                step(*arguments)
            raise KeyboardInterrupt

        with monkeypatch.context() as patch:
            patch.setattr(compaction, stop_at, stop)
            with pytest.raises(KeyboardInterrupt):
                run_here(study(), out=folder, redo="knn")
        others = expected.query("classifier != 'knn'").reset_index(drop=True)
        pd.testing.assert_frame_equal(fansbench.load_predictions(folder), others)
    for label in ("knn", "x"):
        ds = run_here(study(metrics=["f1", "roc_auc"]), out=folder, redo=label)
        assert ds.roc_auc.notnull().all()
        assert prediction_bytes(folder) == prediction_bytes(original)
        pd.testing.assert_frame_equal(fansbench.load_predictions(folder), expected)
