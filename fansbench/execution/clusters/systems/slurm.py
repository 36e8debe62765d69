"""Slurm: see sbatch(1), squeue(1) and scancel(1)."""

import shlex
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

from .base import BatchSystem, Phase

# The reasons for which a pending job never starts. Slurm lists them in job_state_reason.c.
_HOPELESS_REASONS = (
    r"\w+Max\w+Per(Job|Node)\w*",
    r"QOSMin\w+",
    "(Account|QOS)NotAllowed",
    "BadConstraints",
    "DependencyNeverSatisfied",
    "JobHoldMaxRequeue",
    "MaxMemPerLimit",
    "PartitionTimeLimit",
)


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
            rf"|PENDING ({'|'.join(_HOPELESS_REASONS)})"
            r"|.* requeued held"  # after a failed launch, whose wording depends on the version
        ),
        Phase.BLOCKED: "PENDING (InvalidAccount|InvalidQOS|PartitionConfig)",
    }

    def complete_job(self, job: Any) -> Any:
        """Repeat the directives as options, or SBATCH_PARTITION and its like would win."""
        options = []
        for directive in job.job_header.splitlines():
            options += shlex.split(directive.removeprefix("#SBATCH"), comments=True)
        job.submit_command += " " + shlex.join(options)
        return job

    def environment(self, inherited: Mapping[str, str]) -> dict[str, str]:
        # SQUEUE_PARTITION and its like would hide our jobs, even with --all.
        filters = ("SQUEUE_", "SCANCEL_")
        return {name: value for name, value in inherited.items() if not name.startswith(filters)}

    def list_command(self, numbers: Sequence[str], cluster: str, user: str) -> list[str]:
        options = ["--all", "--states=all", "--noheader", f"--user={user}", "--format=%i %T %r"]
        return ["squeue", *_cluster_options(cluster), *options]

    def job_arguments(self, numbers: Sequence[str], cluster: str) -> list[str]:
        return [*_cluster_options(cluster), *numbers]

    def parse_duration(self, text: str) -> float:
        """Convert minutes[:seconds], hours:minutes:seconds or days-hours[:minutes[:seconds]]."""
        days, _, text = text.rpartition("-")
        least_colons = 2 if days else 1
        while text.count(":") < least_colons:
            text += ":0"
        return 86400 * float(days or 0) + super().parse_duration(text)


def _cluster_options(cluster: str) -> list[str]:
    return ["-M", cluster] if cluster else []
