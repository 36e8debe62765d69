"""Reading converts the earlier formats, warns of wrong results, and writes nothing."""

import json
import shutil
import warnings
from pathlib import Path

import numpy as np
import pytest
import xarray as xr
from in_process import run_here

import fansbench
from fansbench.notices import CellNotice
from fansbench.store.folder import RunFolder, definition_of
from fansbench.store.record import Record

HERE = Path(__file__).parent


def warnings_of_loading(path):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        fansbench.load(path)
    return [str(warning.message) for warning in caught if warning.category is UserWarning]


@pytest.mark.parametrize(
    ("path", "words"),
    [
        ("built-in", None),
        ("built-in/results.nc", None),
        ("codes", "FANS, which may be wrong: it mishandled far-off codes"),
        ("wrong-metric", "average_precision_score, which may be wrong: if it takes probabilities"),
        ("format2/folds", "FANS, which may be wrong: it split groups"),
        ("format2/own-metric", "mean_risk, which may be wrong"),
        ("format2/refitted", "calibrated, which may be wrong: some cells were not fitted"),
        ("format2/refitted/results.nc", "calibrated, which may be wrong"),
    ],
)
def test_loading_warns_of_what_may_be_wrong_and_writes_nothing(path, words):
    def files():
        return {file: file.read_bytes() for file in HERE.glob(f"{path}/**/*.*")}

    before = files()
    messages = warnings_of_loading(HERE / path)
    assert [words in message for message in messages] == ([True] if words else [])
    assert files() == before


def test_the_definition_of_an_old_file_is_that_of_its_folder():
    old = xr.load_dataset(HERE / "built-in/results.nc")
    assert definition_of(old) == definition_of(fansbench.load(HERE / "built-in"))
    assert definition_of(xr.Dataset()) is None


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_fault_is_remembered_until_its_cells_are_redone(tmp_path, monkeypatch):
    shutil.copy(HERE / "table.csv", tmp_path)
    monkeypatch.chdir(shutil.copytree(HERE / "format2", tmp_path / "format2"))
    fansbench.score("folds", "f1")  # writes today's format
    assert "split groups" in warnings_of_loading("folds")[0]
    with pytest.raises(fansbench.InputError, match="split groups"):
        run_here("study.toml", out="folds")

    text = Path("study.toml").read_text()
    Path("study.toml").write_text(text.replace('["roc_auc"]', '["roc_auc", "f1"]'))
    run_here("study.toml", out="folds", redo="FANS")
    assert warnings_of_loading("folds") == []


def test_an_old_warning_becomes_a_notice(tmp_path):
    folder = shutil.copytree(HERE / "format2/own-metric", tmp_path / "run")
    journal = folder / "cells/0000.jsonl"
    record = Record.from_line(journal.read_bytes().splitlines()[0])
    text = "The test rows have a class that the training rows lack. It gets probability 0."
    journal.write_text(record._replace(warnings=(text,)).to_line())
    incidents = RunFolder(folder).results().incidents
    assert incidents.notices() == {CellNotice.UNSEEN_CLASS}
    assert incidents.warnings() == [f"1 cell(s) warned: {text}"]


@pytest.fixture
def with_reserved_names(tmp_path):
    """A folder of format 1 with the grid name `fold` and the metric `fit_seconds`."""
    folder = shutil.copytree(HERE / "study-file", tmp_path / "run")
    for file in [*folder.glob("*.json"), *folder.glob("cells/*")]:
        text = file.read_text().replace('"shift', '"fold')
        file.write_text(text.replace('"roc_auc":', '"fit_seconds":'))
    return folder


@pytest.mark.filterwarnings("ignore:.*may be wrong")
def test_names_that_are_now_reserved_are_renamed(with_reserved_names):
    expected = fansbench.load(HERE / "study-file")
    with pytest.warns(UserWarning, match="is now reserved.*'own_(fold|fit_seconds)'"):
        ds = fansbench.load(with_reserved_names)
    renamed = expected.rename(shift="own_fold", roc_auc="own_fit_seconds")
    xr.testing.assert_equal(ds.drop_vars("split_id"), renamed.drop_vars("split_id"))
    assert {"dataset": "drawn", "own_fold": 2} in [s["at"] for s in json.loads(ds.sketches)]
    assert list(definition_of(ds).data["drawn"].draws) == ["own_fold=0.5", "own_fold=2"]


def test_a_results_file_is_renamed_too(tmp_path):
    old = xr.load_dataset(HERE / "built-in/results.nc")
    attributes = {
        name: old.attrs[name].replace('"rho"', '"fold"') for name in ("study", "sketches")
    }
    old.rename(rho="fold").assign_attrs(attributes).to_netcdf(tmp_path / "a.nc", engine="h5netcdf")
    with pytest.warns(UserWarning, match="'own_fold'"):
        ds = fansbench.load(tmp_path / "a.nc")
    assert "own_fold" in ds.accuracy.dims
    assert "own_fold" in definition_of(ds).grid
    assert "own_fold" in json.loads(ds.sketches)[0]["at"]
    np.testing.assert_array_equal(ds.accuracy, old.accuracy)


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_renamed_records_still_count_after_a_run_has_added_to_them(with_reserved_names):
    for name in ("theirs.py", "table.csv"):
        shutil.copy(HERE / name, with_reserved_names.parent)
    code = with_reserved_names.parent / "theirs.py"
    code.write_text(code.read_text().replace("shift", "own_fold"))
    study = with_reserved_names.parent / "study.toml"
    study.write_text(
        'data = { drawn = { function = "theirs:draw" } }\nrepetitions = 2\nmethods = ["FANS"]\n'
        "grid = { own_fold = [0.5, 2], L = [2] }"
    )
    before = fansbench.load(with_reserved_names)
    with pytest.raises(fansbench.InputError, match="--redo drawn"):  # its seeds follow the name
        run_here(study, out=with_reserved_names)

    study.write_text(study.read_text().replace("{ drawn", "{ further"))
    run_here(study, out=with_reserved_names)
    after = fansbench.load(with_reserved_names).sel(classifier=before.classifier)
    np.testing.assert_array_equal(
        after.own_fit_seconds.sel(dataset=before.dataset), before.own_fit_seconds
    )
