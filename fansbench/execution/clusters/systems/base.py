"""What the batch systems have in common. It builds commands and reads replies, but runs none."""

import contextlib
import re
from collections.abc import Mapping, Sequence
from enum import Enum
from typing import Any, ClassVar, NamedTuple

Phase = Enum("Phase", "WAITING RUNNING SUSPENDED ENDED EXPIRED")


class JobId(NamedTuple):
    number: str
    cluster: str = ""  # if it is not the default one


class State(NamedTuple):
    phase: Phase
    words: str  # the system's own


class System:
    jobqueue_class: ClassVar[str]
    # The rest are regular expressions.
    accepted: ClassVar[str]  # finds a new job's number, and perhaps its cluster
    temporary: ClassVar[str]  # finds a refusal that will pass
    line: ClassVar[str]  # finds a listed job's number and state
    phases: ClassVar[Mapping[Phase, str]]  # the first that matches a state; else the job waits
    no_such_job: ClassVar[str] = "(?!)"  # finds a complaint that leaves the listing good

    def adjusted(self, settings: dict[str, Any]) -> dict[str, Any]:
        """A profile's settings, with what dask-jobqueue would leave out of the job script."""
        return settings

    def environment(self, inherited: Mapping[str, str]) -> dict[str, str]:
        return dict(inherited)

    def reads_script_from_stdin(self, job: Any) -> bool:
        return False

    def list_command(self, numbers: Sequence[str], cluster: str, user: str) -> list[str]:
        raise NotImplementedError

    def cluster_options(self, cluster: str) -> list[str]:
        return []

    def job_id(self, reply: str) -> JobId | None:
        found = re.search(self.accepted, reply, re.MULTILINE)
        return found and JobId(*found.groups(""))

    def is_temporary(self, refusal: str) -> bool:
        general = r"timed? ?out|temporar|try again|connection refused"
        return bool(re.search(f"{self.temporary}|{general}", refusal, re.IGNORECASE))

    def is_listing(self, status: int, complaints: str) -> bool:
        lines = complaints.strip().splitlines()
        return not status or (bool(lines) and all(re.search(self.no_such_job, s) for s in lines))

    def states(self, listing: str) -> dict[str, State]:
        """By job number."""
        found = re.findall(self.line, listing, re.MULTILINE)
        return {number: self.state(words) for number, words in found}

    def state(self, words: str) -> State:
        matching = (phase for phase, pattern in self.phases.items() if re.fullmatch(pattern, words))
        return State(next(matching, Phase.WAITING), words)

    def walltime(self, written: Any) -> float | None:
        """In seconds, where it can be read."""
        with contextlib.suppress(ValueError):
            return self.seconds_of(str(written))
        return None

    def seconds_of(self, clock: str) -> float:
        """[[hours:]minutes:]seconds"""
        return sum(float(each or 0) * 60.0**i for i, each in enumerate(reversed(clock.split(":"))))
