"""Reads each file format through its library, into a frame whose index numbers the rows."""

import csv
import io
import re
from pathlib import Path
from typing import Any, NamedTuple

import arff
import chardet
import clevercsv
import pandas as pd
from pandas.io.common import get_handle
from sklearn.datasets import load_svmlight_file

from ...errors import InputError
from .layout import find_table

FORMATS = ("csv", "tsv", "whitespace", "arff", "libsvm", "xlsx", "parquet")
MAX_VALUES = 250_000_000
FIRST_INDEX = "first index"  # an attribute of a libsvm file's frame
_EXTENSIONS = {"pq": "parquet", "xlsm": "xlsx", "svm": "libsvm", "svmlight": "libsvm"}
_UNREAD = ("xls", "ods", "json", "jsonl", "rds", "rdata", "mat", "sav", "dta", "npy", "npz", "pkl")
_SEPARATORS = {"tab": "\t", "\\t": "\t", "space": " ", "whitespace": " ", "\\s+": " "}
_LIBSVM_ROW = re.compile(rb"^[-+\d.e]+([ \t]+\d+:[-+\d.eE]+)+\s*$", re.MULTILINE)
# A few letters among many digits are too little to choose among all encodings.
_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "gb18030", "cp1252"]


class Options(NamedTuple):
    sep: str | None
    header: int | None
    encoding: str | None
    file_format: str | None
    sheet: str | None


def read(path: Path, options: Options) -> tuple[pd.DataFrame, list[str]]:
    with get_handle(path, "rb", compression="infer", is_text=False) as opened:
        content = opened.handle.read()
        name = Path(path.stem) if opened.compression["method"] else path
    if not content.strip():
        raise InputError("The file is empty.")
    extension = name.suffix.lower().lstrip(".")
    kind = options.file_format or _EXTENSIONS.get(extension, extension)
    if kind in _UNREAD:
        raise InputError(f".{kind} files are not read. Save it as one of: {', '.join(FORMATS)}.")
    if kind == "libsvm" or (kind not in FORMATS and _LIBSVM_ROW.search(content[:1_000_000])):
        return _numbered(_read_libsvm(content)), []
    if kind == "parquet":
        stored = pd.read_parquet(io.BytesIO(content))
        return _numbered(stored.reset_index(drop=not any(stored.index.names))), []
    if kind == "xlsx":
        return _read_xlsx(content, options)

    encoding = options.encoding or _detect_encoding(content)
    text = content.decode(encoding).removeprefix("\ufeff")
    if kind == "arff":
        frame, notes = _numbered(_read_arff(text)), list[str]()
    else:
        sep = options.sep or {"tsv": "\t", "whitespace": " "}.get(options.file_format or "")
        frame, notes = _read_delimited(text, sep, options.header)
    if not (content.isascii() or encoding.lower().startswith("utf")):
        notes.append(f"Decoded as {encoding}; if names look wrong, give --encoding.")
    return frame, notes


def _detect_encoding(content: bytes) -> str:
    found = chardet.detect(content, max_bytes=len(content), include_encodings=_ENCODINGS)
    if not found["encoding"]:
        raise InputError("The file is not text. Give its --file-format or its --encoding.")
    return str(found["encoding"])


def _numbered(frame: pd.DataFrame) -> pd.DataFrame:
    return frame.set_axis(range(1, len(frame) + 1)).rename(columns=str)


def _read_delimited(
    text: str, sep: str | None, header: int | None
) -> tuple[pd.DataFrame, list[str]]:
    lines = io.StringIO(text, newline=None).readlines()
    # The last rows show the dialect best, as titles come first.
    tail = "\n".join([line.strip(" \n") for line in lines[-500:] if line.strip()][-30:])
    delimiters = [_SEPARATORS.get(sep.lower(), sep)] if sep else [",", ";", "\t", "|", " "]
    if len(delimiters[0]) != 1:
        raise InputError(f"--sep takes one character, 'tab' or 'whitespace', not {sep!r}.")
    dialect = clevercsv.Detector().detect(tail, delimiters=delimiters)
    delimiter = (dialect and not sep and dialect.delimiter) or delimiters[0]
    if delimiter == " ":
        lines = [line.replace("\t", " ").strip() + "\n" for line in lines]
    quote = (dialect and dialect.quotechar) or '"'
    reader = csv.reader(lines, delimiter=delimiter, quotechar=quote, skipinitialspace=True)
    rows, start = {}, 1
    for cells in reader:
        if reader.line_num > start and any(cell.count(delimiter) > 2 for cell in cells):
            raise InputError(f"A quotation mark in row {start} is not closed in that row.")
        rows[start], start = list(map(str.strip, cells)), reader.line_num + 1
    return find_table(rows, header)


def _read_xlsx(content: bytes, options: Options) -> tuple[pd.DataFrame, list[str]]:
    sheets = pd.read_excel(
        io.BytesIO(content), None, header=None, dtype=str, na_filter=False, engine="openpyxl"
    )
    names = [name for name, cells in sheets.items() if len(cells) > 3 and cells.shape[1] > 1]
    if options.sheet:
        names = [name for name in sheets if name.casefold() == options.sheet.casefold()]
    if len(names) != 1 and (options.sheet or len(sheets) > 1):
        raise InputError(f"Choose a sheet with --sheet: {', '.join(map(repr, sheets))}.")
    name = (names or list(sheets))[0]
    cells = sheets[name].fillna("").to_numpy().tolist()
    rows = {number: list(map(str.strip, row)) for number, row in enumerate(cells, 1)}
    frame, notes = find_table(rows, options.header)
    return frame, notes + [f"Took the sheet {name!r}."] * (len(sheets) > 1)


def _read_arff(text: str) -> pd.DataFrame:
    parsed: Any = arff.load(io.StringIO(text, newline=None))
    frame = pd.DataFrame(parsed["data"], columns=[name for name, _ in parsed["attributes"]])
    nominal = [name for name, kind in parsed["attributes"] if isinstance(kind, list)]
    return frame.astype(dict.fromkeys(nominal, "category"))


def _read_libsvm(content: bytes) -> pd.DataFrame:
    X, y = load_svmlight_file(io.BytesIO(content.removeprefix(b"\xef\xbb\xbf")))
    if X.shape[0] * X.shape[1] > MAX_VALUES:
        raise InputError(
            f"{X.shape[0]:,} rows of {X.shape[1]:,} features pass the limit of {MAX_VALUES:,} "
            "values, as the data is held dense."
        )
    frame = pd.DataFrame(X.toarray()).rename(columns=lambda j: f"feature {j + 1}")
    frame = pd.concat([frame, pd.Series(y, name="label")], axis=1)
    frame.attrs[FIRST_INDEX] = 0 if re.search(rb"\s0:", content) else 1
    return frame
