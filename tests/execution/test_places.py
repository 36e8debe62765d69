"""Results follow a table's content, and a default folder belongs to one place."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from toys import assert_same_numbers, blobs, recorded

import fansbench
from fansbench import InputError, Study

pytestmark = pytest.mark.usefixtures("_no_results_file")


def write(path, seed):
    X, y = blobs(np.random.default_rng(seed))
    Path(path).parent.mkdir(exist_ok=True, parents=True)
    pd.DataFrame(X).add_prefix("x").assign(kind=y).to_csv(path, index=False)


def study(data="data"):
    return Study(data, methods=["knn", "naive-bayes"], metrics=["f1"], cv=2)


@pytest.fixture(autouse=True)
def _suite(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write("data/a.csv", 0)
    write("data/b.csv", 1)


@pytest.mark.parametrize(
    ("moves", "labels"),
    [
        (["az"], ["z", "b"]),
        (["at", "ba", "tb"], ["b", "a"]),
        (["bc", "ab"], ["b", "c"]),
        (["ab"], ["b", "b (before run 2)"]),
    ],
    ids=["renamed", "swapped", "shifted", "overwritten"],
)
def test_results_follow_the_content(run, moves, labels):
    before = run(study(), out="out")
    predictions = fansbench.load_predictions("out", dataset="a")
    for old, new in moves:
        Path(f"data/{old}.csv").replace(f"data/{new}.csv")
    run(study(), out="out")
    after = fansbench.load("out")
    xr.testing.assert_equal(after, before.assign_coords(dataset=labels))
    assert recorded("out") == 8
    assert len(after.fans.table("csv", of="datasets").splitlines()) == 3
    moved = fansbench.load_predictions("out", dataset=labels[0])
    pd.testing.assert_frame_equal(moved, predictions.assign(dataset=labels[0]))


def test_a_freed_label_starts_anew_and_discarded_cells_stay_so(run):
    run(study(), out="out")
    write("data/a.csv", 2)
    run(study(), out="out", redo="a")
    Path("data/a.csv").rename("data/z.csv")
    write("data/a.csv", 3)
    expected = run(study())
    run(study(), out="out")
    assert_same_numbers(fansbench.load("out").sortby("dataset"), expected)
    assert_same_numbers(run(study(), out="out", redo="knn"), expected)


def test_a_copy_counts_once(run):
    before = run(study(), out="out")
    shutil.copy("data/a.csv", "data/a copy.csv")
    with pytest.warns(UserWarning, match=r"a copy\.csv holds the same table as .*a\.csv"):
        run(study(), out="out")
    xr.testing.assert_equal(fansbench.load("out"), before)


def test_stored_copies_rank_once_and_become_one(run):
    twice = run(study({"a": "data/a.csv", "b": "data/b.csv", "c": "data/a.csv"}), out="out")
    with pytest.warns(UserWarning, match="a and c are one table"):
        assert twice.fans.ranks()["n"].tolist() == [2, 2]
    run(study(), out="out", redo="knn")
    assert_same_numbers(fansbench.load("out"), twice.sel(dataset=["a", "b"]))


def test_no_two_data_sets_share_a_label():
    with pytest.raises(InputError, match="Two data sets have one label"):
        study({1: "data/a.csv", "1": "data/b.csv"})
    write("data/a.txt", 2)
    write("data/a.csv.txt", 3)
    assert "dataset: 4" in repr(study())


@pytest.mark.parametrize("name", ["data", "data/*.csv", "data/a.csv", "study.toml"])
def test_another_place_gets_its_own_default_folder(cli, scheduler, name):
    write("other/data/a.csv", 2)
    write("other/data/c.csv", 3)
    for folder, method in ((".", "knn"), ("other", "svm")):
        Path(folder, "study.toml").write_text(f'data = "binary"\nmethods = ["{method}"]')
    options = ["--cv=2", scheduler, *["--methods=knn"] * (name != "study.toml")]
    for place in (name, f"other/{name}", Path(name).absolute(), f"other/{name}"):
        assert cli("run", place, *options).exit_code == 0
    first, second = sorted(Path("results").iterdir())
    assert second.name == f"{first.name}-2"
    assert recorded(first) == recorded(second) == fansbench.load(first).accuracy.size


def test_a_suite_keeps_its_default_folder_when_it_grows_or_moves(cli, scheduler):
    options = ["--methods=knn", "--cv=2", scheduler]
    cli("run", "data", *options)
    write("data/c.csv", 2)
    cli("run", "data/*.csv", *options)
    Path("moved").mkdir()
    Path("data").rename("moved/data")
    write("moved/data/d.csv", 3)
    cli("run", "moved/data", *options)
    assert [recorded(folder) for folder in Path("results").iterdir()] == [8]
