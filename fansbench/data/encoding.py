"""Turns a table into a method's input. What is filled or encoded is learnt from training rows."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..column_types import MISSING, as_pandas, infer_type
from ..errors import InputError
from .containers import is_frame, take_columns, take_rows
from .io.limits import MAX_SPARSE_CELLS
from .splits import Rows, Split
from .table import Table

MAX_CATEGORIES = 50
MAX_DENSE_VALUES = MAX_SPARSE_CELLS  # for a method that cannot take a sparse matrix

# From the least changed to the most.
FORMS = {
    "raw": "the data as it is",
    "undated": "dates as numbers, all else as it is",
    "filled": "text as it is, missing values filled",
    "gaps": "missing values as they are, any text encoded",
    "encoded": "numbers, with any missing values filled and text encoded",
}
FORMS_WITH_TEXT = ("raw", "undated", "filled")
FORMS_WITH_MISSING = ("raw", "undated", "gaps")
FORMS_WITH_DATES = ("raw", "filled")


class Input(NamedTuple):
    """How a method gets a table."""

    form: str
    frame: bool  # a DataFrame, where the table could be an array too
    strings: bool = False  # a file's text and dates as strings and datetimes, not as numbered


class Sample(NamedTuple):
    """The training and test rows of one split, as a method gets them."""

    X_train: Any
    y_train: Any
    X_test: Any
    y_test: Any
    test_rows: Rows
    groups: NDArray[Any] | None = None  # of the training rows, if the method takes them


def sample(features: Any, table: Table, split: Split, pairwise: bool) -> Sample:
    """Cut the training and test rows. A `pairwise` method gets the training rows' columns alone."""
    X_train = take_rows(features, split.train)
    X_test = take_rows(features, split.test)
    if pairwise:
        _check_is_square(features, table)
        X_train = take_columns(X_train, table.ids_of(split.train))
        X_test = take_columns(X_test, table.ids_of(split.train))
    return Sample(X_train, table.y[split.train], X_test, table.y[split.test], split.test)


def _check_is_square(features: Any, table: Table) -> None:
    rows = (table.test_from or len(table.y)) + table.unlabelled
    if np.shape(features)[1:] != (rows,):
        raise InputError(
            f"The method takes a precomputed kernel or distances, so X needs {rows:,} columns, one "
            f"for each row. Its shape is {np.shape(features)}."
        )


def features_of(table: Table, train: Rows, input: Input) -> Any:
    """Return all rows of a table in the form that `input` names."""
    if table.origin == "objects" or (table.origin == "sparse" and input.form == "raw"):
        return table.original
    if table.origin == "sparse":
        table = _as_dense(table)
    is_plain = table.original is None and not (table.categories or input.strings)
    if input.form not in FORMS_WITH_TEXT or is_plain:
        values, names = encode(table, train, fill=input.form not in FORMS_WITH_MISSING)
        values = np.ascontiguousarray(values)
        return pd.DataFrame(values, columns=names, copy=False) if input.frame else values
    if (
        input.form == "raw"
        and table.original is not None
        and is_frame(table.original) == input.frame
    ):
        return table.original
    frame = _convert_frame(typed_frame(table, input.strings), table, train, input.form)
    return frame if input.frame else frame.to_numpy()


def check_can_be_dense(table: Table) -> None:
    rows, columns = table.original.shape
    if rows * columns > MAX_DENSE_VALUES:
        raise InputError(
            f"X would have {rows * columns:,} values as a dense array, and the limit is "
            f'{MAX_DENSE_VALUES:,}. If the method takes sparse input, give it input="raw".'
        )


def _as_dense(table: Table) -> Table:
    check_can_be_dense(table)
    values = table.original.astype(float).toarray()
    names = [f"x{j}" for j in range(values.shape[1])]
    return table._replace(values=values, names=names, origin="array", original=None)


def typed_frame(table: Table, strings: bool) -> pd.DataFrame:
    """Return a table as a pandas frame that has a type for each column."""
    if table.origin == "frame" and table.original is not None:
        return pd.DataFrame(as_pandas(table.original)).copy(deep=False)
    frame = table.frame()
    if strings or table.origin == "array":
        for j in table.categories:
            frame.isetitem(j, frame.iloc[:, j].astype(object).infer_objects())
        for j in table.dates:
            milliseconds = np.round(table.values[:, j] * 86_400_000)
            frame.isetitem(j, milliseconds.astype("datetime64[ms]"))
    return frame


def _convert_frame(frame: pd.DataFrame, table: Table, train: Rows, form: str) -> pd.DataFrame:
    """Make the changes of a form that keeps text."""
    if form == "raw":
        return frame
    has_missing = table.columns_with_missing()
    for j in range(frame.shape[1]):
        column = _replace_na(infer_type(frame.iloc[:, j]))
        if j in table.dates and form not in FORMS_WITH_DATES:
            column = pd.Series(table.values[:, j], frame.index)
        if has_missing[j] and form not in FORMS_WITH_MISSING:
            column = _fill_missing(column, j in table.categories, train)
        frame.isetitem(j, column.array)
    return frame


def _replace_na(column: pd.Series) -> pd.Series:
    """Replace pandas' NA, which many of scikit-learn's steps refuse."""
    if not column.hasnans:
        return column
    if isinstance(column.dtype, pd.StringDtype):
        return column.astype(object).where(column.notna(), np.nan).infer_objects()
    if column.dtype.kind in "iufb":
        return column.astype(float)
    return column


def _fill_missing(column: pd.Series, is_text: bool, train: Rows) -> pd.Series:
    if is_text:
        text = column.astype("string").fillna(MISSING)
        return text.astype("category" if column.dtype == "category" else column.dtype)
    known = column.iloc[train].dropna()
    return column.fillna(known.median() if len(known) else 0.0)


def indicator_name(column: str, category: str) -> str:
    return f"{column}={category}"


def encode(table: Table, train: Rows, fill: bool = True) -> tuple[NDArray[np.float64], list[str]]:
    """Fill missing numbers with medians, and give each common category an indicator."""
    if not table.categories and not (fill and np.isnan(table.values).any()):
        return table.values, table.names
    columns = []
    names = []
    for j, name in enumerate(table.names):
        column = table.values[:, j]
        if j in table.categories:
            codes = np.nan_to_num(column, nan=-1).astype(int)
            seen, counts = np.unique(codes[train], return_counts=True)
            commonest_first = seen[np.argsort(-counts, kind="stable")]
            for code in commonest_first[:MAX_CATEGORIES]:
                category = table.categories[j][code] if code >= 0 else MISSING
                columns.append(codes == code)
                names.append(indicator_name(name, category))
        else:
            if fill:
                known = column[train][~np.isnan(column[train])]
                median = np.median(known) if len(known) else 0.0
                column = np.where(np.isnan(column), median, column)
            columns.append(column)
            names.append(name)
    return np.array(columns, float).T, names
