"""One metric leads, tunes and stops."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.metrics import f1_score, log_loss, make_scorer, roc_auc_score
from sklearn.model_selection import GridSearchCV, LeaveOneOut
from sklearn.naive_bayes import GaussianNB

import fansbench
from fansbench import InputError, Study
from fansbench.analysis.primary import asked_metrics, primary_of
from fansbench.execution.replay import prepare
from fansbench.execution.running.preflight import describe_primary
from fansbench.store.folder import RunFolder
from fansbench.store.migrate import migrate_study
from fansbench.study.files.loading import Changes, load_study
from fansbench.study.study import design_of
from tests.in_process import run_here

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")  # the tables are small


def table(*counts):
    y = np.repeat(np.arange(len(counts)), counts)
    return np.random.default_rng(0).normal(size=(len(y), 2)) + y[:, None], y


def drawn(rng, rare=10):
    y = np.repeat([0, 1], [100 - rare, rare])
    return rng.normal(size=(100, 2)) + y[:, None], y


def mistakes(y_true, y_pred):
    return np.sum(y_true != y_pred)


def of_model(estimator, X, y):
    return {"width": X.shape[1]}


class LabelsOnly(ClassifierMixin, BaseEstimator):
    def fit(self, X, y):
        self.classes_ = np.unique(y)
        return self

    def predict(self, X):
        return (X[:, 0] > 0.5).astype(int)


EVEN = table(50, 50)
RARE = table(85, 15)


def study(data=RARE, methods="naive-bayes", repetitions=1, **options):
    return Study(data, methods=methods, repetitions=repetitions, **options)


def small_search(**options):
    """Tune as knn-tuned does, over a space that takes less time."""
    space = {"kneighborsclassifier__n_neighbors": [1, 5, 25]}
    return {"estimator": "knn-tuned", "param_grid": space, **options}


@pytest.mark.parametrize(
    ("data", "options", "expected"),
    [
        (table(80, 20), {}, "accuracy"),
        (table(81, 19), {}, "roc_auc"),
        (table(82, 9, 9), {}, "roc_auc"),
        ({"a": RARE, "b": EVEN}, {}, "accuracy"),
        ({"a": RARE, "b": EVEN, "c": table(90, 10)}, {}, "roc_auc"),
        (drawn, {"grid": {"rare": [50, 10, 5]}}, "roc_auc"),
        (drawn, {"grid": {"rare": [5, 30, 50]}}, "accuracy"),
        (RARE, {"metrics": ["accuracy", "f1"]}, "accuracy"),
        (EVEN, {"metrics": [log_loss, "f1"]}, "log_loss"),
        (EVEN, {"metrics": [of_model, "seconds", mistakes]}, "mistakes"),
        (RARE, {"metrics": [of_model]}, "roc_auc"),
        (EVEN, {"metrics": ["f1"], "primary": "Balanced_Accuracy"}, "balanced_accuracy"),
        (EVEN, {"metrics": {"f": "f1", "auc": "roc_auc"}, "primary": "roc_auc"}, "auc"),
        (EVEN, {"metrics": {"f": "f1", "Mine": mistakes}, "primary": "Mine"}, "Mine"),
        (EVEN, {"primary": mistakes}, "mistakes"),
    ],
)
def test_which_metric_is_primary(data, options, expected):
    design = design_of(study(data, **options))
    assert design.primary.name == expected
    said = list(describe_primary(design))
    assert len(said) == ("primary" not in options)
    assert all(line.startswith(f"The primary metric is {expected}, since") for line in said)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"primary": "roc_acu"}, "primary metric 'roc_acu'.*roc_auc"),
        ({"primary": ["f1"]}, "one metric"),
        ({"primary": "seconds"}, "must be a score"),
        ({"primary": "selection"}, "one number"),
        ({"primary": mistakes, "metrics": {"mistakes": "f1"}}, "both called"),
        ({"primary": mistakes, "methods": "knn-tuned"}, "higher is better"),
        ({"primary": "log_loss", "methods": "svm-tuned"}, "no probabilities"),
        ({"primary": "neg_brier_score", "methods": "svm-tuned"}, "no probabilities"),
        (
            {"primary": "tabarena_error", "methods": "svm-tuned", "data": table(20, 20, 20)},
            "no probabilities",
        ),
    ],
)
def test_a_primary_that_cannot_work_is_refused(options, message):
    with pytest.raises(InputError, match=message):
        run_here(study(**options))


def test_flags_add_to_a_study_file(tmp_path):
    path = tmp_path / "study.toml"
    path.write_text('data = "binary"\nmetrics = ["f1"]')
    assert load_study(path, Changes(metrics=["recall"])).primary.name == "f1"
    assert list(load_study(path, Changes(primary="recall")).metrics) == ["f1", "recall"]
    path.write_text('data = "binary"\nprimary = "log_loss"')
    assert load_study(path, Changes(metrics=["recall"])).primary.name == "log_loss"


def test_results_know_their_metrics(tmp_path):
    asked = study(metrics=["log_loss", of_model, "f1"], primary="recall")
    run_here(asked, out=tmp_path, results_file=True)
    ds = fansbench.load(tmp_path / "results.nc").sel(classifier="naive-bayes")
    assert asked_metrics(ds) == ["recall", "log_loss", "f1", "width"]
    assert primary_of(ds[["f1", "accuracy"]]) == "f1"
    assert primary_of(xr.Dataset({"f1": 0.5, "accuracy": 0.5})) == "accuracy"


def test_majority_takes_any_table_and_the_default_auc_is_computed():
    X = pd.DataFrame({"word": ["a", None] * 50, "day": pd.Timestamp(0), "x": np.nan})
    ds = run_here(study((X, ["no"] * 88 + ["yes"] * 12), "majority"))
    assert asked_metrics(ds) == ["roc_auc"]
    assert ds.roc_auc.item() == 0.5
    assert ds.log_loss.item() == pytest.approx(-0.88 * np.log(0.88) - 0.12 * np.log(0.12))


def test_tabarena_error_is_a_loss_on_any_number_of_classes():
    suite = study({"two": RARE, "three": table(20, 20, 20)}, metrics=["tabarena_error"])
    errors = run_here(suite).tabarena_error
    for name in ("two", "three"):
        X_train, y_train, X_test, y_test, model = suite.cell(dataset=name)
        p = model.fit(X_train, y_train).predict_proba(X_test)
        expected = 1 - roc_auc_score(y_test, p[:, 1]) if name == "two" else log_loss(y_test, p)
        assert errors.sel(dataset=name).item() == pytest.approx(expected)
    assert design_of(suite).primary.metric.higher_is_better is False


LOSS = make_scorer(mistakes, greater_is_better=False)
SMALL_SVM = {"estimator": "svm-tuned", "param_grid": {"svc__gamma": [0.1, 10]}}


@pytest.mark.parametrize(
    ("method", "options", "scoring", "offset"),
    [
        (SMALL_SVM, {}, "roc_auc", 0),
        (small_search(), {"primary": "tabarena_error"}, "roc_auc", -1),
        (small_search(), {"primary": "f1", "positive": 0}, make_scorer(f1_score, pos_label=0), 0),
        (small_search(), {"metrics": [LOSS]}, LOSS, 0),
    ],
)
def test_tuned_methods_score_candidates_as_scikit_learn_does(method, options, scoring, offset):
    X, y, _, _, search = study(methods={"tuned": method}, **options).cell()
    expected = clone(search).set_params(scoring=scoring).fit(X, y).cv_results_["mean_test_score"]
    assert search.fit(X, y).cv_results_["mean_test_score"] == pytest.approx(expected + offset)


def test_a_search_keeps_a_scoring_of_its_own():
    methods = {"own": GridSearchCV(GaussianNB(), {}), "set": small_search(scoring="recall")}
    searches = study(methods=methods | {"swept": "knn-tuned"}, grid={"swept__scoring": ["f1"]})
    scorings = [searches.cell(classifier=label).estimator.scoring for label in (*methods, "swept")]
    assert scorings == [None, "recall", "f1"]
    assert study(EVEN, "knn-tuned").cell().estimator.scoring is None


def test_the_inner_folds_that_have_a_tiny_class_decide():
    X, y = table(30, 2)
    search = study(methods={"tuned": small_search()}).cell().estimator
    with pytest.warns(UserWarning, match="inner fold lacks a class"):
        found = search.fit(X, y).cv_results_["mean_test_score"]
    plain = clone(search).set_params(scoring="roc_auc", error_score=np.nan).fit(X, y)
    by_fold = [plain.cv_results_[f"split{fold}_test_score"] for fold in range(3)]
    assert found[:2] == pytest.approx(np.nansum(by_fold, axis=0)[:2] / 3)
    assert np.isnan(found[2])  # it has more neighbours than rows


def test_a_folder_holds_cells_tuned_for_one_metric(tmp_path):
    methods = {"tuned": small_search()}
    run_here(study(methods=methods), out=tmp_path)
    for other in (methods, {"other": small_search()}):
        with pytest.raises(InputError, match=r'tuned for roc_auc.*primary="roc_auc".*--redo tuned'):
            run_here(study(methods=other, primary="f1"), out=tmp_path)
    run_here(study(methods=methods, primary="f1"), out=tmp_path, redo="tuned")
    with pytest.raises(InputError, match=r"method 'tuned' has changed.*positive class was 1"):
        run_here(study(methods=methods, primary="f1", positive=0), out=tmp_path)


def test_editing_the_metric_outdates_what_was_tuned_for_it(tmp_path):
    def weighted(weight):
        scorer = make_scorer(lambda y, predicted: weight * np.mean(y == predicted))
        return study(methods={"tuned": small_search()}, metrics={"mine": scorer})

    run_here(weighted(1), out=tmp_path)
    with pytest.raises(InputError, match="method 'tuned' has changed"):
        run_here(weighted(2), out=tmp_path, redo="mine")


def test_released_results_lead_with_their_first_metric():
    path = Path(__file__).parents[1] / "released/format2/folds/run.json"
    stored = json.loads(path.read_text())["study"]
    assert migrate_study(stored, [])["primary"] == next(iter(stored["metrics"]))
    method = next(iter(stored["methods"].values())) | {"written": {"estimator": "SVM_tuned"}}
    plain = migrate_study(stored | {"metrics": {}, "methods": {"svm": method}}, [])
    assert plain["primary"] == plain["methods"]["svm"]["tuned_for"] == "accuracy"


def test_a_replay_tunes_as_its_cell_did(tmp_path):
    options = {"grid": {"n": [30], "p": [12]}, "primary": "neg_brier_score"}
    ds = run_here(study("binary", {"tuned": small_search()}, **options), out=tmp_path)
    assert prepare(RunFolder(tmp_path), {})().values["log_loss"] == ds.log_loss.item()


def test_another_primary_needs_no_new_fit(tmp_path):
    before = run_here(study(primary="accuracy"), out=tmp_path)
    run_here(study(primary="f1"), out=tmp_path)
    after = fansbench.load(tmp_path)
    assert primary_of(after) == "f1"
    assert after.wall_seconds.item() == before.wall_seconds.item()


def test_more_data_does_not_flip_a_default(tmp_path):
    run_here(study({"a": RARE}), out=tmp_path)
    wider = study({"a": RARE, "b": EVEN, "c": table(40, 40)})
    assert primary_of(run_here(wider, out=tmp_path)) == "roc_auc"
    assert primary_of(run_here(wider, out=tmp_path, redo="naive-bayes")) == "accuracy"


def first_stop(values, target):
    """Count the repetitions after which the standard error of their means is small enough."""
    means = pd.DataFrame(values.values.reshape(values.sizes["repetition"], -1)).mean(axis=1)
    return next(n for n in range(10, len(means)) if means[:n].sem() <= target)


@pytest.mark.parametrize(
    ("options", "target"),
    [
        ({"primary": "log_loss", "methods": ["naive-bayes", LabelsOnly()]}, 0.02),
        ({"data": table(20, 2), "cv": 3}, 0.1),  # one fold lacks a class
        ({"data": table(3, 3), "cv": LeaveOneOut(), "primary": "balanced_accuracy"}, 0.01),
    ],
)
def test_until_se_watches_the_primary(options, target, tmp_path):
    ds = run_here(study(repetitions=30, **options), until_se=target, out=tmp_path)
    finished = ds.status.sel(classifier="naive-bayes") == "ok"
    values = ds[primary_of(ds)].sel(classifier="naive-bayes")
    assert finished.sum("repetition").max() == first_stop(values, target)
    assert len(list(RunFolder(tmp_path).records())) < ds.status.size
    run_here(study(repetitions=1, **options | {"primary": "accuracy"}), out=tmp_path)
    assert fansbench.load(tmp_path).status.equals(ds.status)
