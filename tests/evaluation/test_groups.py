"""A study hands the training rows' groups to the methods that ask for them."""

import numpy as np
import pytest
import sklearn
from sklearn.ensemble import StackingClassifier
from sklearn.metrics import log_loss
from sklearn.model_selection import GridSearchCV
from sklearn.multiclass import OneVsOneClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from fansbench import BoostedFANSClassifier, Data, FANSClassifier, LassoLogisticClassifier, Study
from fansbench.evaluation.inner_folds import unreachable

rng = np.random.default_rng(0)
SUBJECTS = np.arange(180) // 6
X = rng.normal(size=(30, 4))[SUBJECTS] + 0.1 * rng.normal(size=(180, 4))
DATA = Data(X, SUBJECTS % 3, groups=SUBJECTS)
FANS = FANSClassifier(n_splits=1)


@pytest.mark.parametrize(
    "method",
    [
        FANS,
        BoostedFANSClassifier(max_pairs=0),
        make_pipeline(StandardScaler(), LassoLogisticClassifier()),
        GridSearchCV(make_pipeline(FANS), {"fansclassifier__n_splits": [1, 2]}, cv=2),
        OneVsOneClassifier(FANS),
    ],
)
def test_a_cell_equals_a_fit_with_its_groups(compute, method):
    def loss(model, X, y):
        if hasattr(model, "predict_proba"):
            return log_loss(y, model.predict_proba(X), labels=[0, 1, 2])
        return model.decision_function(X).std()

    study = Study(DATA, methods=[method], metrics=[loss], repetitions=1)
    X_train, y_train, X_test, y_test, model = cell = study.cell()
    without = loss(model.fit(X_train, y_train), X_test, y_test)
    with sklearn.config_context(enable_metadata_routing=True):
        model.fit(X_train, y_train, groups=cell.groups)
    values = compute(study)
    assert values["accuracy"] == model.score(X_test, y_test)
    assert values["loss"] == loss(model, X_test, y_test) != without
    if hasattr(model, "predict_proba"):
        assert values["log_loss"] == pytest.approx(values["loss"])


def test_a_subclass_that_takes_no_groups_gets_none(compute):
    class Mine(FANSClassifier):
        def fit(self, X, y):
            return super().fit(X, y)

    assert np.isfinite(compute(Study(DATA, methods=[Mine(n_splits=1)]))["log_loss"])


def test_the_run_is_told_where_groups_cannot_reach(compute):
    pytest.importorskip("imblearn")
    from imblearn.over_sampling import RandomOverSampler
    from imblearn.pipeline import make_pipeline

    for method in (
        make_pipeline(RandomOverSampler(), FANS),
        StackingClassifier([("a", FANS)], cv=2),
    ):
        assert unreachable("m", method) == ["FANSClassifier"]
        assert np.isfinite(compute(Study(DATA, methods=[method]))["log_loss"])
