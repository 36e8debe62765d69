"""Finds the separator and the quotation mark of a text table, from some of its lines."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import product
from typing import NamedTuple

from ...errors import InputError
from .columns.numerals import is_number

_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "whitespace": " ", "\\s+": " "}
_NUMBER = re.compile(r"[+-]?(\d{1,3}([ .,']\d{3})+|\d*)([.,]\d+)?([eE][+-]?\d+)?")
_UNSPLIT = re.compile(r"""[,;\t|]|^['"]|['"]$""")
_SPACED_NUMBERS = re.compile(r"[-+.\d]+ +[-+.\d]+( |$)")
_LINES, _CELLS, _CUT = 30, 50, 10_000  # that are judged; the last in characters


class Dialect(NamedTuple):
    separator: str  # a space stands for any run of spaces and tabs
    quote: str

    def rows(self, lines: Iterable[str], strict: bool = False) -> Iterator[tuple[int, list[str]]]:
        """Each after the number of its first line, from 0. A quoted cell may span several."""
        if self.separator == " ":
            lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
        reader = csv.reader(
            lines,
            delimiter=self.separator,
            quotechar=self.quote,
            skipinitialspace=True,
            strict=strict,
        )
        start = 0
        for cells in reader:
            yield start, cells
            start = reader.line_num

    def check_quotes(self, lines: list[str]) -> None:
        """Raise `csv.Error` unless each quoted cell of a row ends where its quotation does.

        A stray mark runs on to the next one, which is mostly at the start of a cell or within it.
        """
        spaces = rf"(?<={self.quote}) +(?={re.escape(self.separator)}|$)"
        list(self.rows((re.sub(spaces, "", line) for line in lines), strict=True))


def find_dialect(runs: Iterable[list[str]], sep: str | None) -> Dialect:
    """Choose the dialect that best fits some runs of lines, each of which starts a row."""
    separators = [_NAMES.get(sep.lower(), sep)] if sep else [",", ";", "\t", "|", " "]
    if len(separators[0]) != 1:
        raise InputError(f"--sep takes one character, 'tab' or 'whitespace', not {sep!r}.")
    runs = [[_shortened(line) for line in lines if line.strip()] for lines in runs]
    quotes = "\"'" if any("'" in line for lines in runs for line in lines) else '"'
    candidates = (Dialect(separator, quote) for separator, quote in product(separators, quotes))
    return max(candidates, key=lambda dialect: _fit(dialect, list(filter(None, runs))))


def _shortened(line: str) -> str:
    return line if '"' in line or "'" in line else line[:_CUT]


def _fit(dialect: Dialect, runs: list[list[str]]) -> float:
    """Score a dialect: high where the rows are equally long, and no cell looks like several."""
    try:
        rows = [cells for lines in runs for _, cells in dialect.rows(iter(lines))]
    except csv.Error:  # a cell of endless length
        return 0
    rows = rows[: _LINES // 3] + rows[_LINES // 3 :][-_LINES:]
    if dialect.separator == "\t" and is_aligned_by_tabs(rows):
        rows = [list(filter(None, cells)) for cells in rows]
    widths = Counter(min(len(cells), _CELLS) for cells in rows if len(cells) > 1)
    if not widths:
        return 0
    width, count = widths.most_common(1)[0]
    judged = [cell.strip() for row in rows if len(row) >= width for cell in row[:_CELLS]]
    doubt = sum(_doubt(cell, dialect.separator) for cell in judged) / len(judged)
    # Or a title could tip a file of tabs, whose cells may have spaces.
    handicap = 0.1 * (dialect.separator == " " and "\t" in runs[-1][-1])
    return count / len(rows) * (1 - 0.99 * doubt) * (1 - handicap)


def _doubt(cell: str, separator: str) -> float:
    is_quoted = "\n" in cell or (separator in cell and separator != " ")
    if is_quoted or _NUMBER.fullmatch(cell):
        return 0
    if _UNSPLIT.search(cell) or _SPACED_NUMBERS.match(cell):
        return 1
    return 0.1 * (separator == "," and bool(re.match(r"\d+ ", cell)))  # the end of "0,5 red"


def is_aligned_by_tabs(rows: list[list[str]]) -> bool:
    """Whether doubled tabs only line the columns up, and stand for no empty cells."""
    places = [tuple(j for j, cell in enumerate(cells) if cell) for cells in rows]
    counts = Counter(map(len, filter(None, places)))
    if not counts or (usual := counts.most_common(1)[0][0]) < max(counts):
        return False
    full = [(at, len(cells)) for at, cells in zip(places, rows, strict=True) if len(at) == usual]
    ends, lengths = {at[-1] for at, _ in full}, {length for _, length in full}
    if len(ends) > 1 and len(lengths) > 1:
        return True
    # Rows of one length may still be aligned, if only the names stand elsewhere.
    names = next(cells for at, cells in zip(places, rows, strict=True) if len(at) == usual)
    has_names = bool(names[0]) and not any(map(is_number, names))
    return has_names and len({at for at, _ in full[1:]}) == 1 and full[0][0] != full[-1][0]
