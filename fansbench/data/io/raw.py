"""Defines what every format's reader is given, and what it returns."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import pandas as pd

FIRST_ROW = -1  # as a header: the table's first row, below any title
NO_CLEAR_TARGET = -1  # as a target: the file should name one, but names none or several


class ReadOptions(NamedTuple):
    """The options of a `DataFile` that concern its format."""

    sep: str | None = None
    decimal: str | None = None
    header: int | None = None  # a row number, 0 for none, or FIRST_ROW
    encoding: str | None = None
    file_format: str | None = None
    sheet: str | None = None


class RawTable(NamedTuple):
    """A file's columns, before any has a role. The other fields give columns by position.

    The frame's index numbers the rows for messages. A column is numbers, or categories that the
    file declares, or objects whose type is still to be found.
    """

    frame: pd.DataFrame
    notes: list[str]
    target: int | None = None  # if the file says which
    unused: Sequence[int] = ()  # the file says that these are not features
    dates: Sequence[int] = ()  # declared as dates, and already in days since 1970
    errors: Mapping[int, str] = {}  # why a column cannot be read, and must be dropped
    declares_features: bool = False  # so none of them is taken for an id
    has_header: bool = True
    read_as_text: Callable[[list[int]], pd.DataFrame] | None = None  # the text behind numbers
    decimal: str | None = None  # the mark with which numbers were parsed
    guessed_encoding: str | None = None
    first_index: int | None = None  # of a libsvm file's features
    name: str | None = None  # of a data set that has no file name
