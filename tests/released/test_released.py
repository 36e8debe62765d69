"""What users stored with a release opens, resumes, extends and predicts as it did."""

import json
import pickle
import shutil
from pathlib import Path

import numpy as np
import pytest
import xarray as xr
from in_process import run_here

import fansbench
from fansbench import Study
from fansbench.store.folder import definition_of
from fansbench.study.imports import Importer

HERE = Path(__file__).parent
FOLDERS = sorted(path.parent.name for path in HERE.glob("*/run.json"))
pytestmark = pytest.mark.filterwarnings(
    "ignore:.*(several versions|duplicates|cannot be compared|may be wrong)"
)


@pytest.fixture
def released(tmp_path, monkeypatch):
    copy = shutil.copytree(HERE, tmp_path / "released", ignore=shutil.ignore_patterns("__py*"))
    monkeypatch.chdir(copy)
    return copy


def study(name, **changes):
    arguments = Importer(Path.cwd()).resolve("theirs:arguments")(name)
    return Study(**{**arguments, "repetitions": 3, **changes})


def edit(path, old, new):
    Path(path).write_text(Path(path).read_text().replace(old, new))


def assert_extends(ds, expected, **where):
    for name, values in json.loads((HERE / expected).read_text()).items():
        released = ds[name].copy(data=np.array(values, float))
        # Not to the bit, since this may be another CPU type.
        xr.testing.assert_allclose(ds[name].sel(where), released.sel(where), rtol=1e-4)


@pytest.mark.parametrize("name", FOLDERS)
def test_a_folder_opens_whole(name):
    ds, lines = fansbench.load(HERE / name), (HERE / name / "cells/0000.jsonl").read_text()
    for record in map(json.loads, lines.split("\n")[:-1]):
        for variable, value in record["values"].items():
            np.testing.assert_array_equal(ds[variable].sel(record["at"]), np.array(value, float))
    stored = json.loads((HERE / name / "run.json").read_text())["study"]
    for part in ("methods", "data", "metrics"):
        entries = definition_of(ds).entries(part)
        assert [entry.written for entry in entries.values()] == [
            entry["written"] for entry in stored[part].values()
        ]


def test_a_stored_dataset_equals_its_folder():
    xr.testing.assert_identical(
        *map(fansbench.load, (HERE / "built-in", HERE / "built-in/results.nc"))
    )


def test_a_built_in_study_resumes_and_its_seeds_mean_the_same(released):
    before = fansbench.load("built-in")
    xr.testing.assert_equal(run_here("built-in/study.toml", out="built-in"), before)
    xr.testing.assert_allclose(run_here("built-in/study.toml").log_loss, before.log_loss, rtol=0.01)


# Format 1 parsed DataFrames as if they were files, and filled and encoded for every method.
OUTDATED = ["drawn", "boosting"]


@pytest.mark.parametrize("name", ["study-file", "half-finished"])
def test_a_study_file_extends_once_its_outdated_cells_are_redone(released, name):
    before = fansbench.load(name).sel(dataset="table").drop_sel(classifier="boosting")
    with pytest.raises(fansbench.InputError, match="--redo drawn"):
        run_here("study.toml", out=name)
    with pytest.raises(fansbench.InputError, match=r"earlier fansbench.*--redo boosting"):
        run_here("study.toml", out=name, redo="drawn")
    edit("study.toml", "repetitions = 2", "repetitions = 3")
    after = run_here("study.toml", out=name, redo=OUTDATED)
    kept = after.seconds.sel(dataset="table", classifier=before.classifier, repetition=[0, 1])
    np.testing.assert_array_equal(kept.where(before.status == "ok"), before.seconds)
    assert_extends(after, "study-file.json", dataset="table", classifier=before.classifier)


def test_a_study_of_python_objects_extends(released):
    with pytest.raises(fansbench.InputError, match="Cannot add to objects"):
        run_here(study("objects"), out="objects")
    after = run_here(study("objects"), out="objects", redo=["frame", "drawn", "vote", "f1_score"])
    assert_extends(after, "objects.json", dataset="file", classifier=["medians", "PLR"])


@pytest.mark.parametrize(
    ("file", "old", "new"), [("theirs.py", "POWER = 2", "POWER = 3"), ("table.csv", "red", "blue")]
)
def test_an_edit_is_refused(released, file, old, new):
    edit(file, old, new)
    with pytest.raises(fansbench.InputError, match=r"Cannot add to.*--redo (medians|table)"):
        run_here("study.toml", out="study-file", redo=OUTDATED)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
def test_pickled_estimators_answer_as_before():
    X, answers = pickle.loads((HERE / "estimators.pickle").read_bytes())
    for estimator, method, expected in answers:
        np.testing.assert_allclose(getattr(estimator, method)(X), expected, atol=1e-5)
    assert len(answers[2][0].selected_terms())
    assert answers[2][0].selected_terms()["size"].isna().all()
    assert not hasattr(answers[2][0], "feature_importances_")
    assert answers[2][0].explain(X, pair=answers[2][0].classes_[:2]).to_numpy().any()
    assert len(answers[2][0].plot_log_ratios("x0").axes) == 1


def test_splits_and_seeds_are_the_same():
    X, y = np.arange(24.0)[:, None], np.repeat(["a", "b", "c"], [12, 8, 4])
    for options, repetition, *expected in json.loads((HERE / "splits.json").read_text()):
        cell = Study((X, y), methods=["forest"], **options).cell(repetition=repetition)
        rows = [each.ravel().tolist() for each in (cell.X_train, cell.X_test)]
        assert [*rows, cell.estimator.random_state] == expected


def test_a_metric_that_was_wrong_must_be_redone(released):
    before, again = fansbench.load("wrong-metric"), study("wrong-metric", repetitions=2)
    with pytest.raises(
        fansbench.InputError, match=r"wrongly scored.*--redo average_precision_score"
    ):
        run_here(again, out="wrong-metric")
    run_here(study("wrong-metric", metrics=[]), out="wrong-metric")  # the rest stands
    after = run_here(again, out="wrong-metric", redo="average_precision_score")
    assert before.average_precision_score.max() < 0.5 < 0.9 < after.average_precision_score.min()
    xr.testing.assert_allclose(after.brier, before.brier)


def test_only_fans_on_data_with_codes_must_be_redone(released):
    before = fansbench.load("codes")
    with pytest.raises(fansbench.InputError, match="coded has far-off codes"):
        run_here(study("codes"), out="codes")
    after = run_here(study("codes", repetitions=2), out="codes", redo="coded")
    xr.testing.assert_equal(after[list(before)].sel(dataset="clean"), before.sel(dataset="clean"))
    assert (after.log_loss.loc["FANS", "coded"] != before.log_loss.loc["FANS", "coded"]).all()


def test_a_folder_with_the_users_code_resumes_with_a_warning(released):
    with pytest.warns(UserWarning, match="source code of medians, brier cannot be compared"):
        assert (run_here("study.toml", out="study-file", redo=OUTDATED).status == "ok").all()
