"""The fixed tables that a worker has fetched."""

import pickle
import threading
from collections.abc import Callable

from ...data.table import Table

_SPARE_BYTES = 200_000_000  # beside the latest


class Tables:
    def __init__(self, fetch: Callable[[str], bytes]) -> None:
        self._fetch, self._lock = fetch, threading.Lock()
        self._held: dict[str, tuple[Table, int]] = {}  # with its size; the latest comes last

    def get(self, label: str) -> Table:
        with self._lock:
            if (held := self._held.pop(label, None)) is None:
                while sum(size for _, size in self._held.values()) > _SPARE_BYTES:
                    del self._held[next(iter(self._held))]
                held = pickle.loads(packed := self._fetch(label)), len(packed)
            self._held[label] = held
        return held[0]
