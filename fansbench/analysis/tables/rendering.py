"""A table as text: for a terminal, a spreadsheet, Markdown or LaTeX."""

import re

from tabulate import tabulate

from ...errors import unknown
from .latex import to_latex
from .table import Entry, Table

FORMATS = ("table", "csv", "markdown", "latex")

_WIDEST = 32


def render(table: Table, format: str) -> str:
    if format not in FORMATS:
        raise unknown("format", format, FORMATS)
    if format == "csv":
        frame = table.cells.astype(str) if table.numbers is None else table.numbers
        frame = frame.rename(columns=_inert).apply(
            lambda column: column if column.dtype.kind in "iufb" else column.map(_inert)
        )
        return str(frame.to_csv(index=False, lineterminator="\n").rstrip())
    if format == "latex":
        return to_latex(table)
    escape = _markdown if format == "markdown" else str

    def text(cell: object) -> str:
        plain = escape(" ".join(str(cell).split()))
        if isinstance(cell, Entry) and cell.is_best:
            return (
                f"*{plain}"
                if format == "table"
                else plain.replace(cell.value, f"**{cell.value}**", 1)
            )
        return plain

    header, *rows = ([*map(text, row)] for row in (table.cells.columns, *table.cells.to_numpy()))
    style = "simple" if format == "table" else "pipe"
    wordy = any(len(cell) > _WIDEST for row in rows for cell in row)
    wrap = _WIDEST if wordy and format == "table" else None
    sides = ["left" if wordy or j < table.labels else "right" for j in range(len(header))]
    laid_out = tabulate(
        rows,
        header,
        style,
        disable_numparse=True,
        colalign=sides if rows else None,
        maxcolwidths=wrap,
    )
    caption = table.caption.replace("in bold", "starred") if format == "table" else table.caption
    return f"{escape(caption)}\n\n{laid_out}"


def _inert(cell: object) -> object:
    """Spreadsheets run text that starts like a formula."""
    formula = isinstance(cell, str) and re.match(r"\s*[=+@-](?![\d.]+$)|[\t\r]", cell)
    return f"'{cell}" if formula else cell


def _markdown(text: str) -> str:
    text = text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    return re.sub(r"([\\`*_\[\]|$~#])", r"\\\1", text)
