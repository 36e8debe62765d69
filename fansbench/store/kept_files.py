"""Keeps a study file and the user's modules in a run folder. Nothing here runs them.

The files that were used together lie in one subfolder, which is named after their content. So no
session replaces another's, and folders merge without a clash.
"""

import hashlib
import os
import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from .data_paths import note_places, relative_path, with_absolute_paths, with_relative_paths
from .definition import SECTIONS, DefinitionEntry
from .manifest import Manifest, SessionInfo
from .private_paths import without_paths
from .writing.files import replace_file, writing

CODE = "code"
_KEPT_FOLDER = re.compile(rf"{CODE}/[0-9a-f]{{8}}")

Files = Mapping[str, bytes]  # by path within their subfolder


def choose_folder(run_folder: Path, files: Files) -> str:
    """Give the subfolder for some files, which is one that holds them already if any does."""
    for folder in sorted(filter(is_kept, run_folder.glob(f"{CODE}/*"))):
        if all(_holds(folder / name, content) for name, content in files.items()):
            return f"{CODE}/{folder.name}"
    digest = hashlib.sha256(repr(sorted(files.items())).encode())
    return f"{CODE}/{digest.hexdigest()[:8]}"


def is_kept(folder: Path) -> bool:
    """Tell whether a folder is one of a run folder's subfolders of code."""
    return bool(_KEPT_FOLDER.fullmatch(f"{folder.parent.name}/{folder.name}"))


def kept_folders(manifest: Manifest) -> list[str]:
    """List the subfolders of code that a manifest names, with the latest session's last."""
    named = [entry.folder for entry in manifest.definition.all_entries()]
    named += [start.code for start in manifest.sessions]
    latest_first = dict.fromkeys(reversed(named))
    return [name for name in reversed(latest_first) if name and _KEPT_FOLDER.fullmatch(name)]


def read_files(folder: Path) -> Files:
    paths = [path for path in folder.rglob("*") if path.suffix.lower() in (".py", ".toml")]
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


def write_files(folder: Path, files: Files) -> None:
    """Write the files that a subfolder lacks, or holds with another content."""
    for name, content in files.items():
        path = folder / name
        if _holds(path, content):
            continue
        with writing(path):
            path.parent.mkdir(parents=True, exist_ok=True)
        replace_file(path, content)


def _holds(path: Path, content: bytes) -> bool:
    return path.is_file() and path.read_bytes() == content


def copy_code(manifest: Manifest, source: Path, target: Path) -> None:
    """Copy the code that a manifest names from its run folder to another."""
    for name in kept_folders(manifest):
        write_files(target / name, read_files(source / name))


def moved_manifest(manifest: Manifest, source: Path, target: Path) -> Manifest:
    """Give the manifest of one run folder the paths that lead to the same files from another."""
    study = manifest.definition
    absolute = {label: with_absolute_paths(entry, source) for label, entry in study.data.items()}
    data = with_relative_paths(absolute, target)
    note_places(absolute, data)
    study = replace(study, data=data)
    sections: dict[str, Any] = {
        section: {
            label: _moved_entry(entry, source, target)
            for label, entry in study.entries(section).items()
        }
        for section in SECTIONS
    }
    sessions = [_moved_session(start, source, target) for start in manifest.sessions]
    return replace(manifest, definition=replace(study, **sections), sessions=sessions)


def _moved_entry(entry: DefinitionEntry, source: Path, target: Path) -> DefinitionEntry:
    """Formats 1 and 2 keep no code, but note where it was. A far place is forgotten."""
    if not entry.folder or _KEPT_FOLDER.fullmatch(entry.folder):
        return entry
    module = _moved_file(f"{entry.folder}/module.py", source, target)
    return replace(entry, folder=module and Path(module).parent.as_posix())


def _moved_session(start: SessionInfo, source: Path, target: Path) -> SessionInfo:
    study_file = start.study_file and _moved_file(start.study_file, source, target)
    unread = {label: without_paths(error) for label, error in (start.unread or {}).items()}
    return start._replace(study_file=study_file, unread=unread or None)


def _moved_file(stored: str, source: Path, target: Path) -> str | None:
    return relative_path(Path(os.path.normpath(source.resolve() / stored)), target)
