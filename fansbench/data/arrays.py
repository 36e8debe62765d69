"""Makes tables from the `X` and `y` of a Python program. Messages count their rows from 1."""

from collections.abc import Collection, Sized
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
from pandas.api import types
from scipy import sparse

from ..column_types import as_days, as_numbers_if_all_are, as_pandas, infer_type, is_date
from ..errors import InputError
from .classes import check_classes, unlabelled_notes
from .containers import digest_rows, is_frame, take_rows
from .table import Table, make_table


def from_arrays(X: Any, y: Any) -> Table:
    X, y = checked_shapes(X, y)
    if is_frame(X):
        table = _from_frame(X, y)
    elif isinstance(X, np.ndarray) and X.ndim == 2:
        table = _from_array(X, y)
    else:
        table = _without_columns(X, y)
    if isinstance(y, pd.Series):
        table = table._replace(y_index=y.index[y.notna()])
    return table


def checked_shapes(X: Any, y: Any) -> tuple[Any, Any]:
    """Check that there is a class for each row, and return X in a form whose rows can be taken."""
    X = as_indexable(X)
    if nw.dependencies.is_into_series(y) and not isinstance(y, pd.Series):
        labels = nw.from_native(y, series_only=True)
        y = pd.Series(labels.to_list(), name=labels.name)
    if np.ndim(y) == 2 and np.shape(y)[1] == 1:
        y = np.ravel(y)
    shape = (len(X),) if isinstance(X, list) else tuple(getattr(X, "shape", ()))
    if not shape or 0 in shape or np.ndim(y) != 1 or shape[0] != len(y):
        raise InputError(
            f"X must have a row for each class in y, but their shapes are {shape} and "
            f"{np.shape(y)}."
        )
    return X, y


def as_indexable(X: Any) -> Any:
    if sparse.issparse(X):
        return X.tocsr()
    if is_frame(X) or nw.dependencies.is_into_series(X):
        return X
    if hasattr(X, "__array__"):
        return np.asarray(X)
    if not isinstance(X, list | tuple | range):
        return X
    if _is_list_of_rows(X):
        array = np.asarray(X)
        return array if array.dtype.kind in "fiub" else np.array(X, object)
    return list(X)


def _is_list_of_rows(X: Any) -> bool:
    """Say whether the items are sequences of plain values, all of one length."""
    if not all(isinstance(row, list | tuple | np.ndarray | pd.Series) for row in X):
        return False
    if len({len(row) for row in X}) != 1:
        return False
    return all(isinstance(value, str) or not isinstance(value, Sized) for value in X[0])


def _from_array(X: Any, y: Any) -> Table:
    is_numeric = X.dtype.kind in "fiub"
    if is_numeric and isinstance(y, np.ndarray) and y.dtype.kind in "iubU":
        # Spares each repetition of a simulation the milliseconds that pandas takes.
        check_classes("y", *np.unique(y, return_counts=True))
        names = [f"x{j}" for j in range(X.shape[1])]
        table = Table(np.array(X, float, order="C"), names, {}, y.copy(), "y", [])
    else:
        frame = pd.DataFrame(X).add_prefix("x")
        if not is_numeric:
            frame = frame.apply(as_numbers_if_all_are)
        table = _from_frame(frame, y)
    spells_numbers = X.dtype.kind in "SU" and not table.categories
    original = None if X.dtype == float or spells_numbers else _labelled_rows(X, y)
    return table._replace(origin="array", original=original)


def _without_columns(X: Any, y: Any) -> Table:
    """Make the table of a sparse matrix, or of documents, images or other objects."""
    target = _as_target(y)
    table = make_table(pd.DataFrame(index=target.index), target, unlabelled_notes(target))
    original = _labelled_rows(X, y)
    return table._replace(
        origin="sparse" if sparse.issparse(X) else "objects",
        original=original,
        row_digests=digest_rows(original),
    )


def _from_frame(X: Any, y: Any) -> Table:
    target = _as_target(y)
    frame = as_pandas(X).set_axis(target.index)
    frame = frame.set_axis([str(name) for name in frame.columns], axis=1)
    if not frame.columns.is_unique:
        raise InputError(f"X repeats the column {frame.columns[frame.columns.duplicated()][0]!r}.")
    dates: tuple[int, ...] = ()
    if not (frame.dtypes == np.float64).all():
        columns = [infer_type(column) for _, column in frame.items()]
        dates = tuple(j for j, column in enumerate(columns) if is_date(column))
        frame = pd.DataFrame({column.name: _as_numbers_or_categories(column) for column in columns})
    table = make_table(frame, target, unlabelled_notes(target), allow_infinity=True)
    original = None if _is_plain(X) else _labelled_rows(_with_usable_names(X), y)
    return table._replace(origin="frame", original=original, dates=dates)


def unlabelled_table(frame: pd.DataFrame, text: Collection[int] = ()) -> Table:
    """Make a table of rows that have no classes. The columns at `text` are text in any case."""
    names = [str(name) for name in frame.columns]
    no_classes = np.empty(len(frame))
    if not text and all(dtype.kind in "iufb" for dtype in frame.dtypes):
        return Table(frame.to_numpy(float, na_value=np.nan), names, {}, no_classes, "", [])
    values = np.empty(frame.shape)
    categories = {}
    for j in range(frame.shape[1]):
        column = frame.iloc[:, j]
        if j in text:
            column = column.astype(object).map(str, na_action="ignore").astype("string")
        column = _as_numbers_or_categories(infer_type(column))
        if column.dtype == "category":
            codes, distinct = pd.factorize(column)
            categories[j] = distinct.tolist()
            values[:, j] = np.where(codes < 0, np.nan, codes)
        else:
            values[:, j] = column
    return Table(values, names, categories, no_classes, "", [])


def _as_target(y: Any) -> pd.Series:
    target = pd.Series(y).set_axis(range(1, len(y) + 1))
    return target.rename(target.name or "y")


def _labelled_rows(X: Any, y: Any) -> Any:
    return take_rows(X, np.flatnonzero(pd.Series(y).notna()))


def _is_plain(X: Any) -> bool:
    """Say whether a table's own values and names make the same frame, so that it needs no copy."""
    return (
        isinstance(X, pd.DataFrame)
        and (X.dtypes == np.float64).all()
        and all(isinstance(name, str) for name in X.columns)
        and X.index.identical(pd.RangeIndex(len(X)))
    )


def _with_usable_names(X: Any) -> Any:
    """Make all names text where only some are, since scikit-learn refuses such a frame."""
    if isinstance(X, pd.DataFrame) and len({isinstance(name, str) for name in X.columns}) > 1:
        return X.rename(columns=str)
    return X


def _as_numbers_or_categories(column: pd.Series) -> pd.Series:
    if is_date(column):
        return as_days(column)
    if column.dtype.kind == "c":
        raise InputError(f"The column {column.name!r} holds complex numbers.")
    if types.is_numeric_dtype(column):
        return column.astype(float)
    return column.astype("string").astype("category")
