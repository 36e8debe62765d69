"""Finds the table among rows of cells: the title above it, its header and its width."""

from collections import Counter
from typing import NamedTuple

import numpy as np
import pandas as pd

from ....errors import InputError
from ..columns.cells import SAMPLE_ROWS, are_mostly_numbers, has_class_first, is_missing
from ..columns.numerals import has_fractions, is_number, unit_of
from ..raw import FIRST_ROW, RawTable

NumberedRows = dict[int, list[str]]  # the cells of each row, by its number in the file

_SAMPLE_CELLS = 20_000


class TableLayout(NamedTuple):
    header: int | None  # its row
    names: list[str]
    first_row: int
    title_rows: int  # how many lie above the table
    usual_length: int  # the number of cells in most rows
    used: list[int]  # the columns that are not empty

    @property
    def width(self) -> int:
        return self.used[-1] + 1


def find_layout(rows: NumberedRows, header: int | None) -> TableLayout:
    """Find the layout from a file's first and last rows. `header` is the user's option."""
    rows = {number: cells for number, cells in rows.items() if any(cells)}
    if len(rows) < (1 if header == 0 else 2):
        raise InputError("There are no rows of data.")
    usual_length = Counter(map(len, rows.values())).most_common(1)[0][0]
    full_rows = [cells for cells in rows.values() if len(cells) == usual_length]
    used = [j for j in range(usual_length) if any(cells[j] for cells in full_rows)]
    if len(used) < 2:
        raise InputError("There is only one column. Give the separator with --sep.")
    sample_size = min(SAMPLE_ROWS, max(3, _SAMPLE_CELLS // usual_length))
    lower_half = full_rows[len(full_rows) // 2 :]
    columns = list(zip(*lower_half[-sample_size:], strict=True))
    numeric = [j for j in used if are_mostly_numbers(columns[j])]

    body = list(rows)  # the numbers of the rows of data
    if header is not None and header > 0:
        if header not in rows:
            raise InputError(f"The header's row, {header}, is empty or past the end.")
        body = [number for number in body if number > header]
    else:
        while len(body) > 1 and _is_title(rows[body[0]], used, numeric):
            body.pop(0)
        if header is None and _starts_with_header(rows, body, numeric, width=used[-1] + 1):
            header = FIRST_ROW
        if header == FIRST_ROW:
            header = body.pop(0)
    if not body:
        raise InputError("There are no rows of data.")
    top = header or body[0]
    title_rows = sum(number < top for number in rows)
    names = rows[header] if header else []
    return TableLayout(header or None, names, body[0], title_rows, usual_length, used)


def _is_title(cells: list[str], used: list[int], numeric: list[int]) -> bool:
    """Tell whether a row starts with words, and fits neither as a header nor as data."""
    filled = [cell for cell in cells if cell]
    width = used[-1] + 1
    if is_number(filled[0]) or is_missing(filled[0]):
        return False
    if len(cells) < width - 1 or any(cells[width:]):
        return sum(map(is_number, filled)) * 2 <= len(filled)
    if any(is_number(cells[j]) for j in numeric if j < len(cells)):
        return False
    names_of_a_header = len(used) if cells[0] else len(used) - 1  # an index needs no name
    return len(filled) <= len(used) // 2 and len(filled) < names_of_a_header


def _starts_with_header(
    rows: NumberedRows, body: list[int], numeric: list[int], width: int
) -> bool:
    first = rows[body[0]]
    if len(first) < width:
        return not any(map(is_number, first))
    rest = [rows[number] for number in body[1:] if len(rows[number]) >= width]
    # A word that comes again is a code, such as 5more, unless files were joined whole.
    others = [cells for cells in rest if cells != first]
    if len(others) <= 0.9 * len(rest):
        others = rest

    names = sum(_is_name(first[j], [cells[j] for cells in others]) for j in numeric)
    if numeric and names * 2 >= len(numeric) and names >= min(2, len(numeric)):
        return True
    above_numbers = [first[j] for j in numeric if first[j]]
    counted = [str(number) for number in range(len(above_numbers) + 1)]
    if len(above_numbers) > 1 and above_numbers in (counted[:-1], counted[1:]):  # from 0 or 1
        # These are numbered columns, as pandas writes them, unless the data is such numbers too.
        for cells in rest[:SAMPLE_ROWS]:
            if not all(cells[j].isdigit() for j in numeric):
                return True
        if len(above_numbers) > 2:
            names += 1

    # In a column of categories, a name is the one value that never comes again.
    comes_again = []
    for j in set(range(width)) - set(numeric):
        values = {cells[j] for cells in others}
        if first[j] and len(values) * 2 <= len(rest):
            comes_again.append(first[j] in values)
    names_categories = bool(comes_again) and not any(comes_again)
    if names_categories and (names or not above_numbers):
        return True
    if names_categories or names:
        raise InputError(
            f"Row {body[0]} could be the header, or data with a stray word. Give the header's row "
            "with --header N, or --header 0 for none; or check --sep."
        )
    return False


def _is_name(cell: str, numbers: list[str]) -> bool:
    """Tell whether a cell cannot be one of the numbers below it. A quantile's name is "25%"."""
    if is_missing(cell) or cell in numbers:
        return False
    if not is_number(cell):
        return True
    return bool(unit_of(cell)) and not any(map(unit_of, numbers))


def cut_table(
    body: pd.DataFrame, layout: TableLayout, lengths: pd.Series | None = None
) -> tuple[RawTable, list[int]]:
    """Return the rows and columns of `body` that are not empty, and those columns' positions.

    `lengths` counts the cells in each row, if some may be short. An unnamed column is named "".
    """
    body = _without_empty_rows(body, layout.width)
    # The layout saw only a sample, so other columns may turn out to hold something.
    first_filled_row = {}
    for j in sorted(set(body) - set(layout.used)):
        is_filled = _is_filled(body[j])
        if is_filled.any():
            first_filled_row[j] = is_filled.idxmax()
    used = sorted([*layout.used, *(j for j in first_filled_row if j < layout.usual_length)])
    width = used[-1] + 1
    names = _column_names(body, layout, used)

    wrong_lengths: dict[int, int] = {}  # by row
    if layout.header and (len(names) < width or any(names[width:])):
        wrong_lengths[layout.header] = len(names)
    if lengths is not None:
        lengths = lengths[body.index]
        wrong_lengths |= lengths[lengths < width].head(1).to_dict()
    wrong_lengths |= {row: j + 1 for j, row in first_filled_row.items() if j >= width}
    if wrong_lengths:
        row = min(wrong_lengths)
        raise wrong_row_length(row, wrong_lengths[row], width)

    if len(used) < body.shape[1]:
        body = body[used]
    frame = body.set_axis([names[j] for j in used], axis=1)
    _check_one_header(frame)
    notes = []
    if layout.title_rows:
        notes.append(f"Skipped {layout.title_rows} row(s) above the table.")
    if not layout.header:
        notes.append("There is no header, so columns go by position.")
    return RawTable(frame, notes, has_header=layout.header is not None), used


def wrong_row_length(row: int, length: int, usual: int) -> InputError:
    return InputError(
        f"Row {row} has {length} cells, where most rows have {usual}. "
        "Correct it, or see --sep and --header."
    )


def _without_empty_rows(body: pd.DataFrame, width: int) -> pd.DataFrame:
    empty = body[body.iloc[:, width - 1].isna()]
    for j in body:
        if empty.empty:
            return body
        empty = empty[~_is_filled(empty[j])]
    return body.drop(empty.index)


def _is_filled(column: pd.Series) -> pd.Series:
    if column.dtype.kind != "O":
        return column.notna()
    blanks = [cell for cell in column.unique() if str(cell).isspace()]
    return column.notna() & ~column.isin(blanks)


def _column_names(body: pd.DataFrame, layout: TableLayout, used: list[int]) -> list[str]:
    if not layout.header:
        return [f"column {j + 1 - used[0]}" for j in range(used[-1] + 1)]
    if len(layout.names) == used[-1]:  # R's header is one short, as row names get no name
        first = body[0]
        are_row_names = first.is_unique and not has_fractions(first)
        if are_row_names or has_class_first(first, body[used[-1]]):
            return ["", *layout.names]
    return layout.names


def _check_one_header(frame: pd.DataFrame) -> None:
    """Refuse joined files, which would gain a class, and a category in each column."""
    if any(dtype.kind != "O" for dtype in frame.dtypes):
        return
    candidates = frame[frame.iloc[:, -1] == frame.columns[-1]]
    is_header = (candidates.fillna("") == np.array(frame.columns)).all(axis=1)
    if is_header.any():
        raise InputError(f"Row {is_header.idxmax()} repeats the header. Remove it.")
