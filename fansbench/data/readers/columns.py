"""Turns columns of text into numbers or categories, and refuses to guess."""

import re
import unicodedata
from collections.abc import Collection

import numpy as np
import pandas as pd

from ...errors import InputError

_MISSING = {"", "?", "na", "n/a", "#n/a", "nan", "<na>"}
_MISSING_NUMBER = _MISSING | {"none", "null", "."}  # among words, these may be categories
_ANY_NUMBER = re.compile(r"[+-]?[.,]?\d[\d.,' ]*(e[+-]?\d+)?|[+-]?inf(inity)?", re.IGNORECASE)
_NUMBER_WITH_UNIT = r"[^\w\s]{0,3} ?\d[\d.,' ]*(?:[^\d\s]{1,5})?"
_DOTTED_DATE = re.compile(r"(\d{1,4})\.(\d\d?)\.(\d{1,4})")
_MANY_AMOUNTS = 10


def is_number(cell: str) -> bool:
    cell = unicodedata.normalize("NFKC", cell).replace("−", "-")
    return bool(_ANY_NUMBER.fullmatch(cell)) and not _DOTTED_DATE.fullmatch(cell)


def is_missing(cell: str) -> bool:
    return cell.lower() in _MISSING_NUMBER


def convert(
    frame: pd.DataFrame, decimal: str | None, text: Collection[str], words: Collection[str] = ()
) -> pd.DataFrame:
    """Make each column float64 or categorical. The index numbers the rows for messages.

    `text` is taken as written. `words` is known to be categories, however its cells look.
    """
    columns, numeric = {}, {}
    for name, column in frame.items():
        if name not in (*text, *words) and pd.api.types.is_numeric_dtype(column):
            columns[name] = column.astype(float)
            continue
        cells = column.astype("string").fillna("").str.strip()
        if name in text or isinstance(column.dtype, pd.CategoricalDtype):
            columns[name] = cells.mask(cells == "").astype("category")
            continue
        if not cells.str.isascii().all():  # no-break spaces, full-width digits, split accents
            cells = cells.str.normalize("NFKC").str.replace("−", "-")
        if any(map(_DOTTED_DATE.fullmatch, cells[:20])):  # dates are text, however spelt
            cells = cells.str.replace(_DOTTED_DATE, r"\1-\2-\3", regex=True)
        present = cells[~cells.str.lower().isin(_MISSING_NUMBER)]
        numbers = present.str.fullmatch(f"(?:{_ANY_NUMBER.pattern})", case=False).sum()
        if name not in words and numbers * 2 >= len(present):
            numeric[name] = present
        else:
            columns[name] = _categories(cells.mask(cells.str.lower().isin(_MISSING)))
    decimal = decimal or _decimal_mark(list(numeric.values()))
    columns |= {name: _numbers(cells, decimal) for name, cells in numeric.items()}
    return pd.DataFrame(columns, index=frame.index, columns=frame.columns)


def check_same_spelling(train: pd.Series, test: pd.Series) -> None:
    known = set(train.dropna())
    folded = {each.casefold(): each for each in known}
    for each in set(test.dropna()) - known:
        if each.casefold() in folded:
            raise InputError(
                f"{_first(test[test == each])} differs from the training data's "
                f"{folded[each.casefold()]!r} in letter case alone. Spell them alike."
            )


def as_groups(cells: pd.Series) -> pd.Series:
    """Numbers where that keeps them apart, since splitters sort groups."""
    cells = cells.astype(object).mask(cells.str.lower().isin(_MISSING))
    numbers = pd.to_numeric(cells, errors="coerce")
    exact = numbers.nunique() == cells.nunique() and numbers.count() == cells.count()
    return numbers if exact else cells


def _first(cells: pd.Series) -> str:
    return f"{cells.iloc[0]!r} in row {cells.index[0]} of column {cells.name!r}"


def _decimal_mark(columns: list[pd.Series]) -> str:
    def find(pattern: str, unless: str = "") -> str | None:
        for cells in columns:
            found = cells[cells.str.contains(pattern)]
            if len(found := found[~found.str.fullmatch(unless)]):
                return _first(found)
        return None

    if not (any_comma := find(",")):
        return "."
    comma, point = (
        find(rf"[{mark}]\d+(?:[eE].*)?$", unless=rf"[+-]?[1-9]\d{{0,2}}(?:[{mark}]\d{{3}})+")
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


def _numbers(cells: pd.Series, decimal: str) -> pd.Series:
    group = "[.' ]" if decimal == "," else "[,' ]"
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:{group}\d{{3}})+)"
    valid = rf"[+-]?(?:{whole}(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:[eE][+-]?\d+)?"
    if len(stray := cells[~cells.str.fullmatch(valid)]):
        others = f" (and {len(stray) - 1} more)" if len(stray) > 1 else ""
        raise InputError(
            f"{_first(stray)}{others} is not a finite number, though most of the column is. "
            "Correct or empty the cell, or name the column in --text or --drop."
        )
    return cells.str.replace(group, "", regex=True).str.replace(",", ".").astype(np.float64)


def _categories(cells: pd.Series) -> pd.Series:
    distinct = cells.dropna().drop_duplicates()
    amounts = distinct[distinct.str.fullmatch(_NUMBER_WITH_UNIT)]
    if len(amounts) > max(_MANY_AMOUNTS, len(distinct) / 2):
        raise InputError(
            f"{_first(amounts)} looks like a number with a unit or symbol. "
            "Write plain numbers, check --sep, or name the column in --text or --drop."
        )
    folded = distinct.str.casefold()
    if len(twins := distinct[folded.duplicated()]):
        other = distinct[folded == twins.iloc[0].casefold()].iloc[0]
        raise InputError(
            f"{_first(twins)} differs from {other!r} in letter case alone. "
            "Spell them alike, or name the column in --text to keep them apart."
        )
    return cells.astype("category")
