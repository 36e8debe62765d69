"""Writes a table as text: for a terminal, a spreadsheet, Markdown or LaTeX."""

import html
import re
from collections.abc import Callable

from tabulate import tabulate

from ...errors import unknown
from .table import MeanCell, ResultTable

_WIDEST_CELL = 32  # characters
_FORMULA = re.compile(r"\s*[=+@-](?![\d.]+$)|[\t\r]")


def render(table: ResultTable, format: str) -> str:
    """Write a table in one of the formats that users can name."""
    writers = {"table": _to_terminal, "csv": _to_csv, "markdown": _to_markdown, "latex": _to_latex}
    if format not in writers:
        raise unknown("format", format, writers)
    return writers[format](table)


def _to_terminal(table: ResultTable) -> str:
    body = _align(table, _terminal_cell, "simple", wraps=True)
    return f"{table.full_caption('starred')}\n\n{body}"


def _terminal_cell(cell: object) -> str:
    text = " ".join(str(cell).split())
    if isinstance(cell, MeanCell) and cell.is_best:
        return f"*{text}"
    return text


def _to_markdown(table: ResultTable) -> str:
    body = _align(table, _markdown_cell, "pipe", wraps=False)
    return f"{_escape_markdown(table.full_caption())}\n\n{body}"


def _markdown_cell(cell: object) -> str:
    text = _escape_markdown(" ".join(str(cell).split()))
    if isinstance(cell, MeanCell) and cell.is_best:
        return text.replace(cell.value, f"**{cell.value}**", 1)
    return text


def _escape_markdown(text: str) -> str:
    return re.sub(r"([\\`*_\[\]|$~#])", r"\\\1", html.escape(text, quote=False))


def _align(table: ResultTable, write_cell: Callable[[object], str], style: str, wraps: bool) -> str:
    """Lay out the cells in columns. Numbers go to the right, unless the table holds prose."""
    header = [write_cell(name) for name in table.cells.columns]
    rows = [list(map(write_cell, row)) for row in table.cells.to_numpy()]
    has_prose = any(len(cell) > _WIDEST_CELL for row in rows for cell in row)
    n_left = len(header) if has_prose else table.label_columns
    alignments = ["left"] * n_left + ["right"] * (len(header) - n_left)
    text: str = tabulate(
        rows,
        header,
        style,
        disable_numparse=True,
        colalign=alignments if rows else None,
        maxcolwidths=_WIDEST_CELL if has_prose and wraps else None,
    )
    return text


def _to_csv(table: ResultTable) -> str:
    frame = table.cells.astype(str) if table.numbers is None else table.numbers
    frame = frame.rename(columns=_defuse_formula)
    frame = frame.apply(
        lambda column: column if column.dtype.kind in "iufb" else column.map(_defuse_formula)
    )
    return str(frame.to_csv(index=False, lineterminator="\n").rstrip())


def _defuse_formula(cell: object) -> object:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    if isinstance(cell, str) and _FORMULA.match(cell):
        return f"'{cell}"
    return cell


def _to_latex(table: ResultTable) -> str:
    from .latex import to_latex  # spares every command the import of pylatexenc

    return to_latex(table)
