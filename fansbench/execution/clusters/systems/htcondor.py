"""HTCondor: see condor_submit(1), condor_q(1), and JobStatus among the job ClassAd attributes."""

from collections.abc import Sequence
from typing import ClassVar

from .base import BatchSystem, JobId, JobState, Phase

_STATUS_NAMES = {
    "1": "idle",
    "2": "running",
    "3": "removed",
    "4": "completed",
    "5": "held",
    "6": "sending",
    "7": "suspended",
}


class HTCondor(BatchSystem):
    jobqueue_class = "HTCondorCluster"
    submitted_pattern = r"submitted to cluster (\d+)"
    temporary_pattern = r"would exceed MAX_JOBS|Failed to connect|Can't find address"
    listed_pattern = r"^(\d+\.\d+)\s+(\d.*?)(?: undefined)?\s*$"
    phase_patterns: ClassVar = {
        Phase.RUNNING: "running|sending",
        Phase.SUSPENDED: "suspended",
        Phase.ENDED: "(removed|completed|held).*",  # a held job would wait for ever
    }

    def job_id(self, reply: str) -> JobId | None:
        job = super().job_id(reply)
        return JobId(f"{job.number}.0") if job else None

    def list_command(self, numbers: Sequence[str], cluster: str, user: str) -> list[str]:
        return ["condor_q", user, "-autoformat:j", "JobStatus", "HoldReason"]

    def state(self, words: str) -> JobState:
        status = _STATUS_NAMES.get(words[0], words[0])
        hold_reason = words[1:]
        return super().state(status + hold_reason)
