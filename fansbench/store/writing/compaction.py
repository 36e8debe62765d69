"""Frees the room of predictions that no cell refers to any more.

The others in their file are copied to the running session's file, then the records are pointed
at the copies, and only then is the old file deleted. Wherever this is killed, every record points
at a whole prediction, and the next call frees what was left over.
"""

from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path

from ..folder import RunFolder
from ..predictions import predictions_file
from ..record import Record, journal, with_kept
from .files import AppendedFile, replace_file

Place = tuple[int, int]  # a session, and an offset in its file


def free_predictions(folder: RunFolder, target: AppendedFile) -> None:
    """Compact the files of earlier sessions into `target`, which is that of the last."""
    running = len(folder.manifest.sessions) - 1
    in_use = _predictions_in_use(folder)
    wasteful = {}
    for session in range(running):
        path = predictions_file(folder.path, session)
        if session not in in_use:
            path.unlink(missing_ok=True)
        elif path.stat().st_size > sum(in_use[session].values()):
            wasteful[session] = path
    if not wasteful:
        return

    moved: dict[Place, Place] = {}
    for session, path in wasteful.items():
        with open(path, "rb") as file:
            for offset, size in sorted(in_use[session].items()):
                moved[session, offset] = running, target.size
                file.seek(offset)
                target.append(file.read(size))
    target.sync()
    for session in range(running):
        _repoint_journal(journal(folder.path, session), moved)
    for path in wasteful.values():
        path.unlink()


def _predictions_in_use(folder: RunFolder) -> dict[int, dict[int, int]]:
    """Give the size of each, by session and offset."""
    sizes: dict[int, dict[int, int]] = defaultdict(dict)
    for kept in filter(None, folder.results().cells.kept()):
        sizes[kept.session][kept.offset] = kept.size
    return dict(sizes)


def _repoint_journal(path: Path, moved: Mapping[Place, Place]) -> None:
    if not path.exists():
        return
    lines = path.read_bytes().splitlines(keepends=True)
    repointed = [_repoint_line(line, moved) for line in lines]
    if repointed != lines:
        replace_file(path, b"".join(repointed))


def _repoint_line(line: bytes, moved: Mapping[Place, Place]) -> bytes:
    try:
        record = Record.from_line(line)
    except ValueError:
        return line
    place = record.prediction_place
    if place is None or place[:2] not in moved:
        return line
    session, offset = moved[place[:2]]
    return with_kept(line, place._replace(session=session, offset=offset))
