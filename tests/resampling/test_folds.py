import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import model_selection as ms

from fansbench import Data, InputError, Study
from fansbench.data.description import table_warnings
from fansbench.data.user_data import from_data
from fansbench.resampling.resampling import Resampling

ROWS, Y, GROUPS = np.arange(24.0)[:, None], np.arange(24) % 2, np.arange(24) // 4


def splits(cv, y=Y, groups=None, seed=0, stratify=True):
    table = from_data(Data(np.arange(len(y))[:, None] * 1.0, y, groups=groups))
    return Resampling(cv, 0.75, stratify).splits(table, np.random.default_rng(seed))


@settings(max_examples=40, derandomize=True, deadline=None, database=None)
@given(seed=st.integers(0, 999), k=st.integers(2, 9), grouped=st.booleans())
def test_folds_test_each_row_once_and_keep_class_shares_or_groups(seed, k, grouped):
    rng = np.random.default_rng(seed)
    y = rng.permutation(np.repeat([0, 1, 2], rng.integers(9, 40, 3)))
    groups = rng.permutation(np.arange(len(y)) ** 2 % 23) if grouped else None
    folds = [splits(k, y, groups, seed)[fold] for fold in range(k)]
    assert sorted(np.concatenate([test for _, test in folds])) == list(range(len(y)))
    for train, test in [*folds, splits(None, y, groups, seed)[0]]:
        assert (sorted([*train, *test]), len(test) > 0) == (list(range(len(y))), True)
        assert not grouped or not set(groups[train]) & set(groups[test])
    counts = np.array([np.bincount(y[test], minlength=3) for _, test in folds])
    assert grouped or np.ptp(counts, axis=0).max() <= 1 >= np.ptp(counts.sum(axis=1))


def test_groups_of_one_class_are_spread_over_the_folds():
    y = np.repeat([0, 1], [16, 8])
    assert all(set(y[splits(2, y, GROUPS, seed)[0].test]) == {0, 1} for seed in range(20))
    assert all(set(y[splits(None, y, GROUPS, seed)[0].test]) == {0, 1} for seed in range(20))


def test_stored_runs_rely_on_these_very_folds():
    assert splits(4)[0].test.tolist() == [0, 17, 18, 19, 21, 22]
    assert splits(3, groups=GROUPS)[0].test.tolist() == [12, 13, 14, 15, 16, 17, 18, 19]
    assert sorted(splits(None, groups=GROUPS)[0].test) == [4, 5, 6, 7]


@pytest.mark.parametrize(
    ("cv", "scheme", "reshuffles"),
    [
        (3, "k-fold", True),
        (24, "leave-one-out", False),
        (ms.KFold(3, shuffle=True), "k-fold", True),
        (ms.KFold(3, shuffle=True, random_state=1), "same k-fold", False),
        (ms.RepeatedStratifiedKFold(n_splits=3, n_repeats=2), "k-fold", True),
        (ms.StratifiedKFold(3), "same k-fold", False),
        (ms.LeaveOneOut(), "leave-one-out", False),
        (ms.ShuffleSplit(3), "hold-out", True),
        (ms.ShuffleSplit(3, random_state=0), "same hold-outs", False),
        (ms.PredefinedSplit(np.repeat([-1, 0], 12)), "test set", False),
        (ms.TimeSeriesSplit(3), "other", False),
        (ms.LeavePOut(2), "other", False),
    ],
)
def test_the_scheme_is_recognised(cv, scheme, reshuffles):
    before = np.random.get_state()[1].copy()
    assert splits(cv).scheme == scheme
    assert splits(cv).digest() == splits(cv).digest()
    assert (splits(cv).digest() != splits(cv, seed=1).digest()) == reshuffles
    assert (np.random.get_state()[1] == before).all()


@pytest.mark.parametrize(
    ("data", "cv", "message"),
    [
        ({}, 25, "25 folds, but the data has only 24 rows"),
        ({"groups": GROUPS}, 7, "only 6 groups"),
        ({"groups": GROUPS[1:]}, 3, "one entry for each of the 24 rows"),
        ({"groups": [None, *GROUPS[1:]]}, 3, "these have none: 1"),
        ({"groups": GROUPS}, ms.KFold(4), "puts the group 1 on both sides"),
        ({}, ms.GroupKFold(3), "Give the data its groups"),
        ({}, [(range(20), range(18, 24))], "overlap: 2 row"),
        ({}, [(range(20), [30])], "cannot split.*out of bounds"),
        ({}, [(range(20), [])], "none to test"),
        ({}, ms.PredefinedSplit([0, 1] * 10), "lists 20 rows, not the 24"),
        ({"test": (ROWS, Y)}, 3, "cannot have cv too"),
        ({}, 1, "at least 2"),
        ({}, 2.5, "whole number"),
        ({}, ms.KFold, "a splitter such as"),
        ({}, "KFlod", "Did you mean 'KFold'"),
        ({}, {"other": 3}, "Unknown data set in cv"),
    ],
)
def test_bad_resampling_is_refused_at_once(data, cv, message):
    with pytest.raises(InputError, match=message):
        Study(Data(ROWS, Y, **data), methods=["knn"], cv=cv)


def test_repetitions_default_to_one_where_the_splits_are_given():
    studies = [Study((ROWS, Y), cv=3), Study(Data(ROWS, Y, test=(ROWS, Y))), Study((ROWS, Y))]
    assert [each.repetitions for each in studies] == [1, 1, 100]


def test_only_a_column_that_gives_the_class_away_by_its_ids_is_suspected():
    rng, patient = np.random.default_rng(0), np.repeat(np.arange(30), 5)
    y, order = rng.integers(2, size=30)[patient], rng.permutation(150)
    X = pd.DataFrame(
        {
            "who": [f"p{each}" for each in patient],
            "number": 7 * patient,
            "ward": rng.integers(12, size=150),
            "count": 10 * y + rng.integers(6, size=150),
        }
    ).iloc[order]

    def suspects(**options):
        found = table_warnings(from_data(Data(X, y[order], **options)))
        return [each.split("'")[1] for each in found if "id of a group" in each]

    assert (suspects(), suspects(groups="who")) == (["who", "number"], ["number"])


def test_listed_rows_do_not_shift_when_some_have_no_class():
    y, listed = np.array([None, None, *Y[2:]], object), np.repeat([-1, 0, -1], 8)
    cell = Study((ROWS, y), methods="knn", cv=ms.PredefinedSplit(listed)).cell()
    assert cell.X_test.ravel().tolist() == list(range(8, 16))
    with pytest.raises(InputError, match="without a class are dropped"):
        Study((ROWS, y), cv=[(range(8), range(8, 16))])


@pytest.mark.parametrize("groups", ["who", GROUPS, GROUPS.tolist(), pd.Series(GROUPS)])
def test_the_column_of_groups_is_no_feature_however_it_is_given(groups):
    X = pd.DataFrame({"x": ROWS[:, 0], "who": GROUPS})
    assert from_data(Data(X, Y, groups=groups)).names == ["x"]
