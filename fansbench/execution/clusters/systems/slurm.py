"""Slurm: see sbatch(1), squeue(1) and scancel(1)."""

from collections.abc import Mapping, Sequence
from typing import ClassVar

from .base import BatchSystem, Phase


class Slurm(BatchSystem):
    jobqueue_class = "SLURMCluster"
    submitted_pattern = r"(?:Submitted batch job |^)(\d+)(?:(?: on cluster |;)(\S+))?\s*$"
    temporary_pattern = r"MaxSubmit|GrpSubmit|Unable to contact|Zero Bytes|in standby mode"
    listed_pattern = r"^(\d+) (.+?)(?: None)?$"
    phase_patterns: ClassVar = {
        Phase.EXPIRED: r"TIMEOUT.*|COMPLETING TimeLimit",
        Phase.RUNNING: r"(RUNNING|COMPLETING).*",
        Phase.SUSPENDED: r"(SUSPENDED|STOPPED).*",
        Phase.ENDED: (
            r"(BOOT_FAIL|CANCELLED|COMPLETED|DEADLINE|FAILED|NODE_FAIL|OUT_OF_MEMORY|PREEMPTED).*"
            r"|PENDING (PartitionTimeLimit|\w+Max\w+PerJob\w*|launch failed.*)"  # never starts
        ),
    }

    def environment(self, inherited: Mapping[str, str]) -> dict[str, str]:
        # SQUEUE_PARTITION and its like would hide our jobs, even with --all.
        filters = ("SQUEUE_", "SCANCEL_")
        return {name: value for name, value in inherited.items() if not name.startswith(filters)}

    def list_command(self, numbers: Sequence[str], cluster: str, user: str) -> list[str]:
        options = ["--all", "--states=all", "--noheader", f"--user={user}", "--format=%i %T %r"]
        return ["squeue", *self.cluster_options(cluster), *options]

    def cluster_options(self, cluster: str) -> list[str]:
        return ["-M", cluster] if cluster else []

    def parse_duration(self, text: str) -> float:
        """Convert minutes[:seconds], hours:minutes:seconds or days-hours[:minutes[:seconds]]."""
        days, _, text = text.rpartition("-")
        least_colons = 2 if days else 1
        while text.count(":") < least_colons:
            text += ":0"
        return 86400 * float(days or 0) + super().parse_duration(text)
