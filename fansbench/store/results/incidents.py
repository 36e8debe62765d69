"""What went wrong in the cells of a run: failures, warnings, and metrics without a finite value."""

import math
import sys
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Mapping
from typing import Any, NamedTuple

from ...labels import describe_point, list_some
from ...notices import CellNotice
from ..record import Record, metric_of
from .edges import describe_edges
from .sampling import Sampling

_MOST_WARNINGS = 10

Cell = frozenset[tuple[str, Any]]  # the items of a record's `at`


class Failure(NamedTuple):
    """The cells of one method that failed with one message."""

    cells: int
    first: dict[str, Any]
    traceback: str

    def __str__(self) -> str:
        place = describe_point(self.first)
        return f"{self.cells} cell(s) failed, first at {place}: {cause(self.traceback)}"


class NotFinite(NamedTuple):
    name: str
    state: str  # "undefined" or "infinite"
    method: str


def cause(traceback: str) -> str:
    """Give the exception that a traceback ends with, on one line."""
    lines = traceback.strip().splitlines()
    indented = [i for i, line in enumerate(lines) if line.startswith("  ")]
    start = indented[-1] + 1 if indented else 0
    return " ".join(lines[start:] or lines[-1:])


class Incidents:
    """What went wrong in a run. Each cell counts once, by its latest record."""

    def __init__(self, metrics: Collection[str], sampling: Sampling) -> None:
        self._metrics = frozenset(metrics)
        self._sampling = sampling
        self._failed: dict[Cell, Record] = {}
        self._warnings: dict[Cell, tuple[str, ...]] = {}
        self._notices: dict[Cell, tuple[CellNotice, ...]] = {}
        self._edges: dict[Cell, Mapping[str, str]] = {}  # of each search
        self._not_finite: dict[tuple[Cell, str], NotFinite] = {}

    def add(self, record: Record) -> None:
        cell = frozenset(record.at.items())
        if not record.added:
            self._forget_fit(cell)
        # Interned, as thousands of cells may have the same text.
        if record.error is not None:
            self._failed[cell] = record._replace(error=sys.intern(record.error))
        if record.warnings:
            earlier = self._warnings.get(cell, ())
            self._warnings[cell] = tuple({*earlier, *map(sys.intern, record.warnings)})
        if record.notices:
            self._notices[cell] = record.notices
        if record.trials:
            self._edges[cell] = record.edges
        if self._metrics:
            self._add_values(cell, record)

    def _add_values(self, cell: Cell, record: Record) -> None:
        for name, value in record.values.items():
            self._not_finite.pop((cell, name), None)
            if not math.isfinite(value) and metric_of(name) in self._metrics:
                state = "undefined" if math.isnan(value) else "infinite"
                self._not_finite[cell, name] = NotFinite(name, state, record.method)

    def _forget_fit(self, cell: Cell) -> None:
        self._failed.pop(cell, None)
        self._warnings.pop(cell, None)
        self._notices.pop(cell, None)
        self._edges.pop(cell, None)

    def forget(self, is_skipped: Callable[[dict[str, Any]], bool]) -> None:
        """Drop the incidents of cells that the results do not show."""
        for cell in {*self._failed, *self._warnings, *self._notices, *self._edges}:
            if is_skipped(dict(cell)):
                self._forget_fit(cell)
        for cell, name in list(self._not_finite):
            if is_skipped(dict(cell)):
                del self._not_finite[cell, name]

    def failures(self) -> list[Failure]:
        """Group the failed cells by method and error, the commonest first."""
        places = defaultdict(list)
        for record in self._failed.values():
            places[record.method, str(record.error)].append(record.at)
        failures = []
        for (_, traceback), cells in places.items():
            first = min(cells, key=lambda at: at["repetition"])
            failures.append(Failure(len(cells), first, traceback))
        return sorted(failures, key=lambda failure: -failure.cells)

    def notices(self) -> set[CellNotice]:
        return set().union(*self._notices.values())

    def edges(self) -> list[str]:
        """Say which searches mostly chose a value at an edge of their space."""
        return describe_edges(self._edges)

    def warnings(self) -> list[str]:
        """Describe the commonest warnings, every notice, and the values that are not finite."""
        notices = {cell: [n.text for n in found] for cell, found in self._notices.items()}
        commonest = _describe_warnings(self._warnings)[:_MOST_WARNINGS]
        all_notices = [*self._sampling.notices(), *_describe_warnings(notices)]
        return all_notices + self.edges() + commonest + self.not_finite(self._metrics)

    def not_finite(self, metrics: Collection[str]) -> list[str]:
        counts = Counter(self._not_finite.values())
        return [
            f"The metric {value.name} is {value.state} in {count} cell(s) of {value.method}."
            for value, count in sorted(counts.items())
            if metric_of(value.name) in metrics
        ]


def _describe_warnings(texts_by_cell: Mapping[Cell, Collection[str]]) -> list[str]:
    """Give a line for each text, the commonest first."""
    datasets_by_text = defaultdict(list)
    for cell, texts in texts_by_cell.items():
        for text in texts:
            datasets_by_text[text].append(dict(cell).get("dataset", ""))
    lines = []
    for text, datasets in sorted(datasets_by_text.items(), key=lambda item: -len(item[1])):
        where = f" of {list_some(sorted(set(datasets)))}" if any(datasets) else ""
        lines.append(f"{len(datasets)} cell(s){where} warned: {text}")
    return lines
