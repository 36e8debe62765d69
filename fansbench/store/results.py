"""Hands each record to those that keep track of a run."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

import xarray as xr

from .cells import Cells
from .dataset import Sampling, to_dataset
from .incidents import Incidents
from .manifest import Manifest
from .record import Origin, Record


class Results:
    """The cells of the manifest's study. `Cells` explains `all_metrics`."""

    def __init__(
        self, manifest: Manifest, records: Iterable[Record] = (), *, all_metrics: bool
    ) -> None:
        self.manifest = manifest
        self.cells = Cells(manifest.study, all_metrics)
        self.incidents = Incidents(manifest.study.metrics)
        self.origins: Counter[Origin] = Counter()
        self._sampling = Sampling(manifest.study)
        for record in records:
            self.add(record)

    def add(self, record: Record) -> None:
        if self.cells.add(record):
            self.incidents.add(record)
            if record.error is None:
                self.origins[record.origin] += 1
                self._sampling.add(record)

    def dataset(self, sketches: list[dict[str, Any]]) -> xr.Dataset:
        return to_dataset(self.cells, self._sampling, self.manifest, sketches)
