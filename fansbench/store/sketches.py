"""What a run keeps about its data, so that tests, and tables and figures of it, need no data."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Sketch:
    """A small summary of one table. docs/run-folder.md describes the fields."""

    at: dict[str, Any]  # its data set, and its point of the grid
    points: dict[str, list[list[float]]]  # some rows' first two principal components, by class
    explained: list[float]  # those components' shares of the variance
    correlations: list[int]  # a histogram of the correlations between features
    facts: dict[str, int] = field(default_factory=dict)  # counts, by their heading in a table
    notes: list[str] = field(default_factory=list)  # what the run said and warned of
    is_copied: bool = False  # whether it is a fixed table that was oversampled or bootstrapped

    @property
    def dataset(self) -> str:
        return str(self.at.get("dataset", ""))


def sketches_to_json(sketches: Iterable[Sketch]) -> str:
    return json.dumps([vars(sketch) for sketch in sketches], separators=(",", ":"))


def sketches_from_json(text: str | bytes) -> list[Sketch]:
    """Parse sketches. Damaged ones count as none, and the next run makes them anew."""
    try:
        sketches = [Sketch(**stored) for stored in json.loads(text)]
    except (RecursionError, TypeError, ValueError):
        return []
    return [sketch for sketch in sketches if isinstance(sketch.at, dict)]
