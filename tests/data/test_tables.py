import datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

from fansbench.data.arrays import from_arrays
from fansbench.data.description import duplicates_warning, table_warnings
from fansbench.data.encoding import Input, features_of
from fansbench.data.row_hashes import RowHashes

Y, NAN = [0, 1] * 3, np.nan
INCOMPLETE = pd.DataFrame({"x": [1, 3, NAN, 900, 900, NAN], "t": [*"abbcc", None]})


def in_form(frame, form):
    return features_of(from_arrays(frame, Y), np.arange(3), Input(form, frame=True))


@pytest.mark.parametrize(
    ("form", "expected"),
    [
        ("raw", {"x": INCOMPLETE.x, "t": INCOMPLETE.t}),
        ("filled", {"x": [1, 3, 2, 900, 900, 2], "t": [*"abbcc", "(missing)"]}),
        ("gaps", {"x": INCOMPLETE.x, "t=b": [0, 1, 1, 0, 0, 0], "t=a": [1, 0, 0, 0, 0, 0]}),
        (
            "encoded",
            {"x": [1, 3, 2, 900, 900, 2], "t=b": [0, 1, 1, 0, 0, 0], "t=a": [1, 0, 0, 0, 0, 0]},
        ),
    ],
)
def test_each_form_learns_from_the_training_rows_alone(form, expected):
    X = in_form(INCOMPLETE, form)
    pd.testing.assert_frame_equal(X.astype(object), pd.DataFrame(expected).astype(object))


def test_a_frame_keeps_its_types_and_names():
    frame = pd.DataFrame(
        {
            "code": ["01", "1", "NA", "na", " 1", ""],
            "7": np.arange(6, dtype=np.int16),
            "flag": pd.array([True, None, False] * 2, "boolean"),
            "grade": pd.Categorical([*"lhlhlh"], [*"lmh"], ordered=True),
            "day": pd.date_range("2020", periods=6, tz="Asia/Tokyo"),
        }
    )
    pd.testing.assert_frame_equal(in_form(frame, "raw"), frame)
    assert len(from_arrays(frame, Y).categories[0]) == 6


@pytest.mark.parametrize(
    "column",
    [
        pd.date_range("1970-01-01", periods=6),
        pd.date_range("1970-01-01 09:00", periods=6, tz="Asia/Tokyo"),
        pd.period_range("1970-01-01", periods=6, freq="D"),
        pd.to_timedelta(range(6), "D"),
        [datetime.date(1970, 1, 1 + i) for i in range(6)],
        list(map(Decimal, range(6))),
        pd.Series(range(6), dtype=object),
    ],
)
def test_dates_and_python_numbers_are_encoded_as_one_number(column):
    X = in_form(pd.DataFrame({"c": column}).mask(np.arange(6)[:, None] == 5), "encoded")
    assert X.to_dict("list") == {"c": [0, 1, 2, 3, 4, 1]}


def test_numbers_that_a_frame_holds_as_text_are_pointed_out():
    frame = pd.DataFrame({"age": ["?", *map(str, range(59))]})
    assert "pandas.to_numeric" in next(table_warnings(from_arrays(frame, Y * 10)))


def test_rows_without_a_class_leave_the_raw_table_too():
    frame = pd.DataFrame({"n": range(7)}, index=list("gfedcba"))
    assert from_arrays(frame, [None, *Y]).original.n.tolist() == [1, 2, 3, 4, 5, 6]


def test_a_checksum_ignores_the_order_of_rows_and_nothing_else():
    X, y = np.eye(6), np.arange(6) % 2
    sums = [
        from_arrays(*each).row_checksums().sum()
        for each in ((X, y), (X[::-1], y[::-1]), (X, y[::-1]))
    ]
    assert sums[0] == sums[1] != sums[2]


def test_copies_within_one_group_are_no_duplicates():
    X = np.repeat(np.arange(30) / 7, 2)[:, None]
    table = from_arrays(X, np.arange(60) % 2)
    assert duplicates_warning(RowHashes(table._replace(groups=np.arange(60) // 2))) is None
    warning = duplicates_warning(RowHashes(table._replace(groups=np.arange(60) // 3)))
    assert warning.startswith("10 rows (17%) are duplicates of a row in another group")
