"""The result of one cell, as a line of a run folder. docs/run-folder.md describes the fields."""

import json
import math
import zlib
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple, Self

from ..data.recurring_rows import RowTally
from ..notices import CellNotice
from ..resampling.schemes.hold_out import HoldOut

JOURNALS = "cells"


def journal(folder: Path, session: int) -> Path:
    """Give the path of the file that holds a session's records."""
    return folder / JOURNALS / f"{session:04}.jsonl"


class Origin(NamedTuple):
    """Where a cell was computed."""

    host: str
    cpu: str
    job: str | None


class Cost(NamedTuple):
    """What a cell took to compute."""

    fit_seconds: float
    predict_seconds: float
    worker_seconds: float = 0.0  # its share of a worker's time on its unit, times its threads
    megabytes: int = 0  # the worker's peak so far
    wall_seconds: float = math.nan  # of fitting and predicting
    threads: int = 1  # of its worker


class StoredPrediction(NamedTuple):
    """Where a cell's prediction is stored, and what its numbers stand for."""

    session: int
    offset: int
    size: int
    crc: int
    classes: tuple[Any, ...]
    seed: int


class Record(NamedTuple):
    """The result of one cell.

    A failed cell has just an `error`. An `added` record has just further values for finished cells.
    """

    at: dict[str, Any]  # the cell's labels, along only the dimensions that reach its method
    values: Mapping[str, float] = {}
    error: str | None = None
    checksum: int = 0  # of the rows that a data function drew
    test_share: float = math.nan
    labels_checksum: int | None = None  # of the predicted classes
    origin: Origin = Origin("", "", None)
    warnings: tuple[str, ...] = ()  # as the method, the metrics and the data function raised them
    notices: tuple[CellNotice, ...] = ()
    scheme: str = HoldOut.name
    test_rows: tuple[int, ...] = ()  # where they may recur: checksums of their set and their order
    tally: RowTally | None = None  # of a data function's rows, in its first repetitions
    cost: Cost | None = None
    chosen: Mapping[str, Any] = {}  # the parameters that a search chose
    edges: Mapping[str, str] = {}  # "lower" or "upper", for those at an edge of its space
    trials: str = ""  # its candidates and their inner scores, as `pack_trials` gives them
    majority: Mapping[str, float] = {}  # what `majority` scores on the same split
    training_counts: tuple[int, ...] = ()  # by class, to score `majority` by a later metric
    prediction_place: StoredPrediction | None = None
    added: bool = False
    prediction_bytes: bytes | None = None  # on their way from a worker to that place

    @property
    def method(self) -> str:
        return str(self.at["classifier"])

    @property
    def dataset(self) -> str:
        return str(self.at.get("dataset", ""))

    def without_prediction(self) -> Self:
        return self._replace(prediction_place=None, prediction_bytes=None)

    def to_line(self) -> str:
        """Write the record as one line of JSON, which ends with its checksum."""
        line: dict[str, Any] = {"at": self.at}
        values = _write_values(self.values)
        if self.error is not None:
            line["error"] = self.error
        elif self.added:
            line["added"] = values
        else:
            line["values"] = values
            line["checksum"] = self.checksum
            line["test_share"] = self.test_share
            line["predicted"] = self.labels_checksum
            line.update(self.origin._asdict())
        if self.majority:
            line["majority"] = _write_values(self.majority)
        for name in _OPTIONAL:
            value = getattr(self, name)
            if value != self._field_defaults[name]:
                line[name] = value
        if self.prediction_place:
            line["kept"] = self.prediction_place
        return _with_checksum(line)

    @classmethod
    def from_line(cls, text: bytes) -> Self:
        """Read a line. Raise ValueError if it is torn, damaged, or no record."""
        try:
            line = _decode(text.decode())
            record = cls._from_json(line)
            if "crc" in line:
                is_sound = line["crc"] == zlib.crc32(text[: text.rindex(b',"crc":')])
            else:
                is_sound = line.keys() <= _FIELDS and record.is_plausible()
        except (AttributeError, LookupError, RecursionError, TypeError) as error:
            raise ValueError("The line is no record.") from error
        if not is_sound:
            raise ValueError("The record is damaged.")
        return record

    def is_plausible(self) -> bool:
        """Check what can be checked of a line that has no checksum."""
        has_labels = all(isinstance(label, str | int | float) for label in self.at.values())
        if not (has_labels and {"classifier", "repetition"} <= self.at.keys()):
            return False
        if self.error is not None or self.added:
            return isinstance(self.error, str | None)
        return 0 <= self.values["accuracy"] <= 1 and self.values["seconds"] >= 0

    @classmethod
    def _from_json(cls, line: dict[str, Any]) -> Self:
        if "error" in line:
            return cls(line["at"], error=line["error"])
        warnings = tuple(line.get("warnings", ()))
        majority = _read_values(line.get("majority", {}))
        if "added" in line:
            values = _read_values(line["added"])
            return cls(line["at"], values, warnings=warnings, majority=majority, added=True)
        return cls(
            line["at"],
            _read_values(line["values"]),
            checksum=line["checksum"],
            test_share=line["test_share"],
            labels_checksum=line.get("predicted"),
            origin=Origin(line["host"], line["cpu"], line["job"]),
            warnings=warnings,
            notices=tuple(map(CellNotice, line.get("notices", ()))),
            scheme=line.get("scheme", HoldOut.name),
            test_rows=tuple(line.get("test_rows", ())),
            tally=RowTally(*line["tally"]) if "tally" in line else None,
            cost=Cost(*line["cost"]) if "cost" in line else None,
            chosen=line.get("chosen", {}),
            edges=line.get("edges", {}),
            trials=line.get("trials", ""),
            majority=majority,
            training_counts=tuple(line.get("training_counts", ())),
            prediction_place=_read_kept(line["kept"]) if "kept" in line else None,
        )


# A line has these only where they differ from the record's default.
_OPTIONAL = (
    "warnings",
    "notices",
    "scheme",
    "test_rows",
    "tally",
    "cost",
    "chosen",
    "edges",
    "trials",
    "training_counts",
)
_OUTCOMES = ("error", "added", "values", "checksum", "test_share", "predicted", "majority", "kept")
_FIELDS = {"at", *_OUTCOMES, *Origin._fields, *_OPTIONAL}
_encode = json.JSONEncoder(separators=(",", ":")).encode
_decode = json.JSONDecoder().decode


def _with_checksum(line: dict[str, Any]) -> str:
    body = _encode(line)[:-1]
    return f'{body},"crc":{zlib.crc32(body.encode())}}}\n'


def with_kept(text: bytes, kept: StoredPrediction) -> bytes:
    """Give a sound line with another place for its prediction, and all else as it was written."""
    line = _decode(text.decode())
    line.pop("crc", None)
    return _with_checksum(line | {"kept": kept}).encode()


@cache
def metric_of(name: str) -> str:
    """Give the metric behind a value. A metric that returns a dict has values `metric.key`."""
    return name.partition(".")[0]


def _to_json(value: float) -> float | str | None:
    """Write NaN as null and infinity as text, since JSON has neither."""
    if math.isfinite(value):
        return value
    return None if math.isnan(value) else str(value)


def _write_values(values: Mapping[str, float]) -> dict[str, Any]:
    return {name: _to_json(value) for name, value in values.items()}


def _read_values(stored: dict[str, Any]) -> dict[str, float]:
    return {name: math.nan if value is None else float(value) for name, value in stored.items()}


def _read_kept(stored: list[Any]) -> StoredPrediction:
    session, offset, size, crc, classes, seed = stored
    return StoredPrediction(session, offset, size, crc, tuple(classes), seed)
