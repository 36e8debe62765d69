"""run.json: the study, each start of the run, and which records still count."""

import json
import zlib
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from math import inf
from typing import Any, NamedTuple, Self

from .definition import DATA, METHODS, METRICS, PARTS, Definition
from .record import Record, metric_of

FORMAT_VERSION = 3

ByPart = Mapping[str, Collection[str]]  # labels, under each of PARTS


class Start(NamedTuple):
    started: str
    versions: dict[str, str]
    until_se: float | None = None
    asked: dict[str, Any] | None = None  # labels by dimension, but a number for the repetitions
    unread: dict[str, str] | None = None  # by label, why each skipped file of a suite was
    study_file: str | None = None  # relative to the run folder


class Renaming(NamedTuple):
    """New labels for the data sets in the records of all earlier sessions."""

    session: int
    labels: dict[str, str]
    valid_from: dict[str, int]  # by old label, the first session whose records counted


def _checksum(stored: dict[str, Any]) -> int:
    """Of all that decides which records count, and what they mean."""
    deciding: tuple[Any, ...] = stored["study"], stored["valid_from"], len(stored["sessions"])
    deciding += tuple(stored.get("renamings", ()))
    return zlib.crc32(json.dumps(deciding).encode())


@dataclass(frozen=True)
class Manifest:
    study: Definition
    valid_from: dict[str, dict[str, int]]  # by part and label, the first session that counts
    sessions: list[Start]
    format_version: int = FORMAT_VERSION
    renamings: tuple[Renaming, ...] = ()

    def to_json(self) -> dict[str, Any]:
        stored = {
            "format_version": self.format_version,
            "study": self.study.to_json(),
            "valid_from": self.valid_from,
            "sessions": [each._asdict() for each in self.sessions],
            "renamings": [renaming._asdict() for renaming in self.renamings],
        }
        return stored | {"crc": _checksum(stored)}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        if "crc" in stored and stored["crc"] != _checksum(stored):
            raise ValueError("It fails its checksum, so it was damaged or edited.")
        study, valid_from = Definition.from_json(stored["study"]), stored["valid_from"]
        if (version := int(stored["format_version"])) == 1:  # only methods could be redone
            others = {DATA: dict.fromkeys(study.data, 0), METRICS: dict.fromkeys(study.metrics, 0)}
            valid_from = {METHODS: valid_from, **others}
        if not (stored["sessions"] and valid_from.keys() >= {*PARTS}):
            raise ValueError("It lacks the sessions, or which of them count.")
        sessions = [Start(**start) for start in stored["sessions"]]
        if any(start.asked and start.asked["repetition"] > study.repetitions for start in sessions):
            raise ValueError("A session asks for more repetitions than the study has.")
        renamings = tuple(Renaming(**renaming) for renaming in stored.get("renamings", ()))
        return cls(study, valid_from, sessions, version, renamings)

    def continued(self, study: Definition, start: Start) -> Self:
        """Add a session, after which the folder holds `study`."""
        sessions = [*self.sessions, start]
        return replace(self, study=study, sessions=sessions, format_version=FORMAT_VERSION)

    def discarding(self, labels: ByPart) -> Self:
        """So that no record written so far counts for these."""
        later = {part: dict.fromkeys(labels.get(part, ()), len(self.sessions)) for part in PARTS}
        return replace(self, valid_from={p: self.valid_from[p] | later[p] for p in PARTS})

    def renamed(self, at: dict[str, Any], session: int) -> dict[str, Any] | None:
        """Give a place that a session wrote under today's label, or None if it was discarded."""
        for renaming in self.renamings:
            if session >= renaming.session:
                continue
            label = at.get("dataset", "")
            if session < renaming.valid_from.get(label, inf):
                return None
            at = at | {"dataset": renaming.labels[label]}
        return at

    def what_counts(self, record: Record, session: int) -> Record | None:
        """Give a record under today's labels, without what has been discarded since."""
        at = self.renamed(record.at, session)
        if at is None:
            return None
        if at != record.at:
            record = record._replace(at=at)
        first, metrics = self.valid_from, self.valid_from[METRICS]
        if session < first[METHODS].get(record.method, inf):
            return None
        if session < first[DATA].get(record.dataset, inf):
            return None
        if metrics and session < max(metrics.values()):
            kept = {
                k: v for k, v in record.values.items() if session >= metrics.get(metric_of(k), 0)
            }
            return record._replace(values=kept)
        return record

    @property
    def latest_run(self) -> Start:
        """Not a pilot, or a session that only scored, if there is another."""
        return next((each for each in reversed(self.sessions) if each.asked), self.sessions[-1])

    def unread(self) -> dict[str, str]:
        return self.latest_run.unread or {}

    def versions(self) -> dict[str, str]:
        """Of each package; several, with commas between, if they changed between sessions."""
        each = [session.versions for session in self.sessions]
        return {
            name: ", ".join(dict.fromkeys(v[name] for v in each if name in v)) for name in each[-1]
        }
