from functools import partial

import numpy as np
import pytest
import xarray as xr
from in_process import run_here
from sklearn.dummy import DummyClassifier
from sklearn.metrics import confusion_matrix, fbeta_score, make_scorer
from sklearn.model_selection import GridSearchCV, LeaveOneOut

import fansbench
from fansbench import InputError, Study
from fansbench.analysis.majority import with_majority

pytestmark = pytest.mark.filterwarnings("ignore:.*Classes under 20 rows")

FITS = []


class Counted(DummyClassifier):
    def fit(self, X, y):
        FITS.append(1)
        return super().fit(X, y)


def shifted(rng, beta=1.0, n=40):
    y = (np.arange(n) % 4 == 0).astype(int)
    return rng.normal(size=(n, 2)) + beta * y[:, None], y


def cost(y_true, y_pred, ratio):
    return np.mean(ratio * (y_pred < y_true) + (y_pred > y_true))


def expected_cost(study, ratio, **at):
    cell = study.cell(**at)
    predicted = cell.estimator.fit(cell.X_train, cell.y_train).predict(cell.X_test)
    (_, false_alarms), (misses, _) = confusion_matrix(cell.y_test, predicted)
    return (ratio * misses + false_alarms) / len(predicted)


def costly(ratios, data=shifted, **options):
    options = {"methods": ["naive-bayes"], "repetitions": 2, "metrics": [cost]} | options
    return Study(data, grid={"ratio": ratios}, **options)


def test_a_name_that_only_a_metric_takes_costs_no_further_fit():
    FITS.clear()
    study = costly([1, 5], methods={"nb": "naive-bayes", "counted": Counted()}, repetitions=1)
    ds = run_here(study)
    assert len(FITS) == 1
    expected = [expected_cost(study, ratio, classifier="nb") for ratio in (1, 5)]
    assert ds.cost.loc["nb"].values.ravel() == pytest.approx(expected)
    xr.testing.assert_equal(
        with_majority(ds.sel(ratio=5)).cost.loc["majority"].variable,
        ds.cost.loc["counted", 5].variable,
    )


@pytest.mark.parametrize("predictions", [True, False])
def test_resuming_scores_further_values(tmp_path, predictions):
    run_here(costly([2]), out=tmp_path, predictions=predictions)
    resumed = run_here(costly([0.5, 2]), out=tmp_path, predictions=predictions)
    fresh = with_majority(run_here(costly([0.5, 2]))).cost
    xr.testing.assert_equal(with_majority(resumed).cost, fresh)
    xr.testing.assert_equal(with_majority(fansbench.load(tmp_path)).cost, fresh)


def test_scenarios_and_other_methods_parameters_reach_the_run_and_score(tmp_path):
    def named(y_true, y_pred, beta, n, ratio=7):
        return beta + n + 1000 * ratio

    def of_model(estimator, X, y, n):
        return {"rows": n}

    scenarios = {"a": {"n": 20}, "b": {"ratio": 2}, "c": {"ratio": 3}}
    grid = {"scenario": scenarios, "beta": [1, 2]}
    study = Study(
        shifted, methods=["naive-bayes"], grid=grid, repetitions=1, metrics=[named, of_model]
    )
    ds = run_here(study, out=tmp_path)
    expected = [[7021, 7022], [2041, 2042], [3041, 3042]]
    assert ds.rows.sel(beta=1).values.ravel().tolist() == [20, 40, 40]
    for source in (ds, tmp_path):
        scored = with_majority(fansbench.score(source, {"again": named}))
        for name in ("named", "again"):
            assert scored[name].squeeze().values.tolist() == [expected] * 2
    assert fansbench.score(ds.sel(scenario="c", beta=2), {"one": named}).one.item() == 3042


def test_a_dimension_of_another_method_reaches_a_metric(tmp_path):
    def given(y_true, y_pred, knn__n_neighbors):
        return knn__n_neighbors

    grid = {"knn__n_neighbors": [1, 3]}
    study = Study(shifted, methods=["knn", "naive-bayes"], grid=grid, repetitions=1)
    run_here(study, out=tmp_path)
    assert fansbench.score(tmp_path, given).given.squeeze().values.tolist() == [[1, 3], [1, 3]]


def test_leave_one_out_pools_at_each_value():
    X, y = shifted(np.random.default_rng(0), n=12)
    ds = run_here(
        costly([1, 5], (X, y), methods=[DummyClassifier()], cv=LeaveOneOut(), repetitions=1)
    )
    costs = with_majority(ds).cost.isel(fold=0).squeeze().values
    np.testing.assert_allclose(costs, [[0.25, 1.25]] * 2)


def test_tests_over_rows_and_the_best_are_those_of_each_value():
    table = shifted(np.random.default_rng(0), n=80)
    options = {"methods": ["naive-bayes", "knn"], "cv": 3, "repetitions": 1}
    ds = run_here(costly([1, 5], table, **options))
    fixed = run_here(Study(table, metrics={"cost": partial(cost, ratio=5)}, **options))
    expected = fixed.fans.interval().loc["knn"].tolist()
    assert ds.fans.interval().loc["knn", 5].tolist() == expected
    assert ds.sel(ratio=5).fans.interval(cost).loc["knn"].tolist() == expected
    assert ds.fans.best(higher_is_better=False)["corrected"].count() == 2


def test_a_method_tunes_at_each_value():
    scorer = make_scorer(cost, greater_is_better=False)
    study = costly([0.01, 100], methods=["knn-tuned"], metrics=[scorer], repetitions=1)
    for ratio in (0.01, 100):
        cell = study.cell(ratio=ratio)
        search = cell.estimator.set_params(param_grid={"kneighborsclassifier__n_neighbors": [1, 5]})
        scoring = make_scorer(cost, greater_is_better=False, ratio=ratio)
        oracle = GridSearchCV(search.estimator, search.param_grid, cv=search.cv, scoring=scoring)
        found, expected = (
            tuner.fit(cell.X_train, cell.y_train).cv_results_["mean_test_score"]
            for tuner in (search, oracle)
        )
        np.testing.assert_allclose(found, expected)


def test_what_was_set_is_not_captured(compute):
    def own(y_true, y_pred, beta):
        return beta

    f2 = make_scorer(fbeta_score, beta=2)
    metrics = {"f2": f2, "partial": partial(own, beta=8), "scorer": make_scorer(own, beta=9)}
    study = Study(shifted, methods="naive-bayes", grid={"beta": [0.5]}, metrics=metrics)
    cell = study.cell(repetition=0)
    model = cell.estimator.fit(cell.X_train, cell.y_train)
    values = compute(study)
    assert [values[name] for name in metrics] == [f2(model, cell.X_test, cell.y_test), 8, 9]


@pytest.mark.parametrize(
    ("metric", "grid", "message"),
    [
        (lambda y_true, y_pred, n=10: n, {"n": [20]}, "has a default for 'n'"),
        (cost, {}, "The grid has no 'ratio'"),
        (cost, {"scenario": {"a": {"ratio": 1}, "b": {}}}, "no value at scenario b"),
        (lambda actual, predicted, ratio: 0, {"ratio": [1]}, "first parameter y_true"),
        (fbeta_score, {"beta": [1]}, "function of two arguments"),
        ("top_k_accuracy", {"k": [1]}, "Unknown grid name"),
    ],
)
def test_refusals(metric, grid, message):
    with pytest.raises(InputError, match=message):
        Study(shifted, methods="knn", grid=grid, metrics={"m": metric})
