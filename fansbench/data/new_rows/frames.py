"""Gives new rows the types of the data frame that a model was trained on."""

from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd

from ..containers import is_frame
from ..schema import DURATIONS, NUMBERS, TEXT, Schema, TrainedColumn, kind_of


def as_trained_frame(
    X: Any, given: pd.DataFrame | None, parsed: pd.DataFrame, schema: Schema
) -> Any:
    """Give the rows the types of the training frame. A column that has its type stays as it is."""
    columns = {}
    is_unchanged = given is not None
    for column in schema.columns:
        cells = None if given is None else given[column.name].reset_index(drop=True)
        if cells is None or not _has_trained_type(cells, column):
            cells = _with_trained_type(parsed[column.name].reset_index(drop=True), column)
            is_unchanged = False
        columns[column.name] = cells
    if is_unchanged and is_frame(X) and not isinstance(X, pd.DataFrame):
        frame = nw.from_native(X, eager_only=True)
        if set(columns) <= set(frame.columns):
            return frame.select(list(columns)).to_native()
    typed = pd.DataFrame(columns).set_axis(list(schema.labels), axis=1)
    return typed if given is None else typed.set_axis(given.index)


def _has_trained_type(cells: pd.Series, column: TrainedColumn) -> bool:
    if column.dtype == "object" and cells.dtype == object:
        return column.kind == TEXT or kind_of(cells) == column.kind
    if column.kind == NUMBERS and "float" not in str(column.dtype).lower():
        return cells.dtype.kind in "iufb"
    return str(cells.dtype) == column.dtype


def _with_trained_type(parsed: pd.Series, column: TrainedColumn) -> pd.Series:
    dtype = pd.api.types.pandas_dtype(column.dtype or float)
    if column.kind == TEXT:
        return parsed.astype(object).astype(dtype).where(parsed.notna())
    if column.kind == NUMBERS:
        numbers = parsed.astype(float)
        return numbers.astype(dtype) if dtype.kind == "f" else numbers
    microseconds = np.round(parsed.to_numpy(float) * 86_400_000_000)
    if column.kind == DURATIONS:
        return pd.Series(microseconds.astype("timedelta64[us]"))
    dates = pd.Series(microseconds.astype("datetime64[us]"))
    if isinstance(dtype, pd.PeriodDtype):
        return dates.dt.to_period(dtype.freq)
    if isinstance(dtype, pd.DatetimeTZDtype):
        return dates.dt.tz_localize("UTC").dt.tz_convert(dtype.tz)
    return dates


def with_categories(cells: pd.Series, categories: list[Any], ordered: bool) -> pd.Categorical:
    """Give a column the categories that it had in training, in their order, and then new ones."""
    names = cells.astype("string")
    known = pd.Series(categories).astype("string").tolist()
    value_of = dict(zip(known, categories, strict=True))
    new = pd.Series(names[~names.isin(known)].dropna().unique())
    if all(isinstance(category, str) for category in categories):
        value_of.update(zip(new, new, strict=True))
    else:  # text beside numbers could not be sorted, so it counts as missing
        numbers = pd.to_numeric(new.astype(object).set_axis(new), errors="coerce")
        value_of.update(numbers.dropna().to_dict())
    values = names.astype(object).map(value_of.get)
    return pd.Categorical(values, list(dict.fromkeys(value_of.values())), ordered)
