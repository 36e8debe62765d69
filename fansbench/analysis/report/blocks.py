"""The blocks that a report is made of."""

from collections.abc import Callable
from typing import Literal, NamedTuple, TypeAlias

from matplotlib.figure import Figure

from ...errors import InputError
from ..tables.table import ResultTable

_MOST_ROWS = 40


class Heading(NamedTuple):
    text: str
    level: int = 2


class Paragraph(NamedTuple):
    text: str
    kind: Literal["", "answer", "note", "code", "copied"] = ""  # "copied" gets a button


class NamedTable(NamedTuple):
    name: str  # of its files
    table: ResultTable


class Picture(NamedTuple):
    name: str  # of its files
    caption: str
    figure: Figure
    embeds_pdf: bool = True  # otherwise only an export makes its PDF


class Folded(NamedTuple):
    """Tables and paragraphs that are hidden until the reader clicks on the summary."""

    summary: str
    blocks: list[Paragraph | NamedTable]


ReportBlock: TypeAlias = Heading | Paragraph | NamedTable | Picture | Folded


def folded_if_long(summary: str, block: NamedTable) -> ReportBlock:
    return Folded(summary, [block]) if len(block.table.cells) > _MOST_ROWS else block


def picture_or_note(
    name: str, caption: str, draw: Callable[[], Figure], embeds_pdf: bool = True
) -> ReportBlock:
    """Draw a figure, or say why these results allow none."""
    try:
        return Picture(name, caption, draw(), embeds_pdf)
    except InputError as error:
        return Paragraph(f"{caption}: not drawn. {error}", "note")
