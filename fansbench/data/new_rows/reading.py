"""Makes a table of new rows, in which each column means what it did in training."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from ...column_types import as_days, as_pandas, infer_type
from ...errors import InputError
from ...labels import joined, list_some
from ..arrays import as_indexable, unlabelled_table
from ..containers import is_frame
from ..io import formats
from ..io.columns.roles import unique_names
from ..io.files import naming_in_errors
from ..io.parsing import check_same_first_index, parse_like, spelled_like
from ..io.raw import FIRST_ROW, RawTable, ReadOptions
from ..schema import DATES, DURATIONS, NUMBERS, TEXT, Schema, TrainedColumn, kind_of, wrong_kind
from ..table import Table
from .cells import as_text, with_lost_category
from .frames import as_trained_frame


def read_like(X: Any, schema: Schema) -> Table:
    """Read a data frame, an array, one row or a file."""
    if schema.origin in ("objects", "sparse"):
        return _without_columns(X, schema)
    given = None
    if isinstance(X, str | os.PathLike):
        with naming_in_errors(X):
            parsed = _parse_file(Path(X).expanduser(), schema)
    else:
        given = _features_in(_as_frame(X, schema), schema)
        is_other_frame = is_frame(X) and not isinstance(X, pd.DataFrame)
        parsed = _parse_frame(given, schema, may_be_from_pandas=not is_other_frame)

    kinds = [column.kind for column in schema.columns]
    table = unlabelled_table(parsed, [j for j, kind in enumerate(kinds) if kind == TEXT])
    _check_finite(table, schema)
    dates = tuple(j for j, kind in enumerate(kinds) if kind in (DATES, DURATIONS))
    original = None
    if schema.origin == "frame":
        original = as_trained_frame(X, given, parsed, schema)
    elif schema.keeps_original and given is not None:
        original = given.to_numpy()
    return table._replace(origin=schema.origin, dates=dates, original=original)


def _check_finite(table: Table, schema: Schema) -> None:
    for row, j in np.argwhere(np.isinf(table.values)):
        column = schema.columns[j]
        if not column.has_infinite:
            raise InputError(f"Row {row + 1} of column {column.name!r} is infinite.")


def _without_columns(X: Any, schema: Schema) -> Table:
    """Hand on a sparse matrix, or documents or other objects."""
    if isinstance(X, str | os.PathLike):
        raise InputError("This model was not trained on a table. Give a list of rows, even of one.")
    X = as_indexable(X)
    if schema.origin == "sparse":
        width = len(schema.columns)
        if np.shape(X)[1:] != (width,):
            raise InputError(f"X needs {width:,} columns, but its shape is {np.shape(X)}.")
        if not sparse.issparse(X):
            X = sparse.csr_matrix(X)
    return unlabelled_table(pd.DataFrame())._replace(origin=schema.origin, original=X)


def _parse_file(path: Path, schema: Schema) -> pd.DataFrame:
    options = ReadOptions(**schema.read_options)
    if schema.origin == "frame":
        options = options._replace(header=FIRST_ROW)
    raw = formats.read(path, options)
    if raw.guessed_encoding and schema.guessed_encoding:  # a few rows tell less than all did
        raw = formats.read(path, options._replace(encoding=schema.guessed_encoding))
    features = [column.name for column in schema.columns]
    if raw.first_index is not None:  # a libsvm file ends at its last feature that is not all zeros
        check_same_first_index(schema.first_index, raw)
        raw = raw._replace(frame=raw.frame.reindex(columns=features, fill_value=0.0))
    names = _names_as_trained(unique_names(raw), raw.has_header, schema)
    others = set(names) - set(features)
    return parse_like(raw, names, schema.columns, others, schema.decimal)[features]


def _as_frame(X: Any, schema: Schema) -> pd.DataFrame:
    dtype = object if schema.has_plain_cells else None  # which keeps None apart from NaN
    if isinstance(X, pd.Series):
        X = X.to_dict()
    if isinstance(X, Mapping):
        X = _rows_of_dict(X)
    if is_frame(X):
        frame = as_pandas(X)
    elif isinstance(X, list) and X and all(isinstance(row, Mapping) for row in X):
        frame = pd.DataFrame(X, dtype=dtype)
    else:
        rows = X.toarray() if sparse.issparse(X) else as_indexable(X)
        if not isinstance(rows, np.ndarray) or rows.ndim != 2:
            raise InputError(
                "X must be a data frame, a list or array of rows, a dict by column, or the path "
                f"of a file. It is {X!r:.60}."
            )
        frame = pd.DataFrame(rows, dtype=dtype if rows.dtype == object else None)
    if not len(frame):
        raise InputError("X has no rows.")
    return pd.DataFrame(frame)


def _rows_of_dict(by_column: Mapping[Any, Any]) -> list[Mapping[Any, Any]]:
    """Take a dict of single values as one row, and one of lists, dicts or Series as several."""
    if not any(map(pd.api.types.is_list_like, by_column.values())):
        return [by_column]
    try:
        frame = pd.DataFrame(dict(by_column), dtype=object)
    except ValueError as error:
        raise InputError(f"The columns of this dict make no table: {error}.") from error
    if not len(frame):
        raise InputError("X has no rows.")
    return [dict(zip(frame, row, strict=True)) for row in frame.to_numpy()]


def _features_in(frame: pd.DataFrame, schema: Schema) -> pd.DataFrame:
    """Select the features, in the order and under the names of the training data."""
    features = [column.name for column in schema.columns]
    names = [str(label) for label in frame.columns]
    is_numbered = names == [str(j) for j in range(len(names))]
    has_names = not is_numbered or set(features) <= set(names)
    return frame.set_axis(_names_as_trained(names, has_names, schema), axis=1)[features]


def _names_as_trained(names: list[str], has_names: bool, schema: Schema) -> list[str]:
    """Give columns their names in the training data: by name, or without any by position."""
    features = [column.name for column in schema.columns]
    if not has_names or schema.origin == "array":
        layouts = {len(layout): layout for layout in schema.layouts}
        if len(names) not in layouts:
            raise InputError(
                f"Columns without names go by position, so {joined(sorted(layouts), 'or')} are "
                f"needed. These rows have {len(names)}."
            )
        return layouts[len(names)]
    names = spelled_like(names, set(features))
    counts = pd.Series(names).value_counts().reindex(features, fill_value=0)
    if (counts == 0).any():
        lacking = list_some([repr(name) for name in counts.index[counts == 0]])
        raise InputError(f"These rows lack {lacking}, which the model was trained on.")
    if (counts > 1).any():
        raise InputError(f"These rows repeat the column {counts.idxmax()!r}.")
    return names


def _parse_frame(given: pd.DataFrame, schema: Schema, may_be_from_pandas: bool) -> pd.DataFrame:
    """Parse a data frame as if it were a file. Messages count its rows from 1."""
    frame = given.set_axis(range(1, len(given) + 1))
    dates = []
    categories = {}  # the cells that need no parsing, by column
    for j, (column, dtype) in enumerate(zip(schema.columns, given.dtypes, strict=True)):
        if column.kind == NUMBERS and dtype.kind in "iufb" and not column.has_thousands:
            continue
        cells = frame[column.name]
        kind = kind_of(cells)
        must_match = kind in (DATES, DURATIONS) or column.kind == DURATIONS
        if must_match and kind != column.kind and cells.notna().any():
            raise wrong_kind(column, kind)
        if column.kind == TEXT:
            cells = as_text(cells, column, schema.decimal)
            if schema.has_plain_cells and may_be_from_pandas:
                cells = with_lost_category(cells, frame[column.name], column)
            is_exact = cells.isin(column.categories) | (schema.origin != "file")
            categories[column.name] = cells.where(is_exact)
            cells = cells.mask(is_exact)
        elif cells.isna().all():
            cells = pd.Series(np.nan, cells.index)
        elif kind in (DATES, DURATIONS):
            cells = as_days(infer_type(cells))
            if kind == DATES:
                dates.append(j)
        elif kind == NUMBERS:
            cells = infer_type(cells)
            _check_thousands(cells, column)
        frame.isetitem(j, cells.array)

    raw = RawTable(frame, [], dates=dates)
    parsed = parse_like(raw, list(frame.columns), schema.columns, (), schema.decimal)
    for name, cells in categories.items():
        parsed[name] = cells.where(cells.notna(), parsed[name].astype(object))
    return parsed


def _check_thousands(numbers: pd.Series, column: TrainedColumn) -> None:
    fractions = numbers[numbers % 1 > 0] if column.has_thousands else []
    if len(fractions):
        raise InputError(
            f"The column {column.name!r} holds whole numbers in the training file, but here "
            f"{min(fractions)}, as if a thousands mark was taken for a decimal point. Give the "
            "file's path, or read it with decimal=',' and thousands='.'."
        )
