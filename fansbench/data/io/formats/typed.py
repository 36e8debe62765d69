"""Serves the formats whose columns come with their types: Parquet, Stata, MATLAB and NumPy."""

import pandas as pd
from pandas.api import types

from ....column_types import as_days, infer_type, is_date
from ..columns.numerals import spells_numbers
from ..raw import RawTable


def from_typed_frame(stored: pd.DataFrame) -> RawTable:
    """Take each column for the type that it is stored as."""
    frame = stored.set_axis(range(1, len(stored) + 1)).rename(columns=str)
    notes = []
    dates = []
    errors = {}
    for j, dtype in enumerate(frame.dtypes):
        if types.is_numeric_dtype(dtype) and dtype.kind != "c":
            continue
        column = frame.iloc[:, j]
        name = column.name
        kind = types.infer_dtype(column.dropna())
        if kind in ("mixed", "bytes", "complex"):
            errors[j] = f"The column {name!r} holds lists, records, bytes or complex numbers."
            continue
        inferred = infer_type(column)
        if kind == "decimal":
            column = inferred
        elif is_date(inferred):
            column = as_days(inferred)
            if inferred.dtype.kind == "m":
                notes.append(f"{name!r} is a duration, in days.")
            else:
                dates.append(j)
        else:
            column = column.astype("string").astype("category")
            if kind == "string" and spells_numbers(list(column.cat.categories)):
                notes.append(f"{name!r} is stored as text, so its numbers are categories.")
        frame.isetitem(j, column)
    return RawTable(frame, notes, dates=dates, errors=errors)
