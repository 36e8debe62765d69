"""Undoes what `pandas.read_csv` does to a column of text: it makes 007 a 7, and None a NaN."""

from collections import defaultdict
from typing import Any

import numpy as np
import pandas as pd

from ...column_types import category_names, infer_type
from ...errors import InputError
from ...labels import joined
from ..schema import TrainedColumn

_MISSING_TO_PANDAS = {"None", "NULL", "null", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan"}
_TRUTH_VALUES = {"true": 1.0, "false": 0.0}


def as_pandas_reads(category: str, decimal: str) -> Any:
    """Give the number that pandas may make of a cell, or None for a missing value, or the cell."""
    if category in _MISSING_TO_PANDAS:
        return None
    try:
        return float(category.replace(decimal, "."))
    except ValueError:
        return _TRUTH_VALUES.get(category.lower(), category)


def as_text(cells: pd.Series, trained: TrainedColumn, decimal: str) -> pd.Series:
    """Give a column as text. A number becomes the category that is written as that number."""
    cells = infer_type(cells.astype(object))
    if cells.dtype.kind != "f":
        return cells.astype(object).map(str, na_action="ignore").astype(object)
    spellings = defaultdict(list)
    for category in trained.categories:
        spellings[as_pandas_reads(category, decimal)].append(category)
    numbers = cells.dropna().unique()
    texts = {}
    for number, plain in zip(numbers, category_names(numbers), strict=True):
        found = spellings[number] or [plain]
        if len(found) > 1:
            raise InputError(
                f"The number {plain} in column {trained.name!r} could be the category "
                f"{joined(list(map(repr, found)), 'or')}. Read the column as text, with dtype=str."
            )
        texts[number] = found[0]
    return cells.map(texts).astype(object)


def with_lost_category(texts: pd.Series, given: pd.Series, trained: TrainedColumn) -> pd.Series:
    """Put back a category such as "None", which pandas has read as a missing value."""
    lost = sorted(_MISSING_TO_PANDAS.intersection(trained.categories))
    if not lost or texts.isin(lost).any():
        return texts
    # pandas never reads a cell as Python's None, so that is a missing value.
    may_be_lost = texts.isna() & np.array([cell is not None for cell in given])
    if may_be_lost.any() and (len(lost) > 1 or trained.has_missing):
        raise InputError(
            f"Row {may_be_lost.idxmax()} of column {trained.name!r} is missing, but pandas reads "
            f"the category {lost[0]!r} so too. Give the file's path, or read it with "
            "keep_default_na=False."
        )
    return texts.mask(may_be_lost, lost[0])
