"""Reads dates that are written as text.

pandas' own inference takes one format from the first cell, or swaps day and month row by row.
So each cell is written again as ISO 8601, in the one order that fits its whole column.
"""

import re
from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ...errors import InputError
from ...kinds import as_days
from .cells import Cells

_MONTH_NAMES = (
    "january february march april may june july august september october november december"
)
_MONTHS = {
    spelling: number
    for number, name in enumerate(_MONTH_NAMES.split(), 1)
    for spelling in (name, name[:3], name[:4])
}
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? )?"
_NAME = rf"(?P<name>{'|'.join(_MONTHS)})\.?"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th|\.)?"
_YEAR = r"(?P<year>\d{4}|\d\d)"
_TIME = (
    r"(?:(?:T|,? +|:)(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d(?:[.,]\d+)?))?"
    r" ?(?P<half>[ap]m)? ?(?:Z|UTC|GMT)?(?P<offset>[+-]\d\d(?::?\d\d)?)?)?"
)
# `left` and `right` are a day and a month, in either order.
_SPELLINGS = [
    re.compile(_WEEKDAY + date + _TIME, re.IGNORECASE)
    for date in (
        r"(?P<year>[129]\d{3})[-/.年] ?(?P<month>\d\d?)[-/.月] ?(?P<day>\d\d?)[日.]?",
        r"(?P<left>\d\d?)[-/.] ?(?P<right>\d\d?)[-/.] ?(?P<year>[129]\d{3})",
        r"(?P<left>\d\d?)/(?P<right>\d\d?)/(?P<year>\d\d)",
        r"(?P<left>\d\d)[-.](?P<right>\d\d)[-.](?P<year>\d\d)",  # but 3.4.10 is a version
        rf"{_DAY}[-/ ]?{_NAME}[-/, ]*{_YEAR}",
        rf"{_NAME}[-/ ]+{_DAY}[-/, ]+{_YEAR}",
        rf"(?P<year>\d{{4}})[-/ ]{_NAME}[-/ ]{_DAY}",
        rf"{_NAME}[-/ ](?P<year>\d{{4}})",
        r"(?P<year>(?:19|20)\d\d)[-/](?P<month>\d\d)",
        r"(?P<month>\d\d?)/(?P<year>(?:19|20)\d\d)",
    )
]
_FIRST_SHORT_YEAR = 1969  # as in POSIX
_LONGEST_SPAN_OF_SHORT_YEARS = 80 * 365
_SAMPLE = 200
_WAY_OUT = "or name the column in --text or --drop"

Fields = dict[str, str]


class Dates(NamedTuple):
    days: NDArray[np.float64]  # since 1970
    day_first: bool | None  # None where the order was never needed


class _Column:
    """A column's cells as dates, in each order of day and month."""

    def __init__(self, cells: Cells) -> None:
        self.cells = cells
        fields = {code: _fields(text) for code, text in cells.present().items()}
        self._has_short_years = any(len(found.get("year", "")) == 2 for found in fields.values())
        self._days = {True: _days(fields, day_first=True)}
        self._days[False] = self._days[True]
        if any("left" in found for found in fields.values()):
            self._days[False] = _days(fields, day_first=False)

    def holds_dates(self) -> bool:
        valid = self._days[True].fillna(self._days[False]).dropna()
        return self.cells.count(valid.index) * 2 > self.cells.count(self._days[True].index)

    def shown_order(self) -> bool | None:
        """Tell whether the day comes first, if only one order makes some cells dates."""
        only_day_first = self._days[True].count() - self._days[False].count()
        return bool(only_day_first > 0) if only_day_first else None

    def read(self, day_first: bool | None) -> Dates:
        days = self._days[bool(day_first)]
        if days.hasnans:
            order = {True: " with the day first", False: " with the month first", None: ""}
            raise InputError(
                f"{self.cells.where(days.isna().idxmax())} is no date{order[day_first]}, though "
                f"most of the column is dates. Correct or empty the cell, {_WAY_OUT}."
            )
        if day_first is None and not days.equals(self._days[True]):
            code = days.ne(self._days[True]).idxmax()
            raise InputError(
                f"Nothing tells day from month in {self.cells.where(code)}. "
                "Give --day-first or --month-first (day_first= in Python and TOML)."
            )
        if self._has_short_years and days.max() - days.min() > _LONGEST_SPAN_OF_SHORT_YEARS:
            raise InputError(
                f"Nothing tells the century of {self.cells.where(days.idxmax())}. Write the years "
                f"with four digits, {_WAY_OUT}."
            )
        return Dates(self.cells.as_numbers(days.to_dict()), day_first)


def find_dates(
    frame: pd.DataFrame, names: Collection[str], day_first: bool | None
) -> dict[str, Dates]:
    """Read those of the named columns that are mostly dates, by name.

    The order of day and month is the one given, or else the one that the column shows, or else the
    one that the file's other columns agree on.
    """
    texts = [name for name, dtype in frame.dtypes.items() if name in names and _is_text(dtype)]
    candidates = (_Column(Cells(frame[name])) for name in texts if _may_hold_dates(frame[name]))
    dated = [column for column in candidates if column.holds_dates()]
    shown = {column.shown_order() for column in dated} - {None}
    agreed = shown.pop() if len(shown) == 1 else None
    found = {}
    for column in dated:
        known = [order for order in (day_first, column.shown_order(), agreed) if order is not None]
        found[str(column.cells.name)] = column.read(known[0] if known else None)
    return found


def read_like(frame: pd.DataFrame, trained: Mapping[str, Dates]) -> dict[str, Dates]:
    """Read the columns of a test file that are dates in its training file, in the same order."""
    found = {}
    for name, dates in trained.items():
        column = _Column(Cells(frame[name]))
        order = column.shown_order() if dates.day_first is None else dates.day_first
        found[name] = column.read(order)
    return found


def _is_text(dtype: Any) -> bool:
    return dtype.kind == "O" and not isinstance(dtype, pd.CategoricalDtype)


def _may_hold_dates(column: pd.Series) -> bool:
    """Spare most columns of text a look at every cell."""
    some = Cells(pd.Series(column.unique()[:_SAMPLE]))
    return any(map(_fields, some.texts))


def _fields(cell: str) -> Fields:
    """Split a cell into its year, month and so on. One that is no date has none."""
    for spelling in _SPELLINGS:
        if found := spelling.fullmatch(cell):
            return {field: text for field, text in found.groupdict().items() if text}
    return {}


def _days(fields: Mapping[int, Fields], day_first: bool) -> pd.Series:
    """Give the days since 1970 by code, and NaN for what is no date."""
    texts = {code: _as_iso(found, day_first) for code, found in fields.items()}
    cells = pd.Series(texts, dtype=object)
    return as_days(pd.to_datetime(cells, format="ISO8601", errors="coerce", utc=True))


def _as_iso(fields: Fields, day_first: bool) -> str | None:
    if not fields:
        return None
    year = int(fields["year"])
    if year < 100:
        year = _FIRST_SHORT_YEAR + (year - _FIRST_SHORT_YEAR) % 100
    if "left" in fields:
        day = fields["left" if day_first else "right"]
        month = int(fields["right" if day_first else "left"])
    else:
        day = fields.get("day", "1")
        month = int(fields.get("month") or _MONTHS[fields["name"].casefold()])
    hour = int(fields.get("hour", 0))
    if "half" in fields:
        hour = hour % 12 + {"am": 0, "pm": 12}[fields["half"].lower()]
    second = fields.get("second", "00").replace(",", ".")
    time = f"{hour:02}:{fields.get('minute', '00')}:{second}{fields.get('offset', 'Z')}"
    return f"{year:04}-{month:02}-{int(day):02}T{time}"
