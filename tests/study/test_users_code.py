"""Which of the user's code is imported, and what that leaves behind."""

import importlib
import json
import pickle
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from toys import blobs

import fansbench
from fansbench import InputError, Study
from fansbench.study.files.loading import Changes, load_study

MODULE = """
from os import mkdir
import numpy as np
from sklearn.naive_bayes import GaussianNB
class Model(GaussianNB):
    version = {}
def make(): return Model()
def draw(rng): return rng.normal(size=(40, 2)), np.arange(40) % 2
def cost(y, guess): return float(np.mean(y != guess))
"""


@pytest.fixture(autouse=True)
def _modules(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    for number, name in enumerate(("loose", "other")):
        Path(f"{name}.py").write_text(MODULE.format(number))
    yield
    for name in ("loose", "other"):
        sys.modules.pop(name, None)


def edit_study(folder, edit):
    stored = json.loads(Path(folder, "run.json").read_text())
    edit(stored["study"])
    del stored["crc"]
    Path(folder, "run.json").write_text(json.dumps(stored))


def test_a_study_uses_the_users_module_and_never_replaces_it(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    loose, path = importlib.import_module("loose"), list(sys.path)

    def estimator():
        return Study("binary", methods=["loose:Model"]).cell(repetition=0).estimator

    assert type(estimator()) is loose.Model
    Path("loose.py").write_text(MODULE.format(22))
    assert estimator().version == 22
    (tmp_path / "elsewhere").mkdir()
    monkeypatch.chdir("elsewhere")
    Path("loose.py").write_text(MODULE.format(3))
    assert estimator().version == 3
    assert (sys.modules["loose"], sys.path) == (loose, path)
    assert type(pickle.loads(pickle.dumps(loose.Model()))) is loose.Model


def test_a_study_file_means_the_code_on_disk(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    loose = importlib.import_module("loose")
    Path("loose.py").write_text(MODULE.format(22))
    Path("s.toml").write_text('data = "binary"\nmethods = ["loose:Model"]')
    assert load_study("s.toml").methods["Model"].estimator.version == 22
    assert sys.modules["loose"] is loose


@pytest.mark.parametrize(
    ("written", "changes"),
    [
        ("", Changes(methods=["loose:Model", "other:Model"])),
        ('methods = ["loose:Model"]', Changes(methods=["Model", "other:Model"])),
        ('methods = ["loose:Model", "other:Model"]', Changes()),
        ('methods = ["loose:Model", "other:Model"]', Changes(methods=["Model"])),
        ("", Changes(metrics=["loose:cost", "other:cost"])),
        ('metrics = { a = "f1" }', Changes(metrics=["loose:cost", "other:cost"])),
        ('metrics = { cost = "loose:cost" }', Changes(metrics=["other:cost"])),
    ],
)
def test_two_of_one_name_are_refused(written, changes):
    Path("s.toml").write_text(f'data = "binary"\n{written}')
    with pytest.raises(InputError, match=r"'Model'|'cost'"):
        load_study("s.toml", changes)


def test_one_that_is_named_twice_runs_once():
    Path("s.toml").write_text('data = "binary"\nmetrics = { cost = "loose:cost" }')
    design = load_study("s.toml", Changes(methods=["knn", "KNN"], metrics=["cost", "loose:cost"]))
    assert (list(design.methods), list(design.metrics)) == (["knn"], ["cost"])


def test_reading_imports_only_what_the_user_names(run, cli):
    for seed, name in enumerate(("train.csv", "test.csv")):
        X, y = blobs(np.random.default_rng(seed))
        pd.DataFrame(X).add_prefix("x").assign(kind=y).to_csv(name, index=False)
    data = fansbench.DataFile("train.csv", test="test.csv")
    run(Study(data, methods=["knn", "loose:Model"], metrics={"mine": "loose:cost"}), out="out")
    del sys.modules["loose"]
    compare = ["compare", "out", "knn", "Model"]
    assert "--metric loose:cost" in cli(*compare, "--metric=mine").stderr
    assert cli("report", "out", "--metric=mine", "--lower-is-better").exit_code == 0
    assert "loose" not in sys.modules
    assert "paired t over rows" in cli(*compare, "--metric=loose:cost").stdout

    edit_study("out", lambda study: study["metrics"]["mine"].update(written="sklearn.base:clone"))
    assert "needs the function" in cli(*compare, "--metric=mine").stderr


def test_replay_builds_only_estimators_and_the_studys_own_functions(run, cli):
    metrics = ["loose:cost", "sklearn.metrics:f1_score"]
    run(Study("loose:draw", methods={"m": "loose:make"}, metrics=metrics, cv=2), out="out")
    replay = ["replay", "out", "--sel=fold=0"]
    assert "f1_score: " in cli(*replay).stdout
    original = Path("out/run.json").read_text()
    edits = [
        ("methods", "m", {"written": {"estimator": "os:mkdir", "path": "made"}}),
        ("methods", "m", {"written": {"estimator": "loose:mkdir", "path": "made"}}),
        ("methods", "m", {"written": {"estimator": "loose:np.save", "file": "made", "arr": 0}}),
        ("methods", "m", {"written": {"estimator": "numpy.save", "file": "made", "arr": 0}}),
        ("data", "", {"cv_written": {"splitter": "os:mkdir", "path": "made"}}),
        ("data", "", {"written": {"function": "builtins:print"}}),
        ("metrics", "cost", {"written": "numpy:save"}),
    ]
    for part, label, change in edits:
        Path("out/run.json").write_text(original)
        edit_study("out", lambda study: study[part][label].update(change))  # noqa: B023
        assert "neither an estimator" in cli(*replay).stderr
    assert not list(Path().glob("made*"))
    assert "trust" in cli("replay", "--help").stdout
