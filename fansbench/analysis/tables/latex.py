"""Writes a table for booktabs. LaTeX itself measures it, and graphicx shrinks it to fit."""

import math
import re
import unicodedata
from dataclasses import replace
from itertools import groupby

from pylatexenc.latexencode import RULE_REGEX, UnicodeToLatexConversionRule, UnicodeToLatexEncoder

from .table import MISSING, MeanCell, ResultTable

# Widths in characters. They only choose a layout that will need little shrinking.
_PAGE_WIDTH = 62  # a bare tabular up to this fits `article` as it is
_WIDE = 84  # a table beyond this puts its cells on several lines
_HEADER_WIDTH = 8  # of such a line in the header
_CELL_WIDTH = 16  # and below it
_LINES_PER_FLOAT = 54
_LINES_PER_TABULAR = 38  # its height is not shrunk, and must fit a page of `article`

_EXCEPTIONS = [
    (re.compile(r"[\[*]"), r"{\g<0>}"),  # a preceding \\ would take them for its argument
    (re.compile(r"-(?=-)|[!?](?=`)"), r"\g<0>{}"),  # these pairs would become one character
    (re.compile(r"\|"), r"{\\textbar}"),  # the default font has a dash in its place
    # Our own captions use these, whose text symbols can come from a bitmap font.
    (re.compile("²"), r"$^2$"),
    (re.compile("†"), r"$\\dagger$"),
    (re.compile("‡"), r"$\\ddagger$"),
    # LaTeX reads accented and Cyrillic letters itself, with whichever font the document has.
    (re.compile(r"[«»„\u00c0-\u024f\u0400-\u052f]"), r"\g<0>"),
]
_ENCODER = UnicodeToLatexEncoder(
    conversion_rules=[UnicodeToLatexConversionRule(RULE_REGEX, _EXCEPTIONS), "defaults"],
    unknown_char_warning=False,
)
# After a space, hyphen, slash or underscore, or before a capital within a word.
_BREAK = re.compile(r"(?<=\S[ _/-])|(?<=[a-z])(?=[A-Z][a-z])")

_FLOAT = r"\begin{table}" "\n" r"\centering\setlength{\belowcaptionskip}{4pt}"
_CONTINUED = r"\addtocounter{table}{-1}\caption{Continued.}"
_LIMIT_WIDTH = r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}"
_LIMIT_HEIGHT = r"\resizebox*{!}{\ifdim\totalheight>.8\textheight.8\textheight\else\totalheight\fi}"
_COMPACT = (
    r"\small\setlength{\tabcolsep}{4pt}%"
    "\n"
    r"\def\stack#1#2#3{\begin{tabular}[#1]{@{}#2@{}}#3\end{tabular}}%"
)
_FONT_ADVICE = r"% Some letters may need \usepackage[T1]{fontenc}, or XeLaTeX and a font."


def to_latex(table: ResultTable) -> str:
    """Write a table as floats, or as bare tabulars below its caption as a comment."""
    headings = [""] * len(table.cells)
    if table.has_blocks and table.label_columns > 1:
        # Headings take a line of their own, which saves a column.
        headings = list(table.cells.iloc[:, 0])
        table = replace(table, cells=table.cells.iloc[:, 1:], label_columns=table.label_columns - 1)
    is_wide = _width(table) > _WIDE

    parts: list[str] = []
    for page in _pages(table, headings, is_wide):
        tabular = _tabular(table, _body(table, page, headings, is_wide), is_wide)
        if table.is_float:
            caption = _CONTINUED if parts else f"\\caption{{{_escape(table.full_caption())}.}}"
            body = _shrunk(f"{_LIMIT_WIDTH}{{%\n{tabular}}}", _LIMIT_HEIGHT)
            parts.append(f"{_FLOAT}\n{caption}\n{body}\n\\end{{table}}")
        elif _width(table) > _PAGE_WIDTH:
            parts.append("\\noindent" + _shrunk(tabular, _LIMIT_WIDTH))
        else:
            parts.append(tabular)
    text = "\n\n".join(parts)
    if not text.isascii():
        text = f"{_FONT_ADVICE}\n{text}"
    if not table.is_float:
        text = f"% {_one_line(table.full_caption())}\n{text}"
    return text


def _pages(table: ResultTable, headings: list[str], is_wide: bool) -> list[list[int]]:
    """Share the rows between pages. A block stays whole if it fits, and is else split evenly."""
    heights = []
    for row in table.cells.to_numpy():
        heights.append(max(len(_lines(cell, is_wide, _CELL_WIDTH)) for cell in row))
    room = _LINES_PER_FLOAT if table.is_float else _LINES_PER_TABULAR
    pages: list[list[int]] = [[]]
    used = 0
    for heading, group in groupby(range(len(heights)), headings.__getitem__):
        rows = list(group)
        n_parts = math.ceil(sum(heights[row] for row in rows) / room)
        size = math.ceil(len(rows) / n_parts)
        for start in range(0, len(rows), size):
            part = rows[start : start + size]
            height = sum(heights[row] for row in part) + bool(heading)
            if used and (start or used + height > room):
                pages.append([])
                used = 0
            pages[-1] += part
            used += height
    return pages


def _body(table: ResultTable, page: list[int], headings: list[str], is_wide: bool) -> list[str]:
    """Write some rows, with a heading above each block and a rule above the footer."""
    cells = table.cells.to_numpy()
    lines: list[str] = []
    for heading, rows in groupby(page, headings.__getitem__):
        if lines:
            lines.append(r"\midrule")
        if heading:
            span = f"\\multicolumn{{{cells.shape[1]}}}{{l}}"
            lines.append(f"{span}{{\\textit{{{_escape(heading)}}}}} \\\\")
        for row in rows:
            if table.has_footer and row == len(cells) - 1:
                lines.append(r"\midrule")
            lines.append(_row(table, cells[row], is_wide))
    return lines


def _shrunk(body: str, limit: str) -> str:
    return f"{limit}{{% needs \\usepackage{{graphicx}}\n{body}}}"


def _tabular(table: ResultTable, rows: list[str], is_wide: bool) -> str:
    alignments = _alignments(table)
    header = []
    for name, alignment in zip(table.cells.columns, alignments, strict=True):
        lines = map(_escape_cell, _lines(name, is_wide, _HEADER_WIDTH))
        header.append(_stack(list(lines), "b", alignment))
    parts = [f"\\begin{{tabular}}{{{alignments}}}", r"\toprule", " & ".join(header) + r" \\"]
    parts += [r"\midrule", *rows, r"\bottomrule", r"\end{tabular}"]
    if is_wide:
        parts.insert(0, _COMPACT)
    return "\n".join(parts)


def _alignments(table: ResultTable) -> str:
    return ("l" * table.label_columns).ljust(table.cells.shape[1], "r")


def _row(table: ResultTable, row: list[object], is_wide: bool) -> str:
    cells = []
    is_stacked = False
    for cell, alignment in zip(row, _alignments(table), strict=True):
        lines = [_escape_cell(line) for line in _lines(cell, is_wide, _CELL_WIDTH)]
        if isinstance(cell, MeanCell):
            lines[0] = _emphasised(cell, lines[0])
        cells.append(_stack(lines, "t", alignment))
        is_stacked |= len(lines) > 1
    return " & ".join(cells) + (r" \\ \addlinespace[2pt]" if is_stacked else r" \\")


def _emphasised(cell: MeanCell, line: str) -> str:
    """Set the value in the cell's first line in bold if it is the best, and add the marks."""
    if cell.is_best:
        value = _escape_cell(cell.value)
        line = line.replace(value, f"\\textbf{{{value}}}", 1)
    if cell.marks:
        line += f"\\rlap{{\\textsuperscript{{{_escape(cell.marks)}}}}}"
    return line


def _stack(lines: list[str], vertical: str, horizontal: str) -> str:
    if len(lines) == 1:
        return lines[0]
    joined = r"\\".join(lines)
    return f"\\stack {vertical}{horizontal}{{{joined}}}"


def _lines(cell: object, is_wide: bool, width: int) -> list[str]:
    """Split a cell into lines. A wide table puts each spread below its mean, and breaks names."""
    if isinstance(cell, MeanCell):
        if is_wide and cell.spread:
            return [cell.value, f"({cell.spread})"]
        return [str(MeanCell(cell.value, cell.spread))]
    if not is_wide:
        return [str(cell)]
    lines = [""]
    for word in _BREAK.split(_one_line(str(cell))):
        if lines[-1] and len((lines[-1] + word).strip()) > width:
            lines.append("")
        lines[-1] += word
    return lines


def _width(table: ResultTable) -> int:
    """Count the characters across a table whose cells each have one line."""
    width = 0
    for name, column in table.cells.items():
        longest = max(len(str(cell)) for cell in [name, *column])
        width += longest + 2  # the space between columns
    return width


def _escape_cell(text: str) -> str:
    """Escape a cell's text, with a true minus sign and a dash for a missing value."""
    if text == MISSING:
        return "--"
    return re.sub(r"(?:^|(?<=\()|(?<=, ))-(?=\d|inf)", "$-$", _escape(text))


def _escape(text: str) -> str:
    return str(_ENCODER.unicode_to_latex(unicodedata.normalize("NFC", _one_line(text))))


def _one_line(text: str) -> str:
    """Turn white space and control characters, which LaTeX refuses, into single spaces."""
    return re.sub(r"[\s\x00-\x1f\x7f]+", " ", text).strip()
