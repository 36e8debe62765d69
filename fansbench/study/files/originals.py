"""Chooses between the modules that a run folder keeps and the user's own files."""

import contextlib
import warnings
from pathlib import Path

from ...errors import InputError
from ...labels import joined
from ...store.folder import RunFolder
from ...store.kept_files import Files, is_kept, read_files


def find_code(run_folder: RunFolder, subfolder: str | None, follows_edits: bool) -> Path:
    """Give the folder from which to import the code that was kept in a subfolder.

    The originals come first while they equal their copies, since the files that they open lie
    beside them. With `follows_edits` they do so even if they differ.
    """
    kept = (run_folder.path / (subfolder or Path.cwd())).resolve()
    if not is_kept(kept):  # an earlier release noted only where the code was
        return kept if kept.is_dir() else Path.cwd()
    if not kept.is_dir():
        raise InputError(f"{kept} is missing, in which the run folder kept its code.")

    copies = {name: content for name, content in read_files(kept).items() if name.endswith(".py")}
    edited = []
    for place in _places_of_originals(run_folder, subfolder, copies):
        originals = _read_namesakes(place, copies)
        if originals == copies:
            return place
        differing = [place / name for name in originals if originals[name] != copies[name]]
        if follows_edits and originals.keys() == copies.keys():
            message = f"This uses {joined(differing)} as edited since the run, and not {kept}."
            warnings.warn(message, stacklevel=1)
            return place
        edited += differing
    for path in edited:
        message = f"{path} differs from the copy that the run folder keeps. This uses {kept}."
        warnings.warn(message, stacklevel=1)
    return kept


def _places_of_originals(run_folder: RunFolder, subfolder: str | None, copies: Files) -> list[Path]:
    """List where the subfolder's sessions had their study files, or else the working directory."""
    sessions = [start for start in run_folder.manifest.sessions if start.code == subfolder]
    files = [run_folder.path / start.study_file for start in sessions if start.study_file]
    places = dict.fromkeys(file.resolve().parent for file in reversed(files))
    return [place for place in places if _read_namesakes(place, copies)] or [Path.cwd()]


def _read_namesakes(place: Path, copies: Files) -> Files:
    found = {}
    for name in copies:
        with contextlib.suppress(OSError):
            found[name] = (place / name).read_bytes()
    return found
