"""Files as they were published, and those too long for their layout to be seen whole."""

import datetime
import decimal
import io
import os
import re
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
import scipy.io
import scipy.sparse
import xlwt

from fansbench import DataFile, InputError
from fansbench.data.io import formats
from fansbench.data.io.files import read_table
from fansbench.data.io.formats.typed import from_typed_frame

KINDS = ["a", "b"] * 12


@pytest.fixture
def read(tmp_path):
    def read(content, name="data.csv", **options):
        (tmp_path / name).write_text(content)
        return read_table(DataFile(tmp_path / name, **options))

    return read


def lines(row):
    return "".join(row.format(i=i, kind=kind) + "\n" for i, kind in enumerate(KINDS, 1))


def arff(attributes, row):
    declared = "".join(f"@attribute {each}\n" for each in [*attributes, "kind {a,b}"])
    return f"% note\n@RELATION t\n{declared}@data\n{lines(row)}"


@pytest.mark.parametrize(
    ("attributes", "row", "first"),
    [
        (["x integer"], "0.{i}5,{kind}", [0.15]),
        (["x string"], "'00{i}',{kind}", ["001"]),
        (["x integer [1,30]", "z real[0.0, 1.0]"], "{i},.5,{kind}", [1, 0.5]),
        (["x numeric % metres"], "{i},{kind} % it's checked", [1]),
        (["x\tnumeric"], "{i}\t{kind}", [1]),
        (["x numeric"], "{i},{kind},", [1]),
        (["x{'a b','c,d','it\\'s'}", "z numeric"], "'it\\'s' , {i},{kind}", ["it's", 1]),
        (["x {50%,'?'}", "z {50%,'?'}"], "50%,'?',{kind}", ["50%", "?"]),
        (["x {10%-20%,5% ,b}", "z string"], "5% ,10%-30%,{kind}", ["5%", "10%-30%"]),
        (["x real%metres"], "{i},{kind}%no space", [1]),
        (["x numeric", "z {u,v}", "w numeric"], "{{2 {i}, 3 {kind}}}", [0, "u", 1]),
        (['day date "dd.MM.yy HH:mm"'], "'{i:02}.02.70 12:00',{kind}", [31.5]),
        (["day date"], "1970-01-{i:02}T06:00:00,{kind}", [0.25]),
    ],
)
def test_arff_as_weka_reads_it(read, attributes, row, first):
    table = read(arff(attributes, row), "t.arff")
    assert (table.frame().iloc[0].tolist(), table.y.tolist()) == (first, KINDS)


def test_arff_missing_values_and_weights(read):
    table = read(arff(["x numeric", "z {u}", "w real"], "?,?,{i},{kind}, {{2}}"), "t.txt")
    assert np.isnan(table.values[:, :2]).all()
    assert table.notes == ["The weights of its rows are ignored."]
    assert np.isnan(read(arff(["x real", "z real"], ",{i},{kind}"), "t.arff").values[:, 0]).all()


@pytest.mark.parametrize(
    ("attributes", "row", "message"),
    [
        (["x numeric"], "{i}m,{kind}", "'1m' in row 6 of column 'x' is no valid number"),
        (["x {1,2}"], "{i},{kind}", "'3' in row 8 of column 'x' is not among its declared"),
        (["x numeric"], "{i},1,{kind}", "Row 6 has 3 values, for 2 attributes"),
        (["my x numeric"], "{i},{kind}", "row 3 has no known type"),
        (["x date 'yyyy'"], "soon,{kind}", "is no valid date"),
    ],
)
def test_a_wrong_arff_file_names_the_row(read, attributes, row, message):
    with pytest.raises(InputError, match=re.escape(message)):
        read(arff(attributes, row), "t.arff")


def test_keel(read):
    header = (
        "@relation t\n@attribute Kind{a, b}\n@attribute id integer [1, 24]\n@attribute x real\n"
        "@attribute z real\n@inputs x, z\n@outputs kind\n@data\n"
    )
    table = read(header + lines("{kind}, {i}, {i}.5, <null>"), "t.dat")
    assert (table.names, table.target, table.y.tolist()) == (["x", "z"], "Kind", KINDS)
    np.testing.assert_equal(table.values[0], [1.5, np.nan])


def test_libsvm_with_queries_and_comments(read):
    text = "# made by hand\n" + "".join(f"{i % 2} qid:{i // 4} 2:{i} # 0:x\n" for i in range(24))
    assert read(text, "t.txt").values[3].tolist() == [0, 3]
    assert read(text, "t.txt", groups="qid").groups.tolist() == [i // 4 for i in range(24)]


def test_doubled_tabs_align_columns_unless_they_are_empty_cells(read):
    aligned = "".join(f"{2 * i}{chr(9) * (1 + (i < 9))}{i}.5\t{k}\n" for i, k in enumerate(KINDS))
    for text in (aligned, f"x\tz\t\tkind\n{aligned}"):
        assert read(text).values.tolist() == [[2 * i, i + 0.5] for i in range(24)]
    incomplete = read("x\tz\tkind\n1\t\ta\n\t2\tb\n" + lines("{i}\t{i}\t{kind}"))
    np.testing.assert_equal(incomplete.values[:2], [[1, np.nan], [np.nan, 2]])


def test_an_empty_column_beside_pandas_index_is_no_alignment(read):
    frame = pd.DataFrame({"x": np.arange(24) + 0.5, "empty": np.nan, "kind": KINDS})
    np.testing.assert_equal(read(frame.to_csv(sep="\t")).values, frame[["x", "empty"]].to_numpy())


def test_a_dropped_column_does_not_settle_the_decimal_mark(read):
    with pytest.raises(InputError, match="may mark decimals or thousands"):
        read("list;w;kind\n" + lines("1,2;1,250;{kind}"), drop="list")


def test_a_test_file_is_read_as_its_training_file(read, tmp_path):
    train = "who;w;kind\nA;1,5;a\n" + lines("0{i};1.200;{kind}")
    (test := tmp_path / "test.csv").write_text("who;w;kind\n" + lines("7{i};1.300;{kind}"))
    assert read(train, test=test, groups="who").values[[1, -1], 0].tolist() == [1200, 1300]
    test.write_text("who;w;kind\n" + lines("01;1;{kind}"))
    with pytest.raises(InputError, match="in the test set: 01"):
        read(train, test=test, groups="who")


def test_parquet_keeps_its_types(tmp_path):
    columns = {"zip": "01234", "land": "NA", "price": decimal.Decimal("1.5")}
    columns |= {"day": datetime.date(1970, 1, 3), "sold": True, "kind": [True, False] * 12}
    pd.DataFrame(columns).to_parquet(tmp_path / "t.parquet")
    X, y = DataFile(tmp_path / "t.parquet").read()
    assert (X.iloc[0].tolist(), repr(y.tolist()[:2])) == (["01234", "NA", 1.5, 2, 1], "[1, 0]")


def test_a_parquet_folder_is_one_table(tmp_path):
    frame = pd.DataFrame({"x": np.arange(24.0) / 2, "kind": KINDS})
    frame.to_parquet(tmp_path / "parts", partition_cols="kind", index=False)
    X, y = DataFile(tmp_path / "parts").read()
    assert dict(zip(X["x"] * 2, y, strict=True)) == dict(enumerate(KINDS))
    frame.assign(year=[1, 1, 2] * 8).to_parquet(tmp_path / "years", partition_cols="year")
    with pytest.raises(InputError, match="no clear target"):
        DataFile(tmp_path / "years").read()


def workbook(path, **cells):
    (book := openpyxl.Workbook()).active.append(["x", "z", "kind"])
    for kind in KINDS:
        book.active.append([1.234, 7, kind])
    for name, value in cells.items():
        book.active[name] = value
    book.save(path / "t.xlsx")
    return path / "t.xlsx"


def test_a_workbooks_numbers_are_numbers_beside_text_with_decimal_commas(tmp_path):
    table = read_table(DataFile(workbook(tmp_path, A3="2,5", B4="#N/A")))
    np.testing.assert_equal(table.values[:3], [[1.234, 7], [2.5, 7], [1.234, np.nan]])
    assert table.notes == ["1 cell(s) of #N/A count as missing, the first at B4."]


@pytest.mark.parametrize(("cell", "named"), [("#DIV/0!", "#DIV/0!"), ("=A5*2", "a formula")])
def test_a_workbooks_errors_are_named(tmp_path, cell, named):
    with pytest.raises(InputError, match=f"B5 holds {named}"):
        DataFile(path := workbook(tmp_path, B5=cell)).read()
    assert DataFile(path, drop="z").read()[0].shape == (24, 1)


def save(frame, path):
    """Write a table in the format of its extension."""
    if path.suffix != ".xls":
        writer = {".csv": "to_csv", ".parquet": "to_parquet", ".dta": "to_stata"}
        index = "write_index" if path.suffix == ".dta" else "index"
        return getattr(frame, writer.get(path.suffix, "to_excel"))(str(path), **{index: False})
    book = xlwt.Workbook()
    sheet = book.add_sheet("data")
    as_date = xlwt.easyxf(num_format_str="yyyy-mm-dd hh:mm")
    for i, row in enumerate([list(frame), *frame.astype(object).to_numpy()]):
        for j, cell in enumerate(row):
            if pd.notna(cell):
                sheet.write(i, j, cell, *[as_date] * isinstance(cell, pd.Timestamp))
    return book.save(path)


@pytest.mark.parametrize("extension", ["csv", "xlsx", "xls", "ods", "dta", "parquet"])
def test_a_table_gives_the_same_numbers_in_every_format(tmp_path, extension):
    minutes = np.arange(24) * 30_011
    frame = pd.DataFrame(
        {
            "PatientID": np.arange(24) * 13 + 500,
            "x": [0.1, np.nan, 2.5] * 8,
            "colour": ["red", "blue", None, "red"] * 6,
            "seen": pd.Timestamp("1970-01-01") + pd.to_timedelta(minutes, unit="min"),
            "kind": KINDS,
        }
    )
    save(frame, tmp_path / f"t.{extension}")
    with pytest.warns(UserWarning, match="as ids: PatientID"):
        table = read_table(DataFile(tmp_path / f"t.{extension}"))
    expected = [frame["x"], [0, 1, np.nan, 0] * 6, minutes / 1440]
    np.testing.assert_equal(table.values, np.column_stack(expected))
    assert (table.dates, table.categories, table.y.tolist()) == ((2,), {1: ["red", "blue"]}, KINDS)


@pytest.mark.parametrize("extension", ["xlsx", "parquet"])
def test_a_duration_is_its_days_and_no_date(tmp_path, extension):
    stay = datetime.timedelta(hours=36)
    if extension == "parquet":
        pd.DataFrame({"x": 1, "z": stay, "kind": KINDS}).to_parquet(path := tmp_path / "t.parquet")
    else:
        path = workbook(tmp_path, **{f"B{row}": stay for row in range(2, 26)})
    table = read_table(DataFile(path))
    assert (set(table.values[:, 1]), table.dates) == ({1.5}, ())


@pytest.mark.parametrize("cell", ["XFD1", "XFD9", "F40"])
def test_a_stray_cell_beside_a_workbooks_table_is_skipped(tmp_path, cell):
    table = read_table(DataFile(workbook(tmp_path, **{cell: "checked"})))
    assert (table.names, table.y.tolist()) == (["x", "z"], KINDS)
    assert table.notes == [f"Skipped cells beside the table: {cell}."]


def test_stata_columns_are_categories_if_most_values_have_labels(tmp_path):
    frame = pd.DataFrame({"age": [20, 31, 47, 99] * 6, "kind": [1, 2, 3] * 8}, dtype="i2")
    labels = {"age": {99: "refused"}, "kind": {1: "same", 2: "same", 3: "other"}}
    frame.to_stata(tmp_path / "t.dta", write_index=False, value_labels=labels)
    table = read_table(DataFile(tmp_path / "t.dta"))
    assert table.values[:4, 0].tolist() == [20, 31, 47, 99]
    assert table.y[:3].tolist() == ["same (1)", "same (2)", "other"]
    assert table.notes == ["'age' is numbers, its labelled values too: 99 (refused)."]


def test_arrays_may_be_big_endian_or_bytes(tmp_path):
    X = np.arange(48.0).reshape(24, 2)
    np.savez(tmp_path / "t.npz", X=X.astype(">f8"), y=np.array(KINDS, "S"))
    table = read_table(DataFile(tmp_path / "t.npz"))
    assert (table.values.tolist(), table.y.tolist()) == (X.tolist(), KINDS)


def test_text_under_a_workbooks_extension(tmp_path):
    (path := tmp_path / "t.xls").write_text("x,kind\n" + lines("0.{i},{kind}"))
    table = read_table(DataFile(path))
    assert (table.y.tolist(), table.notes) == (KINDS, ["It is no workbook, and was read as text."])
    path.write_text("<html><table></table></html>")
    with pytest.raises(InputError, match="HTML or XML"):
        DataFile(path).read()


def test_arff_labels_may_differ_in_spaces_alone(tmp_path):
    header = "@relation t\n@attribute x numeric\n@attribute c {'a b',' a b'}\n@data\n"
    (tmp_path / "t.arff").write_text(header + "1,'a b'\n2,' a b'\n" * 12)
    assert set(DataFile(tmp_path / "t.arff").read()[1]) == {"a b", " a b"}


def test_arrays_named_x_and_y(tmp_path):
    X = np.arange(48.0).reshape(2, 24).T  # the first column is a feature, though it counts
    labels = np.array(["yes", "no"] * 12)
    np.savez_compressed(tmp_path / "a.npz", X=X, y=labels, other=[1])
    scipy.io.savemat(tmp_path / "characters.mat", {"X": X, "y": labels})
    cells = labels.astype(object).reshape(-1, 1)
    scipy.io.savemat(tmp_path / "sparse.mat", {"X": scipy.sparse.csc_matrix(X), "Y": cells})
    for path in tmp_path.iterdir():
        table = read_table(DataFile(path))
        assert (table.values.tolist(), table.y.tolist()) == (X.tolist(), labels.tolist())


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"data": np.ones((4, 2))}, "arrays named X and y, and has: data"),
        ({"X": np.ones((2, 4)), "y": [0, 1, 0, 1]}, r"shapes are \(2, 4\) and \(4,\)"),
        ({"X": np.ones((4, 2)), "y": np.array([0, 1, 0, 1], object)}, "allow_pickle=False"),
    ],
)
def test_other_arrays_are_refused(tmp_path, arrays, message):
    np.savez(tmp_path / "a.npz", **arrays)
    with pytest.raises(InputError, match=message):
        DataFile(tmp_path / "a.npz").read()


@pytest.mark.parametrize("header", ["", "wave,t0,t1,t2\n"])
def test_a_numbered_class_before_measurements_is_the_target(read, header):
    body = "".join(f"{1 + i % 2:.4e},{i}.5,{i * 31},0.{i}1\n" for i in range(24))
    table = read(header + body)
    assert (table.y.tolist(), table.values[1].tolist()) == ([1, 2] * 12, [1.5, 31, 0.11])
    assert table.notes[-1].startswith("The target is")


@pytest.mark.parametrize("row", ["{sex},{i}.5,{sex},0.{i}1", "3{sex},{i}.5,1.5,0.{i}1"])
def test_a_first_column_that_may_be_a_feature_is_not_the_target(read, row):
    body = "".join(row.format(i=i, sex=i % 2) + "\n" for i in range(24))
    with pytest.raises(InputError, match="'price' is continuous"):
        read(f"a,b,c,price\n{body}")


def test_repeating_codes_are_categories_but_a_stray_word_is_not(read):
    doors = ["5more", "2", "3", "4"] * 6
    body = "".join(f"{door},{door},{kind}\n" for door, kind in zip(doors, KINDS, strict=True))
    assert read(body).frame().iloc[:, 0].tolist() == doors
    rare = body + "2,2,a\n" * 600
    for text in (body.replace("2,", "2.5,"), body.replace("5more", "#DIV/0!"), rare):
        with pytest.raises(InputError, match="in row 2 of column 'x'"):
            read(f"x,z,kind\n{text}")


def test_a_column_named_class_stands_in_for_a_last_one_that_cannot_be(read):
    table = read("Class,x\n" + lines("{kind},{i}.5"))
    assert table.target == read("Class,x\n" + lines("{kind},{i}.5"), text="x").target == "Class"
    assert table.notes == ["The target is 'Class', as the last column, 'x', holds no classes."]
    with pytest.raises(InputError, match="'x' is continuous"):
        read("class,label,x\n" + lines("{kind},{kind},{i}.5"))
    with pytest.warns(UserWarning, match="'class' is a feature"):
        assert read("class,x\n" + lines("{kind},{kind}")).target == "x"


def test_only_numbers_are_called_continuous(read):
    rows = [*range(15), 0, 0, 0, 1, 1]
    assert len(set(read("x,kind\n" + "".join(f"1,c{each}\n" for each in rows)).y)) == 15
    with pytest.raises(InputError, match="looks continuous"):
        read("x,kind\n" + "".join(f"1,{each}\n" for each in rows), min_class_rows=2)


def test_joined_files_do_not_gain_a_class(read):
    with pytest.raises(InputError, match="Row 26 repeats the header"):
        read(("colour,kind\n" + lines("{kind}x,{kind}")) * 2)


def test_other_programs_formats_are_named(read):
    with pytest.raises(InputError, match=r"\.rda files are not read"):
        read("RDX3", "t.rda")


def test_a_new_format_needs_only_a_reader_and_a_line_in_the_registry(read, monkeypatch):
    def read_json_lines(content, options):
        return from_typed_frame(pd.read_json(io.BytesIO(content), lines=True))

    monkeypatch.setitem(formats.FORMATS, "jsonl", formats.FileFormat(read_json_lines, (".jsonl",)))
    text = lines('{{"x": 0.{i}5, "kind": "{kind}"}}')
    for table in (read(text, "t.jsonl"), read(text, "t.txt", file_format="jsonl")):
        assert (table.values[0, 0], table.y.tolist()) == (pytest.approx(0.15), KINDS)


def long_file(middle, sep=",", usual="1.250"):
    """Its row 6,002 lies in neither of the ends that the layout is found from."""
    half = f"{usual}{sep}007{sep}a\n{usual}{sep}08{sep}b\n" * 3_000
    return f"x{sep}z{sep}kind\n{half}{middle}\n{half}"


@pytest.mark.parametrize(
    ("middle", "message"),
    [
        ("1,2", "Row 6002 has 2 cells"),
        ("1,2,a,3", "Row 6002 has 4 cells"),
        ("1,2,a,NA", "Row 6002 has 4 cells"),
        ("1,oops,a", "'oops' in row 6002"),
        ('1,2,"a', "quotation mark in row 6002"),
        ("x,z,kind", "Row 6002 repeats"),
    ],
)
def test_a_fault_in_the_middle_of_a_long_file_is_found(read, middle, message):
    with pytest.raises(InputError, match=message):
        read(long_file(middle))


def test_the_middle_of_a_long_file_counts(read):
    np.testing.assert_equal(read(long_file("\n,,\n\t\nnull, ? ,a,,")).values[6_000], [np.nan] * 2)
    assert read(long_file("0,5;1;a", ";")).values[[0, 6_000], 0].tolist() == [1250, 0.5]
    assert read(long_file("1,,a"), text="z").categories[1] == ["007", "08"]
    assert read(long_file('1,2,"a\nb"\n1,2,')).notes[0].count("a class: 6004.")


def test_numbers_are_read_to_the_last_bit(read):
    """Or a file's fingerprint would depend on pandas."""
    values = np.random.default_rng(0).normal(size=2000) * 10.0 ** np.arange(-20, 20).repeat(50)
    text = "".join(f"{each!r},{i % 2}\n" for i, each in enumerate(values.tolist()))
    assert (read(text).values[:, 0] == values).all()


def test_rare_classes_are_dropped_and_large_data_sampled_on_request(read):
    kinds = ["rare"] * 2 + ["a"] * 150 + ["b"] * 50
    text = "x,kind\n" + "".join(f"{i / 2},{kind}\n" for i, kind in enumerate(kinds))
    assert read(text, min_class_rows=3).row_ids.tolist() == list(range(2, 202))
    small, large = (read(text, max_rows=most) for most in (22, 102))
    assert pd.Series(small.y).value_counts().to_dict() == {"a": 15, "b": 5, "rare": 2}
    assert (small.values[:, 0] * 2).tolist() == small.row_ids.tolist()
    assert set(small.row_ids) < set(large.row_ids)
    many = "x,kind\n" + "".join(f"{i / 2},{i % 20}\n" for i in range(400))
    assert len(read(many, max_rows=40).y) == 40
    assert read(text, max_rows=202).digest() == read(text).digest()


def test_every_public_file_of_the_suite_reads():
    folder = Path(os.environ.get("FANSBENCH_USER_FILES", "absent")).with_name("suite")
    if not folder.exists():
        pytest.skip("No folder 'suite' lies beside FANSBENCH_USER_FILES")
    tables = {path.stem: read_table(DataFile(path)) for path in folder.iterdir()}
    expected = {"audiology": (226, 69, 24), "breast.w": (699, 9, 2), "ecoli": (336, 7, 8)}
    expected |= {"hypothyroid": (3772, 29, 4), "wine": (178, 13, 3), "zoo": (101, 17, 7)}
    assert {k: (*tables[k].values.shape, len(set(tables[k].y))) for k in expected} == expected
