"""Writes blocks as one HTML file, and exports their tables and figures as files."""

import base64
import gzip
import json
import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import jinja2

from ...figures import to_pdf, to_svg
from ...store.private_paths import without_paths
from ...store.writing.files import replace_file, writing
from ..tables.rendering import render
from .blocks import Folded, NamedTable, Paragraph, Picture, ReportBlock

_MAX_ROWS = 500


class _Image(NamedTuple):
    """A picture as the page embeds it."""

    name: str
    caption: str
    svg: bytes
    pdf: bytes | None


class _Attachments:
    """The files of a page's tables and figures, by name."""

    def __init__(self, with_every_pdf: bool) -> None:
        self.texts: dict[str, str] = {}
        self.images: dict[str, bytes] = {}
        self._with_every_pdf = with_every_pdf
        self._stems: set[str] = set()

    def add(self, block: ReportBlock) -> ReportBlock | _Image:
        """Make a block's files, and return the block under their name and without any path."""
        if isinstance(block, Picture):
            return self._add_picture(block)
        if isinstance(block, Folded):
            return Folded(without_paths(block.summary), list(map(self._add_text, block.blocks)))
        if isinstance(block, Paragraph | NamedTable):
            return self._add_text(block)
        return block

    def _add_text(self, block: Paragraph | NamedTable) -> Paragraph | NamedTable:
        if isinstance(block, Paragraph):
            return block._replace(text=without_paths(block.text))
        return self._add_table(block)

    def _add_table(self, block: NamedTable) -> NamedTable:
        stem = self._new_stem(block.name)
        self.texts[f"{stem}.tex"] = render(block.table, "latex") + "\n"
        self.texts[f"{stem}.csv"] = render(block.table, "csv") + "\n"
        return block._replace(name=stem)

    def _add_picture(self, picture: Picture) -> _Image:
        stem = self._new_stem(picture.name)
        self.images[f"{stem}.svg"] = to_svg(picture.figure)
        if picture.embeds_pdf or self._with_every_pdf:
            picture.figure.set_layout_engine("none")  # the SVG has laid it out, which is slow
            self.images[f"{stem}.pdf"] = to_pdf(picture.figure)
        embedded_pdf = self.images[f"{stem}.pdf"] if picture.embeds_pdf else None
        return _Image(stem, picture.caption, self.images[f"{stem}.svg"], embedded_pdf)

    def _new_stem(self, name: str) -> str:
        """Make a file name that holds no path, and differs from the others in more than case."""
        plain = re.sub(r"[\W_]+", "-", name).strip("-")[:60] or "unnamed"
        stem = plain
        number = len(self._stems)
        while stem.casefold() in self._stems:
            stem = f"{plain}-{number}"
            number += 1
        self._stems.add(stem.casefold())
        return stem

    def export(self, folder: Path) -> None:
        with writing(folder):
            folder.mkdir(parents=True, exist_ok=True)
            for name, image in self.images.items():
                (folder / name).write_bytes(image)
            for name, text in self.texts.items():
                (folder / name).write_bytes(text.encode())


def write_page(
    path: Path, title: str, blocks: Iterable[ReportBlock], export: Path | None = None
) -> Path:
    """Write the page to `path`, and its tables and figures into the folder `export`."""
    attachments = _Attachments(with_every_pdf=export is not None)
    shown = [attachments.add(block) for block in blocks]
    loader = jinja2.FileSystemLoader(Path(__file__).parent)
    environment = jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True)
    environment.filters["base64"] = lambda content: base64.b64encode(content).decode()
    page = environment.get_template("page.html").render(
        title=title,
        blocks=shown,
        kind=lambda block: type(block).__name__,
        texts=gzip.compress(json.dumps(attachments.texts).encode(), compresslevel=6, mtime=0),
        max_rows=_MAX_ROWS,
    )
    with writing(path.parent):
        path.parent.mkdir(parents=True, exist_ok=True)
    replace_file(path, page.encode())
    if export is not None:
        attachments.export(export)
    return path
