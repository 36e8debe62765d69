"""Turns columns of text into numbers or categories, and refuses to guess."""

import re
from collections import Counter
from collections.abc import Collection, Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ....errors import InputError
from .cells import MISSING, Cells
from .numerals import is_number, reads_with_point, shown_mark, split_unit, to_number

_NUMBER_WITH_UNIT = re.compile(r"[^\w\s]{1,3} ?\d[\d.,' ]*[^\d\s]{0,5}|\d[\d.,' ]*[^\d\s]{1,5}")
# HKD 36 or R1,250, but no code such as A123 and no version such as v1.2.
_NUMBER_AFTER_LETTERS = re.compile(r"-?(?!v)([^\W\d_]{1,3}\.?)(?: +-?|(?=\d+[.,]\d))\d[\d.,' ]*")
_MANY_AMOUNTS = 10
_FEW_CODES = 10
_ROWS_OF_A_CODE = 3
_SHARE_OF_A_CODE = 0.01
_FEW_VALUES = 30


def spells_numbers(categories: list[str]) -> bool:
    some = [category.strip() for category in categories[:1000]]
    return len(some) >= 10 and sum(map(is_number, some)) > 0.8 * len(some)


class Converted(NamedTuple):
    frame: pd.DataFrame
    decimal: str
    units: dict[str, str]  # of the columns that have one


def convert(
    frame: pd.DataFrame,
    decimal: str | None,
    text: Collection[str],
    words: Collection[str] = (),
    keeps_spaces: bool = False,
) -> Converted:
    """Make each column numbers or categories. The index numbers the rows for messages.

    `text` is taken as written. `words` is known to be categories, however its cells look.
    With `keeps_spaces`, " a" and "a" are two categories.
    """
    frame = frame.copy(deep=False)
    numeric = {}
    for j, (name, dtype) in enumerate(frame.dtypes.items()):
        if name in text or isinstance(dtype, pd.CategoricalDtype):
            cells = Cells(frame.iloc[:, j], as_written=True)
            present = cells.present(missing=[""])
            if keeps_spaces:
                present = {code: str(cells.stored[code]) for code in present}
            frame.isetitem(j, cells.as_categories(present))
        elif name in words or dtype.kind not in "iufb":
            cells = Cells(frame.iloc[:, j])
            if name not in words and _are_amounts(cells):
                numeric[j] = cells
            else:
                frame.isetitem(j, _categories(cells))
    decimal = decimal or _decimal_mark(numeric.values())
    units = {}
    for j, cells in numeric.items():
        numbers, unit = _numbers(cells, decimal)
        frame.isetitem(j, numbers)
        if unit:
            units[str(cells.name)] = unit
    return Converted(frame, decimal, units)


def _are_amounts(cells: Cells) -> bool:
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


def _spelt_numbers(cells: Cells) -> dict[int, str]:
    """Give the cells that are present, but for those that a workbook stores as numbers."""
    present = cells.present().items()
    return {code: text for code, text in present if type(cells.stored[code]) not in (int, float)}


def _decimal_mark(columns: Iterable[Cells]) -> str:
    """Find the one decimal mark of a file's numbers."""
    spelt = [
        (cells, code, text) for cells in columns for code, text in _spelt_numbers(cells).items()
    ]
    doubtful = (cells.where(code) for cells, code, text in spelt if not reads_with_point(text))
    doubt = next(doubtful, None)
    if doubt is None and not any("," in text for _, _, text in spelt):
        return "."
    shown: dict[str, str] = {}
    for cells, code, text in spelt:
        mark = shown_mark(text)
        if mark and mark not in shown:
            shown[mark] = cells.where(code)
    if len(shown) > 1:
        raise InputError(
            f"Numbers have both decimal marks: {shown[',']}, and {shown['.']}. Use one."
        )
    if doubt and not shown:
        raise InputError(
            f"The separator of {doubt} may mark decimals or thousands. "
            "Give the decimal mark with --decimal (decimal= in Python and TOML)."
        )
    return next(iter(shown), ".")


def _numbers(cells: Cells, decimal: str) -> tuple[NDArray[np.float64], str]:
    """Give a column's numbers, and their unit."""
    spelt = _spelt_numbers(cells)
    numbers = {code: cells.stored[code] for code in cells.present()}
    numbers |= {code: to_number(text, decimal) for code, text in spelt.items()}
    if stray := [code for code, number in numbers.items() if number is None]:
        others = cells.count(stray) - 1
        more = f" (and {others} more)" if others else ""
        raise InputError(
            f"{cells.where(stray[0])}{more} is not a finite number, though most of the column is. "
            "Correct or empty the cell, or name the column in --text or --drop."
        )
    unit = _one_unit(cells, {code: text for code, text in spelt.items() if numbers[code]})
    return cells.as_numbers(numbers), unit


def _one_unit(cells: Cells, nonzero: dict[int, str]) -> str:
    first_codes: dict[str, int] = {}
    for code, text in nonzero.items():
        first_codes.setdefault(split_unit(text)[1], code)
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


def check_same_units(train: Converted, test: Converted) -> None:
    for name in train.units | test.units:
        columns = [side.frame.get(name) for side in (train, test)]
        if not all(column is not None and column.dtype.kind in "iuf" for column in columns):
            continue
        units = [side.units.get(name, "") for side in (train, test)]
        has_amounts = all(side.frame[name].any() for side in (train, test))  # 0 needs no unit
        if has_amounts and len(_differing_units(units)) > 1:
            trained, tested = (unit or "plain numbers" for unit in units)
            raise InputError(
                f"The column {name!r} is in {tested} here, but in {trained} in the training data. "
                "Write both in one unit, or name the column in --drop."
            )


def _unread_amounts(distinct: list[str]) -> list[str]:
    """Find the numbers with an unknown unit. Letters in front count only if they are the same."""
    prefixes = {
        text: found[1] for text in distinct if (found := _NUMBER_AFTER_LETTERS.fullmatch(text))
    }
    usual = [prefix for prefix, _ in Counter(prefixes.values()).most_common(1)]
    return [
        text
        for text in distinct
        if prefixes.get(text) in usual or _NUMBER_WITH_UNIT.fullmatch(text)
    ]


def _categories(cells: Cells) -> pd.Categorical:
    present = cells.present(MISSING)
    categories = cells.as_categories(present)
    distinct = categories.categories.tolist()
    amounts = _unread_amounts(distinct)
    if len(amounts) > max(_MANY_AMOUNTS, len(distinct) / 2):
        raise InputError(
            f"{cells.where(cells.texts.index(amounts[0]))} looks like a number with a unit or "
            "symbol. Write plain numbers, check --sep, or name the column in --text or --drop."
        )
    spellings = _usual_spellings(distinct, len(cells))
    for code, text in present.items():
        usual = spellings.get(text.casefold(), text)
        if usual != text:
            raise InputError(
                f"{cells.where(code)} differs from {usual!r} in letter case alone. Spell them "
                "alike, or name the column in --text to keep them apart."
            )
    return categories


def _usual_spellings(distinct: list[str], rows: int) -> dict[str, str]:
    """Give the first spelling of each value by its lower case, in a column of few values.

    There "Yes" and "yes" would split a category. In free text or codes, they are two values.
    """
    spellings = {text.casefold(): text for text in reversed(distinct)}
    return spellings if len(spellings) <= min(_FEW_VALUES, rows / 2) else {}


def check_same_spelling(train: pd.Series, test: pd.Series) -> None:
    known = train.dropna().unique().tolist()
    spellings = _usual_spellings(known, len(train))
    cells = Cells(test, as_written=True)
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
    exact = numbers.nunique() == cells.nunique() and numbers.count() == cells.count()
    return numbers if exact else cells
