"""Excel workbooks. A cell that is stored as a number is that number, however it is shown."""

import io
from collections.abc import Iterator
from typing import Any

import pandas as pd

from ...errors import InputError
from .layout import as_table, find_layout
from .raw import Options, Raw

_NOT_AVAILABLE = "#N/A"
_SAMPLE_ROWS = 500

Cells = dict[tuple[int, int], Any]  # by row from 1, and column from 0


def read(content: bytes, options: Options) -> Raw:
    sheets = {name: _cells(rows) for name, rows in _sheets(content, values=True)}
    name = _choose({name: each[0] for name, each in sheets.items()}, options.sheet)
    cells, errors, blanks = sheets[name]
    if blanks:  # a formula that was never computed is stored as one
        rows = dict(_sheets(content, values=False))[name]
        formulas = ((c.row, c.column - 1) for row in rows for c in row if c.data_type == "f")
        errors |= dict.fromkeys(blanks.intersection(formulas), "a formula without its value")
    cells |= dict.fromkeys(errors, _NOT_AVAILABLE)
    numbers, width = sorted({row for row, _ in cells}), max((j + 1 for _, j in cells), default=0)
    rows = {number: [cells.get((number, j)) for j in range(width)] for number in numbers}
    sample = dict.fromkeys(
        numbers[: _SAMPLE_ROWS + (options.header or 0)] + numbers[-_SAMPLE_ROWS:]
    )
    texts = {n: ["" if each is None else str(each) for each in rows[n]] for n in sample}
    layout = find_layout(texts, options.header)
    body = pd.DataFrame(rows.values(), numbers, dtype=object).loc[layout.first_row :]
    frame, used, notes = as_table(body, layout, None)
    found = _faults({at: errors[at] for at in sorted(errors) if at[0] >= layout.first_row}, notes)
    faults = {used.index(j): message for j, message in found.items() if j in used}
    return Raw(frame, notes + [f"Took the sheet {name!r}."] * (len(sheets) > 1), faults=faults)


def _sheets(content: bytes, values: bool) -> Iterator[tuple[str, Any]]:
    from openpyxl import load_workbook

    for sheet in load_workbook(io.BytesIO(content), read_only=True, data_only=values).worksheets:
        sheet.reset_dimensions()  # some programs write wrong ones
        yield sheet.title, sheet.rows


def _cells(rows: Any) -> tuple[Cells, Cells, set[tuple[int, int]]]:
    """The values, the errors, and the cells that are stored without a value."""
    values, errors, blanks = {}, {}, set()
    for cell in (cell for row in rows for cell in row if hasattr(cell, "row")):
        at, value = (cell.row, cell.column - 1), cell.value
        if cell.data_type == "e":
            errors[at] = value
        elif value is None and cell.data_type == "n":
            blanks.add(at)
        elif type(value) in (int, float):
            values[at] = int(value) if value % 1 == 0 else value
        elif value is not None and (text := str(value).strip()):
            values[at] = text
    return values, errors, blanks


def _choose(sheets: dict[str, Cells], wanted: str | None) -> str:
    if wanted:
        names = [name for name in sheets if name.casefold() == wanted.casefold()]
    else:
        names = [
            name
            for name, cells in sheets.items()
            if len(sheets) == 1 or (any(row > 3 for row, _ in cells) and any(j for _, j in cells))
        ]
    if len(names) != 1:
        raise InputError(f"Choose a sheet with --sheet: {', '.join(map(repr, sheets))}.")
    return names[0]


def _faults(errors: Cells, notes: list[str]) -> dict[int, str]:
    """By column. #N/A is Excel's word for a missing value, so it is only noted."""
    from openpyxl.utils import get_column_letter

    faults, gaps = dict[int, str](), []
    for (row, j), error in errors.items():
        cell = f"{get_column_letter(j + 1)}{row}"
        if error == _NOT_AVAILABLE:
            gaps.append(cell)
        else:
            cure = "Correct or empty it" if error[0] == "#" else "Open and save the workbook"
            faults.setdefault(j, f"The cell {cell} holds {error}. {cure}.")
    if gaps:
        notes.append(f"{len(gaps):,} cell(s) of #N/A count as missing, the first at {gaps[0]}.")
    return faults
