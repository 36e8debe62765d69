"""HTCondor: see condor_submit(1), condor_q(1), and JobStatus among the job ClassAd attributes."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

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
_DIRECTIVES = {
    # A job inherits no variable unless it is named, and some sites refuse `getenv = true`.
    "getenv": "HOME, USER, PATH, LD_LIBRARY_PATH, PYTHONPATH, NUMBA_CACHE_DIR, XDG_CACHE_HOME",
    "transfer_executable": False,  # the node's own bash
}
_SITE_SETUP = "test -r /etc/profile && source /etc/profile"  # which defines `module`
# For bash's $'...'. No dollar sign may stay, since HTCondor would take it for a macro.
_ESCAPES = str.maketrans({"\\": r"\\", "'": r"\'", "\n": r"\n", "\r": r"\r", "$": r"\x24"})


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

    def complete_settings(self, settings: dict[str, Any]) -> dict[str, Any]:
        """Make the prologue one command, since dask-jobqueue joins its lines with semicolons."""
        script = "\n".join([_SITE_SETUP, *filter(None, settings["job_script_prologue"])])
        prologue = [
            f"eval $'{script.translate(_ESCAPES)}'",
            "test $? = 0 || exit",  # a syntax error ends only the eval
        ]
        directives = _DIRECTIVES | _read_directives(settings.get("job_extra_directives") or {})
        return settings | {"job_script_prologue": prologue, "job_extra_directives": directives}

    def complete_job(self, job: Any) -> Any:
        job.executable = "/bin/bash"  # as on the other systems; /bin/sh may lack `source`
        return job

    def job_id(self, reply: str) -> JobId | None:
        job = super().job_id(reply)
        return JobId(f"{job.number}.0") if job else None

    def list_command(self, numbers: Sequence[str], cluster: str, user: str) -> list[str]:
        return ["condor_q", user, "-autoformat:j", "JobStatus", "HoldReason"]

    def state(self, words: str) -> JobState:
        status = _STATUS_NAMES.get(words[0], words[0])
        hold_reason = words[1:]
        return super().state(status + hold_reason)


def _read_directives(written: Mapping[str, Any] | Sequence[Any]) -> dict[str, Any]:
    """Convert lines of `name = value` to the mapping that dask-jobqueue needs."""
    if isinstance(written, Mapping):
        return dict(written)
    directives = {}
    for line in written:
        name, equals, value = str(line).partition("=")
        if not equals:
            raise ValueError(f"job-extra-directives must read `name = value`, not {line!r}.")
        directives[name.strip()] = value.strip()
    return directives
