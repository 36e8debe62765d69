"""Makes tables from the `X` and `y` of a Python program. Messages count their rows from 1."""

from collections.abc import Sized
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
from pandas.api import types
from scipy import sparse

from ..column_types import as_days, as_numbers_if_all_are, as_pandas, is_date, settled
from ..errors import InputError
from .classes import checked_array, checked_classes, unlabelled_notes
from .containers import count_rows, digest_rows, is_frame, take_rows
from .io.columns.conversion import convert
from .table import Table, make_table


def checked_shapes(X: Any, y: Any) -> tuple[Any, Any]:
    """Check that there is a class for each row, and give X in a form whose rows can be taken."""
    X = _indexable(X)
    if nw.dependencies.is_into_series(y) and not isinstance(y, pd.Series):
        labels = nw.from_native(y, series_only=True)
        y = pd.Series(labels.to_list(), name=labels.name)
    if np.ndim(y) == 2 and np.shape(y)[1] == 1:
        y = np.ravel(y)
    shape = _shape_of(X)
    if not shape or 0 in shape or np.ndim(y) != 1 or shape[0] != len(y):
        raise InputError(
            f"X must have a row for each class in y, but their shapes are {shape} and "
            f"{np.shape(y)}."
        )
    return X, y


def _shape_of(X: Any) -> tuple[int, ...]:
    if hasattr(X, "shape"):
        return tuple(X.shape)
    return (len(X),) if isinstance(X, list) else ()


def _indexable(X: Any) -> Any:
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


def _from_array(X: Any, y: Any) -> Table:
    is_numeric = X.dtype.kind in "fiub"
    if is_numeric and isinstance(y, np.ndarray) and y.dtype.kind in "iubU":
        # Spares each repetition of a simulation the milliseconds that pandas takes.
        names = [f"x{j}" for j in range(X.shape[1])]
        table = Table(np.array(X, float, order="C"), names, {}, checked_array(y), "y", [])
    else:
        frame = pd.DataFrame(X).add_prefix("x")
        table = _from_frame(frame if is_numeric else frame.apply(as_numbers_if_all_are), y)
    spells_numbers = X.dtype.kind in "SU" and not table.categories
    given = None if X.dtype == float or spells_numbers else _labelled_rows(X, y)
    return table._replace(origin="array", given=given)


def _without_columns(X: Any, y: Any) -> Table:
    """Make the table of a sparse matrix, or of documents, images or other objects."""
    target = _target(y)
    given = _labelled_rows(X, y)
    return Table(
        values=np.empty((count_rows(given), 0)),
        names=[],
        categories={},
        y=checked_classes(target.dropna()),
        target=str(target.name),
        notes=unlabelled_notes(target),
        origin="sparse" if sparse.issparse(X) else "objects",
        given=given,
        row_digests=digest_rows(given),
        row_ids=np.flatnonzero(target.notna()) if target.hasnans else None,
        unlabelled=int(target.isna().sum()),
    )


def _labelled_rows(X: Any, y: Any) -> Any:
    return take_rows(X, np.flatnonzero(_target(y).notna()))


def parse_as_file(X: pd.DataFrame, y: Any) -> Table:
    """Takes text that spells numbers for numbers, and dates for text."""
    X, target = _numbered(X), _target(y)
    X = X.astype({name: "string" for name, dtype in X.dtypes.items() if _is_loose(dtype)})
    return make_table(convert(X, ".", ()).frame, target, unlabelled_notes(target))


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


def _from_frame(X: Any, y: Any) -> Table:
    frame = _numbered(as_pandas(X))
    target = _target(y)
    dates: tuple[int, ...] = ()
    if not (frame.dtypes == np.float64).all():
        columns = {name: settled(column) for name, column in frame.items()}
        dates = tuple(j for j, column in enumerate(columns.values()) if is_date(column))
        frame = pd.DataFrame({name: _as_number_or_text(each) for name, each in columns.items()})
    table = make_table(frame, target, unlabelled_notes(target), allow_infinity=True)
    given = None if _is_plain(X) else _labelled_rows(_with_usable_names(X), y)
    return table._replace(origin="frame", given=given, dates=dates)


def _is_plain(X: Any) -> bool:
    """Say whether a table's own values and names make the same frame, so that it needs no copy."""
    return (
        isinstance(X, pd.DataFrame)
        and (X.dtypes == np.float64).all()
        and all(isinstance(name, str) for name in X.columns)
        and X.index.identical(pd.RangeIndex(len(X)))
    )


def _with_usable_names(X: Any) -> Any:
    """scikit-learn refuses a frame whose names are partly text and partly numbers."""
    if isinstance(X, pd.DataFrame) and len({isinstance(name, str) for name in X.columns}) > 1:
        return X.rename(columns=str)
    return X


def _as_number_or_text(column: pd.Series) -> pd.Series:
    if is_date(column):
        return as_days(column)
    if column.dtype.kind == "c":
        raise InputError(f"The column {column.name!r} holds complex numbers.")
    if types.is_numeric_dtype(column):
        return column.astype(float)
    return column.astype("string").astype("category")
