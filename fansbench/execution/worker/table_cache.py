"""The fixed tables that a worker has fetched."""

import pickle
import threading
from collections.abc import Callable

from ...data.table import Table

_SPARE_BYTES = 200_000_000  # for tables other than the latest


class TableCache:
    """A cache of tables by label, which drops those that were used longest ago."""

    def __init__(self, fetch: Callable[[str], bytes]) -> None:
        self._fetch = fetch
        self._lock = threading.Lock()
        self._tables: dict[str, Table] = {}
        self._sizes: dict[str, int] = {}  # the latest comes last

    def get(self, label: str) -> Table:
        with self._lock:
            if label in self._tables:
                self._sizes[label] = self._sizes.pop(label)  # moves it to the end
            else:
                self._make_room()
                packed = self._fetch(label)
                self._tables[label] = pickle.loads(packed)
                self._sizes[label] = len(packed)
            return self._tables[label]

    def _make_room(self) -> None:
        while sum(self._sizes.values()) > _SPARE_BYTES:
            oldest = next(iter(self._sizes))
            del self._tables[oldest]
            del self._sizes[oldest]
