import json
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import xarray as xr
from distributed import Client
from toys import blobs, write_study

import fansbench
from fansbench.analysis.stats.statistics import data_entries

FOLDER = Path(__file__).parents[1] / "released/built-in"


def test_a_data_file_from_run_to_replay(cli, scheduler, tmp_path):
    X, y = blobs(np.random.default_rng(0), n=90, classes=3)
    np.savetxt("my data.csv", np.c_[y, X], delimiter=";", header="Kind;a;b;c", comments="")
    done = cli("run", "my data.csv", "--target=kind", "--drop=4", "--repetitions=3", scheduler)
    assert done.exit_code == 0
    assert "90 rows, 2 features, target 'Kind'" in done.stderr
    shown = cli("show", "results/my data").stdout
    assert done.stdout == f"{shown}\nResults: results/my data/results.nc\n"
    assert "corrected t over rows" in cli("compare", "results/my data", "oaode-fans", "plr").stdout
    assert "15 of 15 cells are ok" in cli("status", "results/my data").stdout
    stored = fansbench.load("results/my data").log_loss.sel(classifier="FANS2", repetition=2).item()
    replayed = cli("replay", "results/my data", "--sel=classifier=fans2", "--sel=repetition=2")
    assert f"log_loss: {stored}\n" in replayed.stdout


def test_a_default_client_is_not_asked_for_locks(scheduler, tmp_path):
    with Client(scheduler.partition("=")[2]) as client:
        ds = fansbench.run(write_study(tmp_path, 2), out=tmp_path, client=client, progress=False)
        assert not client.run_on_scheduler(
            lambda dask_scheduler: dict(dask_scheduler.extensions["semaphores"].max_leases)
        )
        assert fansbench.load(tmp_path / "results.nc").equals(ds)


def test_the_template_study_runs(cli, scheduler, tmp_path):
    (tmp_path / "s.toml").write_text(cli("template", "study").stdout)
    narrow = ["--repetitions=1", "--grid=rho=0.5", "--grid=L=1", "--grid=forest__max_depth=2,None"]
    narrow += ["--grid=n=30", "--grid=p=10"]
    assert cli("run", "s.toml", *narrow, scheduler).exit_code == 0
    at = {"classifier": "forest", "forest__max_depth": "None"}
    replayed = cli("replay", "results/s", *(f"--sel={k}={v}" for k, v in at.items())).stdout
    assert f"roc_auc: {fansbench.load('results/s').roc_auc.sel(at).item()}\n" in replayed


@pytest.mark.filterwarnings("ignore:.*bad luck")
def test_a_failed_cell_exits_with_1_and_replays_in_this_process(cli, scheduler, tmp_path):
    assert cli("run", write_study(tmp_path, 6, fault="raise", every=3), scheduler).exit_code == 1
    assert "in misbehave" in cli("status", "results/study").stdout
    failed = (fansbench.load("results/study").status == "failed").values.argmax()
    with pytest.raises(ArithmeticError, match="bad luck"):
        cli("replay", "results/study", f"--sel=repetition={failed}")


def test_a_run_says_what_methods_and_metrics_get(cli, scheduler):
    table, more = FOLDER.parent / "table.csv", ["--metric=recall,f1", "--positive=0"]
    words = ["run", table, "--methods=knn,forest,boosting", "--repetitions=1", *more]
    for said in (cli(*words, "--dry-run").stdout, cli(*words, scheduler).stderr):
        assert [found[::-1] for found in re.findall(r'for (.*): .*input="(\w+)"', said)] == [
            ("raw", "boosting"),
            ("gaps", "forest"),
            ("encoded", "knn"),
        ]
        assert "positive class of table.csv is 0 for: recall, f1" in said
    stored = fansbench.load("results/table").sel(classifier="boosting")
    assert json.loads(stored.study)["methods"]["boosting"]["inputs"][""]["form"] == "raw"
    replayed = cli("replay", "results/table", "--sel=classifier=boosting").stdout
    assert f"log_loss: {stored.log_loss.item()}\nrecall: {stored.recall.item()}\n" in replayed


def test_show_selects(cli):
    words = [
        "--sel=rho=0",
        "--sel=classifier=plr",
        "--sel=L=2,1",
        "--metric=log_loss",
        "--format=csv",
    ]
    lines = cli("show", FOLDER, *words).stdout.splitlines()
    assert [line.split(",")[:3] for line in lines] == [
        ["classifier", "rho", "L"],
        ["PLR", "0.0", "2"],
        ["PLR", "0.0", "1"],
    ]


def test_show_selects_by_a_scenarios_parameters(cli, monkeypatch):
    values = np.arange(6).reshape(1, 3, 2) / 10
    labels = {"classifier": ["a"], "scenario": ["small", "wide", "long"]}
    labels |= {"size": ("scenario", [50, 50, 500]), "rho": ("scenario", [0, 0.5, np.nan])}
    ds = xr.Dataset({"accuracy": (["classifier", "scenario", "repetition"], values)}, labels)
    monkeypatch.setattr("fansbench.cli.reading.load", lambda path: ds)

    def shown(*selection):
        lines = cli("show", "r.nc", "--format=csv", *selection).stdout.splitlines()
        return [line.split(",")[1] for line in lines[1:]]

    assert shown("--sel=size=50") == ["small", "wide"]
    assert shown("--sel=size=500,50") == ["long", "small", "wide"]
    assert shown("--sel=size=50", "--sel=rho=0") == ["small"]


def test_show_puts_several_metrics_in_one_table(cli):
    expected = fansbench.load(FOLDER).fans.table("csv", metric=["accuracy", "log_loss"])
    printed = cli("show", FOLDER, "--metric=accuracy,log_loss", "--format=csv").stdout
    assert printed == f"{expected}\n"


def test_list(cli):
    listed = cli("list").stdout
    assert all(name in listed for name in ("segment", "example5", "naive-bayes", "htcondor"))


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["run", "binry"], "Did you mean 'binary'?"),
        (["run", "absent.csv"], "no file absent.csv"),
        (["run", "binary", "--grid", "rho"], "NAME=VALUE"),
        (["run", "binary", "--methods", "FANZ"], "Did you mean 'FANS'?"),
        (["run", "binary", "--redo", "forest"], "Unknown method, data set or metric"),
        (["run", "binary", "--positive", "3"], "Valid: 1, 2"),
        (["run", "multiclass", "--metric", "f1"], "cannot score the 4 classes"),
        (["run", "binary", "--target", "y"], "only for a study of one data file"),
        (["run", "binary", "--workers", "0"], "workers must be"),
        (["run", "binary", "--jobs", "2"], "need a cluster profile"),
        (["run", "binary", "--time-limit", "soon"], "must be a duration"),
        (["run", "binary", "--repetitions", "1000000"], "the limit is"),
        (["show", "."], "not a run folder"),
        (["show", FOLDER, "--sel", "rho=0.7"], "Valid: 0.0, 0.5"),
        (["show", FOLDER, "--metric", "acuracy"], "Did you mean 'accuracy'?"),
        (["compare", FOLDER, "PLR", "forest"], "Unknown method"),
        (["replay", FOLDER, "--sel", "classifier=PLR"], "also give: rho, repetition"),
        (["reproduce", "--paper", "fan2016"], "Did you mean 'fans2016'?"),
        (["template", "slrum"], "Did you mean 'slurm'?"),
    ],
)
def test_bad_input_exits_with_2_and_leaves_nothing(cli, tmp_path, words, message):
    done = cli(*words)
    assert (done.exit_code, done.stdout, list(tmp_path.iterdir())) == (2, "", [])
    assert message in done.stderr


@pytest.mark.slow
@pytest.mark.parametrize("words", [["--help"], ["show", FOLDER], ["show", FOLDER / "results.nc"]])
def test_quick_commands_load_no_heavy_package(words):
    command = [sys.executable, "-X", "importtime", "-m", "fansbench", *words]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stderr.splitlines()
    loaded = {line.rpartition("|")[2].strip() for line in lines}
    assert ("numpy" in loaded) == (words != ["--help"])
    assert not loaded & {"numba", "distributed", "sklearn"}


@pytest.mark.slow
@pytest.mark.parametrize("imports", ["fansbench, xarray", "xarray, fansbench"])
def test_the_accessor_is_there_in_either_order_of_imports(imports):
    script = f"import {imports}, sys; print(xarray.load_dataset(sys.argv[1]).fans.table())"
    command = [sys.executable, "-W", "error::UserWarning", "-c", script, FOLDER / "results.nc"]
    printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert printed == fansbench.load(FOLDER).fans.table() + "\n"


def test_folds_groups_searches_and_scoring_from_the_command_line(cli, scheduler):
    X, y = blobs(np.random.default_rng(0), n=90)
    rows, header = np.c_[X, y, np.arange(90) // 6], {"header": "a,b,c,kind,who", "comments": ""}
    for name, part in (("a.csv", rows[:60]), ("b.csv", rows[60:])):
        np.savetxt(name, part, "%g", ",", **header)
    common = ["a.csv", "--groups=who", "--methods=logistic,knn-tuned", scheduler]
    assert cli("run", *common, "--cv=3", "--out=cv").exit_code == 0
    assert "corrected t over groups" in cli("compare", "cv", "logistic", "knn-tuned").stdout
    assert cli("show", "cv", "--chosen", "--format=csv").stdout.count("\nknn-tuned,0,") == 3
    assert "Mean (95% interval) of f1" in cli("score", "cv", "f1", "--positive=0").stdout
    stored = fansbench.load("cv").f1.loc["knn-tuned", 0, 2].item()
    replayed = cli("replay", "cv", "--sel=classifier=knn-tuned", "--sel=fold=2").stdout
    assert f"f1: {stored}\n" in replayed

    Path("own.py").write_text("def worst(y, p):\n    return abs(y - p).max()\n")
    assert cli("run", *common, "--test=b.csv", "--metric=own:worst", "--out=fixed").exit_code == 0
    compared = cli("compare", "fixed", "logistic", "knn-tuned", "--metric=own:worst").stdout
    assert "paired t over groups" in compared
    assert "needs the function behind worst" in cli("show", "fixed", "--metric=worst").stdout
    assert "(t over groups)" in cli("show", "fixed", "--metric=own:worst").stdout
    assert "worst" in cli("show", "fixed", "--metric=accuracy,worst=own:worst").stdout
    assert cli("report", "fixed", "--metric=own:worst", "--lower-is-better").exit_code == 0
    assert "over groups" in Path(cli("report", "fixed").stdout.strip()).read_text()
    assert "cannot have cv too" in cli("run", *common, "--test=b.csv", "--cv=3").stderr


def test_until_se_ends_a_run_early(cli, scheduler):
    words = ["binary", "--methods=Bayes", "--grid=n=20", "--until-se=0.1"]
    assert cli("run", *words, scheduler).exit_code == 0
    assert "Finished.\n90 of 90 cells are ok" in cli("status", "results/binary").stdout


def test_keep_and_the_order_of_dates_reach_the_file(cli, scheduler):
    rows = [f"{i // 2},0{1 + i % 9}/0{1 + i % 4}/2020,{i % 2}" for i in range(60)]
    Path("a.csv").write_text("\n".join(["patient_id,seen,kind", *rows]))
    words = ["a.csv", "--keep=patient_id", "--date-order=mdy", "--methods=knn", "--cv=2"]
    assert cli("run", *words, "--out=out", scheduler).exit_code == 0
    written = data_entries(fansbench.load("out"))[""].written
    assert (written["keep"], written["date_order"]) == (["patient_id"], "mdy")


def test_each_file_of_a_suite_takes_the_groups_that_it_has(cli):
    def write(name, header):
        rows = [f"{i // 2},{i // 4},{i % 7 + len(header)},{i % 2}" for i in range(60)]
        Path(name).write_text("\n".join([header, *rows]))

    write("a.csv", "patient_id,m,n,kind")
    write("b.csv", "m,Subject,n,kind")
    words = ["a.csv", "b.csv", "--groups=patient_id", "--groups=subject", "--cv=3", "--dry-run"]
    assert cli("run", *words, "--methods=knn").exit_code == 0
    write("b.csv", "patient_id,Subject,n,kind")
    assert "The groups are one column" in cli("run", *words, "--methods=knn").stderr


def test_a_grid_name_in_the_wrong_place_gets_a_hint(cli, tmp_path):
    assert "write --grid budget=" in cli("run", "binary", "--budget", "3").stderr
    (tmp_path / "s.toml").write_text('data = "binary"\nbudget = 3\n')
    assert "put it under [grid]" in cli("fit", "s.toml").stderr
