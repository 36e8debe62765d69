"""Refuses to train on earlier rows and test on later ones, where the rows are not in time order."""

import contextlib
from collections.abc import Iterator

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..column_types import as_days, as_pandas, ascends, infer_type, is_date
from ..errors import InputError
from ..labels import list_some
from .table import Table


def check_time_order(table: Table, splitter: str) -> None:
    """Refuse a table that has dates, and is sorted by none. Without dates, only the user knows."""
    in_order = dict(table.dropped_dates or {})
    in_order |= {name: ascends(days) for name, days in _date_columns(table)}
    if in_order and not any(in_order.values()):
        raise InputError(
            f"{splitter} takes the rows to be in time order, but they are sorted by none of their "
            f"dates: {list_some(list(in_order))}. Sort them from the earliest to the latest."
        )


def _date_columns(table: Table) -> Iterator[tuple[str, NDArray[np.float64]]]:
    """Yield the name and the days of each column of dates."""
    frame = as_pandas(table.original) if table.origin == "frame" else None
    for j in table.dates:
        is_duration = frame is not None and infer_type(frame.iloc[:, j]).dtype.kind == "m"
        if not is_duration:
            yield table.names[j], table.values[:, j]
    if not isinstance(frame, pd.DataFrame):
        return
    index = frame.index.to_series()
    if is_date(index):
        yield "the index", as_days(index).to_numpy()
    for j, categories in table.categories.items():
        # pandas.read_csv leaves dates as text.
        if all(text[4:5] == "-" for text in categories):
            with contextlib.suppress(ValueError):
                dates = pd.to_datetime(frame.iloc[:, j].astype(object), format="ISO8601", utc=True)
                yield table.names[j], as_days(dates).to_numpy()
