"""Whatever `cross_validate` can fit, a study scores the same on the same folds."""

import numpy as np
import pandas as pd
import pytest
import sklearn
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_selector as select
from sklearn.compose import make_column_transformer as by_column
from sklearn.ensemble import BaggingClassifier, HistGradientBoostingClassifier, VotingClassifier
from sklearn.feature_extraction import DictVectorizer
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.impute import KNNImputer, SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics.pairwise import euclidean_distances, rbf_kernel
from sklearn.model_selection import GridSearchCV, StratifiedKFold, cross_validate
from sklearn.multiclass import OneVsOneClassifier, OneVsRestClassifier
from sklearn.naive_bayes import GaussianNB, MultinomialNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import (
    FunctionTransformer,
    MaxAbsScaler,
    OneHotEncoder,
    OrdinalEncoder,
    StandardScaler,
)
from sklearn.svm import SVC
from toys import mixed_table

import fansbench
from fansbench import Data, InputError, Study
from fansbench.data import encoding

pytestmark = pytest.mark.filterwarnings("ignore")

FOLDS = StratifiedKFold(2, shuffle=True, random_state=0)
LINEAR = LogisticRegression()
ONE_HOT = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
ORDINAL = OrdinalEncoder(
    handle_unknown="use_encoded_value", unknown_value=-1, encoded_missing_value=-2
)
NUMBERS, TEXT = ["a", "b", "n"], ["colour", "code"]


def prepared(numbers=NUMBERS, text=TEXT, imputer=None, encoder=ONE_HOT):
    scaled = make_pipeline(imputer or SimpleImputer(), StandardScaler())
    return make_pipeline(by_column((scaled, numbers), (encoder, text)), LINEAR)


def complete(X):
    return X[NUMBERS].fillna(0).to_numpy()


def documents(X):
    return [f"{row.colour} code{row.code} count{row.n}" for row in X.itertuples()]


def with_dates(X):
    return X.assign(day=pd.Timestamp("2020") + pd.to_timedelta(40 * X.n, "D"))


def polars(X):
    return pytest.importorskip("polars").from_pandas(X)


def skrub_pipeline():
    columns = pytest.importorskip("skrub").TableVectorizer(high_cardinality=ONE_HOT)
    return make_pipeline(columns, SimpleImputer(), StandardScaler(), LINEAR)


def sampled():
    pytest.importorskip("imblearn")
    from imblearn.pipeline import make_pipeline
    from imblearn.under_sampling import TomekLinks

    return make_pipeline(prepared()[0], TomekLinks(), LINEAR)


def complete_cases():
    pytest.importorskip("imblearn")
    from imblearn import FunctionSampler
    from imblearn.pipeline import make_pipeline

    def drop(X, y):
        kept = ~np.isnan(X).any(axis=1)
        return X[kept], y[kept]

    boosting = HistGradientBoostingClassifier(max_iter=3, min_samples_leaf=2)
    return make_pipeline(FunctionSampler(func=drop, validate=False), boosting)


class MeanByColour(TransformerMixin, BaseEstimator):
    """Relies on pandas to align y with X, and reads the index."""

    def fit(self, X, y):
        self.shares_ = (pd.Series(y) == "yes").groupby(X.colour).mean()
        return self

    def transform(self, X):
        return np.c_[X.colour.map(self.shares_).fillna(0), X.index % 2]


def same(X):
    return X


# By name: how the table is held, and a method that takes it so.
CASES = {
    "names": (same, prepared),
    "positions": (same, lambda: prepared([0, 2], [3, 4], KNNImputer(), ORDINAL)),
    "selectors": (same, lambda: prepared(select(dtype_include="number"), select("co"))),
    "strings are no categories": (same, lambda: prepared(text=select(dtype_include="category"))),
    "categories": (
        lambda X: X.astype(dict.fromkeys(TEXT, "category")),
        lambda: HistGradientBoostingClassifier(max_iter=3, min_samples_leaf=5),
    ),
    "objects": (lambda X: X.to_numpy(), lambda: prepared([0, 1], [3])),
    "float32": (lambda X: complete(X).astype("f4"), lambda: LINEAR),
    "lists of rows": (lambda X: complete(X).tolist(), lambda: LINEAR),
    "infinity": (
        lambda X: X[NUMBERS].fillna(np.inf),
        lambda: HistGradientBoostingClassifier(max_iter=3, min_samples_leaf=5),
    ),
    "polars": (polars, prepared),
    "polars dates": (lambda X: polars(with_dates(X)), skrub_pipeline),
    "dates as strings": (lambda X: with_dates(X).astype({"day": str}), skrub_pipeline),
    "polars with a nested column": (
        lambda X: polars(X).with_columns(pair=pytest.importorskip("polars").struct("a", "b")),
        prepared,
    ),
    "numbers as categories": (
        lambda X: X[NUMBERS].astype({"n": "category"}),
        lambda: HistGradientBoostingClassifier(max_iter=3, categorical_features=None),
    ),
    "imbalanced-learn": (same, sampled),
    "a sampling function": (lambda X: X[NUMBERS].to_numpy(), complete_cases),
    "sparse": (lambda X: sparse.coo_matrix(abs(complete(X))), MultinomialNB),
    "sparse array": (
        lambda X: sparse.csc_array(complete(X)),
        lambda: make_pipeline(MaxAbsScaler(), LINEAR),
    ),
    "documents": (documents, lambda: make_pipeline(TfidfVectorizer(), MultinomialNB())),
    "a Series of documents": (
        lambda X: pd.Series(documents(X)),
        lambda: make_pipeline(CountVectorizer(), LINEAR),
    ),
    "a column of documents": (
        lambda X: X.assign(words=documents(X)),
        lambda: make_pipeline(by_column((CountVectorizer(), "words")), LINEAR),
    ),
    "dicts": (
        lambda X: X[["n", "colour"]].fillna("none").to_dict("records"),
        lambda: make_pipeline(DictVectorizer(), LINEAR),
    ),
    "images": (
        lambda X: complete(X)[:, None, :],
        lambda: make_pipeline(FunctionTransformer(lambda X: X[:, 0]), LINEAR),
    ),
    "kernel": (lambda X: rbf_kernel(complete(X)), lambda: SVC(kernel="precomputed")),
    "distances": (
        lambda X: euclidean_distances(complete(X)),
        lambda: KNeighborsClassifier(metric="precomputed"),
    ),
}
WRAPPERS = {
    "search": lambda method: GridSearchCV(method, [{}, {}], cv=2),
    "calibrated": lambda method: CalibratedClassifierCV(method, cv=2),
    "rest": OneVsRestClassifier,
}


def assert_as_by_hand(compute, method, X, y, drawn=False, fold=0):
    def scores(model, X, y):
        values = {"accuracy": np.mean(model.predict(X) == y)}
        if hasattr(model, "predict_proba"):
            chances = model.predict_proba(X)[np.asarray(y)[:, None] == model.classes_]
            values["log_loss"] = -np.log(np.maximum(chances, 1e-15)).mean()
        return values

    split = list(FOLDS.split(y, y))[fold]
    expected = cross_validate(method, X, y, cv=[split], scoring=scores, error_score="raise")
    study = Study((lambda rng: (X, y)) if drawn else (X, y), methods={"m": method}, cv=FOLDS)
    values = compute(study, fold=fold)
    for name in (name[5:] for name in expected if name.startswith("test_")):
        assert values[name] == pytest.approx(expected[f"test_{name}"][0], rel=1e-6)


@pytest.mark.parametrize("case", CASES)
def test_a_method_scores_as_in_cross_validate(compute, case):
    X, y = mixed_table(gaps=0.2, n=48)
    hold, make_method = CASES[case]
    assert_as_by_hand(compute, make_method(), hold(X), y)


@pytest.mark.parametrize(("number", "case"), list(enumerate(CASES)))
def test_so_does_a_wrapped_method(compute, number, case):
    """The cases take the wrappers and the kinds of data in turn."""
    wrapper = list(WRAPPERS)[number % len(WRAPPERS)]
    if wrapper == "calibrated" and case in ("kernel", "distances"):
        wrapper = "search"  # scikit-learn itself cannot cut a square matrix for that one
    gaps = 0 if number % 5 == 0 else 0.2
    X, y = mixed_table(seed=number, gaps=gaps, classes=2 if number % 4 == 0 else 3, n=48)
    hold, make_method = CASES[case]
    method = WRAPPERS[wrapper](make_method())
    assert_as_by_hand(compute, method, hold(X), y, drawn=number % 2 == 0, fold=1)


@pytest.mark.parametrize(
    ("case", "wrapper"),
    [
        ("kernel", WRAPPERS["search"]),
        ("kernel", OneVsOneClassifier),
        ("sparse", OneVsOneClassifier),
        ("documents", lambda method: VotingClassifier([("a", method)], voting="soft")),
        ("objects", lambda method: BaggingClassifier(method, 1, bootstrap=False)),
    ],
)
def test_so_does_a_method_within_another(compute, case, wrapper):
    X, y = mixed_table(classes=3, n=72)
    hold, make_method = CASES[case]
    assert_as_by_hand(compute, wrapper(make_method()), hold(X), y)


def test_own_code_gets_the_index_of_both_x_and_y(compute):
    X, y = mixed_table()
    X.index = np.random.default_rng(0).permutation(len(X))
    assert_as_by_hand(compute, make_pipeline(MeanByColour(), LINEAR), X, pd.Series(y, X.index))


def test_a_frozen_model_is_not_fitted_or_given_other_columns(compute):
    X, y = mixed_table(classes=3)
    search = GridSearchCV(prepared(), {"logisticregression__random_state": [1]}, cv=2)
    frozen = FrozenEstimator(search.fit(*mixed_table(seed=1, classes=3)))
    assert_as_by_hand(compute, frozen, X, y)
    assert_as_by_hand(compute, CalibratedClassifierCV(frozen), X, y)


def test_another_frozen_model_is_another_method(run, tmp_path):
    X, y = mixed_table()
    first, second = (
        Study((X, y), methods=[FrozenEstimator(prepared().fit(*mixed_table(seed)))], repetitions=1)
        for seed in (1, 2)
    )
    run(first, out=tmp_path)
    with pytest.raises(InputError, match="has changed"):
        run(second, out=tmp_path)


def test_the_configuration_of_scikit_learn_reaches_the_workers(run):
    X, y = mixed_table()
    method = make_pipeline(SimpleImputer(), by_column((StandardScaler(), ["a"])), LINEAR)
    with sklearn.config_context(transform_output="pandas"):
        ds = run(Study((X[NUMBERS], y), methods=[method], cv=FOLDS))
        expected = cross_validate(method, X[NUMBERS], y, cv=FOLDS)["test_score"]
    np.testing.assert_allclose(ds.accuracy.squeeze(), expected)


@pytest.mark.parametrize("case", ["polars", "sparse", "documents", "images", "kernel"])
def test_any_container_has_a_test_set_and_loses_its_unlabelled_rows(compute, case):
    X, y = mixed_table()
    hold, make_method = CASES[case]
    X = hold(X).tocsr() if case == "sparse" else hold(X)
    train, test = (X[:80, :80], X[80:, :80]) if case == "kernel" else (X[:80], X[80:])
    data = Data(train, [None, *y[1:80]], test=(test, y[80:]))
    if case == "kernel":
        train, test = train[:, 1:], test[:, 1:]
    expected = make_method().fit(train[1:], y[1:80]).score(test, y[80:])
    assert compute(Study(data, methods=[make_method()]))["accuracy"] == expected


@pytest.mark.parametrize("case", ["polars", "sparse", "documents"])
def test_a_folder_knows_its_data_in_any_container(run, tmp_path, case):
    hold, make_method = CASES[case]
    X, y = mixed_table()

    def study(X):
        return Study((hold(X), y), methods=[make_method()], repetitions=1)

    assert (run(study(X), out=tmp_path).status == "ok").all()
    assert run(study(X.copy()), out=tmp_path).equals(fansbench.load(tmp_path))
    with pytest.raises(InputError, match="the data differs"):
        run(study(X.assign(n=X.n + (X.index == 7))), out=tmp_path)


def test_a_polars_column_of_groups_is_no_feature():
    X, y = mixed_table()
    data = Data(polars(X.assign(site=np.arange(120) // 10)), y, groups="site")
    assert Study(data, methods=[prepared()]).cell(repetition=0).X_train.columns == list(X)


def test_a_sparse_matrix_is_made_dense_only_for_a_method_that_needs_it(monkeypatch):
    X = sparse.random(40, 50, density=0.1, format="csr", random_state=0)
    methods = {"sparse": MultinomialNB(), "dense": make_pipeline(MaxAbsScaler(), GaussianNB())}
    study = Study((X, np.arange(40) % 2), methods=methods, repetitions=1)
    as_given = study.cell(classifier="sparse").X_train
    np.testing.assert_array_equal(study.cell(classifier="dense").X_train, as_given.toarray())
    monkeypatch.setattr(encoding, "MAX_DENSE_VALUES", 1999)
    with pytest.raises(InputError, match=r"dense cannot take data\. X would have 2,000 values"):
        fansbench.run(study)


def test_a_kernel_must_be_square(compute):
    X, y = mixed_table()
    with pytest.raises(InputError, match="needs 120 columns"):
        compute(Study((complete(X), y), methods=[SVC(kernel="precomputed")]))
