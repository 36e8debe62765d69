"""Explanations, figures and JSON of BoostedFANS."""

import json
import pickle
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

from fansbench import BoostedFANSClassifier, InputError

ROOT = Path(__file__).parents[2]
TERMS = ["age", "town", "day", "top / base", "shop & item", "dose × flag", "(top / base) × flag"]
TRIPLE = "town × flag × wait"


def fit(X, y, sample_weight=None, **parameters):
    return BoostedFANSClassifier(random_state=0, **parameters).fit(X, y, sample_weight)


def table(n=4000, seed=0):
    """A table whose truth has every kind of term. "yes" is the rarer class."""
    rng = np.random.default_rng(seed)
    base = rng.lognormal(size=n)
    shop = rng.integers(24, size=n)
    item = rng.integers(3, size=n)
    shops = np.where(rng.random(n) < 0.03, None, [f"s{number}" for number in shop])
    X = pd.DataFrame(
        {
            "age": np.where(rng.random(n) < 0.1, np.nan, rng.uniform(20, 80, n)),
            "dose": np.where(rng.random(n) < 0.05, -9999, rng.normal(size=n)),
            "town": rng.choice(np.array(["a", "$c^$", None]), n),
            "flag": rng.random(n) < 0.5,
            "day": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(900, size=n), "D"),
            "wait": pd.to_timedelta(rng.integers(72, size=n), "h"),
            "top": base * rng.lognormal(0, 0.1, n),
            "base": base,
            "shop": shops,
            "item": [f"é{number}" for number in item],
            "same": 1.0,
        }
    )
    sign = np.where(X.flag, 1, -1)
    odds = np.sin(X.age / 8).fillna(1.5) + (X.town == "a") + (X.day.dt.year == 2021) - 2
    odds += sign * X.dose.clip(-2, 2) + np.log(X.top / X.base) * (12 + 10 * sign)
    odds += np.where((shop + item) % 3, -0.8, 1.6)
    odds += 1.5 * sign * np.where(X.town == "a", 1, -0.5) * np.where(X.wait > "36h", 1, -1)
    return X, np.where(rng.random(n) < expit(odds), "yes", "no")


def new_rows():
    """Rows with all that fit did not see, too."""
    X = table(60, seed=1)[0]
    X.loc[:3, ["town", "shop"]] = "new"
    X.loc[3:5, "item"] = ["new", None, "new"]
    X.loc[6:8, "base"] = [0, np.nan, -1e9]
    X.loc[9, ["day", "wait", "dose"]] = [pd.NaT, pd.NaT, np.nan]
    return X


@pytest.fixture(scope="module")
def model():
    return fit(*table())


@pytest.fixture(scope="module")
def several():
    X, y = table(900)
    return fit(X, np.where(X.dose * np.where(X.flag, 1, -1) > 0.5, "maybe", y))


def texts(labels):
    return [label.get_text() for label in labels]


def contents(figure):
    """All that a figure shows, without the time that it takes to draw."""
    found = []
    for axis in figure.axes:
        found += [line.get_xydata() for line in axis.lines]
        found += [bar.get_bbox().bounds for bar in axis.patches]
        found += [path.vertices for each in axis.collections for path in each.get_paths()]
        found += [image.get_array().data for image in axis.images]
        found += [axis.get_title(), *texts(axis.get_xticklabels() + axis.get_yticklabels())]
    return found


def test_each_kind_of_term_is_named_and_exact(model):
    X = table()[0]
    terms = model.term_importances()
    kinds = ["curve"] * 3 + ["ratio", "combination", "surface", "triple", "triple"]
    assert terms.kind[[*TERMS, TRIPLE]].tolist() == kinds
    assert terms.loc["same", "size"] == 0
    assert (terms["size"].drop(X.columns) > 0).all()

    parts = model.explain(X)
    assert parts.columns[: X.shape[1]].tolist() == X.columns.tolist()
    sizes = parts.drop(columns="intercept").abs().mean()
    pd.testing.assert_series_equal(
        sizes.sort_index(), terms["size"].sort_index(), atol=1e-5, check_names=False
    )
    for rows in (X, new_rows()):
        expected = logit(model.predict_proba(rows)[:, 1])
        np.testing.assert_allclose(model.explain(rows).sum(axis=1), expected, atol=1e-8)


def test_a_term_depends_only_on_the_columns_in_its_name(model):
    X = table(100)[0]
    parts = model.explain(X)
    for column in X:
        changed = model.explain(X.assign(**{column: X[column].to_numpy()[::-1]})) != parts
        assert all(column in re.findall(r"\w+", name) for name in parts.columns[changed.any()])


def test_names_that_collide_stay_apart():
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 3)))
    X.columns = "intercept", "b", "intercept × b"
    model = fit(X, X.intercept * X.b > 0)
    parts = model.explain(X)
    assert parts.columns.is_unique
    assert parts.intercept.nunique() == 1
    assert BoostedFANSClassifier.from_json(model.to_json()).explain(X).equals(parts)


@pytest.mark.parametrize(
    ("n_first", "options", "expected"),
    [
        (20, {}, "a"),
        (40, {}, "b"),
        (30, {}, "b"),
        (20, {"class_weight": {"a": 9}}, "a"),
        (20, {"sample_weight": np.repeat([9, 1], [20, 40])}, "a"),
        (20, {"sample_weight": np.repeat([1, 0], [30, 30])}, "b"),
    ],
)
def test_the_default_is_the_class_of_fewer_rows(n_first, options, expected):
    X = np.arange(60.0)[:, None]
    model = fit(X, np.where(X[:, 0] < n_first, "a", "b"), **options)
    for same in (model, BoostedFANSClassifier.from_json(model.to_json())):
        parts = same.explain(X)
        assert parts.attrs["about"] == same.term_importances().attrs["about"] == expected
        assert f"about {expected}" in str(parts)
        chances = same.predict_proba(X)[:, "ab".index(expected)]
        np.testing.assert_allclose(expit(parts.sum(axis=1)), chances, atol=1e-12)


def test_either_class_can_be_chosen(model):
    X = new_rows()
    other = model.explain(X, about="no")
    assert other.equals(0.0 - model.explain(X))
    assert other.equals(model.explain(X, pair=("yes", "no")))
    assert "class no against class yes" in model.plot_terms("age", about="no").get_suptitle()
    title = model.plot_explanation(X.iloc[20], about="no").get_suptitle()
    assert f"class no has {model.predict_proba(X)[20, 0]:.1%}" in title


def test_the_view_of_one_of_several_classes_is_the_mean_of_its_pairs(several):
    X = new_rows()
    pairs = [("maybe", "no"), ("yes", "no")]
    first, second = (several.explain(X, pair=pair) for pair in pairs)
    parts = several.explain(X, about="no")
    pd.testing.assert_frame_equal(
        parts, first.add(second, fill_value=0)[parts.columns] / 2, check_names=False
    )
    assert set(parts) == {*first, *second}
    first, second = (several.term_importances(pair=pair)["size"] for pair in pairs)
    sizes = several.term_importances(about="no")["size"]
    np.testing.assert_allclose(sizes, first.add(second, fill_value=0)[sizes.index] / 2)

    X = table(900)[0]
    drawn = several.plot_terms("dose × flag", about="no").axes[0].images[0].get_array()
    values = several.explain(X, about="no")["dose × flag"].to_numpy()
    assert np.abs(values[:, None] - drawn.ravel()).min(axis=1).max() < 1e-6
    title = several.plot_explanation(X.iloc[0], about="no").get_suptitle()
    assert "mean log-odds of class no against each other class" in title
    assert f"{several.predict_proba(X)[0, 1]:.1%}" in title


@pytest.mark.parametrize(
    ("choice", "message"),
    [
        ({}, "With 3 classes, about must be one of"),
        ({"about": "never"}, "about must be one of"),
        ({"about": ("no", "yes")}, "about must be one of"),
        ({"pair": ("no", "no")}, "pair must be two of"),
        ({"about": "no", "pair": ("yes", "no")}, "not both"),
    ],
)
def test_a_wrong_choice_of_class_is_refused(several, choice, message):
    with pytest.raises(ValueError, match=message):
        several.term_importances(**choice)


def test_curves_and_bars_show_the_model_in_the_features_units(model):
    X = table()[0]
    parts = model.explain(X)
    figure = model.plot_terms(["age", "town", "item & shop", "top / base", "same"])
    figure.draw_without_rendering()
    assert "95%" in figure.get_suptitle()
    age, town, combination, ratio, same = figure.axes

    x, heights = age.lines[0].get_data()
    assert 20 < x[0] < 21 < 79 < x[-1] < 80
    middles = X.iloc[[0] * (len(x) - 1)].assign(age=(x[1:] + x[:-1]) / 2)
    np.testing.assert_allclose(heights[:-1], model.explain(middles).age, atol=1e-6)
    assert age.child_axes[0].patches[0].get_height() == parts.age[X.age.isna()].iloc[0]

    x, line = age.lines[1].get_data()
    rows = X.iloc[[0] * len(x)].assign(age=x)
    exact = model.explain(rows).age.to_numpy()
    errors = model._models[0].errors[0, model._encode(rows)[0]]
    assert (np.abs(line - exact) <= errors + 1e-6).all()
    band = age.collections[0].get_paths()[0].vertices
    np.testing.assert_allclose(
        [band[band[:, 0] == at, 1].max() for at in x], exact + 1.96 * errors, atol=1e-6
    )

    labels = texts(town.get_xticklabels())
    assert town.patches[labels.index("a")].get_height() == parts.town[X.town == "a"].iloc[0]
    assert labels[-1] == "(missing)"
    for label, bar in zip(
        texts(combination.get_yticklabels())[:8], combination.patches, strict=False
    ):
        shop, item = label.split("\n& ")
        rows = (X.shop.fillna("(missing)") == shop) & (X.item == item)
        assert set(parts["shop & item"][rows]) == {bar.get_width()}
    assert 0.6 < ratio.lines[0].get_xdata()[0] < 0.85
    assert "dropped" in same.texts[0].get_text()
    with pytest.raises(ValueError, match="Did you mean 'age'"):
        model.plot_terms("aeg")


def test_heat_maps_show_the_model_under_true_labels(model):
    X = table()[0]
    parts = model.explain(X)
    surface, *slices, _ = model.plot_terms(["flag × dose", "wait × town × flag"]).axes
    assert set(parts["dose × flag"]) == set(surface.images[0].get_array().ravel().tolist())
    assert texts(surface.get_yticklabels())[-1] == "-9999"

    assert [axis.get_title() for axis in slices] == ["0", "1"]
    towns = X.town.fillna("(missing)").str.replace("$", r"\$")
    for flag, axis in enumerate(slices):
        rows = zip(texts(slices[0].get_yticklabels()), axis.images[0].get_array(), strict=True)
        for town, drawn in rows:
            chosen = (X.flag == flag) & (towns == town)
            by_wait = parts[TRIPLE][chosen].groupby(X.wait).first()
            assert by_wait.unique().tolist() == pd.unique(drawn.data).tolist()


def test_dropped_curves_are_not_drawn_by_default():
    X = pd.DataFrame({"x": np.arange(60.0), "same": 1})
    assert len(fit(X, X.x > 20).plot_terms().axes) == 1
    with pytest.raises(InputError, match="no term to draw"):
        fit(X[["same"]], X.x > 20).plot_terms()


def test_a_rows_bars_sum_to_its_log_odds_and_show_its_values(model):
    X = table(4)[0].assign(top=3.0, base=2.5, flag=True, shop="s1", item="é2", dose=-1.5)
    axis = model.plot_explanation(X.iloc[3], terms=30).axes[0]
    bars = dict(zip(texts(axis.get_yticklabels()), axis.patches, strict=True))
    parts = model.explain(X).iloc[3]
    assert sum(bar.get_width() for bar in bars.values()) == pytest.approx(parts.sum())
    for name, values in {
        "top / base": "1.2",
        "(top / base) × flag": "(1.2, True)",
        "shop & item": "(s1, é2)",
        "dose × flag": "(-1.5, True)",
    }.items():
        assert bars[f"{name} = {values}"].get_width() == parts[name]


def assert_survives_json(model, X, **choice):
    text = model.to_json()
    json.loads(text, parse_constant=pytest.fail)
    restored = BoostedFANSClassifier.from_json(text)
    assert (restored.predict_proba(X) == model.predict_proba(X)).all()
    np.testing.assert_array_equal(restored.predict(X), model.predict(X), strict=True)
    np.testing.assert_array_equal(restored.feature_importances_, model.feature_importances_)
    assert restored.explain(X, **choice).equals(model.explain(X, **choice))
    assert restored.term_importances(**choice).equals(model.term_importances(**choice))
    assert restored.to_json() == text
    return restored


def test_json_carries_every_kind_of_term_and_its_figure(model):
    restored = assert_survives_json(model, new_rows())
    first, second = (contents(each.plot_terms([*TERMS, TRIPLE])) for each in (model, restored))
    np.testing.assert_equal(first, second)


def test_json_carries_several_classes(several):
    restored = assert_survives_json(several, new_rows(), about="no")
    terms = ["age", "dose × flag"]
    first, second = (contents(each.plot_terms(terms, about="no")) for each in (several, restored))
    np.testing.assert_equal(first, second)


def test_json_carries_a_pickle_of_the_release():
    model, *_ = pickle.loads((ROOT / "tests/released/format2/boosted.pickle").read_bytes())
    X = pd.read_csv(ROOT / "tests/released/table.csv").drop(columns="kind")
    restored = assert_survives_json(model, X, pair=(0, 1))
    assert restored.plot_terms(about=1).axes


@pytest.mark.parametrize(
    "labels",
    [
        np.array([False, True]),
        np.array([3, 2**60 + 1]),
        np.array([-1, 1], np.float32),
        np.array(["1", "é"]),
        np.array(["no", "yes"], object),
        np.array(["2020-01-01", "2021-01-01"], "datetime64[ns]"),
    ],
    ids=lambda labels: str(labels.dtype),
)
def test_json_keeps_the_labels_type(labels):
    X = np.arange(40.0)[:, None]
    restored = assert_survives_json(fit(X, np.repeat(labels, [15, 25])), X, about=labels[1])
    assert not hasattr(restored, "feature_names_in_")
    assert restored.plot_explanation(X[0]).axes


def test_json_keeps_the_parameters_and_a_model_without_terms():
    X = pd.DataFrame({"same": 1.0, "empty": np.nan}, range(20))
    model = fit(X, X.index % 2, max_pairs=2, monotonic_cst={"same": 1}, class_weight={0: 2, 1: 1})
    assert clone(assert_survives_json(model, X)).get_params() == model.get_params()
    with pytest.raises(NotFittedError):
        clone(model).to_json()


def test_the_scorer_in_the_docs_needs_only_numpy(model, several):
    page = (ROOT / "docs/boosted-json.md").read_text("utf-8")
    scorer = {}
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], scorer)
    X = new_rows()
    day = pd.Timedelta(days=1)
    plain = X.assign(day=(X.day - pd.Timestamp(0)) / day, wait=X.wait / day).astype(object)
    rows = plain.where(plain.notna(), None).to_dict("records")
    for fitted in (model, several):
        for each in json.loads(fitted.to_json())["models"]:
            expected = fitted.explain(X, pair=each["classes"]).sum(axis=1)
            scores = [scorer["log_odds"](each, row) for row in rows]
            np.testing.assert_allclose(scores, expected, atol=1e-5)


@pytest.mark.filterwarnings("ignore:Column .shop. holds mostly")
def test_the_json_tells_rare_categories_from_missing_ones_in_a_combination():
    rng = np.random.default_rng(0)
    shop = rng.choice(np.array([*map(str, "abcdefghijklmnopqrstuv"), None]), 1500)
    shop[:900] = [f"once {i}" for i in range(900)]
    X = pd.DataFrame({"shop": shop, "item": rng.choice(["x", "y"], 1500)})
    model = fit(X, (X.item == "x") == (X.index < 900))
    assert_survives_json(model, X)
    terms = {term["name"]: term for term in json.loads(model.to_json())["models"][0]["terms"]}
    firsts = [first for first, _, _ in terms["shop & item"]["axes"][0]["pairs"]]
    assert firsts[:4] == [None, None, False, False]


def first_term(document):
    return document["models"][0]["terms"][0]


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda d: d.update(version=2), "has version 2.*upgrade"),
        (lambda d: d.pop("format"), "is no model"),
        (lambda d: d.pop("features"), "top level: it lacks 'features'"),
        (lambda d: d["models"].pop(), "a model for each pair"),
        (lambda d: d["models"][0].update(intercept=np.nan), "no finite number"),
        (lambda d: d["features"][0]["edges"].reverse(), "feature.*age.*do not ascend"),
        (lambda d: first_term(d)["table"].pop(), "term 'age'.*does not fit its axes"),
        (lambda d: first_term(d).update(table=[None]), "term 'age'.*no finite number"),
        (lambda d: first_term(d)["axes"][0].update(missing=-1), "does not fit its axes"),
        (lambda d: first_term(d)["axes"][0].update(edges=[0.5]), "does not fit its entry"),
        (lambda d: first_term(d)["axes"][0].update(columns=["x"]), "has nothing like"),
    ],
)
def test_damaged_json_is_refused(model, damage, message):
    document = json.loads(model.to_json())
    damage(document)
    with pytest.raises(InputError, match=message):
        BoostedFANSClassifier.from_json(json.dumps(document))


@pytest.mark.parametrize("text", ["model.json", "", "[" * 100_000, None], ids=range(4))
def test_what_is_no_json_is_refused(text):
    with pytest.raises(InputError, match="This is no JSON"):
        BoostedFANSClassifier.from_json(text)
