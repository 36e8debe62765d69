"""What a column of a text table means: an id, dates, amounts or categories."""

import itertools
import re

import numpy as np
import pandas as pd
import pytest

from fansbench import DataFile, InputError
from fansbench.data.io.files import read_table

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
        *["ID1", "id2", "RID", "recid", "objid", "flightid", "icustayid", "用户id", "患者番号"],
        *[
            "nhs_number",
            "sample_code_number",
            "Sample code",
            "RowNumber",
            "index",
            "MRN",
            "患者ID",
            "Unnamed: 0.1",
        ],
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
        [f"{34_933 + 7 * i:,}" for i in range(ROWS)],
    ],
)
def test_an_id_is_left_out_whatever_it_holds(save, cells):
    assert features(save({"id": cells})) == ["n"]


@pytest.mark.parametrize("cells", [range(ROWS), SHUFFLED + 1, [f"S{i:03}" for i in range(ROWS)]])
def test_a_column_that_numbers_the_rows_is_left_out(save, cells):
    assert features(save({"k": cells})) == ["n"]


@pytest.mark.parametrize(
    "name",
    [
        *["income", "lipid", "AmountPaid", "VALID", "heat_index", "patient_age", "cell number"],
        *["grid", "uricacid", "fluid", "maxbid", "thyroid", "patients", "cases", "number_of_users"],
    ],
)
def test_amounts_stay(save, name):
    assert features(save({name: 1000 + 7 * SHUFFLED})) == ["n", name]
    assert features(save({name: SHUFFLED // 3})) == ["n", name]


def test_a_first_column_of_fractions_that_rise_by_one_stays(tmp_path):
    frame = pd.DataFrame({"age": np.sort(SHUFFLED) + 0.5, "x": SHUFFLED / 3, "y": SHUFFLED % 2})
    frame.to_csv(tmp_path / "t.csv", index=False)
    assert features(tmp_path / "t.csv") == ["age", "x"]


def test_other_features_that_resemble_ids_stay(save):
    columns = {"ID": SHUFFLED + 0.5, "area_code": [408, 415, 510], "student": ["yes", "no"]}
    columns |= {"has_id": [0, 1], "valid_id": ["yes", "no"], "sample": ["blood", "hair", "urine"]}
    assert features(save(columns)) == ["n", *columns]


@pytest.mark.parametrize(
    "name",
    [
        *["patient_id", "Subject", "MGR_ID", "customerid", "Account No", "pt_no", "PatNr", "RID"],
        *["animal_no", "subjects", "subject1", "ID2", "case", "account", "sample"],
    ],
)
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
    frame = frame.rename(columns={"species_id": "z"})
    frame.assign(patient=SHUFFLED // 4).to_csv(path, index=False)
    with pytest.raises(InputError, match="'patient': an id that repeats"):
        DataFile(path).read()
    frame.assign(site_id=SHUFFLED // 10).to_csv(path, index=False)
    with pytest.raises(InputError, match=r"'site_id': an id that repeats.*--target"):
        DataFile(path).read()
    assert DataFile(path, target="site_id").read()[1].name == "site_id"


@pytest.mark.parametrize("name", ["X", "...1", "level_0"])
def test_a_saved_index_with_holes_is_left_out(tmp_path, name):
    frame = pd.DataFrame({name: np.delete(np.arange(63), [4, 9, 10]), "n": SHUFFLED / 2})
    frame.assign(kind=SHUFFLED % 2).to_csv(path := tmp_path / "t.csv", index=False)
    assert features(path) == ["n"]
    frame.assign(kind=SHUFFLED % 2).iloc[SHUFFLED].to_csv(path, index=False)
    assert features(path) == [name, "n"]


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (1 + SHUFFLED // 3 / 100, "an id that repeats"),
        ([None if i % 3 else 100 + i for i in range(ROWS)], "as merged cells do"),
    ],
)
def test_patients_are_found_however_they_are_written(save, cells, message):
    with pytest.raises(InputError, match=message):
        features(save({"patient_id": cells}))


def test_an_id_that_recurs_in_the_test_file_needs_a_decision(save):
    def read(train, test):
        return read_table(DataFile(save(train), test=save(test, "test.csv")))

    with pytest.raises(InputError, match="repeats in the test file"):
        read({"patient_id": 3 * SHUFFLED}, {"Patient ID": 5 * SHUFFLED})
    assert read({"patient_id": 3 * SHUFFLED}, {"patient_id": 3 * SHUFFLED + 1}).names == ["n"]
    assert read({"id": range(ROWS)}, {"id": range(ROWS)}).names == ["n"]


@pytest.mark.parametrize("name", ["t.csv", "t.parquet"])
def test_dates_in_the_last_column_are_not_taken_for_the_classes(tmp_path, name):
    def read(frame):
        write = frame.to_csv if name == "t.csv" else frame.to_parquet
        write(tmp_path / name, index=False)
        return DataFile(tmp_path / name).read()

    frame = pd.DataFrame({"x": SHUFFLED / 2, "dx": SHUFFLED % 2, "day": DATES[SHUFFLED % 5]})
    with pytest.raises(InputError, match=r"'day', holds dates.*--target"):
        read(frame)
    assert read(frame.rename(columns={"dx": "label"}))[1].name == "label"


@pytest.mark.parametrize(
    "spelling",
    [
        *["%Y-%m-%d", "%Y/%m/%d", "%d.%m.%Y", "%m-%d-%y", "%m/%d/%Y", "%m/%d/%y", "%d-%m-%Y"],
        *["%d-%b-%y", "%d %B %Y", "%b %d, %Y", "%a, %d %b %Y", "%d%b%Y", "%Y年%m月%d日"],
        *["%Y-%m-%dT%H:%M:%S.%fZ", "%m/%d/%Y %I:%M %p", "%Y-%m-%d 02:00:00+02:00"],
        *["%Y-%m-%d 01:00:00 CET", "%a %b %d %H:%M:%S %Y", "%Y%m%dT%H%M%SZ", "%Y-%m-%d %H"],
        "%d-%b-%y %I.%M.%S.%f %p",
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
    with pytest.raises(InputError, match=r"'01/02/1970' in row 3 .*--date-order.*date_order="):
        column(cells)
    assert (column(cells, date_order="dmy")[1], column(cells, date_order="mdy")[1]) == (31, 1)
    assert column(cells, text="c")[:2] == cells
    assert DataFile(save({"c": cells, "other": ["13/01/1970"]})).read()[0]["c"][1] == 31


def test_dates_in_another_spelling_do_not_settle_the_order(save):
    path = save({"visit": ["23-05-01", "23-05-24"], "born": ["01/04/1980", "12/04/1980"]})
    with pytest.raises(InputError, match="dmy for 2001-05-23 or ymd for 2023-05-01"):
        DataFile(path).read()
    X, _ = DataFile(path, date_order="ymd,dmy").read()
    assert (X["visit"][0], X["born"][0]) == (19_478, 3_743)


@pytest.mark.parametrize("mark", "-/.")
def test_a_short_year_may_come_first(column, mark):
    cells = [cell.replace("-", mark) for cell in ("23-05-01", "21-10-12")]
    with pytest.raises(InputError, match="dmy for 2001-05-23 or ymd for 2023-05-01"):
        column(cells)
    assert column(cells, date_order="ymd")[0] == 19_478
    assert column(cells, date_order="dmy")[0] == 11_465


@pytest.mark.parametrize(
    ("cells", "days"),
    [
        (["1.5.23", "13.5.23"], 19_478),
        (["5-1-23", "5-21-21"], 19_478),
        (["2023-5-1"], 19_478),
        (["May-23", "Jan-21"], 19_478),
        (["05-2023"], 19_478),
        (["2023年05月"], 19_478),
        (["2023-05-01 07:00:00 EST"], 19_478.5),
    ],
)
def test_short_spellings_and_zones(column, cells, days):
    assert column(cells)[0] == days


def test_the_run_says_how_it_read_a_short_year(save):
    notes = read_table(DataFile(save({"c": ["May-23"]}))).notes
    assert notes == ["Took 'May-23' in row 2 of column 'c' for 2023-05-01."]


def test_dates_as_text_are_the_same_in_parquet(save, tmp_path):
    path = save({"c": DATES.strftime("%Y-%m-%d")})
    pd.read_csv(path).to_parquet(tmp_path / "t.parquet")
    table = read_table(DataFile(tmp_path / "t.parquet"))
    assert (table.digest(), table.dates) == (read_table(DataFile(path)).digest(), (1,))


@pytest.mark.parametrize(("train", "test"), [("12%", "12"), ("12", "12%"), ("$5", "€5")])
def test_a_test_file_has_the_units_of_training(save, train, test):
    path = save({"c": [train]})
    with pytest.raises(InputError, match=r"test\.csv: The column 'c' is in .* here, but in"):
        read_table(DataFile(path, test=save({"c": [test]}, "test.csv")))
    assert read_table(DataFile(path, test=save({"c": ["0"]}, "test.csv"))).values[-1, 1] == 0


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
        (["$ 5.50", " $ -   "], [5.5, 0]),
        (["HKD 3662", "HKD 5"], [3662, 5]),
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
        [f"1.{i % 5}.{i}" for i in range(ROWS)],
        [f"A{100 + i * 3}" for i in range(ROWS)],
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
        (["May-01", "May-31"], "has a day or a year"),
        (DATES.strftime("%d-%b"), "looks like a date, but has no year"),
        (DATES.strftime("%Y-%m-%d 07:00 IST"), "looks like a date"),
        ([f"R {i * 7}" for i in range(ROWS)], "looks like a number with a unit"),
        ([f"Ksh{i}.50" for i in range(ROWS)], "looks like a number with a unit"),
    ],
)
def test_what_has_no_clear_meaning_is_refused(column, cells, message):
    with pytest.raises(InputError, match=re.escape(message)):
        column(cells)
