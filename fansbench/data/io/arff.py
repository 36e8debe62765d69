"""Weka's ARFF, and KEEL's dialect of it."""

import re
import sys
from collections.abc import Iterator
from decimal import Decimal
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ...column_types import as_days
from ...errors import InputError
from .limits import check_sparse_cells
from .raw import NO_DEFAULT, Raw

# As in Weka, commas are white space and a % begins a comment. Where values may be such as 10%-20%,
# a % within a word does so only before a space and more words.
_QUOTED = r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*\""""
_TOKEN = re.compile(rf"{_QUOTED}|[{{}}]|%.*|[^\s,{{}}%]+")
_TOKEN_WITH_PERCENT = re.compile(rf"{_QUOTED}|[{{}}]|%.*|(?:[^\s,{{}}%]|%(?!\s+[^\s,}}]))+")
_NOT_PLAIN = re.compile(r"""['"{}%]""")
_EMPTY_CELL = re.compile(r"(?:^|(?<=,))\s*(?=,|$)")
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r"}
_MISSING = ("?", "<null>")
_KINDS = {
    **dict.fromkeys(["numeric", "real", "integer"], "number"),
    **{kind: kind for kind in ("string", "date", "relational")},
}
# Java's date patterns, by their letters, as strptime has them.
_DATE_FIELDS = {
    **{"yy": "%y", "MMM": "%b", "MMMM": "%B", "EEEE": "%A", "y": "%Y", "M": "%m", "d": "%d"},
    **{"H": "%H", "h": "%I", "m": "%M", "s": "%S", "S": "%f", "a": "%p", "E": "%a", "D": "%j"},
    **{"Z": "%z", "X": "%z", "z": "%Z"},
}

Lines = Iterator[tuple[int, str]]


class _Attribute(NamedTuple):
    name: str
    kind: str
    details: list[str]  # the nominal values, or what follows the type
    is_integer: bool = False


def recognises(content: bytes) -> bool:
    return bool(re.match(rb"(?i)(?:\s|%[^\n]*\n)*+@(relation|attribute)\s", content))


def read(text: str) -> Raw:
    lines = enumerate(text.split("\n"), 1)
    attributes, inputs, outputs = _header(lines)
    rows, weighted = _rows(lines, attributes)
    cells, names = np.array(list(rows.values()), object), [each.name for each in attributes]
    index, columns, faults = pd.Index(list(rows)), {}, {}
    for j, attribute in enumerate(attributes):
        try:
            columns[j] = _column(pd.Series(cells[:, j], index, object), attribute)
        except InputError as error:
            columns[j], faults[j] = pd.Series(np.nan, index), str(error)
    notes = ["The weights of its rows are ignored."] if weighted else []
    dates = [j for j, attribute in enumerate(attributes) if attribute.kind == "date"]
    features, targets = (_positions(each, names) for each in (inputs, outputs))
    target = None if not targets else targets[0] if len(targets) == 1 else NO_DEFAULT
    unused = [j for j in range(len(names)) if j in targets or (features and j not in features)]
    if target is None and len(unused) == 1:
        target = unused[0]
    frame = pd.DataFrame(columns).set_axis(names, axis=1)
    return Raw(frame, notes, target, unused, dates, faults, declares_features=True)


def _tokens(line: str, token: re.Pattern[str] = _TOKEN_WITH_PERCENT) -> list[str]:
    if not _NOT_PLAIN.search(line):
        return line.replace(",", " ").split()
    tokens = token.findall(line)
    return tokens[:-1] if tokens[-1].startswith("%") else tokens


def _unquoted(token: str) -> str:
    if token[0] not in "'\"" or token[1:][-1:] != token[0]:
        return token

    def escaped(found: re.Match[str]) -> str:
        code = found[1]
        return chr(int(code[1:], 16)) if len(code) > 1 else _ESCAPES.get(code, code)

    return re.sub(r"\\(u[\da-fA-F]{4}|.)", escaped, token[1:-1])


def _header(lines: Lines) -> tuple[list[_Attribute], list[str], list[str]]:
    """The attributes, and KEEL's names of the inputs and of the outputs."""
    attributes, listed, nested = list[_Attribute](), {"@input": list[str](), "@output": []}, 0
    for number, line in lines:
        keyword, *rest = _tokens(line) or [""]
        keyword = keyword.lower()
        if keyword == "@data" and attributes:
            return attributes, listed["@input"], listed["@output"]
        if keyword == "@attribute":
            attribute = _attribute(rest, number)
            attributes += [] if nested else [attribute]
            nested += attribute.kind == "relational"
        elif keyword == "@end":
            nested -= 1
        elif keyword.removesuffix("s") in listed:
            listed[keyword.removesuffix("s")] += map(_unquoted, rest)
        elif attributes and keyword not in ("", "@relation"):
            raise InputError(f"Row {number} is no @attribute, and no @data comes before it.")
    raise InputError("An ARFF file needs lines of @attribute, and then @data.")


def _attribute(tokens: list[str], number: int) -> _Attribute:
    name, kind, *rest = [*tokens, "", ""][: max(2, len(tokens))]
    if kind == "{" and "}" in rest:
        return _Attribute(_unquoted(name), "nominal", rest[: rest.index("}")])
    if (kind := re.split(r"[\[(%]", kind)[0].lower()) not in _KINDS:  # a range may follow
        raise InputError(
            f"The @attribute in row {number} has no known type. A name with spaces needs quotes."
        )
    return _Attribute(_unquoted(name), _KINDS[kind], rest, kind == "integer")


def _positions(listed: list[str], names: list[str]) -> list[int]:
    known = {name.casefold(): j for j, name in enumerate(names)}
    known |= {name: j for j, name in enumerate(names)}
    if strange := [each for each in listed if each not in known and each.casefold() not in known]:
        raise InputError(f"@inputs or @outputs has {strange[0]!r}, which is no attribute.")
    return [known[each if each in known else each.casefold()] for each in listed]


def _rows(lines: Lines, attributes: list[_Attribute]) -> tuple[dict[int, list[str]], bool]:
    """By their numbers, and whether any has a weight."""
    rows, weighted, width = dict[int, list[str]](), False, len(attributes)
    zeros = [{"number": "0", "nominal": [*a.details, "?"][0]}.get(a.kind, "?") for a in attributes]
    has_percent = (a.kind == "string" or "%" in "".join(a.details) for a in attributes)
    token = _TOKEN_WITH_PERCENT if any(has_percent) else _TOKEN
    body = list(lines)
    check_sparse_cells(sum(line.lstrip().startswith("{") for _, line in body), width)
    for number, line in body:
        if not (cells := _tokens(line, token)):
            continue
        if len(cells) > 3 and cells[-3] == "{" and cells[-1] == "}":
            cells, weighted = cells[:-3], True
        if cells[0] == "{":
            cells = _filled_in(cells, zeros, number)
        elif (
            len(cells) < width and len(gappy := _tokens(_EMPTY_CELL.sub("?", line), token)) == width
        ):
            cells = gappy
        if len(cells) != width:
            raise InputError(
                f"Row {number} has {len(cells)} values, for {width} attributes. A value with "
                "spaces or commas needs quotes."
            )
        rows[number] = list(map(sys.intern, cells))  # or images would take 50 bytes a pixel
    if not rows:
        raise InputError("There are no rows of data.")
    return rows, weighted


def _filled_in(sparse: list[str], zeros: list[str], number: int) -> list[str]:
    cells, places, values = zeros.copy(), sparse[1:-1:2], sparse[2:-1:2]
    valid = all(each.isdigit() and int(each) < len(zeros) for each in places)
    if not valid or sparse[-1] != "}" or len(places) != len(values):
        raise InputError(f"Row {number} is no list of attributes' positions and their values.")
    for place, value in zip(places, values, strict=True):
        cells[int(place)] = value
    return cells


def _column(tokens: pd.Series, attribute: _Attribute) -> pd.Series:
    name, kind, details, is_integer = attribute
    if kind == "relational":
        raise InputError(f"The attribute {name!r} is relational.")
    codes, distinct = pd.factorize(tokens.to_numpy())
    declared = set(map(_unquoted, details)) if kind == "nominal" else set()
    cells = [
        None if t in _MISSING and t not in declared - {"?"} else _unquoted(t) for t in distinct
    ]
    values: Any
    if kind == "date":
        pattern = _date_format(details)
        dates = pd.to_datetime(pd.Series(cells), format=pattern, errors="coerce", utc=True)
        values = as_days(dates).to_numpy()
        valid = ~np.isnan(values)
    elif kind == "number":
        numbers = list(map(_number, cells))
        values, valid = np.array(numbers, float), np.array([n is not None for n in numbers])
        whole = is_integer and np.isfinite(values).all() and not (values % 1).any()
        if whole and abs(values).max() < 2**63:  # exactly, as ids may have 18 digits
            values = np.array([int(Decimal(cell or 0)) for cell in cells])
    else:
        values = pd.Categorical(cells)
        valid = np.array([kind == "string" or each in declared for each in cells])
    if (wrong := ~valid & pd.notna(cells)).any():
        code = wrong.argmax()
        what = "not among its declared values" if kind == "nominal" else f"no valid {kind}"
        row = tokens.index[codes == code][0]
        raise InputError(f"{cells[code]!r} in row {row} of column {name!r} is {what}.")
    return pd.Series(values.take(codes), tokens.index)


def _number(cell: str | None) -> float | None:
    try:
        return float(cell or "nan")
    except ValueError:
        return None


def _date_format(details: list[str]) -> str:
    def translated(found: re.Match[str]) -> str:
        if not found[2]:
            return found[1] or "'"
        if field := _DATE_FIELDS.get(found[0]) or _DATE_FIELDS.get(found[2]):
            return field
        raise InputError(f"The date format {details[0]} has {found[0]!r}, which is not read.")

    if not details or details[0] == "{":
        return "ISO8601"
    return re.sub(r"'([^']*)'|([A-Za-z])\2*", translated, _unquoted(details[0]))
