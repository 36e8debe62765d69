"""Slurm: see sbatch(1), squeue(1) and scancel(1)."""

from collections.abc import Mapping, Sequence
from typing import ClassVar

from .base import Phase, System


class Slurm(System):
    jobqueue_class = "SLURMCluster"
    accepted = r"(?:Submitted batch job |^)(\d+)(?:(?: on cluster |;)(\S+))?\s*$"
    temporary = r"MaxSubmit|GrpSubmit|Unable to contact|Zero Bytes|in standby mode"
    line = r"^(\d+) (.+?)(?: None)?$"
    phases: ClassVar = {
        Phase.EXPIRED: r"TIMEOUT.*|COMPLETING TimeLimit",
        Phase.RUNNING: r"(RUNNING|COMPLETING).*",
        Phase.SUSPENDED: r"(SUSPENDED|STOPPED).*",
        Phase.ENDED: (
            r"(BOOT_FAIL|CANCELLED|COMPLETED|DEADLINE|FAILED|NODE_FAIL|OUT_OF_MEMORY|PREEMPTED).*"
            r"|PENDING (PartitionTimeLimit|\w+Max\w+PerJob\w*|launch failed.*)"  # for ever
        ),
    }

    def environment(self, inherited: Mapping[str, str]) -> dict[str, str]:
        """SQUEUE_PARTITION and its like would hide our jobs, even with --all."""
        return {k: v for k, v in inherited.items() if not k.startswith(("SQUEUE_", "SCANCEL_"))}

    def list_command(self, numbers: Sequence[str], cluster: str, user: str) -> list[str]:
        options = ["--all", "--states=all", "--noheader", f"--user={user}", "--format=%i %T %r"]
        return ["squeue", *self.cluster_options(cluster), *options]

    def cluster_options(self, cluster: str) -> list[str]:
        return ["-M", cluster] if cluster else []

    def seconds_of(self, clock: str) -> float:
        """minutes[:seconds], hours:minutes:seconds, or days-hours[:minutes[:seconds]]"""
        days, _, clock = clock.rpartition("-")
        unwritten = 2 - clock.count(":") if days else ":" not in clock
        return 86400 * float(days or 0) + super().seconds_of(clock + ":0" * unwritten)
