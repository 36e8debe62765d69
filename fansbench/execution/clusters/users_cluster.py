"""A cluster that the user started, and that we may neither restart nor configure."""

import contextlib
from collections.abc import Callable, Iterator
from typing import Any

from distributed import Client

from ...errors import RunError, describe_error
from ..progress import Activity
from .cluster import Cluster, describe_workers

_SHARED_PROCESS = (
    "A worker process computes one cell at a time, since its threads share the random generators. "
    "To fill all cores, start the cluster with one thread for each worker, as in "
    "Client(threads_per_worker=1) or `dask worker --nworkers 8 --nthreads 1`."
)


@contextlib.contextmanager
def users_cluster(client: Client | str, say: Callable[[str], None]) -> Iterator[Cluster]:
    """Use a client, which stays open, or a scheduler's address, with Dask's security settings."""
    with contextlib.ExitStack() as stack:
        if isinstance(client, str):
            try:
                client = stack.enter_context(Client(client, set_as_default=False))
            except (OSError, ValueError, TypeError, RuntimeError) as error:
                message = f"Cannot connect to the scheduler at {client}. {describe_error(error)}"
                raise RunError(message) from error
        yield Cluster(client, _SettingsCheck(client, say).poll)


class _SettingsCheck:
    """A check for those defaults of Dask that slow a run or stop it. `say` must drop repeats."""

    def __init__(self, client: Client, say: Callable[[str], None]) -> None:
        self._client = client
        self._say = say
        self._earlier_timeouts: set[float] | None = None

    def poll(self, slots: int, tasks: int) -> Activity:
        threads = self._client.nthreads()
        if any(count > 1 for count in threads.values()):
            self._say(_SHARED_PROCESS)
        self._check_timeouts(has_workers=bool(threads))
        return describe_workers(len(threads))

    def _check_timeouts(self, has_workers: bool) -> None:
        """Stop the run before a cell that outlasts `worker-ttl` could be taken for a crash."""
        timeouts = self._ttl_by_time()
        if self._earlier_timeouts is None:
            self._earlier_timeouts = set(timeouts)
        ttls = [ttl for time, ttl in timeouts.items() if time not in self._earlier_timeouts]
        if not ttls:
            return
        message = (
            f"Dask ended a worker that was silent for {ttls[0]:g} s, as one is while a method "
            "holds the GIL. Start the scheduler with distributed.scheduler.worker-ttl set to None, "
            "or let fansbench start the cluster."
        )
        if len(ttls) > 1 or not has_workers:  # a single one may have been suspended
            raise RunError(message)
        self._say(message)

    def _ttl_by_time(self) -> dict[float, float]:
        events: Any = self._client.get_events("scheduler")
        return {
            time: event["ttl"]
            for time, event in events
            if isinstance(event, dict) and event.get("action") == "worker-ttl-timed-out"
        }
