"""What went wrong in the cells of a run: failures, warnings, and metrics without a finite value."""

import math
import sys
from collections import Counter, defaultdict
from collections.abc import Callable, Collection
from typing import Any, NamedTuple

from ..labels import NO_CHANCE, describe_point, list_some
from .record import Record, metric_of


class Failure(NamedTuple):
    """The cells of one method that failed with one message."""

    cells: int
    first: dict[str, Any]
    traceback: str

    def __str__(self) -> str:
        place = describe_point(self.first)
        return f"{self.cells} cell(s) failed, first at {place}: {cause(self.traceback)}"


def cause(traceback: str) -> str:
    """The exception that a traceback ends with."""
    lines = traceback.strip().splitlines()
    start = max((i + 1 for i, line in enumerate(lines) if line.startswith("  ")), default=0)
    return " ".join(lines[start:] or lines[-1:])


class Incidents:
    """Each cell counts once, by its latest record."""

    def __init__(self, metrics: Collection[str]) -> None:
        self._metrics = metrics
        self._failed: dict[frozenset[Any], Record] = {}
        self._warned: dict[frozenset[Any], tuple[str, ...]] = {}
        self._not_finite: dict[tuple[frozenset[Any], str], tuple[str, str, str]] = {}

    def add(self, record: Record) -> None:
        cell = frozenset(record.at.items())
        if not record.added:
            self._failed.pop(cell, None)
            self._warned.pop(cell, None)
        if record.error is not None:
            self._failed[cell] = record._replace(error=sys.intern(record.error))
        if record.warnings:
            self._warned[cell] = tuple(
                {*self._warned.get(cell, ()), *map(sys.intern, record.warnings)}
            )
        for name, value in record.values.items() if self._metrics else ():
            self._not_finite.pop((cell, name), None)
            if not math.isfinite(value) and metric_of(name) in self._metrics:
                kind = "undefined" if math.isnan(value) else "infinite"
                self._not_finite[cell, name] = name, kind, record.method

    def forget(self, is_skipped: Callable[[dict[str, Any]], bool]) -> None:
        self._failed = {k: v for k, v in self._failed.items() if not is_skipped(dict(k))}
        self._warned = {k: v for k, v in self._warned.items() if not is_skipped(dict(k))}
        self._not_finite = {k: v for k, v in self._not_finite.items() if not is_skipped(dict(k[0]))}

    def failures(self) -> list[Failure]:
        groups = defaultdict(list)
        for record in self._failed.values():
            groups[record.method, str(record.error)].append(record.at)
        found = [
            Failure(len(cells), min(cells, key=lambda at: at["repetition"]), traceback)
            for (_, traceback), cells in groups.items()
        ]
        return sorted(found, key=lambda each: -each.cells)

    def warnings(self) -> list[str]:
        warned = defaultdict(list)
        for cell, texts in self._warned.items():
            for text in texts:
                warned[text].append(dict(cell).get("dataset", ""))
        lines = [
            f"{len(data)} cell(s){f' of {list_some(sorted({*data}))}' * any(data)} warned: {text}"
            for i, (text, data) in enumerate(sorted(warned.items(), key=lambda each: -len(each[1])))
            if i < 10 or NO_CHANCE in text
        ]
        return lines + self.not_finite(self._metrics)

    def not_finite(self, metrics: Collection[str]) -> list[str]:
        return [
            f"The metric {name} is {kind} in {count} cell(s) of {method}."
            for (name, kind, method), count in sorted(Counter(self._not_finite.values()).items())
            if metric_of(name) in metrics
        ]
