"""Holds what the training data fixed about each column, so that further rows mean the same.

A final model's pickle holds these classes. So a field keeps its name, and a new one needs a plain
default.
"""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any

import pandas as pd

from ..column_types import infer_type, is_date
from ..errors import InputError

# The kinds of column, in the words of messages.
NUMBERS = "numbers"
TEXT = "text"
DATES = "dates"
DURATIONS = "durations"


@dataclass(frozen=True)
class TrainedColumn:
    name: str
    kind: str
    _: KW_ONLY
    categories: Sequence[str] = ()
    has_missing: bool = False
    has_infinite: bool = False
    dtype: str | None = None  # in the user's data frame
    # Of a file's column.
    as_written: bool = False  # every cell is a category, even NA
    spellings: dict[str, str] = field(default_factory=dict)  # of a few categories, by lower case
    unit: str | None = None  # "" for plain numbers; None if it has no number but 0
    orders: Sequence[str] = ()  # of day, month and year, which its dates allow
    has_thousands: bool = False  # its numbers are whole, and some may be written as 1.300


@dataclass(frozen=True)
class Schema:
    origin: Any  # as in Table
    columns: list[TrainedColumn]  # the features
    _: KW_ONLY
    layouts: Sequence[list[str]] = ()  # the columns that rows without names may have
    labels: Sequence[Any] = ()  # of a data frame's columns, which need not be text
    keeps_original: bool = False  # the table had one
    # Of a file.
    read_options: dict[str, Any] = field(default_factory=dict)
    has_plain_cells: bool = False  # its format declares no types, so pandas guesses them
    guessed_encoding: str | None = None
    first_index: int | None = None  # of a libsvm file's features

    @property
    def decimal(self) -> str:
        return str(self.read_options.get("decimal", "."))


def kind_of(cells: pd.Series) -> str:
    cells = infer_type(cells)
    if is_date(cells):
        return DURATIONS if cells.dtype.kind == "m" else DATES
    return NUMBERS if cells.dtype.kind in "iufb" else TEXT


def wrong_kind(column: TrainedColumn, kind: str) -> InputError:
    return InputError(
        f"The column {column.name!r} holds {column.kind} in the training data, but {kind} here."
    )
