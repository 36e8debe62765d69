import numpy as np
import pandas as pd
import pytest
import xarray as xr
from sklearn.decomposition import PCA
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsOneClassifier
from sklearn.pipeline import make_pipeline
from toys import blobs

import fansbench
from fansbench import Data, InputError, Study


def simulation(rng):
    return Data(*blobs(rng, classes=3, n=90), test=blobs(rng, classes=3), truth={"slope": 7})


def facts(estimator, X, y, truth):
    return {"again": estimator.score(X, y), "rows": len(X), "slope": truth.pop("slope")}


def test_a_metric_gets_the_fitted_model_and_the_truth_and_may_return_a_dict(run, tmp_path):
    methods = ["FANS", "knn", OneVsOneClassifier(LogisticRegression())]
    metrics = {"facts": facts, "one": lambda model, X, y: len(model.classes_)}
    study = Study(simulation, methods=methods, grid={"L": [1]}, repetitions=2, metrics=metrics)
    ds = run(study, out=tmp_path)
    assert (ds.again == ds.accuracy).all()
    assert [set(ds[name].values.flat) for name in ("rows", "slope", "one")] == [{60}, {7}, {3}]
    assert "facts" not in ds
    xr.testing.assert_equal(fansbench.load(tmp_path), ds)
    xr.testing.assert_equal(run(study, out=tmp_path), ds)


def test_a_further_one_refits_and_keys_never_overwrite_a_variable(run, tmp_path):
    def keyed(value):
        return lambda estimator, X, y: {"accuracy": value, "k": value}

    before = run(Study(blobs, methods="knn", repetitions=2), out=tmp_path)
    metrics = {"a": keyed(2), "b": keyed(3)}
    ds = run(Study(blobs, methods="knn", repetitions=2, metrics=metrics), out=tmp_path)
    xr.testing.assert_equal(ds.accuracy, before.accuracy)
    assert [ds[name].mean() for name in ("a_accuracy", "a_k", "b_k")] == [2, 2, 3]


def test_a_missing_truth_is_refused_before_the_run(run):
    with pytest.raises(InputError, match="asks for the truth, and blobs has none"):
        run(Study(blobs, methods="PLR", metrics="selection"))


def test_selection_counts_the_features_of_the_built_in_methods(compute):
    study = Study("example1", grid={"n": [60], "p": [40], "L": [2]}, metrics="selection")
    for label in ("PLR", "AODE-FANS2"):
        cell = study.cell(classifier=label, repetition=0)
        used = set(cell.estimator.fit(cell.X_train, cell.y_train).selected_terms().feature)
        right, values = used & {f"x{j}" for j in range(10)}, compute(study, classifier=label)
        assert values["selection.true_positives"] == len(right) > 4
        assert values["selection.false_positives"] == len(used - right)


@pytest.mark.parametrize(
    "truth",
    [["a", "b"], [0, 1], [True, True, False, False], [1, 1, 0, 0], [1.0, 1.0, 0, 0], {"a", "b"}],
)
def test_selection_follows_a_pipeline_or_gives_nan(compute, truth):
    rng, y = np.random.default_rng(0), np.arange(80) % 2
    X = pd.DataFrame(rng.normal(np.outer(y, [3, 0, 0, 3])), columns=list("abcd"))
    methods = {
        "best": make_pipeline(SelectKBest(k=2), LogisticRegression()),
        "pca": make_pipeline(PCA(), LogisticRegression()),
        "knn": "knn",
    }
    study = Study(Data(X, y, truth=truth), methods=methods, metrics="selection")
    found = []
    for method in methods:
        values = compute(study, classifier=method)
        found.append([values["selection.true_positives"], values["selection.false_positives"]])
    np.testing.assert_array_equal(found, [[1, 1], [np.nan] * 2, [np.nan] * 2])


def test_a_metric_may_give_a_dict_for_some_methods_and_a_number_for_others(run):
    def size(estimator, X, y):
        return {"trees": 100} if hasattr(estimator, "estimators_") else 2

    methods = {"forest": {"estimator": "forest", "n_estimators": 2}, "knn": "knn"}
    ds = run(Study(blobs, methods=methods, repetitions=1, metrics=size))
    assert (ds.trees.loc["forest"].item(), ds["size"].loc["knn"].item()) == (100, 2)
