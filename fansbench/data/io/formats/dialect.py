"""Finds the separator and the quotation mark of a text table, from some of its lines."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, product
from typing import NamedTuple

from ....errors import InputError
from ..columns.numerals import is_number

_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "whitespace": " ", "\\s+": " "}
_NUMBER = re.compile(r"[+-]?(\d{1,3}([ .,']\d{3})+|\d*)([.,]\d+)?([eE][+-]?\d+)?")
_SEPARATOR_OR_QUOTE = re.compile(r"""[,;\t|]|^['"]|['"]$""")
_SPACED_NUMBERS = re.compile(r"[-+.\d]+ +[-+.\d]+( |$)")
# A dialect is judged by no more than this.
_FIRST_ROWS = 10
_LAST_ROWS = 30
_CELLS_OF_A_ROW = 50
_CHARACTERS_OF_A_LINE = 10_000


class Dialect(NamedTuple):
    separator: str  # a space stands for any run of spaces and tabs
    quote: str

    def rows(self, lines: Iterable[str], strict: bool = False) -> Iterator[tuple[int, list[str]]]:
        """Yield each row's first line, from 0, and its cells. A quoted cell may span lines."""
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


def find_dialect(blocks: Iterable[list[str]], sep: str | None) -> Dialect:
    """Choose the dialect that best fits some blocks of lines, each of which starts a row."""
    separators = [",", ";", "\t", "|", " "]
    if sep:
        separators = [_SEPARATOR_NAMES.get(sep.lower(), sep)]
    if len(separators[0]) != 1:
        raise InputError(f"--sep takes one character, 'tab' or 'whitespace', not {sep!r}.")
    sample = [lines for lines in map(_shortened, blocks) if lines]
    quotes = ['"']
    if any("'" in line for line in chain(*sample)):
        quotes.append("'")
    candidates = [Dialect(separator, quote) for separator, quote in product(separators, quotes)]
    return max(candidates, key=lambda dialect: _score(dialect, sample))


def _shortened(lines: list[str]) -> list[str]:
    """Drop the empty lines, and cut the long ones unless that might leave a quote open."""
    kept = []
    for line in lines:
        if '"' in line or "'" in line:
            kept.append(line)
        elif line.strip():
            kept.append(line[:_CHARACTERS_OF_A_LINE])
    return kept


def _score(dialect: Dialect, blocks: list[list[str]]) -> float:
    """Score a dialect: high where the rows are equally long, and no cell looks like several."""
    try:
        rows = [cells for _, cells in chain(*map(dialect.rows, blocks))]
    except csv.Error:  # a cell of endless length
        return 0
    rows = rows[:_FIRST_ROWS] + rows[_FIRST_ROWS:][-_LAST_ROWS:]
    if dialect.separator == "\t" and is_aligned_by_tabs(rows):
        rows = [list(filter(None, cells)) for cells in rows]
    rows = [cells[:_CELLS_OF_A_ROW] for cells in rows]
    widths = Counter(len(cells) for cells in rows if len(cells) > 1)
    if not widths:
        return 0
    width, count = widths.most_common(1)[0]
    full_rows = [cells for cells in rows if len(cells) >= width]
    doubts = [_doubt(cell.strip(), dialect.separator) for cell in chain(*full_rows)]
    score = count / len(rows) * (1 - 0.99 * (sum(doubts) / len(doubts)))
    if dialect.separator == " " and "\t" in blocks[-1][-1]:
        score *= 0.9  # or a title could tip a file of tabs, whose cells may have spaces
    return score


def _doubt(cell: str, separator: str) -> float:
    """Rate from 0 to 1 how much a cell looks like several."""
    is_quoted = "\n" in cell or (separator in cell and separator != " ")
    if is_quoted or _NUMBER.fullmatch(cell):
        return 0
    if _SEPARATOR_OR_QUOTE.search(cell) or _SPACED_NUMBERS.match(cell):
        return 1
    if separator == "," and re.match(r"\d+ ", cell):  # the end of "0,5 red"
        return 0.1
    return 0


def is_aligned_by_tabs(rows: list[list[str]]) -> bool:
    """Tell whether doubled tabs only line the columns up, and stand for no empty cells."""
    counts = Counter(len(_filled_positions(cells)) for cells in rows if any(cells))
    if not counts:
        return False
    usual = counts.most_common(1)[0][0]
    if usual < max(counts):
        return False
    full_rows = [cells for cells in rows if len(_filled_positions(cells)) == usual]
    positions = list(map(_filled_positions, full_rows))
    ends = {filled[-1] for filled in positions}
    lengths = set(map(len, full_rows))
    if len(ends) > 1 and len(lengths) > 1:
        return True
    # Rows of one length may still be aligned, if only the names stand elsewhere.
    names = full_rows[0]
    has_names = bool(names[0]) and not any(map(is_number, names))
    return has_names and len(set(positions[1:])) == 1 and positions[0] != positions[-1]


def _filled_positions(cells: list[str]) -> tuple[int, ...]:
    return tuple(j for j, cell in enumerate(cells) if cell)
