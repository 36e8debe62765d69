"""What the driver knows of a cluster."""

from collections.abc import Callable
from typing import NamedTuple

from distributed import Client

from ..progress import Activity
from .stall_detector import StallDetector

NOTICES = "fansbench-notices"  # the topic under which our own workers tell the user something


def describe_workers(slots: int, tasks: int = 0) -> Activity:
    if slots:
        return Activity(f"{slots} worker(s)")
    return Activity("waiting for workers", is_waiting=True)


class Cluster(NamedTuple):
    """A running cluster. A slot is a worker's thread."""

    client: Client
    # Called often, with the number of slots and of tasks left. It raises if the cluster has failed.
    poll: Callable[[int, int], Activity] = describe_workers
    size: int = 0  # the slots that it is meant to have, if that is known
    stall_detector: StallDetector | None = None  # only if we started the cluster
    has_expired: Callable[[str], bool] = lambda worker_name: False  # whether its job has
