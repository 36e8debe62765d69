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

ROUND_SECONDS = 10.0
_SILENT_ROUNDS = 2  # without a heartbeat, before the nanny is asked
_STALLED_ROUNDS = 7  # counted, not timed, since the driver may be suspended too


class Watch:
    """Runs on the scheduler's event loop, as the driver's thread may wait for a frozen worker."""

    def __init__(self, client: Client, say: Callable[[str], None]) -> None:
        self._client, self._scheduler, self._say = client, client.cluster.scheduler, say
        self.overdue: set[str] = set()  # the workers that the driver finds past the time limit
        self._stalls: dict[str, float] = {}
        self._own_stall = self._awake = time.monotonic()

    def last_stall(self, address: str) -> float:
        """When the worker, or the driver itself, was last seen to stand still."""
        self._note_own_stall()
        return max(self._stalls.get(address, 0.0), self._own_stall)

    def _note_own_stall(self) -> None:
        if (now := time.monotonic()) - self._awake > ROUND_SECONDS:
            self._own_stall = now
        self._awake = now

    @contextlib.contextmanager
    def running(self) -> Iterator["Watch"]:
        patrol = asyncio.run_coroutine_threadsafe(self._patrol(), self._client.loop.asyncio_loop)
        try:
            yield self
        finally:
            patrol.cancel()

    async def _patrol(self) -> None:
        examined: dict[str, asyncio.Task[None]] = {}
        async with asyncio.TaskGroup() as tasks:
            while True:
                self._note_own_stall()
                examined = {address: task for address, task in examined.items() if not task.done()}
                for address in filter(self._is_suspect, self._scheduler.workers.keys() - examined):
                    examined[address] = tasks.create_task(self._examine(address))
                await asyncio.sleep(min(1, ROUND_SECONDS / 4))

    def _is_suspect(self, address: str) -> bool:
        if (worker := self._scheduler.workers.get(address)) is None:
            return False
        is_silent = time.time() - worker.last_seen > _SILENT_ROUNDS * ROUND_SECONDS
        return is_silent or address in self.overdue

    async def _examine(self, address: str) -> None:
        stalled = overdue = 0
        while self._is_suspect(address):
            overdue = overdue + 1 if address in self.overdue else 0  # its result may be on the way
            if stalled >= _STALLED_ROUNDS or overdue > 1:
                return await self._remove(address, is_stalled=stalled > 0)
            rest = asyncio.sleep(ROUND_SECONDS)
            runs, _ = await asyncio.gather(self._ask_nanny(address), rest)
            stalled = 0 if runs else stalled + 1
            if stalled:
                self._stalls[address] = time.monotonic()

    async def _remove(self, address: str, is_stalled: bool) -> None:
        if is_stalled:
            worker = self._scheduler.workers[address]
            self._say(f"Worker {worker.name} on {worker.host} has stalled. Others get its work.")
        await self._ask_nanny(address, kill=True)
        await self._scheduler.remove_worker(address, stimulus_id="fansbench-watch", close=False)

    async def _ask_nanny(self, address: str, kill: bool = False) -> bool:
        """Whether its worker runs. A worker that it kills, it restarts."""

        def ask(dask_worker: Any) -> bool:  # travels by value, so the nanny imports nothing of ours
            import psutil

            if dask_worker.worker_address != address or not dask_worker.pid:
                return False
            process = psutil.Process(dask_worker.pid)
            if kill:
                process.kill()
            return process.status() not in (psutil.STATUS_STOPPED, psutil.STATUS_TRACING_STOP)

        with contextlib.suppress(Exception):  # no answer is an answer
            answers = self._client.run(ask, workers=[address], nanny=True, asynchronous=True)
            return bool((await asyncio.wait_for(answers, ROUND_SECONDS))[address])
        return False
