"""Chooses the run folder of a command without `--out`, so that two projects never share one."""

import json
import os
import re
from collections.abc import Mapping
from itertools import count
from pathlib import Path
from typing import Any

from ...data.io.openml import is_address
from ...resume.renaming import table_digests
from ...store.data_paths import with_absolute_paths
from ...store.folder import MANIFEST, RunFolder
from ...study.design.design import Design
from ..progress import say

RESULTS_FOLDER = Path("results")


def default_folder(name: str, design: Design) -> Path:
    """Find the one of results/NAME, NAME-2 and so on that is this study's, or the first unused."""
    if design.file and design.file.name == MANIFEST:  # the study is that of a run folder
        return design.file.parent
    plain = RESULTS_FOLDER / name
    used = sorted(manifest.parent for manifest in RESULTS_FOLDER.glob(f"*/{MANIFEST}"))
    for folder in used:
        is_named_so = re.fullmatch(rf"{re.escape(name)}(-\d+)?", folder.name)
        if is_named_so and _belongs_to(RunFolder(folder), design):
            return folder
    if not (plain / MANIFEST).exists():
        return plain
    numbered = (RESULTS_FOLDER / f"{name}-{number}" for number in count(2))
    unused = next(folder for folder in numbered if not folder.exists())
    say(f"{plain} holds a study from another place, so this one goes to {unused}.")
    return unused


def _belongs_to(folder: RunFolder, design: Design) -> bool:
    """Decide by the study file where both have one, and otherwise by the data."""
    written = {start.study_file for start in folder.manifest.sessions}
    files = {(folder.path / file).resolve() for file in written if file}
    if design.file and any(file.exists() for file in files):
        return design.file in files
    return _has_same_data(folder, design)


def _has_same_data(folder: RunFolder, design: Design) -> bool:
    stored = {
        label: with_absolute_paths(entry, folder.path)
        for label, entry in folder.manifest.definition.data.items()
    }
    if ("" in stored) != ("" in design.sources):
        return False
    old_places = {_place(label, entry.written) for label, entry in stored.items()}
    new_places = {_place(label, source.written) for label, source in design.sources.items()}
    if _are_nested(old_places, new_places):
        return True

    old_tables = {entry.digest for entry in stored.values() if entry.digest}
    new_tables = set(table_digests(design).values())
    if not (old_tables and new_tables):
        return False
    has_moved = not any(isinstance(place, Path) and place.exists() for place in old_places)
    return old_tables == new_tables or (has_moved and _are_nested(old_tables, new_tables))


def _place(label: str, written: Any) -> Path | str:
    """Say where data comes from: a lone file, the folder of a suite's file, or else its name."""
    if not (isinstance(written, Mapping) and "path" in written):
        return json.dumps(written, sort_keys=True, default=str)
    if is_address(written["path"]):
        return "openml"
    path = Path(written["path"])
    return Path(os.path.realpath(path.parent if label else path))


def _are_nested(first: set[Any], second: set[Any]) -> bool:
    return first <= second or second <= first
