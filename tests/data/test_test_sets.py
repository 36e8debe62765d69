from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from toys import mixed_table

from fansbench import Data, DataFile, InputError, Study
from fansbench.data.description import duplicates_warning
from fansbench.data.io.files import read_table
from fansbench.data.row_hashes import RowHashes

X, Y = mixed_table()
X = X.drop(columns="code")
TRAIN, TEST = X[:80].assign(kind=Y[:80]), X[80:].assign(kind=Y[80:])


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def from_files(train, test, **options):
    train.to_csv("train.csv", index=False)
    test.to_csv("test.csv", index=False, sep=";", decimal=",")
    return DataFile("train.csv", test="test.csv", **options)


def from_frames(train, test, **options):
    def sides(frame):
        return frame.drop(columns="kind"), frame["kind"]

    return Data(*sides(train), test=sides(test), **options)


both_ways = pytest.mark.parametrize("make", [from_files, from_frames])


@both_ways
def test_columns_are_matched_by_name_and_learnt_from_the_training_rows(make):
    test = TEST.replace("red", "pink")
    study = Study(make(TRAIN, test[test.columns[::-1]]), methods=["knn", "boosting"])
    raw, encoded = (study.cell(classifier=name) for name in ("boosting", "knn"))
    for found, given in ((raw.X_train, TRAIN), (raw.X_test, test)):
        np.testing.assert_allclose(found[["a", "b", "n"]], given[["a", "b", "n"]])
        assert (
            found["colour"].astype(object).fillna("").tolist()
            == given["colour"].fillna("").tolist()
        )
    assert (raw.y_train.tolist(), raw.y_test.tolist()) == (Y[:80].tolist(), Y[80:].tolist())
    numbers = np.asarray(encoded.X_test)
    assert set(numbers[test["a"].isna(), 0]) == {TRAIN["a"].median()}
    assert (numbers[:, 3:].sum(axis=1) == (test["colour"] != "pink")).all()


@both_ways
@pytest.mark.parametrize(
    ("test", "message"),
    [
        (TEST.rename(columns={"b": "c"}), "other columns.*lacks b, and also has c"),
        (TEST.assign(a="high"), "'a' holds numbers in the training data, but text"),
        (TEST.replace("yes", "si"), "classes that the training data lacks: si"),
        (TEST.assign(kind=None), "No row of the test set has a class"),
    ],
)
def test_a_test_set_that_does_not_fit_is_refused(make, test, message):
    with pytest.raises(InputError, match=message):
        Study(make(TRAIN, test))


@both_ways
def test_groups_are_no_feature_and_may_not_cross_into_the_test_set(make):
    train, test = TRAIN.assign(site=np.arange(80) // 8), TEST.assign(site=np.arange(40) // 8)
    with pytest.raises(InputError, match="both trained on and in the test set: 0, 1"):
        Study(make(train, test, groups="site"))
    study = Study(make(train, test.assign(site=test.site + 10), groups="site"), methods="boosting")
    assert list(study.cell().X_test) == list(X)


def test_a_second_file_may_spell_names_otherwise_but_not_categories():
    dropping = from_files(
        TRAIN.assign(id=1), TEST.rename(columns=str.upper).assign(note="x"), drop=["id", "note"]
    )
    assert Study(dropping, methods="knn").cell().X_test.shape[0] == 40
    with pytest.raises(InputError, match=r"test\.csv: 'RED' in row.*letter case"):
        Study(from_files(TRAIN, TEST.replace("red", "RED")))


def test_categories_that_look_like_numbers_in_the_test_file_stay_categories():
    train = TRAIN.assign(colour=np.resize(["1", "a", "b"], 80))
    cell = Study(from_files(train, TEST.assign(colour="1")), methods="boosting").cell()
    assert set(cell.X_test["colour"]) == {"1"} < set(cell.X_train["colour"])


def test_a_libsvm_test_file_may_end_early():
    Path("a.svm").write_text("1 1:1 3:2\n-1 2:1\n" * 4)
    Path("b.svm").write_text("1 1:5\n-1 2:7\n")
    cell = Study(DataFile("a.svm", test="b.svm"), methods="knn").cell()
    assert (cell.X_test.tolist(), cell.y_test.tolist()) == ([[5, 0, 0], [0, 7, 0]], [1, -1])


def test_a_frames_own_categories_keep_their_order():
    train = TRAIN.astype({"colour": pd.CategoricalDtype(["red", "green", "blue"], ordered=True)})
    cell = Study(from_frames(train, TEST.replace("red", "pink")), methods="boosting").cell()
    assert list(cell.X_test["colour"].cat.categories) == ["red", "green", "blue", "pink"]


def test_two_data_sets_called_train_and_test_get_a_warning():
    with pytest.warns(UserWarning, match=r"DataFile\(train, test=test\)"):
        Study({"train": (X, Y), "test": (X, Y)})


def test_a_simulation_draws_its_own_test_set():
    grid = {"n": [20], "p": [4], "n_test": [50]}
    study = Study("multiclass", methods="knn", grid=grid)
    first, second = (study.cell(repetition=each) for each in (0, 1))
    assert (study.repetitions, first.X_train.shape, first.X_test.shape) == (100, (80, 4), (200, 4))
    assert not np.isin(first.X_test, [*first.X_train.flat, *second.X_test.flat]).any()


def test_only_copies_across_the_two_files_get_a_warning():
    def doubted(train, test):
        return duplicates_warning(RowHashes(read_table(from_files(train, test))))

    assert doubted(pd.concat([TRAIN, TRAIN]), pd.concat([TEST, TEST])) is None
    warning = doubted(TRAIN, pd.concat([TEST[:30], TRAIN[:10]]))
    assert warning.startswith("10 rows (25%) are duplicates of a training row")
