"""Reads columns of dates that are written as text.

pandas' own inference takes one format from the first cell, or swaps day and month row by row.
So each cell is written again as ISO 8601, in the one order that fits its whole column.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ....column_types import as_days
from ....errors import InputError
from .cells import SAMPLE_ROWS, DistinctCells
from .date_spellings import LIKE_A_DATE, ORDERS, VERSION, Fields, as_iso, has_short_year, split_date

_LONGEST_SPAN_OF_SHORT_YEARS = 80 * 365
_LENGTHS_OF_MONTHS = range(28, 32)
_MANY_DATES = 10
_WAY_OUT = "or name the column in --text or --drop"


class ParsedDates(NamedTuple):
    days: NDArray[np.float64]  # since 1970
    orders: Sequence[str]  # those that give these days
    note: str | None  # how a year of two digits was read


class _DateColumn:
    """A column's cells as dates, in each order of day, month and year."""

    def __init__(self, column: pd.Series) -> None:
        self.cells = DistinctCells(column)
        self._texts = self.cells.present()
        self._fields = {code: split_date(text) for code, text in self._texts.items()}
        self.has_short_years = any(map(has_short_year, self._fields.values()))
        if any("left" in fields for fields in self._fields.values()):
            self._days = {order: _days(self._fields, order) for order in ORDERS}
        else:
            self._days = dict.fromkeys(ORDERS, _days(self._fields, "ymd"))

    def holds_dates(self) -> bool:
        if any(map(VERSION.fullmatch, self._texts.values())):  # then 3.4.10 is a version too
            return False
        valid = pd.DataFrame(self._days).dropna(how="all")
        return self.cells.count(valid.index) * 2 > self.cells.count(self._texts)

    def check_no_unread_dates(self) -> None:
        """Refuse many dates in an unknown spelling, which would be as many categories."""
        unread = [code for code, text in self._texts.items() if LIKE_A_DATE.fullmatch(text)]
        if len(unread) > max(_MANY_DATES, len(self._texts) / 2):
            raise InputError(
                f"{self.cells.where(unread[0])} looks like a date, but has no year or an "
                f"unknown spelling. Write it as 2024-01-31 or 2024-01-31 13:45, {_WAY_OUT}."
            )

    def best_orders(self, orders: Collection[str] = ORDERS) -> list[str]:
        """Return those of `orders` that make the most cells dates."""
        most = max(self._days[order].count() for order in orders)
        return [order for order in orders if self._days[order].count() == most]

    def read(self, orders: Sequence[str], why: str = "most of the column is dates") -> ParsedDates:
        """Read the column, if all of `orders` give the same days."""
        days = self._days[orders[0]]
        if days.hasnans:
            order = f" with the {ORDERS[orders[0]][0]} first" if len(orders) == 1 else ""
            raise InputError(
                f"{self.cells.where(days.isna().idxmax())} is no date{order}, though "
                f"{why}. Correct or empty the cell, {_WAY_OUT}."
            )
        for order in orders[1:]:
            if not days.equals(self._days[order]):
                raise self._undecided(days.ne(self._days[order]).idxmax(), orders)
        short = [code for code, fields in self._fields.items() if has_short_year(fields)]
        note = None
        if short:
            self._check_short_years(days)
            note = f"Took {self.cells.where(short[0])} for {_as_text(days[short[0]])}."
        return ParsedDates(self.cells.as_numbers(days.to_dict()), orders, note)

    def _undecided(self, code: int, orders: Sequence[str]) -> InputError:
        parts = "day, month and year apart" if "ymd" in orders else "day from month"
        choices = [f"{order} for {_as_text(self._days[order][code])}" for order in orders]
        return InputError(
            f"Nothing tells {parts} in {self.cells.where(code)}. Give --date-order (date_order= "
            f"in Python and TOML) as {' or '.join(choices)}, {_WAY_OUT}."
        )

    def _check_short_years(self, days: pd.Series) -> None:
        last = self.cells.where(days.idxmax())
        advice = f"Write the years with four digits, {_WAY_OUT}."
        if days.max() - days.min() > _LONGEST_SPAN_OF_SHORT_YEARS:
            raise InputError(f"Nothing tells the century of {last}. {advice}")
        if all(fields.keys() == {"name", "year"} for fields in self._fields.values()):
            largest = max(int(fields["year"]) for fields in self._fields.values())
            if largest in _LENGTHS_OF_MONTHS:
                raise InputError(f"Nothing tells whether {last} has a day or a year. {advice}")


def find_dates(
    frame: pd.DataFrame, names: Collection[str], order: str | None
) -> dict[str, ParsedDates]:
    """Read those of the named columns that are mostly dates, by name.

    The order of day, month and year is the first of those in `order` that fits, or else the one
    that the column shows, or else the one that the file's columns of that spelling agree on.
    """
    columns = {}
    for name, dtype in frame.dtypes.items():
        if name not in names or dtype.kind != "O" or not _may_hold_dates(frame[name]):
            continue
        column = _DateColumn(frame[name])
        if column.holds_dates():
            columns[name] = column
        else:
            column.check_no_unread_dates()
    if order:
        given = order.split(",")
        return {name: dates.read(dates.best_orders(given)[:1]) for name, dates in columns.items()}
    return {
        name: dates.read(_agreed_orders(dates, columns.values())) for name, dates in columns.items()
    }


def _agreed_orders(column: _DateColumn, columns: Iterable[_DateColumn]) -> list[str]:
    """Narrow a column's orders by the other columns. 01/04/1980 says nothing about 23-05-01."""
    agreed = column.best_orders()
    for other in columns:
        if other.has_short_years == column.has_short_years:
            agreed = [order for order in agreed if order in other.best_orders()]
    return agreed or column.best_orders()


def read_dates_like(column: pd.Series, trained_orders: Collection[str]) -> ParsedDates:
    """Read further rows in the order of day, month and year that the training data has."""
    dates = _DateColumn(column)
    return dates.read(dates.best_orders(trained_orders), "the training data has dates there")


def holds_dates(column: pd.Series) -> bool:
    """Tell whether a column of text is mostly dates, in any order."""
    return (
        column.dtype.kind == "O" and _may_hold_dates(column) and _DateColumn(column).holds_dates()
    )


def _may_hold_dates(column: pd.Series) -> bool:
    """Spare most columns of text a look at every cell."""
    sample = DistinctCells(pd.Series(column.unique()[:SAMPLE_ROWS]))
    return any(split_date(text) or LIKE_A_DATE.fullmatch(text) for text in sample.texts)


def _days(fields: Mapping[int, Fields], order: str) -> pd.Series:
    """Compute the days since 1970 by code, and NaN for what is no date."""
    cells = pd.Series({code: as_iso(found, order) for code, found in fields.items()}, dtype=object)
    return as_days(pd.to_datetime(cells, format="ISO8601", errors="coerce", utc=True))


def _as_text(days: float) -> str:
    return "no date" if np.isnan(days) else str(np.datetime64(int(days // 1), "D"))
