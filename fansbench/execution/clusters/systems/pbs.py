"""PBS Pro, OpenPBS and Torque: see qsub(1B) and qstat(1B)."""

from collections.abc import Sequence
from typing import ClassVar

from .base import BatchSystem, Phase


class PBS(BatchSystem):
    jobqueue_class = "PBSCluster"
    log_delay = 30  # they are copied back from the node
    submitted_pattern = r"^(\d+)(?:\.(\S+))?\s*$"
    temporary_pattern = (
        r"would exceed .*limit|Maximum number of jobs|cannot connect|Communication failure"
    )
    listed_pattern = r"^(\d+)\S*\s.*\s([A-Z])\s+\S+\s*$"
    phase_patterns: ClassVar = {
        Phase.RUNNING: "R|E",
        Phase.SUSPENDED: "S|U",
        Phase.ENDED: "C|F",
        Phase.BLOCKED: "H",  # for good after too many failed starts, but other holds look the same
    }
    no_such_job_pattern = r"Unknown Job Id|Job has finished"

    def list_command(self, numbers: Sequence[str], cluster: str, user: str) -> list[str]:
        # By number, since a user's listing lacks the jobs that were moved to a peer server.
        return ["qstat", *self.job_arguments(numbers, cluster)]

    def job_arguments(self, numbers: Sequence[str], cluster: str) -> list[str]:
        # A bare number would mean the default server's job of that number.
        suffix = f".{cluster}" if cluster else ""
        return [number + suffix for number in numbers]
