"""Reads a cell as a number: its decimal mark, its thousands, and its currency or per cent."""

import re
import unicodedata

import pandas as pd

# Typographers' and East Asian forms of ASCII. Superscripts are not among them: 10² is not 102.
_PLAIN_FORMS = {
    **{code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)},
    **str.maketrans("\u00a0\u2007\u2009\u202f\u3000\u2212\uffe1\uffe5", "     -£¥"),
}
_LIKE_A_NUMBER = re.compile(r"[+-]?[.,]?\d[\d.,'\u2019 ]*(e[+-]?\d+)?|[+-]?inf(inity)?", re.I)
_DATE_OR_VERSION = re.compile(r"(?!\d{1,3}(\.\d{3})+$)\d+(\.\d+){2,}")

_CURRENCY = (
    r"[A-Z]{0,2}\$|[¢£¥\u20a0-\u20c0฿元円]|kr\.?|zł|Kč|Rs\.?|Rp\.?|S?Fr\."
    r"|USD|EUR|GBP|JPY|CNY|RMB|CHF|CAD|AUD|NZD|INR|BRL|MXN|RUB|SEK|NOK|DKK|PLN|CZK|KRW|ZAR"
    r"|HKD|SGD|TWD|THB|IDR|MYR|VND|TRY|AED|ILS|HUF|RON|UAH|NGN|KES|EGP|PKR|CLP|ARS"
    r"|[\u0408\u0402]"  # the bytes of £ and € in Windows-1252, read as Windows-1251
)
_UNIT_FIRST = re.compile(rf"(?P<sign>[+-]?)(?P<unit>{_CURRENCY}|%) *(?P<digits>.+)")
_UNIT_LAST = re.compile(rf"(?P<sign>)(?P<digits>.+?) *(?P<unit>{_CURRENCY}|%)")
_ZERO = re.compile(rf"({_CURRENCY}) *-|- *({_CURRENCY})")  # as accountants write it
_DEBIT = re.compile(r"([^\d(]*)\((.+)\)")  # likewise: ($5), or $ (5)
_CURRENCIES_WITH_POINT = ("$", "US$", "USD", "£", "GBP", "¥", "₹")


def _number_pattern(decimal: str, thousands: str) -> re.Pattern[str]:
    grouped = rf"[1-9]\d{{0,2}}(?:[{thousands}]\d{{3}})+"
    lakhs = rf"[1-9]\d?(?:[{thousands[0]}]\d\d)+[{thousands[0]}]\d{{3}}"
    digits = rf"(?:\d+|{grouped}|{lakhs})(?:[{decimal}]\d*)?|[{decimal}]\d+"
    return re.compile(rf"[+-]?(?:{digits})(?:[eE][+-]?\d+)?")


_THOUSANDS = {".": ",'\u2019 ", ",": ".'\u2019 "}
_VALID = {mark: _number_pattern(mark, thousands) for mark, thousands in _THOUSANDS.items()}
_TO_PYTHON = {mark: str.maketrans(mark, ".", thousands) for mark, thousands in _THOUSANDS.items()}


def tidy(cell: str) -> str:
    """Replace no-break spaces, full-width characters and split accents."""
    if cell.isascii():
        return cell
    return unicodedata.normalize("NFC", cell).translate(_PLAIN_FORMS)


def split_unit(cell: str) -> tuple[str, str]:
    """Split "-$5" into "-5" and "$". The unit is a currency, "%", or empty."""
    if _LIKE_A_NUMBER.fullmatch(cell):
        return cell, ""
    if zero := _ZERO.fullmatch(cell):
        return "0", zero[1] or zero[2]
    debit = _DEBIT.fullmatch(cell)
    amount = debit[1] + debit[2] if debit else cell
    found = _UNIT_FIRST.fullmatch(amount) or _UNIT_LAST.fullmatch(amount)
    if not found or not _LIKE_A_NUMBER.fullmatch(found["digits"]):
        return cell, ""
    sign = "-" if debit else found["sign"]
    return sign + found["digits"], found["unit"]


def unit_of(cell: str) -> str:
    _, unit = split_unit(cell)
    return unit


def is_number(cell: str) -> bool:
    """Tell whether a cell is meant as a number, with either decimal mark."""
    digits, _ = split_unit(tidy(cell))
    return bool(_LIKE_A_NUMBER.fullmatch(digits)) and not _DATE_OR_VERSION.fullmatch(digits)


def spells_numbers(categories: list[str]) -> bool:
    """Tell whether a column has many categories, nearly all of which are numbers."""
    sample = [category.strip() for category in categories[:1000]]
    return len(sample) >= 10 and sum(map(is_number, sample)) > 0.8 * len(sample)


def to_number(cell: str, decimal: str) -> float | None:
    """Read a tidy cell, or return None if it is no finite number. 12% is 0.12, as in a workbook."""
    digits, unit = split_unit(cell)
    if not _VALID[decimal].fullmatch(digits):
        return None
    plain = digits.translate(_TO_PYTHON[decimal])
    if unit != "%":
        return float(plain)
    mantissa, _, exponent = plain.lower().partition("e")
    return float(f"{mantissa}e{int(exponent or 0) - 2}")  # dividing would round twice


def shown_mark(cell: str) -> str | None:
    """Find the decimal mark that a tidy cell must have, if it is a number with just one of them."""
    digits, _ = split_unit(cell)
    marks = [mark for mark, valid in _VALID.items() if valid.fullmatch(digits)]
    return marks[0] if len(marks) == 1 else None


def reads_with_point(cell: str) -> bool:
    """Tell whether custom gives a cell the decimal point, where no cell shows the mark."""
    digits, unit = split_unit(cell)
    if unit in ("", "%"):
        return "," not in digits
    if unit in _CURRENCIES_WITH_POINT:
        return True
    # €1,250 is English, but 1,250 € and 1.250 € are each a price of fuel or a salary.
    return "." not in digits and ("," not in digits or not cell.endswith(unit))


def has_fractions(column: pd.Series) -> bool:
    """Tell whether a column of numbers or of text has a number that is not whole."""
    if column.dtype.kind in "iuf":
        return bool((column % 1 > 0).any())
    cells = (str(cell).strip() for cell in column.dropna().unique())
    return any(re.search(r"[.,]\d*[1-9]", cell) and is_number(cell) for cell in cells)
