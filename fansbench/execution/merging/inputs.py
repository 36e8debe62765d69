"""Reads the folders to merge, with one label for each table."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

from ...resume.compare import FinishedCells, fingerprint_difference
from ...resume.renaming import find_renamed, rename_data
from ...store.definition import DataEntry, Definition
from ...store.folder import RunFolder
from ...store.kept_files import moved_manifest
from ...store.manifest import Manifest
from ...store.record import Record
from ...store.sketches import Sketch
from .splits import Splits

Place = frozenset[tuple[str, Any]]  # the items of a record's `at`


class InputFolder:
    """A folder to merge, as it was when first read. A driver may still be adding to it."""

    def __init__(self, folder: RunFolder, manifest: Manifest) -> None:
        self.folder = folder
        self.path = folder.path
        self.manifest = manifest
        self.definition = manifest.definition  # but for the methods that are left out
        self.place_hashes: set[int] = set()  # the places themselves would fill the memory
        self.cpus: set[str] = set()
        self.splits = Splits(manifest.definition, folder.path)
        self._record_counts = [0] * len(manifest.sessions)
        self.finished = FinishedCells(self._first_reading())

    def _first_reading(self) -> Iterator[Record]:
        for session in range(len(self.manifest.sessions)):
            for record in self.folder.records_of(session, self.manifest):
                self._record_counts[session] += 1
                if record.error is None:
                    self.place_hashes.add(hash(place_of(record)))
                if record.error is None and not record.added:
                    self.cpus.add(record.origin.cpu)
                    self.splits.add(record)
                yield record

    def records_of(self, session: int) -> Iterator[Record]:
        """Yield a session's records, but none that came later, since no check has seen those."""
        records = self.folder.records_of(session, self.manifest)
        for record in islice(records, self._record_counts[session]):
            if record.method in self.definition.methods:
                yield record

    def successes(self) -> Iterator[Record]:
        """Yield the records of all sessions that are no failures."""
        for session in range(len(self.manifest.sessions)):
            yield from (record for record in self.records_of(session) if record.error is None)

    def sketches(self) -> Iterator[Sketch]:
        last_session = len(self.manifest.sessions) - 1
        for sketch in self.folder.sketches():
            at = self.manifest.current_place(sketch.at, last_session)
            if at is not None:
                yield replace(sketch, at=at)


def place_of(record: Record) -> Place:
    return frozenset(record.at.items())


def read_inputs(folders: list[RunFolder], out: Path) -> list[InputFolder]:
    """Read folders. A table gets its label from the first one in which it has a label."""
    manifests = [moved_manifest(folder.manifest, folder.path, out) for folder in folders]
    labelled: dict[str, DataEntry] = {}
    for position, manifest in enumerate(manifests):
        if "" not in manifest.definition.data:
            manifests[position] = _renamed(manifest, _known_tables(manifest.definition, labelled))
            labelled = manifests[position].definition.data | labelled
    manifests = [_with_lone_data_labelled(manifest, labelled) for manifest in manifests]
    return list(map(InputFolder, folders, manifests))


def _known_tables(study: Definition, labelled: dict[str, DataEntry]) -> dict[str, str]:
    """Map a study's labels to those that its tables have already, unless two would coincide."""
    digests = {label: entry.digest for label, entry in labelled.items() if entry.digest}
    renamed = find_renamed(study, digests)
    while True:
        staying = study.data.keys() - renamed.keys()
        free = {old: new for old, new in renamed.items() if new not in staying}
        if free == renamed:
            return renamed
        renamed = free


def _with_lone_data_labelled(manifest: Manifest, labelled: dict[str, DataEntry]) -> Manifest:
    lone = manifest.definition.data.get("")
    if lone is None:
        return manifest
    for label, entry in labelled.items():
        if not fingerprint_difference(entry.fingerprint, lone.fingerprint):
            sessions = [
                start._replace(asked=start.asked and start.asked | {"dataset": [""]})
                for start in manifest.sessions
            ]
            return _renamed(replace(manifest, sessions=sessions), {"": label})
    return manifest


def _renamed(manifest: Manifest, labels: dict[str, str]) -> Manifest:
    if not labels:
        return manifest
    return rename_data(manifest, labels, manifest.definition.data)
