"""Leaves each fixed table with the scheduler, for workers to fetch, while units need it."""

from collections import Counter
from collections.abc import Iterable

from distributed import Client

from ...study.design import Design
from ...study.imports import pack
from ...study.sources import FixedSource
from .plan import Unit

_SPARE_BYTES = 100_000_000  # of tables that no unit needs now, but the next repetition will
_PIECE = 2**26  # Dask's messages take no single value of 2 GB


class Supply:
    """Not by scatter or by dependencies, which die with a worker, or tie tasks to one."""

    def __init__(self, client: Client, run: str, design: Design) -> None:
        self._client, self._run, self._design = client, run, design
        self._sizes: dict[str, int] = {}  # of those on offer
        self._users: Counter[str] = Counter()

    def _fixed(self, units: Iterable[Unit]) -> dict[str, FixedSource]:
        points = (self._design.settings[unit.settings[0]].data for unit in units)
        return {
            each.dataset: each.source for each in points if isinstance(each.source, FixedSource)
        }

    def offer(self, units: list[Unit]) -> None:
        needed = self._fixed(units)
        self._users.update(needed.keys())
        for label in needed.keys() - self._sizes.keys():
            self._make_room()
            packed = pack(needed[label].table)
            pieces = [packed[start : start + _PIECE] for start in range(0, len(packed), _PIECE)]
            self._client.set_metadata([self._run, label], pieces)
            self._sizes[label] = len(packed)

    def release(self, units: list[Unit]) -> None:
        self._users.subtract(self._fixed(units).keys())

    def _make_room(self) -> None:
        idle = [label for label in self._sizes if not self._users[label]]
        while sum(map(self._sizes.__getitem__, idle)) > _SPARE_BYTES:
            self._client.set_metadata([self._run, label := idle.pop()], None)
            del self._sizes[label]

    def close(self) -> None:
        if self._sizes:
            self._client.set_metadata([self._run], None)
