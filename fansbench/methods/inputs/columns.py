"""Describes the columns that a table has in each form, without making that form."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ...column_types import MISSING as MISSING_CATEGORY
from ...data.encoding import (
    FORMS_WITH_DATES,
    FORMS_WITH_MISSING,
    FORMS_WITH_TEXT,
    indicator_name,
    typed_frame,
)
from ...data.table import Table

# What a column can hold besides plain numbers, in the words of messages.
MISSING = "missing values"
TEXT = "text"
DATES = "dates"
SPARSE = "sparse input"
MIXED = "columns of mixed types"  # such as text beside numbers or beside pd.NA


class Column(NamedTuple):
    """A column, as far as the choice of an input depends on it."""

    holds: frozenset[str]
    name: Any = None  # None once a step has made new columns of it
    dtype: Any = float
    categories: int = 0


def contents_of(columns: list[Column]) -> frozenset[str]:
    return frozenset[str]().union(*(column.holds for column in columns))


def pooled(columns: list[Column]) -> list[Column]:
    """Forget which column is which, and keep what they hold."""
    return [column._replace(name=None) for column in columns if column.holds]


def is_all_numbers(table: Table) -> bool:
    """Say whether every form of the table would hold the same values."""
    if table.origin == "sparse" or table.categories or table.dates:
        return False
    return not table.columns_with_missing().any()


def raw_columns(table: Table, strings: bool) -> list[Column]:
    """Describe the columns as they are. `strings` is as in `Input`."""
    if table.origin == "sparse":
        kinds = [SPARSE, MISSING] if np.isnan(table.original.data).any() else [SPARSE]
        return [Column(frozenset(kinds))]
    has_missing = table.columns_with_missing()
    if table.origin != "frame" or table.original is None:
        # A user's frame may mix types in any row. Otherwise no row is needed to tell the types.
        table = table._replace(values=table.values[:0])
    frame = typed_frame(table, strings)
    columns = []
    for j, (name, values) in enumerate(frame.items()):
        found = {
            MISSING: has_missing[j],
            TEXT: j in table.categories,
            DATES: j in table.dates and values.dtype != float,
            MIXED: _is_mixed(values),
        }
        holds = frozenset(kind for kind, is_there in found.items() if is_there)
        columns.append(Column(holds, name, values.dtype, len(table.categories.get(j, ()))))
    return columns


def _is_mixed(values: pd.Series) -> bool:
    if isinstance(values.dtype, pd.StringDtype):
        return values.dtype.na_value is pd.NA and values.hasnans
    if values.dtype != object:
        return False
    types = set(map(type, values))
    present = set(map(type, values.dropna()))
    return type(pd.NA) in types or (str in present and len(present - {np.str_}) > 1)


def columns_in_form(raw: list[Column], table: Table, form: str) -> list[Column]:
    """Describe what a form makes of the raw columns."""
    if form == "raw":
        return raw
    columns = []
    for j, column in enumerate(raw):
        holds = column.holds - {MIXED, SPARSE}
        if form not in FORMS_WITH_MISSING:
            holds -= {MISSING}
        if TEXT in holds and form not in FORMS_WITH_TEXT:
            categories = [*table.categories[j], MISSING_CATEGORY]
            names = [indicator_name(table.names[j], category) for category in categories]
            columns += [Column(frozenset(), name) for name in names]
        elif DATES in holds and form not in FORMS_WITH_DATES:
            columns.append(Column(holds - {DATES}, column.name))
        else:
            columns.append(column._replace(holds=holds))
    return columns
