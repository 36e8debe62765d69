"""redo.json: the labels of a `--redo` that has discarded their results, and has not ended."""

import json
from pathlib import Path

from ...documents import read_json
from ..definition import PARTS
from ..manifest import LabelsByPart
from .files import replace_file, writing

_NAME = "redo.json"


def unfinished_redo(folder: Path) -> LabelsByPart:
    """Read the labels. Without a readable file there are none, and a redo starts over."""
    try:
        stored = read_json(folder / _NAME)
        return {part: set(stored[part]) for part in PARTS}
    except (OSError, LookupError, TypeError, ValueError):
        return {part: set() for part in PARTS}


def mark_redo(folder: Path, labels: LabelsByPart) -> None:
    """Write the labels, or delete the file if there are none."""
    listed = {part: sorted(labels.get(part, ())) for part in PARTS}
    if any(listed.values()):
        replace_file(folder / _NAME, json.dumps(listed).encode())
    else:
        with writing(folder):
            (folder / _NAME).unlink(missing_ok=True)


def finish_redo(folder: Path, finished: LabelsByPart) -> None:
    """Take out the labels that a run has completed, so that a further redo discards them again."""
    unfinished = unfinished_redo(folder)
    remaining = {part: set(unfinished[part]) - set(finished[part]) for part in PARTS}
    mark_redo(folder, remaining)
