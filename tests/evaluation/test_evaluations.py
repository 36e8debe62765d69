import warnings

import numpy as np
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import Ridge
from sklearn.metrics import roc_auc_score
from sklearn.multiclass import OneVsOneClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.svm import SVC
from toys import blobs

from fansbench import Study


class Jittery(GaussianNB):
    def fit(self, X, y):
        return super().fit(X + np.random.normal(size=X.shape), y)


@pytest.mark.parametrize(
    "inner", [SVC(), GaussianNB(), RandomForestClassifier(3), Jittery(), Ridge()]
)
def test_one_vs_one_equals_its_serial_fit(run, inner):
    methods = {"pairs": OneVsOneClassifier(inner), "forest": "forest"}
    study = Study(
        blobs,
        methods=methods,
        grid={"classes": [2, 4], "n": 120, "forest__n_estimators": 1},
        repetitions=1,
        metrics=["roc_auc"],
    )
    ds = run(study)
    for classes in (2, 4):
        X_train, y_train, X_test, y, model = study.cell(classifier="pairs", classes=classes)
        np.random.seed(study.cell(classifier="forest", classes=classes).estimator.random_state)
        decisions = model.fit(X_train, y_train).decision_function(X_test)
        cell = ds.sel(classifier="pairs", classes=classes)
        assert cell.accuracy.item() == model.score(X_test, y)
        assert cell.roc_auc.item() == pytest.approx(
            roc_auc_score(y if classes == 2 else np.eye(4)[y], decisions), rel=1e-12
        )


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
