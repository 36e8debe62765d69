"""What a method receives, against scikit-learn fitted by hand on the same rows."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.compose import make_column_selector as select
from sklearn.compose import make_column_transformer as by_column
from sklearn.ensemble import (
    AdaBoostClassifier,
    BaggingClassifier,
    HistGradientBoostingClassifier,
    RandomForestClassifier,
    StackingClassifier,
    VotingClassifier,
)
from sklearn.impute import KNNImputer, SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.multiclass import OneVsOneClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, OrdinalEncoder, StandardScaler
from toys import Centroids, by_hand, mixed_table

from fansbench import InputError, Method, Study
from fansbench.study.design.input_choices import first_choices
from fansbench.study.files.loading import load_study
from fansbench.study.study import design_of

BOOSTING = HistGradientBoostingClassifier(max_iter=5, min_samples_leaf=5)
FOREST, LINEAR = RandomForestClassifier(5), LogisticRegression()
ONE_HOT = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
UNKNOWN = {"handle_unknown": "use_encoded_value", "unknown_value": -1}
IMPUTERS = [SimpleImputer(), SimpleImputer(strategy="constant", add_indicator=True), KNNImputer()]


def form_for(method, data):
    return form_in(Study(data, methods={"m": method}))


def form_in(study):
    return first_choices(design_of(study), "")["m"][0].input.form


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


@pytest.mark.parametrize(
    ("method", "form"),
    [
        ("boosting", "raw"),
        ("forest", "gaps"),
        ("svm", "encoded"),
        ("FANS", "encoded"),
        (GaussianNB(), "encoded"),
        (OwnForest(3), "gaps"),
        (BaggingClassifier(BOOSTING, 2), "raw"),
        (OneVsOneClassifier(BOOSTING), "gaps"),
        (AdaBoostClassifier(FOREST, n_estimators=2), "encoded"),
        (StackingClassifier([("a", BOOSTING)], cv=2), "raw"),
        (StackingClassifier([("a", BOOSTING)], cv=2, passthrough=True), "encoded"),
        (make_pipeline(by_column((ONE_HOT, ["colour=red"])), LINEAR), "gaps"),
        (make_pipeline(OrdinalEncoder(**UNKNOWN), LINEAR), "filled"),
        (make_pipeline(FunctionTransformer(lambda X: X.assign(c=X.a * X.b)), LINEAR), "raw"),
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
    study = Study(mixed_table(), methods={"m": method})
    assert form_in(study) == form
    assert compute(study)["accuracy"] > 0.4


def test_each_cell_gets_the_form_that_its_own_method_and_table_need():
    method = Pipeline([("model", FOREST)])
    study = Study(mixed_table(), methods={"m": method}, grid={"m__model": [FOREST, LINEAR]})
    forest, linear = (
        study.cell(m__model=label, repetition=0).X_train
        for label in design_of(study).grid["m__model"].labels
    )
    assert forest.a.hasnans
    assert not linear.a.hasnans

    method = make_pipeline(by_column((ONE_HOT, ["colour"]), ("passthrough", ["a"])), LINEAR)
    study = Study(
        lambda rng, gaps: mixed_table(gaps=gaps), methods=[method], grid={"gaps": [0, 0.2]}
    )
    for share in (0, 0.2):
        assert not study.cell(gaps=share, repetition=0).X_train.isna().any(axis=None)


def test_choosing_an_input_fits_nothing():
    class Untouchable(RandomForestClassifier):
        def fit(self, X, y):
            raise AssertionError

    assert form_for(Untouchable(), mixed_table()) == "gaps"
    assert form_for(make_pipeline(FunctionTransformer(pytest.fail), LINEAR), mixed_table()) == "raw"


@pytest.mark.parametrize("column", [pd.array(["a", None, "b"] * 40, "string"), ["a", 1, "b"] * 40])
def test_an_encoder_gets_mixed_types_as_plain_text(compute, column):
    data = pd.DataFrame({"c": column}), np.arange(120) % 3
    assert compute(Study(data, methods=[make_pipeline(ONE_HOT, LINEAR)]))["accuracy"] == 1


@pytest.mark.parametrize("last", [LINEAR, FOREST])
def test_what_an_own_step_leaves_is_filled_and_encoded_after_it(last):
    own = make_pipeline(FunctionTransformer(lambda X: X.drop(columns="b")), last)
    X, y = mixed_table()
    answers = []
    for data, method in (((X, y), own), ((X.drop(columns="b"), y), last)):
        cell = Study(data, methods=[method]).cell(repetition=0)
        answers.append(cell.estimator.fit(cell.X_train, cell.y_train).predict_proba(cell.X_test))
    np.testing.assert_allclose(*answers, atol=1e-9)


def test_an_own_step_that_needs_numbers_fails_with_the_way_out(compute):
    method = make_pipeline(FunctionTransformer(lambda X: X / 2), LINEAR)
    with pytest.raises(TypeError, match='give input="encoded"'):
        compute(Study(mixed_table(), methods=[method]))
    assert (
        compute(Study(mixed_table(), methods=[Method(method, input="encoded")]))["accuracy"] > 0.7
    )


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
    assert (cell.X_train.day.dtype, cell.X_train.colour.dtype) == (float, X.colour.dtype)


def test_a_data_functions_frame_stays_one():
    def draw(rng):
        X, y = mixed_table(gaps=0)
        return X[["a", "b"]], y

    assert list(Study(draw, methods=[Centroids()]).cell(repetition=0).X_train) == ["a", "b"]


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


@pytest.mark.parametrize("library", ["polars", "pandas"])
def test_a_selector_finds_the_text_that_we_convert_or_fill(library):
    X, y = mixed_table()
    held = X.convert_dtypes()
    if library == "polars":
        held = pytest.importorskip(library).from_pandas(X)
    columns = by_column((ONE_HOT, select(dtype_include=[object, "string"])), ("passthrough", ["a"]))
    cell = Study((held, y), methods=[make_pipeline(columns, LINEAR)]).cell(repetition=0)
    assert cell.estimator.fit(cell.X_train, cell.y_train)[-1].n_features_in_ == 9
