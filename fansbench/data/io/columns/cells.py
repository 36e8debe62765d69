"""Looks at the cells of a column of text: which are missing, and whether they are numbers."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .numerals import has_fractions, is_number, tidy

MISSING = {"", "?", "na", "n/a", "#n/a", "nan", "<na>"}
MISSING_NUMBER = MISSING | {"none", "null", ".", "nat"}  # among words, these may be categories
SAMPLE_ROWS = 200  # enough to tell a column's type


def is_missing(cell: str) -> bool:
    return cell.lower() in MISSING_NUMBER


def are_mostly_numbers(cells: Sequence[str]) -> bool:
    numbers = sum(map(is_number, cells))
    if numbers == len(cells):
        return numbers > 0
    present = len(cells) - sum(map(is_missing, cells))
    return numbers * 2 > present


def holds_numbers(column: pd.Series) -> bool:
    """Tell whether a column is numbers, or text that mostly spells them."""
    if column.dtype.kind in "iuf":
        return True
    return are_mostly_numbers([str(cell).strip() for cell in column.dropna().iloc[:SAMPLE_ROWS]])


def has_class_first(first: pd.Series, last: pd.Series) -> bool:
    """Recognise UCI's layout: repeating words in place of row names, and no class at the end."""
    repeats_words = first.dtype.kind == "O" and not first.is_unique
    return repeats_words and not holds_numbers(first) and has_fractions(last)


class DistinctCells:
    """The distinct cells of a column, so that each is looked at once.

    A cell's code is its position among them.
    """

    def __init__(self, column: pd.Series, as_written: bool = False) -> None:
        self.name = column.name
        self._rows = column.index
        self._codes, distinct = pd.factorize(column)
        self._counts = np.bincount(self._codes + 1, minlength=len(distinct) + 1)[1:]
        self.stored: list[Any] = distinct.tolist()  # a workbook's numbers are no text
        self.texts = [str(value).strip() for value in self.stored]
        if not as_written:
            self.texts = list(map(tidy, self.texts))

    def __len__(self) -> int:
        return len(self._rows)

    def present(self, missing: Collection[str] = MISSING_NUMBER) -> dict[int, str]:
        """Return the cells that are not missing, by code."""
        return {code: text for code, text in enumerate(self.texts) if text.lower() not in missing}

    def count(self, codes: Iterable[int]) -> int:
        """Count the rows that hold these cells."""
        return int(self._counts[list(codes)].sum())

    def where(self, code: int) -> str:
        """Name a cell and its first row, for a message."""
        row = self._rows[np.argmax(self._codes == code)]
        return f"{self.texts[code]!r} in row {row} of column {self.name!r}"

    def as_numbers(self, numbers: Mapping[int, float]) -> NDArray[np.float64]:
        """Make a column from a number for each code. The other cells are missing."""
        values = np.full(len(self.texts) + 1, np.nan)
        values[list(numbers)] = list(numbers.values())
        return np.asarray(values[self._codes])

    def as_categories(self, texts: Mapping[int, str]) -> pd.Categorical:
        """Make a column from a text for each code. The other cells are missing."""
        merged, names = pd.factorize(np.array(list(texts.values()), object))
        codes = np.full(len(self.texts) + 1, -1)
        codes[list(texts)] = merged
        return pd.Categorical.from_codes(codes[self._codes], pd.Index(names, object))
