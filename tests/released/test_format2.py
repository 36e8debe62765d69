"""What the release of format 2 stored opens whole, with its predictions."""

import json
import pickle
import runpy
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from in_process import run_here

import fansbench

HERE = Path(__file__).parent / "format2"
FOLDERS = sorted(path.parent.name for path in HERE.glob("*/run.json"))


@pytest.mark.parametrize("name", FOLDERS)
def test_a_folder_opens_whole(name):
    ds = fansbench.load(HERE / name)
    lines = (HERE / name / "cells/0000.jsonl").read_text().splitlines()
    assert int((ds.status == "ok").sum()) == len(lines)
    for record in map(json.loads, lines):
        for variable, value in record["values"].items():
            np.testing.assert_array_equal(ds[variable].sel(record["at"]), np.array(value, float))


@pytest.mark.parametrize("name", FOLDERS)
def test_its_predictions_are_the_same(name):
    text = fansbench.load_predictions(HERE / name).to_csv(index=False, float_format="%.6g")
    assert text.splitlines() == (HERE / f"{name}-predictions.csv").read_text().splitlines()


def test_a_pickled_boosted_model_predicts_and_explains_as_before():
    model, probabilities, explanation = pickle.loads((HERE / "boosted.pickle").read_bytes())
    rows = pd.read_csv(HERE.parent / "table.csv").drop(columns="kind").head(8)
    np.testing.assert_allclose(model.predict_proba(rows), probabilities, atol=1e-6)
    np.testing.assert_allclose(model.explain(rows, pair=(0, 1)), explanation, atol=1e-6)


@pytest.fixture
def copy(tmp_path, monkeypatch):
    shutil.copy(HERE.parent / "table.csv", tmp_path)
    monkeypatch.chdir(shutil.copytree(HERE, tmp_path / "format2"))


def study(name, **changes):
    arguments = runpy.run_path("make.py")["arguments"](name)
    return fansbench.Study(**arguments, cv=3, **changes)


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_only_the_method_that_split_groups_is_redone(run, copy):
    before = fansbench.load("folds").drop_sel(classifier="FANS")
    with pytest.raises(fansbench.InputError, match=r"FANS \(it split groups.*--redo FANS, or"):
        run("study.toml", out="folds")
    after = run("study.toml", out="folds", redo="FANS")
    np.testing.assert_array_equal(after.seconds.drop_sel(classifier="FANS"), before.seconds)
    assert after.wall_seconds.notnull().all(["dataset", "repetition", "fold"]).sum() == 1


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_cells_that_were_fitted_without_a_class_are_redone(copy):
    with pytest.raises(fansbench.InputError, match=r"not fitted to all.*--redo calibrated, or"):
        run_here(study("refitted"), out="refitted")
    status = run_here(study("refitted"), out="refitted", redo="calibrated").status
    assert (status.sel(classifier="calibrated") == "failed").all()
    assert (status.sel(classifier="knn") == "ok").all()


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_metric_that_got_the_other_class_is_redone(copy):
    before = fansbench.load("own-metric")
    with pytest.raises(fansbench.InputError, match=r"was 1 and is now 0.*--redo mean_risk"):
        run_here(study("own-metric"), out="own-metric")
    after = run_here(study("own-metric"), out="own-metric", redo="mean_risk")
    np.testing.assert_allclose(after.mean_risk, 1 - before.mean_risk)


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_other_data_may_be_this_versions_reading(copy):
    pd.read_csv("../table.csv").iloc[:-1].to_csv("../table.csv", index=False)
    with pytest.raises(fansbench.InputError, match=r"--redo plain.*may read the same file differ"):
        run_here("study.toml", out="folds")
