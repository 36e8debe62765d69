import copy
import gzip
import io
import json
import pickle
import re
import urllib.error
from importlib import resources
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import _openml, load_iris
from toys import blobs

import fansbench
from fansbench import DataFile, InputError, Study
from fansbench.data import shelf
from fansbench.data.readers import openml
from fansbench.execution.preflight import pack_design
from fansbench.execution.scheduling import supply
from fansbench.execution.worker import tables
from fansbench.study.loading import name_of
from fansbench.study.study import design_of


def write(path, seed=0, n=60):
    X, y = blobs(np.random.default_rng(seed), n=n)
    path.parent.mkdir(exist_ok=True, parents=True)
    pd.DataFrame(X).add_prefix("x").assign(kind=y).to_csv(path, index=False)
    return path


@pytest.fixture
def folder(tmp_path):
    for seed, name in enumerate(["b.csv", "A.v2.csv.gz", "c.txt", "more/b.csv"]):
        write(tmp_path / "data [new]" / name, seed)
    for name in ("README.md", "b.names", ".hidden"):
        (tmp_path / "data [new]" / name).write_text("Not data.")
    return tmp_path / "data [new]"


def labels(data, **options):
    return list(design_of(Study(data, methods=["knn"], **options)).sources)


def test_a_folder_a_glob_and_a_list_are_labelled_by_name(folder, monkeypatch):
    assert labels(folder) == labels(str(folder)) == ["A.v2", "b", "c"]
    assert labels([folder / "c.txt", DataFile(folder / "b.csv", drop=1)]) == ["c", "b"]
    monkeypatch.chdir(folder)
    assert labels("**/*.csv") == ["b", "more/b"]
    assert labels(["b.csv", write(folder / "b.txt"), "more"]) == ["b.csv", "b.txt", "more/b"]
    assert labels("c.*") == ["c"]
    given = (["."], ["*.csv"], ["b.csv", "more/b.csv"], ["A.v2.csv.gz"], ["OpenML:cc18"])
    assert list(map(name_of, given)) == [*["data [new]"] * 3, "A.v2", "openml-cc18"]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ("*.arff", "has no data file"),
        (["absent.csv", "b.names"], "No data set could be read"),
        (["b.csv", {"path": "b.csv", "drop": 1}], "listed twice"),
        ({"one": "more"}, "is a suite"),
        ({"path": ".", "test": "b.csv"}, "belongs to one data file"),
        ("openml:iris", "as openml:31"),
    ],
)
def test_a_suite_that_cannot_work_is_refused(folder, monkeypatch, data, message):
    monkeypatch.chdir(folder)
    with pytest.raises(InputError, match=message):
        labels(data)


def test_a_file_gets_the_same_numbers_alone_and_in_a_suite(folder, run, monkeypatch, client):
    monkeypatch.setattr(shelf, "_IN_MEMORY", 1)
    monkeypatch.setattr(supply, "_SPARE_BYTES", 0)
    options = {"methods": ["logistic"], "cv": 3, "repetitions": 2}
    suite = run(Study(DataFile(folder, max_rows=40), **options))
    for label, name in (("b", "b.csv"), ("c", "c.txt")):
        alone = run(Study(DataFile(folder / name, max_rows=40), **options))
        np.testing.assert_array_equal(suite.log_loss.sel(dataset=label), alone.log_loss)
    left = client.run_on_scheduler(lambda dask_scheduler: dask_scheduler.task_metadata)
    assert not any(each for key, each in left.items() if key.startswith("fansbench"))


def test_tables_travel_apart_from_the_study_which_still_copies(folder):
    write(folder / "large.csv", n=20_000)
    study = Study(folder, methods=["knn"], repetitions=1)
    assert len(pack_design(design_of(study))) < 20_000
    for twin in (copy.deepcopy(study), pickle.loads(pickle.dumps(study))):
        assert (twin.cell(dataset="b").X_test == study.cell(dataset="b").X_test).all()


def test_a_worker_keeps_only_its_latest_tables(monkeypatch):
    monkeypatch.setattr(tables, "_SPARE_BYTES", 1500)
    fetched = []
    held = tables.Tables(lambda label: fetched.append(label) or pickle.dumps(label * 1000))
    assert [held.get(label)[0] for label in "abacab"] == list("abacab")
    assert fetched == list("abcb")


def test_an_unreadable_file_is_skipped_and_joins_once_it_is_mended(folder, cli, scheduler):
    (folder / "bad.csv").write_text("x,kind\n")
    words = ["run", folder, "--methods=knn,logistic", "--cv=2", "--out=out", scheduler]
    with pytest.warns(UserWarning, match=r"Skipped .*bad\.csv: There are no rows"):
        done = cli(*words)
    assert (done.exit_code, "Skipped, as unreadable: bad." in done.stderr) == (1, True)
    assert (fansbench.load("out").status == "ok").sum() == 12
    assert "bad.csv" in cli("status", "out").stdout
    write(folder / "bad.csv", 9)
    assert cli(*words).exit_code == 0
    assert "Skipped" not in cli("status", "out").stdout
    assert "over 4 data sets" in cli("rank", "out").stdout
    at = ["--sel=classifier=logistic", "--sel=dataset=bad", "--sel=fold=1"]
    stored = fansbench.load("out").log_loss.loc["logistic", "bad", 0, 1].item()
    assert f"log_loss: {stored}\n" in cli("replay", "out", *at).stdout
    write(folder / "c.csv", 10)
    assert cli(*words).exit_code == 0
    assert re.search("over 5 data sets.* c and c.txt are one file", cli("rank", "out").stdout)


def test_a_file_too_small_for_the_folds_is_skipped(folder):
    write(folder / "tiny.csv", n=4)
    with pytest.warns(UserWarning, match="4 rows are too few for 5 folds"):
        assert "tiny" not in labels(folder, cv=5)


@pytest.fixture
def service(tmp_path, monkeypatch):
    """OpenML, as the replies that scikit-learn ships. It gives the addresses that were asked."""
    recorded, asked = Path(str(resources.files("sklearn.datasets") / "tests/data/openml")), []
    if not recorded.exists():
        pytest.skip("This scikit-learn has no recorded replies")

    class Reply(io.BytesIO):
        def info(self):
            return {}

    def answer(request):
        asked.append(request.full_url)
        kind, number = re.search(r"(\w+)/(\d+)(/[^/]*)?$", request.full_url).group(1, 2)
        name = {"data": "jd", "features": "jdf", "qualities": "jdq", "download": "dl"}[kind]
        for path in recorded.glob(f"*/*-v1-{name}-{number}.*.gz"):
            return Reply(gzip.decompress(path.read_bytes()))
        raise urllib.error.URLError("no route")

    monkeypatch.setattr(_openml, "urlopen", answer)
    monkeypatch.setattr(_openml.time, "sleep", lambda seconds: None)
    monkeypatch.setenv("SCIKIT_LEARN_DATA", str(tmp_path / "cache"))
    return asked


def test_openml_is_fetched_once_by_the_driver(service, cli, run):
    assert cli("fetch", "openml:61").stdout == "openml:61: 150 rows\n"
    requests = len(service)
    ds = run(Study("openml:61", methods=["knn"], cv=3))
    assert (len(service), ds.accuracy.mean() > 0.9) == (requests, True)
    assert json.loads(ds.study)["data"][""]["written"] == {"path": "openml:61"}
    X, y = DataFile("openml:61").read()
    assert (X.to_numpy() == load_iris().data).mean() > 0.99  # two of UCI's rows are not Fisher's
    assert y[0] == "Iris-setosa"


def test_openml_keeps_types_and_leaves_out_what_it_marks(service):
    X, _ = DataFile("openml:62").read()
    assert ("animal" in X, X["hair"].dtype, X["legs"].dtype) == (False, "category", float)
    X, y = DataFile("openml:40945").read()
    assert (set(y), X["age"].isna().sum(), X["sex"][0]) == ({"0", "1"}, 263, "female")
    assert DataFile("openml:292").read()[0].shape[1] == 14  # sparse
    with pytest.raises(InputError, match="no clear target"):
        DataFile("openml:40589").read()


@pytest.mark.filterwarnings("ignore:Skipped")
def test_a_failed_download_is_skipped(service, cli):
    assert len(set(openml.CC18)) == 72
    with pytest.warns(UserWarning, match="Skipped openml:6: Could not fetch it"):
        done = cli("fetch", "openml:cc18")
    assert (done.exit_code, done.stdout.partition(":")[0]) == (1, "kr-vs-kp")
