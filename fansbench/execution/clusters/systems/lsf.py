"""IBM Spectrum LSF: see bsub(1) and bjobs(1)."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

from .base import Phase, System


class LSF(System):
    jobqueue_class = "LSFCluster"
    accepted = r"Job <(\d+)>"
    temporary = r"threshold reached|LSF is down|not responding|Cannot connect"
    line = r"^(\d+)\s+(\w+)"
    phases: ClassVar = {
        Phase.RUNNING: "RUN|UNKWN",
        Phase.SUSPENDED: "[SU]SUSP",
        Phase.ENDED: "DONE|EXIT|ZOMBI",
    }
    no_such_job = r"No (unfinished )?job found"

    def environment(self, inherited: Mapping[str, str]) -> dict[str, str]:
        """Or its commands retry for ever, and never give their reason."""
        return {"LSB_NTRIES": "1", **inherited}

    def reads_script_from_stdin(self, job: Any) -> bool:
        return bool(job.use_stdin)

    def list_command(self, numbers: Sequence[str], cluster: str, user: str) -> list[str]:
        return ["bjobs", "-a", "-noheader", "-o", "jobid stat"]

    def seconds_of(self, clock: str) -> float:
        """[hours:]minutes"""
        return 60 * super().seconds_of(clock)
