"""A run folder that is passed on replays, extends, scores and fits without its original."""

import json
import pickle
import runpy
import shutil
import sys
from functools import partial
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from in_process import run_here
from scipy import stats
from sklearn.compose import ColumnTransformer
from sklearn.feature_selection import SelectKBest, chi2
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import fbeta_score, make_scorer
from sklearn.model_selection import RandomizedSearchCV, RepeatedStratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

import fansbench
from fansbench import InputError, Study
from fansbench.analysis.report.protocol import _software
from fansbench.execution.replay import prepare
from fansbench.execution.running import runner
from fansbench.store import data_paths
from fansbench.store.folder import RunFolder
from fansbench.study.files.loading import Changes, load_study

MINE = """
from sklearn.neighbors import KNeighborsClassifier
from parts.constants import NEIGHBOURS
class Model(KNeighborsClassifier):
    def fit(self, X, y):
        self.n_neighbors = NEIGHBOURS + {extra}
        return super().fit(X, y)
class Broken(KNeighborsClassifier):
    def fit(self, X, y): open(__file__ + ".absent")
def cost(y, guess):
    import late
    return late.WEIGHT * float((y != guess).mean())
def hits(y, guess): return float((y == guess).sum())
"""
STUDY = """
data = "data/*.csv"
repetitions = 2
metrics = ["accuracy", "mine:cost"]
methods = { mine = "mine:Model" }
"""
SCRIPT = """
import fansbench
from in_process import run_here
from sklearn.model_selection import KFold
from sklearn.neighbors import KNeighborsClassifier
from parts.constants import NEIGHBOURS
X = open("ran", "x")
SIZES = {}
SIZES["k"] = NEIGHBOURS
class Model(KNeighborsClassifier):
    def fit(self, X, y):
        self.n_neighbors = SIZES["k"]
        return super().fit(X, y)
def hits(y, guess): return float((y == guess).sum())
X.close()
if __name__ == "__main__":
    study = fansbench.Study(
        "data/a.csv", methods=[Model(p=1)], metrics=[hits], cv=KFold(2, shuffle=True), repetitions=2
    )
    run_here(study, out="out")
"""
MODULES = ("mine", "late", "parts", "parts.constants", "rival")


def forget_modules():
    for name in MODULES:
        sys.modules.pop(name, None)


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    """A project of the author's, as the working directory."""
    monkeypatch.setattr(data_paths.platformdirs, "user_cache_path", lambda _: tmp_path / "cache")
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    project = tmp_path / "author"
    files = {
        "mine.py": MINE.format(extra=0),
        "late.py": "WEIGHT = 3",
        "parts/__init__.py": "",
        "parts/constants.py": "NEIGHBOURS = 3",
        "parts/unused.py": "",
        "passwords.py": "",
        "study.toml": STUDY,
    }
    for seed, name in enumerate("ab"):
        rng = np.random.default_rng(seed)
        X = rng.random((60, 3))
        table = pd.DataFrame(X).add_prefix("x").assign(kind=X[:, 0] + rng.random(60) > 1)
        files[f"data/{name}.csv"] = table.to_csv(index=False)
    for name, text in files.items():
        (project / name).parent.mkdir(parents=True, exist_ok=True)
        (project / name).write_text(text)
    monkeypatch.chdir(project)
    yield project
    forget_modules()


@pytest.fixture
def pass_on(project, monkeypatch):
    """Gives a referee the folder `out` and the data, and deletes the author's project."""

    def pass_on():
        for name in ("out", "data"):
            shutil.copytree(project / name, project.parent / "referee" / name)
        monkeypatch.chdir(project.parent)
        shutil.rmtree(project)
        forget_modules()
        return project.parent / "referee" / "out"

    return pass_on


@pytest.fixture
def extend(monkeypatch):
    """Does what `fansbench run STUDY --out OUT` does with some options."""

    def extend(study, out, **changes):
        with monkeypatch.context() as patch:
            patch.setattr(runner, "load_study", partial(load_study, changes=Changes(**changes)))
            return run_here(study, out=out)

    return extend


def replay(folder, **at):
    return prepare(RunFolder(folder), {"repetition": 0} | at)().values


def kept(folder):
    files = [path for path in Path(folder).glob("code/*/**/*") if path.is_file()]
    return sorted("/".join(path.relative_to(folder).parts[2:]) for path in files)


def test_a_study_file_travels(pass_on, extend):
    whole = extend("study.toml", None, repetitions=3)
    run_here("study.toml", out="out")
    folder = pass_on()
    files = ["late.py", "mine.py", "parts/__init__.py", "parts/constants.py", "study.toml"]
    assert kept(folder) == files
    assert replay(folder, dataset="b")["cost"] == whole.cost.sel(dataset="b", repetition=0)

    extended = extend(folder, folder, repetitions=3)
    assert extended.cost.equals(whole.cost)
    assert RunFolder(folder).manifest.definition.asked == ["accuracy", "cost"]
    np.testing.assert_allclose(fansbench.score(folder, ["mine:hits"]).hits, 15 * whole.accuracy)
    assert fansbench.fit(folder, dataset="a").estimator_.n_neighbors == 3
    assert kept(folder) == files


def test_a_script_travels_and_is_not_run_again(project, pass_on, extend, monkeypatch, cli):
    monkeypatch.chdir(project)
    monkeypatch.syspath_prepend(project)
    Path("my-study.py").write_text(SCRIPT)
    runpy.run_path("my-study.py", run_name="__main__")
    folder = pass_on()
    assert {"my-study.py", "parts/constants.py"} <= set(kept(folder))
    before = fansbench.load(folder)
    assert replay(folder, fold=1)["hits"] == before.hits.sel(repetition=0, fold=1)
    assert extend(folder, None).hits.equals(before.hits)
    assert extend(folder, folder, repetitions=3).hits.notnull().all()
    assert cli("fit", folder, "--out=model.pickle").exit_code == 0
    model = pickle.loads(Path("model.pickle").read_bytes()).estimator_
    assert (model.n_neighbors, model.p) == (3, 1)
    assert not Path("ran").exists()


def test_objects_are_made_again(pass_on, extend):
    columns = ColumnTransformer([("log", FunctionTransformer(np.log1p), ["x0", "x1"])])
    search = RandomizedSearchCV(
        make_pipeline(
            columns, SelectKBest(chi2, k=1), LogisticRegression(class_weight={"True": 2})
        ),
        {"logisticregression__C": stats.loguniform(0.1, 10), "selectkbest__k": np.arange(1, 3)},
        n_iter=1,
        cv=2,
        scoring=make_scorer(fbeta_score, beta=2, pos_label="True"),
    )
    study = Study(
        "data/a.csv",
        methods={"search": search, "scaled": "logistic"},
        metrics={"f": partial(fbeta_score, beta=0.5)},
        grid={"scenario": {"raw": {"scaled__standardscaler": StandardScaler(with_std=False)}}},
        cv=RepeatedStratifiedKFold(n_splits=2, n_repeats=1),
    )
    before = run_here(study, out="out")
    assert before.f.notnull().all()
    again = extend(pass_on(), None)
    assert again[["f", "log_loss"]].equals(before[["f", "log_loss"]])


def test_what_cannot_be_kept_is_named(extend):
    scaler = StandardScaler().set_output(transform="pandas")
    with_state = make_pipeline(scaler, LogisticRegression())
    local = make_pipeline(FunctionTransformer(lambda X: X), LogisticRegression())
    methods = {"state": with_state, "local": local, "knn": "knn"}
    run_here(Study("data/a.csv", methods=methods, repetitions=1), out="out")
    for label in ("state", "local"):
        with pytest.raises(InputError, match=f"'{label}' was a Python object.*Run the script"):
            replay("out", classifier=label)
    assert extend("out", "out", methods=["knn"], repetitions=2).accuracy.notnull().all()


def test_each_session_keeps_its_own_version_of_a_module(pass_on, extend):
    first = run_here("study.toml", out="out")
    Path("mine.py").write_text(MINE.format(extra=10))
    with pytest.raises(InputError, match="the code of fit changed"):
        run_here("study.toml", out="out")
    with pytest.warns(UserWarning, match="mine.py differs from the copy"):
        assert replay("out", dataset="a")["log_loss"] == first.log_loss[0, 0, 0]
    Path("second.toml").write_text(STUDY.replace("{ mine", "{ edited"))
    second = run_here("second.toml", out="out")

    folder = pass_on()
    assert {"study.toml", "second.toml"} < set(kept(folder))
    again = extend(folder, "again").log_loss
    assert again.sel(classifier=["mine"]).equals(first.log_loss)
    assert again.sel(classifier=["edited"]).equals(second.log_loss)
    forget_modules()
    assert fansbench.fit("again", "mine", dataset="a").estimator_.n_neighbors == 3
    assert fansbench.fit("again", "edited", dataset="a").estimator_.n_neighbors == 13


def test_a_namesake_is_not_imported_in_place_of_the_kept_module(project, extend, monkeypatch):
    before = run_here("study.toml", out="out")
    Path("late.py").write_text("WEIGHT = 100")
    monkeypatch.syspath_prepend(project)
    forget_modules()
    with pytest.warns(UserWarning, match="late.py differs from the copy"):
        after = extend("out", "out", repetitions=3)
    np.testing.assert_allclose(after.cost, 3 * (1 - after.accuracy))
    assert after.seconds.sel(repetition=[0, 1]).equals(before.seconds)


def test_a_file_that_no_longer_holds_the_running_code_is_named(project, monkeypatch):
    monkeypatch.syspath_prepend(project)
    from mine import Model

    Path("mine.py").write_text(MINE.format(extra=10))
    with pytest.warns(UserWarning, match="mine.py was edited after it was imported"):
        run_here(Study("data/a.csv", methods=[Model()], repetitions=1), out="out")


def test_a_merged_folder_travels_and_reading_runs_no_code(pass_on, extend):
    mine = run_here("study.toml", out="runs/mine")
    extend("study.toml", "runs/knn", methods=["knn"])
    forget_modules()
    fansbench.merge(["runs/knn", "runs/mine"], "out")
    fansbench.load("out")
    assert not sys.modules.keys() & MODULES
    assert replay(pass_on(), classifier="mine", dataset="a")["cost"] == mine.cost[0, 0, 0]


@pytest.mark.filterwarnings("ignore:.*failed")
def test_no_path_of_the_author_is_stored(project, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(project))  # so the data is far from the folder
    Path("data/c.csv").write_text("unreadable")
    text = STUDY.replace("data/", f"{project}/data/").replace(" }", ', bad = "mine:Broken" }')
    Path("study.toml").write_text(text)
    out = tmp_path / "out"
    with pytest.warns(UserWarning, match="Skipped"):
        results = run_here("study.toml", out=out, results_file=True)
    assert "author" not in str(results.attrs)
    for path in filter(Path.is_file, out.rglob("*")):
        assert b"author" not in path.read_bytes(), path
    assert 'data = "data/*.csv"' in next(out.glob("code/*/study.toml")).read_text()

    # The author's machine still finds the data, and a referee's says where it belongs.
    moved = out.rename(tmp_path / "moved")
    at = {"classifier": "mine", "dataset": "a"}
    expected = results.log_loss.sel(at)[0]
    assert replay(moved, **at)["log_loss"] == expected
    shutil.rmtree(tmp_path / "cache")
    with pytest.raises(InputError, match=f"expects the file {moved / 'data' / 'a.csv'}"):
        replay(moved, **at)
    shutil.copytree("data", moved / "data")
    assert replay(moved, **at)["log_loss"] == expected


def test_a_released_folder_finds_its_files_where_they_were(project, monkeypatch):
    results = run_here("study.toml", out="out")
    stored = json.loads(Path("out/run.json").read_text())
    del stored["crc"]
    stored["study"]["data"]["a"]["written"]["path"] = str(project / "data/a.csv")
    stored["study"]["methods"]["mine"]["folder"] = str(project)
    stored["study"]["metrics"]["cost"]["folder"] = str(project)
    Path("out/run.json").write_text(json.dumps(stored))
    shutil.rmtree("out/code")
    monkeypatch.chdir("parts")
    assert replay("../out", dataset="a")["cost"] == results.cost[0, 0, 0]


def test_packages_are_recorded_and_named(tmp_path, monkeypatch, capsys):
    site = tmp_path / "site"
    (site / "the_rival-1.5.dist-info").mkdir(parents=True)
    metadata = site / "the_rival-1.5.dist-info" / "METADATA"
    metadata.write_text("Name: the-rival\nVersion: 1.5\n")
    metadata.with_name("RECORD").write_text("rival.py,,\n")
    (site / "rival.py").write_text("def same(X): return X\n")
    monkeypatch.syspath_prepend(site)
    late = "def hits(y, guess):\n    import joblib\n    return 1.0"
    Path("late.py").write_text(f"import click\n{late}")
    import rival

    nested = make_pipeline(FunctionTransformer(rival.same), LogisticRegression())
    methods = {"nested": nested, "knn": "knn"}
    study = partial(Study, "data/a.csv", methods=methods, metrics=["accuracy", "late:hits"])
    results = run_here(study(repetitions=1), out="out")
    assert kept("out") == ["late.py"]
    versions = json.loads(results.attrs["versions"])
    assert (versions["the-rival"], versions["joblib"]) == ("1.5", version("joblib"))
    assert "click" not in versions

    metadata.write_text("Name: the-rival\nVersion: 2.0\n")
    replay("out", classifier="nested")
    assert "The run had the-rival 1.5, and this is 2.0." in capsys.readouterr().err
    with pytest.warns(UserWarning, match="several versions: the-rival 1.5, 2.0"):
        results = run_here(study(repetitions=2), out="out")
    software = partial(_software, results, RunFolder("out").manifest.definition, data=[""])
    assert "the-rival 1.5 or 2.0" in software(["nested"])
    assert "the-rival" not in software(["knn"])
    results = run_here(study(repetitions=2), out="out", redo="nested")
    assert json.loads(results.attrs["versions"])["the-rival"] == "2.0"
