"""Tells and converts the types of pandas columns: numbers, dates or text."""

from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pandas.api import types

MISSING = "(missing)"  # the category of a missing value
_NUMBERS = ("integer", "floating", "mixed-integer-float", "decimal", "boolean", "empty")
_DAY = pd.Timedelta(days=1)


def as_pandas(X: Any) -> Any:
    """Convert another library's data frame, such as one of polars, to pandas.

    Anything else is returned as it is.
    """
    if isinstance(X, pd.DataFrame) or not nw.dependencies.is_into_dataframe(X):
        return X
    frame = nw.from_native(X, eager_only=True)
    return pd.DataFrame({column.name: _pandas_column(column) for column in frame.iter_columns()})


def _pandas_column(column: "nw.Series[Any]") -> pd.Series:
    if column.dtype.is_nested():
        return pd.Series(column.to_list(), dtype=object)
    values = pd.Series(column.to_numpy())  # the frames' own conversion needs pyarrow
    if isinstance(column.dtype, nw.Enum):
        return values.astype(pd.CategoricalDtype(column.dtype.categories))
    if isinstance(column.dtype, nw.Categorical):
        return values.astype("category")
    return values


def infer_type(column: pd.Series) -> pd.Series:
    """Convert a column of Python objects to the numbers, dates or text that they are."""
    if column.dtype != object:
        return column
    kind = types.infer_dtype(column.dropna())
    if kind in _NUMBERS:
        return column.where(column.notna(), np.nan).astype(float)
    if kind in ("date", "datetime", "datetime64"):
        return pd.to_datetime(column, utc=kind == "datetime")
    if kind in ("timedelta", "timedelta64"):
        return pd.to_timedelta(column)
    return column.map(str, na_action="ignore").where(column.notna(), np.nan)


def as_numbers_if_all_are(column: pd.Series) -> pd.Series:
    """Convert a column of an array, which holds even its numbers as text or objects."""
    if is_date(infer_type(column)):
        return column
    try:
        return column.where(column.notna() & (column != ""), np.nan).astype(float)
    except (TypeError, ValueError):
        return column


def category_names(values: Any) -> list[str]:
    """Name categories as text. 1.0 is "1", since a missing value makes integers floats."""
    return [
        str(value).removesuffix(".0") if isinstance(value, float) else str(value)
        for value in values.tolist()
    ]


def is_date(column: pd.Series) -> bool:
    """Tell whether a column holds dates, periods or durations."""
    return column.dtype.kind in "mM" or isinstance(column.dtype, pd.PeriodDtype)


def as_days(column: pd.Series) -> pd.Series:
    """Convert durations to days, and dates to days since 1970."""
    if isinstance(column.dtype, pd.PeriodDtype):
        column = column.dt.start_time
    if column.dtype.kind == "M":
        column = pd.to_datetime(column, utc=True) - pd.Timestamp(0, tz="UTC").as_unit("s")
    return (column / _DAY).astype(float)


def ascends(days: NDArray[np.float64]) -> bool:
    """Say whether dates never go back, and do go forward. Missing ones are passed over."""
    steps = np.diff(days[~np.isnan(days)])
    return bool((steps >= 0).all() and steps.any())
