"""Tables from the arrays and DataFrames of a Python program. Messages count their rows from 1."""

from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types

from ..errors import InputError
from ..kinds import as_days, is_date, settled
from .classes import checked_array, unlabelled_notes
from .readers.columns import convert
from .table import Table, make_table


def checked_shapes(X: Any, y: Any) -> tuple[Any, Any]:
    X = X.toarray() if hasattr(X, "toarray") else X
    if np.ndim(y) == 2 and np.shape(y)[1] == 1:
        y = np.ravel(y)
    if np.ndim(X) != 2 or np.ndim(y) != 1 or len(X) != len(y) or 0 in np.shape(X):
        raise InputError(
            f"X must be rows by features, and y a class for each row, but their shapes are "
            f"{np.shape(X)} and {np.shape(y)}."
        )
    return X, y


def from_arrays(X: Any, y: Any) -> Table:
    X, y = checked_shapes(X, y)
    if isinstance(X, pd.DataFrame):
        return _from_frame(X, y)
    numeric = isinstance(X, np.ndarray) and X.dtype.kind in "fiub"
    if numeric and isinstance(y, np.ndarray) and y.dtype.kind in "iubU" and not np.isinf(X).any():
        # Spares each repetition of a simulation the milliseconds that pandas takes.
        names = [f"x{j}" for j in range(X.shape[1])]
        classes = checked_array(y)
        table, labelled = Table(np.array(X, float, order="C"), names, {}, classes, "y", []), X
    else:  # an array of text or objects has no types by column, so they are found as in a file
        table = parse_as_file(pd.DataFrame(X).add_prefix("x"), y)
        labelled = X[pd.notna(np.asarray(y, object))] if numeric else X
    given = np.array(labelled) if numeric and X.dtype != float else None
    return table._replace(origin="array", given=given)


def parse_as_file(X: pd.DataFrame, y: Any) -> Table:
    """Takes text that spells numbers for numbers, and dates for text."""
    X, target = _numbered(X), _target(y)
    X = X.astype({name: "string" for name, dtype in X.dtypes.items() if _is_loose(dtype)})
    return make_table(convert(X, ".", ()), target, unlabelled_notes(target))


def _is_loose(dtype: Any) -> bool:
    return not (types.is_numeric_dtype(dtype) or isinstance(dtype, pd.CategoricalDtype))


def _numbered(X: pd.DataFrame) -> pd.DataFrame:
    X = X.set_axis(range(1, len(X) + 1)).set_axis([str(name) for name in X.columns], axis=1)
    if not X.columns.is_unique:
        raise InputError(f"X repeats the column {X.columns[X.columns.duplicated()][0]!r}.")
    return X


def _target(y: Any) -> pd.Series:
    target = pd.Series(y).set_axis(range(1, len(y) + 1))
    return target.rename(target.name or "y")


def _from_frame(X: pd.DataFrame, y: Any) -> Table:
    numbered, target = _numbered(X), _target(y)
    if plain := (numbered.dtypes == np.float64).all():
        table = make_table(numbered, target, unlabelled_notes(target))
    else:
        typed = {name: settled(column) for name, column in numbered.items()}
        columns = {name: _as_number_or_text(column) for name, column in typed.items()}
        dates = tuple(j for j, column in enumerate(typed.values()) if is_date(column))
        table = make_table(pd.DataFrame(columns), target, unlabelled_notes(target))
        table = table._replace(dates=dates)
    if not plain or list(X.columns) != table.names:
        table = table._replace(given=X[target.notna().to_numpy()].reset_index(drop=True).copy())
    return table._replace(origin="frame")


def _as_number_or_text(column: pd.Series) -> pd.Series:
    if is_date(column):
        return as_days(column)
    if column.dtype.kind == "c":
        raise InputError(f"The column {column.name!r} holds complex numbers.")
    if types.is_numeric_dtype(column):
        return column.astype(float)
    return column.astype("string").astype("category")
