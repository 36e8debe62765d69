"""The cells of a workbook's sheets. Empty ones take no room, however far apart the others lie."""

import datetime
import io
import zipfile
from collections.abc import Iterator
from typing import Any, NamedTuple
from xml.etree import ElementTree

import python_calamine

from ...errors import InputError
from .unpacking import check_archive

NEVER_COMPUTED = "a formula without its value"
_ODS_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_MAX_UNSTORED_ODS_CELLS = 10_000_000

Place = tuple[int, int]  # the row from 1, and the column from 0


class Sheet(NamedTuple):
    values: dict[Place, Any]  # numbers or text
    errors: dict[Place, str]


def read_sheets(content: bytes) -> dict[str, Sheet]:
    """Read an .xlsx, .ods or .xls workbook. Which one it is goes by the content."""
    if not content.startswith(b"PK"):
        return _with_calamine(content)
    check_archive(content)
    archive = zipfile.ZipFile(io.BytesIO(content))
    if "content.xml" not in archive.namelist():
        return _with_openpyxl(content)
    _check_ods_extent(archive)
    return _with_calamine(content)


def _plain(value: Any) -> Any:
    """Make a cell a number or text. A date becomes ISO 8601, and a duration its days."""
    if isinstance(value, datetime.timedelta):
        value /= datetime.timedelta(days=1)
    if type(value) in (int, float):
        return int(value) if value % 1 == 0 else value
    return str(value).strip()


def _with_calamine(content: bytes) -> dict[str, Sheet]:
    """Read .xls or .ods. calamine gives a cell with an error as an empty one."""
    book = python_calamine.load_workbook(io.BytesIO(content))
    sheets = {}
    for name in book.sheet_names:
        values = {}
        for number, row in enumerate(book.get_sheet_by_name(name).to_python(False), 1):
            filled = ((j, _plain(value)) for j, value in enumerate(row) if value != "")
            values.update({(number, j): value for j, value in filled if value != ""})
        sheets[name] = Sheet(values, {})
    return sheets


def _check_ods_extent(archive: zipfile.ZipFile) -> None:
    """Refuse sheets that are far larger than what they store.

    calamine fills the whole rectangle, and ends the process if memory runs out.
    """
    unstored = 0
    rows: list[tuple[int, int]] = []  # how often each is repeated, and where its last value lies
    for _, element in ElementTree.iterparse(archive.open("content.xml")):
        if element.tag == f"{_ODS_TABLE}table-row":
            repeats = int(element.get(f"{_ODS_TABLE}number-rows-repeated", 1))
            rows.append((repeats, _ods_row_width(element)))
            unstored -= len(element)
            element.clear()
        elif element.tag == f"{_ODS_TABLE}table":
            while rows and not rows[-1][1]:
                rows.pop()
            height = sum(repeats for repeats, _ in rows)
            width = max((width for _, width in rows), default=0)
            unstored += height * width
            rows.clear()
            if unstored > _MAX_UNSTORED_ODS_CELLS:
                raise InputError(
                    f"A sheet reaches to row {height:,} and column {width:,}, which passes the "
                    f"limit of {_MAX_UNSTORED_ODS_CELLS:,} empty or repeated cells. Delete the "
                    "cells that lie far from the table, or save it as .xlsx."
                )


def _ods_row_width(row: ElementTree.Element) -> int:
    width = 0
    column = 0
    for cell in row:
        column += int(cell.get(f"{_ODS_TABLE}number-columns-repeated", 1))
        if any(name.endswith(("value-type", "formula")) for name in cell.attrib):
            width = column
    return width


def _with_openpyxl(content: bytes) -> dict[str, Sheet]:
    """Read .xlsx. Unlike calamine, openpyxl names errors, and streams the cells."""
    sheets = {}
    for name, cells in _xlsx_cells(content, computed=True).items():
        sheet = Sheet({}, {})
        blanks = set()
        for place, cell in cells:
            if cell.data_type == "e":
                sheet.errors[place] = cell.value
            elif cell.value is None and cell.data_type == "n":
                blanks.add(place)
            elif cell.value is not None and (value := _plain(cell.value)) != "":
                sheet.values[place] = value
        if blanks:  # a formula that was never computed is stored as one
            for place, cell in _xlsx_cells(content, computed=False)[name]:
                if cell.data_type == "f" and place in blanks:
                    sheet.errors[place] = NEVER_COMPUTED
        sheets[name] = sheet
    return sheets


def _xlsx_cells(content: bytes, computed: bool) -> dict[str, Iterator[tuple[Place, Any]]]:
    """Give the cells that each sheet stores, with their formulas or with the computed values."""
    from openpyxl import load_workbook  # slow to import

    def stored(sheet: Any) -> Iterator[tuple[Place, Any]]:
        sheet.reset_dimensions()  # some programs write wrong ones
        for row in sheet.rows:
            yield from (((c.row, c.column - 1), c) for c in row if hasattr(c, "row"))

    book = load_workbook(io.BytesIO(content), read_only=True, data_only=computed)
    return {sheet.title: stored(sheet) for sheet in book.worksheets}
