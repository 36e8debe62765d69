"""Turns a table into a method's input. What is filled or encoded is learnt from training rows."""

from collections.abc import Iterator, Sequence
from typing import Any, Literal, NamedTuple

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


class Encoding(NamedTuple):
    """What a form learns from the training rows, by the position of each column."""

    fills: dict[int, Any]  # what stands in for a missing value
    indicators: dict[int, list[str | None]]  # the categories that get one; None is a missing value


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
    table = dense_if_needed(table, input)
    to_fill = []
    if input.form not in FORMS_WITH_MISSING:
        to_fill = np.flatnonzero(table.columns_with_missing()).tolist()
    return apply_encoding(table, learn_encoding(table, train, input, to_fill), input)


def learn_encoding(table: Table, train: Rows, input: Input, to_fill: Sequence[int]) -> Encoding:
    """Learn the medians of some columns, and the common categories if text is to be encoded."""
    if _keeps_types(table, input):
        fills: dict[int, Any] = {}
        if to_fill:
            frame = _convert_frame(typed_frame(table, input.strings), table, input.form)
            for j in to_fill:
                fills[j] = MISSING if j in table.categories else _median(frame.iloc[train, j])
        return Encoding(fills, {})
    fills = {}
    for j in set(to_fill) - set(table.categories):
        column = table.values[train, j]
        known = column[~np.isnan(column)]
        fills[j] = float(np.median(known)) if len(known) else 0.0
    return Encoding(fills, {j: common_categories(table, train, j) for j in table.categories})


def _median(column: pd.Series) -> Any:
    known = column.dropna()
    return known.median() if len(known) else 0.0


def common_categories(table: Table, train: Rows, j: int) -> list[str | None]:
    """List the commonest categories of a column, the commonest first. None is a missing value."""
    codes = np.nan_to_num(table.values[train, j], nan=-1).astype(int)
    seen, counts = np.unique(codes, return_counts=True)
    commonest = seen[np.argsort(-counts, kind="stable")][:MAX_CATEGORIES]
    return [table.categories[j][code] if code >= 0 else None for code in commonest]


def apply_encoding(table: Table, encoding: Encoding, input: Input) -> Any:
    """Return a table's rows in a form. They need not be those that `encoding` was learnt from."""
    if table.origin in ("objects", "sparse"):
        return table.original
    if not _keeps_types(table, input):
        values, names = as_numbers(table, encoding, "C")
        values = np.ascontiguousarray(values)
        return pd.DataFrame(values, columns=names, copy=False) if input.frame else values
    fills = {j: fill for j, fill in encoding.fills.items() if np.isnan(table.values[:, j]).any()}
    is_as_given = table.original is not None and is_frame(table.original) == input.frame
    if input.form == "raw" and is_as_given and not fills:
        return table.original
    frame = typed_frame(table, input.strings)
    if input.form != "raw" or fills:
        frame = _convert_frame(frame, table, input.form)
    for j, fill in fills.items():
        frame.isetitem(j, _fill_missing(frame.iloc[:, j], j in table.categories, fill).array)
    return frame if input.frame else frame.to_numpy()


def _keeps_types(table: Table, input: Input) -> bool:
    """Say whether a form is made from typed columns, and not from the table's numbers."""
    is_plain = table.original is None and not (table.categories or input.strings)
    return input.form in FORMS_WITH_TEXT and not is_plain


def check_can_be_dense(table: Table) -> None:
    rows, columns = table.original.shape
    if rows * columns > MAX_DENSE_VALUES:
        raise InputError(
            f"X would have {rows * columns:,} values as a dense array, and the limit is "
            f'{MAX_DENSE_VALUES:,}. If the method takes sparse input, give it input="raw".'
        )


def dense_if_needed(table: Table, input: Input) -> Table:
    """Give a sparse matrix columns, unless the method gets it as it is."""
    if table.origin != "sparse" or input.form == "raw":
        return table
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


def _convert_frame(frame: pd.DataFrame, table: Table, form: str) -> pd.DataFrame:
    """Make the changes of a form that keeps text, but for filling."""
    for j in range(frame.shape[1]):
        column = _replace_na(infer_type(frame.iloc[:, j]))
        if j in table.dates and form not in FORMS_WITH_DATES:
            column = pd.Series(table.values[:, j], frame.index)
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


def _fill_missing(column: pd.Series, is_text: bool, fill: Any) -> pd.Series:
    if not is_text:
        return column.fillna(fill)
    text = column.astype("string").fillna(fill)
    if column.dtype == "category":
        return text.astype("category")
    return text.astype(column.dtype if column.dtype.kind == "O" else object)  # or all was missing


def indicator_name(column: str, category: str) -> str:
    return f"{column}={category}"


def encode(table: Table, train: Rows) -> tuple[NDArray[np.float64], list[str]]:
    """Fill missing numbers with medians, and give each common category an indicator."""
    to_fill = np.flatnonzero(table.columns_with_missing()).tolist()
    return as_numbers(table, learn_encoding(table, train, Input("encoded", False), to_fill))


def as_numbers(
    table: Table, encoding: Encoding, order: Literal["C", "F"] = "F"
) -> tuple[NDArray[np.float64], list[str]]:
    """Return a table's values with the encoding's fills and indicators, and the columns' names.

    `order` is the layout of a new array, on which the last digits of a fit may depend.
    """
    if not encoding.indicators and not (encoding.fills and table.columns_with_missing().any()):
        return table.values, table.names
    columns = list(_encoded_columns(table, encoding))
    sources = np.array([column.source for column in columns])
    fills = np.array([column.fill for column in columns], float)
    codes = np.array([column.code for column in columns], float)
    is_number = np.isnan(codes)
    values = np.empty((len(table.values), len(columns)), order=order)
    for rows in table.row_blocks():
        block = table.values[rows].take(sources, axis=1)
        present = np.where(is_number, block, block == codes)
        values[rows] = np.where(np.isnan(block), fills, present)
    return values, [column.name for column in columns]


class _EncodedColumn(NamedTuple):
    name: str
    source: int  # the table's column that it is made from
    fill: float  # its value where that is missing
    code: float = np.nan  # of the category that it indicates, if it is an indicator


def _encoded_columns(table: Table, encoding: Encoding) -> Iterator[_EncodedColumn]:
    for j, name in enumerate(table.names):
        if j not in encoding.indicators:
            yield _EncodedColumn(name, j, encoding.fills.get(j, np.nan))
            continue
        codes = {category: code for code, category in enumerate(table.categories[j])}
        for category in encoding.indicators[j]:
            if category is None:
                yield _EncodedColumn(indicator_name(name, MISSING), j, 1, -1)
            else:
                yield _EncodedColumn(indicator_name(name, category), j, 0, codes.get(category, -1))
