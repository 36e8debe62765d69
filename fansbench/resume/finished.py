"""What a folder has finished cells of. Only that needs protecting from a changed study."""

from collections.abc import Iterable
from typing import Any

from ..store.record import Record, metric_of


class FinishedCells:
    """The labels that occur in the successful records."""

    def __init__(self, records: Iterable[Record]) -> None:
        self.methods: dict[str, set[str]] = {}  # with the data sets of each
        self.metrics: dict[str, set[str]] = {}  # likewise
        self.data: set[str] = set()
        self.coordinates: set[tuple[str, Any]] = set()  # a dimension's name, and a label along it
        for record in records:
            if record.error is not None:
                continue
            dataset = record.dataset
            self.methods.setdefault(record.method, set()).add(dataset)
            self.data.add(dataset)
            self.coordinates.update(record.at.items())
            for name in record.values:
                self.metrics.setdefault(metric_of(name), set()).add(dataset)

    def labels(self, part: str) -> set[str]:
        """Return the labels under one of a definition's PARTS."""
        return set(getattr(self, part))
