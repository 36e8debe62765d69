"""Finds workers that are suspended, frozen or cut off, so that others get their work.

A healthy worker sends no heartbeat either while compiled code holds the GIL. Its nanny is another
process, and can tell the two apart.
"""

import asyncio
import contextlib
import time
from collections.abc import Callable, Iterator
from typing import Any

from distributed import Client

from ..log import log_event

ROUND_SECONDS = 10.0
TIMEOUT_SECONDS = 10.0  # without a sign of life from a nanny, or from the driver itself
_SILENT_ROUNDS = 2  # without a heartbeat, before the nanny is asked
_STALLED_ROUNDS = 7  # counted, not timed, since the driver may be suspended too


class StallDetector:
    """A task that removes the workers that have stalled, or are long past the time limit.

    It runs on the scheduler's event loop, as the driver's thread may wait for a frozen worker.
    """

    def __init__(self, client: Client, say: Callable[[str], None]) -> None:
        self.overdue: set[str] = set()  # the workers that the driver finds past the time limit
        self._client = client
        self._scheduler = client.cluster.scheduler
        self._say = say
        self._worker_stalls: dict[str, float] = {}  # the latest, by address
        self._driver_stall = time.monotonic()
        self._last_awake = self._driver_stall

    def last_stall(self, address: str) -> float:
        """Return the time at which the worker, or the driver, was last seen to stand still."""
        self._note_driver_stall()
        return max(self._worker_stalls.get(address, 0.0), self._driver_stall)

    def _note_driver_stall(self) -> None:
        now = time.monotonic()
        if now - self._last_awake > TIMEOUT_SECONDS:
            self._driver_stall = now
        self._last_awake = now

    @contextlib.contextmanager
    def running(self) -> Iterator["StallDetector"]:
        loop = self._client.loop.asyncio_loop
        task = asyncio.run_coroutine_threadsafe(self._examine_suspects(), loop)
        try:
            yield self
        finally:
            task.cancel()

    async def _examine_suspects(self) -> None:
        examinations: dict[str, asyncio.Task[None]] = {}
        async with asyncio.TaskGroup() as tasks:
            while True:
                self._note_driver_stall()
                for address in filter(self._is_suspect, list(self._scheduler.workers)):
                    if address not in examinations or examinations[address].done():
                        examinations[address] = tasks.create_task(self._examine(address))
                await asyncio.sleep(min(1, ROUND_SECONDS / 4))

    def _is_suspect(self, address: str) -> bool:
        worker = self._scheduler.workers.get(address)
        if worker is None:
            return False
        is_silent = time.time() - worker.last_seen > _SILENT_ROUNDS * ROUND_SECONDS
        return is_silent or address in self.overdue

    async def _examine(self, address: str) -> None:
        """Ask the nanny about its worker in each round, until the worker is cleared or removed."""
        stalled_rounds = 0
        overdue_rounds = 0
        while self._is_suspect(address):
            overdue_rounds = overdue_rounds + 1 if address in self.overdue else 0
            # An overdue worker gets one round, since its result may be on the way.
            if stalled_rounds >= _STALLED_ROUNDS or overdue_rounds > 1:
                await self._remove(address, is_stalled=stalled_rounds > 0)
                return
            whole_round = asyncio.sleep(ROUND_SECONDS)
            is_running, _ = await asyncio.gather(self._ask_nanny(address), whole_round)
            if is_running:
                stalled_rounds = 0
            else:
                stalled_rounds += 1
                self._worker_stalls[address] = time.monotonic()

    async def _remove(self, address: str, is_stalled: bool) -> None:
        worker = self._scheduler.workers[address]
        if is_stalled:
            message = f"Worker {worker.name} on {worker.host} has stalled. Others get its work."
            log_event(message)
            self._say(message)
        else:
            log_event(f"Worker {worker.name} on {worker.host} is past the time limit. Killing it.")
        await self._ask_nanny(address, kill=True)
        await self._scheduler.remove_worker(address, stimulus_id="fansbench-stall", close=False)

    async def _ask_nanny(self, address: str, kill: bool = False) -> bool:
        """Ask a nanny whether its worker runs. With `kill` it kills the worker, and restarts it."""

        # A local function travels by value, so the nanny imports nothing of ours.
        def is_running(dask_worker: Any) -> bool:
            import psutil

            if dask_worker.worker_address != address or not dask_worker.pid:
                return False
            process = psutil.Process(dask_worker.pid)
            if kill:
                process.kill()
            return process.status() not in (psutil.STATUS_STOPPED, psutil.STATUS_TRACING_STOP)

        try:
            request = self._client.run(is_running, workers=[address], nanny=True, asynchronous=True)
            answers = await asyncio.wait_for(request, TIMEOUT_SECONDS)
            return bool(answers[address])
        except Exception:  # without an answer, the worker counts as stalled
            return False
