"""What the driver knows of a cluster."""

from collections.abc import Callable
from typing import NamedTuple

from distributed import Client

from .watch import Watch


def describe_workers(slots: int, tasks: int = 0) -> str:
    return f"{slots} worker(s)" if slots else "waiting for workers"


class Cluster(NamedTuple):
    client: Client
    # Called often, with the number of slots and of tasks left. Says what the workers are doing.
    supervise: Callable[[int, int], str] = describe_workers
    size: int = 0  # the slots that it is meant to have, if that is known
    watch: Watch | None = None  # only if we started it
    has_expired: Callable[[str], bool] = lambda worker_name: False
