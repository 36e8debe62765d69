"""The fixed tables that a worker has fetched."""

import threading
from collections.abc import Callable
from typing import NamedTuple, NoReturn

from ...data.table import Table
from ..memory_file import MemoryFile

_SPARE_BYTES = 200_000_000  # for tables other than the latest


class FetchedTable(NamedTuple):
    table: Table
    size: int  # in bytes
    file: MemoryFile | None = None  # kept open, for the machine's other workers


def unfetched(label: str) -> NoReturn:
    """Stand in for `TableCache.get` in a design on its way to the workers.

    It is here since they import its module, and the driver's modules would cost them xarray.
    """
    raise LookupError(f"The table {label!r} stayed with the driver.")


class TableCache:
    """A cache of tables by label, which drops those that were used longest ago."""

    def __init__(self, fetch: Callable[[str], FetchedTable]) -> None:
        self._fetch = fetch
        self._lock = threading.Lock()
        self._fetched: dict[str, FetchedTable] = {}  # the latest comes last

    @property
    def maps_any(self) -> bool:
        return any(fetched.file for fetched in list(self._fetched.values()))

    def get(self, label: str) -> Table:
        with self._lock:
            if label in self._fetched:
                self._fetched[label] = self._fetched.pop(label)  # moves it to the end
            else:
                self._make_room()
                self._fetched[label] = self._fetch(label)
            return self._fetched[label].table

    def _make_room(self) -> None:
        while sum(fetched.size for fetched in self._fetched.values()) > _SPARE_BYTES:
            oldest = next(iter(self._fetched))
            del self._fetched[oldest]
