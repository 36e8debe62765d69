"""Keeps the tables of a suite in a temporary file, so that memory holds only those in use."""

import pickle
import tempfile
import threading
import weakref
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from ..errors import RunError
from .table import Table

_IN_MEMORY = 50_000_000  # bytes, up to which no file is made


@dataclass(frozen=True, eq=False)
class Held:
    """Gives a table that stays in memory."""

    table: Table

    def __call__(self) -> Table:
        return self.table


class Shelf:
    def __init__(self) -> None:
        self._file = tempfile.SpooledTemporaryFile(_IN_MEMORY)  # noqa: SIM115
        self._lock = threading.Lock()
        weakref.finalize(self, self._file.close)

    def put(self, table: Table) -> Callable[[], Table]:
        try:
            with self._lock:
                offset = self._file.seek(0, 2)
                pickle.dump(table, self._file, protocol=5)
        except OSError as error:
            raise RunError(
                f"Cannot keep the data in {tempfile.gettempdir()}: {error.strerror}. Name a folder "
                "with more room in TMPDIR."
            ) from error
        return _Shelved(self, offset)

    def get(self, offset: int) -> Table:
        with self._lock:
            self._file.seek(offset)
            table: Table = pickle.load(self._file)
        return table


_latest = lru_cache(1)(Shelf.get)


@dataclass(frozen=True)
class _Shelved:
    shelf: Shelf
    offset: int

    def __call__(self) -> Table:
        return _latest(self.shelf, self.offset)

    def __reduce__(self) -> tuple[Any, ...]:
        return Held, (self(),)
