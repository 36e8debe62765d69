"""A merged folder against one run of the whole study."""

import json
import os
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from click.testing import CliRunner
from in_process import run_here
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.model_selection import LeaveOneOut
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier

import fansbench
from fansbench.cli.main import app
from fansbench.execution.merging import merge as merging
from fansbench.execution.merging.grid_names import with_grid_names_of
from fansbench.labels import TIMES
from fansbench.resume.define import define
from fansbench.store.folder import RunFolder
from fansbench.store.record import Record
from fansbench.store.writing.recorder import owning
from fansbench.study.study import design_of

RELEASED = Path(__file__).parents[1] / "released"
NB = {"nb": GaussianNB()}
KNN = {"knn": KNeighborsClassifier(3)}

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.fixture(autouse=True)
def _in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(merging, "write_results", lambda path: None)  # it takes most of the time


def table(seed=0, rows=40):
    y = np.arange(rows) % 2
    return np.random.default_rng(seed).normal(size=(rows, 2)) + y[:, None], y


def draw(rng, n=30, shift=1.0):
    y = np.arange(n) % 2
    X = rng.normal(size=(n, 2)) + shift * y[:, None]
    return fansbench.Data(X, y, coefficients=[shift, shift])


def draw_without_names(rng):
    return draw(rng)


def cost(y_true, y_pred, ratio):
    return ratio * np.mean(y_pred < y_true) + np.mean(y_pred > y_true)


class Fragile(ClassifierMixin, BaseEstimator):
    """Predicts one class, or fails, as the environment says."""

    def fit(self, X, y):
        self.classes_ = np.unique(y)
        self.answer_ = self.classes_[int(os.environ.get("ANSWER", 0))]
        return self

    def predict(self, X):
        return np.full(len(X), self.answer_)


def run(out, options=None, **arguments):
    arguments = {"data": table(), "methods": NB, "repetitions": 2} | arguments
    run_here(fansbench.Study(**arguments), out=out, **(options or {}))
    return out


def assert_same(merged, single):
    """Compare all but the times."""
    ours, theirs = (fansbench.load(path) for path in (merged, single))
    times = ["seconds", *TIMES]
    xr.testing.assert_equal(ours.drop_vars(times), theirs.drop_vars(times))
    for name in ("majority", "sketches", "tests_need"):
        assert ours.attrs[name] == theirs.attrs[name]
    pd.testing.assert_frame_equal(*map(fansbench.load_predictions, (merged, single)))


def computed_by_run(out, options=None, **arguments):
    """Run into a folder, and give the places of the cells that it has fitted."""
    run(out, options, **arguments)
    folder = RunFolder(out)
    records = folder.records_of(len(folder.manifest.sessions) - 1, folder.manifest)
    return [record.at for record in records if not record.added]


def rewrite(folder, change):
    """Apply a function to each record, as if another machine had computed it."""
    for journal in Path(folder).glob("cells/*.jsonl"):
        records = map(Record.from_line, journal.read_bytes().splitlines())
        journal.write_text("".join(change(record).to_line() for record in records))


def on_other_cpu(record):
    return record._replace(origin=record.origin._replace(cpu="other"))


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in Path(folder).rglob("*")}


SCENARIOS = {"small": {"n": 20}, "near": {"knn__n_neighbors": 1}, "plain": {}}
# What all studies have, what the whole one has, and what each part has in place of that.
CASES = {
    "methods": ({"cv": 2, "metrics": ["f1"]}, {"methods": NB | KNN}, [{}, {"methods": KNN}]),
    "data sets": (
        {},
        {"data": {"a": table(), "b": draw_without_names, "c": draw}, "grid": {"n": [20, 30]}},
        [
            {"data": {"a": table(), "b": draw_without_names}},
            {"data": {"c": draw}, "grid": {"n": [20, 30]}},
        ],
    ),
    "grid points with coefficients": (
        {"data": draw, "methods": ["logistic"], "metrics": ["coefficient_error"]},
        {"grid": {"shift": [0.5, 1, 2]}},
        [{"grid": {"shift": [shift]}} for shift in (2, 0.5, 1)],
    ),
    "a grid name of one method": (
        {},
        {"methods": NB | KNN, "grid": {"knn__n_neighbors": [1, 5]}},
        [{}, {"methods": KNN, "grid": {"knn__n_neighbors": [1, 5]}}],
    ),
    "scenarios": (
        {"data": draw, "methods": NB | KNN},
        {"grid": {"scenario": SCENARIOS}},
        [
            {"grid": {"scenario": {label: SCENARIOS[label] for label in labels}}}
            for labels in (["small", "near"], ["plain"])
        ],
    ),
    "scenarios that name one method": (
        {"data": draw},
        {"methods": KNN | NB, "grid": {"scenario": SCENARIOS}},
        [
            {"methods": KNN, "grid": {"scenario": SCENARIOS}},
            {"grid": {"scenario": SCENARIOS | {"near": {}}}},
        ],
    ),
    "grid values of a metric": (
        {"metrics": [cost], "primary": "accuracy"},
        {"grid": {"ratio": [1, 4]}},
        [{"grid": {"ratio": [1]}}, {"grid": {"ratio": [4]}}],
    ),
    "metrics": (
        {},
        {"metrics": ["f1", "roc_auc"]},
        [{"metrics": ["f1"]}, {"metrics": ["roc_auc"]}],
    ),
    "repetitions": ({}, {"repetitions": 3}, [{}, {"repetitions": 3}]),
    "pooled folds": (
        {"data": table(rows=10), "cv": LeaveOneOut(), "repetitions": 1, "metrics": ["roc_auc"]},
        {"methods": NB | KNN},
        [{}, {"methods": NB | KNN}],
    ),
}
QUICK_CASES = ("data sets", "scenarios that name one method", "pooled folds")


@pytest.mark.parametrize(
    "case",
    [case if case in QUICK_CASES else pytest.param(case, marks=pytest.mark.slow) for case in CASES],
)
def test_a_merge_equals_a_single_run(case):
    shared, whole, parts = CASES[case]
    inputs = [run(f"part{i}", **shared | part) for i, part in enumerate(parts)]
    before = list(map(contents, inputs))
    fansbench.merge(inputs, "merged")
    assert list(map(contents, inputs)) == before
    for folder in inputs:
        shutil.rmtree(folder)
    assert_same("merged", run("single", **shared | whole))
    assert fansbench.load("merged").fans.table() == fansbench.load("single").fans.table()
    assert computed_by_run("merged", **shared | whole) == []


def test_budgets_keep_their_trials_beside_a_method_without_a_budget():
    tuned = {"knn-tuned": "knn-tuned"}
    shared = {"repetitions": 1, "data": table(rows=60)}
    parts = [run(f"b{n}", methods=tuned, grid={"budget": [n]}, **shared) for n in (1, 2)]
    merged = fansbench.merge([*parts, run("rival", **shared)], "merged")
    run("single", methods=tuned | NB, grid={"budget": [1, 2]}, **shared)
    assert_same("merged", "single")
    ours, theirs = merged.fans.trials(), fansbench.load("single").fans.trials()
    times = [name for name in ours if "seconds" in name]
    pd.testing.assert_frame_equal(ours.drop(columns=times), theirs.drop(columns=times))


@pytest.mark.parametrize(
    ("method", "takes_it"), [("PLR", False), ("BoostedFANS", False), ("FANS2", True)]
)
def test_a_bare_grid_name_may_be_missing_unless_a_method_takes_it(method, takes_it):
    def defined(**arguments):
        design = design_of(fansbench.Study(table(), **arguments))
        return define(design.with_primary(design.primary))

    other = defined(methods=["FANS"], grid={"L": [1, 2]})
    assert ("L" in with_grid_names_of(other, defined(methods=[method])).grid) != takes_it


def test_a_run_computes_only_what_no_folder_had():
    with pytest.warns(UserWarning, match="No folder has 1 cell"):
        fansbench.merge([run("a", repetitions=3), run("b", methods=KNN)], "merged")
    whole = {"methods": NB | KNN, "repetitions": 3}
    assert computed_by_run("merged", **whole) == [{"classifier": "knn", "repetition": 2}]
    assert_same("merged", run("single", **whole))


@pytest.mark.parametrize("order", ["ab", "ba"])
def test_a_cell_in_both_keeps_its_prediction_and_all_its_metrics(order):
    run("a", {"predictions": False}, metrics=["f1"])
    fansbench.score(run("b", primary="f1"), ["roc_auc"])
    fansbench.merge(list(order), "merged")
    assert_same("merged", run("single", metrics=["f1", "roc_auc"]))


def test_a_cell_in_both_is_stored_once():
    fansbench.merge([run("a"), run("b", repetitions=3)], "merged")
    assert [record.at["repetition"] for record in RunFolder("merged").records()] == [0, 1, 2]


def test_a_metric_that_one_folder_lacks_is_missing_until_it_is_scored():
    with pytest.warns(UserWarning, match="f1 is missing in 2 finished cells"):
        fansbench.merge([run("a", metrics=["f1"]), run("b", methods=KNN)], "merged")
    fansbench.score("merged", ["f1"])
    assert_same("merged", run("single", methods=NB | KNN, metrics=["f1"]))


def test_the_positive_class_of_one_folder_stays_for_later_metrics():
    fansbench.merge([run("a", positive=0), run("b", methods=KNN)], "merged")
    fansbench.score("merged", ["recall"])
    assert_same("merged", run("single", methods=NB | KNN, metrics=["recall"], positive=0))


@pytest.mark.slow
def test_methods_that_until_se_stopped_apart_catch_up_in_a_run():
    options = {"until_se": 0.025}
    shared = {"data": draw, "repetitions": 60}
    steady = {"own": Fragile()}
    parts = [run("a", options, methods=steady, **shared), run("b", options, **shared)]
    finished = (fansbench.merge(parts, "merged").status == "ok").sum("repetition").values
    assert finished[0] < finished[1]
    computed = computed_by_run("merged", options, methods=steady | NB, **shared)
    assert {at["classifier"] for at in computed} == {"own"}
    assert_same("merged", run("single", options, methods=steady | NB, **shared))


def test_discarded_results_stay_discarded():
    run("a", methods={"knn": KNeighborsClassifier(1)})
    run("a", {"redo": "knn"}, methods=KNN)
    fansbench.merge(["a", run("b")], "merged")
    assert_same("merged", run("single", methods=KNN | NB))


@pytest.mark.parametrize("order", ["ab", "ba"])
@pytest.mark.parametrize("failing", [Fragile(), KNeighborsClassifier(999)])
def test_a_result_beats_a_failure_even_of_another_definition(order, failing, monkeypatch):
    with monkeypatch.context() as broken:
        broken.setenv("ANSWER", "9")
        run("a", methods=NB | {"own": failing}, repetitions=3)
    run("b", methods=NB | {"own": Fragile()})
    status = fansbench.merge(list(order), "merged").status.sel(classifier="own")
    last = "failed" if isinstance(failing, Fragile) else "pending"
    assert status.values.tolist() == ["ok", "ok", last]


def test_each_point_stops_where_until_se_stopped_it():
    options = {"until_se": 0.03}
    shared = {"data": draw, "repetitions": 25}
    parts = [run(f"s{s}", options, grid={"shift": [s]}, **shared) for s in (1, 9)]
    assert (fansbench.merge(parts, "merged").status == "skipped").any()
    assert_same("merged", run("single", options, grid={"shift": [1, 9]}, **shared))
    assert computed_by_run("merged", options, grid={"shift": [1, 9]}, **shared) == []


@pytest.mark.parametrize("data", [{"y": table(), "x": table(1)}, {"z": table()}, table()])
def test_a_table_is_known_by_its_content(data):
    both = {"x": table(), "y": table(1)}
    fansbench.merge([run("a", data=both), run("b", data=data, methods=KNN)], "merged")
    missing = computed_by_run("merged", data=both, methods=NB | KNN)
    assert {at["dataset"] for at in missing} <= {"y"}
    assert_same("merged", run("single", data=both, methods=NB | KNN))


@pytest.mark.parametrize(
    ("first", "second", "message"),
    [
        ({}, {"seed": 1}, "seed was 0 and is now 1"),
        ({}, {"train_fraction": 0.5}, "train_fraction was 0.75 and is now 0.5"),
        ({}, {"data": table(1)}, "the data differs .its values changed.*give each a label"),
        ({"data": {"x": table()}}, {"data": {"x": table(1)}}, "the data 'x' differs"),
        ({"cv": 2}, {"cv": 3}, "cv was"),
        ({}, {"cv": 2}, "the dimension 'fold' is new"),
        ({}, {"methods": {"nb": GaussianNB(var_smoothing=1)}}, "'nb' differs .var_smoothing was"),
        ({"metrics": {"m": "f1"}}, {"metrics": {"m": "recall"}}, "the metric 'm' differs"),
        ({"metrics": ["f1"]}, {"metrics": ["f1"], "positive": 0}, "positive class was 1"),
        ({}, {"grid": {"nb__var_smoothing": [1]}}, "'nb__var_smoothing' is new"),
        ({"data": draw}, {"data": draw, "grid": {"n": [20]}}, "'n' is new"),
        (
            {"data": draw, "grid": {"scenario": {"s": {"n": 20}}}},
            {"data": draw, "grid": {"scenario": {"s": {"n": 20, "shift": 2}}}},
            "the scenario 's' differs",
        ),
    ],
)
def test_another_design_is_refused_with_the_difference(first, second, message):
    inputs = [run("a", repetitions=1, **first), run("b", repetitions=1, **second)]
    with pytest.raises(fansbench.InputError, match=f"Cannot merge a with b: .*{message}"):
        fansbench.merge(inputs, "merged")
    assert sorted(os.listdir()) == inputs


def test_a_cell_in_both_must_agree(monkeypatch):
    run("a", methods={"own": Fragile()})
    monkeypatch.setenv("ANSWER", "1")
    with pytest.raises(fansbench.InputError, match=r"disagree in 2 of the 2 .*predicted classes"):
        fansbench.merge(["a", run("b", methods={"own": Fragile()})], "merged")


def test_another_cpu_has_the_wider_tolerance():
    def shifted(record):
        return record._replace(
            values=record.values | {"accuracy": record.values["accuracy"] + 0.01}
        )

    rewrite(shutil.copytree(run("a"), "b"), shifted)
    with pytest.raises(fansbench.InputError, match="accuracy was"):
        fansbench.merge(["a", "b"], "merged")
    rewrite("b", on_other_cpu)
    assert fansbench.merge(["a", "b"], "merged").accuracy.equals(fansbench.load("a").accuracy)


def test_other_rows_in_a_later_repetition_are_refused():
    rewrite(run("b", methods=KNN, repetitions=3), _swap_later_repetitions)
    with pytest.raises(fansbench.InputError, match="tested on other rows at repetition=1"):
        fansbench.merge([run("a"), "b"], "merged")


def _swap_later_repetitions(record):
    return record._replace(at=record.at | {"repetition": [0, 2, 1][record.at["repetition"]]})


def test_code_that_cannot_be_compared_needs_a_cell_in_both():
    own = {"data": draw, "methods": {"own": Fragile()}}
    manifest = RunFolder(run("a", grid={"shift": [1]}, **own)).manifest
    entry = manifest.definition.methods["own"]
    of_other_python = entry.fingerprint._replace(code={}, lacks_source=True, compiled={"3.0": "0"})
    manifest.definition.methods["own"] = replace(entry, fingerprint=of_other_python)
    Path("a/run.json").write_text(json.dumps(manifest.to_json()))
    with pytest.raises(fansbench.InputError, match=r"nothing shows .* the method 'own'"):
        fansbench.merge(["a", run("b", grid={"shift": [2]}, **own)], "merged")
    fansbench.merge(["a", run("b", grid={"shift": [1]}, **own)], "merged")
    assert_same("merged", run("single", grid={"shift": [1, 2]}, **own))


def test_a_method_of_two_versions_gets_a_warning():
    manifest = RunFolder(run("a", data={"x": table()})).manifest
    manifest.sessions[0].versions["numpy"] = "1.0"
    Path("a/run.json").write_text(json.dumps(manifest.to_json()))
    with pytest.warns(UserWarning, match="computed nb with other versions of numpy,"):
        fansbench.merge(["a", run("b", data={"y": table(1)})], "merged")


def test_times_from_unlike_machines_are_marked():
    rewrite(run("b", methods=KNN), on_other_cpu)
    ds = fansbench.merge([run("a"), "b", run("c", methods={"nb2": GaussianNB()})], "merged")
    assert (ds.timed_on.sel(classifier="knn") == "other").all()
    marked = [
        ds.fans.table(metric="seconds"),
        ds.fans.table(metric=["accuracy", "fit_seconds"]),
        ds.fans.table(metric="wall_seconds", compare=("nb", "knn")),
    ]
    plain = [
        ds.fans.table(),
        ds.fans.table(metric="seconds", compare=("nb", "nb2")),
        ds.sel(classifier=["nb", "nb2"]).fans.table(metric="seconds"),
    ]
    assert all("knn on other" in " ".join(text.split()) for text in marked)
    assert not any("unlike" in text for text in plain)
    with pytest.warns(UserWarning, match="unlike machines"):
        ds.fans.table("csv", metric="seconds")
    with pytest.warns(UserWarning, match="unlike machines"):
        ds.fans.compare("nb", "knn", metric="seconds")
    assert "unlike machines" in ds.fans.plot("time").get_supxlabel()
    assert "unlike machines" in ds.fans.plot("box", metric="seconds").get_supxlabel()


@pytest.mark.slow
@pytest.mark.parametrize("path", sorted(RELEASED.rglob("run.json")), ids=lambda p: p.parent.name)
def test_a_released_folder_merges_whole(path):
    before = fansbench.load(path.parent)
    after = fansbench.merge([path.parent, shutil.copytree(path.parent, "copy")], "merged")
    xr.testing.assert_equal(after, before)
    assert after.attrs.get("majority") == before.attrs.get("majority")
    stored = [RunFolder(folder).manifest.definition for folder in (path.parent, "merged")]
    assert stored[0].describe_faults() == stored[1].describe_faults()


@pytest.mark.parametrize(("place", "expected"), [("project", "../project"), ("/far/away", None)])
def test_the_absolute_paths_of_a_released_folder_do_not_stay(place, expected):
    place = Path(place).absolute()
    old = shutil.copytree(RELEASED / "study-file", Path("old"))
    text = (old / "run.json").read_text().replace('"folder": "."', f'"folder": "{place}"')
    stored = json.loads(text)
    stored["sessions"][-1]["unread"] = {"bad": f"{place}/bad.csv: it is empty"}
    (old / "run.json").write_text(json.dumps(stored))

    merged = fansbench.merge([old, shutil.copytree(old, "copy")], "merged")
    assert str(place) not in Path("merged/run.json").read_text() + str(merged.attrs)
    entries = RunFolder("merged").manifest.definition.all_entries()
    assert {entry.folder for entry in entries} == {expected, None}


def test_a_released_folder_takes_a_rival_of_today():
    old = RELEASED / "format2/folds"
    plain = fansbench.DataFile(RELEASED / "table.csv")
    run("rival", data=plain, methods=["logistic"], cv=3, repetitions=1, metrics=["roc_auc"])
    run("rival", data=plain, methods=["majority"], cv=3, repetitions=1, metrics=["roc_auc"])
    merged = fansbench.merge([old, "rival"], "merged")
    before = fansbench.load(old).roc_auc
    np.testing.assert_allclose(merged.roc_auc.sel(classifier=before.classifier.values), before)
    assert (merged.roc_auc.sel(classifier="majority", dataset="plain") == 0.5).all()
    assert merged.sel(dataset="plain").fans.compare("boosting", "majority").p.notna().all()


def test_the_output_must_be_new_and_outside_the_inputs():
    inputs = [run("a"), run("b", methods=KNN)]
    Path("file").touch()
    for out, message in [("a", "leaves its"), ("b/c", "leaves its"), ("file", "exists"), (".", "")]:
        with pytest.raises(fansbench.InputError, match=message or "exists"):
            fansbench.merge(inputs, out)
    for folders in ("a", ["a"], [fansbench.load("a")] * 2):
        with pytest.raises(fansbench.InputError, match="two or more run folders"):
            fansbench.merge(folders, "merged")
    os.mkdir("empty")
    result = CliRunner().invoke(app, ["merge", "a", "b", "--out", "empty"])
    assert "4 of 4 cells are ok" in result.stdout


def test_a_running_input_gives_the_cells_that_were_checked():
    journal = Path(run("a", repetitions=3), "cells/0000.jsonl")
    lines = journal.read_bytes().splitlines(keepends=True)
    journal.write_bytes(lines[0] + lines[1][:50])
    run("b", methods=KNN)

    def go_on(inputs):
        journal.write_bytes(b"".join(lines))

    with (
        owning(Path("a")),
        patch.object(merging, "leave_out_failed_attempts", go_on),
        pytest.warns(UserWarning, match="a is still running"),
    ):
        status = fansbench.merge(["a", "b"], "merged").status
    assert status.sel(classifier="nb").values.tolist() == ["ok", "pending", "pending"]


_KILLED_AT_EACH_STEP = """
import itertools, os, signal, sys
from fansbench import merge

for step in itertools.count():
    if not os.fork():
        events = itertools.count()
        def kill(event, arguments):
            writes = event in ("os.mkdir", "os.rename", "os.rmdir", "os.remove", "open")
            if writes and "merged" in str(arguments[0]) and next(events) == step:
                os.kill(os.getpid(), signal.SIGKILL)
        sys.addaudithook(kill)
        merge(["a", "b"], "merged")
        os._exit(0)
    os.wait()
    if os.path.exists("merged"):
        break
assert step > 10
"""


@pytest.mark.slow
def test_a_kill_at_any_step_leaves_a_whole_folder_or_none():
    run("a")
    run("b", methods=KNN)
    subprocess.run([sys.executable, "-c", _KILLED_AT_EACH_STEP], check=True)
    assert_same("merged", run("single", methods=NB | KNN))
    assert Path("merged/results.nc").exists()
