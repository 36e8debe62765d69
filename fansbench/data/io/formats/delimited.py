"""Reads text tables. The layout is found from the first and last lines, and then pandas parses."""

import csv
import io
import re
import warnings
from collections import defaultdict
from collections.abc import Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import joblib
import numpy as np
import pandas as pd
from pandas.api import types

from ....errors import InputError
from ..columns.numerals import is_number, reads_with_point, shown_mark, tidy
from ..limits import check_cells
from ..raw import RawTable, ReadOptions
from .dialect import Dialect, find_dialect, is_aligned_by_tabs
from .layout import NumberedRows, cut_table, find_layout, wrong_row_length

# The sample has at least this much of each end of the file.
_SAMPLE_BYTES = 60_000
_SAMPLE_LINES = 8
_BYTES_OF_A_SHORT_COLUMN = 5_000
_MOST_SPARE_CELLS = 1_000  # in a row, past those of the table
_MISSING = ["", "?", "NA", "NaN", "nan", "N/A"]  # the rarer spellings take the slow way
# Older parsers round the last bit wrongly unless asked, and newer ones warn if they are.
_EXACT_FLOATS: Any = {"float_precision": "round_trip"} if pd.__version__ < "3.1" else {}
_PIECE_BYTES = 2**24  # that one thread parses
_LEAST_ROWS_OF_A_PIECE = 10_000  # or pandas' work for each column would outweigh the gain
_MOST_THREADS = 8


def read(content: bytes, options: ReadOptions, default_sep: str | None = None) -> RawTable:
    blocks = _sample_blocks(content, options.header or 0)
    dialect = find_dialect(blocks.values(), options.sep or default_sep)
    sample = {}
    for first_number, lines in blocks.items():
        for offset, cells in dialect.rows(lines):
            sample[first_number + offset] = [cell.strip() for cell in cells]
    if dialect.separator == "\t" and is_aligned_by_tabs(list(sample.values())):
        content = re.sub(rb"(?m)^\t+|\t+$|\t+(?=\t)", b"", content)
        sample = {number: list(filter(None, cells)) for number, cells in sample.items()}
    if not dialect.separator.isascii():  # pandas' fast parser takes one byte
        content = content.replace(dialect.separator.encode(), b"\x1f")
        dialect = dialect._replace(separator="\x1f")
    has_rows_of_several_lines = len(sample) < sum(map(len, blocks.values()))
    if has_rows_of_several_lines:  # refuse an open quote before it can mislead
        _count_cells(content, dialect, first_row=1)

    layout = find_layout(sample, options.header)
    check_cells(content.count(b"\n"), layout.usual_length)
    decimal = options.decimal or _decimal_mark(sample, layout.first_row)
    parser = _BodyParser(content, dialect, layout.first_row, layout.width, decimal)
    body = parser.parse(_longest_row(pd.Series(sample).map(len), layout.usual_length))
    width = body.shape[1]
    doubtful = _doubtful_columns(body, decimal)
    if doubtful:
        body = parser.parse(width, as_text=doubtful)

    lengths = None
    last_column = body[min(layout.width, width) - 1]
    if last_column.isna().any():  # then some rows may be short
        lengths = _count_cells(content, dialect, layout.first_row)
    raw, used = cut_table(body, layout, lengths)
    index = raw.frame.index

    def read_as_text(positions: list[int]) -> pd.DataFrame:
        wanted = [used[j] for j in positions]
        return parser.parse(width, as_text=wanted).loc[index, wanted]

    return raw._replace(read_as_text=read_as_text, decimal=decimal)


def _sample_blocks(content: bytes, header: int) -> dict[int, list[str]]:
    """Return the file's first and last lines, each block under the number of its first line."""
    head_end = max(_line_start(content, header + _SAMPLE_LINES), _next_line(content, _SAMPLE_BYTES))
    tail_start = len(content)
    for _ in range(_SAMPLE_LINES):
        tail_start = max(0, content.rfind(b"\n", 0, tail_start))
    tail_start = _next_line(content, min(tail_start, len(content) - _SAMPLE_BYTES))
    while content.count(b'"', tail_start) % 2:  # it may start within a quoted cell
        tail_start = _next_line(content, content.find(b'"', tail_start))
    blocks = {1: content}
    if head_end < tail_start:
        tail_number = content.count(b"\n", 0, tail_start) + 1
        blocks = {1: content[:head_end], tail_number: content[tail_start:]}
    return {number: io.StringIO(block.decode()).readlines() for number, block in blocks.items()}


def _next_line(content: bytes, position: int) -> int:
    """Find where the line after a position starts, or else the end of the content."""
    return content.find(b"\n", max(0, position)) + 1 or len(content)


def _line_start(content: bytes, number: int) -> int:
    position = 0
    for _ in range(min(number - 1, len(content))):
        position = _next_line(content, position)
    return position


def _stream_from(content: bytes, line_number: int) -> io.BytesIO:
    stream = io.BytesIO(content)
    stream.seek(_line_start(content, line_number))
    return stream


def _count_cells(content: bytes, dialect: Dialect, first_row: int) -> pd.Series:
    """Count the cells of each row, by its number. pandas fills a short row, so it cannot tell."""
    lines_of_row: list[str] = []

    def recorded_lines() -> Iterator[str]:
        for line in io.TextIOWrapper(_stream_from(content, first_row), "utf-8"):
            lines_of_row.append(line)
            yield line

    counts = {}
    number = first_row
    try:
        for _, cells in dialect.rows(recorded_lines()):
            if len(lines_of_row) > 1:
                dialect.check_quotes(lines_of_row)
            counts[number] = len(cells)
            number += len(lines_of_row)
            lines_of_row.clear()
    except csv.Error:  # also at a cell of endless length
        raise InputError(f"A quotation mark in row {number} is not closed.") from None
    return pd.Series(counts, dtype=np.intp)


def _longest_row(lengths: pd.Series, usual: int) -> int:
    """Return the greatest length. pandas fills every row up to it, so it must not be vast."""
    if lengths.max() > usual + _MOST_SPARE_CELLS:
        raise wrong_row_length(lengths.idxmax(), lengths.max(), usual)
    return int(lengths.max())


def _decimal_mark(sample: NumberedRows, first_row: int) -> str:
    """Choose the comma only if every column that has commas shows them to mark decimals.

    One such column is not enough, since any may be dropped or taken as text.
    """
    marks_by_column = defaultdict(set)
    for number, cells in sample.items():
        for j, cell in enumerate(cells):
            if number >= first_row and "," in cell and is_number(cell):
                marks_by_column[j].add(shown_mark(tidy(cell)))
    if marks_by_column and all("," in marks for marks in marks_by_column.values()):
        return ","
    return "."


def _doubtful_columns(body: pd.DataFrame, decimal: str) -> set[int]:
    """Find the columns that pandas may have parsed wrongly, for `convert` to judge as text."""
    unparsed = [j for j, dtype in body.dtypes.items() if dtype.kind not in "iuf"]
    for j in unparsed:
        for cell in body[j].unique().tolist():
            if isinstance(cell, str) and _bears_on_decimal_mark(tidy(cell).strip(), decimal):
                return set(body)  # beside 0,5 the cell 1.234 is a thousand and more
    return {j for j in unparsed if types.infer_dtype(body[j]) != "string"}


def _bears_on_decimal_mark(cell: str, decimal: str) -> bool:
    """Tell whether a cell is a number that only the decimal mark of the whole file can decide."""
    if ("," not in cell and "." not in cell) or not is_number(cell):
        return False
    return decimal == "," or shown_mark(cell) == "," or not reads_with_point(cell)


@dataclass(frozen=True)
class _BodyParser:
    """A parser for the rows of data, which start at `first_row`."""

    content: bytes
    dialect: Dialect
    first_row: int
    table_width: int
    decimal: str

    def parse(self, width: int, as_text: Collection[int] = ()) -> pd.DataFrame:
        """Parse all rows, the empty ones too, and index them by their numbers in the file."""
        try:
            frame = self._read_csv(width, as_text)
        except pd.errors.ParserError:  # a longer row, or an open quote
            lengths = _count_cells(self.content, self.dialect, self.first_row)
            frame = self._read_csv(_longest_row(lengths, width), as_text)
        if width > len(frame):
            frame = frame.copy()  # joins pandas' block for each column, which later steps loop over
        return frame.set_axis(self._row_numbers(len(frame)))

    def _has_quotes(self, start: int) -> bool:
        return self.content.find(self.dialect.quote.encode(), start) >= 0

    def _row_numbers(self, row_count: int) -> pd.Index:
        start = _line_start(self.content, self.first_row)
        if self._has_quotes(start) and row_count < self.content.count(b"\n", start, -1) + 1:
            return _count_cells(self.content, self.dialect, self.first_row).index
        return pd.RangeIndex(self.first_row, self.first_row + row_count)

    def _read_csv(self, width: int, as_text: Collection[int]) -> pd.DataFrame:
        with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
            pieces = self._pieces()
            if len(pieces) < 2:
                return self._read_stream(_stream_from(self.content, self.first_row), width, as_text)

            # pandas would silently make an index of a first row's surplus cells. So each piece
            # starts with the table's first row, and a longer row is an error wherever it is.
            start = pieces[0].start
            first_line = self.content[start : _next_line(self.content, start)]

            def read_piece(piece: slice) -> pd.DataFrame:
                stream = io.BytesIO(first_line + memoryview(self.content)[piece])
                return self._read_stream(stream, width, as_text).iloc[1:]

            with ThreadPoolExecutor(min(_MOST_THREADS, joblib.cpu_count())) as pool:
                return pd.concat(pool.map(read_piece, pieces), ignore_index=True)

    def _pieces(self) -> list[slice]:
        """Cut the rows into pieces for threads. Give none where threads cannot help."""
        start = _line_start(self.content, self.first_row)
        # A quoted cell may span lines, and the older parser holds the GIL.
        if self._has_quotes(start) or _EXACT_FLOATS:
            return []
        line_bytes = _next_line(self.content, start) - start
        size = max(_PIECE_BYTES, _LEAST_ROWS_OF_A_PIECE * line_bytes)
        pieces = []
        while start < len(self.content):
            end = _next_line(self.content, start + size)
            pieces.append(slice(start, end))
            start = end
        return pieces

    def _read_stream(
        self, stream: io.BytesIO, width: int, as_text: Collection[int]
    ) -> pd.DataFrame:
        separator, quote = self.dialect
        as_text = {*as_text, *range(self.table_width, width)}  # past the table, NA is a cell
        missing: Any = _MISSING
        if as_text:
            missing = dict.fromkeys(range(width), _MISSING) | {j: [""] for j in as_text}
        return pd.read_csv(
            stream,
            sep=r"\s+" if separator == " " else separator,
            quotechar=quote,
            decimal=self.decimal,
            header=None,
            names=range(width),
            dtype=dict.fromkeys(as_text, object) or None,
            na_values=missing,
            keep_default_na=False,
            skipinitialspace=True,
            skip_blank_lines=False,
            low_memory=len(self.content) > width * _BYTES_OF_A_SHORT_COLUMN,
            **_EXACT_FLOATS,
        )
