"""Keeps the tables of a suite in a temporary file, so that memory holds only those in use."""

import os
import pickle
import tempfile
import threading
import weakref
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from ...errors import RunError
from ..table import Table

_IN_MEMORY = 50_000_000  # bytes, up to which no file is made


@dataclass(frozen=True, eq=False)
class InMemoryTable:
    """A loader whose table stays in memory."""

    table: Table

    def __call__(self) -> Table:
        return self.table


class DiskTables:
    """A temporary file of tables."""

    def __init__(self) -> None:
        self._file = tempfile.SpooledTemporaryFile(_IN_MEMORY)  # noqa: SIM115
        self._lock = threading.Lock()
        weakref.finalize(self, self._file.close)

    def put(self, table: Table) -> Callable[[], Table]:
        """Store a table, and return a function that loads it."""
        try:
            with self._lock:
                offset = self._file.seek(0, os.SEEK_END)
                pickle.dump(table, self._file, protocol=5)
        except OSError as error:
            raise RunError(
                f"Cannot keep the data in {tempfile.gettempdir()}: {error.strerror}. Name a folder "
                "with more room in TMPDIR."
            ) from error
        return _StoredTable(self, offset)

    def get(self, offset: int) -> Table:
        with self._lock:
            self._file.seek(offset)
            table: Table = pickle.load(self._file)
        return table


_get_and_keep_latest = lru_cache(1)(DiskTables.get)


@dataclass(frozen=True)
class _StoredTable:
    """A loader whose table is in the file. When it is pickled, it takes the table along."""

    tables: DiskTables
    offset: int

    def __call__(self) -> Table:
        return _get_and_keep_latest(self.tables, self.offset)

    def __reduce__(self) -> tuple[Any, ...]:
        return InMemoryTable, (self(),)
