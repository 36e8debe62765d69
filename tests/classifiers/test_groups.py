import datetime

import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn
from scipy.special import expit
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.metadata_routing import get_routing_for_object

from fansbench import (
    AODEFANSClassifier,
    BoostedFANSClassifier,
    DensityRatioTransformer,
    FANSClassifier,
    InputError,
    LassoLogisticClassifier,
)
from fansbench.classifiers.base import checked_parameters
from fansbench.classifiers.boosted.problem import BoostingProblem
from fansbench.classifiers.common.splitting import assign_groups, max_folds
from fansbench.classifiers.joint import predict_pair

CLASSIFIERS = {
    "PLR": LassoLogisticClassifier(random_state=0),
    "FANS": FANSClassifier(3, random_state=0),
    "AODE-FANS": AODEFANSClassifier(3, random_state=0),
    "BoostedFANS": BoostedFANSClassifier(random_state=0),
}
ESTIMATORS = {**CLASSIFIERS, "transformer": DensityRatioTransformer(random_state=0)}


@pytest.fixture(params=CLASSIFIERS)
def classifier(request):
    return clone(CLASSIFIERS[request.param])


@pytest.fixture(params=ESTIMATORS)
def estimator(request):
    return clone(ESTIMATORS[request.param])


def subjects(count=40, features=20, seed=0):
    """Draw six nearly equal rows for each subject, which say nothing of its class."""
    rng = np.random.default_rng(seed)
    groups = np.repeat(np.arange(count), 6)
    X = rng.normal(size=(count, features))[groups]
    X += 0.1 * rng.normal(size=X.shape)
    return X, groups % 2, groups


def output(estimator, X, y, groups):
    if isinstance(estimator, DensityRatioTransformer):
        return estimator.fit_transform(X, y, groups=groups)
    return estimator.fit(X, y, groups=groups).predict_proba(X)


def test_groups_stay_whole_and_every_fit_has_both_classes():
    rng = np.random.default_rng(0)
    for _ in range(300):
        count = rng.integers(2, 9)
        groups = np.repeat(np.arange(count), rng.choice([1, 2, 5, 60], count))
        y = rng.random(len(groups)) < rng.choice([0, 0.05, 0.5, 1], count)[groups]
        if min(y.sum(), (~y).sum()) < 2:
            continue
        folds = min(rng.integers(2, 6), max_folds(y, groups))
        fold = assign_groups(y, groups, folds, rng)

        assert set(fold) == set(range(folds))
        assert all(len(set(y[fold != held_out])) == 2 for held_out in range(folds))
        rows = pd.DataFrame({"y": y, "group": groups, "fold": fold})
        in_several_groups = rows.groupby("y").group.transform("nunique") > 1
        assert (rows[in_several_groups].groupby("group").fold.nunique() == 1).all()


def test_small_groups_even_out_a_large_one():
    groups = np.r_[np.zeros(40, int), 1 + np.arange(120) // 2]
    y = np.arange(160) >= 80
    half = assign_groups(y, groups, 2, np.random.default_rng(0))
    assert pd.crosstab(y, half).to_numpy().tolist() == [[40, 40], [40, 40]]


def test_groups_of_different_sizes_are_halved_in_many_ways():
    groups = np.repeat(np.arange(12), np.arange(10, 22))
    rng = np.random.default_rng(0)
    halvings = {assign_groups(groups % 2, groups, 2, rng).tobytes() for _ in range(10)}
    assert len(halvings) > 6


def test_classifiers_do_not_learn_to_recognise_subjects(classifier):
    X, y, groups = subjects()
    X_new, y_new, _ = subjects(200, seed=1)
    grouped = log_loss(y_new, classifier.fit(X, y, groups=groups).predict_proba(X_new))
    ungrouped = log_loss(y_new, classifier.fit(X, y).predict_proba(X_new))
    assert grouped < 0.8
    assert ungrouped > 0.9


def test_cross_fitting_does_not_recognise_subjects():
    X, y, groups = subjects(features=100)
    transformer = DensityRatioTransformer(random_state=0)
    grouped = transformer.fit_transform(X, y, groups=groups).sum(axis=1) > 0
    ungrouped = transformer.fit_transform(X, y).sum(axis=1) > 0
    assert (grouped == y).mean() < 0.7
    assert (ungrouped == y).mean() > 0.95


def test_groups_of_one_row_change_nothing(estimator):
    X, y, _ = subjects(10, 3)
    names = [f"row {number}" for number in range(len(y))]
    assert (output(estimator, X, y, names) == output(estimator, X, y, None)).all()


def test_the_names_of_groups_change_nothing(estimator):
    X, y, groups = subjects(12, 3)
    expected = output(estimator, X, y, groups)
    names = [f"patient {-group}" for group in groups]
    shuffled_index = pd.Series(names, index=np.arange(len(y))[::-1], dtype="category")
    for labels in (names, shuffled_index, pl.Series(names), groups[:, None] / 2):
        assert (output(estimator, X, y, labels) == expected).all()


@pytest.mark.parametrize(
    "groups",
    [
        pytest.param(np.zeros(60), id="one group"),
        pytest.param(np.arange(60) // 20, id="a group for each class"),
        pytest.param(np.arange(60) % 2, id="two mixed groups"),
        pytest.param(np.r_[np.arange(40) // 4, np.zeros(20)], id="a class in one mixed group"),
        pytest.param(np.r_[np.zeros(57), 1, 2, 3], id="very unequal"),
    ],
)
def test_awkward_groups_still_give_a_useful_model(estimator, groups):
    y = np.arange(60) // 20
    X = np.random.default_rng(0).normal(size=(60, 3)) + 5 * np.eye(3)[y]
    result = output(estimator, X, y, groups)
    assert np.isfinite(result).all()
    assert LogisticRegression().fit(result, y).score(result, y) > 0.9


@pytest.mark.parametrize(
    ("groups", "message"),
    [
        (["a", "b"], "one label for each of the 24 rows"),
        ("patient", "one label for each of the 24 rows"),
        (np.zeros((24, 2)), r"shape \(24, 2\)"),
        (["a"] * 23 + [np.nan], "missing values, in 1 of"),
        (pd.array([1] * 22 + [None] * 2), "missing values, in 2 of"),
    ],
)
def test_bad_groups_are_refused(estimator, groups, message):
    X, y, _ = subjects(4, 2)
    with pytest.raises(InputError, match=message):
        estimator.fit(X, y, groups=groups)


def test_groups_are_routed_through_a_search_and_a_pipeline(classifier):
    X, y, groups = subjects(12, 3)
    assert get_routing_for_object(classifier).consumes("fit", ["groups"])
    search = GridSearchCV(make_pipeline(FunctionTransformer(), classifier), {}, cv=GroupKFold(3))
    with sklearn.config_context(enable_metadata_routing=True):
        search.fit(X, y, groups=groups)
    assert (search.predict_proba(X) == output(classifier, X, y, groups)).all()


def test_groups_are_routed_to_the_transformer():
    X, y, groups = subjects(12, 3)
    transformer = DensityRatioTransformer(random_state=0)
    with sklearn.config_context(enable_metadata_routing=True):
        routed = make_pipeline(transformer, "passthrough").fit_transform(X, y, groups=groups)
    assert (routed == output(transformer, X, y, groups)).all()


def test_fitting_in_parts_equals_fit(classifier):
    X, y, groups = subjects(12, 3)
    X[:, 0] += 2 * y
    names = (-groups).astype(str)
    if isinstance(classifier, BoostedFANSClassifier):
        problem = BoostingProblem(classifier, X, y, None, names)
        in_parts = expit(problem.fit((0, 1)).log_odds(problem.coding(X)))
    else:
        (result,) = predict_pair(X, y, X, (0, 1), [checked_parameters(classifier)], names)
        in_parts = result.probability
    assert (in_parts == output(classifier, X, y, groups)[:, 1]).all()


def test_rows_without_weight_leave_their_groups():
    X, y, groups = subjects(12, 3)
    X[:, 0] += 2 * y
    kept = groups % 3 > 0
    model = BoostedFANSClassifier(random_state=0)
    weighted = model.fit(X, y, kept, groups).predict_proba(X)
    assert (weighted == model.fit(X[kept], y[kept], groups=groups[kept]).predict_proba(X)).all()


def test_boosted_fans_reads_a_polars_frame_as_one_of_pandas():
    rng = np.random.default_rng(0)
    days = rng.integers(0, 100, 80).tolist()
    columns = {
        "day": [datetime.date(2020, 1, 1) + datetime.timedelta(day) for day in days],
        "ward": rng.choice(["a", "b", None], 80).tolist(),
        "dose": rng.choice([1, 2, None], 80).tolist(),
        "site": rng.choice(["1", "2"], 80).tolist(),
    }
    y = np.array(days) > 50
    polars = pl.DataFrame(columns, schema_overrides={"site": pl.Categorical})
    pandas = pd.DataFrame(columns).astype({"site": "category"})
    model = BoostedFANSClassifier(random_state=0).fit(polars, y)
    expected = clone(model).fit(pandas, y).explain(pandas)
    pd.testing.assert_frame_equal(model.explain(polars), expected)
    assert model.term_importances().index[0] == "day"
    assert model.plot_explanation(polars[0]).axes
