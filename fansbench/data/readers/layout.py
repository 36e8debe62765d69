"""Finds the table in rows of text cells: the title above it, its header and its width."""

import re
from collections import Counter

import pandas as pd

from ...errors import InputError
from .columns import is_missing, is_number

Lines = dict[int, list[str]]  # the cells of each row, by its number in the file

_SAMPLE = 200
_SETTLE = "Give the header's row with --header N, or --header 0 for none; or check --sep."


def find_table(lines: Lines, header: int | None) -> tuple[pd.DataFrame, list[str]]:
    """The table, indexed by row number, and notes. A column without a name is named ""."""
    lines = {number: cells for number, cells in lines.items() if any(cells)}
    if len(lines) < 2:
        raise InputError("There are no rows of data.")
    usual = Counter(map(len, lines.values())).most_common(1)[0][0]
    full = [cells for cells in lines.values() if len(cells) == usual]
    used = [j for j in range(usual) if any(cells[j] for cells in full)]
    if len(used) < 2:
        raise InputError("There is only one column. Give the separator with --sep.")
    sample = full[len(full) // 2 :][-_SAMPLE:]
    numeric = [j for j in used if _holds_numbers([cells[j] for cells in sample])]
    width = used[-1] + 1

    if header is not None and header > 0:
        if header not in lines:
            raise InputError(f"The header's row, {header}, is empty or past the end.")
        body = [number for number in lines if number > header]
    else:
        body = list(lines)
        while len(body) > 1 and _is_title(lines[body[0]], used, numeric):
            body.pop(0)
        if header == -1 or (header is None and _starts_with_header(lines, body, numeric, width)):
            header = body.pop(0)
    if not body:
        raise InputError("There are no rows of data.")

    names = lines[header] if header else [f"column {j + 1 - used[0]}" for j in range(width)]
    if len(names) == width - 1:  # R's way to write row names, which are unique
        first, last = ([cells[j] for cells in full] for j in (0, width - 1))
        unique = len(set(first)) == len(first) and not has_fractions(first)
        names = ["", *names] if unique or has_class_first(first, last) else names
    for number, cells in [(header, names), *((number, lines[number]) for number in body)]:
        if len(cells) < width or any(cells[width:]):
            raise InputError(
                f"Row {number} has {len(cells)} cells, where most rows have {width}. "
                "Correct it, or see --sep and --header."
            )
    frame = pd.DataFrame([lines[number][:width] for number in body], index=body, dtype="string")
    above = sum(number < (header or body[0]) for number in lines)
    notes = [f"Skipped {above} row(s) above the table."] if above else []
    notes += [] if header else ["There is no header, so columns go by position."]
    return frame[used].set_axis([names[j] for j in used], axis=1), notes


def has_fractions(cells: list[str]) -> bool:
    return any(re.search(r"[.,]\d*[1-9]", cell) for cell in cells if is_number(cell))


def has_class_first(first: list[str], last: list[str]) -> bool:
    """UCI's way: repeating words stand where row names would, and the last column is no class."""
    return len(set(first)) < len(first) and not _holds_numbers(first) and has_fractions(last)


def _holds_numbers(cells: list[str]) -> bool:
    return sum(map(is_number, cells)) * 2 > sum(not is_missing(cell) for cell in cells)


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


def _starts_with_header(lines: Lines, body: list[int], numeric: list[int], width: int) -> bool:
    first, rest = lines[body[0]], [lines[n] for n in body[1:] if len(lines[n]) >= width]
    if len(first) < width:
        return not any(map(is_number, first))
    words = sum(not is_number(first[j]) and not is_missing(first[j]) for j in numeric)
    if numeric and words * 2 >= len(numeric) and words >= min(2, len(numeric)):
        return True
    counted = [first[j] for j in numeric if first[j]]
    if len(counted) > 1 and counted in ([str(i + k) for i in range(len(counted))] for k in (0, 1)):
        # Numbered columns, as pandas writes them, unless the data is made of such numbers.
        if not all(cells[j].isdigit() for cells in rest[:_SAMPLE] for j in numeric):
            return True
        words += len(counted) > 2
    # In a column of categories, a name is the one value that never comes again.
    columns = {j: {cells[j] for cells in rest} for j in range(width) if j not in numeric}
    lone = [first[j] not in seen for j, seen in columns.items() if len(seen) * 2 <= len(rest)]
    if lone and all(lone) and (words or not numeric):
        return True
    if words or (lone and all(lone)):
        raise InputError(f"Row {body[0]} could be the header, or data with a stray word. {_SETTLE}")
    return False
