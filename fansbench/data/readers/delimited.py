"""Text tables. The layout is settled from the first and last lines, and then pandas reads."""

import csv
import io
import re
import warnings
from collections import defaultdict
from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types

from ...errors import InputError
from .columns import has_decimal_commas, is_number
from .dialect import Dialect, find_dialect, is_aligned_by_tabs
from .layout import Layout, Lines, as_table, find_layout
from .raw import Options, Raw

_SAMPLE_BYTES, _SAMPLE_LINES = 60_000, 8  # at each end, at least
_BYTES_OF_A_SHORT_COLUMN = 5_000
_GAPS = ["", "?", "NA", "NaN", "nan", "N/A"]  # the rarer spellings take the slow way
# Older parsers round the last bit wrongly unless asked, and newer ones warn if they are.
_EXACT: Any = {"float_precision": "round_trip"} if pd.__version__ < "3.1" else {}


def read(content: bytes, options: Options) -> Raw:
    ends = _ends(content, options.header or 0)
    dialect = find_dialect([line for lines in ends.values() for line in lines], options.sep)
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
    parsed = body.parse(layout.widest)
    if doubtful := body.doubtful(parsed):
        parsed = body.parse(parsed.shape[1], doubtful)
    ends_early = parsed[min(layout.width, parsed.shape[1]) - 1].isna().any()
    frame, used, notes = as_table(parsed, layout, body.count_cells() if ends_early else None)
    width, index = parsed.shape[1], frame.index

    def as_written(positions: list[int]) -> pd.DataFrame:
        wanted = [used[j] for j in positions]
        return body.parse(width, set(wanted)).loc[index, wanted]

    return Raw(frame, notes, as_written=as_written, decimal="," if decimal == "," else None)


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


def _decimal_mark(sample: Lines, layout: Layout) -> str:
    """A comma only if each column with one shows it, since any may be dropped or taken as text."""
    with_commas = defaultdict(list)
    for cells in (cells for number, cells in sample.items() if number >= layout.first_row):
        for j, cell in enumerate(cells):
            if "," in cell and is_number(cell):
                with_commas[j].append(cell)
    return "," if with_commas and all(map(has_decimal_commas, with_commas.values())) else "."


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
            frame = self._parse(self.count_cells().max(), text)
        numbers = range(self._first_row, self._first_row + len(frame))
        if self._has_quotes and len(frame) < self._content.count(b"\n", self._start, -1) + 1:
            numbers = self.count_cells().index
        # A copy joins pandas' block for each column, which every later step would loop over.
        return (frame.copy() if width > len(frame) else frame).set_axis(numbers)

    def doubtful(self, frame: pd.DataFrame) -> set[int]:
        """The columns that pandas may have taken wrongly, for `convert` to judge as text."""
        unparsed = [j for j, dtype in frame.dtypes.items() if dtype.kind not in "iuf"]
        other = "," if self.decimal == "." else "."
        can_occur = self._has_quotes or other != self._dialect.separator
        for j in unparsed if can_occur else ():
            cells = (each for each in frame[j].unique().tolist() if isinstance(each, str))
            if any(other in cell and is_number(cell.strip()) for cell in cells):
                return set(frame)  # beside 0,5 the cell 1.234 is a thousand and more
        return {j for j in unparsed if types.infer_dtype(frame[j]) != "string"}

    def _parse(self, width: int, text: Collection[int]) -> pd.DataFrame:
        separator, quote = self._dialect
        text = {*text, *range(self._width, width)}  # in a row that is too long, NA is a cell
        gaps: Any = {j: [""] if j in text else _GAPS for j in range(width)} if text else _GAPS
        with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
            return pd.read_csv(
                self._stream(),
                sep=r"\s+" if separator == " " else separator,
                quotechar=quote,
                decimal=self.decimal,
                header=None,
                names=range(width),
                dtype=dict.fromkeys(text, object) or None,
                na_values=gaps,
                keep_default_na=False,
                skipinitialspace=True,
                skip_blank_lines=False,
                low_memory=len(self._content) > width * _BYTES_OF_A_SHORT_COLUMN,
                **_EXACT,
            )

    def count_cells(self) -> pd.Series:
        """By row number. pandas fills a short row with gaps, and so cannot tell."""
        counts, number = {}, self._first_row - 1
        try:
            for offset, cells in self._dialect.rows(io.TextIOWrapper(self._stream(), "utf-8")):
                if "\n" in "".join(cells) and any(map(self._swallows_rows, cells)):
                    number = self._first_row + offset - 1
                    raise csv.Error
                counts[number := self._first_row + offset] = len(cells)
        except csv.Error:  # also its own, at a cell of endless length
            message = f"A quotation mark in row {number + 1} is not closed in that row."
            raise InputError(message) from None
        return pd.Series(counts, dtype=np.intp)

    def _swallows_rows(self, cell: str) -> bool:
        return "\n" in cell and cell.count(self._dialect.separator) > 2
