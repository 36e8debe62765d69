import warnings

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import Ridge
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.multiclass import OneVsOneClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.svm import SVC
from toys import blobs

from fansbench import Study
from fansbench.execution.worker.compiling import kernels_of
from fansbench.methods.evaluation.choice import evaluation_for
from fansbench.resume.define import define
from fansbench.store.definition import BOOSTED_KERNELS, FANS_KERNELS
from fansbench.study.study import design_of


class Jittery(GaussianNB):
    def fit(self, X, y):
        return super().fit(X + np.random.normal(size=X.shape), y)


@pytest.mark.parametrize(
    "inner", [SVC(), GaussianNB(), RandomForestClassifier(3), Jittery(), Ridge()]
)
def test_one_vs_one_equals_its_serial_fit(compute, inner):
    methods = {"pairs": OneVsOneClassifier(inner), "forest": "forest"}
    study = Study(
        blobs,
        methods=methods,
        grid={"classes": [2, 4], "n": 120, "forest__n_estimators": 1},
        repetitions=1,
        metrics=["roc_auc"],
    )
    for classes in (2, 4):
        X_train, y_train, X_test, y, model = study.cell(classifier="pairs", classes=classes)
        np.random.seed(study.cell(classifier="forest", classes=classes).estimator.random_state)
        decisions = model.fit(X_train, y_train).decision_function(X_test)
        values = compute(study, classifier="pairs", classes=classes)
        assert values["accuracy"] == model.score(X_test, y)
        assert values["roc_auc"] == pytest.approx(
            roc_auc_score(y if classes == 2 else np.eye(4)[y], decisions), rel=1e-12
        )


def test_boosted_fans_gets_the_raw_table_and_a_part_for_each_pair(compute):
    X, y = blobs(np.random.default_rng(0), n=120, classes=4)
    X = pd.DataFrame({"x": np.where(X[:, 1] > 1, np.nan, X[:, 0]), "text": np.array([*"abac"])[y]})
    X["z"] = np.random.default_rng(1).normal(size=120)
    grid, metrics = {"BoostedFANS__max_pairs": [0, 1]}, ["neg_log_loss"]
    study = Study((X, y), methods=["boostedfans"], grid=grid, repetitions=1, metrics=metrics)
    X_train, y_train, X_test, y_test, model = study.cell(BoostedFANS__max_pairs=1)
    assert X_train.x.hasnans
    assert X_train.text.dtype == X.text.dtype
    assert evaluation_for(model).count_parts(model, 4) == 6
    expected = log_loss(y_test, model.fit(X_train, y_train).predict_proba(X_test))
    values = compute(study, BoostedFANS__max_pairs=1)
    assert values["log_loss"] == pytest.approx(expected, rel=1e-12)


@pytest.mark.parametrize(
    ("method", "kernels"), [("BoostedFANS", {BOOSTED_KERNELS}), ("FANS", {FANS_KERNELS})]
)
def test_only_the_kernels_in_use_are_compiled(method, kernels):
    methods = define(design_of(Study(blobs, methods=[method, "knn"]))).methods
    assert kernels_of(each.fingerprint for each in methods.values()) == kernels


@pytest.mark.parametrize(
    "spoil", [lambda p: 100 * p, lambda p: p / 2, np.log, lambda p: p * np.nan, lambda p: 3 * p - 1]
)
def test_what_is_no_probability_fails_the_cell(compute, spoil):
    class Spoilt(GaussianNB):
        def predict_proba(self, X):
            return spoil(super().predict_proba(X))

    with pytest.raises(ValueError, match="numbers from 0 to 1 that add up to 1"):
        compute(Study(blobs, methods=[Spoilt()]))


def test_columns_follow_classes_in_any_order(compute):
    class Reversed(GaussianNB):
        def fit(self, X, y):
            super().fit(X, -y).classes_ *= -1
            return self

    study = Study(
        blobs,
        methods=[Reversed(), GaussianNB()],
        metrics={"ap": "average_precision", "own": lambda y, p: p[y == 1].mean()},
    )
    reversed_, plain = (
        compute(study, classifier=each) | {"seconds": 0} for each in ("Reversed", "GaussianNB")
    )
    assert reversed_ == pytest.approx(plain, nan_ok=True)


def test_decisions_by_pair_are_not_taken_for_classes(compute):
    methods = {shape: SVC(decision_function_shape=shape) for shape in ("ovo", "ovr")}
    study = Study(blobs, methods=methods, grid={"classes": [3]}, metrics=["roc_auc"])
    assert (
        compute(study, classifier="ovo")["roc_auc"] == compute(study, classifier="ovr")["roc_auc"]
    )


def test_a_warning_belongs_to_the_cells_that_raised_it(run, tmp_path):
    def draw(rng):
        warnings.warn("of the data", stacklevel=1)
        return blobs(rng)

    def sure(y, p):
        if p.std() > 0.3:
            warnings.warn("of one cell", stacklevel=1)
        return p.std()

    for metrics in ([sure], [sure, "f1"]):  # the second run replaces each record
        with pytest.warns(UserWarning, match="warned") as caught:
            ds = run(Study(draw, repetitions=4, grid={"L": [1]}, metrics=metrics), out=tmp_path)
        told = {str(each.message) for each in caught}
        assert "20 cell(s) warned: UserWarning: of the data" in told
        assert f"{int((ds.sure > 0.3).sum())} cell(s) warned: UserWarning: of one cell" in told
