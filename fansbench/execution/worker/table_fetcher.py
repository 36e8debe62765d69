"""Gets a table that `scheduling/table_server.py` offers.

A worker maps the copy that the driver or another worker has on its machine. Where there is none,
the first worker asks the driver for the table piece by piece, and the others wait for that copy.
"""

import asyncio
import contextlib
import pickle
import queue
import time
from collections.abc import Awaitable, Callable
from typing import Any, NamedTuple

from distributed import Worker

from ...errors import RunError
from ..memory_file import Layout, MemoryFile
from ..provenance import origin
from .table_cache import FetchedTable

PATIENCE_SECONDS = 30.0  # for the next piece of a table
_POLL_SECONDS = 0.05


class PieceRequest(NamedTuple):
    """What a worker tells the driver, to get the next piece of a table."""

    address: str
    label: str
    mark: bytes
    start: int


_awaited: dict[PieceRequest, queue.SimpleQueue[bytes]] = {}


def requests_topic(run: str) -> str:
    return f"{run}-tables"


def receive_piece(request: PieceRequest, piece: bytes) -> None:
    """Hand a piece to the task that waits for it. The driver runs this on the worker."""
    if inbox := _awaited.get(request):
        inbox.put(piece)


def ask_scheduler(worker: Worker, request: Callable[[], Awaitable[Any]]) -> Any:
    """Make a request on the worker's event loop, and wait for the answer."""

    async def send() -> Any:
        return await request()

    return asyncio.run_coroutine_threadsafe(send(), worker.loop.asyncio_loop).result()


class TableFetcher:
    """One worker's way to the tables of a run."""

    def __init__(self, worker: Worker, run: str) -> None:
        self._worker = worker
        self._run = run

    def fetch(self, label: str) -> FetchedTable:
        offer = self._ask("get_metadata", keys=[self._run, label, "offer"])
        if isinstance(offer, bytes):
            return FetchedTable(pickle.loads(offer), len(offer))
        layout = Layout(**offer)
        file = self._get_copy(label, layout)
        return FetchedTable(file.unpickle(layout), layout.size, file)

    def _get_copy(self, label: str, layout: Layout) -> MemoryFile:
        own = MemoryFile.create(layout.mark)
        paths = self._add_to_copies(label, own)
        earlier = paths[: paths.index(own.path)]  # so that no two workers wait for each other
        copy = _whole_copy(paths, layout, 0) or _whole_copy(earlier, layout, PATIENCE_SECONDS)
        if copy:
            self._add_to_copies(label, copy)  # so that it stays within reach if its maker dies
            return copy
        while own.size < layout.size:
            request = PieceRequest(self._worker.address, label, layout.mark, own.size)
            own.append(self._request_piece(request))
        return own

    def _add_to_copies(self, label: str, file: MemoryFile) -> list[str]:
        """List a file among this machine's copies of a table. Give their paths, in order."""
        keys = [self._run, label, "copies", origin().host]
        self._ask("set_metadata", keys=[*keys, file.path], value=True)
        return list(self._ask("get_metadata", keys=keys))

    def _request_piece(self, request: PieceRequest) -> bytes:
        inbox = _awaited[request] = queue.SimpleQueue()
        task = self._worker.get_current_task()
        try:
            # The scheduler forgets the task when its driver ends.
            while self._ask("get_task_status", keys=[task])[task] == "processing":
                self._ask("log_event", topic=requests_topic(self._run), msg=request._asdict())
                with contextlib.suppress(queue.Empty):
                    return inbox.get(timeout=PATIENCE_SECONDS)
        finally:
            del _awaited[request]
        raise RunError("The driver no longer offers the table.")

    def _ask(self, operation: str, **arguments: Any) -> Any:
        call = getattr(self._worker.scheduler, operation)
        return ask_scheduler(self._worker, lambda: call(**arguments))


def _whole_copy(paths: list[str], layout: Layout, patience: float) -> MemoryFile | None:
    for path in paths:
        copy = MemoryFile.open(path, layout.mark)
        if copy and _fills(copy, layout, patience):
            return copy
    return None


def _fills(copy: MemoryFile, layout: Layout, patience: float) -> bool:
    """Wait until a copy is whole. Give False if it stops growing, as when its maker has died."""
    size = 0
    last_growth = 0.0
    while copy.size < layout.size:
        if copy.size > size:
            size = copy.size
            last_growth = time.monotonic()
        if time.monotonic() - last_growth >= patience:
            return False
        time.sleep(_POLL_SECONDS)
    return True
