"""IBM Spectrum LSF: see bsub(1) and bjobs(1)."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

from .base import BatchSystem, Phase


class LSF(BatchSystem):
    jobqueue_class = "LSFCluster"
    submitted_pattern = r"Job <(\d+)>"
    temporary_pattern = r"threshold reached|LSF is down|not responding|Cannot connect"
    listed_pattern = r"^(\d+)\s+(\w+)"
    phase_patterns: ClassVar = {
        Phase.RUNNING: "RUN|UNKWN",
        Phase.SUSPENDED: "[SU]SUSP",
        Phase.ENDED: "DONE|EXIT|ZOMBI",
    }
    no_such_job_pattern = r"No (unfinished )?job found"

    def environment(self, inherited: Mapping[str, str]) -> dict[str, str]:
        # Without this, its commands retry for ever and never give their reason.
        return {"LSB_NTRIES": "1", **inherited}

    def reads_script_from_stdin(self, job: Any) -> bool:
        return bool(job.use_stdin)

    def list_command(self, numbers: Sequence[str], cluster: str, user: str) -> list[str]:
        return ["bjobs", "-a", "-noheader", "-o", "jobid stat"]

    def parse_duration(self, text: str) -> float:
        """Convert [hours:]minutes to seconds."""
        return 60 * super().parse_duration(text)
