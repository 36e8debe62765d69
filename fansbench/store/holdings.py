"""What a folder has finished cells of. Only that needs protecting from a changed study."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from .record import Record, metric_of


class Holdings:
    def __init__(self, records: Iterable[Record] = ()) -> None:
        self.methods: dict[str, set[str]] = defaultdict(set)  # the data sets of each
        self.metrics: dict[str, set[str]] = defaultdict(set)  # likewise
        self.data: set[str] = set()
        self.places: set[tuple[str, Any]] = set()  # a dimension's name, and a label along it
        for record in records:
            if record.error is None:
                self.methods[record.method].add(dataset := record.dataset)
                self.data.add(dataset)
                self.places.update(record.at.items())
                for name in record.values:
                    self.metrics[metric_of(name)].add(dataset)
        self.methods, self.metrics = dict(self.methods), dict(self.metrics)
