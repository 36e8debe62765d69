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
from fansbench.execution import rebuilt
from fansbench.execution.replay import prepare
from fansbench.execution.running import runner
from fansbench.execution.running.continuation import continue_folder
from fansbench.resume.compare import fingerprint_difference
from fansbench.resume.fingerprint import fingerprint
from fansbench.resume.kept_study import keep_design
from fansbench.store import data_paths
from fansbench.store.folder import RunFolder
from fansbench.study.files.loading import Changes, load_study
from fansbench.study.files.scripts import take_from_script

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


FROM_ENVIRONMENT = """
import os
from sklearn.neighbors import KNeighborsClassifier
SIZE = int(os.environ.get("SIZE", 1))
def method(): return KNeighborsClassifier(SIZE)
def metric(y, guess): return SIZE * float((y != guess).mean())
def data(rng): return rng.random((40 + SIZE, 2)), [0, 1] * 20 + [0] * SIZE
"""


@pytest.mark.parametrize(
    ("subject", "keys"),
    [
        ("method 'method'", 'data = "data/a.csv"\nmethods = ["rival:method"]'),
        ("metric 'metric'", 'data = "data/a.csv"\nmethods = ["knn"]\nmetrics = ["rival:metric"]'),
        ("data", 'data = { function = "rival:data" }\nmethods = ["knn"]'),
    ],
)
def test_code_that_comes_out_otherwise_is_refused(subject, keys, pass_on, monkeypatch, capsys):
    Path("rival.py").write_text(FROM_ENVIRONMENT)
    Path("study.toml").write_text(f"repetitions = 1\n{keys}")
    monkeypatch.setenv("SIZE", "9")
    run_here("study.toml", out="out")
    folder = pass_on()
    monkeypatch.delenv("SIZE")
    change = f"The {subject} has changed since the run"
    for out, redo in ("again", []), (folder, ["data"]):
        with pytest.raises(InputError, match=f"cannot make its study again.*{change}"):
            run_here(folder, out=out, redo=redo)
    with pytest.raises(InputError, match=change):
        fansbench.fit(folder)
    replay(folder)
    assert change in capsys.readouterr().err

    # Other versions may have other default parameters, but explain no change in the user's code.
    monkeypatch.setattr(rebuilt, "version", lambda name: "99")
    is_in_parameters = subject.startswith("method")
    expected = pytest.warns if is_in_parameters else pytest.raises
    with expected(UserWarning if is_in_parameters else InputError, match=change):
        run_here(folder, out="again")


def test_a_merged_method_never_gets_the_other_author_s_module(extend):
    source = "from sklearn.neighbors import KNeighborsClassifier as K\nclass {}(K):\n"
    source += "    def fit(self, X, y):\n        import late\n"
    source += "        self.n_neighbors = late.WEIGHT\n        return super().fit(X, y)\n"
    for module, name, weight in ("mine", "Ours", 3), ("rival", "Theirs", 15):
        Path(f"{module}.py").write_text(source.format(name))
        Path("late.py").write_text(f"WEIGHT = {weight}")
        extend("data/a.csv", name, methods=[f"{module}:{name}"], repetitions=1)
        forget_modules()
    merged = fansbench.merge(["Ours", "Theirs"], "out")
    Path("late.py").unlink()
    with pytest.raises(InputError, match=r"'Theirs' has changed.*the module late"):
        run_here("out", out="again")
    for name in ("Ours", "Theirs"):
        again = extend("out", "again", methods=[name])
        assert again.log_loss.equals(merged.log_loss.sel(classifier=[name]))


def test_another_table_is_named_when_all_is_computed_anew(extend):
    extend("data/a.csv", "out", methods=["knn"], repetitions=1)
    extend("out", "other-options", seed=1, cv=2)
    shutil.copy("data/b.csv", "data/a.csv")
    with pytest.warns(UserWarning, match="The data has changed since the run"):
        run_here("out", out="again")


def test_an_unchanged_module_finds_the_files_beside_it(project, extend, monkeypatch):
    Path("size.txt").write_text("3")
    Path("late.py").write_text(
        "import pathlib\nWEIGHT = int(pathlib.Path(__file__).with_name('size.txt').read_text())"
    )
    before = run_here("study.toml", out="out")
    forget_modules()
    monkeypatch.chdir(project.parent)
    folder = project / "out"
    assert replay(folder, dataset="a")["cost"] == before.cost[0, 0, 0]
    after = extend(folder, folder, repetitions=3)
    np.testing.assert_allclose(after.cost, 3 * (1 - after.accuracy))
    assert len(list(folder.glob("code/*"))) == 1


@pytest.mark.filterwarnings("ignore:.*failed")
def test_a_failed_cell_is_replayed_with_the_mended_module(extend):
    extend("data/a.csv", "out", methods=["mine:Broken", "knn"], repetitions=1)
    with pytest.raises(FileNotFoundError):
        replay("out", classifier="Broken")
    Path("mine.py").write_text(MINE.format(extra=0).replace('open(__file__ + ".absent")', "1 / 0"))
    with pytest.warns(UserWarning, match="mine.py as edited"), pytest.raises(ZeroDivisionError):
        replay("out", classifier="Broken")


def test_only_what_a_definition_needs_is_taken_from_a_script(project):
    Path("script.py").write_text(
        "import logging\nlog = logging.getLogger(__name__)\nsize = 3\nresults = {}\n"
        "results[size] = 1 / 0\ndef given(): return log.name, size\n"
    )
    assert take_from_script(project, "script.py", "given")() == ("__main__", 3)


def test_a_run_says_which_code_it_copies(project):
    design = load_study("study.toml")
    manifest = continue_folder(design, None, {}, False, None).manifest
    (notice,) = keep_design(design, project / "out").write(manifest)
    assert notice.endswith("late.py, mine.py, parts/__init__.py, parts/constants.py.")
    assert keep_design(design, project / "out").write(manifest) == []


def test_score_says_which_code_it_copies(project, capsys):
    run_here(Study("data/a.csv", methods=["naive-bayes"], repetitions=1), out="out")
    fansbench.score("out", ["mine:hits"])
    assert "which you pass on with the folder: " in capsys.readouterr().err


def test_a_scorer_is_the_same_in_all_versions(project):
    def described(beta, **attributes):
        scorer = make_scorer(fbeta_score, beta=beta)
        vars(scorer).pop("_deprecation_msg", None)
        vars(scorer).update(attributes)
        return fingerprint(RandomizedSearchCV(LogisticRegression(), {}, scoring=scorer), project)

    of_1_6 = described(2, _deprecation_msg=None)
    assert not fingerprint_difference(of_1_6, described(2))
    assert fingerprint_difference(of_1_6, described(3))
    # A released folder has the state's digest alone, and resumes under its own version.
    assert of_1_6.parameters["scoring"]["state"] == "96862ad4a06a"
    assert not fingerprint_difference(of_1_6._replace(portable=""), of_1_6)
