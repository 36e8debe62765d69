from inspect import signature

import numpy as np
import pytest
from sklearn.calibration import CalibratedClassifierCV
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import brier_score_loss, log_loss, roc_auc_score
from sklearn.model_selection import GridSearchCV, LeaveOneOut
from sklearn.multiclass import OneVsOneClassifier
from toys import blobs

import fansbench
from fansbench import AODEFANSClassifier, Data, InputError, LassoLogisticClassifier, Study

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

X, COMMON = blobs(np.random.default_rng(0), n=40)
Y = np.array(["b", "d"], "U3")[COMMON]
Y[:3] = "a", "c", "c"


def test_every_method_and_metric_copes(run, tmp_path):
    methods = {name: name for name in ("PLR", "AODE-FANS2", "logistic", "svm", "knn")}
    metrics = ["roc_auc", "neg_log_loss", "f1_macro"]
    if "labels" in signature(brier_score_loss).parameters:  # older ones take two classes alone
        metrics.append("neg_brier_score")
    study = Study((X, Y), methods=methods, cv=3, metrics=metrics)
    with pytest.warns(UserWarning, match="warned") as caught:
        ds = run(study, out=tmp_path)
    said = " ".join(str(each.message) for each in caught)
    assert "5 cell(s) warned: The test rows have a class that the training rows lack" in said
    assert (ds.status == "ok").all()
    assert ds[metrics].drop_sel(classifier="svm").to_array().notnull().all()

    rows = fansbench.load_predictions(tmp_path, classifier="logistic")
    fold = rows.loc[rows["y_true"] == "a", "fold"].item()
    cell = study.cell(classifier="logistic", fold=fold)
    chances = cell.estimator.fit(cell.X_train, cell.y_train).predict_proba(cell.X_test)
    chances = np.c_[np.zeros(len(chances)), chances]
    np.testing.assert_allclose(rows.loc[rows["fold"] == fold, list("abcd")], chances)
    found, present = ds.sel(classifier="logistic", fold=fold), np.unique(cell.y_test)
    areas = [roc_auc_score(cell.y_test == k, chances[:, "abcd".index(k)]) for k in present]
    assert found.roc_auc.item() == pytest.approx(np.mean(areas))
    expected = log_loss(cell.y_test, chances, labels=list("abcd"))
    assert found.neg_log_loss.item() == pytest.approx(-expected)


class Broken(LogisticRegression):
    def fit(self, X, y):
        raise NameError("a slip of the pen")


@pytest.mark.parametrize("rare_rows", [1, 2, 3])
@pytest.mark.parametrize(
    "method", [Broken(), OneVsOneClassifier(Broken()), GridSearchCV(Broken(), {"C": [1, 2]}, cv=2)]
)
def test_a_fit_that_raises_fails_whatever_the_classes(compute, method, rare_rows):
    study = Study((X, np.arange(40) < rare_rows), methods=[method], cv=2)
    for fold in range(2):
        with pytest.raises((NameError, ValueError), match=r"a slip of the pen|only one class"):
            compute(study, fold=fold)


def test_a_method_that_refuses_a_rare_class_is_not_fitted_without_it(compute):
    with pytest.raises(ValueError, match="less than 3 examples"):
        compute(Study((X, Y), methods=[CalibratedClassifierCV(LogisticRegression(), cv=3)]))


def test_boosting_takes_a_class_of_one_row_among_many(compute):
    many, y = blobs(np.random.default_rng(0), n=14_000)  # where it would stop early
    y[0] = 2
    methods = {"boosting": {"estimator": "boosting", "max_iter": 2}}
    assert compute(Study((many, y), methods=methods))["accuracy"] > 0.7


def test_a_metric_that_needs_every_class_spoils_no_other(compute):
    values = compute(Study((X, Y), methods=["logistic"], metrics=["average_precision"]))
    assert (np.isnan(values["average_precision"]), values["accuracy"] > 0.5) == (True, True)


@pytest.mark.parametrize("kind", [AODEFANSClassifier, LassoLogisticClassifier])
def test_a_class_of_one_row_is_told_by_its_share(kind):
    model = kind(random_state=0).fit(X, np.arange(40) == 7)
    np.testing.assert_allclose(model.predict_proba(X)[:, 1], 1 / 40, rtol=1e-5)


def test_training_rows_of_one_class_go_to_the_method(compute):
    study = Study((X[:12], np.arange(12) == 0), methods=["knn", "logistic"], cv=LeaveOneOut())
    assert compute(study, classifier="knn", fold=0)["accuracy"] == 0
    with pytest.raises(ValueError, match="at least 2 classes"):
        compute(study, classifier="logistic", fold=0)


@pytest.mark.parametrize("stratify", [True, False])
def test_only_the_hold_out_keeps_them_in_training(stratify):
    options = {"methods": ["knn"], "stratify": stratify}
    study = Study((X, Y), **options)
    assert {k for r in range(20) for k in study.cell(repetition=r).y_test} == {"b", "d"}
    study = Study((X, Y), cv=2, **options)
    assert sorted(k for fold in range(2) for k in study.cell(fold=fold).y_test) == sorted(Y)


def test_a_test_set_may_have_a_rare_class_of_its_own_but_no_other_spelling(compute):
    data = Data(X[1:], Y[1:], test=(X, Y))
    assert compute(Study(data, methods=["logistic"]))["log_loss"] > -np.log(1e-15) / 40
    with pytest.raises(InputError, match="training data lacks: b"):
        Study(Data(X[1:], np.char.upper(Y[1:]), test=(X[Y == "b"], Y[Y == "b"])))


def test_the_transformer_cannot_cross_fit_a_class_of_one_row():
    with pytest.raises(ValueError, match="1 sample: a"):
        fansbench.DensityRatioTransformer().fit(X, Y)
