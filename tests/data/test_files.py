import gzip
import os
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from fansbench import DataFile, InputError
from fansbench.data.description import describe, duplicates_warning, table_warnings
from fansbench.data.io.files import read_table
from fansbench.data.row_hashes import RowHashes

RNG = np.random.default_rng(0)
FRAME = pd.DataFrame(RNG.normal(0, 900, (30, 3)).round(2), columns=["durée", "b c", "d"])
FRAME["kind"] = ["yes", "no"] * 15
CSV = FRAME.to_csv(index=False, lineterminator="\n")
HEADER, *ROWS = CSV.splitlines()
BODY = "\n".join(ROWS)


def read(tmp_path, content, name="data.csv", **options):
    (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return read_table(DataFile(tmp_path / name, **options))


def assert_is_frame(table):
    assert (table.values == FRAME.iloc[:, :3].to_numpy()).all()
    assert table.y.tolist() == FRAME["kind"].tolist()


def grouped(number):
    return f"{number:,.2f}".translate(str.maketrans(",.", ".,"))


VARIANTS = {
    "plain": CSV,
    "tabs": FRAME.to_csv(index=False, sep="\t"),
    "decimal commas": FRAME.to_csv(index=False, sep=";", decimal=","),
    "quoted decimal commas": FRAME.to_csv(index=False, decimal=","),
    "thousands": FRAME.to_csv(index=False, sep=";", float_format=grouped),
    "aligned": FRAME.rename(columns={"b c": '"b c"'}).to_string(index=False, float_format="%.2f"),
    "byte-order mark": CSV.encode("utf-8-sig"),
    "utf-16": CSV.encode("utf-16"),
    "windows": CSV.replace("\n", "\r\n").encode("cp1252"),
    "old mac": CSV.replace("\n", "\r"),
    "title": f"Measurements, June\n\n{CSV}",
    "padded title": f"Measurements,,,\nExported:,today,,\n,,,\n{CSV}",
    "separator line": f"sep=,\n{CSV}",
    "empty rows": CSV.replace("\n", "\n\n,,,\n", 3),
    "spaces": CSV.replace(",", " , "),
    "trailing separators": HEADER + "\n" + ",\n".join(ROWS) + ",\n",
    "pandas index": FRAME.to_csv(),
    "pandas index, read and written": FRAME.reset_index(names="Unnamed: 0").to_csv(index=False),
    "R row names": FRAME.set_axis([f"r{i}" for i in range(30)]).to_csv(index_label=False),
    "repeating text index": FRAME.set_axis(["s1", "s2", "s3"] * 10).to_csv(),
    "minus signs": CSV.replace("-", "−"),
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_a_file_as_users_save_it_reads_like_a_clean_one(tmp_path, variant):
    table = read(tmp_path, VARIANTS[variant])
    assert_is_frame(table)
    assert (table.names, table.target) == (["durée", "b c", "d"], "kind")


@pytest.mark.parametrize(
    "content", [BODY, f"A title\n{BODY}", f"0,1,2,3\n{BODY}", f"0,1,2,y\n{BODY}"]
)
def test_no_header_and_numbered_headers(tmp_path, content):
    assert_is_frame(read(tmp_path, content))


@pytest.mark.parametrize("encoding", ["utf-8", "gbk"])
def test_chinese_names(tmp_path, encoding):
    table = read(tmp_path, f"长度,宽度,高度,类别\n{BODY}".encode(encoding), target="类别")
    assert table.names == ["长度", "宽度", "高度"]


def test_other_formats(tmp_path):
    FRAME.to_parquet(tmp_path / "a.parquet")
    FRAME.set_index("durée").to_parquet(tmp_path / "indexed.parquet")
    FRAME.to_excel(tmp_path / "a.XLSX", startrow=2, startcol=1, index=False, engine="openpyxl")
    for name in ("a.csv.zip", "a.tsv.xz", "a.txt.bz2"):
        FRAME.to_csv(tmp_path / name, index=False, sep="\t")
    kinds = "".join(f"@attribute '{name}' numeric\n" for name in FRAME.columns[:3])
    arff = f"% note\n@relation r\n{kinds}@attribute kind {{yes,no}}\n@data\n{BODY}"
    (tmp_path / "a.arff.gz").write_bytes(gzip.compress(arff.encode()))
    for path in tmp_path.iterdir():
        assert_is_frame(read_table(DataFile(path)))
    table = read(tmp_path, "+1 1:0.5 3:2\n-1 2:1\n" * 3, "no_extension")
    assert (table.values[:2].tolist(), table.y[:2].tolist()) == ([[0.5, 0, 2], [0, 1, 0]], [1, -1])


def test_several_sheets_need_a_choice(tmp_path):
    with pd.ExcelWriter(path := tmp_path / "a.xlsx") as book:
        FRAME[::-1].to_excel(book, sheet_name="old", index=False)
        FRAME.to_excel(book, sheet_name="new", index=False)
    with pytest.raises(InputError, match="--sheet: 'old', 'new'"):
        read_table(DataFile(path))
    assert_is_frame(read_table(DataFile(path, sheet="New")))


@pytest.mark.parametrize(("target", "drop"), [("KIND", ["B_C"]), (4, 2), ("4", ["#2"])])
def test_columns_go_by_name_in_any_case_or_by_position(tmp_path, target, drop):
    table = read(tmp_path, CSV, target=target, drop=drop)
    assert (table.names, table.notes) == (["durée", "d"], ["Dropped: b c."])


def with_cell(row, column, text):
    frame = FRAME.astype(object)
    frame.iloc[row, column] = text
    return frame.to_csv(index=False)


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("\n" + with_cell(4, 2, "oops"), {}, "'oops' in row 7 of column 'd' is not a finite"),
        (with_cell(4, 2, "inf"), {}, "Row 6 of column 'd' is infinite"),
        (with_cell(4, 2, "1,5"), {}, "both decimal marks: '1,5' in row 6"),
        (with_cell(4, 3, "Yes"), {}, "'Yes' in row 6 of column 'kind' differs from 'yes'"),
        (f"{HEADER}\ncm,kg,m,\n{BODY}", {}, "'cm' in row 2"),
        (f"oops,1,2,no\n{BODY}", {}, "Row 1 could be the header"),
        (f"{CSV}1,2,3,no{',' * 16_000}x\n", {}, "Row 32 has 16004 cells"),
        (f"{CSV}1,2\n", {}, "Row 32 has 2 cells"),
        (CSV.replace(",yes", ',"yes', 1), {}, "quotation mark in row 2"),
        ("a;b\n" + "1,234;x\n2,345;y\n" * 3, {}, "--decimal"),
        (FRAME.to_csv(index=False, float_format="%.2f kg"), {}, "a unit or symbol"),
        (CSV, {"target": "d"}, "'d' is continuous"),
        (CSV, {"target": "kidn"}, "Did you mean 'kind'?"),
        (CSV, {"target": 0}, "positions run from 1 to 4"),
        (f"0,1,2,3\n{BODY}", {"target": "3"}, "as '#4' or '#3'"),
        (CSV, {"encoding": "ascii"}, "--encoding"),
        (f"a,b,c\n{BODY}", {}, "Row 1 has 3 cells"),
        (HEADER, {}, "no rows"),
        ("", {}, "empty"),
        (bytes(range(256)) * 9, {}, "not text"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 50 else "",
)
def test_what_is_ambiguous_or_wrong_is_named(tmp_path, content, options, message):
    with pytest.raises(InputError, match=re.escape(message)):
        read(tmp_path, content, **options)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("labels", ["αβ", "да", "éè", "男女", "✓✗", "ab"])
def test_valid_utf8_is_utf8(tmp_path, labels):
    rows = "".join(f"{i % 7},{labels[i % 2]}\n" for i in range(60))
    assert set(read(tmp_path, f"BMI,kind\n{rows}").y) == set(labels)


def test_one_letter_at_the_end_of_a_long_file_decides_the_encoding(tmp_path):
    text = "x,kind\n" + "1.5,a\n2.5,b\n" * 30_000 + "1,é\n"
    assert read(tmp_path, text).y[-1] == "é"


@pytest.mark.parametrize(
    ("encoding", "labels"),
    [
        ("cp1251", ["возврат", "отказ"]),
        ("cp1252", ["bestätigt", "größer"]),
    ],
)
def test_a_guessed_code_page_is_named(tmp_path, encoding, labels):
    content = "".join(f"{i % 7};{labels[i % 2]}\n" for i in range(60)).encode(encoding)
    with pytest.warns(UserWarning, match=f"Decoded as {encoding}"):
        assert set(read(tmp_path, content).y) == set(labels)
    assert "Decoded" not in "".join(read(tmp_path, content, encoding=encoding).notes)


@pytest.mark.parametrize("labels", [["a\x1fb\x1fc", "ok"], ["\x1b[31mred\x1b[0m", "é"]])
def test_utf8_may_hold_control_characters(tmp_path, labels):
    content = "".join(f"{i % 7};{labels[i % 2]}\n" for i in range(60)).encode()
    assert set(read(tmp_path, content).y) == set(labels)


@pytest.mark.parametrize("sep", [",", ";", "\t"])
@pytest.mark.parametrize("rows", [30, 4000])
def test_quoted_cells_hold_lines_and_separators(tmp_path, sep, rows):
    notes = [f'one, "two";\n{i},2,3,4\n\nit\'s\t5; six, seven' for i in range(rows)]
    frame = pd.DataFrame(
        {"n": np.arange(rows) % 7, "note": notes, "kind": ["a", "b"] * (rows // 2)}
    )
    table = read(tmp_path, frame.to_csv(index=False, sep=sep))
    assert table.frame()["note"].tolist() == notes


def test_two_stray_quotation_marks_do_not_swallow_the_rows_between(tmp_path):
    with pytest.raises(InputError, match="quotation mark in row 2"):
        read(tmp_path, CSV.replace(",yes", ',"yes', 2))


def test_options_settle_ambiguity(tmp_path):
    content = "a;b\n" + "1,234;x\n2,345;y\n" * 3
    assert [read(tmp_path, content, decimal=mark).values[0, 0] for mark in ",."] == [1.234, 1234]
    assert_is_frame(read(tmp_path, f"400,500,600,kind\n{BODY}", header=1))
    assert read(tmp_path, with_cell(0, 2, "oops"), text="d").categories[2][0] == "oops"


def test_what_was_read_is_said(tmp_path):
    frame = FRAME.assign(d=["?", "u", "v"] * 10)
    frame.insert(0, "ticket", np.arange(30) * 7)
    frame.loc[3, "kind"] = None
    table = read(tmp_path, frame.to_csv(index=False))
    assert list(describe(table)) == [
        "29 rows, 4 features, target 'kind'.",
        "Classes: no (14), yes (15).",
        "Dropped 1 row(s) without a class: 5. If NA or none is a class, name the target in --text.",
        "Text columns: d.",
        "9 missing cell(s), in: d.",
    ]
    small, identifier = table_warnings(table)
    assert "no (14)" in small
    assert "'ticket' looks like an id" in identifier
    doubled = read(tmp_path, CSV + BODY)
    assert "30 rows (50%) are duplicates" in duplicates_warning(RowHashes(doubled))


@pytest.mark.parametrize(
    ("name", "options", "shape", "classes"),
    [
        ("winequality-red.csv", {}, (1599, 11), 6),
        ("breast-cancer-wisconsin.data", {"drop": 1}, (699, 9), 2),
        ("vehicle.arff", {}, (846, 18), 4),
        ("heart_scale", {}, (270, 13), 2),
        ("sonar.csv", {}, (208, 60), 2),
    ],
)
def test_public_files(name, options, shape, classes):
    if not (path := Path(os.environ.get("FANSBENCH_USER_FILES", "absent"), name)).exists():
        pytest.skip("FANSBENCH_USER_FILES does not hold the file")
    X, y = DataFile(path, **options).read()
    assert (X.shape, y.nunique(), set(X.dtypes)) == (shape, classes, {np.dtype(float)})


@pytest.mark.parametrize("options", [{}, {"target": 1}])
def test_the_segmentation_file_as_it_is(uci_folder, options):
    X, y = DataFile(uci_folder / "segmentation.test", **options).read()
    assert (X.shape, X.columns[0], X.iloc[0, 0]) == ((2100, 19), "REGION-CENTROID-COL", 110)
    assert set(y.value_counts()) == {300}
