"""The result of one cell, as a line of a run folder."""

import json
import math
import zlib
from collections.abc import Mapping
from functools import cache
from typing import Any, NamedTuple, Self

from ..resampling.schemes import HOLD_OUT


class Origin(NamedTuple):
    host: str
    cpu: str
    job: str | None


class Cost(NamedTuple):
    fit_seconds: float
    predict_seconds: float
    worker_seconds: float = 0.0  # its share of all that a worker spent on its unit
    megabytes: int = 0  # the worker's peak so far
    wall_seconds: float = math.nan  # of fitting and predicting; format 2 has none


class Kept(NamedTuple):
    """Where a cell's prediction lies, and what its numbers stand for."""

    session: int
    offset: int
    size: int
    crc: int
    classes: tuple[Any, ...]
    seed: int


class Record(NamedTuple):
    """`at` names only the dimensions that reach the method.

    A failed cell has just an `error`. An `added` record has just further values for finished cells.
    """

    at: dict[str, Any]
    values: Mapping[str, float] = {}
    error: str | None = None
    checksum: int = 0  # of the rows that a data function drew
    test_share: float = math.nan
    predicted: int | None = None  # a checksum of the predicted classes
    origin: Origin = Origin("", "", None)
    warnings: tuple[str, ...] = ()
    scheme: str = HOLD_OUT
    test_rows: tuple[int, ...] = ()  # where they may recur: checksums of their set and their order
    cost: Cost | None = None
    chosen: Mapping[str, Any] = {}  # by a search
    kept: Kept | None = None
    added: bool = False
    prediction: bytes | None = None  # on its way from a worker to the place that `kept` will name

    @property
    def method(self) -> str:
        return str(self.at["classifier"])

    @property
    def dataset(self) -> str:
        return str(self.at.get("dataset", ""))

    def to_line(self) -> str:
        line: dict[str, Any] = {"at": self.at}
        values = {name: _to_json(value) for name, value in self.values.items()}
        if self.error is not None:
            line["error"] = self.error
        elif self.added:
            line["added"] = values
        else:
            line |= {"values": values, "checksum": self.checksum, "test_share": self.test_share}
            line |= {"predicted": self.predicted, **self.origin._asdict()}
        scheme = self.scheme != HOLD_OUT and self.scheme
        optional = zip(
            _OPTIONAL,
            (self.warnings, scheme, self.test_rows, self.cost, self.chosen, self.kept),
            strict=True,
        )
        return _with_checksum(line | {name: value for name, value in optional if value})

    @classmethod
    def from_line(cls, text: bytes) -> Self:
        """Raises ValueError if the line is torn, damaged, or no record."""
        try:
            record = cls._from_json(line := _decode(text.decode()))
            if "crc" in line:
                sound = line["crc"] == zlib.crc32(text[: text.rindex(b',"crc":')])
            else:
                sound = line.keys() <= _FIELDS and record.is_plausible()
        except (AttributeError, LookupError, RecursionError, TypeError) as error:
            raise ValueError("The line is no record.") from error
        if not sound:
            raise ValueError("The record is damaged.")
        return record

    def is_plausible(self) -> bool:
        """All that can be asked of a record from before there were checksums."""
        labels = all(isinstance(each, str | int | float) for each in self.at.values())
        if not (labels and {"classifier", "repetition"} <= self.at.keys()):
            return False
        if self.error is not None or self.added:
            return isinstance(self.error, str | None)
        return 0 <= self.values["accuracy"] <= 1 and self.values["seconds"] >= 0

    @classmethod
    def _from_json(cls, line: dict[str, Any]) -> Self:
        if "error" in line:
            return cls(line["at"], error=line["error"])
        warnings, cost, kept = tuple(line.get("warnings", ())), line.get("cost"), line.get("kept")
        stored = line["added" if "added" in line else "values"]
        values = {
            name: math.nan if value is None else float(value) for name, value in stored.items()
        }
        if "added" in line:
            return cls(line["at"], values, warnings=warnings, added=True)
        return cls(
            line["at"],
            values,
            None,
            line["checksum"],
            line["test_share"],
            line.get("predicted"),
            Origin(line["host"], line["cpu"], line["job"]),
            warnings,
            line.get("scheme", HOLD_OUT),
            tuple(line.get("test_rows", ())),
            cost and Cost(*cost),
            line.get("chosen", {}),
            kept and Kept(*kept[:4], tuple(kept[4]), *kept[5:]),  # type: ignore[call-arg]
        )


_OPTIONAL = ("warnings", "scheme", "test_rows", "cost", "chosen", "kept")
_OUTCOMES = ("error", "added", "values", "checksum", "test_share", "predicted")
_FIELDS = {"at", *_OUTCOMES, *Origin._fields, *_OPTIONAL}
_encode, _decode = json.JSONEncoder(separators=(",", ":")).encode, json.JSONDecoder().decode


def _with_checksum(line: dict[str, Any]) -> str:
    body = _encode(line)[:-1]
    return f'{body},"crc":{zlib.crc32(body.encode())}}}\n'


def with_kept(text: bytes, kept: Kept) -> bytes:
    """Give a sound line with another place for its prediction, and all else as it was written."""
    line = _decode(text.decode())
    line.pop("crc", None)
    return _with_checksum(line | {"kept": kept}).encode()


@cache
def metric_of(name: str) -> str:
    """The metric behind a value. Those of a metric that returns a dict are named `metric.key`."""
    return name.partition(".")[0]


def _to_json(value: float) -> float | str | None:
    """JSON has no infinity and no NaN."""
    return value if math.isfinite(value) else None if math.isnan(value) else str(value)
