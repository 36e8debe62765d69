import pickle

import boosted_oracle
import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.metrics import log_loss
from sklearn.utils.estimator_checks import check_estimator

from fansbench import BoostedFANSClassifier
from fansbench.classifiers.boosted import averaging, training
from fansbench.classifiers.boosted.bins import BinLayout, make_axes
from fansbench.classifiers.boosted.coding import Coding, learn_feature
from fansbench.classifiers.boosted.training import TRAINING_MASKS
from fansbench.classifiers.common.voting import class_pairs, class_probabilities
from fansbench.classifiers.kernels import rounds, surveys
from fansbench.classifiers.kernels.tables import count_codes, find_levels


def fit(X, y, sample_weight=None, **parameters):
    return BoostedFANSClassifier(random_state=0, **parameters).fit(X, y, sample_weight)


def mixed(n=600, seed=0):
    """A table of every kind of column, its classes, and their true log-odds."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "age": np.where(rng.random(n) < 0.1, np.nan, rng.uniform(20, 80, n)),
            "dose": rng.lognormal(size=n),
            "town": rng.choice(np.array(["a", "b", "$c^$", None]), n),
            "flag": rng.random(n) < 0.5,
            "day": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(900, size=n), "D"),
            "same": 1.0,
        }
    )
    odds = np.sin(X.age / 8).fillna(1.5) + 2 * (X.town == "a") - 1.5 * X.town.isna()
    odds += np.log(X.dose) * np.where(X.flag, 1.5, -1.5)
    return X, rng.random(n) < expit(odds.to_numpy()), odds.to_numpy()


@pytest.fixture(scope="module")
def model():
    return fit(*mixed()[:2])


@pytest.fixture(scope="module")
def layout_and_codes():
    X = mixed(700)[0].drop(columns="same")  # more rows than a block
    codes = (coding := Coding([learn_feature(X[name], False, 1000) for name in X]))(X)
    counts = count_codes(codes, np.ones(len(X), np.float32), coding.width)[0]
    return BinLayout(counts, coding.lines), codes


@pytest.mark.parametrize("directions", [(0, 0), (1, -1)])
@pytest.mark.parametrize("seed", range(3))
def test_each_member_matches_the_oracle(layout_and_codes, seed, directions):
    (layout, codes), y, rng = layout_and_codes, mixed(700)[1], np.random.default_rng(seed)
    axes = make_axes([layout.curves, layout.surfaces], codes)
    axes.directions[[0, 1, 5, 6]] = directions * 2
    terms = np.array([*((j, -1) for j in range(5)), (5, 6), (5, 7), (6, 8), (7, 8), (6, 9)])
    drawn, widths = rng.integers(10, size=(12, 2)), rng.uniform(0.02, 0.7, (12, 2))
    weights, held_by = rng.uniform(0.5, 2, 700).astype("f"), rng.integers(9, size=700)
    rows = rounds.TrainingRows((2 * y - 1).astype("f"), weights, held_by, np.zeros(700 * 8, "f"))
    tables, recent = (
        rounds.TermTables(terms, np.array([-1] * 10 + [0]), np.zeros(40_000, "f")) for _ in "ab"
    )
    schedule = rounds.Schedule(drawn, widths, 0.8)
    work = rounds.workspace(2, 441)
    rounds.boost(axes, rows, 50, 700, tables, recent, schedule, TRAINING_MASKS, work)
    rounds.add_tables(axes, recent, rows.margins, 0, 50)
    for member in (0, 3, 7):
        own = weights * (held_by != member) * (np.arange(700) >= 50)
        margins, expected = boosted_oracle.boost(axes, y, own, terms[drawn], widths, 0.8)
        np.testing.assert_allclose(rows.margins[member::8], margins, atol=2e-4)
        for term, table in expected.items():
            sums = tables.sums[tables.starts[terms.tolist().index(list(term))] + member :: 8]
            np.testing.assert_allclose(sums[: table.size], table.ravel(), atol=2e-4)


def test_the_survey_matches_pandas(layout_and_codes):
    axes = make_axes([layout_and_codes[0].surveys], layout_and_codes[1])
    terms, g = np.array([(0, 2), (1, -1), (3, 4)]), np.random.default_rng(0).normal(size=700)
    cells = [pd.DataFrame([g, g**2]).T.groupby(list(axes.bins[term])).sum() for term in terms]
    found = surveys.chi_squares(axes.bins, axes.sizes, terms, g, 64)
    np.testing.assert_allclose(found, [(each[0] ** 2 / each[1]).sum() for each in cells])


def test_the_gain_of_a_triple_matches_pandas():
    rng = np.random.default_rng(0)
    bins = rng.integers([[2], [3], [4]], size=(3, 200)).astype("u2")
    g, h = rng.normal(size=200), rng.random(200)
    cells = pd.DataFrame({"G": g, "H": h, "Q": g**2, "R": g**4}).groupby(list(bins)).sum()
    gain = ((cells.G**2 - cells.Q) / (cells.H + 2)).sum()
    sd = np.sqrt((2 * (cells.Q**2 - cells.R) / (cells.H + 2) ** 2).sum())
    found = surveys.triple_gains(bins, np.array([2, 3, 4]), np.array([[2, 0, 1]]), g, h)
    assert found == pytest.approx([gain / sd])


@pytest.mark.parametrize("n_edges", [0, 1, 100, 254])
def test_levels_are_found_as_by_numpy(n_edges):
    edges = np.arange(n_edges, dtype=float)
    x = np.arange(-1, 256, 0.5)
    expected = [*np.searchsorted(edges, x), -2]
    assert find_levels(edges, np.append(x, np.nan), -2).tolist() == expected


def test_it_passes_the_checks_of_scikit_learn(monkeypatch):
    monkeypatch.setattr(training, "MAX_ROUNDS", 24)
    waived = {"check_sample_weight_equivalence_on_dense_data": "members draw rows"}
    check_estimator(BoostedFANSClassifier(), expected_failed_checks=waived)


def test_it_comes_near_the_truth_on_a_table_as_it_is(model):
    X, y, odds = mixed(3000, seed=1)
    assert log_loss(y, model.predict_proba(X)) < log_loss(y, expit(odds)) + 0.06
    assert model.term_importances().index[0] == "dose × flag"
    importances = pd.Series(model.feature_importances_, X.columns)
    assert importances.sum() == pytest.approx(1)
    assert importances.same == 0 <= importances.day < importances.drop(["same", "day"]).min()


def test_explanations_are_exact_centred_and_pure(model):
    X = mixed()[0]
    parts = model.explain(X.set_axis(X.index + 5), about=True)
    assert parts.index[0] == 5
    np.testing.assert_allclose(parts.sum(axis=1), logit(model.predict_proba(X)[:, 1]), atol=1e-9)
    terms = parts.drop(columns="intercept").reset_index(drop=True)
    np.testing.assert_allclose(terms.mean(), 0, atol=1e-5)
    sizes = model.term_importances()["size"]
    np.testing.assert_allclose(terms.abs().mean()[sizes.index], sizes, atol=1e-5)
    np.testing.assert_allclose(terms["dose × flag"].groupby(X.flag).mean(), 0, atol=1e-5)


def test_purifying_keeps_what_was_boosted(monkeypatch):
    X, y, _ = mixed()
    boosters, run = [], training.Booster.run
    monkeypatch.setattr(averaging, "prune", lambda *_: None)
    monkeypatch.setattr(training.Booster, "run", lambda b, *p: boosters.append(b) or run(b, *p))
    odds = logit(fit(X, y).predict_proba(X)[:, 1])
    boosted = boosters[0].rows.arrays.margins.reshape(-1, 8).mean(axis=1)
    np.testing.assert_allclose(np.sort(odds), np.sort(boosted), atol=1e-5)


def test_several_classes_with_a_single_row_threads_and_pickles():
    X, y, odds = mixed(300)
    y = np.where(y, "yes", np.where(odds > -1, "no", "never")).astype(object)
    y[:2] = "lone", "other"
    model = fit(X, y)
    expected = model.predict_proba(X)
    for same in (fit(X, y, n_jobs=2), pickle.loads(pickle.dumps(model))):
        assert (same.predict_proba(X) == expected).all()
    assert (model.predict_proba(X.iloc[[7]]) == expected[7]).all()
    pairs = [model.classes_[list(pair)] for pair in class_pairs(5)]
    pairwise = expit([model.explain(X, pair=pair).sum(axis=1) for pair in pairs])
    np.testing.assert_allclose(class_probabilities(pairwise, 5), expected, atol=1e-9)
    assert model.explain(X, pair=("yes", "no")).equals(0.0 - model.explain(X, pair=("no", "yes")))
    with pytest.raises(ValueError, match="pair must be two of"):
        model.explain(X)


@pytest.mark.parametrize("limit", [0, 1, 3])
def test_max_pairs_keeps_the_largest_surfaces(limit):
    terms = fit(*mixed()[:2], max_pairs=limit).term_importances()
    surfaces = terms.index[terms.kind == "surface"].tolist()
    assert len(surfaces) <= limit  # fewer, where pruning drops some
    assert surfaces[:1] == ["dose × flag"][:limit]


def test_what_was_not_seen_is_no_evidence(model):
    X = mixed(5)[0].assign(town="elsewhere", dose=np.nan)
    parts = model.explain(X)
    assert not parts.filter(regex="town|dose").to_numpy().any()
    assert parts.age.all()


def test_the_type_of_a_table_changes_nothing(model):
    X, y, _ = mixed()
    expected = model.predict_proba(X)
    town = pd.Categorical(X.town, ["unused", "b", "$c^$", "a"])
    for other in (X.convert_dtypes(), X.astype(object), X.assign(town=town)):
        assert (model.predict_proba(other) == expected).all()
        assert (fit(other, y).predict_proba(other) == expected).all()
    for plain in (X.to_numpy(), X.to_numpy().tolist()):
        assert (fit(plain, y).predict_proba(plain) == expected).all()


def test_categories_that_are_numbers_go_by_value():
    codes = np.arange(200) % 4
    model = fit(pd.DataFrame({"c": pd.Categorical(codes)}), codes % 2)
    for column in ([3, 2], [3.0, 2.0, np.nan], ["3", "2"], pd.Categorical([3, 2], [3, 2, 9])):
        assert model.predict(pd.DataFrame({"c": column}))[:2].tolist() == [1, 0]


def test_weights():
    X, y, _ = mixed()
    weights = np.where(y, 9.0, 1.0)
    weighted = fit(X, y, weights).predict_proba(X)
    assert (fit(X, y, class_weight={True: 9}).predict_proba(X) == weighted).all()
    assert (fit(X, y, weights * 2.0**-40).predict_proba(X) == weighted).all()
    blank = np.zeros((len(y), 1))
    assert fit(blank, y, weights).predict_proba(blank)[0, 1] == pytest.approx(
        np.average(y, weights=weights)
    )
    assert fit(blank, y, weights, class_weight="balanced").predict_proba(blank)[0, 1] == (
        pytest.approx(0.5)
    )
    kept = np.arange(len(y)) % 3 > 0
    assert (fit(X, y, kept).predict_proba(X) == fit(X[kept], y[kept]).predict_proba(X)).all()
    classes = np.where(kept, y, 2 + np.arange(len(y)) % 2)
    assert fit(X, classes, kept).predict_proba(X)[:, 2:].max() < 1e-6


@pytest.mark.parametrize("spoil", [np.exp, lambda x: np.where(np.arange(len(x)) % 20, x, -9999)])
def test_tails_outliers_and_codes_do_no_harm(spoil):
    rng = np.random.default_rng(0)
    x = 2 * rng.normal(size=4000)
    truth = np.where(x > 0, 0.9, 0.1)
    X = np.column_stack([spoil(x), rng.standard_cauchy(4000)])
    X[:2, 1] = 1.7e308, -1.7e308
    chances = fit(X, rng.random(4000) < truth).predict_proba(X)[:, 1]
    assert chances[(x > 4.5) & (X[:, 0] > 0)].mean() == pytest.approx(0.9, abs=0.05)
    assert np.abs(chances - truth)[X[:, 0] > -9999].mean() < 0.04


@pytest.mark.parametrize("code", [-9999, 999])
def test_a_code_is_as_good_as_a_missing_value(code):
    rng = np.random.default_rng(0)
    x, is_coded = rng.normal(size=1400), rng.random(1400) < 0.02
    y, new = rng.random(1400) < np.where(is_coded, 0.9, expit(3 * x)), np.c_[[0.0, -3, 3]]
    coded, blank = (fit(np.c_[np.where(is_coded, each, x)], y) for each in (code, np.nan))
    expected = blank.predict_proba(np.where(new, new, np.nan))
    np.testing.assert_allclose(coded.predict_proba(np.where(new, new, code)), expected, atol=1e-6)
    assert coded.plot_terms().axes[0].child_axes[0].get_xticklabels()[0].get_text() == str(code)


def test_ids_do_not_leak_the_order_of_the_rows():
    X = pd.DataFrame({"id": [f"P{i:04}" for i in range(1400)]})
    chances = fit(X, np.arange(1400) >= 700).predict_proba(pd.DataFrame({"id": ["new"]}))
    assert chances[0, 1] == pytest.approx(0.5)


@pytest.mark.parametrize("seed", range(3))
def test_a_class_of_one_row_is_learnt(seed):
    X = np.random.default_rng(seed).normal(size=(300, 3))
    X[0] += 8
    assert fit(X, np.arange(300) == 0).predict(X).tolist() == [True] + [False] * 299


@pytest.mark.parametrize("rows", [2, 4, 6])
def test_a_few_rows_of_noise_give_no_certainty(rows):
    rng, y = np.random.default_rng(0), np.arange(200) % 2
    models = [fit(rng.normal(size=(rows, 3)), y[:rows]) for _ in range(20)]
    losses = [log_loss(y, each.predict_proba(rng.normal(size=(200, 3)))) for each in models]
    assert np.mean(losses) < 1.4 * np.log(2)


def test_masked_cells_are_missing_values():
    X = np.ma.masked_less(np.random.default_rng(0).normal(size=(200, 3)), -1)
    y, filled = X.data[:, 0] > 0, X.filled(np.nan)
    assert (fit(X, y).predict_proba(X) == fit(filled, y).predict_proba(filled)).all()


def test_what_would_spoil_a_model_in_silence_warns(model):
    X, y, _ = mixed(200)
    with pytest.warns(UserWarning, match="'dose' is text that holds mostly numbers"):
        fit(X.assign(dose=X.dose.astype(object).mask(X.index == 3, "?")), y)
    with pytest.warns(UserWarning, match="'town' holds mostly categories that fit did not see"):
        model.predict(X.assign(town=X.town.factorize()[0]))
    for spelling in ("%Y-%m-%d %H:%M", "%d/%m/%y", "%d-%b-%Y"):
        with pytest.warns(UserWarning, match="'day' is text that holds mostly dates"):
            fit(X.assign(day=pd.date_range("2020", periods=200).strftime(spelling)), y)
    with pytest.warns(UserWarning, match="Only one class has any weight"):
        fit(X, y, (y == y[0]) * 1.0)
    with pytest.warns(UserWarning, match="rows count as 1"):
        fit(X, y, np.where(X.index == 0, 1e4, 1))


def test_a_failed_fit_leaves_no_model():
    X, y, _ = mixed(50)
    with pytest.raises(ValueError, match=r"'age'.*infinity"):
        (model := fit(X, y)).fit(X.iloc[:, ::-1].assign(age=np.inf), y)
    with pytest.raises(NotFittedError):
        model.predict(X.iloc[:, ::-1])


def test_durations_and_periods():
    hours = np.random.default_rng(0).uniform(0, 72, 200)
    months = pd.period_range("2000-01", periods=200, freq="M")
    model = fit(X := pd.DataFrame({"t": pd.to_timedelta(hours, "h"), "m": months}), hours > 24)
    axis = model.plot_terms("t").axes[0]
    assert (axis.get_xlabel(), round(axis.lines[0].get_xdata()[-1])) == ("t (days)", 3)
    bars = model.plot_explanation(X.iloc[0]).axes[0].patches
    assert sum(bar.get_width() for bar in bars) == pytest.approx(model.explain(X).iloc[0].sum())


def test_a_pure_interaction_among_60_features_is_found():
    X = np.random.default_rng(0).normal(size=(1500, 60))
    y = X[:, 7] * X[:, 41] > 0
    model = fit(X[:500], y[:500])
    assert model.term_importances().index[0] == "x7 × x41"
    assert model.score(X[500:], y[500:]) > 0.9


def test_wide_noise_gives_no_confidence_and_wide_signal_is_found():
    X = np.random.default_rng(0).normal(size=(600, 1000))
    y = np.arange(600) % 2
    assert log_loss(y[100:], fit(X[:100], y[:100]).predict_proba(X[100:])) < np.log(2) + 0.04
    X[:, 900] += 3 * y
    assert fit(X[:100], y[:100]).score(X[100:], y[100:]) > 0.88


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda X: X.assign(age=np.inf), "'age'.*infinity"),
        (lambda X: X.assign(age="old"), "'age'.*could not convert"),
        (lambda X: X.assign(day=5), "'day'.*held dates"),
        (lambda X: X.assign(age=X.day), "'age'.*held numbers"),
        (lambda X: X.iloc[:, ::-1], "feature names should match"),
        (lambda X: X.iloc[:0], "0 sample"),
    ],
)
def test_other_columns_are_refused(model, change, message):
    with pytest.raises(ValueError, match=message):
        model.predict(change(mixed(5)[0]))


def test_a_weight_is_one_number_or_one_for_each_row():
    X, y = mixed(60)[:2]
    assert (fit(X, y, 2.0).predict_proba(X) == fit(X, y).predict_proba(X)).all()
    with pytest.raises(ValueError, match=r"must have the shape \(60,\)"):
        fit(X, y, np.ones(59))


@pytest.mark.parametrize(
    ("parameters", "weight", "message"),
    [
        ({}, -1, "Negative values"),
        ({}, np.nan, "sample_weight contains NaN"),
        ({"class_weight": {True: -1}}, 1, "Negative values"),
        ({"class_weight": "even"}, 1, "class_weight"),
        ({"max_pairs": 1.5}, 1, "max_pairs must be a whole number"),
    ],
)
def test_bad_parameters_are_refused(model, parameters, weight, message):
    with pytest.raises(ValueError, match=message):
        clone(model).set_params(**parameters).fit(*mixed(20)[:2], np.full(20, weight))
