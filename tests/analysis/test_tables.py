"""What tables and commands print: the metric, the interval, majority, losses and failures."""

import io
import pickle
import re

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from in_process import run_here
from sklearn.dummy import DummyClassifier
from toys import Centroids, blobs

import fansbench
from fansbench import InputError, Study

LOSS = "neg_brier_score"


def rare(seed):
    """Data with one event in ten rows."""
    y = np.arange(200) % 10 == 0
    return np.random.default_rng(seed).normal(size=(200, 2)) + 1.5 * y[:, None], y.astype(int)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    out = tmp_path_factory.mktemp("rare")
    methods = {"logistic": "logistic", "never": DummyClassifier(strategy="most_frequent")}
    study = Study(rare(0), methods=methods, metrics=["roc_auc", LOSS], cv=5, repetitions=2)
    run_here(study, results_file=True, out=out)
    return out


@pytest.fixture(scope="module")
def ds(folder):
    return fansbench.load(folder)


def last_row(markdown):
    return [cell.strip() for cell in markdown.splitlines()[-1].strip("|").split("|")]


def read_csv(text):
    return pd.read_csv(io.StringIO(text))


def typed_in(scores):
    values = np.array(list(scores.values()))
    labels = {"classifier": list(scores), "dataset": [f"d{i}" for i in range(values.shape[1])]}
    return xr.Dataset({"accuracy": (["classifier", "dataset"], values)}, labels)


def test_answers_are_about_the_primary_and_say_so(ds):
    frames = [ds.fans.summary(), ds.fans.interval(), ds.fans.best()]
    for frame in frames:
        assert frame.columns.name == "roc_auc"
        np.testing.assert_allclose(frame["mean"], ds.roc_auc.mean(["repetition", "fold"]))
    assert ds.fans.compare("logistic", "never").columns.name == "roc_auc"
    assert ds.fans.summary("accuracy").columns.name == "accuracy"


def test_show_prints_every_metric_that_was_asked_for(cli, folder):
    def metrics(*words):
        return re.findall(r"^Mean .*?of (\w+)", cli("show", *words).stdout, re.MULTILINE)

    assert metrics(folder) == metrics(folder / "results.nc") == ["roc_auc", "brier_score"]
    assert metrics(folder, "--metric=accuracy") == ["accuracy"]


def test_csv_has_one_metric_and_the_studys_methods(cli, folder, ds):
    rows = read_csv(cli("show", folder, "--format=csv").stdout)
    assert list(rows) == [
        "classifier",
        "mean",
        "sd",
        "se",
        "median",
        "n",
        "low",
        "high",
        "method",
        "metric",
    ]
    assert rows["classifier"].tolist() == ["logistic", "never"]
    assert set(rows["metric"]) == {"roc_auc"}
    np.testing.assert_allclose(rows["low"], ds.fans.interval()["low"])
    rows = read_csv(ds.fans.table("csv", metric=LOSS, spread="sd"))
    assert list(rows) == ["classifier", "mean", "sd", "se", "median", "n"]
    np.testing.assert_allclose(rows["mean"], ds[LOSS].mean(["repetition", "fold"]))


def test_a_fixed_table_shows_the_interval_and_majority(ds):
    mean, low, high, _ = ds.fans.interval().loc["logistic"]
    first, _, majority = last_row(ds.fans.table("markdown"))
    assert (first, majority) == (f"{mean:.3f} ({low:.3f}, {high:.3f})", "0.500")
    assert last_row(ds.fans.table("markdown", metric="accuracy"))[2] == "90.0"
    for spread in ("sd", "se"):
        text = ds.fans.table(spread=spread)
        assert f"{mean:.3f} ({ds.fans.summary()[spread].iloc[0]:.3f})" in text
        assert "is not the uncertainty on new data" in text
    assert ds.fans.table(metric="seconds").startswith("Mean (sd)")


def test_a_loss_has_its_own_sign_and_name(ds):
    mean, low, high, _ = ds.fans.interval(LOSS).loc["logistic"]
    text = ds.fans.table("markdown", metric=LOSS, journal=True)
    assert "neg" not in text
    assert last_row(text)[0] == f"**{-mean:.3f}** ({-high:.3f}, {-low:.3f})"
    assert last_row(text)[2] == f"{0.1 * 0.9:.3f}"

    figure = ds.fans.plot(metric=LOSS)
    points, _, (bars,) = figure.axes[0].containers[0]
    np.testing.assert_allclose(np.array(points.get_ydata(), float), -mean)
    np.testing.assert_allclose(bars.get_segments()[0][:, 1], [-high, -low])
    assert figure.get_supylabel() == "mean brier_score\n(95% interval on new data)"

    stored = ds.fans.compare("logistic", "never", metric=LOSS).iloc[0]
    shown = last_row(ds.fans.table("markdown", metric=LOSS, compare=("logistic", "never")))
    assert shown[:3] == [f"{-stored[name]:.4f}" for name in ("difference", "high", "low")]


def test_a_users_metric_that_begins_with_neg_is_no_loss():
    ds = typed_in({"a": [0.9]}).rename(accuracy="neg_predictive_value")
    assert last_row(ds.fans.table("markdown", journal=True)) == ["0.900"]


def test_nothing_is_best_that_fails_to_beat_majority():
    ds = typed_in({"a": [0.95, 0.8, 0.9], "b": [0.92, 0.7, 0.8], "majority": [0.9, 0.9, 0.9]})
    assert re.findall(r"\*\*(.*?)\*\*", ds.fans.table("markdown", journal=True)) == ["95.0"]


def test_too_few_groups_for_an_interval_still_give_a_table():
    data = fansbench.Data(*blobs(np.random.default_rng(0), n=40), groups=np.arange(40) // 20)
    ds = run_here(Study(data, methods=["naive-bayes"], cv=2), predictions=True)
    with pytest.raises(InputError, match="groups") as refusal:
        ds.fans.table(spread="interval")
    text = ds.fans.table("markdown")
    assert str(refusal.value).rstrip(".") in text.replace("\\", "")
    assert last_row(text)[0] == f"{100 * ds.accuracy.mean():.1f}"


def test_failed_cells_are_counted_and_marked():
    data = {name: blobs(np.random.default_rng(seed)) for seed, name in enumerate("xy")}
    methods = {"bad": Centroids(fault="raise"), "good": Centroids()}
    with pytest.warns(UserWarning, match="bad luck"):
        ds = run_here(Study(data, methods=methods, cv=2))
    assert "Failed cells: 100% of bad" in ds.fans.table()
    assert read_csv(ds.fans.table("csv"))["failed"].tolist() == [1, 1, 0, 0]
    with pytest.warns(UserWarning, match="bad"):
        *_, x, y, ranks = ds.fans.table("markdown", journal=True).splitlines()
    assert [last_row(row)[1] for row in (x, y, ranks)] == ["- ‡", "- ‡", "2.00"]


def test_failing_on_a_hard_split_makes_no_method_the_best():
    dimensions = ["classifier", "repetition"]
    scores = (dimensions, [[0.95, np.nan], [0.9, 0.6], [0.5, 0.3]])
    status = (dimensions, [["ok", "failed"], ["ok", "ok"], ["ok", "ok"]])
    ds = xr.Dataset({"accuracy": scores, "status": status}, {"classifier": ["a", "b", "c"]})
    ds = ds.assign_coords(repetition=[0, 1])
    text = ds.fans.table("markdown", journal=True, spread=None)
    assert last_row(text) == ["95.0 †", "**75.0**", "40.0"]


def test_the_pairs_of_a_baseline_are_adjusted_among_themselves():
    steps = np.arange(1, 8) / 100
    ds = typed_in({"a": 0.5 + steps, "b": 0.5 + 2 * steps, "c": 0.5 + 3 * steps})
    rows = read_csv(ds.fans.table("csv", of="pairs", baseline="B"))
    assert rows[["classifier", "rival", "wins"]].values.tolist() == [["b", "a", 7], ["b", "c", 0]]
    np.testing.assert_allclose(rows["p_holm"], 2 * 2 / 2**7)


def test_a_wide_table_continues_in_blocks():
    methods = [f"method-number-{i:02}" for i in range(15)]
    ds = typed_in({method: [i / 100, 0.5] for i, method in enumerate(methods)})
    _, *blocks = ds.fans.table(journal=True).split("\n\n")
    assert max(len(line) for block in blocks for line in block.splitlines()) <= 100
    assert [name for block in blocks for name in re.findall(r"method\S+", block)] == methods
    assert all("\nd0 " in block for block in blocks)
    lines = ds.sel(dataset="d0").fans.table(journal=True).splitlines()
    assert lines[-1].split() == [methods[-1], "*14.0"]


def test_a_notebook_gets_a_table_in_which_names_stay_text():
    text = typed_in({"<b>&": [0.9], "b": [0.8]}).fans.table(journal=True)
    assert isinstance(text, str)
    assert "<th>&lt;b&gt;&amp;</th>" in text._repr_html_()
    assert "<td><b>90.0</b></td><td>80.0</td>" in text._repr_html_()
    assert pickle.loads(pickle.dumps(text)) == text


@pytest.mark.parametrize("kind", ["best", "thresholds", "calibration"])
def test_further_tables_hold_what_their_methods_give(cli, folder, ds, kind):
    expected = getattr(ds.fans, kind)().reset_index().rename_axis(columns=None)
    rows = read_csv(cli("show", folder, f"--{kind}", "--format=csv").stdout)
    pd.testing.assert_frame_equal(rows[list(expected)], expected, check_dtype=False)
    assert "logistic" in ds.fans.table("latex", of=kind)


def test_a_margin_from_the_command_line(cli, folder):
    words = ["compare", folder, "logistic", "never", "--metric=accuracy", "--format=markdown"]
    assert last_row(cli(*words, "--margin=0.5").stdout)[-1] == "yes"
    assert last_row(cli(*words, "--margin=0.001").stdout)[-1] == "not shown"
    for margin in (-0.01, 1):
        refused = cli(*words, f"--margin={margin}")
        assert (refused.exit_code, "margin" in refused.stderr) == (2, True)


def test_majority_can_be_named_though_the_study_did_not_run_it(ds):
    difference = ds.fans.compare("logistic", "majority")["difference"].item()
    assert difference == pytest.approx(ds.roc_auc[0].mean().item() - 0.5)
    assert "than majority" in ds.fans.table(baseline="majority")


def test_many_slow_intervals_wait_to_be_asked_for(ds, monkeypatch):
    monkeypatch.setattr("fansbench.analysis.tables.spreads._MOST_SLOW_INTERVALS", 1)
    assert ds.fans.table().startswith("Mean (95% interval)")
    text = ds.fans.table("markdown", metric=LOSS)
    assert "--spread interval" in text
    assert last_row(text)[0] == f"{-ds[LOSS][0].mean():.3f}"
    assert ds.fans.table(metric=LOSS, spread="interval").startswith("Mean (95% interval)")


def test_a_primary_of_unknown_direction_is_printed_with_no_best():
    ds = typed_in({"a": [0.9], "b": [0.8]}).rename(accuracy="mine")
    assert last_row(ds.fans.table("markdown", journal=True)) == ["0.900", "0.800"]
