"""What a report is made of."""

from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

from ...errors import InputError
from ...figures import to_vector
from ..tables.table import Table

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Heading(NamedTuple):
    text: str
    level: int = 2


class Text(NamedTuple):
    text: str
    kind: str = ""  # "answer", "note", "code", or "copied" for a paragraph with a button


class Tabular(NamedTuple):
    name: str  # of its files
    table: Table


class Picture(NamedTuple):
    name: str
    caption: str
    svg: bytes
    pdf: bytes


class Folded(NamedTuple):
    summary: str
    blocks: list["Block"]


Block: TypeAlias = Heading | Text | Tabular | Picture | Folded


def picture(name: str, caption: str, draw: Callable[[], "Figure"]) -> Block:
    try:
        return Picture(name, caption, *to_vector(draw()))
    except InputError as error:
        return Text(f"{caption}: not drawn. {error}", "note")


def flattened(blocks: Iterable[Block]) -> Iterator[Block]:
    for block in blocks:
        yield from flattened(block.blocks) if isinstance(block, Folded) else [block]
