"""Writes a table as text: for a terminal or a notebook, a spreadsheet, Markdown or LaTeX."""

import html
import math
import re
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

import pandas as pd
from tabulate import tabulate

from ...errors import unknown
from .table import MeanCell, ResultTable

_WIDEST_CELL = 32  # characters
_WIDEST_LINE = 100
_FORMULA = re.compile(r"\s*[=+@-](?![\d.]+$)|[\t\r]")


class TableText(str):
    """The text of a table, which a notebook displays as a table."""

    table: ResultTable

    def _repr_html_(self) -> str:
        return _to_html(self.table)

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(str(self))


def render(table: ResultTable, format: str) -> str:
    """Write a table in one of the formats that users can name."""
    writers = {"table": _to_terminal, "csv": _to_csv, "markdown": _to_markdown, "latex": _to_latex}
    if format not in writers:
        raise unknown("format", format, writers)
    text = writers[format](table)
    if format in ("csv", "latex"):  # these are wanted as source
        return text
    displayed = TableText(text)
    displayed.table = table
    return displayed


def _to_terminal(table: ResultTable) -> str:
    blocks = _blocks(table)
    bodies = [_align(block, _terminal_cell, "simple", wraps=True) for block in blocks]
    return "\n\n".join([blocks[0].full_caption("starred"), *bodies])


def _blocks(table: ResultTable) -> list[ResultTable]:
    """Share the columns of means evenly between blocks that fit a line. Each repeats the labels."""
    cells = table.cells
    if not any(isinstance(cell, MeanCell) for cell in cells.to_numpy().flat):
        return [table]
    widths = [_width_in_terminal(name, column) for name, column in cells.items()]
    labels = list(range(table.label_columns))
    others = list(range(table.label_columns, len(widths)))
    if len(cells) == 1 and sum(widths) > _WIDEST_LINE:
        return [_with_row_for_each_method(table)]
    room = _WIDEST_LINE - sum(widths[: len(labels)])
    for n_blocks in range(1, len(others) + 1):
        size = math.ceil(len(others) / n_blocks)
        blocks = [others[start : start + size] for start in range(0, len(others), size)]
        if all(sum(widths[column] for column in block) <= room for block in blocks):
            return [replace(table, cells=cells.iloc[:, labels + block]) for block in blocks]
    return [table]  # the labels alone are too wide, so blocks would not help


def _with_row_for_each_method(table: ResultTable) -> ResultTable:
    n_labels = table.label_columns
    names = list(table.cells.columns)
    (row,) = table.cells.to_numpy().tolist()
    means = zip(names[n_labels:], row[n_labels:], strict=True)
    rows = [[*row[:n_labels], method, mean] for method, mean in means]
    cells = pd.DataFrame(rows, columns=[*names[:n_labels], "method", "mean"])
    return replace(table, cells=cells, label_columns=n_labels + 1, best_among="of them")


def _width_in_terminal(name: object, column: Iterable[object]) -> int:
    """Count a column's characters. tabulate pads a header by two, and parts columns by two."""
    widths = [len(_terminal_cell(cell)) for cell in column]
    return max(len(str(name)) + 2, *widths) + 2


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


def _to_html(table: ResultTable) -> str:
    header = "".join(f"<th>{_html_cell(name)}</th>" for name in table.cells.columns)
    # The two classes keep notebooks from reading a name with $ in it as mathematics.
    lines = [
        '<div class="tex2jax_ignore mathjax_ignore">',
        f"<p>{html.escape(table.full_caption())}</p>",
        f"<table><thead><tr>{header}</tr></thead><tbody>",
    ]
    for row in table.cells.to_numpy():
        cells = "".join(f"<td>{_html_cell(cell)}</td>" for cell in row)
        lines.append(f"<tr>{cells}</tr>")
    lines.append("</tbody></table></div>")
    return "\n".join(lines)


def _html_cell(cell: object) -> str:
    text = html.escape(str(cell))
    if isinstance(cell, MeanCell) and cell.is_best:
        return text.replace(cell.value, f"<b>{cell.value}</b>", 1)
    return text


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
