"""Tables whose columns come with their types, as from Parquet or OpenML."""

from pathlib import Path
from typing import Any

import pandas as pd
from pandas.api import types

from ...errors import InputError
from ...kinds import as_days, is_date, settled
from ...labels import list_some
from ..classes import TARGET_NAMES, why_no_target
from .columns import spells_numbers
from .raw import NO_DEFAULT, Raw


def read_parquet(source: Any) -> Raw:
    stored = pd.read_parquet(source)
    return believed(stored.reset_index(drop=not any(stored.index.names)))


def read_parquet_folder(path: Path) -> Raw:
    from pyarrow.dataset import dataset

    parts = list(dataset(path, format="parquet").get_fragments())
    stored = [set(each.physical_schema.names) for each in parts]
    if uneven := sorted(set().union(*stored) - set.intersection(*stored)):
        raise InputError(f"Only some of its parts have the column {uneven[0]!r}.")
    raw = read_parquet(path)
    # The columns that it is partitioned by come last, wherever they stood.
    last = raw.frame[[name for name in raw.frame if name in stored[0]][-1]]
    if last.name == raw.frame.columns[-1] or why_no_target(last):
        return raw
    named = [j for j, name in enumerate(raw.frame) if name.casefold() in TARGET_NAMES]
    return raw._replace(target=named[0] if len(named) == 1 else NO_DEFAULT)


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
