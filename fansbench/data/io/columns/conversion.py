"""Turns columns of text into numbers or categories, and refuses to guess."""

import re
from collections import Counter
from collections.abc import Collection, Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ....errors import InputError
from .cells import MISSING, DistinctCells
from .numerals import is_number, reads_with_point, shown_mark, split_unit, to_number, unit_of

_NUMBER_WITH_UNIT = re.compile(r"[^\w\s]{1,3} ?\d[\d.,' ]*[^\d\s]{0,5}|\d[\d.,' ]*[^\d\s]{1,5}")
# HKD 36 or R1,250, but no code such as A123 and no version such as v1.2.
_NUMBER_AFTER_LETTERS = re.compile(r"-?(?!v)([^\W\d_]{1,3}\.?)(?: +-?|(?=\d+[.,]\d))\d[\d.,' ]*")
_MANY_AMOUNTS = 10
_FEW_CODES = 10
_ROWS_OF_A_CODE = 3
_SHARE_OF_A_CODE = 0.01
_FEW_VALUES = 30


class Converted(NamedTuple):
    """Columns of numbers and categories, with the decimal mark and the units that they had."""

    frame: pd.DataFrame
    decimal: str
    units: dict[str, str]  # of the columns that have one


def convert(
    frame: pd.DataFrame,
    decimal: str | None,
    as_written: Collection[str],
    categorical: Collection[str],
    keep_spaces: bool,
    amounts: Collection[str] = (),
) -> Converted:
    """Make each column numbers or categories. The index numbers the rows for messages.

    In the columns of `as_written`, every cell is a category, even NA. Those of `categorical` are
    categories, and those of `amounts` numbers, however their cells look. With `keep_spaces`, " a"
    and "a" are two categories.
    """
    frame = frame.copy(deep=False)
    numeric = {}
    for j, (name, dtype) in enumerate(frame.dtypes.items()):
        if name in amounts and dtype.kind not in "iufb":
            numeric[j] = DistinctCells(frame.iloc[:, j])
        elif name in as_written or isinstance(dtype, pd.CategoricalDtype):
            cells = DistinctCells(frame.iloc[:, j], as_written=True)
            present = cells.present(missing=[""])
            if keep_spaces:
                present = {code: str(cells.stored[code]) for code in present}
            frame.isetitem(j, cells.as_categories(present))
        elif name in categorical or dtype.kind not in "iufb":
            cells = DistinctCells(frame.iloc[:, j])
            if name not in categorical and _are_amounts(cells):
                numeric[j] = cells
            else:
                frame.isetitem(j, _categories(cells))
    decimal = decimal or _decimal_mark(numeric.values())
    units = {}
    for j, cells in numeric.items():
        numbers, unit = _numbers(cells, decimal, is_as_trained=cells.name in amounts)
        frame.isetitem(j, numbers)
        if unit:
            units[str(cells.name)] = unit
    return Converted(frame, decimal, units)


def _are_amounts(cells: DistinctCells) -> bool:
    """Tell whether most cells are numbers, and not a few repeating codes such as 2, 4 and 5more."""
    present = cells.present()
    numbers = [code for code, text in present.items() if is_number(text)]
    if cells.count(numbers) * 2 < cells.count(present):
        return False
    if len(numbers) == len(present) or len(present) > _FEW_CODES:
        return True
    least = max(_ROWS_OF_A_CODE, _SHARE_OF_A_CODE * len(cells))
    for code in present.keys() - numbers:
        is_word = re.match(r"[^#]*\w", present[code])  # and no - or #DIV/0!
        if cells.count([code]) < least or not is_word:
            return True
    return not all(re.fullmatch(r"[+-]?\d+", split_unit(present[code])[0]) for code in numbers)


def _numbers_in_text(cells: DistinctCells) -> dict[int, str]:
    """Return the cells that are present, but for those that a workbook stores as numbers."""
    present = cells.present().items()
    return {code: text for code, text in present if type(cells.stored[code]) not in (int, float)}


def _decimal_mark(columns: Iterable[DistinctCells]) -> str:
    """Find the one decimal mark of a file's numbers."""
    texts = {cells: _numbers_in_text(cells) for cells in columns}
    ambiguous = None  # the first cell that custom does not decide
    has_commas = False
    for cells, column in texts.items():
        for code, text in column.items():
            has_commas = has_commas or "," in text
            if ambiguous is None and not reads_with_point(text):
                ambiguous = cells.where(code)
    if ambiguous is None and not has_commas:
        return "."
    shown: dict[str, str] = {}  # for each mark, the first cell that must have it
    for cells, column in texts.items():
        for code, text in column.items():
            mark = shown_mark(text)
            if mark and mark not in shown:
                shown[mark] = cells.where(code)
    if len(shown) > 1:
        raise InputError(
            f"Numbers have both decimal marks: {shown[',']}, and {shown['.']}. Use one."
        )
    if ambiguous and not shown:
        raise InputError(
            f"The separator of {ambiguous} may mark decimals or thousands. "
            "Give the decimal mark with --decimal (decimal= in Python and TOML)."
        )
    return next(iter(shown), ".")


def _numbers(
    cells: DistinctCells, decimal: str, is_as_trained: bool
) -> tuple[NDArray[np.float64], str]:
    """Parse a column's numbers. Return them, and their unit."""
    texts = _numbers_in_text(cells)
    numbers = {code: cells.stored[code] for code in cells.present()}
    numbers |= {code: to_number(text, decimal) for code, text in texts.items()}
    stray = [code for code, number in numbers.items() if number is None]
    if stray and is_as_trained:
        raise InputError(
            f"The column {cells.name!r} holds numbers in the training data, but text here: "
            f"{cells.where(stray[0])} is no number with the decimal mark {decimal!r}. Correct or "
            "empty the cell."
        )
    if stray:
        others = cells.count(stray) - 1
        more = f" (and {others} more)" if others else ""
        raise InputError(
            f"{cells.where(stray[0])}{more} is not a finite number, though most of the column is. "
            "Correct or empty the cell, or name the column in --text or --drop."
        )
    unit = _one_unit(cells, {code: text for code, text in texts.items() if numbers[code]})
    return cells.as_numbers(numbers), unit


def _one_unit(cells: DistinctCells, nonzero: dict[int, str]) -> str:
    first_codes: dict[str, int] = {}
    for code, text in nonzero.items():
        first_codes.setdefault(unit_of(text), code)
    units = _differing_units(first_codes)
    if len(units) > 1:
        first, second = (first_codes[unit] for unit in units[:2])
        raise InputError(
            f"{cells.where(second)} has another unit than {cells.texts[first]!r}. Write them in "
            "one, or name the column in --text or --drop."
        )
    return units[0] if units else ""


def _differing_units(units: Collection[str]) -> list[str]:
    """Leave out the lack of a unit: 5 beside $6 is dollars. But beside 6% it is 5% or 500%."""
    return [unit for unit in dict.fromkeys(units) if unit or "%" in units]


def check_same_unit(name: str, trained: str, here: str) -> None:
    if len(_differing_units([trained, here])) > 1:
        raise InputError(
            f"The column {name!r} is in {here or 'plain numbers'} here, but in "
            f"{trained or 'plain numbers'} in the training data. Write both in one unit, or "
            "name the column in --drop."
        )


def _unread_amounts(distinct: list[str]) -> list[str]:
    """Find the numbers with an unknown unit. Letters in front count only if they are the same."""
    prefixes = {}
    for text in distinct:
        if found := _NUMBER_AFTER_LETTERS.fullmatch(text):
            prefixes[text] = found[1]
    commonest = [prefix for prefix, _ in Counter(prefixes.values()).most_common(1)]
    return [
        text
        for text in distinct
        if prefixes.get(text) in commonest or _NUMBER_WITH_UNIT.fullmatch(text)
    ]


def _categories(cells: DistinctCells) -> pd.Categorical:
    present = cells.present(MISSING)
    categories = cells.as_categories(present)
    distinct = categories.categories.tolist()
    amounts = _unread_amounts(distinct)
    if len(amounts) > max(_MANY_AMOUNTS, len(distinct) / 2):
        raise InputError(
            f"{cells.where(cells.texts.index(amounts[0]))} looks like a number with a unit or "
            "symbol. Write plain numbers, check --sep, or name the column in --text or --drop."
        )
    spellings = usual_spellings(distinct, len(cells))
    for code, text in present.items():
        usual = spellings.get(text.casefold(), text)
        if usual != text:
            raise InputError(
                f"{cells.where(code)} differs from {usual!r} in letter case alone. Spell them "
                "alike, or name the column in --text to keep them apart."
            )
    return categories


def usual_spellings(distinct: list[str], rows: int) -> dict[str, str]:
    """Find the first spelling of each value by its lower case, in a column of few values.

    There "Yes" and "yes" would split a category. In free text or codes, they are two values.
    """
    spellings = {text.casefold(): text for text in reversed(distinct)}
    return spellings if len(spellings) <= min(_FEW_VALUES, rows / 2) else {}


def check_same_spelling(known: Collection[str], spellings: dict[str, str], test: pd.Series) -> None:
    cells = DistinctCells(test, as_written=True)
    for code, text in enumerate(cells.texts):
        if text.casefold() in spellings and text not in known:
            raise InputError(
                f"{cells.where(code)} differs from the training data's "
                f"{spellings[text.casefold()]!r} in letter case alone. Spell them alike."
            )


def as_groups(cells: pd.Series) -> pd.Series:
    """Make groups numbers where that keeps them apart, since splitters sort them."""
    cells = cells.astype(object).mask(cells.str.lower().isin(MISSING))
    numbers = pd.to_numeric(cells, errors="coerce")
    is_lossless = numbers.nunique() == cells.nunique() and numbers.count() == cells.count()
    return numbers if is_lossless else cells
