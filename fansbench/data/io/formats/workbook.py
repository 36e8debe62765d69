"""Finds the table in a workbook. A cell stored as a number is that number, however it is shown."""

from collections import Counter
from collections.abc import Collection

import pandas as pd

from ....errors import InputError
from ....labels import list_some
from ..limits import check_sparse_cells
from ..raw import RawTable, ReadOptions
from .layout import cut_table, find_layout
from .sheets import NOT_AVAILABLE, Place, Sheet, cell_name, read_sheets

_SIGNATURES = (b"PK", b"\xd0\xcf\x11\xe0")
_SAMPLE_ROWS = 500


def recognises(content: bytes) -> bool:
    return content.startswith(_SIGNATURES)


def read(content: bytes, options: ReadOptions) -> RawTable:
    sheets = read_sheets(content)
    name = _choose_sheet(sheets, options.sheet)
    sheet = sheets[name]
    cells = sheet.values | dict.fromkeys([*sheet.errors, *sheet.not_available], NOT_AVAILABLE)
    strays = _stray_cells(cells)
    for place in strays:
        del cells[place]
    numbers = sorted({row for row, _ in cells})
    columns = sorted({j for _, j in cells})
    check_sparse_cells(len(numbers), len(columns))
    rows = {}
    for number in numbers:
        rows[number] = [cells.get((number, j)) for j in columns]

    sample = {}
    for number in numbers[: _SAMPLE_ROWS + (options.header or 0)] + numbers[-_SAMPLE_ROWS:]:
        sample[number] = ["" if cell is None else str(cell) for cell in rows[number]]
    layout = find_layout(sample, options.header)
    body = pd.DataFrame(rows.values(), numbers, dtype=object).loc[layout.first_row :]
    raw, used = cut_table(body, layout)
    positions = {columns[j]: position for position, j in enumerate(used)}

    def in_table(places: Collection[Place]) -> list[Place]:
        return sorted((row, j) for row, j in places if row >= layout.first_row and j in positions)

    errors: dict[int, str] = {}
    for row, j in in_table(sheet.errors):
        errors.setdefault(positions[j], sheet.errors[row, j])
    missing = in_table(sheet.not_available)
    if missing:
        first = cell_name(missing[0])
        raw.notes.append(
            f"{len(missing):,} cell(s) of #N/A count as missing, the first at {first}."
        )
    if strays:
        listed = list_some([cell_name(place) for place in strays])
        raw.notes.append(f"Skipped cells beside the table: {listed}.")
    if len(sheets) > 1:
        raw.notes.append(f"Took the sheet {name!r}.")
    return raw._replace(errors=errors)


def _choose_sheet(sheets: dict[str, Sheet], wanted: str | None) -> str:
    names = list(sheets)
    if wanted:
        names = [name for name in names if name.casefold() == wanted.casefold()]
    elif len(names) > 1:
        names = [name for name in names if _may_hold_a_table(sheets[name].values)]
    if len(names) != 1:
        raise InputError(f"Choose a sheet with --sheet: {', '.join(map(repr, sheets))}.")
    return names[0]


def _may_hold_a_table(cells: Collection[Place]) -> bool:
    return any(row > 3 for row, _ in cells) and any(j > 0 for _, j in cells)


def _stray_cells(cells: Collection[Place]) -> list[Place]:
    """Find the cells that are alone in their columns, and parted from the table by an empty one."""
    counts = Counter(j for _, j in cells)
    table_columns = {j for j, count in counts.items() if count > 1}
    for step in (1, -1):  # take in the neighbours to the right, and then to the left
        for j in sorted(counts)[::step]:
            if j - step in table_columns:
                table_columns.add(j)
    return [(row, j) for row, j in cells if j not in table_columns]
