"""What every format's reader is given, and what it gives."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import pandas as pd

NO_DEFAULT = -1  # for a target, where a file names none or several


class Options(NamedTuple):
    sep: str | None = None
    decimal: str | None = None
    header: int | None = None  # a row number, 0 for none, or -1 for the table's first row
    encoding: str | None = None
    file_format: str | None = None
    sheet: str | None = None


class Raw(NamedTuple):
    """A file's columns, before any has a role. The other fields give columns by position.

    The frame's index numbers the rows for messages. A column is numbers, or categories that the
    file declares, or objects whose type is still to be found.
    """

    frame: pd.DataFrame
    notes: list[str]
    target: int | None = None  # where the file says which
    unused: Sequence[int] = ()  # no features, by the file's own account
    dates: Sequence[int] = ()  # that the file declares; they are days since 1970 already
    faults: Mapping[int, str] = {}  # why a column must be dropped
    declares_features: bool = False  # so none of them is taken for an id
    has_header: bool = True
    as_written: Callable[[list[int]], pd.DataFrame] | None = None  # the text behind numbers
    decimal: str | None = None  # the mark, where numbers were found to have commas
    guessed_encoding: str | None = None
    first_index: int | None = None  # of a libsvm file's features
    name: str | None = None  # where it has no file name
