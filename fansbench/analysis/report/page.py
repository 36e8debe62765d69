"""Writes blocks as one HTML file, and their tables and figures as files of their own."""

import base64
import gzip
import json
import re
from collections.abc import Iterable
from pathlib import Path

import jinja2

from ...store.files import replace_file, writing
from ..tables.rendering import render
from .blocks import Block, Picture, Tabular, flattened

_MAX_ROWS = 500


def write_page(path: Path, title: str, given: Iterable[Block], export: Path | None = None) -> Path:
    blocks = list(given)
    stems = _file_stems([each for each in flattened(blocks) if isinstance(each, Tabular | Picture)])
    texts, pictures = {}, dict[str, bytes]()
    for block in flattened(blocks):
        if isinstance(block, Tabular):
            table, stem = block.table, stems[id(block)]
            texts[f"{stem}.tex"] = render(table._replace(narrowed=True), "latex") + "\n"
            texts[f"{stem}.csv"] = render(table, "csv") + "\n"
        elif isinstance(block, Picture):
            pictures |= {f"{stems[id(block)]}.{k}": getattr(block, k) for k in ("svg", "pdf")}
    loader = jinja2.FileSystemLoader(Path(__file__).parent)
    environment = jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True)
    environment.filters["base64"] = lambda content: base64.b64encode(content).decode()
    page = environment.get_template("page.html").render(
        title=title,
        blocks=blocks,
        kind=lambda block: type(block).__name__,
        stem=lambda block: stems[id(block)],
        texts=gzip.compress(json.dumps(texts).encode(), 6, mtime=0),
        max_rows=_MAX_ROWS,
    )
    replace_file(path, page.encode())
    if export:
        with writing(export):
            export.mkdir(parents=True, exist_ok=True)
            for name, content in (pictures | {k: v.encode() for k, v in texts.items()}).items():
                (export / name).write_bytes(content)
    return path


def _file_stems(blocks: list[Tabular | Picture]) -> dict[int, str]:
    """By each block's identity. They differ in more than letter case, and hold no path."""
    stems, taken = {}, set[str]()
    for block in blocks:
        stem = plain = re.sub(r"[\W_]+", "-", block.name).strip("-")[:60] or "unnamed"
        while stem.casefold() in taken:
            stem = f"{plain}-{len(taken)}" if stem == plain else f"{stem}-2"
        stems[id(block)] = stem
        taken.add(stem.casefold())
    return stems
