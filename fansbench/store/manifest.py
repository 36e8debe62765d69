"""run.json: the study, each start of the run, and which records still count."""

import json
import zlib
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from math import inf
from typing import Any, NamedTuple, Self

from .definition import DATA, METHODS, METRICS, PARTS, Definition
from .record import Record, metric_of

FORMAT_VERSION = 2

ByPart = Mapping[str, Collection[str]]  # labels, under each of PARTS


class Start(NamedTuple):
    started: str
    versions: dict[str, str]
    until_se: float | None = None
    asked: dict[str, Any] | None = None  # labels by dimension, but a number for the repetitions
    unread: dict[str, str] | None = None  # by label, why each skipped file of a suite was


def _checksum(stored: dict[str, Any]) -> int:
    """Of all that decides which records count, and what they mean."""
    deciding = stored["study"], stored["valid_from"], len(stored["sessions"])
    return zlib.crc32(json.dumps(deciding).encode())


@dataclass(frozen=True)
class Manifest:
    study: Definition
    valid_from: dict[str, dict[str, int]]  # by part and label, the first session that counts
    sessions: list[Start]
    format_version: int = FORMAT_VERSION

    def to_json(self) -> dict[str, Any]:
        stored = {
            "format_version": self.format_version,
            "study": self.study.to_json(),
            "valid_from": self.valid_from,
            "sessions": [each._asdict() for each in self.sessions],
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
        return cls(study, valid_from, [Start(**each) for each in stored["sessions"]], version)

    def discarding(self, labels: ByPart) -> Self:
        """So that no record written so far counts for these."""
        later = {part: dict.fromkeys(labels.get(part, ()), len(self.sessions)) for part in PARTS}
        return replace(self, valid_from={p: self.valid_from[p] | later[p] for p in PARTS})

    def what_counts(self, record: Record, session: int) -> Record | None:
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
