"""Where a run is to go, checked before anything starts."""

import os
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

from dask.utils import parse_timedelta
from distributed import Client

from ...errors import InputError, whole_number
from . import local, pool
from .cluster import NOTICES, Cluster
from .profiles import load_profile
from .users_cluster import users_cluster

_LONGEST_LIMIT = 365 * 24 * 3600


class Launch:
    """The choice of a cluster and its options. The arguments are those of `fansbench.run`."""

    def __init__(
        self,
        out: Path | None,
        *,
        workers: int | None = None,
        threads: int = 1,
        client: Client | str | None = None,
        cluster: str | os.PathLike[str] | None = None,
        jobs: int | None = None,
        cluster_options: Mapping[str, Any] | None = None,
        time_limit: float | str | None = None,
        dashboard: bool = False,
    ) -> None:
        if sum(choice is not None for choice in (workers, client, cluster)) > 1:
            raise InputError("Give only one of workers, cluster, and client (--scheduler).")
        if cluster is None and (jobs is not None or cluster_options):
            raise InputError("jobs and cluster options need a cluster profile (--cluster).")
        if not isinstance(client, Client | str | None):
            raise InputError(f"client must be a Dask Client or an address, not {client!r}.")
        if not isinstance(cluster, str | os.PathLike | None):
            raise InputError("cluster names a profile. For your own, give client=Client(cluster).")
        if client is not None and time_limit is not None:
            raise InputError("A time limit restarts workers, so it needs a cluster that we start.")
        self.out = out
        self.client = client
        self.dashboard = dashboard
        self.threads = whole_number("threads", threads, 1)
        self.workers = 0  # of the local cluster
        if workers is not None:
            self.workers = whole_number("workers", workers, 1)
        elif client is None and cluster is None:
            self.workers = local.count_workers(self.threads)
        self.jobs = 1 if jobs is None else whole_number("jobs", jobs, 1)
        self.time_limit = None if time_limit is None else _parse_time_limit(time_limit)
        self.profile = None
        if cluster is not None:
            self.profile = load_profile(cluster, cluster_options or {}, self.threads)

    @contextmanager
    def start(self, say: Callable[[str], None]) -> Iterator[Cluster]:
        """Run the cluster within a context. `say` gets the notices for the user."""
        say_once = cache(say)
        if self.client is not None:
            with users_cluster(self.client, say_once) as cluster:
                yield cluster
            return
        with self._start_our_own(say) as cluster:
            cluster.client.subscribe_topic(NOTICES, lambda event: say_once(event[1]))
            yield cluster

    def _start_our_own(self, say: Callable[[str], None]) -> AbstractContextManager[Cluster]:
        if self.profile:
            return pool.batch_cluster(self.profile, self.jobs, self.out, self.dashboard, say)
        return local.local_cluster(self.workers, self.dashboard, say, self.threads)


def _parse_time_limit(limit: float | str) -> float:
    with suppress(KeyError, ValueError, TypeError, IndexError):
        if clock := re.fullmatch(r"(\d+):(\d\d):(\d\d)", str(limit)):
            limit = 3600 * int(clock[1]) + 60 * int(clock[2]) + int(clock[3])
        seconds = float(parse_timedelta(limit))
        if 0 < seconds <= _LONGEST_LIMIT:
            return seconds
    raise InputError(f"The time limit must be a duration such as 90, 10m or 2h, not {limit!r}.")
