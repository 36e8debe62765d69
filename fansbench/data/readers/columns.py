"""Turns columns of text into numbers or categories, and refuses to guess."""

import re
import unicodedata
from collections.abc import Collection, Iterable
from typing import Any

import numpy as np
import pandas as pd

from ...errors import InputError

DECIMAL = "decimal"  # the attribute of a converted frame that has its mark
_MISSING = {"", "?", "na", "n/a", "#n/a", "nan", "<na>"}
_MISSING_NUMBER = _MISSING | {"none", "null", "."}  # among words, these may be categories
_ANY_NUMBER = re.compile(r"[+-]?[.,]?\d[\d.,' ]*(e[+-]?\d+)?|[+-]?inf(inity)?", re.IGNORECASE)
_NUMBER_WITH_UNIT = re.compile(r"[^\w\s]{0,3} ?\d[\d.,' ]*(?:[^\d\s]{1,5})?")
_DOTTED_DATE = re.compile(r"(\d{1,4})\.(\d\d?)\.(\d{1,4})")
_MANY_AMOUNTS = 10
_FEW_CODES, _ROWS_OF_A_CODE, _SHARE_OF_A_CODE = 10, 3, 0.01


def _tidy(cell: str) -> str:
    """Without no-break spaces, full-width digits and split accents."""
    return cell if cell.isascii() else unicodedata.normalize("NFKC", cell).replace("−", "-")


def is_number(cell: str) -> bool:
    return bool(_ANY_NUMBER.fullmatch(cell := _tidy(cell))) and not _DOTTED_DATE.fullmatch(cell)


def is_missing(cell: str) -> bool:
    return cell.lower() in _MISSING_NUMBER


def spells_numbers(categories: list[str]) -> bool:
    some = [each.strip() for each in categories[:1000]]
    return len(some) >= 10 and sum(map(is_number, some)) > 0.8 * len(some)


class _Cells:
    """A column as its distinct cells, each of which is looked at once."""

    def __init__(self, column: pd.Series) -> None:
        self.name, self.index = column.name, column.index
        self.codes, distinct = pd.factorize(column)
        self.stored: list[Any] = distinct.tolist()  # a workbook's numbers are no text
        self.texts = [str(each).strip() for each in self.stored]
        self.counts = np.bincount(self.codes + 1, minlength=len(distinct) + 1)[1:]

    def tidy(self) -> None:
        self.texts = list(map(_tidy, self.texts))
        if any(map(_DOTTED_DATE.fullmatch, self.texts[:20])):  # dates are text, however spelt
            self.texts = [_DOTTED_DATE.sub(r"\1-\2-\3", each) for each in self.texts]

    def present(self, missing: Collection[str]) -> dict[int, str]:
        return {i: text for i, text in enumerate(self.texts) if text.lower() not in missing}

    def spelt_numbers(self) -> dict[int, str]:
        present = self.present(_MISSING_NUMBER)
        return {i: text for i, text in present.items() if type(self.stored[i]) not in (int, float)}

    def where(self, code: int) -> str:
        row = self.index[np.argmax(self.codes == code)]
        return f"{self.texts[code]!r} in row {row} of column {self.name!r}"

    def as_categories(self, present: dict[int, str]) -> pd.Categorical:
        merged, names = pd.factorize(np.array(list(present.values()), object))
        codes = np.full(len(self.texts) + 1, -1)
        codes[list(present)] = merged
        return pd.Categorical.from_codes(codes[self.codes], pd.Index(names, object))


def convert(
    frame: pd.DataFrame, decimal: str | None, text: Collection[str], words: Collection[str] = ()
) -> pd.DataFrame:
    """Make each column numbers or categories. The index numbers the rows for messages.

    `text` is taken as written. `words` is known to be categories, however its cells look.
    """
    frame, numeric, named = frame.copy(deep=False), {}, {*text, *words}
    for j, (name, dtype) in enumerate(frame.dtypes.items()):
        if dtype.kind in "iufb" and name not in named:
            continue
        cells = _Cells(frame.iloc[:, j])
        if name in text or isinstance(dtype, pd.CategoricalDtype):
            frame.isetitem(j, cells.as_categories(cells.present([""])))
            continue
        cells.tidy()
        if name not in named and _are_amounts(cells):
            numeric[j] = cells
        else:
            frame.isetitem(j, _categories(cells))
    decimal = decimal or _decimal_mark(list(numeric.values()))
    frame.attrs[DECIMAL] = decimal
    for j, cells in numeric.items():
        frame.isetitem(j, _numbers(cells, decimal))
    return frame


def _are_amounts(cells: _Cells) -> bool:
    """Mostly numbers, and not just a few repeating codes such as 2, 3, 4 and 5more."""
    present = cells.present(_MISSING_NUMBER)
    numbers = [i for i, text in present.items() if _ANY_NUMBER.fullmatch(text)]
    if cells.counts[numbers].sum() * 2 < cells.counts[list(present)].sum():
        return False
    if len(numbers) == len(present) or len(present) > _FEW_CODES:
        return True
    least = max(_ROWS_OF_A_CODE, _SHARE_OF_A_CODE * len(cells.codes))
    words_are_codes = all(
        cells.counts[i] >= least and re.match(r"[^#]*\w", present[i])  # and no - or #DIV/0!
        for i in present.keys() - numbers
    )
    return not (words_are_codes and all(re.fullmatch(r"[+-]?\d+", present[i]) for i in numbers))


def check_same_spelling(train: pd.Series, test: pd.Series) -> None:
    known, cells = set(train.dropna()), _Cells(test)
    folded = {each.casefold(): each for each in known}
    for code, each in enumerate(cells.texts):
        if each not in known and each.casefold() in folded:
            raise InputError(
                f"{cells.where(code)} differs from the training data's "
                f"{folded[each.casefold()]!r} in letter case alone. Spell them alike."
            )


def as_groups(cells: pd.Series) -> pd.Series:
    """Numbers where that keeps them apart, since splitters sort groups."""
    cells = cells.astype(object).mask(cells.str.lower().isin(_MISSING))
    numbers = pd.to_numeric(cells, errors="coerce")
    exact = numbers.nunique() == cells.nunique() and numbers.count() == cells.count()
    return numbers if exact else cells


def _marks_decimals(mark: str, cell: str) -> bool:
    """Whether the mark is there, and cannot be one of thousands."""
    return bool(
        mark in cell
        and re.search(rf"[{mark}]\d+(?:[eE].*)?$", cell)
        and not re.fullmatch(rf"[+-]?[1-9]\d{{0,2}}(?:[{mark}]\d{{3}})+", cell)
    )


def has_decimal_commas(numbers: Iterable[str]) -> bool:
    return any(_marks_decimals(",", each) for each in numbers)


def _decimal_mark(columns: list[_Cells]) -> str:
    spelt = [
        (cells, code, text) for cells in columns for code, text in cells.spelt_numbers().items()
    ]
    if not (any_comma := next((cells.where(i) for cells, i, text in spelt if "," in text), None)):
        return "."
    comma, point = (
        next((cells.where(i) for cells, i, text in spelt if _marks_decimals(mark, text)), None)
        for mark in ",."
    )
    if comma and point:
        raise InputError(f"Numbers have both decimal marks: {comma}, and {point}. Use one.")
    if not comma and not point:
        raise InputError(
            f"The comma of {any_comma} may mark decimals or thousands. "
            "Give the decimal mark with --decimal (decimal= in Python and TOML)."
        )
    return "," if comma else "."


def _numbers(cells: _Cells, decimal: str) -> Any:
    group = ".' " if decimal == "," else ",' "
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:[{group}]\d{{3}})+)"
    valid = re.compile(rf"[+-]?(?:{whole}(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:[eE][+-]?\d+)?")
    spelt, plain = cells.spelt_numbers(), str.maketrans(decimal, ".", group)
    if stray := [code for code, text in spelt.items() if not valid.fullmatch(text)]:
        more = cells.counts[stray].sum() - 1
        raise InputError(
            f"{cells.where(stray[0])}{f' (and {more} more)' if more else ''} is not a finite "
            "number, though most of the column is. Correct or empty the cell, or name the column "
            "in --text or --drop."
        )
    stored = (each if type(each) in (int, float) else np.nan for each in [*cells.stored, None])
    values = np.fromiter(stored, float)
    values[list(spelt)] = [float(text.translate(plain)) for text in spelt.values()]
    return values[cells.codes]


def _categories(cells: _Cells) -> pd.Categorical:
    present = cells.present(_MISSING)
    categories = cells.as_categories(present)
    distinct = categories.categories.tolist()
    amounts = list(filter(_NUMBER_WITH_UNIT.fullmatch, distinct))
    if len(amounts) > max(_MANY_AMOUNTS, len(distinct) / 2):
        raise InputError(
            f"{cells.where(cells.texts.index(amounts[0]))} looks like a number with a unit or "
            "symbol. Write plain numbers, check --sep, or name the column in --text or --drop."
        )
    first: dict[str, str] = {}
    for each in distinct if len(set(map(str.casefold, distinct))) < len(distinct) else ():
        if (other := first.setdefault(each.casefold(), each)) != each:
            raise InputError(
                f"{cells.where(cells.texts.index(each))} differs from {other!r} in letter case "
                "alone. Spell them alike, or name the column in --text to keep them apart."
            )
    return categories
