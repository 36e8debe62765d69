"""Hands each record to those that keep track of a run."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

import numpy as np
import xarray as xr

from .cells import SKIPPED, Cells
from .dataset import Sampling, to_dataset
from .incidents import Incidents
from .manifest import Manifest
from .record import Origin, Record
from .stopping import Mask


class Results:
    """The cells of the manifest's study."""

    def __init__(self, manifest: Manifest, records: Iterable[Record] = ()) -> None:
        self.manifest, self.cells = manifest, Cells(manifest.study)
        self.incidents = Incidents(manifest.study.metrics)
        self.origins: Counter[Origin] = Counter()
        self._sampling = Sampling(manifest.study)
        for record in records:
            self.add(record)

    def add(self, record: Record) -> None:
        if self.cells.add(record):
            self.incidents.add(record)
            if record.error is None and not record.added:
                self.origins[record.origin] += 1
                self._sampling.add(record)

    def skip(self, needless: Mask) -> None:
        """Which of the repetitions past `until_se` were computed is chance, so none is shown."""
        cells = self.cells
        cells.status[needless] = SKIPPED
        self.incidents.forget(lambda at: bool(np.all(cells.status[cells.index(at)] == SKIPPED)))

    def dataset(self, sketches: list[dict[str, Any]]) -> xr.Dataset:
        return to_dataset(self.cells, self._sampling, self.manifest, sketches)
