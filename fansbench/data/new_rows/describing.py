"""Describes a table's columns, without keeping its rows."""

from dataclasses import replace

import numpy as np
import pandas as pd

from ...column_types import as_pandas, infer_type
from ..encoding import MAX_CATEGORIES, common_categories
from ..io.columns.date_spellings import ORDERS
from ..schema import DATES, DURATIONS, NUMBERS, TEXT, Schema, TrainedColumn
from ..splits import Rows
from ..table import Table
from .cells import as_pandas_reads


def schema_of(table: Table, train: Rows) -> Schema:
    """Describe the columns of a table, on some of whose rows a model is trained."""
    if table.origin == "sparse":
        numbered = [TrainedColumn(f"x{j}", NUMBERS) for j in range(table.feature_count)]
        return Schema(table.origin, numbered)
    schema: Schema = table.file_schema or _schema_of_data(table)
    described = {column.name: column for column in schema.columns}
    columns = []
    for j, name in enumerate(table.names):
        column = described.get(name, TrainedColumn(name, NUMBERS))
        values = table.values[train, j]
        if j in table.categories:
            categories = _categories_to_keep(table, train, j, schema.decimal)
            has_missing = bool(np.isnan(values).any())
            column = replace(column, kind=TEXT, categories=categories, has_missing=has_missing)
        elif schema.decimal == "," and column.kind == NUMBERS:
            known = values[~np.isnan(values)]
            has_thousands = (known % 1 == 0).all() and (abs(known) >= 1000).any()
            column = replace(column, has_thousands=bool(has_thousands))
        columns.append(replace(column, has_infinite=bool(np.isinf(values).any())))
    return replace(schema, columns=columns, layouts=[*schema.layouts, table.names])


def _schema_of_data(table: Table) -> Schema:
    """Describe the columns of a Python program's X, or of a table that fansbench downloads."""
    has_original = table.original is not None
    frame = pd.DataFrame(as_pandas(table.original)) if has_original and table.names else None
    if frame is None:
        frame = table._replace(values=table.values[:0]).frame()
    columns = []
    for j, name in enumerate(table.names):
        dtype = frame.dtypes.iloc[j]
        kind = NUMBERS
        if j in table.dates:
            dtype = infer_type(frame.iloc[:, j]).dtype
            kind = DURATIONS if dtype.kind == "m" else DATES
        columns.append(TrainedColumn(name, kind, dtype=str(dtype), orders=list(ORDERS)))
    return Schema(table.origin, columns, labels=list(frame.columns), keeps_original=has_original)


def _categories_to_keep(table: Table, train: Rows, j: int, decimal: str) -> list[str]:
    """List the common categories, and those that pandas would alter. Names and notes stay out."""
    codes = table.values[train, j]
    seen = [table.categories[j][code] for code in np.unique(codes[~np.isnan(codes)]).astype(int)]
    if len(seen) <= MAX_CATEGORIES:
        return seen
    common = set(common_categories(table, train, j))
    return [name for name in seen if name in common or as_pandas_reads(name, decimal) != name]
