"""Which terms BoostedFANS finds and drops, and what it promises of them."""

import json
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import log_loss

from fansbench import BoostedFANSClassifier
from fansbench.classifiers.boosted import coding, problem, rows, threads
from fansbench.classifiers.boosted.copies import merge_copies
from fansbench.classifiers.boosted.derived import find_derived


def fit(X, y, sample_weight=None, **parameters):
    return BoostedFANSClassifier(random_state=0, **parameters).fit(X, y, sample_weight)


def draw(log_odds, seed=0):
    return np.random.default_rng([seed, 1]).random(len(log_odds)) < expit(np.asarray(log_odds))


def excess_loss(model, X, log_odds):
    """The mean Kullback-Leibler distance from the true probabilities."""
    true = expit(np.c_[-np.asarray(log_odds), log_odds])
    return (true * np.log(true / model.predict_proba(X))).sum(axis=1).mean()


def three_of_twelve(n, seed):
    X = np.random.default_rng(seed).normal(size=(n, 12))
    effects = np.c_[X[:, 0], np.sin(2 * X[:, 1]), X[:, 2] > 0.5]
    return X, draw(effects.sum(axis=1), seed), effects


@pytest.fixture(scope="module")
def sparse_fits():
    samples = [three_of_twelve(3000, seed) for seed in range(6)]
    return [(fit(X, y), X, effects) for X, y, effects in samples]


def test_noise_is_dropped(sparse_fits):
    assert np.mean([model.feature_importances_[3:].sum() for model, _, _ in sparse_fits]) < 0.03
    for model, _, _ in sparse_fits:
        assert len(model.term_importances()) < 20
        assert model.feature_importances_[:3].all()


def test_the_bands_cover_the_true_curves(sparse_fits):
    is_covered = []
    for model, X, effects in sparse_fits:
        (pair,), codes = model._models, model._coding(X)[:3]
        curves, errors = (np.take_along_axis(a[:3], codes, 1).T for a in (pair.curves, pair.errors))
        is_covered.append(abs(curves - effects + effects.mean(axis=0)) < 1.96 * errors)
        assert errors.mean() < 0.25
    assert (np.mean(is_covered, axis=(0, 1)) > 0.85).all()


def test_a_straight_effect_gets_a_curve_without_wiggles(sparse_fits):
    for model, _, _ in sparse_fits:
        curve = model._models[0].curves[0, :255]
        assert abs(np.diff(curve)).sum() < 1.05 * np.ptp(curve)


def test_a_ratio_of_two_close_columns_is_found():
    rng = np.random.default_rng(0)
    size, margin = rng.lognormal(0, 2, 3000), rng.normal(size=3000)
    X = pd.DataFrame({"debt": size * (1 + margin / 100), "assets": size, "other": rng.random(3000)})
    X.loc[:4, "assets"] = 0, np.nan, 0, 0, 0
    model = fit(X[:1500], draw(2 * margin)[:1500])
    assert excess_loss(model, X[1500:], 2 * margin[1500:]) < 0.02
    assert model.feature_importances_[:2] == pytest.approx([0.5, 0.5], abs=0.1)
    assert excess_loss(fit(X, draw(2 * margin), max_pairs=3), X, 2 * margin) > 0.1


def test_loosely_related_columns_make_a_ratio_only_if_they_keep_their_sign():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 2)) + 2 * rng.normal(size=(300, 1))
    assert not fit(X, draw(X[:, 0]))._coding.derived
    assert fit(X + 20, draw(X[:, 0]))._coding.derived


def test_one_amount_in_two_units_makes_no_ratio():
    minutes = np.random.default_rng(0).uniform(100, 300, 500)
    model = fit(np.c_[minutes, (0.17 * minutes).round(2)], draw(minutes / 50 - 4))
    assert not model._coding.derived


def test_two_columns_of_many_categories_interact():
    rng = np.random.default_rng(0)
    shop = rng.integers(60, size=6000)
    item = (shop + rng.integers(3, size=6000) * 7) % 60
    log_odds = rng.choice([-2, 2], (60, 60))[shop, item]
    X = pd.DataFrame({"shop": shop, "item": item}, dtype="category")
    assert excess_loss(fit(X[:5000], draw(log_odds)[:5000]), X[5000:], log_odds[5000:]) < 0.05


def test_an_interaction_of_three_is_found_and_triples_are_few():
    X = np.random.default_rng(0).integers(2, size=(3000, 10))
    log_odds = np.where(X[:, 1:4].sum(axis=1) % 2, 2, -2)
    model = fit(X[:2000], draw(log_odds)[:2000])
    assert excess_loss(model, X[2000:], log_odds[2000:]) < 0.02
    assert [set(triple.features) for triple in model._models[0].triples] == [{1, 2, 3}]


@pytest.mark.parametrize("seed", range(3))
def test_the_whole_model_is_monotonic(seed):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(1500, 4)) + rng.normal(size=(1500, 1)), columns=[*"abcd"])
    y = draw(X.a * (1 + X.c) + np.sin(2 * X.a) - X.b * X.a + X.d, seed)
    X = X.assign(e=rng.choice([*"xyz"], 1500), a=X.a.mask(X.index < 30, -9999))
    X.loc[30:90, "b"] = np.nan
    model = fit(X, y, monotonic_cst={"a": 1, "b": -1})
    same = fit(X, y, monotonic_cst=[1, -1, 0, 0, 0])
    assert (model.predict_proba(X) == same.predict_proba(X)).all()
    assert len(model._models[0].pairs)

    grid = np.r_[-1e5, -9999, np.linspace(-6, 6, 600)]
    others = X[25:65].assign(c=X.c.mask(X.index % 3 == 0), e=X.e.mask(X.index % 4 == 0, "new"))
    lines = others.loc[others.index.repeat(len(grid))]
    for name, direction in (("a", 1), ("b", -1)):
        chances = model.predict_proba(lines.assign(**{name: np.tile(grid, 40)}))[:, 1]
        rises = direction * np.diff(chances.reshape(40, -1))
        assert rises.min() >= 0
        assert rises.sum(axis=1).max() > 0.1


def test_under_a_true_constraint_it_is_as_near_the_truth_as_trees():
    X = np.random.default_rng(0).normal(size=(6000, 3))
    log_odds = 2 * np.tanh(X[:, 0]) * (X[:, 2] > 0) - X[:, 1]
    y = draw(log_odds)[:2000]
    ours = fit(X[:2000], y, monotonic_cst=[1, -1, 0])
    trees = HistGradientBoostingClassifier(monotonic_cst=[1, -1, 0], max_depth=2).fit(X[:2000], y)
    assert excess_loss(ours, X, log_odds) < 1.2 * excess_loss(trees, X, log_odds)


@pytest.mark.parametrize(
    ("given", "n_classes", "message"),
    [
        ([1], 2, "each of the 2 columns"),
        ([2, 0], 2, "only -1, 0 and 1, not 2"),
        ({"aeg": 1}, 2, "Did you mean 'age'"),
        (pd.Series({"ward": 1, "age": 0}), 2, "'ward' holds categories"),
        ({"ward": 1}, 2, "'ward' holds categories"),
        ({"age": 1}, 3, "needs two classes"),
    ],
)
def test_a_constraint_that_cannot_hold_is_refused(given, n_classes, message):
    X = pd.DataFrame({"age": range(12), "ward": [*"ab"] * 6})
    with pytest.raises(ValueError, match=message):
        fit(X, np.arange(12) % n_classes, monotonic_cst=given)


def test_copied_rows_give_no_confidence():
    X, y, _ = three_of_twelve(4400, 0)
    rng = np.random.default_rng(0)
    once = np.arange(400)
    assert (
        fit(X[once], y[once]).predict_proba(X)
        == fit(X[[*once] * 3], y[[*once] * 3]).predict_proba(X)
    ).all()
    for drawn in (rng.choice(once, 1000), np.r_[once, rng.choice(once[y[once]], 400)]):
        copied = fit(X[drawn], y[drawn])
        weighted = fit(X[once], y[once], np.bincount(drawn, minlength=400))
        losses = [log_loss(y[400:], model.predict_proba(X[400:])) for model in (copied, weighted)]
        assert losses[0] == pytest.approx(losses[1], abs=0.02)


def test_rows_that_recur_by_nature_stay():
    rng = np.random.default_rng(0)
    few_values = rng.integers(3, size=(4, 3000)).astype("u2")[[0, 0, 1, 2, 3]]
    with_a_clump = rng.integers(200, size=(5, 3000)).astype("u2") * (np.arange(3000) > 200)
    for codes in (few_values, with_a_clump):
        y = draw(codes[0] % 2 - 0.5).astype(int)
        assert (merge_copies(codes, y, np.ones(3000)) == 1).all()
        twice = merge_copies(np.tile(codes, 2), np.tile(y, 2), np.ones(6000))
        assert twice.tolist() == [2] * 3000 + [0] * 3000


@pytest.mark.parametrize(
    ("n_rows", "is_one_hot"), [(300, False), (300, True), (2000, False), (2000, True)]
)
def test_few_cases_with_sure_classes_are_no_copies(n_rows, is_one_hot):
    rng = np.random.default_rng(0)
    X = rng.integers(10, size=(n_rows, 2))
    y = rng.integers(2, size=(10, 10))[tuple(X.T)]
    if is_one_hot:
        X = np.eye(10)[X].reshape(n_rows, -1)
    assert (merge_copies(X.T.astype("u2"), y, np.ones(n_rows)) == 1).all()
    assert fit(X, y).score(X, y) > 0.9


def test_repeats_whose_classes_sometimes_differ_are_no_bootstrap():
    rng = np.random.default_rng(0)
    cases = rng.integers(200, size=(4, 400)).astype("u2")
    seen = rng.integers(400, size=700)
    y = (seen % 2 == 1) ^ (rng.random(700) < 0.08)
    assert (merge_copies(cases[:, seen], y.astype(int), np.ones(700)) == 1).all()
    assert (merge_copies(cases[:, seen], seen % 2, np.ones(700)) == 0).any()


def test_a_replicated_factorial_design_stays():
    codes = np.tile(np.indices((4, 4, 4)).reshape(3, -1), 3).astype("u2")
    assert (merge_copies(codes, codes.sum(axis=0, dtype=int) % 2, np.ones(192)) == 1).all()


def test_a_divisor_of_two_counts_is_chance():
    cases = np.array(np.divmod(np.arange(100), 10), "u2")
    counts = np.r_[8, 8, np.random.default_rng(0).poisson(8, 98)]
    y = np.repeat(np.arange(100) < 2, counts).astype(int)
    assert (merge_copies(np.repeat(cases, counts, axis=1), y, np.ones(len(y))) == 1).all()


def test_a_wide_table_combines_its_smallest_columns():
    sizes = np.random.default_rng(0).permutation([2] * 2 + [21] * 20 + [22] * 80)
    columns = [np.arange(2000) % size for size in sizes]
    features = [coding.Categories(list(map(str, range(size)))) for size in sizes]
    pairs = [pair for pair in combinations(range(102), 2) if sizes[[*pair]].max() > 20]
    expected = sorted(pairs, key=lambda pair: sizes[[*pair]].prod())[:64]
    assert [each.columns for each in find_derived(columns, features, [])] == sorted(expected)


def test_a_constrained_column_whose_values_the_sample_of_levels_missed(monkeypatch):
    X, y, _ = three_of_twelve(400, 0)
    X[1:, 3] = np.nan
    monkeypatch.setattr(problem, "training_columns", lambda X, rows: list(X[1:].T))
    assert fit(X[:, :4], y, monotonic_cst=[0, 0, 0, 1]).score(X[:, :4], y) > 0.6


def test_json_holds_no_values_of_unused_numbers():
    X = np.random.default_rng(0).normal(size=(300, 30))
    model = fit(X, X[:, 0] > 0)
    features = json.loads(model.to_json())["features"]
    has_edges = [bool(feature["edges"]) for feature in features]
    assert has_edges == (model.feature_importances_ > 0).tolist()
    assert not all(has_edges)
    restored = BoostedFANSClassifier.from_json(model.to_json())
    assert restored.explain(X).equals(model.explain(X))


def test_windows_and_threads(monkeypatch):
    X, y, effects = three_of_twelve(6000, 0)
    whole = excess_loss(fit(X, y), X, effects.sum(axis=1))
    monkeypatch.setattr(rows, "WINDOW_ROWS", 2000)
    monkeypatch.setattr(threads, "_FEWEST_ROWS", 0)
    model = fit(X, y)
    assert excess_loss(model, X, effects.sum(axis=1)) < whole + 0.005
    assert (fit(X, y, n_jobs=2).predict_proba(X) == model.predict_proba(X)).all()
