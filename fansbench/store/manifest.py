"""run.json: the study, each start of the run, and which records still count."""

import json
import zlib
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from math import inf
from typing import Any, NamedTuple, Self

from .definition import DATA, METHODS, METRICS, SECTIONS, Definition
from .record import Record, metric_of

FORMAT_VERSION = 3

LabelsBySection = Mapping[str, Collection[str]]  # labels, under each of SECTIONS


class SessionInfo(NamedTuple):
    """One session: a start of the driver on the folder."""

    started: str
    versions: dict[str, str]
    until_se: float | None = None
    asked: dict[str, Any] | None = None  # labels by dimension, but a number for the repetitions
    unread: dict[str, str] | None = None  # by label, why each file of a suite was skipped
    study_file: str | None = None  # where the TOML file or the script was, from the run folder
    watched: str = "accuracy"  # the metric that `until_se` is about
    code: str | None = None  # the subfolder that keeps that file and the user's modules
    cpu: str = ""  # of the driver. Each record has that of its worker


class Renaming(NamedTuple):
    """New labels for the data sets in the records of all earlier sessions."""

    session: int
    labels: dict[str, str]
    valid_from: dict[str, int]  # by old label, the first session whose records counted


@dataclass(frozen=True)
class Manifest:
    """The content of run.json."""

    definition: Definition
    valid_from: dict[str, dict[str, int]]  # by section and label, the first session that counts
    sessions: list[SessionInfo]
    renamings: tuple[Renaming, ...] = ()
    new_names: dict[str, str] = field(default_factory=dict)  # see `migrate.find_new_names`

    def to_json(self) -> dict[str, Any]:
        stored = {
            "format_version": FORMAT_VERSION,
            "study": self.definition.to_json(),
            "valid_from": self.valid_from,
            "sessions": [start._asdict() for start in self.sessions],
            "renamings": [renaming._asdict() for renaming in self.renamings],
            "new_names": self.new_names,
        }
        return stored | {"crc": _checksum(stored)}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        study = Definition.from_json(stored["study"])
        sessions = [SessionInfo(**start) for start in stored["sessions"]]
        if not sessions or not stored["valid_from"].keys() >= set(SECTIONS):
            raise ValueError("It lacks the sessions, or which of them count.")
        if any(start.asked and start.asked["repetition"] > study.repetitions for start in sessions):
            raise ValueError("A session asks for more repetitions than the study has.")
        renamings = tuple(Renaming(**renaming) for renaming in stored["renamings"])
        return cls(study, stored["valid_from"], sessions, renamings, stored["new_names"])

    def with_session(self, study: Definition, start: SessionInfo) -> Self:
        """Add a session, after which the folder holds `study`."""
        return replace(self, definition=study, sessions=[*self.sessions, start])

    def discarding(self, labels: LabelsBySection) -> Self:
        """Return a copy in which no record written so far counts for these labels."""
        next_session = len(self.sessions)
        valid_from = {
            section: self.valid_from[section] | dict.fromkeys(labels.get(section, ()), next_session)
            for section in SECTIONS
        }
        return replace(self, valid_from=valid_from)

    def current_place(self, at: dict[str, Any], session: int) -> dict[str, Any] | None:
        """Put a session's coordinates under today's label. Return None if they were discarded."""
        for renaming in self.renamings:
            if session >= renaming.session:
                continue
            label = at.get("dataset", "")
            if session < renaming.valid_from.get(label, inf):
                return None
            at = at | {"dataset": renaming.labels[label]}
        return at

    def current_record(self, record: Record, session: int) -> Record | None:
        """Put a session's record under today's labels, without what has been discarded since."""
        at = self.current_place(record.at, session)
        if at is None:
            return None
        if at != record.at:
            record = record._replace(at=at)
        if session < self.valid_from[METHODS].get(record.method, inf):
            return None
        if session < self.valid_from[DATA].get(record.dataset, inf):
            return None
        first_sessions = self.valid_from[METRICS]
        if not first_sessions or session >= max(first_sessions.values()):
            return record
        values = {
            name: value
            for name, value in record.values.items()
            if session >= first_sessions.get(metric_of(name), 0)
        }
        return record._replace(values=values)

    @property
    def latest_run(self) -> SessionInfo:
        """The last session, passing over pilots and sessions that only scored if possible."""
        full_runs = [start for start in self.sessions if start.asked]
        return (full_runs or self.sessions)[-1]

    def unread(self) -> dict[str, str]:
        """Say, by label, why the latest run skipped files of a suite."""
        return self.latest_run.unread or {}

    def versions_of(self, package: str) -> list[str]:
        """List a package's distinct versions, since all that uses it was last redone."""
        first_sessions = [
            self.valid_from[section].get(label, 0)
            for section in SECTIONS
            for label, entry in self.definition.entries(section).items()
            if package in entry.packages
        ]
        sessions = self.sessions[min(first_sessions, default=0) :]
        used = [start.versions[package] for start in sessions if package in start.versions]
        return list(dict.fromkeys(used))

    def versions(self) -> dict[str, str]:
        """Give each package's version, or several with commas if it changed between sessions."""
        names = [*self.sessions[-1].versions, *self.definition.packages]
        return {name: ", ".join(self.versions_of(name)) for name in names}


def check_checksum(stored: dict[str, Any]) -> None:
    if "crc" in stored and stored["crc"] != _checksum(stored):
        raise ValueError("It fails its checksum, so it was damaged or edited.")


def _checksum(stored: dict[str, Any]) -> int:
    """Sum up everything that decides which records count, and what they mean."""
    deciding = [stored["study"], stored["valid_from"], len(stored["sessions"])]
    deciding += stored.get("renamings", [])
    deciding += stored.get("new_names", {}).items()
    return zlib.crc32(json.dumps(deciding).encode())
