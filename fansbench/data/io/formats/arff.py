"""Reads Weka's ARFF, and KEEL's dialect of it."""

import re
import sys
from collections.abc import Iterator
from decimal import Decimal
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ....column_types import as_days
from ....errors import InputError
from ..limits import check_sparse_cells
from ..raw import NO_CLEAR_TARGET, RawTable, ReadOptions

# As in Weka, commas are white space and a % begins a comment. Where values may be such as 10%-20%,
# a % within a word does so only before a space and more words.
_QUOTED = r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*\""""
_TOKEN = re.compile(rf"{_QUOTED}|[{{}}]|%.*|[^\s,{{}}%]+")
_TOKEN_WITH_PERCENT = re.compile(rf"{_QUOTED}|[{{}}]|%.*|(?:[^\s,{{}}%]|%(?!\s+[^\s,}}]))+")
_SPECIAL_CHARACTER = re.compile(r"""['"{}%]""")
_EMPTY_CELL = re.compile(r"(?:^|(?<=,))\s*(?=,|$)")
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r"}
_NUMBER_TYPES = ("numeric", "real", "integer")
_OTHER_TYPES = ("string", "date", "relational")
# The letters of Java's date patterns, as strptime has them.
_DATE_FIELDS = {
    **{"yy": "%y", "MMM": "%b", "MMMM": "%B", "EEEE": "%A", "y": "%Y", "M": "%m", "d": "%d"},
    **{"H": "%H", "h": "%I", "m": "%M", "s": "%S", "S": "%f", "a": "%p", "E": "%a", "D": "%j"},
    **{"Z": "%z", "X": "%z", "z": "%Z"},
}

_NumberedLines = Iterator[tuple[int, str]]


class _Attribute(NamedTuple):
    name: str
    kind: str  # "number", "nominal", or one of _OTHER_TYPES
    details: list[str]  # the nominal values, or what follows the type
    is_integer: bool = False


class _Header(NamedTuple):
    attributes: list[_Attribute]
    inputs: list[str]  # KEEL's names of the features
    outputs: list[str]  # and of the targets


def recognises(content: bytes) -> bool:
    return bool(re.match(rb"(?i)(?:\s|%[^\n]*\n)*+@(relation|attribute)\s", content))


def read(content: bytes, options: ReadOptions) -> RawTable:
    lines = enumerate(content.decode().split("\n"), 1)
    header = _read_header(lines)
    rows, has_weights = _read_rows(lines, header.attributes)
    tokens = np.array(list(rows.values()), object)
    index = pd.Index(list(rows))
    columns = {}
    errors = {}
    for j, attribute in enumerate(header.attributes):
        try:
            columns[j] = _parse_column(pd.Series(tokens[:, j], index, object), attribute)
        except InputError as error:
            columns[j] = pd.Series(np.nan, index)
            errors[j] = str(error)

    names = [attribute.name for attribute in header.attributes]
    inputs = _positions(header.inputs, names)
    outputs = _positions(header.outputs, names)
    unused = [j for j in range(len(names)) if j in outputs or (inputs and j not in inputs)]
    target = None
    if len(outputs) > 1:
        target = NO_CLEAR_TARGET
    elif outputs:
        target = outputs[0]
    elif len(unused) == 1:
        target = unused[0]
    return RawTable(
        frame=pd.DataFrame(columns).set_axis(names, axis=1),
        notes=["The weights of its rows are ignored."] if has_weights else [],
        target=target,
        unused=unused,
        dates=[j for j, attribute in enumerate(header.attributes) if attribute.kind == "date"],
        errors=errors,
        declares_features=True,
    )


def _tokenise(line: str, pattern: re.Pattern[str] = _TOKEN_WITH_PERCENT) -> list[str]:
    """Split a line into its tokens, without any comment."""
    if not _SPECIAL_CHARACTER.search(line):
        return line.replace(",", " ").split()
    tokens = pattern.findall(line)
    if tokens[-1].startswith("%"):
        tokens.pop()
    return tokens


def _unquote(token: str) -> str:
    is_quoted = len(token) > 1 and token[0] in "'\"" and token[-1] == token[0]
    if not is_quoted:
        return token
    return re.sub(r"\\(u[\da-fA-F]{4}|.)", _unescape, token[1:-1])


def _unescape(escape: re.Match[str]) -> str:
    code = escape[1]
    if len(code) > 1:
        return chr(int(code[1:], 16))
    return _ESCAPES.get(code, code)


def _read_header(lines: _NumberedLines) -> _Header:
    """Consume the lines up to @data."""
    header = _Header([], [], [])
    depth = 0  # within relational attributes
    for number, line in lines:
        keyword, *tokens = _tokenise(line) or [""]
        keyword = keyword.lower()
        if keyword == "@data" and header.attributes:
            return header
        if keyword == "@attribute":
            attribute = _parse_attribute(tokens, number)
            if depth == 0:
                header.attributes.append(attribute)
            if attribute.kind == "relational":
                depth += 1
        elif keyword == "@end":
            depth -= 1
        elif keyword in ("@input", "@inputs"):
            header.inputs.extend(map(_unquote, tokens))
        elif keyword in ("@output", "@outputs"):
            header.outputs.extend(map(_unquote, tokens))
        elif header.attributes and keyword not in ("", "@relation"):
            raise InputError(f"Row {number} is no @attribute, and no @data comes before it.")
    raise InputError("An ARFF file needs lines of @attribute, and then @data.")


def _parse_attribute(tokens: list[str], number: int) -> _Attribute:
    if len(tokens) >= 2:
        name, kind, *details = tokens
        name = _unquote(name)
        if kind == "{" and "}" in details:
            return _Attribute(name, "nominal", details[: details.index("}")])
        kind = re.split(r"[\[(%]", kind)[0].lower()  # a range may follow
        if kind in _NUMBER_TYPES:
            return _Attribute(name, "number", details, is_integer=kind == "integer")
        if kind in _OTHER_TYPES:
            return _Attribute(name, kind, details)
    raise InputError(
        f"The @attribute in row {number} has no known type. A name with spaces needs quotes."
    )


def _positions(wanted: list[str], names: list[str]) -> list[int]:
    """Find attributes by their exact names, or else in any letter case."""
    by_name = {name.casefold(): j for j, name in enumerate(names)}
    by_name |= {name: j for j, name in enumerate(names)}
    positions = []
    for name in wanted:
        position = by_name.get(name, by_name.get(name.casefold()))
        if position is None:
            raise InputError(f"@inputs or @outputs has {name!r}, which is no attribute.")
        positions.append(position)
    return positions


def _read_rows(
    lines: _NumberedLines, attributes: list[_Attribute]
) -> tuple[dict[int, list[str]], bool]:
    """Return the tokens of each row by its number, and whether any row has a weight."""
    width = len(attributes)
    defaults = list(map(_sparse_default, attributes))
    pattern = _TOKEN
    for attribute in attributes:
        if attribute.kind == "string" or "%" in "".join(attribute.details):
            pattern = _TOKEN_WITH_PERCENT
    body = list(lines)
    check_sparse_cells(sum(line.lstrip().startswith("{") for _, line in body), width)
    rows = {}
    has_weights = False
    for number, line in body:
        tokens = _tokenise(line, pattern)
        if not tokens:
            continue
        if len(tokens) > 3 and tokens[-3] == "{" and tokens[-1] == "}":
            has_weights = True
            tokens = tokens[:-3]
        if tokens[0] == "{":
            tokens = _expand_sparse_row(tokens, defaults, number)
        elif len(tokens) < width:
            with_empty_cells = _tokenise(_EMPTY_CELL.sub("?", line), pattern)
            if len(with_empty_cells) == width:
                tokens = with_empty_cells
        if len(tokens) != width:
            raise InputError(
                f"Row {number} has {len(tokens)} values, for {width} attributes. A value with "
                "spaces or commas needs quotes."
            )
        rows[number] = list(map(sys.intern, tokens))  # or images would take 50 bytes a pixel
    if not rows:
        raise InputError("There are no rows of data.")
    return rows, has_weights


def _sparse_default(attribute: _Attribute) -> str:
    """Return the value that a sparse row means where it leaves the attribute out."""
    if attribute.kind == "number":
        return "0"
    if attribute.kind == "nominal" and attribute.details:
        return attribute.details[0]
    return "?"


def _expand_sparse_row(tokens: list[str], defaults: list[str], number: int) -> list[str]:
    positions = tokens[1:-1:2]
    values = tokens[2:-1:2]
    in_range = all(position.isdigit() and int(position) < len(defaults) for position in positions)
    if not in_range or tokens[-1] != "}" or len(positions) != len(values):
        raise InputError(f"Row {number} is no list of attributes' positions and their values.")
    row = defaults.copy()
    for position, value in zip(positions, values, strict=True):
        row[int(position)] = value
    return row


def _parse_column(tokens: pd.Series, attribute: _Attribute) -> pd.Series:
    """Convert a column to its declared type. Each distinct token is parsed once."""
    name, kind, details, is_integer = attribute
    if kind == "relational":
        raise InputError(f"The attribute {name!r} is relational.")
    declared = set(map(_unquote, details)) if kind == "nominal" else set()
    missing = {"?"} if "<null>" in declared else {"?", "<null>"}
    codes, distinct = pd.factorize(tokens.to_numpy())
    cells = [None if token in missing else _unquote(token) for token in distinct]
    values: Any
    if kind == "date":
        pattern = _date_format(details)
        dates = pd.to_datetime(pd.Series(cells), format=pattern, errors="coerce", utc=True)
        values = as_days(dates).to_numpy()
        is_valid = ~np.isnan(values)
    elif kind == "number":
        numbers = list(map(_parse_number, cells))
        values = np.array(numbers, float)
        is_valid = np.array([number is not None for number in numbers])
        are_whole = is_integer and np.isfinite(values).all() and not (values % 1).any()
        if are_whole and abs(values).max() < 2**63:  # parse them exactly, as ids may have 18 digits
            values = np.array([int(Decimal(cell or 0)) for cell in cells])
    else:
        values = pd.Categorical(cells)
        is_valid = np.array([kind == "string" or cell in declared for cell in cells])
    is_wrong = ~is_valid & pd.notna(cells)
    if is_wrong.any():
        code = is_wrong.argmax()
        row = tokens.index[codes == code][0]
        problem = "not among its declared values" if kind == "nominal" else f"no valid {kind}"
        raise InputError(f"{cells[code]!r} in row {row} of column {name!r} is {problem}.")
    return pd.Series(values.take(codes), tokens.index)


def _parse_number(cell: str | None) -> float | None:
    try:
        return float(cell or "nan")
    except ValueError:
        return None


def _date_format(details: list[str]) -> str:
    """Translate a date attribute's pattern from Java's notation to that of strptime."""
    if not details or details[0] == "{":
        return "ISO8601"

    def translate(part: re.Match[str]) -> str:
        if not part["letter"]:
            return part["literal"] or "'"
        field = _DATE_FIELDS.get(part[0]) or _DATE_FIELDS.get(part["letter"])
        if field is None:
            raise InputError(f"The date format {details[0]} has {part[0]!r}, which is not read.")
        return field

    parts = r"'(?P<literal>[^']*)'|(?P<letter>[A-Za-z])(?P=letter)*"
    return re.sub(parts, translate, _unquote(details[0]))
