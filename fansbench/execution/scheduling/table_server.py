"""Offers each fixed table to the workers, while units need it. `worker/table_fetcher.py` takes it.

Scattered data would die with its worker, and a dependency would tie tasks to one. So a small table
lies in the scheduler's metadata. Of a large one, that only says where each machine has its copy.
"""

import asyncio
import contextlib
import ctypes
import pickle
import sys
from collections import Counter
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from distributed import Client

from ...data.io.disk_tables import InMemoryTable
from ...study.data.sources import FixedSource
from ...study.design.design import Design
from ...study.imports import pack
from ..memory_file import MemoryFile, write_pickle
from ..provenance import origin
from ..worker.table_fetcher import PATIENCE_SECONDS, PieceRequest, receive_piece, requests_topic
from .plan import Unit

_SPARE_BYTES = 100_000_000  # of tables that no unit needs now, but the next repetition will
_SMALL_TABLE_BYTES = 4_000_000  # for smaller ones, a suite would need too many open files
_SMALL_ARRAY_BYTES = 50_000  # these stay within the pickle
_PIECE_BYTES = 2**23
_PIECES_AT_A_TIME = 4


class _Offer(NamedTuple):
    size: int
    file: MemoryFile | None = None  # of a large table
    mark: bytes = b""


class TableServer:
    """The tables of one run that workers can get, by label."""

    def __init__(self, client: Client, run: str, design: Design) -> None:
        self._client = client
        self._run = run
        self._design = design
        self._offers: dict[str, _Offer] = {}
        self._batch_counts: Counter[str] = Counter()  # how many batches need each table
        self._sending = asyncio.Semaphore(_PIECES_AT_A_TIME)

    def start(self) -> None:
        self._client.subscribe_topic(requests_topic(self._run), self._on_request)

    def offer(self, units: list[Unit]) -> None:
        """Offer the tables of a batch, until `release`."""
        sources = self._fixed_sources(units)
        self._batch_counts.update(sources.keys())
        for label in sources.keys() - self._offers.keys():
            self._make_room()
            self._offers[label] = self._publish(label, sources[label])

    def release(self, units: list[Unit]) -> None:
        self._batch_counts.subtract(self._fixed_sources(units).keys())

    def close(self) -> None:
        if self._offers:
            self._offers.clear()
            self._client.set_metadata([self._run], None)
        self._client.unsubscribe_topic(requests_topic(self._run))

    def _fixed_sources(self, units: Iterable[Unit]) -> dict[str, FixedSource]:
        sources = {}
        for unit in units:
            point = self._design.settings[unit.settings[0]].data
            if isinstance(point.source, FixedSource):
                sources[point.dataset] = point.source
        return sources

    def _make_room(self) -> None:
        idle = [label for label in self._offers if not self._batch_counts[label]]
        while sum(self._offers[label].size for label in idle) > _SPARE_BYTES:
            newest = idle.pop()
            self._client.set_metadata([self._run, newest], None)
            del self._offers[newest]

    def _publish(self, label: str, source: FixedSource) -> _Offer:
        buffers = []

        def stays_in_pickle(buffer: pickle.PickleBuffer) -> bool:
            if buffer.raw().nbytes < _SMALL_ARRAY_BYTES:
                return True
            buffers.append(buffer.raw())
            return False

        pickled = pack(source.table, stays_in_pickle)
        size = len(pickled) + sum(map(len, buffers))
        if size < _SMALL_TABLE_BYTES:
            self._client.set_metadata([self._run, label], {"offer": pack(source.table)})
            return _Offer(size)
        if size > _SPARE_BYTES:
            _return_freed_memory()
        file, layout = write_pickle(pickled, buffers)
        _, *buffer_extents = layout.extents  # the first is the pickle's
        for buffer, (start, end) in zip(buffers, buffer_extents, strict=True):
            if id(buffer.obj) == id(source.table.values):
                _drop_own_values(source, file.map()[start:end])
        entry = {"offer": layout._asdict(), "copies": {origin().host: {file.path: True}}}
        self._client.set_metadata([self._run, label], entry)
        return _Offer(size, file, layout.mark)

    def _on_request(self, event: tuple[float, dict[str, Any]]) -> None:
        _, request = event
        self._client.loop.add_callback(self._send_piece, PieceRequest(**request))

    async def _send_piece(self, request: PieceRequest) -> None:
        """Send a piece of a table to a worker, which asks again if that fails."""
        async with self._sending:
            offer = self._offers.get(request.label)
            if not (offer and offer.file and offer.mark == request.mark):
                return
            piece = bytes(offer.file.map()[request.start : request.start + _PIECE_BYTES])
            with contextlib.suppress(Exception):  # the worker may have died or stalled
                sent = self._client.run(
                    receive_piece, request, piece, workers=[request.address], asynchronous=True
                )
                await asyncio.wait_for(sent, PATIENCE_SECONDS)


def _return_freed_memory() -> None:
    """Give the system what reading a table has left with the allocators: up to twice its size."""
    if "pyarrow" in sys.modules:
        sys.modules["pyarrow"].default_memory_pool().release_unused()
    if sys.platform == "linux":
        c_library = ctypes.CDLL(None)
        if hasattr(c_library, "malloc_trim"):  # only glibc has it
            c_library.malloc_trim(0)


def _drop_own_values(source: FixedSource, mapped: memoryview) -> None:
    """Let the driver map the values of a large table too, in place of its own copy."""
    table = source.table
    is_large = table.values.nbytes > _SPARE_BYTES  # each mapping holds a file open
    if is_large and isinstance(source.load, InMemoryTable):
        values = np.frombuffer(mapped).reshape(table.values.shape)
        source.load = InMemoryTable(table._replace(values=values))
