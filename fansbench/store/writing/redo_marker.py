"""redo.json: the labels of a `--redo` that has discarded their results, and has not ended."""

import json
from pathlib import Path

from ...documents import read_json
from ..definition import SECTIONS
from ..manifest import LabelsBySection
from .files import replace_file, writing

_NAME = "redo.json"


def unfinished_redo(folder: Path) -> LabelsBySection:
    """Read the labels. Without a readable file there are none, and a redo starts over."""
    try:
        stored = read_json(folder / _NAME)
        return {section: set(stored[section]) for section in SECTIONS}
    except (OSError, LookupError, TypeError, ValueError):
        return {section: set() for section in SECTIONS}


def mark_redo(folder: Path, labels: LabelsBySection) -> None:
    """Write the labels, or delete the file if there are none."""
    listed = {section: sorted(labels.get(section, ())) for section in SECTIONS}
    if any(listed.values()):
        replace_file(folder / _NAME, json.dumps(listed).encode())
    else:
        with writing(folder):
            (folder / _NAME).unlink(missing_ok=True)


def finish_redo(folder: Path, finished: LabelsBySection) -> None:
    """Take out the labels that a run has completed, so that a further redo discards them again."""
    unfinished = unfinished_redo(folder)
    remaining = {section: set(unfinished[section]) - set(finished[section]) for section in SECTIONS}
    mark_redo(folder, remaining)
