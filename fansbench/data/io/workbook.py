"""Finds the table in a workbook. A cell stored as a number is that number, however it is shown."""

from collections import Counter
from collections.abc import Collection

import pandas as pd

from ...errors import InputError
from ...labels import list_some
from .layout import as_table, find_layout
from .limits import check_sparse_cells
from .raw import Options, Raw
from .sheets import NEVER_COMPUTED, Place, Sheet, read_sheets

_NOT_AVAILABLE = "#N/A"
_SAMPLE_ROWS = 500


def read(content: bytes, options: Options) -> Raw:
    sheets = read_sheets(content)
    name = _choose(sheets, options.sheet)
    errors = sheets[name].errors
    cells = sheets[name].values | dict.fromkeys(errors, _NOT_AVAILABLE)
    strays = _strays(cells)
    for place in strays:
        del cells[place]
    numbers = sorted({row for row, _ in cells})
    columns = sorted({j for _, j in cells})
    check_sparse_cells(len(numbers), len(columns))
    rows = {number: [cells.get((number, j)) for j in columns] for number in numbers}

    sample = numbers[: _SAMPLE_ROWS + (options.header or 0)] + numbers[-_SAMPLE_ROWS:]
    texts = {n: ["" if cell is None else str(cell) for cell in rows[n]] for n in sample}
    layout = find_layout(texts, options.header)
    body = pd.DataFrame(rows.values(), numbers, dtype=object).loc[layout.first_row :]
    frame, used, notes = as_table(body, layout, None)

    positions = {columns[j]: position for position, j in enumerate(used)}
    within = [at for at in sorted(errors) if at[0] >= layout.first_row and at[1] in positions]
    # Excel's word for a missing value is only noted.
    if missing := [place for place in within if errors[place] == _NOT_AVAILABLE]:
        first = _cell_name(missing[0])
        notes.append(f"{len(missing):,} cell(s) of #N/A count as missing, the first at {first}.")
    faults: dict[int, str] = {}
    for place in within:
        if errors[place] != _NOT_AVAILABLE:
            faults.setdefault(positions[place[1]], _describe_error(place, errors[place]))
    if strays:
        notes.append(f"Skipped cells beside the table: {list_some(list(map(_cell_name, strays)))}.")
    if len(sheets) > 1:
        notes.append(f"Took the sheet {name!r}.")
    return Raw(frame, notes, faults=faults, has_header=layout.header is not None)


def _choose(sheets: dict[str, Sheet], wanted: str | None) -> str:
    names = list(sheets)
    if wanted:
        names = [name for name in names if name.casefold() == wanted.casefold()]
    elif len(names) > 1:
        names = [name for name in names if _may_hold_a_table(sheets[name].values)]
    if len(names) != 1:
        raise InputError(f"Choose a sheet with --sheet: {', '.join(map(repr, sheets))}.")
    return names[0]


def _may_hold_a_table(cells: Collection[Place]) -> bool:
    return any(row > 3 for row, _ in cells) and any(j for _, j in cells)


def _strays(cells: Collection[Place]) -> list[Place]:
    """Find the cells that are alone in their columns, and parted from the table by an empty one."""
    counts = Counter(j for _, j in cells)
    table = {j for j, count in counts.items() if count > 1}
    for step in (1, -1):
        for j in sorted(counts)[::step]:
            if j - step in table:
                table.add(j)
    return [place for place in cells if place[1] not in table]


def _cell_name(place: Place) -> str:
    from openpyxl.utils import get_column_letter

    row, j = place
    return f"{get_column_letter(j + 1)}{row}"


def _describe_error(place: Place, error: str) -> str:
    cure = "Open and save the workbook" if error == NEVER_COMPUTED else "Correct or empty it"
    return f"The cell {_cell_name(place)} holds {error}. {cure}."
