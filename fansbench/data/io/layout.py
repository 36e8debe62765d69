"""Finds the table among rows of cells: the title above it, its header and its width."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from ...errors import InputError
from .columns.cells import is_missing
from .columns.numerals import has_fractions, is_number, split_unit

Lines = dict[int, list[str]]  # the cells of each row, by its number in the file

_SAMPLE, _SAMPLE_CELLS = 200, 20_000
_SETTLE = "Give the header's row with --header N, or --header 0 for none; or check --sep."


class Layout(NamedTuple):
    header: int | None  # its row
    names: list[str]
    first_row: int
    titles: int  # rows above the table
    usual: int  # cells in most rows
    used: list[int]  # the columns that are not empty

    @property
    def width(self) -> int:
        return self.used[-1] + 1


def find_layout(lines: Lines, header: int | None) -> Layout:
    """`lines` is the file's first and last rows."""
    lines = {number: cells for number, cells in lines.items() if any(cells)}
    if len(lines) < 2:
        raise InputError("There are no rows of data.")
    usual = Counter(map(len, lines.values())).most_common(1)[0][0]
    full = [cells for cells in lines.values() if len(cells) == usual]
    used = [j for j in range(usual) if any(cells[j] for cells in full)]
    if len(used) < 2:
        raise InputError("There is only one column. Give the separator with --sep.")
    rows = min(_SAMPLE, max(3, _SAMPLE_CELLS // usual))
    sample = list(zip(*full[len(full) // 2 :][-rows:], strict=True))
    numeric = [j for j in used if _are_numbers(sample[j])]

    if header is not None and header > 0:
        if header not in lines:
            raise InputError(f"The header's row, {header}, is empty or past the end.")
        body = [number for number in lines if number > header]
    else:
        body, width = list(lines), used[-1] + 1
        while len(body) > 1 and _is_title(lines[body[0]], used, numeric):
            body.pop(0)
        if header == -1 or (header is None and _starts_with_header(lines, body, numeric, width)):
            header = body.pop(0)
    if not body:
        raise InputError("There are no rows of data.")
    titles, names = (
        sum(number < (header or body[0]) for number in lines),
        lines.get(header or 0, []),
    )
    return Layout(header or None, names, body[0], titles, usual, used)


def as_table(
    body: pd.DataFrame, layout: Layout, lengths: pd.Series | None
) -> tuple[pd.DataFrame, list[int], list[str]]:
    """The rows and columns that are not empty, those columns' positions, and notes.

    `lengths` is the cells in each row, if some may be short. A column without a name is named "".
    """
    empty = body[body.iloc[:, layout.width - 1].isna()]
    for j in body if len(empty) else ():
        empty = empty[~_is_filled(empty[j])] if len(empty) else empty
    body = body.drop(empty.index) if len(empty) else body
    further = {j: _is_filled(body[j]) for j in sorted(set(body) - set(layout.used))}
    filled = [j for j, rows in further.items() if rows.any()]
    used = sorted([*layout.used, *(j for j in filled if j < layout.usual)])
    names, width = _names(body, layout, used), used[-1] + 1
    wrong = {layout.header: len(names)} if len(names) < width or any(names[width:]) else {}
    if lengths is not None:
        wrong |= lengths[body.index].loc[lambda each: each < width].head(1).to_dict()
    wrong |= {further[j].idxmax(): j + 1 for j in filled if j >= width}
    if wrong:
        number, count = min(wrong.items())
        raise InputError(
            f"Row {number} has {count} cells, where most rows have {width}. "
            "Correct it, or see --sep and --header."
        )
    frame = (body if len(used) == body.shape[1] else body[used]).set_axis(
        [names[j] for j in used], axis=1
    )
    _check_one_header(frame)
    notes = [f"Skipped {layout.titles} row(s) above the table."] if layout.titles else []
    notes += [] if layout.header else ["There is no header, so columns go by position."]
    return frame, used, notes


def _is_filled(column: pd.Series) -> pd.Series:
    if column.dtype.kind != "O":
        return column.notna()
    return column.notna() & ~column.isin([k for k in column.unique() if str(k).isspace()])


def _names(body: pd.DataFrame, layout: Layout, used: list[int]) -> list[str]:
    if not layout.header:
        return [f"column {j + 1 - used[0]}" for j in range(used[-1] + 1)]
    if len(layout.names) == used[-1]:  # R's way to write row names, which are unique
        first, last = body[0], body[used[-1]]
        if (first.is_unique and not has_fractions(first)) or has_class_first(first, last):
            return ["", *layout.names]
    return layout.names


def _check_one_header(frame: pd.DataFrame) -> None:
    """Files that were joined would gain a class, and a category in each column."""
    if all(dtype.kind == "O" for dtype in frame.dtypes):
        again = frame[frame.iloc[:, -1] == frame.columns[-1]]
        if len(again := again.index[(again.fillna("") == np.array(frame.columns)).all(axis=1)]):
            raise InputError(f"Row {again[0]} repeats the header. Remove it.")


def holds_numbers(column: pd.Series) -> bool:
    """Tell whether a column is numbers, or text that mostly spells them."""
    if column.dtype.kind in "iuf":
        return True
    return _are_numbers([str(cell).strip() for cell in column.dropna().iloc[:_SAMPLE]])


def has_class_first(first: pd.Series, last: pd.Series) -> bool:
    """UCI's way: repeating words stand where row names would, and the last column is no class."""
    repeats_words = first.dtype.kind == "O" and not first.is_unique
    return repeats_words and not holds_numbers(first) and has_fractions(last)


def _are_numbers(cells: Sequence[str]) -> bool:
    numbers = sum(map(is_number, cells))
    return numbers == len(cells) > 0 or numbers * 2 > len(cells) - sum(map(is_missing, cells))


def _is_title(cells: list[str], used: list[int], numeric: list[int]) -> bool:
    """A row that starts with words, and fits neither as a header nor as data."""
    filled, width = [cell for cell in cells if cell], used[-1] + 1
    if all(is_number(cell) or is_missing(cell) for cell in filled[:1]):
        return False
    if len(cells) < width - 1 or any(cells[width:]):
        return sum(map(is_number, filled)) * 2 <= len(filled)
    if any(is_number(cells[j]) for j in numeric if j < len(cells)):
        return False
    return len(filled) <= max(1, len(used) // 2) and len(filled) < len(used) - (not cells[0])


def _is_name(cell: str, numbers: list[str]) -> bool:
    """Tell whether a cell cannot be one of the numbers below it. A quantile's name is "25%"."""
    if is_missing(cell) or cell in numbers:
        return False
    if not is_number(cell):
        return True
    return bool(split_unit(cell)[1]) and not any(split_unit(number)[1] for number in numbers)


def _starts_with_header(lines: Lines, body: list[int], numeric: list[int], width: int) -> bool:
    first, rest = lines[body[0]], [lines[n] for n in body[1:] if len(lines[n]) >= width]
    if len(first) < width:
        return not any(map(is_number, first))
    # A word that comes again is a code, such as 5more, unless files were joined whole.
    others = [cells for cells in rest if cells != first]
    others = others if len(others) > 0.9 * len(rest) else rest
    words = sum(_is_name(first[j], [cells[j] for cells in others]) for j in numeric)
    if numeric and words * 2 >= len(numeric) and words >= min(2, len(numeric)):
        return True
    counted = [first[j] for j in numeric if first[j]]
    if len(counted) > 1 and counted in ([str(i + k) for i in range(len(counted))] for k in (0, 1)):
        # Numbered columns, as pandas writes them, unless the data is made of such numbers.
        if not all(cells[j].isdigit() for cells in rest[:_SAMPLE] for j in numeric):
            return True
        words += len(counted) > 2
    worded = [j for j in sorted(set(range(width)) - set(numeric)) if first[j]]
    # In a column of categories, a name is the one value that never comes again.
    columns = {j: {cells[j] for cells in others} for j in worded}
    lone = [first[j] not in seen for j, seen in columns.items() if len(seen) * 2 <= len(rest)]
    if lone and all(lone) and (words or not counted):
        return True
    if words or (lone and all(lone)):
        raise InputError(f"Row {body[0]} could be the header, or data with a stray word. {_SETTLE}")
    return False
