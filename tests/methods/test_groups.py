"""A study hands the training rows' groups to the methods that ask for them."""

import numpy as np
import pytest
import sklearn
from sklearn.compose import make_column_transformer
from sklearn.ensemble import StackingClassifier
from sklearn.metrics import log_loss
from sklearn.model_selection import GridSearchCV
from sklearn.multiclass import OneVsOneClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler, TargetEncoder

from fansbench import BoostedFANSClassifier, Data, FANSClassifier, LassoLogisticClassifier, Study
from fansbench.methods.preparation.inner_folds import parts_without_groups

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
        StackingClassifier([("a", FANS)], cv=2),
        make_pipeline(
            make_column_transformer((TargetEncoder(), [0]), remainder="passthrough"), FANS
        ),
        GridSearchCV(
            Pipeline([("m", GaussianNB())]), {"m": [FANSClassifier(1, random_state=0)]}, cv=2
        ),
    ],
)
def test_a_cell_equals_a_fit_with_its_groups(compute, method):
    def loss(model, X, y):
        if hasattr(model, "predict_proba"):
            return log_loss(y, model.predict_proba(X), labels=[0, 1, 2])
        return model.decision_function(X).std()

    study = Study(DATA, methods=[method], metrics=[loss], repetitions=1)
    X_train, y_train, X_test, y_test, model = cell = study.cell()
    plain = Study((X, DATA.y), methods=[method], repetitions=1).cell().estimator
    without = loss(plain.fit(X_train, y_train), X_test, y_test)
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

    method = make_pipeline(RandomOverSampler(), FANS)
    assert parts_without_groups("m", method) == ["FANSClassifier"]
    assert np.isfinite(compute(Study(DATA, methods=[method]))["log_loss"])


@pytest.mark.parametrize("is_piped", [False, True])
def test_a_search_keeps_the_candidates_that_take_no_groups(compute, is_piped):
    search = GridSearchCV(
        Pipeline([("m", FANS)]), {"m": [FANS, GaussianNB()]}, cv=2, error_score="raise"
    )
    study = Study(DATA, methods=[make_pipeline(search) if is_piped else search])
    assert study.cell(repetition=0).groups is not None
    assert np.isfinite(compute(study)["log_loss"])


def test_a_search_can_tune_the_final_estimator_of_a_stack(compute):
    stack = StackingClassifier([("a", FANS)], GaussianNB(), cv=2)
    search = GridSearchCV(stack, {"final_estimator__var_smoothing": [1]}, cv=2, error_score="raise")
    assert np.isfinite(compute(Study(DATA, methods=[search]))["log_loss"])
