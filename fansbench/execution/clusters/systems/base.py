"""What the batch systems have in common."""

import re
from collections.abc import Mapping, Sequence
from enum import Enum
from typing import Any, ClassVar, NamedTuple

# A blocked job waits for something that seldom comes, such as its release from a hold.
Phase = Enum("Phase", "WAITING RUNNING SUSPENDED ENDED EXPIRED BLOCKED")


class JobId(NamedTuple):
    number: str
    cluster: str = ""  # or PBS's server, if the reply to the submission named it


class JobState(NamedTuple):
    phase: Phase
    words: str  # the system's own


class BatchSystem:
    """One kind of batch system. It builds commands and reads their replies, but runs none."""

    jobqueue_class: ClassVar[str]
    log_delay: ClassVar[float] = 0  # seconds that a job's logs may take to appear after its end
    # The rest are regular expressions.
    submitted_pattern: ClassVar[str]  # finds a new job's number, and perhaps its cluster
    temporary_pattern: ClassVar[str]  # finds a refusal that will pass
    listed_pattern: ClassVar[str]  # finds a listed job's number and state
    phase_patterns: ClassVar[Mapping[Phase, str]]  # the first match counts; else the job waits
    no_such_job_pattern: ClassVar[str] = "(?!)"  # finds an error that leaves the listing good

    def complete_settings(self, settings: dict[str, Any]) -> dict[str, Any]:
        """Add to a profile's settings what dask-jobqueue would leave out of the job script."""
        return settings

    def complete_job(self, job: Any) -> Any:
        """Set what dask-jobqueue has no setting for in one of its jobs, and return the job."""
        return job

    def environment(self, inherited: Mapping[str, str]) -> dict[str, str]:
        """Return the environment for the system's commands."""
        return dict(inherited)

    def reads_script_from_stdin(self, job: Any) -> bool:
        return False

    def list_command(self, numbers: Sequence[str], cluster: str, user: str) -> list[str]:
        """Return the command that lists these jobs, and perhaps others."""
        raise NotImplementedError

    def job_arguments(self, numbers: Sequence[str], cluster: str) -> list[str]:
        """Return the arguments that name these jobs to the command that cancels them."""
        return list(numbers)

    def job_id(self, reply: str) -> JobId | None:
        """Find the new job in the reply to a submission."""
        match = re.search(self.submitted_pattern, reply, re.MULTILINE)
        return JobId(*match.groups("")) if match else None

    def is_temporary(self, refusal: str) -> bool:
        general = r"timed? ?out|temporar|try again|connection refused"
        return bool(re.search(f"{self.temporary_pattern}|{general}", refusal, re.IGNORECASE))

    def is_listing(self, status: int, stderr: str) -> bool:
        """Tell whether a listing is good. It is, if it failed only for jobs that are gone."""
        if status == 0:
            return True
        errors = stderr.strip().splitlines()
        return bool(errors) and all(re.search(self.no_such_job_pattern, line) for line in errors)

    def states(self, listing: str) -> dict[str, JobState]:
        """Read the state of each listed job, by its number."""
        matches = re.findall(self.listed_pattern, listing, re.MULTILINE)
        return {number: self.state(words) for number, words in matches}

    def state(self, words: str) -> JobState:
        for phase, pattern in self.phase_patterns.items():
            if re.fullmatch(pattern, words):
                return JobState(phase, words)
        return JobState(Phase.WAITING, words)

    def walltime(self, written: Any) -> float | None:
        """Return a profile's walltime in seconds, or None if it cannot be read."""
        try:
            return self.parse_duration(str(written))
        except ValueError:
            return None

    def parse_duration(self, text: str) -> float:
        """Convert [[hours:]minutes:]seconds to seconds."""
        seconds = 0.0
        for field in text.split(":"):
            seconds = 60 * seconds + float(field or 0)
        return seconds
