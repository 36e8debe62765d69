import copy
import pickle

import numpy as np
import pandas as pd
import pytest
from toys import blobs

import fansbench
from fansbench import DataFile, InputError, Study
from fansbench.data.io import disk_tables
from fansbench.execution.running.preflight import pack_design
from fansbench.execution.scheduling import table_server as supply
from fansbench.execution.worker import table_cache as tables
from fansbench.study.files.loading import name_of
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
    assert labels(["b.csv", write(folder / "b.txt", 7), "more"]) == ["b.csv", "b.txt", "more/b"]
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
    monkeypatch.setattr(disk_tables, "_IN_MEMORY", 1)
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
    held = tables.TableCache(
        lambda label: fetched.append(label) or tables.FetchedTable(label, 1000)
    )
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
    assert set(fansbench.load("out").dataset.values) == {"A.v2", "b", "bad", "c.csv", "c.txt"}


def test_a_file_too_small_for_the_folds_is_skipped(folder):
    write(folder / "tiny.csv", n=4)
    with pytest.warns(UserWarning, match="4 rows are too few for 5 folds"):
        assert "tiny" not in labels(folder, cv=5)


def test_options_apply_to_the_files_that_have_the_column(folder):
    visits = pd.read_csv(folder / "b.csv").assign(
        patient_id=np.arange(60) // 3, site_id=[1, 2] * 30
    )
    visits[["patient_id", "site_id", "x0", "kind"]].to_csv(folder / "visits.csv", index=False)
    with pytest.raises(InputError, match=r"visits\.csv: 'patient_id', 'site_id': an id that"):
        labels(folder)
    data = DataFile(folder, groups="patient_id", keep="site_id", drop="x1")
    sources = design_of(Study(data, methods=["knn"], cv=3)).sources
    assert (sources["visits"].table.names, sources["visits"].table.count_units()) == (
        ["site_id", "x0"],
        20,
    )
    assert (sources["b"].table.groups, "x1" in sources["b"].table.names) == (None, False)
    assert "not grouped" in sources["b"].table.notes[0]
    with pytest.raises(InputError, match=r"Unknown column 'x00'\. Did you mean 'x0'"):
        labels(DataFile(folder, drop=["patient_id", "site_id", "x00"]))
