"""IBM Spectrum LSF: see bsub(1) and bjobs(1)."""

import math
import re
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

from dask.utils import parse_bytes

from .base import BatchSystem, Phase


class LSF(BatchSystem):
    jobqueue_class = "LSFCluster"
    log_delay = 30  # they are copied from the job's spool folder
    submitted_pattern = r"Job <(\d+)>"
    temporary_pattern = r"threshold reached|LSF is down|not responding|Cannot connect"
    listed_pattern = r"^(\d+)\s+(\w+)"
    phase_patterns: ClassVar = {
        Phase.RUNNING: "RUN|UNKWN",
        Phase.SUSPENDED: "[SU]SUSP",
        Phase.ENDED: "DONE|EXIT|ZOMBI",
    }
    no_such_job_pattern = r"No (unfinished )?job found"

    def complete_settings(self, settings: dict[str, Any]) -> dict[str, Any]:
        """Reserve the memory, which -M only caps, unless the profile has its own way."""
        directives = list(settings.get("job_extra_directives") or [])
        skipped = settings.get("job_directives_skip") or []
        has_own = any(re.search(r"rusage\[[^]]*\bmem\b", str(line)) for line in directives)
        megabytes = math.ceil(parse_bytes(settings.get("mem") or settings["memory"]) / 2**20)
        # Sites differ in the default unit, and in whether the amount is for each core.
        reservation = f'-R "rusage[mem={megabytes}MB/host]"'
        if has_own or any(text in reservation for text in skipped):
            return settings
        return settings | {"job_extra_directives": [reservation, *directives]}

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
