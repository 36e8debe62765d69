"""Recognises the ways in which one cell spells a date."""

import re

Fields = dict[str, str]  # the year, the month and so on, as they are written

ORDERS = {
    "dmy": ("day", "month", "year"),
    "mdy": ("month", "day", "year"),
    "ymd": ("year", "month", "day"),
}

_MONTH_NAMES = (
    "january february march april may june july august september october november december"
)
_MONTHS = {
    name[:length]: number
    for number, name in enumerate(_MONTH_NAMES.split(), 1)
    for length in (None, 3, 4)  # september, sep and sept
}
# In hours from UTC. These are the zones of e-mail's dates (RFC 5322), and Central Europe's.
_ZONES = {
    **{"z": 0, "utc": 0, "gmt": 0, "cet": 1, "cest": 2},
    **{"est": -5, "edt": -4, "cst": -6, "cdt": -5, "mst": -7, "mdt": -6, "pst": -8, "pdt": -7},
}
_FIRST_SHORT_YEAR = 1969  # as in POSIX

_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? )?"
_ANY_MONTH = "|".join(_MONTHS)
_NAME = rf"(?P<name>{_ANY_MONTH})\.?"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th|\.)?"
_YEAR = r"(?P<year>\d{4}|\d\d)"
_RECENT_YEAR = r"(?P<year>(?:19|20)\d\d)"
_CLOCK = (
    r"(?P<hour>\d\d?)(?:[:.]?(?P<minute>\d\d)(?:[:.]?(?P<second>\d\d(?:[.,]\d+)?))?)?"
    rf" ?(?P<half>[ap]m)? ?(?P<zone>{'|'.join(_ZONES)})?(?P<offset>(?(minute)[+-]\d\d(?::?\d\d)?))?"
)
_TIME = rf"(?:(?:T|,? +|:| at )(?=\d\d?\b|\d{{4}}){_CLOCK})?"
_SPELLINGS = [
    re.compile(_WEEKDAY + spelling, re.IGNORECASE)
    for spelling in (
        rf"(?P<year>[129]\d{{3}})[-/.年] ?(?P<month>\d\d?)[-/.月] ?(?P<day>\d\d?)[日.]?{_TIME}",
        rf"{_RECENT_YEAR}(?P<month>\d\d)(?P<day>\d\d)(?=T){_TIME}",
        # The three numbers may be in any of the ORDERS.
        rf"(?P<left>\d\d?)[-/.] ?(?P<middle>\d\d?)[-/.] ?(?P<right>[129]\d{{3}}|\d\d){_TIME}",
        rf"{_DAY}[-/ ]?{_NAME}[-/, ]*{_YEAR}{_TIME}",
        rf"{_NAME} +{_DAY} (?=\d\d?:){_CLOCK} (?P<year>\d{{4}})",
        rf"{_NAME}[-/ ]+{_DAY}[-/, ]+{_YEAR}{_TIME}",
        rf"(?P<year>\d{{4}})[-/ ]{_NAME}[-/ ]{_DAY}{_TIME}",
        rf"{_NAME}[-/ ](?P<year>\d{{4}})",
        rf"{_NAME}-(?P<year>\d\d)",
        rf"{_RECENT_YEAR}[-/](?P<month>\d\d)",
        rf"{_RECENT_YEAR}年(?P<month>\d\d?)月",
        rf"(?P<month>\d\d?(?=/)|\d\d)[-/]{_RECENT_YEAR}",
    )
]
# A date in a spelling that may not be read: its start, and then numbers, marks and short words.
LIKE_A_DATE = re.compile(
    rf"{_WEEKDAY}(?:(?:19|20)\d\d[-/.年년] ?[01]?\d[-/.月월] ?[0-3]?\d(?!\d)"
    r"|[0-3]?\d(?:[-/.][0-3]?\d[-/.]|[-/. ]+[^\W\d]{3,9}[-/. ]+)(?:19|20)\d\d(?!\d)"
    rf"|\d\d?[-/ ](?:{_ANY_MONTH})\b|(?:{_ANY_MONTH})[-/ ]+\d)"
    r"(?:[\W\d_]|[^\W\d_]{1,5}+(?![^\W\d_])){0,40}",
    re.IGNORECASE,
)
# Three numbers, such as 3.4.5 or 1.0.12, that can be no date in any order.
VERSION = re.compile(r"\d\d?[-.]\d+[-.]\d|0[-.]\d+[-.]\d+|\d+[-.]0[-.]\d+")


def split_date(cell: str) -> Fields:
    """Split a cell into its year, month and so on. One that is no date has none."""
    for spelling in _SPELLINGS:
        if found := spelling.fullmatch(cell):
            return {field: text for field, text in found.groupdict().items() if text}
    return {}


def has_short_year(fields: Fields) -> bool:
    return len(fields.get("year") or fields.get("right", "")) == 2


def as_iso(fields: Fields, order: str) -> str | None:
    """Write a date as ISO 8601, or return None if its numbers cannot be in that order."""
    if "left" in fields:
        numbers = (fields["left"], fields["middle"], fields["right"])
        fields = fields | dict(zip(ORDERS[order], numbers, strict=True))
    if len(fields.get("year", "")) < 2:
        return None
    year = int(fields["year"])
    if year < 100:
        year = _FIRST_SHORT_YEAR + (year - _FIRST_SHORT_YEAR) % 100
    month = int(fields.get("month") or _MONTHS[fields["name"].casefold()])
    day = int(fields.get("day", 1))
    return f"{year:04}-{month:02}-{day:02}T{_time_as_iso(fields)}"


def _time_as_iso(fields: Fields) -> str:
    hour = int(fields.get("hour", 0))
    if "half" in fields:
        hour = hour % 12 + {"am": 0, "pm": 12}[fields["half"].lower()]
    minute = fields.get("minute", "00")
    second = fields.get("second", "00").replace(",", ".")
    zone = _ZONES[fields.get("zone", "z").casefold()]
    offset = fields.get("offset", f"{zone:+03}:00")
    return f"{hour:02}:{minute}:{second}{offset}"
