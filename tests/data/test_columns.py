"""What a column of a text table means: an id, dates, amounts or categories."""

import itertools
import re

import numpy as np
import pandas as pd
import pytest

from fansbench import DataFile, InputError
from fansbench.data.readers.files import read_table

ROWS = 60
SHUFFLED = np.random.default_rng(0).permutation(ROWS)
DAYS = 18_000 + 37 * SHUFFLED
DATES = pd.to_datetime(DAYS, unit="D")

pytestmark = pytest.mark.filterwarnings("ignore:.*(Left out|Decoded as)")


@pytest.fixture
def save(tmp_path):
    def save(columns, name="t.csv", encoding="utf-8", sep=","):
        """Write the columns, each repeated to the table's length, between n and the classes."""
        columns = {"n": range(7), **columns, "kind": "ab"}
        cycled = {k: list(itertools.islice(itertools.cycle(v), ROWS)) for k, v in columns.items()}
        pd.DataFrame(cycled).to_csv(tmp_path / name, index=False, encoding=encoding, sep=sep)
        return tmp_path / name

    return save


@pytest.fixture
def column(save):
    def column(cells, **options):
        return DataFile(save({"c": cells}), **options).read()[0]["c"].tolist()

    return column


def features(path, **options):
    return list(DataFile(path, **options).read()[0])


@pytest.mark.parametrize(
    "name",
    [
        *["id", "ID", "PatientID", "patientId", "patient_id", "Patient ID", "PATIENTID", "loanid"],
        *["IDPatient", "id_number", "uuid", "Subject", "patient_nbr", "Record No.", "#", "code"],
        *["Sample code", "RowNumber", "index", "MRN", "患者ID", "Unnamed: 0.1"],
    ],
)
def test_distinct_values_under_an_ids_name_are_left_out(save, name):
    path = save({name: 1000 + 7 * SHUFFLED})
    with pytest.warns(UserWarning, match=re.escape(f"Left out, as ids: {name}.")):
        assert features(path) == ["n"]
    assert features(path, keep=name) == ["n", name]


@pytest.mark.parametrize(
    "cells",
    [
        [*range(1000, 1058), "A17", "?"],
        [f"{i}x" for i in range(ROWS)],
        [10**22 + i for i in range(ROWS)],
    ],
)
def test_an_id_is_left_out_whatever_it_holds(save, cells):
    assert features(save({"id": cells})) == ["n"]


@pytest.mark.parametrize("cells", [range(ROWS), SHUFFLED + 1, [f"S{i:03}" for i in range(ROWS)]])
def test_a_column_that_numbers_the_rows_is_left_out(save, cells):
    assert features(save({"k": cells})) == ["n"]


@pytest.mark.parametrize(
    "name", ["income", "lipid", "AmountPaid", "VALID", "heat_index", "patient_age", "cell number"]
)
def test_amounts_stay(save, name):
    assert features(save({name: 1000 + 7 * SHUFFLED})) == ["n", name]
    assert features(save({name: SHUFFLED // 3})) == ["n", name]


def test_other_features_that_resemble_ids_stay(save):
    columns = {"ID": SHUFFLED + 0.5, "area_code": [408, 415, 510], "student": ["yes", "no"]}
    assert features(save(columns)) == ["n", *columns]


@pytest.mark.parametrize("name", ["patient_id", "Subject", "MGR_ID", "customerid", "Account No"])
def test_an_id_that_repeats_needs_a_decision(save, name):
    path = save({name: SHUFFLED // 3})
    for undecided in ({}, {"text": name}, {"groups": "n"}):
        with pytest.raises(InputError, match=r"--groups.*--drop.*--keep"):
            features(path, **undecided)
    assert features(path, groups=name) == features(path, drop=name) == ["n"]
    assert features(path, keep=name) == ["n", name]
    with pytest.raises(InputError, match="both kept"):
        features(path, keep=name, drop=name)


def test_an_id_in_the_last_column_is_not_taken_for_the_classes(tmp_path):
    frame = pd.DataFrame({"x": SHUFFLED / 2, "species_id": SHUFFLED % 3})
    frame.assign(id=SHUFFLED * 3).to_csv(path := tmp_path / "t.csv", index=False)
    assert DataFile(path).read()[1].name == "species_id"
    frame.assign(patient=SHUFFLED // 4).to_csv(path, index=False)
    with pytest.raises(InputError, match="'patient': an id that repeats"):
        DataFile(path).read()


@pytest.mark.parametrize(
    "spelling",
    [
        *["%Y-%m-%d", "%Y/%m/%d", "%d.%m.%Y", "%d.%m.%y", "%m/%d/%Y", "%m/%d/%y", "%d-%m-%Y"],
        *["%d-%b-%y", "%d %B %Y", "%b %d, %Y", "%a, %d %b %Y", "%d%b%Y", "%Y年%m月%d日"],
        *["%Y-%m-%dT%H:%M:%S.%fZ", "%m/%d/%Y %I:%M %p", "%Y-%m-%d 02:00:00+02:00"],
    ],
)
def test_dates_are_days(save, spelling):
    table = read_table(DataFile(save({"c": ["", *DATES.strftime(spelling)[1:]]})))
    np.testing.assert_equal(table.values[:, 1], [np.nan, *DAYS[1:]])
    assert table.dates == (1,)


def test_days_that_follow_each_other_are_no_row_numbers(tmp_path):
    rows = "".join(f"1970-01-{day:02},{day % 2}\n" for day in range(1, 25))
    (tmp_path / "t.csv").write_text(f"day,kind\n{rows}")
    assert DataFile(tmp_path / "t.csv").read()[0]["day"].tolist() == list(range(24))


def test_a_column_may_mix_spellings_and_times(column):
    cells = ["1970-01-02", "13/1/1970 6:00 pm", "2/1/1970 12:00", "Feb 1970", "1970-03"]
    assert column(cells)[:5] == [1, 12.75, 1.5, 31, 59]


def test_where_nothing_tells_day_from_month_the_user_does(save, column):
    cells = ["01/01/1970", "01/02/1970"]
    with pytest.raises(InputError, match=r"'01/02/1970' in row 3 .*--day-first.*day_first="):
        column(cells)
    assert (column(cells, day_first=True)[1], column(cells, day_first=False)[1]) == (31, 1)
    assert column(cells, text="c")[:2] == cells
    assert DataFile(save({"c": cells, "other": ["13/01/1970"]})).read()[0]["c"][1] == 31


def test_a_test_files_dates_are_read_as_in_training(save):
    test = save({"c": ["01/02/1970"]}, "test.csv")
    table = read_table(DataFile(save({"c": ["13/01/1970"]}), test=test))
    assert (table.values[[0, -1], 1].tolist(), table.dates) == ([12, 31], (1,))
    with pytest.raises(InputError, match=r"test\.csv: '01/13/1970' .* with the day first"):
        read_table(
            DataFile(save({"c": ["13/01/1970"]}), test=save({"c": ["01/13/1970"]}, "test.csv"))
        )


@pytest.mark.parametrize(
    ("cells", "amounts"),
    [
        (["$1,137 ", "$950", "-$5", "($20)", "0"], [1137, 950, -5, -20, 0]),
        (["€1,137", "€950"], [1137, 950]),
        (["1.137,50 €", "950\u00a0€"], [1137.5, 950]),
        (["R$ 1.137,50", "R$ -3"], [1137.5, -3]),
        (["CHF 1'137.50", "CHF 2"], [1137.5, 2]),
        (["₹1,00,000", "₹5"], [100_000, 5]),
        (["12%", "0.7 %", "-3%"], [0.12, 0.007, -0.03]),
        (["12,5%", "3%"], [0.125, 0.03]),
        (["\uff11\uff12", "1\u202f000"], [12, 1000]),
    ],
)
def test_amounts_and_percentages_are_numbers(column, cells, amounts):
    assert column(cells)[: len(cells)] == amounts


def test_other_columns_tell_an_amounts_decimal_mark(save):
    path = save({"x": ["0,5"], "c": ["1.250 €"], "d": ["1,250 €"]}, sep=";")
    assert DataFile(path).read()[0].iloc[0].tolist() == [0, 0.5, 1250, 1.25]


@pytest.mark.parametrize("symbol", "£€")
def test_amounts_do_not_depend_on_a_guessed_code_page(save, symbol):
    path = save({"c": [f"{symbol}150", f"{symbol}20"]}, encoding="cp1252")
    assert DataFile(path).read()[0]["c"][:2].tolist() == [150, 20]


def test_percentages_may_name_columns_and_classes(tmp_path):
    (tmp_path / "t.csv").write_text("25%,75%,dose\n" + "1.5,2,5%\n2.5,3,10%\n" * 9)
    X, y = DataFile(tmp_path / "t.csv").read()
    assert (list(X), set(y)) == (["25%", "75%"], {"5%", "10%"})


@pytest.mark.parametrize(
    "cells",
    [
        ["10²", "10³", "m²", "m2"],
        ["3.4.5", "3-4-5", "3.4.10"],
        [f"1.{i}.2" for i in range(ROWS)],
        [f"20-45-{i:02}" for i in range(ROWS)],
        ["5%", "10%", ">20%"],
        [*(f"parcel {i} came" for i in range(ROWS - 2)), "See you", "see you"],
    ],
)
def test_text_stays_as_written(column, cells):
    assert column(cells)[: len(cells)] == cells


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["$5", "€6"], "'€6' in row 3 of column 'c' has another unit than '$5'"),
        (["5%", "0.5"], "'0.5' in row 3 of column 'c' has another unit"),
        (["1.250 €", "950 €"], "--decimal"),
        (["2024-01-05", "2024-01-06", "soon"], "'soon' in row 4 of column 'c' is no date"),
        (["2024-01-05", "2024-01-06", "2024-02-31"], "'2024-02-31' in row 4"),
        (["13/01/2024", "14/01/2024", "01/13/2024"], "'01/13/2024' in row 4"),
        (["13/01/2024", "01/13/2024"], "is no date"),
        (["13/01/68", "13/01/69"], "the century of '13/01/68'"),
    ],
)
def test_what_has_no_clear_meaning_is_refused(column, cells, message):
    with pytest.raises(InputError, match=re.escape(message)):
        column(cells)
