"""The result of one cell, as a line of a run folder."""

import json
import math
from collections.abc import Mapping
from typing import Any, NamedTuple, Self


class Origin(NamedTuple):
    host: str
    cpu: str
    job: str | None


class Record(NamedTuple):
    """`at` names only the dimensions that reach the method. A failed cell has just an `error`."""

    at: dict[str, Any]
    values: Mapping[str, float] = {}
    error: str | None = None
    checksum: int = 0  # of the rows that a data function drew
    test_share: float = math.nan
    predicted: int | None = None  # a checksum of the predicted classes
    origin: Origin = Origin("", "", None)
    warnings: tuple[str, ...] = ()

    @property
    def method(self) -> str:
        return str(self.at["classifier"])

    @property
    def dataset(self) -> str:
        return str(self.at.get("dataset", ""))

    def to_line(self) -> str:
        line: dict[str, Any] = {"at": self.at, "error": self.error}
        if self.error is None:
            line = {
                "at": self.at,
                "values": {name: _to_json(value) for name, value in self.values.items()},
                "checksum": self.checksum,
                "test_share": self.test_share,
                "predicted": self.predicted,
                **self.origin._asdict(),
                **({"warnings": self.warnings} if self.warnings else {}),
            }
        return json.dumps(line, separators=(",", ":")) + "\n"

    @classmethod
    def from_line(cls, text: bytes) -> Self:
        line = json.loads(text)
        if "error" in line:
            return cls(line["at"], error=line["error"])
        return cls(
            line["at"],
            {name: math.nan if v is None else float(v) for name, v in line["values"].items()},
            None,
            line["checksum"],
            line["test_share"],
            line.get("predicted"),
            Origin(line["host"], line["cpu"], line["job"]),
            tuple(line.get("warnings", ())),
        )


def _to_json(value: float) -> float | str | None:
    """JSON has no infinity and no NaN."""
    return value if math.isfinite(value) else None if math.isnan(value) else str(value)
