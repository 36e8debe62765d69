"""What a method receives, against scikit-learn fitted by hand on the same rows."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.compose import make_column_selector as select
from sklearn.compose import make_column_transformer as by_column
from sklearn.ensemble import (
    BaggingClassifier,
    HistGradientBoostingClassifier,
    RandomForestClassifier,
    VotingClassifier,
)
from sklearn.impute import KNNImputer, SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import accuracy_score
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, OrdinalEncoder, StandardScaler
from toys import Centroids, by_hand, mixed_table

from fansbench import InputError, Method, Study
from fansbench.study.input_choices import with_inputs
from fansbench.study.loading import load_study
from fansbench.study.study import design_of

BOOSTING = HistGradientBoostingClassifier(max_iter=5, min_samples_leaf=5)
FOREST, LINEAR = RandomForestClassifier(5), LogisticRegression()
ONE_HOT = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
IMPUTERS = [SimpleImputer(), SimpleImputer(strategy="constant", add_indicator=True), KNNImputer()]
ENCODERS = [
    ONE_HOT,
    OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1, encoded_missing_value=-2),
]
PICKERS = [
    (["a", "n"], ["colour", "code"]),
    ([0, 2], [3, 4]),
    (select(dtype_include="number"), select(dtype_exclude="number")),
    (select(dtype_include=float), select(dtype_include="category")),
]


def form_for(method, data, **options):
    study = Study(data, methods={"m": method}, **options)
    return with_inputs(design_of(study))[0].inputs["m", ""].form


@st.composite
def pipelines(draw):
    imputer, encoder, (numbers, text) = (
        draw(st.sampled_from(each)) for each in (IMPUTERS, ENCODERS, PICKERS)
    )
    columns = by_column((make_pipeline(imputer, StandardScaler()), numbers), (encoder, text))
    pipeline = Pipeline([("columns", columns), ("model", draw(st.sampled_from([LINEAR, FOREST])))])
    search = GridSearchCV(pipeline, {"model": [GaussianNB(), LINEAR]}, cv=2)
    return draw(st.sampled_from([pipeline, pipeline, search, BOOSTING]))


@settings(max_examples=12, derandomize=True, deadline=None, database=None)
@given(
    method=pipelines(),
    seed=st.integers(0, 99),
    gaps=st.sampled_from([0, 0.2]),
    classes=st.sampled_from([2, 3]),
    drawn=st.booleans(),
)
@pytest.mark.filterwarnings("ignore")
def test_a_capable_method_scores_as_by_hand(compute, method, seed, gaps, classes, drawn):
    X, y = mixed_table(seed, gaps, classes)
    study = Study((lambda rng: (X, y)) if drawn else (X, y), methods=[method], seed=seed)
    typed = X.astype({"colour": "category", "code": "category"})
    model, X_test, y_test = by_hand(study, study.cell(repetition=0).estimator, typed, y)
    values = compute(study)
    assert values["accuracy"] == accuracy_score(y_test, model.predict(X_test))
    chances = model.predict_proba(X_test)[
        np.arange(len(y_test)), np.searchsorted(model.classes_, y_test)
    ]
    assert values["log_loss"] == pytest.approx(
        -np.log(np.maximum(chances, 1e-15)).mean(), rel=1e-12
    )


@pytest.mark.parametrize(
    "method", [FOREST, BOOSTING, *(make_pipeline(i, LINEAR) for i in IMPUTERS)]
)
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_an_array_keeps_its_gaps(compute, method, dtype):
    X, y = mixed_table()
    study = Study((X := X[["a", "b"]].to_numpy(dtype), y), methods=[method])
    model, X_test, y_test = by_hand(study, (cell := study.cell(repetition=0)).estimator, X, y)
    np.testing.assert_array_equal(cell.X_test, X_test, strict=True)
    assert compute(study)["accuracy"] == model.score(X_test, y_test)


class OwnForest(RandomForestClassifier):
    def fit(self, X, y):
        return super().fit(X, y)


class Fussy(RandomForestClassifier):
    """Inherits a claim that it does not keep."""

    def fit(self, X, y):
        return super().fit(StandardScaler().fit_transform(np.asarray_chkfinite(X)), y)


@pytest.mark.parametrize(
    ("method", "form"),
    [
        ("boosting", "raw"),
        ("forest", "gaps"),
        ("svm", "encoded"),
        ("FANS", "encoded"),
        (GaussianNB(), "encoded"),
        (OwnForest(3), "gaps"),
        (Fussy(3), "encoded"),
        (BaggingClassifier(BOOSTING, 2), "gaps"),
        (clone(BOOSTING).set_params(max_bins=2), "gaps"),
        (clone(BOOSTING).set_params(categorical_features=None), "gaps"),
        (make_pipeline(SimpleImputer(), LINEAR), "gaps"),
        (make_pipeline(SimpleImputer(strategy="most_frequent"), ONE_HOT, LINEAR), "raw"),
        (make_pipeline(by_column((ONE_HOT, ["colour"]), ("passthrough", ["a"])), LINEAR), "filled"),
        (
            make_pipeline(by_column((StandardScaler(), ["a"]), remainder="passthrough"), LINEAR),
            "encoded",
        ),
        (make_pipeline(FunctionTransformer(pd.get_dummies), FOREST), "raw"),
        (make_pipeline(FunctionTransformer(np.tanh), LINEAR), "encoded"),
        (VotingClassifier([("a", BOOSTING), ("b", FOREST)]), "gaps"),
        (VotingClassifier([("a", BOOSTING), ("b", LINEAR)]), "encoded"),
        (GridSearchCV(Pipeline([("m", FOREST)]), {"m": [FOREST, LINEAR]}, cv=2), "encoded"),
        (Method("boosting", input="encoded"), "encoded"),
    ],
)
def test_each_method_gets_the_least_changed_form_that_it_can_take(compute, method, form):
    assert form_for(method, mixed_table()) == form
    assert compute(Study(mixed_table(), methods=[method]))["accuracy"] > 0.4


def test_the_form_suits_every_point_of_the_grid():
    method, grid = Pipeline([("model", FOREST)]), {"m__model": [FOREST, LINEAR]}
    assert form_for(method, mixed_table(), grid=grid) == "encoded"

    def text_comes_late(rng, level):
        X, y = mixed_table(gaps=0)
        return X if level == 11 else X[["a"]], y

    assert form_for(FOREST, text_comes_late, grid={"level": range(12)}) == "gaps"


def test_gaps_that_only_a_later_repetition_has_are_allowed_for():
    method = make_pipeline(by_column((ONE_HOT, ["colour"]), ("passthrough", ["a"])), LINEAR)
    assert form_for(method, mixed_table(gaps=0)) == "raw"
    assert form_for(method, lambda rng: mixed_table(gaps=0)) == "filled"


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("kind", [object, "str"] if pd.__version__ >= "3" else [object])
def test_a_selector_of_strings_finds_the_text_of_a_file(tmp_path, kind):
    X, y = mixed_table()
    X.drop(columns="code").assign(y=y).to_csv(path := tmp_path / "t.csv", index=False)
    columns = by_column((ONE_HOT, select(dtype_include=kind)))
    cell = Study(path, methods=[make_pipeline(columns, LINEAR)]).cell(repetition=0)
    assert "onehotencoder__colour_red" in columns.fit(cell.X_train).get_feature_names_out()


def test_a_booster_gets_dates_as_numbers_beside_its_text():
    X, y = mixed_table()
    cell = Study(
        (X.assign(day=pd.date_range("2020", periods=len(y))), y), methods=["boosting"]
    ).cell(repetition=0)
    assert (cell.X_train.day.dtype, cell.X_train.colour.dtype) == (float, "category")


def test_a_data_functions_frame_stays_one_unless_the_method_needs_arrays(compute):
    def draw(rng):
        X, y = mixed_table(gaps=0)
        return X[["a", "b"]], y

    study = Study(draw, methods={"linear": LINEAR, "own": Centroids()})
    assert list(study.cell(classifier="linear", repetition=0).X_train) == ["a", "b"]
    assert compute(study, classifier="own")["accuracy"] > 0.6


def test_a_mistake_in_a_pipeline_shows_as_it_would_by_hand(compute):
    method = make_pipeline(by_column((ONE_HOT, ["color"])), LINEAR)
    assert form_for(method, mixed_table()) == "raw"
    with pytest.raises(ValueError, match="column"):
        compute(Study(mixed_table(), methods=[method]))


def test_input_overrides_the_choice(compute, tmp_path):
    assert (
        Study(mixed_table(), methods=[Method(LINEAR, input="raw")])
        .cell(repetition=0)
        .X_train.a.hasnans
    )
    with pytest.raises(ValueError, match="NaN"):
        compute(
            Study(
                (mixed_table()[0][["a"]], mixed_table()[1]), methods=[Method("FANS", input="raw")]
            )
        )
    by_position = Method(make_pipeline(by_column(("passthrough", [1])), LINEAR), input="encoded")
    with pytest.raises(InputError, match="Pick columns by name"):
        Study(mixed_table(), methods=[by_position]).cell(repetition=0)
    (path := tmp_path / "s.toml").write_text(
        'data = "binary"\nmethods.m = { estimator = "svm", input = "raw" }'
    )
    assert load_study(path).methods["m"].input == "raw"


def test_a_method_cannot_spoil_the_raw_table():
    study = Study(mixed_table(), methods=["boosting"])
    first = study.cell(repetition=0).X_train
    expected, first.loc[:, "a"] = first.copy(), 0.0
    pd.testing.assert_frame_equal(study.cell(repetition=0).X_train, expected)


def test_nested_estimators_get_different_seeds_and_a_lone_one_the_cells():
    vote = VotingClassifier([(name, RandomForestClassifier(random_state=0)) for name in "abc"])
    study = Study(mixed_table(), methods={"vote": vote, "lone": FOREST, "piped": "svm"})
    seeds = {
        each.random_state
        for i in (0, 1)
        for _, each in study.cell(classifier="vote", repetition=i).estimator.estimators
    }
    lone, piped = (
        study.cell(classifier=each, repetition=0).estimator for each in ("lone", "piped")
    )
    assert (len(seeds), lone.random_state) == (6, piped[-1].random_state)


def strings_of(X):
    return list(X.select_dtypes(["object", "string"]))


@pytest.mark.parametrize("input", ["auto", "raw"])
@pytest.mark.parametrize(
    "step",
    [
        by_column((ONE_HOT, strings_of), (StandardScaler(), ["b"])),
        make_pipeline(FunctionTransformer(lambda X: (X.colour + X.code).to_frame()), ONE_HOT),
    ],
    ids=["a selector", "string arithmetic"],
)
def test_own_code_that_expects_strings_scores_as_by_hand(step, input):
    X, y = mixed_table(gaps=0)
    study = Study((X, y), methods={"m": Method(make_pipeline(step, LINEAR), input=input)})
    model, X_test, _ = by_hand(study, clone(make_pipeline(step, LINEAR)), X, y)
    cell = study.cell(repetition=0)
    found = cell.estimator.fit(cell.X_train, cell.y_train).predict_proba(cell.X_test)
    np.testing.assert_allclose(found, model.predict_proba(X_test))


def test_own_code_that_is_indifferent_gets_categories():
    step = FunctionTransformer(lambda X: X[["colour"]])
    cell = Study(mixed_table(), methods=[make_pipeline(step, ONE_HOT, LINEAR)]).cell(repetition=0)
    assert cell.X_train["colour"].dtype == "category"


def test_columns_may_be_named_by_text_and_numbers_together(compute):
    X, y = mixed_table()
    for each in (X, X[["a", "b"]], X[["b", "n"]].fillna(0)):
        study = Study((each.rename(columns={"b": 0}), y), methods=[BOOSTING])
        assert np.isfinite(compute(study)["log_loss"])


def test_a_pipeline_with_memory_and_own_code_runs(run, tmp_path):
    steps = [("own", FunctionTransformer(lambda X: X[["n"]])), ("model", LINEAR)]
    methods = {"cached": Pipeline(steps, memory=str(tmp_path)), "plain": Pipeline(steps)}
    cached, plain = run(Study(mixed_table(), methods=methods, repetitions=1)).log_loss.values
    assert cached == plain
