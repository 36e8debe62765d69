"""The final model, against the same pipelines built by hand in scikit-learn."""

import io
import pickle
import pickletools
import subprocess
import sys
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from in_process import run_here
from scipy import sparse
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.impute import SimpleImputer
from sklearn.inspection import permutation_importance
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import GaussianNB, MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier
from toys import blobs

import fansbench
from fansbench import Data, DataFile, InputError, Study
from fansbench.cli import fitting

rng = np.random.default_rng(0)
N = 90
Y = np.array(["ill", "well"])[np.arange(N) % 2]
TRAIN = pd.DataFrame(
    {
        "dose": np.round(rng.normal(size=N) + (Y == "ill"), 2),
        "age": np.where(np.arange(N) % 7, rng.integers(20, 80, N), np.nan),
        "ward": np.array(["007", "012", "icu"])[np.repeat([0, 1, 2], [40, 30, 20])],
        "seen": pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 300, N), "D"),
    }
)
NEW = pd.DataFrame(
    {
        "dose": [0.5, np.nan, -1.25, 2.0],
        "age": [np.nan, 30, 70, 41],
        "ward": ["012", "007", "new", np.nan],
        "seen": pd.to_datetime(["2024-02-03", "2024-11-01", None, "2024-04-05"]),
    }
)
LOGISTIC = make_pipeline(StandardScaler(), LogisticRegression(tol=1e-10))


def with_days(frame):
    return frame.assign(seen=(frame.seen - pd.Timestamp(0)).dt.days)


def encoded(estimator, numbers):
    """Keep the order of the columns, on which a tree's ties depend."""
    indicators = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    parts = (numbers, ["dose", "age"]), (indicators, ["ward"]), (numbers, ["seen"])
    return make_pipeline(make_column_transformer(*parts), estimator)


def drop_date(frame):
    return frame[["dose", "age", "ward"]]


MEDIAN = SimpleImputer(strategy="median")
TREE = DecisionTreeClassifier(random_state=0)
BOOSTING = HistGradientBoostingClassifier(
    max_iter=3, min_samples_leaf=3, categorical_features=["ward"]
)


def without_date(numbers):
    parts = (numbers, ["dose", "age"]), (OneHotEncoder(handle_unknown="ignore"), ["ward"])
    return make_pipeline(make_column_transformer(*parts), LOGISTIC)


# By the form that it gets of a frame: the method, and the same built by hand for dates in days.
METHODS = {
    "encoded": (LOGISTIC, encoded(LOGISTIC, MEDIAN)),
    "gaps": (TREE, encoded(TREE, "passthrough")),
    "filled": (without_date("passthrough"), without_date(MEDIAN)),
    "undated": (BOOSTING, BOOSTING),
    "raw": (without_date(SimpleImputer()), without_date(SimpleImputer())),
    "raw, then leftovers": (
        make_pipeline(FunctionTransformer(drop_date), *LOGISTIC),
        without_date(MEDIAN),
    ),
}


def as_german_csv(frame):
    return frame.to_csv(sep=";", decimal=",", date_format="%d.%m.%Y", index=False)


@pytest.fixture
def file(tmp_path):
    table = TRAIN.assign(patient=np.arange(N) // 3, outcome=Y)
    (path := tmp_path / "ward.csv").write_text(as_german_csv(table))
    return DataFile(path, groups="patient", text="ward")


def fit(data, method):
    return fansbench.fit(Study(data, methods={"it": method}))


@pytest.mark.parametrize(
    ("form", "origin"),
    [*product(METHODS, ["file", "frame"]), *product(["filled", "raw"], ["category", "polars"])],
)
def test_each_form_predicts_as_the_pipeline_built_by_hand(form, origin, file, tmp_path):
    method, by_hand = METHODS[form]
    expected = clone(by_hand).fit(with_days(TRAIN), Y).predict_proba(with_days(NEW))
    shuffled = NEW.iloc[:, ::-1].assign(outcome="?", note="extra")
    given = [shuffled]
    if origin == "file":
        data = file
        (path := tmp_path / "new.csv").write_text(as_german_csv(shuffled))
        given += [path, pd.read_csv(path, sep=";")]
    elif origin == "polars":
        data = (as_polars(TRAIN), Y)
        given.append(as_polars(shuffled))
    else:
        data = (TRAIN.astype({"ward": "category"}) if origin == "category" else TRAIN, Y)
        given.append(pd.read_csv(io.StringIO(shuffled.to_csv())))

    model = pickle.loads(pickle.dumps(fit(data, method)))
    assert model.classes_.tolist() == ["ill", "well"]
    assert origin == "file" or form.startswith(model.input_["form"])
    for rows in given:
        np.testing.assert_allclose(model.predict_proba(rows), expected, atol=1e-6)
    # Alone, a row shows pandas other types: 012 is a number, and 03.02.2024 may be in March.
    for row in (0, 3):
        text = (
            as_german_csv(NEW[row : row + 1])
            if origin == "file"
            else NEW[row : row + 1].to_csv(sep=";")
        )
        alone = pd.read_csv(io.StringIO(text), sep=";")
        np.testing.assert_allclose(model.predict_proba(alone), expected[[row]], atol=1e-6)


def as_polars(frame):
    cells = frame.astype(object).where(frame.notna(), None)
    return pl.DataFrame(cells.to_dict("list"))


def test_arrays_sparse_matrices_documents_and_kernels():
    X, y = blobs(np.random.default_rng(0))
    model = fit((X, y), GaussianNB())
    by_hand = make_pipeline(MEDIAN, GaussianNB()).fit(X, y)
    rows = [[np.nan, 1, 2], [0, 0, 0]]
    np.testing.assert_allclose(model.predict_proba(rows), by_hand.predict_proba(rows))
    assert not hasattr(model, "decision_function")
    assert permutation_importance(model, X, y, n_repeats=1).importances.shape == (3, 1)

    documents = ["good day", "bad day"] * 30
    cases = [
        (sparse.csr_matrix(X), LogisticRegression(), sparse.csr_matrix(X)),
        (sparse.csr_matrix(X), GaussianNB(), X),
        (documents, make_pipeline(CountVectorizer(), MultinomialNB()), documents),
        (X @ X.T, SVC(kernel="precomputed"), X @ X.T),
        (X.astype(object), GaussianNB(), X),
    ]
    for data, method, plain in cases:
        expected = clone(method).fit(plain, y).predict(plain[:9])
        assert fit((data, y), method).predict(data[:9]).tolist() == expected.tolist()


def test_with_a_test_set_it_is_the_model_that_was_tested():
    X, y = blobs(np.random.default_rng(0), n=100)
    study = Study(
        Data(X[:60], y[:60], test=(X[60:], y[60:])),
        methods={"it": DecisionTreeClassifier(max_depth=3, max_features=1)},
        seed=3,
    )
    cell = study.cell()
    expected = cell.estimator.fit(cell.X_train, cell.y_train).predict_proba(cell.X_test)
    model = fansbench.fit(study)
    np.testing.assert_array_equal(model.predict_proba(X[60:]), expected)


def test_a_search_keeps_groups_whole_and_tunes_for_the_primary():
    X, y = blobs(np.random.default_rng(0))
    groups = np.arange(60) // 4
    methods = {"own": GridSearchCV(GaussianNB(), {"var_smoothing": [1e-9, 1]}), "knn": "knn-tuned"}
    study = Study(Data(X, y, groups=groups), methods=methods, metrics="roc_auc", cv=3)
    folds = fansbench.fit(study, "own").estimator_.cv
    assert sorted(np.concatenate([test for _, test in folds])) == list(range(60))
    assert not any(set(groups[train]) & set(groups[test]) for train, test in folds)
    search = fansbench.fit(study, "knn").estimator_
    by_hand = clone(search).set_params(scoring="roc_auc").fit(X, y)
    np.testing.assert_allclose(*(each.cv_results_["mean_test_score"] for each in (search, by_hand)))


def test_a_point_is_named_in_full_and_a_function_gives_its_first_table():
    grid = {"shift": [1, 2], "knn__n_neighbors": [1, 3], "train_fraction": [0.5, 0.8]}
    study = Study(blobs, methods=["knn", "naive-bayes"], grid=grid)
    with pytest.raises(InputError, match="one classifier, and the study has: knn, naive-bayes"):
        fansbench.fit(study, shift=1)
    with pytest.raises(InputError, match="one knn__n_neighbors, and the study has: 1, 3"):
        fansbench.fit(study, "knn", shift=1)
    cell = study.cell(classifier="naive-bayes", shift=2, train_fraction=0.5, repetition=0)
    whole = GaussianNB().fit(np.r_[cell.X_train, cell.X_test], np.r_[cell.y_train, cell.y_test])
    model = fansbench.fit(study, "naive-bayes", shift=2)
    np.testing.assert_allclose(model.predict_proba(cell.X_test), whole.predict_proba(cell.X_test))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"dose": "high"}, "'high' in row 1 of column 'dose' is no number"),
        ({"dose": "5%"}, "'dose' is in % here"),
        ({"dose": pd.Timestamp(0)}, "'dose' holds numbers in the training data, but dates"),
        ({"seen": "12/31/2024"}, "is no date with the day first"),
        ({"seen": 20240131}, "is no date"),
    ],
)
def test_an_unreadable_column_is_named(file, change, message):
    with pytest.raises(InputError, match=message):
        fit(file, GaussianNB()).predict(NEW.assign(**change))


def test_a_missing_column_is_named_and_a_file_without_a_header_goes_by_position(file, tmp_path):
    with pytest.raises(InputError, match="lack 'age', 'ward'"):
        fit(file, GaussianNB()).predict(NEW[["dose", "seen"]])
    X, y = blobs(np.random.default_rng(0))
    np.savetxt(path := tmp_path / "plain.csv", np.c_[y, X], delimiter=",")
    np.savetxt(one := tmp_path / "one.csv", X[:1], delimiter=",")
    model = fit(DataFile(path, target=1), GaussianNB())
    expected = GaussianNB().fit(X, y).predict_proba(X)
    for rows in (path, pd.read_csv(path, header=None), X):
        np.testing.assert_allclose(model.predict_proba(rows), expected)
    np.testing.assert_allclose(model.predict_proba(one), expected[:1])
    with pytest.raises(InputError, match="3 or 4 are needed"):
        model.predict(X[:, :2])


def test_what_pandas_alters_is_put_back_or_refused(tmp_path):
    rows = ["None;TRUE;1.300;0,5;a", "Mild;FALSE;2.450;1,5;b", "Mild;TRUE;900;2,5;a"] * 10
    (path := tmp_path / "pain.csv").write_text("\n".join(["pain;smokes;pay;dose;y", *rows]))
    model = fit(path, LogisticRegression())
    frame = pd.read_csv(path, sep=";", decimal=",", thousands=".")
    np.testing.assert_array_equal(model.prepare(frame), model.prepare(path))
    with pytest.raises(InputError, match="'pay' holds whole numbers"):
        model.predict(pd.read_csv(path, sep=";"))
    path.write_text(path.read_text() + "\n;TRUE;900;2,5;b")
    with pytest.raises(InputError, match="keep_default_na=False"):
        fit(path, LogisticRegression()).predict(frame)


@pytest.mark.parametrize("method", [LOGISTIC, METHODS["raw, then leftovers"][0]])
def test_the_pickle_does_not_grow_with_the_rows(method):
    def size(copies):
        X = pd.concat([TRAIN] * copies, ignore_index=True)
        X["note"] = [f"note {i:05}" for i in range(len(X))]
        return len(pickle.dumps(fit((X, np.tile(Y, copies)), method)))

    assert size(10) < size(1) + 100


def test_the_pickle_holds_three_classes_of_ours(file):
    """They are a stored format, so they keep their modules and names."""
    model = fansbench.fit(Study(file, methods="knn-tuned", metrics="roc_auc"))
    content = pickle.dumps((model, model.estimator_))
    words = {word for _, word, _ in pickletools.genops(content) if isinstance(word, str)}
    assert {word for word in words if word.startswith("fansbench")} == {
        "fansbench.study.final_model",
        "fansbench.data.schema",
    }
    assert {"FinalModel", "Schema", "TrainedColumn"} <= words


def test_the_command_takes_a_file_or_a_folder_and_overwrites_nothing(cli, file):
    options = [file.path, "--groups=patient", "--text=ward"]
    assert "--method PLR" in cli("fit", *options).stderr
    assert cli("fit", *options, "--method=naive-bayes").stdout == "Model: model.pickle\n"
    first = Path("model.pickle").read_bytes()
    assert "--overwrite" in cli("fit", *options, "--method=knn").stderr
    assert Path("model.pickle").read_bytes() == first

    run_here(Study(file, methods=["knn", "naive-bayes"], repetitions=1), out="run")
    assert "the study has: knn, naive-bayes" in cli("fit", "run", "--overwrite").stderr
    assert "study is fixed" in cli("fit", "run", "--seed=0", "--overwrite").stderr
    assert cli("fit", "run", "--method=naive-bayes", "--overwrite").exit_code == 0
    expected = encoded(GaussianNB(), MEDIAN).fit(with_days(TRAIN), Y).predict_proba(with_days(NEW))
    for content in (first, Path("model.pickle").read_bytes()):
        np.testing.assert_allclose(pickle.loads(content).predict_proba(NEW), expected)


@pytest.mark.slow
def test_a_model_with_the_users_own_class_loads_elsewhere(cli, file, tmp_path):
    Path("theirs_to_fit.py").write_text(
        "from sklearn.naive_bayes import GaussianNB\nclass Mine(GaussianNB): pass\n"
    )
    Path("elsewhere").mkdir()
    cli("fit", file.path, "--groups=patient", "--text=ward", "--method=theirs_to_fit:Mine")
    Path("theirs_to_fit.py").unlink()
    code = (
        "import pickle; print(*pickle.load(open('../model.pickle', 'rb')).predict('../ward.csv'))"
    )
    printed = subprocess.check_output([sys.executable, "-c", code], cwd="elsewhere", text=True)
    assert printed.split() == fit(file, GaussianNB()).predict(file.path).tolist()


def test_a_row_has_one_risk_in_any_container(tmp_path):
    rows = ["None,0.5,a", "icu,1.5,b", "south,2.5,a", "None,3.5,b", "icu,1,b"] * 6
    (path := tmp_path / "wards.csv").write_text("\n".join(["ward,dose,y", *rows]))
    model = fit(path, LogisticRegression())
    expected = model.predict_proba(path)
    frame = pd.read_csv(path)
    first = frame.iloc[0]
    for one in (first, first.to_dict(), frame.values[:1], frame.values[:1].tolist()):
        np.testing.assert_allclose(model.predict_proba(one), expected[:1])
    dicts = [frame.to_dict(kind) for kind in ("list", "dict", "series", "records")]
    for many in (*dicts, frame.astype({"ward": "category"}), pl.read_csv(path)):
        np.testing.assert_allclose(model.predict_proba(many), expected)
    missing = model.prepare([{"ward": None, "dose": 1}, {"ward": "icu", "dose": 1}])
    np.testing.assert_array_equal(missing[:1], model.prepare({"ward": "", "dose": 1}))
    with pytest.raises(InputError, match="Row 2 of column 'dose' is infinite"):
        model.predict({"ward": "icu", "dose": [1, np.inf]})
    with pytest.raises(InputError, match="make no table"):
        model.predict({"ward": ["icu"], "dose": [1, 2]})


def test_a_run_folder_is_taken_and_its_results_file_is_not(tmp_path):
    TRAIN[["dose", "seen"]].assign(y=Y).to_csv(path := tmp_path / "doses.csv", index=False)
    run_here(Study(path, methods="naive-bayes", repetitions=1), out=tmp_path / "run")
    X = with_days(TRAIN)[["dose", "seen"]]
    expected = GaussianNB().fit(X, Y).predict_proba(X)
    np.testing.assert_allclose(fansbench.fit(str(tmp_path / "run")).predict_proba(path), expected)
    with pytest.raises(InputError, match="Give its run folder"):
        fitting.fit([str(tmp_path / "run/results.nc")], None, [], tmp_path / "model", False)
