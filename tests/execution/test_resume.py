import os
import re
import resource
import signal

import dask
import psutil
import pytest
import xarray as xr
from distributed import Client
from in_process import run_here
from toys import (
    Centroids,
    are_gone,
    assert_same_numbers,
    blobs,
    held_open,
    listening,
    recorded,
    start,
    wait_until,
    write_study,
)

import fansbench
from fansbench import InputError, RunError, Study


def study(**changes):
    arguments = {"methods": {"a": Centroids()}, "grid": {"shift": [1, 3]}, "repetitions": 3}
    return Study(**{"data": blobs, **arguments, **changes})


@pytest.mark.parametrize(
    "stop",
    [
        # Each starts a driver and a worker afresh.
        pytest.param(signal.SIGINT, marks=pytest.mark.slow),
        pytest.param(signal.SIGTERM, marks=pytest.mark.slow),
        signal.SIGKILL,
    ],
)
def test_a_stopped_run_resumes_to_the_same_numbers(tmp_path, stop):
    path, out = write_study(tmp_path, **held_open(tmp_path)), tmp_path / "out"
    driver = start("run", path, "--out", out, "--workers", 1)
    wait_until(lambda: recorded(out))
    children = psutil.Process(driver.pid).children(recursive=True)
    (os.killpg if stop == signal.SIGINT else os.kill)(driver.pid, stop)
    errors = driver.communicate()[1]
    assert driver.returncode == (-stop if stop == signal.SIGKILL else 128 + stop)
    assert "Traceback" not in errors
    wait_until(lambda: are_gone(each.pid for each in children))

    assert 0 < (done := fansbench.load(out).fans.summary().n.item()) == recorded(out) < 40
    with open(out / "cells/0000.jsonl", "a") as journal:
        journal.write('{"at":{"classifier":"mine","repetition":39},"values":{"accur')
    (tmp_path / "gate").touch()
    assert_same_numbers(run_here(path, out=out), run_here(path))
    assert (out / "cells/0001.jsonl").read_text().count("\n") == 40 - done


@pytest.mark.slow
def test_a_full_disk_keeps_what_was_recorded(tmp_path):
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))

    path, out = write_study(tmp_path, 200), tmp_path / "out"
    driver = start("run", path, "--out", out, "--workers", 1, preexec_fn=limit_files)
    assert "Error: Cannot write to" in driver.communicate()[1]
    assert (driver.returncode, 0 < recorded(out) < 200) == (1, True)
    assert not list(out.glob("*results.nc*"))
    assert_same_numbers(run_here(path, out=out), run_here(path))


@pytest.mark.slow
def test_a_live_run_is_readable_private_and_not_shared(run, cli, tmp_path):
    path, out = write_study(tmp_path, **held_open(tmp_path)), tmp_path / "out"
    driver = start("run", path, "--out", out, "--workers", 1)
    try:
        wait_until(lambda: recorded(out))
        assert f"Running: process {driver.pid}" in cli("status", out).stdout
        assert set(fansbench.load(out).status.values.ravel()) == {"ok", "pending"}
        with pytest.raises(InputError, match="in use by another run"):
            run(path, out=out)
        process = psutil.Process(driver.pid)
        assert {each.ip for each in listening([process, *process.children(True)])} == {"127.0.0.1"}
    finally:
        driver.terminate()
        driver.communicate()


def test_a_client_without_the_certificate_is_refused(client):
    assert client.scheduler.address.startswith("tls://127.0.0.1")
    with (
        dask.config.set({"distributed.comm.timeouts.connect": "200ms"}),
        pytest.raises(OSError, match=r"Timed out|closed"),
    ):
        Client(client.scheduler.address.replace("tls", "tcp"), set_as_default=False)


def test_more_computes_only_what_is_missing_and_less_deletes_nothing(tmp_path):
    run_here(study(), out=tmp_path)
    methods = {"a": Centroids(), "a much longer label": "knn"}
    larger = study(methods=methods, grid={"shift": [1.0, 2, 3]}, repetitions=4)
    assert_same_numbers(whole := run_here(larger, out=tmp_path), run_here(larger))
    assert recorded(tmp_path) == whole.accuracy.size
    smaller = study(grid={"shift": [3]}, repetitions=1)
    assert run_here(smaller, out=tmp_path, results_file=True).accuracy.size == 1
    assert recorded(tmp_path) == whole.accuracy.size
    xr.testing.assert_equal(fansbench.load(tmp_path), whole)
    xr.testing.assert_equal(xr.load_dataset(tmp_path / "results.nc"), whole)


def test_a_new_metric_is_computed_for_the_old_cells(tmp_path):
    run_here(study(), out=tmp_path)
    assert run_here(study(metrics=["f1_macro"]), out=tmp_path).f1_macro.notnull().all()


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    out = tmp_path_factory.mktemp("finished")
    return out, run_here(study(), out=out)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"seed": 1}, "seed was 0 and is now 1"),
        ({"train_fraction": 0.5}, "train_fraction was 0.75"),
        ({"stratify": False}, "stratify was True"),
        ({"data": lambda rng, shift: blobs(rng, -shift)}, "the data differs"),
        ({"grid": {"shift": [1], "n": [60]}}, "the dimension 'n' is new"),
        ({"grid": {}}, "the dimension 'shift' is missing"),
        ({"methods": {"a": Centroids(noise=2)}}, "noise was unset and is now 2. Recompute it with"),
    ],
)
def test_other_definitions_never_mix(finished, change, message):
    out, before = finished
    with pytest.raises(InputError, match=re.escape(message)):
        run_here(study(**change), out=out)
    xr.testing.assert_identical(fansbench.load(out), before)


def test_a_run_keeps_a_log_and_a_refused_one_leaves_the_folder_as_it_was(run, tmp_path):
    def files():
        return {path: path.read_bytes() for path in tmp_path.glob("**/*.*")}

    (shift := tmp_path / "shift").write_text("0")
    metrics = {"own": lambda model, X, y: float(shift.read_text())}
    run(study(metrics=metrics), out=tmp_path)
    assert "has joined the run" in (tmp_path / "run.log").read_text()
    before = files()
    shift.write_text("1")
    with pytest.raises(InputError, match="computed again"):  # on the cluster
        run(study(metrics=metrics), out=tmp_path)
    assert files() == before


def test_one_and_one_point_zero_are_different_parameters(tmp_path):
    run_here(study(grid={"a__noise": [1]}), out=tmp_path)
    with pytest.raises(InputError, match=r"value 1\.0 was written 1"):
        run_here(study(grid={"a__noise": [1.0]}), out=tmp_path)


def test_redo_recomputes_one_method_and_leaves_none_of_its_old_cells(run, tmp_path):
    before = run(study(methods={"a": Centroids(), "b": "knn"}), out=tmp_path)
    changed = study(methods={"a": Centroids(noise=2), "b": "knn"})
    assert_same_numbers(run(changed, out=tmp_path, redo="A"), run(changed))
    after = fansbench.load(tmp_path)
    xr.testing.assert_equal(after.sel(classifier="b"), before.sel(classifier="b"))
    assert_same_numbers(after, run(changed))


def test_a_changed_method_without_finished_cells_is_accepted(tmp_path):
    with pytest.warns(UserWarning, match="bad luck"):
        run_here(study(methods={"a": Centroids(fault="raise"), "b": "knn"}), out=tmp_path)
    assert (run_here(study(), out=tmp_path).status == "ok").all()


def test_an_edit_to_the_file_beside_a_study_is_noticed(tmp_path):
    run_here(path := write_study(tmp_path, 2), out=tmp_path / "out")
    source = (tmp_path / "mine.py").read_text()
    (tmp_path / "mine.py").write_text(source.replace("+ jitter", "+ 2 * jitter"))
    with pytest.raises(InputError, match="'mine' has changed"):
        run_here(path, out=tmp_path / "out")


def test_a_data_function_is_known_by_what_it_draws(tmp_path):
    (file := tmp_path / "gap.txt").write_text("1")
    cache = {}

    def draw(rng, shift):
        cache[shift] = float(file.read_text())
        return blobs(rng, cache[shift])

    run_here(study(data=draw), out=tmp_path)
    assert run_here(study(data=draw, repetitions=4), out=tmp_path).accuracy.notnull().all()
    file.write_text("2")
    with pytest.raises(InputError, match=r"the data differs \(the first draw"):
        run_here(study(data=draw, repetitions=5), out=tmp_path)


def test_a_new_metric_that_fails_says_so_and_can_be_mended(run, tmp_path):
    before = run(study(), out=tmp_path)
    with pytest.raises(RunError, match="ZeroDivisionError"):
        run(study(metrics={"m": lambda y, guess: len(y) / 0}), out=tmp_path)
    xr.testing.assert_equal(fansbench.load(tmp_path).accuracy, before.accuracy)
    assert (run(study(metrics={"m": lambda y, guess: 1}), out=tmp_path).m == 1).all()
    with pytest.raises(InputError, match="the metric 'm' differs"):
        run(study(metrics={"m": lambda y, guess: 2}), out=tmp_path)


def test_an_upgrade_between_starts_is_told(tmp_path):
    run_here(study(), out=tmp_path)
    manifest = tmp_path / "run.json"
    manifest.write_text(manifest.read_text().replace('"scipy": "', '"scipy": "0.'))
    with pytest.warns(UserWarning, match="several versions: scipy 0"):
        run_here(study(repetitions=4), out=tmp_path)
