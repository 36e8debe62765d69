import itertools
import pickle
import tracemalloc
import warnings
from unittest.mock import Mock

import numpy as np
import oracle
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from fansbench import (
    AODEFANSClassifier,
    DensityRatioTransformer,
    FANSClassifier,
    LassoLogisticClassifier,
    Study,
)
from fansbench.classifiers import base, ensemble, joint, lasso
from fansbench.classifiers.base import checked_parameters
from fansbench.data.simulations import binary, multiclass

FANS_FAMILY = {
    "FANS": FANSClassifier(3, random_state=0),
    "FANS2": FANSClassifier(3, include_original=True, random_state=0),
    "average": AODEFANSClassifier(3, random_state=0),
    "spode": AODEFANSClassifier(2, pairing="spode", random_state=0),
    "triangle2": AODEFANSClassifier(3, pairing="triangle", include_original=True, random_state=0),
    "binned": AODEFANSClassifier(2, algorithm="binned", random_state=0),
}
ALL = {"PLR": LassoLogisticClassifier(random_state=0), **FANS_FAMILY}


@pytest.fixture(params=ALL)
def model(request):
    return clone(ALL[request.param])


@pytest.fixture(params=FANS_FAMILY)
def fans(request):
    return clone(FANS_FAMILY[request.param])


def blobs(n=120, p=5, classes=2, seed=0, shift=1.5):
    y = np.arange(n) % classes
    X = np.random.default_rng(seed).normal(size=(n, p))
    X[:, 0] += shift * y
    return X, y


def test_classifiers_pass_every_scikit_learn_check(model):
    if isinstance(model, FANSClassifier):
        model.set_params(n_splits=1)
    check_estimator(model.set_params(cv=2))


@pytest.mark.parametrize("pairing", [None, "average"])
def test_the_transformer_waives_only_what_cross_fitting_contradicts(pairing):
    waived = ["check_transformer_general", "check_transformer_data_not_an_array"]
    check_estimator(
        DensityRatioTransformer(pairing, cv=2),
        expected_failed_checks=dict.fromkeys(waived, "cross-fits"),
    )


@pytest.mark.parametrize("pairing", ["average", "triangle"])
def test_the_transformer_matches_the_oracle(pairing):
    (X, y), (new, _) = blobs(classes=3), blobs(20, seed=1)
    transformer = DensityRatioTransformer(pairing).fit(np.c_[X, np.ones(len(X))], y)
    blocks = transformer.transform(np.c_[new, np.ones(len(new))]).reshape(20, 3, 2, 6)
    X, y = X[y != 1], y[y != 1] // 2
    plain = oracle.scale(X, y, X), y, oracle.scale(X, y, new)
    b = oracle.pair_ratios(*plain)[1] * (1 - np.eye(5))
    pairs = b.sum(axis=2) / 4 if pairing == "average" else np.triu(b).sum(axis=2)
    np.testing.assert_allclose(blocks[:, 1, 0, :5], oracle.log_ratios(*plain), atol=1e-3)
    np.testing.assert_allclose(blocks[:, 1, 1, :5], pairs, atol=1e-3)
    assert not blocks[..., 5].any()
    assert transformer.get_feature_names_out()[19] == "pair(x1, 2/0)"


def test_cross_fitting_does_not_leak_the_labels():
    X, y = blobs(100, 200, shift=0)
    transformer = DensityRatioTransformer(random_state=0)
    assert ((transformer.fit_transform(X, y).sum(axis=1) > 0) == y).mean() < 0.65
    assert ((transformer.transform(X).sum(axis=1) > 0) == y).mean() > 0.95
    pipeline = make_pipeline(transformer, LogisticRegression())
    assert pipeline.fit(*blobs(shift=5)).score(*blobs(shift=5, seed=1)) > 0.95


def test_pair_terms_help_where_features_are_correlated():
    train, test = (binary(np.random.default_rng(seed), 0.9) for seed in (0, 1))
    plr, fans, aode = (
        clone(ALL[key]).fit(*train).score(*test) for key in ("PLR", "FANS", "average")
    )
    assert plr < 0.6 < 0.9 < fans < 0.99 < aode


def test_frames_text_labels_search_and_pickling():
    X, y = blobs(classes=3, shift=5)
    frame, labels = pd.DataFrame(X, columns=list("abcde")), np.array(["x", "é", "中"])[y]
    pipeline = make_pipeline(StandardScaler(), AODEFANSClassifier(random_state=0))
    search = GridSearchCV(pipeline, {"aodefansclassifier__n_splits": [1, 2]}, cv=2)
    restored = pickle.loads(pickle.dumps(search.fit(frame, labels)))
    assert (restored.predict_proba(frame) == search.predict_proba(frame)).all()
    assert (restored.predict(frame) == labels).mean() > 0.9


def test_selected_terms_go_by_feature_name():
    X, y = blobs(shift=4)
    frame = pd.DataFrame(np.c_[np.ones(len(X)), X], columns=["one", "signal", *"abcd"])
    model = FANSClassifier(4, random_state=0).fit(frame, np.array(["no", "yes"])[y])
    terms = model.selected_terms()
    assert terms.iloc[0].tolist()[:5] == [("no", "yes"), "signal", "ratio", 1.0, 1]
    assert set(terms.share) <= {0.25, 0.5, 0.75, 1.0}
    curve = model.plot_log_ratios().axes[0]
    assert curve.get_xlabel() == "signal"
    assert curve.lines[-1].get_ydata()[0] < 0 < curve.lines[-1].get_ydata()[-1]


def test_an_explanation_is_the_members_mean_log_odds(model, monkeypatch):
    X, y = blobs(classes=3)
    X = np.c_[np.ones(len(X)), X]
    parts = model.fit(X, y).explain(X, pair=(2, 0))
    monkeypatch.setattr(lasso, "expit", lambda odds: odds)  # so the members' log-odds are averaged
    monkeypatch.setattr(base, "class_probabilities", lambda pairwise, _: pairwise.T)
    np.testing.assert_allclose(parts.sum(axis=1), -model.predict_proba(X)[:, 1], atol=1e-9)
    assert not parts.x0.any()
    assert model.feature_importances_.argmax() == 1
    assert model.feature_importances_.sum() == pytest.approx(1)


def test_plr_has_coefficients_in_the_features_units():
    X, y = blobs(400)
    X = np.c_[np.ones(len(X)), X * [-1000, 1, 1, 1, 1] + 50]
    model = LassoLogisticClassifier(random_state=0).fit(X, y)
    odds = X @ model.coef_[0] + model.intercept_
    np.testing.assert_allclose(1 / (1 + np.exp(-odds)), model.predict_proba(X)[:, 1])
    first = model.selected_terms().iloc[0]
    assert (first.feature, first["sign"]) == ("x1", -1)
    assert first["size"] == pytest.approx(model.explain(X).x1.abs().mean())


def test_an_indicator_is_drawn_as_two_points():
    X, y = blobs(400)
    X[:, 0] = X[:, 0] > 0.75
    line = FANSClassifier(random_state=0).fit(X, y).plot_log_ratios("x0").axes[0].lines[-1]
    assert (line.get_xdata().tolist(), line.get_linestyle()) == ([0, 1], "None")
    assert line.get_ydata()[0] < 0 < line.get_ydata()[1]


def test_threads_and_chunks_change_nothing(model, monkeypatch):
    X, y = multiclass(np.random.default_rng(0), n=30, p=6)
    expected = model.fit(X, y).predict_proba(X)
    monkeypatch.setattr(ensemble, "_CHUNK_VALUES", 6 * 37)
    assert (model.set_params(n_jobs=2).fit(X, y).predict_proba(X) == expected).all()


def test_prediction_takes_bounded_memory(monkeypatch):
    monkeypatch.setattr(ensemble, "_CHUNK_VALUES", 20_000)
    model, new = clone(ALL["triangle2"]).fit(*blobs(40, 20)), blobs(50_000, 20)[0]
    tracemalloc.start()
    model.predict_proba(new)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < new.nbytes / 2


def test_swapped_splits_use_the_two_halves_of_one_deal():
    X, y = blobs(21)
    problem = ensemble.PairProblem(X, y, (0, 1))
    options = checked_parameters(FANSClassifier()).recipe.density
    halves = [set(ensemble.Halving(problem, options, 0, i).terms._rows.scaled[0]) for i in range(3)]
    assert halves[0] | halves[1] == set(problem.rows.scaled[0])
    assert {len(halves[0]), len(halves[1])} == {10, 11}
    assert halves[2] not in halves[:2]


@pytest.mark.parametrize(
    ("factor", "shift"), [(1e-6, 0), (1e6, 0), (1, 1e9), (1e200, 0), (1e-200, 0)]
)
def test_units_change_nothing(model, factor, shift):
    (X, y), (new, _) = blobs(), blobs(seed=1)
    expected = model.fit(X, y).predict_proba(new)
    X[:, :2], new[:, :2] = X[:, :2] * factor + shift, new[:, :2] * factor + shift
    np.testing.assert_allclose(model.fit(X, y).predict_proba(new), expected, atol=1e-4)


def near_zeros(rng, y):
    return np.where(
        rng.random(len(y)) < 0.8, rng.normal(0, 1e-9, len(y)), rng.normal(4 * y - 2, 0.5)
    )


def test_a_column_of_near_zeros_keeps_its_signal(fans):
    rng, (X, y) = np.random.default_rng(0), blobs(800, 3, shift=0)
    X[:, 0] = near_zeros(rng, y)
    new, truth = blobs(200, 3, seed=1, shift=0)
    new[:, 0] = rng.normal(4 * truth - 2, 0.5)
    assert fans.fit(X, y).score(new, truth) > 0.9


def test_a_column_constant_in_one_class_keeps_its_signal(fans):
    (X, y), (new, truth) = blobs(shift=0), blobs(shift=0, seed=1)
    X[y == 0, 0] = new[truth == 0, 0] = 0.1
    assert fans.fit(X, y).score(new, truth) > 0.9


def test_rows_far_out_on_their_own_side_keep_their_class(model):
    new = np.zeros((4, 5))
    new[:, 0] = [-1e300, -50, 50, 1e300]
    assert model.fit(*blobs(300, shift=4)).predict(new).tolist() == [0, 0, 1, 1]


def awkward_data():
    X, y = blobs()
    yield "constant", np.ones_like(X), y
    yield "duplicated", np.tile(X[:, :2], 6), y
    yield "binary", (X > 0.5).astype(int), y
    yield "tied", X.round(), y
    yield "one feature", X[:, :1], y
    yield "wide", *blobs(12, 150)
    yield "separable", *blobs(shift=100)
    yield "imbalanced", blobs(1010)[0], np.arange(1010) < 10
    yield "outliers", np.where(X > 2.3, 1e300, X), y
    yield "four rows", X, np.arange(len(X)) < 4
    yield "two rows each", X[:6], np.arange(6) % 3


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("X", "y"), [pytest.param(X, y, id=name) for name, X, y in awkward_data()])
def test_awkward_data_gives_probabilities(model, X, y):
    probabilities = model.fit(X, y).predict_proba(np.r_[X, X * 7.0 - 3])
    assert (probabilities >= 0).all()
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)


@pytest.mark.parametrize(
    ("value", "y", "message"),
    [
        (np.nan, "aabb", "NaN"),
        (np.inf, "aabb", "infinity"),
        (0, "aaaa", "one class: a"),
    ],
)
def test_bad_data_names_its_cause(model, value, y, message):
    with pytest.raises(ValueError, match=message):
        model.fit([[value], [1], [2], [3]], list(y))


@pytest.mark.parametrize(
    "wrong",
    [
        {"n_splits": 0},
        {"n_splits": 2.5},
        {"pairing": "x"},
        {"cv": 1},
        {"bandwidth": 0},
        {"algorithm": 1},
    ],
)
def test_bad_parameters_are_named(wrong):
    with pytest.raises(ValueError, match=next(iter(wrong))):
        AODEFANSClassifier(**wrong).fit(*blobs())


@pytest.mark.parametrize("codes", [[-9999], [999], [-1e30], [-9999, -8888, 99999]])
@pytest.mark.parametrize("share", [0.03, 0.3])
def test_missing_value_codes_cost_only_their_own_rows(codes, share):
    (X, y), rng = blobs(1000, shift=3), np.random.default_rng(1)
    coded, spoilt = rng.random(len(y)) < share, X.copy()
    spoilt[coded, 0] = rng.choice(codes, coded.sum())
    for name in ("FANS", "average", "binned"):
        right = [
            clone(ALL[name]).fit(each[:500], y[:500]).predict(each) == y for each in (X, spoilt)
        ]
        clean, with_codes = (each[500:][~coded[500:]].mean() for each in right)
        assert with_codes > clean - 0.02


def test_codes_stay_apart_from_each_other():
    X, y = blobs(400, shift=0)
    X[:200, 0] = -9999 + y[:200]
    assert FANSClassifier(1, random_state=0).fit(X, y).score(X[:200], y[:200]) > 0.99


@pytest.mark.parametrize("name", ["spam", "segment"])
def test_the_papers_data_has_no_codes(uci_folder, name):
    study = Study(name, methods=["FANS"])
    for X, y, *_ in (study.cell(repetition=i) for i in range(0, 100, 10)):
        assert not ensemble.meets_codes(X, np.unique(y, return_inverse=True)[1])


def test_shared_stages_charge_time_and_warnings_to_those_that_use_them(monkeypatch):
    ticks, fit = itertools.count(), ensemble.Halving.fit

    def fit_and_warn(split, recipe):
        if recipe.pairing:
            warnings.warn("of pairs", stacklevel=1)
        return fit(split, recipe)

    monkeypatch.setattr(joint, "time", Mock(thread_time=lambda: next(ticks)))
    monkeypatch.setattr(ensemble.Halving, "fit", fit_and_warn)
    X, y = blobs()
    models = [FANSClassifier(n, random_state=0) for n in (1, 2, 3)] + [ALL["average"]]
    results = joint.predict_pair(X, y, X, (0, 1), list(map(checked_parameters, models)))
    one, two, three, with_pairs = (each.fit_seconds + each.predict_seconds for each in results)
    assert 0 < two - one == three - two
    assert with_pairs > three
    assert [each.warnings for each in results] == [set()] * 3 + [{"UserWarning: of pairs"}]
