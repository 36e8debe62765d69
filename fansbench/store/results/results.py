"""Gathers the records of a run into cells, incidents and a Dataset."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

import numpy as np
import xarray as xr

from ..manifest import Manifest
from ..record import Origin, Record
from ..sketches import Sketch
from .cells import OK, PENDING, SKIPPED, Cells
from .dataset import to_dataset
from .incidents import Incidents
from .majority import MajorityScores
from .quickest import QuickestRecords
from .sampling import Sampling
from .stopping import Mask


class Results:
    """The results of the manifest's study, as far as records have been added."""

    def __init__(self, manifest: Manifest) -> None:
        self.manifest = manifest
        self.cells = Cells(manifest.definition)
        self._sampling = Sampling(manifest.definition)
        self.incidents = Incidents(manifest.definition.metrics, self._sampling)
        self.majority = MajorityScores(manifest.definition)
        self.origins: Counter[Origin] = Counter()
        self.thread_counts: set[int] = set()
        self.quickest = QuickestRecords()
        self.finished_in = np.full(self.cells.shape, np.inf, np.float32)  # each cell's session
        self.damaged_records = 0

    def add_session(self, session: int, records: Iterable[Record]) -> None:
        """Add the stored records of one session, after those of the earlier ones."""
        for record in records:
            self.add(record)
            self.quickest.add(record)
        self.finished_in[(self.cells.status == OK) & (self.finished_in > session)] = session

    def add(self, record: Record) -> None:
        if self.cells.add(record):
            self.incidents.add(record)
            self.majority.add(record)
            if record.error is None and not record.added:
                self.origins[record.origin] += 1
                self.thread_counts.add(record.cost.threads if record.cost else 1)
                self._sampling.add(record)

    def lacks_damaged_cells(self) -> bool:
        return bool(self.damaged_records and (self.cells.status == PENDING).any())

    def skip(self, needless: Mask) -> None:
        """Hide the repetitions past `until_se`, since it is chance which of them were computed."""
        cells = self.cells
        cells.status[needless] = SKIPPED

        def is_skipped(at: dict[str, Any]) -> bool:
            places = cells.definition.places_of(at)
            return all(np.all(cells.status[cells.index(place)] == SKIPPED) for place in places)

        self.incidents.forget(is_skipped)

    def dataset(self, sketches: list[Sketch]) -> xr.Dataset:
        dataset = to_dataset(self.cells, self._sampling, self.manifest, sketches)
        return self.majority.add_to(dataset)
