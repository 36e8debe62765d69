"""The score of `majority` is known in every run, and is what scikit-learn's dummy gets."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from in_process import run_here
from sklearn.dummy import DummyClassifier
from sklearn.metrics import log_loss
from sklearn.model_selection import LeaveOneOut, ShuffleSplit
from sklearn.naive_bayes import GaussianNB

import fansbench
from fansbench.analysis.majority import failed_share, with_failures_filled, with_majority
from fansbench.analysis.stats.scores import scores_of
from fansbench.store.results.majority import majority_scores, training_counts, with_majority_scores

pytestmark = pytest.mark.filterwarnings("ignore:.*(unsteady results|id column)")

STANDARD = ["accuracy", "balanced_accuracy", "log_loss"]
METHODS = {"bayes": GaussianNB(), "dummy": DummyClassifier()}


class Fragile(GaussianNB):
    """Fails unless it trains on the row whose first feature is 0."""

    def fit(self, X, y):
        if 0 not in X[:, 0]:
            raise ValueError("The first row is missing.")
        return super().fit(X, y)


def table(rng, n=24):
    y = np.where(rng.permutation(n) < n / 3, "ill", "well")
    return np.c_[np.arange(n), rng.normal(y == "ill")], y


def top_three(y_true, y_score):
    """Depends on the order of the rows where the scores tie."""
    return np.mean(y_true[np.argsort(-y_score, kind="stable")[:3]] == "ill")


def assert_is_dummy(ds, metrics):
    both = with_majority(ds)
    assert both.classifier.values.tolist() == [*ds.classifier.values, "majority"]
    for name in metrics:
        expected = ds[name].sel(classifier="dummy")
        assert expected.notnull().any()
        np.testing.assert_allclose(both[name].sel(classifier="majority"), expected, rtol=1e-12)


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    """A table with folds, and a function with a grid whose splits are not stratified."""
    folder = tmp_path_factory.mktemp("mixed")
    study = fansbench.Study(
        {"table": table(np.random.default_rng(0)), "drawn": table},
        methods=METHODS | {"fragile": Fragile()},
        grid={"n": [20, 30]},
        cv={"table": 3, "drawn": ShuffleSplit(2, test_size=0.4)},
        metrics=["f1", top_three],
        positive="ill",
        repetitions=2,
    )
    with pytest.warns(UserWarning, match="failed"):
        return run_here(study, out=folder, results_file=True), folder


def test_it_is_known_without_being_listed(mixed, tmp_path):
    ds, folder = mixed
    assert ds.classifier.values.tolist() == ["bayes", "dummy", "fragile"]
    assert not [name for name in ds.variables if "majority" in name]
    alone = tmp_path / "alone.nc"
    alone.write_bytes((folder / "results.nc").read_bytes())
    for results in (ds, fansbench.load(folder), fansbench.load(alone)):
        assert_is_dummy(results, [*STANDARD, "f1", "top_three"])
    both = with_majority(ds)
    assert both.seconds.sel(classifier="majority").isnull().all()
    assert with_majority(both) is both
    assert both.encoding == ds.encoding
    means = both.fans.summary("log_loss")["mean"]
    np.testing.assert_allclose(means["majority"], means["dummy"])


def test_a_selection_finds_its_own_scores(mixed):
    ds, _ = mixed
    assert_is_dummy(ds.sel(dataset="drawn", n=30, drop=True), STANDARD)
    assert_is_dummy(ds.sel(repetition=[1, 0], fold=1).transpose(), STANDARD)
    assert_is_dummy(ds[["log_loss"]].sel(dataset="drawn", n=20, repetition=1, fold=1), ["log_loss"])
    one = with_majority(ds.sel(classifier="fragile")).log_loss.sel(classifier="majority")
    np.testing.assert_allclose(one, ds.log_loss.sel(classifier="dummy"))
    for lost in (ds.sel(fold=1, drop=True), ds[["accuracy"]].mean("repetition", keep_attrs=True)):
        assert with_majority(lost) is lost


def test_a_further_metric_gets_its_score_too(mixed):
    _, folder = mixed
    added = fansbench.score(folder, {"brier": "neg_brier_score", "top": top_three})
    assert_is_dummy(added, ["brier", "top"])
    redone = fansbench.score(folder, {"brier": "average_precision"}, redo=True)
    assert_is_dummy(redone, ["brier"])
    assert_is_dummy(fansbench.load(folder), ["brier", "top", "f1"])


def test_runs_with_other_metrics_or_rows_still_join():
    def run(label, **options):
        study = fansbench.Study(table, methods={label: METHODS[label]}, repetitions=2, **options)
        return run_here(study, predictions=False)

    dummy = run("dummy", metrics=["roc_auc"])
    assert_is_dummy(xr.concat([dummy, run("bayes")], "classifier"), [*STANDARD, "roc_auc"])
    other_rows = xr.merge([dummy, run("bayes", seed=5)], compat="no_conflicts", join="outer")
    assert with_majority(other_rows) is other_rows


def test_a_metric_that_it_breaks_fails_no_cell():
    def precision(y_true, y_pred):
        return int(sum(y_true[y_pred == "ill"] == "ill")) / int(sum(y_pred == "ill"))

    methods = {"ill": DummyClassifier(strategy="constant", constant="ill")}
    ds = run_here(fansbench.Study(table, methods=methods, metrics=[precision], repetitions=1))
    assert with_majority(ds).precision.isnull().values.tolist() == [[False], [True]]


def test_leave_one_out_is_pooled_and_one_failure_spoils_the_pool():
    data = table(np.random.default_rng(0), n=12)
    methods = {"dummy": DummyClassifier(), "fragile": Fragile()}
    study = fansbench.Study(data, methods=methods, cv=LeaveOneOut(), metrics=["neg_brier_score"])
    with pytest.warns(UserWarning, match="failed"):
        ds = run_here(study)
    filled = with_failures_filled(ds, "neg_brier_score").neg_brier_score
    np.testing.assert_allclose(filled.sel(classifier="fragile"), -1 / 3 * 2 / 3)


def test_leave_one_out_does_not_turn_majority_upside_down():
    data = np.random.default_rng(0).normal(size=(12, 2)), np.arange(12) % 2
    study = fansbench.Study(data, methods=METHODS, cv=LeaveOneOut(), metrics=["roc_auc"])
    ds = run_here(study)
    assert (
        ds.roc_auc.sel(classifier="dummy").max() == ds.accuracy.sel(classifier="dummy").max() == 0
    )
    means = with_majority(ds).sel(classifier="majority")[[*STANDARD, "roc_auc"]].mean()
    assert means.to_dataarray().values == pytest.approx([0.5, 0.5, np.log(2), 0.5])
    against = with_majority(ds).fans.compare("bayes", "majority", metric="roc_auc").iloc[0]
    assert against.test == "corrected t over rows"


def test_failed_cells_take_its_score_or_else_the_worst(mixed):
    ds, _ = mixed
    fragile = ds.sel(classifier="fragile")
    failed = fragile.status == "failed"
    share = int(failed.sum()) / int((fragile.status != "skipped").sum())
    assert 0 < share < 1
    assert failed_share(ds).to_dict() == {"bayes": 0, "dummy": 0, "fragile": share}

    stand_ins = {
        "log_loss": ds.log_loss.sel(classifier="dummy"),
        "seconds": ds.seconds.max(["classifier", "repetition", "fold"]),
    }
    for metric, stand_in in stand_ins.items():
        filled = with_failures_filled(ds, metric)
        expected = fragile[metric].where(~failed, stand_in)
        np.testing.assert_allclose(filled[metric].sel(classifier="fragile"), expected)
        assert not (filled.status == "failed").any()
    assert failed.any()


def test_ranks_give_failed_cells_its_score_and_drop_nothing(mixed):
    ds = mixed[0].sel(n=20)
    filled = ds.log_loss.where(ds.status != "failed", ds.log_loss.sel(classifier="dummy"))
    scores = scores_of(ds, "log_loss", None)
    np.testing.assert_allclose(scores.values, filled.mean(["repetition", "fold"]).T)
    failed = (ds.status == "failed").any(["repetition", "fold"])
    assert scores.failed.values.tolist() == failed.T.values.tolist()
    (remark,) = scores.remarks
    assert "majority's score on those: table (fragile)" in remark


def test_a_failure_gives_no_score_to_a_method_that_lacks_the_metric(mixed):
    ds = mixed[0].sel(n=20)
    ds = ds.assign(log_loss=ds.log_loss.where(ds.classifier != "fragile"))
    assert list(scores_of(ds, "log_loss", None).values) == ["bayes", "dummy"]
    ds["status"] = ds.status.where(
        (ds.classifier != "fragile") | (ds.status == "skipped"), "failed"
    )
    always_failing = scores_of(ds, "log_loss", None).values
    np.testing.assert_allclose(always_failing["fragile"], always_failing["dummy"])


def test_a_dataset_knows_the_training_counts_and_takes_further_scores(mixed):
    ds = mixed[0].sel(dataset="table", n=20)
    assert np.sum(training_counts(ds).isel(repetition=0).values.tolist(), axis=0).tolist() == [
        16,
        32,
    ]
    scores = majority_scores(ds).rename(log_loss="seconds")[["seconds"]]
    both = with_majority(with_majority_scores(ds, scores)).sel(classifier="majority")
    np.testing.assert_array_equal(both.seconds, both.log_loss)


def test_it_is_derived_from_the_predictions_of_a_released_folder(tmp_path):
    released = Path(__file__).parent.parent / "released"
    folder = shutil.copytree(released / "format2/folds", tmp_path / "folds")
    rows = pd.read_csv(released / "format2/folds-predictions.csv")
    rows = rows.query("classifier == 'logistic' and dataset == 'patients'")
    expected = []
    for fold, tested in rows.groupby("fold"):
        y_train = rows["y_true"][rows["fold"] != fold]
        dummy = DummyClassifier().fit(y_train, y_train)
        expected.append(log_loss(tested["y_true"], dummy.predict_proba(tested)))

    with pytest.warns(UserWarning, match="An earlier fansbench"):
        loaded = with_majority(fansbench.load(folder)).sel(classifier="majority", repetition=0)
    np.testing.assert_allclose(loaded.log_loss.sel(dataset="patients"), expected)
    assert (loaded.roc_auc == 0.5).all()
    scored = with_majority(fansbench.score(folder, ["neg_log_loss"])).sel(classifier="majority")
    np.testing.assert_allclose(-scored.neg_log_loss.squeeze(), loaded.log_loss)

    without_predictions = fansbench.load(released / "built-in")
    assert with_majority(without_predictions) is without_predictions
