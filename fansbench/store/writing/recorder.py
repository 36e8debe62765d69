"""Writes a run folder, so that whatever stops the driver, what was recorded stays."""

import contextlib
import json
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from ...errors import InputError
from ..folder import MANIFEST, RESULTS, SKETCHES, RunFolder
from ..manifest import LabelsBySection, Manifest
from ..predictions import placed, predictions_file
from ..private_paths import record_without_paths
from ..record import Record, journal
from ..sketches import Sketch, sketches_to_json
from ..snapshot import SNAPSHOT
from .compaction import free_predictions
from .files import AppendedFile, replace_file, writing
from .lock import locked
from .redo_marker import mark_redo
from .results_file import write_results

_SYNC_SECONDS = 2.0

Store = Callable[[list[Record]], list[Record]]  # gives them back, with where their predictions lie


@contextlib.contextmanager
def owning(path: Path) -> Iterator[None]:
    """Make the folder, and keep other drivers out of it."""
    with contextlib.ExitStack() as stack:
        try:
            path.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"Cannot make the folder {path}: {error.strerror}.") from error
        with writing(path):
            stack.enter_context(locked(path))
        yield


@contextlib.contextmanager
def recording(
    path: Path, manifest: Manifest, sketches: list[Sketch], redoing: LabelsBySection
) -> Iterator[Store]:
    """Begin the manifest's last session in an owned folder, and give the function that stores.

    `redoing` are the labels whose earlier results the manifest has discarded.
    """
    with contextlib.ExitStack() as stack:
        number = len(manifest.sessions) - 1
        is_redo = any(redoing.values())
        if is_redo:
            with writing(path):  # or a kill would leave the discarded numbers in them
                (path / RESULTS).unlink(missing_ok=True)
                (path / SNAPSHOT).unlink(missing_ok=True)
        replace_file(path / MANIFEST, json.dumps(manifest.to_json(), indent=1).encode())
        replace_file(path / SKETCHES, sketches_to_json(sketches).encode())

        writer = SessionWriter(path, number, stack)
        stack.callback(write_results, path)
        stack.callback(writer.sync)
        if is_redo:
            mark_redo(path, redoing)
            with writing(path):
                free_predictions(RunFolder(path), writer.predictions)
        yield writer.append


class SessionWriter:
    """The files of one session. So nothing is appended after a torn end, or by two writers."""

    def __init__(self, path: Path, number: int, stack: contextlib.ExitStack) -> None:
        closing = stack.enter_context(contextlib.ExitStack())
        self.predictions = AppendedFile(predictions_file(path, number), closing)
        self._journal = AppendedFile(journal(path, number), closing)
        self._path = path
        self._number = number
        self._synced_at = time.monotonic()

    def append(self, records: list[Record]) -> list[Record]:
        records, predictions = placed(records, self._number, self.predictions.size)
        lines = "".join(record_without_paths(record).to_line() for record in records)
        with writing(self._path):
            self.predictions.append(predictions)  # first, so that no record points at nothing
            self._journal.append(lines.encode())
        if time.monotonic() - self._synced_at > _SYNC_SECONDS:
            self.sync()
        return records

    def sync(self) -> None:
        with writing(self._path):
            self.predictions.sync()
            self._journal.sync()
        self._synced_at = time.monotonic()
