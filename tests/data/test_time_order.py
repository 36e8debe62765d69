import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import KFold, TimeSeriesSplit

from fansbench import DataFile, InputError, Study

DAYS = pd.date_range("2020-01-01", periods=40)
SHUFFLED = DAYS[np.random.default_rng(0).permutation(40)]
Y = np.arange(40) % 2
FORWARD = [(np.arange(end), np.arange(end, end + 10)) for end in (20, 30)]


def frame(days):
    return pd.DataFrame({"x": np.cos(np.arange(40)), "day": days})


def file(days, folder, name="t.csv", **options):
    table = frame(days).assign(y=Y)
    if name.endswith("csv"):
        table.to_csv(folder / name, index=False, date_format="%d/%m/%Y")
    else:
        table.to_parquet(folder / name)
    return DataFile(folder / name, **options)


SOURCES = {
    "datetimes": lambda days, folder: (frame(days), Y),
    "strings": lambda days, folder: (frame(days.strftime("%Y-%m-%d")), Y),
    "index": lambda days, folder: (frame(days).set_index("day"), Y),
    "polars": lambda days, folder: (pytest.importorskip("polars").from_pandas(frame(days)), Y),
    "file": file,
    "dropped": lambda days, folder: file(days, folder, drop=["day"]),
    "dropped from Parquet": lambda days, folder: file(days, folder, "t.parquet", drop=["day"]),
}


def first_cell(data, cv):
    return Study(data, methods=["knn"], cv=cv).cell(fold=0)


@pytest.mark.parametrize("source", SOURCES)
@pytest.mark.parametrize("cv", [TimeSeriesSplit(3), FORWARD])
def test_a_time_ordered_splitter_needs_rows_in_time_order(tmp_path, source, cv):
    assert len(first_cell(SOURCES[source](DAYS, tmp_path), cv).y_test) == 10
    for days in (SHUFFLED, DAYS[::-1]):
        with pytest.raises(InputError, match="sorted by none of their dates"):
            first_cell(SOURCES[source](days, tmp_path), cv)


def test_one_sorted_date_is_enough_and_other_splitters_need_none():
    for X, cv in [
        (frame(DAYS.where(Y == 0)).assign(born=SHUFFLED), TimeSeriesSplit(3)),
        (frame(SHUFFLED - DAYS), TimeSeriesSplit(3)),  # durations
        (frame(SHUFFLED), KFold(4)),
    ]:
        assert len(first_cell((X, Y), cv).y_test) == 10
