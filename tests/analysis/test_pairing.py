"""Results of several runs are paired only if they were made on the same rows."""

from pathlib import Path

import numpy as np
import pytest
import xarray as xr
from sklearn.model_selection import KFold
from toys import blobs

import fansbench
from fansbench import Data, InputError, Study

TABLE, OTHER = (blobs(np.random.default_rng(seed)) for seed in (0, 1))
RELEASED = Path(__file__).parents[1] / "released/built-in"
pytestmark = pytest.mark.filterwarnings("ignore:.*the same splits")


def concat(parts):
    return xr.concat(parts, "classifier", coords="different", compat="equals", join="outer")


def merge(parts):
    return xr.merge(parts, compat="no_conflicts", join="outer")


@pytest.fixture
def part(run):
    def part(label, data=TABLE, **options):
        options = {"repetitions": 2} | options
        return run(Study(data, methods={label: "naive-bayes"}, **options))

    return part


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ({"cv": 3}, {"cv": 3, "seed": 1}),
        ({"cv": 3}, {"cv": KFold(3)}),
        ({}, {"train_fraction": 0.5}),
        ({}, {"stratify": False}),
        ({}, {"data": OTHER}),
        ({"data": blobs}, {"data": blobs, "seed": 1}),
        ({"data": "binary"}, {"data": "binary", "seed": 1}),
    ],
)
def test_other_rows_are_refused(part, tmp_path, first, second):
    parts = [part("a", **first), part("b", **second)]
    concat(parts).to_netcdf(tmp_path / "both.nc", engine="h5netcdf")
    for both in (concat(parts), fansbench.load(tmp_path / "both.nc")):
        with pytest.raises(InputError, match="not all made on the same rows"):
            both.fans.compare("a", "b")
        with pytest.raises(InputError, match="not all made on the same rows"):
            both.fans.table(baseline="a")


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ({"cv": 3}, {"cv": 3, "repetitions": 3}),
        ({"cv": KFold(3)}, {"cv": KFold(3), "seed": 1}),
        ({"data": blobs, "grid": {"shift": [1]}}, {"data": blobs, "grid": {"shift": [1.0, 2]}}),
    ],
)
@pytest.mark.parametrize("join", [concat, merge])
def test_the_same_rows_are_paired(part, join, first, second):
    both = join([part("a", **first), part("b", **second)])
    assert both.fans.compare("a", "b")["difference"].iloc[0] == 0


def test_a_test_set_is_the_same_under_any_seed(part):
    data = Data(*TABLE, test=OTHER)
    both = concat([part("a", data), part("b", data, seed=1)])
    assert both.fans.compare("a", "b", metric="seconds")["n"].item() == 2


def test_selections_of_one_run_are_other_rows(part):
    ds = part("a", blobs, grid={"shift": [1, 2]}, cv=2)
    renamed = ds.assign_coords(classifier=["b"])
    for parts in (
        [ds.sel(shift=1), renamed.sel(shift=2)],
        [ds.sel(fold=0), renamed.sel(fold=1)],
    ):
        with pytest.raises(InputError, match="same rows"):
            concat(parts).fans.compare("a", "b")


def test_a_join_that_loses_track_of_the_rows_is_refused(part):
    both = part("a").combine_first(part("b", seed=1))
    with pytest.raises(InputError, match=r"split_id|same rows"):
        both.fans.compare("a", "b")


def test_only_the_methods_that_are_compared_count(part):
    three = concat([part("a"), part("b"), part("c", train_fraction=0.5)])
    assert three.fans.compare("a", "b")["difference"].item() == 0


def test_ranks_need_the_same_rows_or_averages(part):
    data = {"x": TABLE, "y": OTHER}
    both = merge([part("a", data), part("b", data, seed=1)])
    with pytest.raises(InputError, match="same rows"):
        both.fans.wins("a")
    assert both[["accuracy"]].mean("repetition").fans.ranks()["n"].tolist() == [2, 2]


def test_a_released_file_pairs_with_its_folder():
    folder, file = fansbench.load(RELEASED), fansbench.load(RELEASED / "results.nc")
    a, b = folder.classifier.values[:2]
    both = concat([folder.sel(classifier=[a]), file.sel(classifier=[b])])
    assert both.fans.compare(a, b).equals(folder.fans.compare(a, b))


def test_a_repetition_that_two_runs_share_is_refused(part):
    first, again, other = part("a"), part("a", repetitions=3), part("a", seed=1)
    with pytest.raises(InputError, match="repetitions are there twice"):
        xr.concat([first, again], "repetition").fans.summary()
    assert xr.concat([first, other], "repetition").fans.summary()["n"].item() == 4
    with pytest.raises(InputError, match="'a' is there twice"):
        concat([first, first]).fans.table()


def test_ranks_refuse_a_repetition_that_is_there_twice(run):
    ds = run(Study({"x": TABLE, "y": OTHER}, methods=["naive-bayes", "knn"], repetitions=2))
    with pytest.raises(InputError, match="repetitions are there twice"):
        xr.concat([ds, ds.isel(repetition=[0])], "repetition").fans.ranks()
