"""PBS Pro, OpenPBS and Torque: see qsub(1B) and qstat(1B)."""

from collections.abc import Sequence
from typing import ClassVar

from .base import Phase, System


class PBS(System):
    jobqueue_class = "PBSCluster"
    accepted = r"^(\d+)(?:\.\S+)?\s*$"
    temporary = r"would exceed .*limit|Maximum number of jobs|cannot connect|Communication failure"
    line = r"^(\d+)\S*\s.*\s([A-Z])\s+\S+\s*$"
    phases: ClassVar = {Phase.RUNNING: "R|E", Phase.SUSPENDED: "S|U", Phase.ENDED: "C|F"}
    no_such_job = r"Unknown Job Id|Job has finished"

    def list_command(self, numbers: Sequence[str], cluster: str, user: str) -> list[str]:
        """By number, since a user's listing lacks the jobs that were moved to a peer server."""
        return ["qstat", *numbers]
