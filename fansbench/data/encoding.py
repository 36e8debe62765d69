"""Turns a table into a method's input. What is filled or encoded is learnt from training rows."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..kinds import MISSING, settled
from .arrays import parse_as_file
from .splits import Rows, Split
from .table import Table

# Raise this with any change to what a form gives, and keep the earlier way for the folders that
# began with it. In revision 1, a DataFrame is parsed as if it were a file.
ENCODING_REVISION = 2
MAX_CATEGORIES = 50

# From the least changed to the most.
FORMS = {
    "raw": "the columns as they are",
    "undated": "dates as numbers, all else as it is",
    "filled": "text as it is, gaps filled",
    "gaps": "gaps as they are, any text encoded",
    "encoded": "numbers, with any gaps filled and text encoded",
}
KEEPS_TEXT, KEEPS_GAPS = ("raw", "undated", "filled"), ("raw", "undated", "gaps")


class Input(NamedTuple):
    """How one method gets one data set."""

    form: str
    frame: bool  # a DataFrame, and else an array
    strings: bool = False  # text as strings, and else as pandas' categories
    revision: int = ENCODING_REVISION


class Features(NamedTuple):
    """All rows of a table in some form. An array with `names` is handed over as a DataFrame."""

    values: Any
    names: list[str] | None = None

    def take(self, rows: Rows) -> Any:
        """A copy, since a method may write to its input."""
        if isinstance(self.values, pd.DataFrame):
            return self.values.take(rows).reset_index(drop=True).copy()
        taken = np.ascontiguousarray(self.values[rows])
        return taken if self.names is None else pd.DataFrame(taken, columns=self.names)


class Sample(NamedTuple):
    X_train: Any
    y_train: NDArray[Any]
    X_test: Any
    y_test: NDArray[Any]
    test_rows: Rows


def sample(features: Features, y: NDArray[Any], split: Split) -> Sample:
    train, test = split
    return Sample(features.take(train), y[train], features.take(test), y[test], test)


def features_of(table: Table, train: Rows, input: Input) -> Features:
    table = as_read_by(table, input.revision)
    if input.form not in KEEPS_TEXT or not (table.categories or table.given is not None):
        values, names = encode(table, train, fill=input.form not in KEEPS_GAPS)
        return Features(values, names if input.frame else None)
    if isinstance(table.given, np.ndarray):
        filled = encode(table, train)[0].astype(table.given.dtype)
        values = filled if input.form == "filled" else table.given
        return Features(values, table.names if input.frame else None)
    frame = _typed(table, input.strings)
    for j in table.dates if input.form == "undated" else ():
        frame.isetitem(j, table.values[:, j])
    gappy = np.flatnonzero(np.isnan(table.values).any(axis=0)).tolist()
    for j in gappy if input.form == "filled" else ():
        frame.isetitem(j, _filled(frame.iloc[:, j], j in table.categories, train))
    return Features(frame if input.frame else frame.to_numpy())


def as_read_by(table: Table, revision: int) -> Table:
    if revision == 1 and isinstance(table.given, pd.DataFrame):
        return parse_as_file(table.given, table.y)
    return table


def _typed(table: Table, strings: bool) -> pd.DataFrame:
    frame = table.frame() if table.given is None else table.given.copy(deep=False)
    for j in range(frame.shape[1]):
        column = settled(frame.iloc[:, j])
        if j in table.categories and not strings:
            column = column.astype("category")
        elif j in table.categories and table.given is None:
            column = column.astype(object).infer_objects()
        frame.isetitem(j, column)
    return frame


def _filled(column: pd.Series, is_text: bool, train: Rows) -> pd.Series:
    if is_text:
        text = column.astype("string").fillna(MISSING)
        return text.astype("category" if column.dtype == "category" else object)
    if column.dtype.kind in "iub":  # pandas' nullable types cannot hold every median
        column = column.astype(float)
    known = column.iloc[train].dropna()
    return column.fillna(known.median() if len(known) else 0.0)


def encode(table: Table, train: Rows, fill: bool = True) -> tuple[NDArray[np.float64], list[str]]:
    """Medians for missing numbers, and an indicator for each common category, missing included."""
    if not table.categories and not (fill and np.isnan(table.values).any()):
        return table.values, table.names
    columns, names = [], []
    for j, (name, column) in enumerate(zip(table.names, table.values.T, strict=True)):
        if j in table.categories:
            codes = np.nan_to_num(column, nan=-1).astype(int)
            seen, counts = np.unique(codes[train], return_counts=True)
            for code in seen[np.argsort(-counts, kind="stable")][:MAX_CATEGORIES]:
                columns.append(codes == code)
                names.append(f"{name}={table.categories[j][code] if code >= 0 else MISSING}")
        else:
            known = column[train][~np.isnan(column[train])]
            median = np.median(known) if len(known) else 0.0
            columns.append(np.nan_to_num(column, nan=median) if fill else column)
            names.append(name)
    return np.array(columns, float).T, names
