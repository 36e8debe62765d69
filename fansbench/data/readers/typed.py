"""Tables whose columns come with their types, as from Parquet or OpenML."""

from typing import Any

import pandas as pd
from pandas.api import types

from ...labels import list_some
from ..kinds import as_days, is_date, settled
from .columns import spells_numbers
from .raw import Raw


def read_parquet(source: Any) -> Raw:
    stored = pd.read_parquet(source)
    return believed(stored.reset_index(drop=not any(stored.index.names)))


def believed(stored: pd.DataFrame) -> Raw:
    frame = stored.set_axis(range(1, len(stored) + 1)).rename(columns=str)
    notes, dates, faults = [], [], {}
    for j in (j for j, dtype in enumerate(frame.dtypes) if not types.is_numeric_dtype(dtype)):
        column = frame.iloc[:, j]
        kind = types.infer_dtype(column.dropna())
        if kind in ("mixed", "bytes"):
            faults[j] = f"The column {column.name!r} holds lists, records or bytes."
        elif kind == "decimal":
            column = settled(column)
        elif kind != "boolean" and is_date(settled(column)):
            column = as_days(settled(column))
            dates.append(column.name)
        else:
            column = column.astype("string").astype("category")
            if kind == "string" and spells_numbers(list(column.cat.categories)):
                notes.append(f"{column.name!r} is stored as text, so its numbers are categories.")
        frame.isetitem(j, column)
    return Raw(frame, notes + date_notes(dates), faults=faults)


def date_notes(names: list[Any]) -> list[str]:
    return [f"Dates, as days since 1970: {list_some(names)}."] if names else []
