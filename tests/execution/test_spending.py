import contextlib
import re
from functools import partial

import numpy as np
import pytest
from in_process import run_here
from toys import Centroids, assert_same_numbers, blobs, recorded, write_study

import fansbench
from fansbench import InputError, Study
from fansbench.execution.clusters import local
from fansbench.execution.clusters.cluster import Cluster

GRID = {"shift": [0.5, 4], "own__noise": [0.01, 0.6]}
study = partial(Study, blobs, methods={"own": Centroids(), "knn": "knn"}, grid=GRID)


def stops(whole, target):
    """By shift and noise, from a run of all repetitions."""
    means = whole.accuracy.mean("fold") if "fold" in whole.dims else whole.accuracy
    most = whole.sizes["repetition"]

    def stop(values):
        met = (n for n in range(10, most) if values[:, :n].std(1, ddof=1).max() / n**0.5 <= target)
        return next(met, most)

    return [[stop(means.values[:, i, j]) for j in range(2)] for i in range(2)]


@pytest.mark.parametrize(
    ("options", "target"), [({}, 0.025), pytest.param({"cv": 2}, 0.017, marks=pytest.mark.slow)]
)
def test_each_point_stops_where_the_plain_rule_says(tmp_path, options, target):
    whole = run_here(study(repetitions=60, **options))
    ds, expected = run_here(study(**options), until_se=target, out=tmp_path), stops(whole, target)
    assert ds.sizes["repetition"] == 100
    assert 10 == np.min(expected) < np.max(expected) < 60
    assert ds.fans.summary().n.values.reshape(2, 2, 2).tolist() == [expected] * 2
    assert set(ds.status.values.flat) == {"ok", "skipped"}
    assert np.nanmax(abs(ds.accuracy - whole.accuracy)) == 0
    assert_same_numbers(fansbench.load(tmp_path), ds)

    journal = tmp_path / "cells/0000.jsonl"
    journal.write_text("".join(journal.read_text().splitlines(True)[::2]))
    assert_same_numbers(run_here(study(**options), until_se=target, out=tmp_path), ds)
    assert_same_numbers(run_here(study(repetitions=60, **options), out=tmp_path), whole)


@pytest.mark.usefixtures("_no_results_file")
def test_it_stops_computing_and_hides_nothing_that_was_asked_for(run, tmp_path):
    easy = partial(study, grid={"shift": [9]})
    run(easy(repetitions=15), out=tmp_path)
    assert run(easy(repetitions=50_000), out=tmp_path, until_se=0.1).accuracy.count() == 2 * 10
    assert fansbench.load(tmp_path).accuracy.count() == recorded(tmp_path) == 2 * 15
    run(easy(repetitions=50_000), out=tmp_path / "new", until_se=0.1)
    assert recorded(tmp_path / "new") < 10_000


def test_a_target_out_of_reach_or_range_is_told():
    with pytest.warns(UserWarning, match=r"2 point\(s\) of the grid did not meet"):
        run_here(study(repetitions=12, grid={"shift": [0, 1]}), until_se=1e-4)
    with pytest.raises(InputError, match="as a fraction"):
        run_here(study(), until_se=2)


def test_a_pilot_counts_towards_the_run(cli, client, tmp_path, monkeypatch):

    monkeypatch.setattr(local, "local_cluster", lambda *_: contextlib.nullcontext(Cluster(client)))
    path, out = write_study(tmp_path, 50), tmp_path / "out"
    first, again = (cli("estimate", path, "--out", out, "--se", 0.01) for _ in range(2))
    assert (first.exit_code, recorded(out), again.stdout) == (0, 5, first.stdout)
    needed = np.ceil(fansbench.load(out).accuracy.var(ddof=1).item() / 0.01**2)
    assert f"about {needed:.0f} for a standard error of 0.01" in first.stdout
    assert re.search(
        r"core-hours.*MB at a worker.*Disk.*--jobs 1 .*walltime=00:10", first.stdout, re.S
    )
    assert_same_numbers(run_here(path, out=out), run_here(path))
    assert recorded(out) == 50


def test_a_session_decides_only_on_what_it_asks_for(tmp_path):
    def after(shift, until_se, methods=("knn",)):
        run_here(
            study(grid={"shift": [shift]}, methods=methods, repetitions=40),
            out=tmp_path,
            until_se=until_se,
        )
        return fansbench.load(tmp_path).fans.summary().n.loc["knn"].tolist()

    (first,) = after(1, 0.015)
    assert 10 < first < 40
    assert after(2, 0.5) == after(2, None, ["svm"]) == [first, 10]
    fansbench.score(tmp_path, "f1")
    assert after(1, 0.5) == [first, 10]
    assert after(2, None) == after(2, 0.5) == [first, 40]


def test_a_run_that_was_begun_in_full_may_end_early(tmp_path):
    run_here(easy := study(grid={"shift": [9]}, repetitions=30), out=tmp_path)
    journal = tmp_path / "cells/0000.jsonl"
    journal.write_text(journal.read_text().splitlines(True)[0])
    assert_same_numbers(run_here(easy, out=tmp_path, until_se=0.1), fansbench.load(tmp_path))
