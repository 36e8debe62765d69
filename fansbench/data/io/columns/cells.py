"""A column of text as its distinct cells, so that each is looked at once."""

from collections.abc import Collection, Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .numerals import tidy

MISSING = {"", "?", "na", "n/a", "#n/a", "nan", "<na>"}
MISSING_NUMBER = MISSING | {"none", "null", ".", "nat"}  # among words, these may be categories


def is_missing(cell: str) -> bool:
    return cell.lower() in MISSING_NUMBER


class Cells:
    """The distinct cells of a column. A cell's code is its position among them."""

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
        """Give the cells that are not missing, by code."""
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
