"""HTCondor: see condor_submit(1), condor_q(1), and JobStatus among the job ClassAd attributes."""

from collections.abc import Sequence
from typing import ClassVar

from .base import JobId, Phase, State, System

_NAMES = dict(
    zip("1234567", "idle running removed completed held sending suspended".split(), strict=True)  # noqa: SIM905
)


class HTCondor(System):
    jobqueue_class = "HTCondorCluster"
    accepted = r"submitted to cluster (\d+)"
    temporary = r"would exceed MAX_JOBS|Failed to connect|Can't find address"
    line = r"^(\d+\.\d+)\s+(\d.*?)(?: undefined)?\s*$"
    phases: ClassVar = {
        Phase.RUNNING: "running|sending",
        Phase.SUSPENDED: "suspended",
        Phase.ENDED: "(removed|completed|held).*",  # a held job would wait for ever
    }

    def job_id(self, reply: str) -> JobId | None:
        found = super().job_id(reply)
        return found and JobId(f"{found.number}.0")

    def list_command(self, numbers: Sequence[str], cluster: str, user: str) -> list[str]:
        return ["condor_q", user, "-autoformat:j", "JobStatus", "HoldReason"]

    def state(self, words: str) -> State:
        return super().state(_NAMES.get(words[0], words[0]) + words[1:])
