"""Reads the cells of a workbook. Empty ones take no room, however far apart the others lie."""

import datetime
import io
import zipfile
from collections.abc import Iterator
from itertools import chain
from typing import Any, NamedTuple
from xml.etree import ElementTree

import python_calamine

from ....errors import InputError
from .unpacking import check_archive

NOT_AVAILABLE = "#N/A"  # Excel's word for a missing value
_ODS_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_MAX_UNSTORED_ODS_CELLS = 10_000_000

Place = tuple[int, int]  # the row from 1, and the column from 0


class Sheet(NamedTuple):
    values: dict[Place, Any]  # numbers or text
    errors: dict[Place, str]  # a message for each cell that cannot be read
    not_available: list[Place]


def cell_name(place: Place) -> str:
    from openpyxl.utils import get_column_letter  # slow to import

    row, j = place
    return f"{get_column_letter(j + 1)}{row}"


def read_sheets(content: bytes) -> dict[str, Sheet]:
    """Read an .xlsx, .ods or .xls workbook. Which one it is goes by the content."""
    if not content.startswith(b"PK"):
        return _read_with_calamine(content)
    check_archive(content)
    archive = zipfile.ZipFile(io.BytesIO(content))
    if "content.xml" not in archive.namelist():
        return _read_with_openpyxl(content)
    _check_ods_extent(archive)
    return _read_with_calamine(content)


def _as_number_or_text(value: Any) -> Any:
    """Make a cell a number or text. A date becomes ISO 8601, and a duration its days."""
    if isinstance(value, datetime.timedelta):
        value /= datetime.timedelta(days=1)
    if type(value) in (int, float):
        return int(value) if value % 1 == 0 else value
    return str(value).strip()


def _read_with_calamine(content: bytes) -> dict[str, Sheet]:
    """Read .xls or .ods. calamine gives a cell with an error as an empty one."""
    book = python_calamine.load_workbook(io.BytesIO(content))
    sheets = {}
    for name in book.sheet_names:
        values = {}
        rows = book.get_sheet_by_name(name).to_python(skip_empty_area=False)
        for number, row in enumerate(rows, 1):
            for j, stored in enumerate(row):
                if stored == "":
                    continue
                value = _as_number_or_text(stored)
                if value != "":
                    values[number, j] = value
        sheets[name] = Sheet(values, {}, [])
    return sheets


def _check_ods_extent(archive: zipfile.ZipFile) -> None:
    """Refuse sheets that are far larger than what they store.

    calamine fills the whole rectangle, and ends the process if memory runs out.
    """
    unstored = 0
    rows_so_far = 0
    height = 0  # up to the sheet's last row with a value
    width = 0
    for _, element in ElementTree.iterparse(archive.open("content.xml")):
        if element.tag == f"{_ODS_TABLE}table-row":
            rows_so_far += int(element.get(f"{_ODS_TABLE}number-rows-repeated", 1))
            row_width = _ods_row_width(element)
            if row_width:
                height = rows_so_far
                width = max(width, row_width)
            unstored -= len(element)
            element.clear()
        elif element.tag == f"{_ODS_TABLE}table":
            unstored += height * width
            if unstored > _MAX_UNSTORED_ODS_CELLS:
                raise InputError(
                    f"A sheet reaches to row {height:,} and column {width:,}, which passes the "
                    f"limit of {_MAX_UNSTORED_ODS_CELLS:,} empty or repeated cells. Delete the "
                    "cells that lie far from the table, or save it as .xlsx."
                )
            rows_so_far = height = width = 0


def _ods_row_width(row: ElementTree.Element) -> int:
    width = 0
    column = 0
    for cell in row:
        column += int(cell.get(f"{_ODS_TABLE}number-columns-repeated", 1))
        if any(name.endswith(("value-type", "formula")) for name in cell.attrib):
            width = column
    return width


def _read_with_openpyxl(content: bytes) -> dict[str, Sheet]:
    """Read .xlsx. Unlike calamine, openpyxl names errors, and streams the cells."""
    sheets = {}
    for name, cells in _xlsx_cells(content, computed=True).items():
        sheet = Sheet({}, {}, [])
        blanks = set()
        for place, cell in cells:
            if cell.data_type == "e" and cell.value == NOT_AVAILABLE:
                sheet.not_available.append(place)
            elif cell.data_type == "e":
                sheet.errors[place] = (
                    f"The cell {cell_name(place)} holds {cell.value}. Correct or empty it."
                )
            elif cell.value is not None:
                value = _as_number_or_text(cell.value)
                if value != "":
                    sheet.values[place] = value
            elif cell.data_type == "n":
                blanks.add(place)
        if blanks:  # a formula that was never computed is stored as a blank
            for place, cell in _xlsx_cells(content, computed=False)[name]:
                if cell.data_type == "f" and place in blanks:
                    sheet.errors[place] = (
                        f"The cell {cell_name(place)} holds a formula without its value. Open and "
                        "save the workbook."
                    )
        sheets[name] = sheet
    return sheets


def _xlsx_cells(content: bytes, computed: bool) -> dict[str, Iterator[tuple[Place, Any]]]:
    """Return the cells that each sheet stores, with their formulas or the computed values."""
    from openpyxl import load_workbook  # slow to import

    def stored_cells(sheet: Any) -> Iterator[tuple[Place, Any]]:
        sheet.reset_dimensions()  # some programs write wrong ones
        for cell in chain.from_iterable(sheet.rows):
            if hasattr(cell, "row"):  # openpyxl pads rows with cells that have no place
                yield (cell.row, cell.column - 1), cell

    book = load_workbook(io.BytesIO(content), read_only=True, data_only=computed)
    return {sheet.title: stored_cells(sheet) for sheet in book.worksheets}
