"""Text tables. The layout is settled from the first and last lines, and then pandas reads."""

import csv
import io
import re
import warnings
from collections import defaultdict
from collections.abc import Collection, Iterator
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types

from ...errors import InputError
from .columns.numerals import is_number, reads_with_point, shown_mark, tidy
from .dialect import Dialect, find_dialect, is_aligned_by_tabs
from .layout import Layout, Lines, as_table, find_layout
from .limits import check_cells
from .raw import Options, Raw

_SAMPLE_BYTES, _SAMPLE_LINES = 60_000, 8  # at each end, at least
_BYTES_OF_A_SHORT_COLUMN = 5_000
_MOST_SPARE_CELLS = 1_000  # in a row, past those of the table
_MISSING = ["", "?", "NA", "NaN", "nan", "N/A"]  # the rarer spellings take the slow way
# Older parsers round the last bit wrongly unless asked, and newer ones warn if they are.
_EXACT: Any = {"float_precision": "round_trip"} if pd.__version__ < "3.1" else {}


def read(content: bytes, options: Options) -> Raw:
    ends = _ends(content, options.header or 0)
    dialect = find_dialect(ends.values(), options.sep)
    sample = {
        first + offset: [cell.strip() for cell in cells]
        for first, lines in ends.items()
        for offset, cells in dialect.rows(iter(lines))
    }
    if dialect.separator == "\t" and is_aligned_by_tabs(list(sample.values())):
        content = re.sub(rb"(?m)^\t+|\t+$|\t+(?=\t)", b"", content)
        sample = {number: list(filter(None, cells)) for number, cells in sample.items()}
    if not dialect.separator.isascii():  # pandas' fast parser takes one byte
        content = content.replace(dialect.separator.encode(), b"\x1f")
        dialect = dialect._replace(separator="\x1f")
    if len(sample) < sum(map(len, ends.values())):  # an open quote is named before it can mislead
        _Body(content, dialect, first_row=1, width=0, decimal=".").count_cells()
    layout = find_layout(sample, options.header)
    decimal = options.decimal or _decimal_mark(sample, layout)
    body = _Body(content, dialect, layout.first_row, layout.width, decimal)
    check_cells(content.count(b"\n"), layout.usual)
    parsed = body.parse(_checked_width(pd.Series(sample).map(len), layout.usual))
    if doubtful := body.doubtful(parsed):
        parsed = body.parse(parsed.shape[1], doubtful)
    ends_early = parsed[min(layout.width, parsed.shape[1]) - 1].isna().any()
    frame, used, notes = as_table(parsed, layout, body.count_cells() if ends_early else None)
    width, index = parsed.shape[1], frame.index

    def as_written(positions: list[int]) -> pd.DataFrame:
        wanted = [used[j] for j in positions]
        return body.parse(width, set(wanted)).loc[index, wanted]

    raw = Raw(frame, notes, has_header=layout.header is not None, as_written=as_written)
    return raw._replace(decimal=",") if decimal == "," else raw


def _ends(content: bytes, header: int) -> dict[int, list[str]]:
    """Runs of lines, by the number of their first."""
    head = max(_line_start(content, header + _SAMPLE_LINES), _after(content, _SAMPLE_BYTES))
    tail = len(content)
    for _ in range(_SAMPLE_LINES):
        tail = max(0, content.rfind(b"\n", 0, tail))
    tail = _after(content, min(tail, len(content) - _SAMPLE_BYTES))
    while content.count(b'"', tail) % 2:
        tail = _after(content, content.find(b'"', tail))  # or it may start within a quoted cell
    runs = {1: content}
    if head < tail:
        runs = {1: content[:head], content.count(b"\n", 0, tail) + 1: content[tail:]}
    return {first: io.StringIO(run.decode()).readlines() for first, run in runs.items()}


def _after(content: bytes, position: int) -> int:
    """Where the next line starts."""
    return content.find(b"\n", max(0, position)) + 1 or len(content)


def _line_start(content: bytes, number: int) -> int:
    position = 0
    for _ in range(min(number - 1, len(content))):
        position = _after(content, position)
    return position


def _checked_width(lengths: pd.Series, usual: int) -> int:
    """Give the longest row's cells. pandas fills every row up to it, so it must not be vast."""
    if lengths.max() > usual + _MOST_SPARE_CELLS:
        raise InputError(
            f"Row {lengths.idxmax()} has {lengths.max()} cells, where most rows have {usual}. "
            "Correct it, or see --sep and --header."
        )
    return int(lengths.max())


def _decimal_mark(sample: Lines, layout: Layout) -> str:
    """A comma only if each column with one shows it, since any may be dropped or taken as text."""
    with_commas = defaultdict(set)
    for cells in (cells for number, cells in sample.items() if number >= layout.first_row):
        for j, cell in enumerate(cells):
            if "," in cell and is_number(cell):
                with_commas[j].add(shown_mark(tidy(cell)))
    return "," if with_commas and all("," in marks for marks in with_commas.values()) else "."


class _Body:
    """The rows from a given line on."""

    def __init__(
        self, content: bytes, dialect: Dialect, first_row: int, width: int, decimal: str
    ) -> None:
        self._content, self._dialect, self._first_row = content, dialect, first_row
        self._start, self._width, self.decimal = _line_start(content, first_row), width, decimal
        self._has_quotes = content.find(dialect.quote.encode(), self._start) >= 0

    def _stream(self) -> io.BytesIO:
        (stream := io.BytesIO(self._content)).seek(self._start)
        return stream

    def parse(self, width: int, text: Collection[int] = ()) -> pd.DataFrame:
        """Empty rows included, under their numbers. The columns in `text` stay as written."""
        try:
            frame = self._parse(width, text)
        except pd.errors.ParserError:  # a longer row, or an open quote
            frame = self._parse(_checked_width(self.count_cells(), width), text)
        numbers = range(self._first_row, self._first_row + len(frame))
        if self._has_quotes and len(frame) < self._content.count(b"\n", self._start, -1) + 1:
            numbers = self.count_cells().index
        # A copy joins pandas' block for each column, which every later step would loop over.
        return (frame.copy() if width > len(frame) else frame).set_axis(numbers)

    def doubtful(self, frame: pd.DataFrame) -> set[int]:
        """The columns that pandas may have taken wrongly, for `convert` to judge as text."""
        unparsed = [j for j, dtype in frame.dtypes.items() if dtype.kind not in "iuf"]
        for j in unparsed:
            cells = (cell for cell in frame[j].unique().tolist() if isinstance(cell, str))
            if any(self._needs_other_columns(tidy(cell).strip()) for cell in cells):
                return set(frame)  # beside 0,5 the cell 1.234 is a thousand and more
        return {j for j in unparsed if types.infer_dtype(frame[j]) != "string"}

    def _needs_other_columns(self, cell: str) -> bool:
        """Tell whether a cell is a number that the decimal mark of the whole file must settle."""
        if ("," not in cell and "." not in cell) or not is_number(cell):
            return False
        return self.decimal == "," or shown_mark(cell) == "," or not reads_with_point(cell)

    def _parse(self, width: int, text: Collection[int]) -> pd.DataFrame:
        separator, quote = self._dialect
        text = {*text, *range(self._width, width)}  # in a row that is too long, NA is a cell
        missing: Any = (
            {j: [""] if j in text else _MISSING for j in range(width)} if text else _MISSING
        )
        with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
            return pd.read_csv(
                self._stream(),
                sep=r"\s+" if separator == " " else separator,
                quotechar=quote,
                decimal=self.decimal,
                header=None,
                names=range(width),
                dtype=dict.fromkeys(text, object) or None,
                na_values=missing,
                keep_default_na=False,
                skipinitialspace=True,
                skip_blank_lines=False,
                low_memory=len(self._content) > width * _BYTES_OF_A_SHORT_COLUMN,
                **_EXACT,
            )

    def count_cells(self) -> pd.Series:
        """Count each row's cells. pandas fills a short row with missing values, so cannot tell."""
        counts = {}
        lines: list[str] = []  # of the row that is being read

        def recorded() -> Iterator[str]:
            for line in io.TextIOWrapper(self._stream(), "utf-8"):
                lines.append(line)
                yield line

        number = self._first_row
        try:
            for _, cells in self._dialect.rows(recorded()):
                if len(lines) > 1:
                    self._dialect.check_quotes(lines)
                counts[number] = len(cells)
                number += len(lines)
                lines.clear()
        except csv.Error:  # also at a cell of endless length
            raise InputError(f"A quotation mark in row {number} is not closed.") from None
        return pd.Series(counts, dtype=np.intp)
