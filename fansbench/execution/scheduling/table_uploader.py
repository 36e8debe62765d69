"""Leaves each fixed table with the scheduler, for workers to fetch, while units need it.

Scattered data would die with its worker, and a dependency would tie tasks to one.
"""

from collections import Counter
from collections.abc import Iterable

from distributed import Client

from ...study.data.sources import FixedSource
from ...study.design.design import Design
from ...study.imports import pack
from .plan import Unit

_SPARE_BYTES = 100_000_000  # of tables that no unit needs now, but the next repetition will
_PIECE_BYTES = 2**26  # Dask's messages take no single value of 2 GB


class TableUploader:
    """The tables of one run in the scheduler's metadata, by label."""

    def __init__(self, client: Client, run: str, design: Design) -> None:
        self._client = client
        self._run = run
        self._design = design
        self._sizes: dict[str, int] = {}  # of the uploaded tables
        self._batch_counts: Counter[str] = Counter()  # how many batches need each table

    def upload(self, units: list[Unit]) -> None:
        """Keep the tables of a batch with the scheduler, until `release`."""
        sources = self._fixed_sources(units)
        self._batch_counts.update(sources.keys())
        for label in sources.keys() - self._sizes.keys():
            self._make_room()
            packed = pack(sources[label].table)
            starts = range(0, len(packed), _PIECE_BYTES)
            pieces = [packed[start : start + _PIECE_BYTES] for start in starts]
            self._client.set_metadata([self._run, label], pieces)
            self._sizes[label] = len(packed)

    def release(self, units: list[Unit]) -> None:
        self._batch_counts.subtract(self._fixed_sources(units).keys())

    def close(self) -> None:
        if self._sizes:
            self._client.set_metadata([self._run], None)

    def _fixed_sources(self, units: Iterable[Unit]) -> dict[str, FixedSource]:
        sources = {}
        for unit in units:
            point = self._design.settings[unit.settings[0]].data
            if isinstance(point.source, FixedSource):
                sources[point.dataset] = point.source
        return sources

    def _make_room(self) -> None:
        idle = [label for label in self._sizes if not self._batch_counts[label]]
        while sum(self._sizes[label] for label in idle) > _SPARE_BYTES:
            newest = idle.pop()
            self._client.set_metadata([self._run, newest], None)
            del self._sizes[newest]
