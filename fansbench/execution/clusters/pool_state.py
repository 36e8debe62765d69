"""The decisions of a pool of batch jobs: when to submit, when to list, and which jobs are over."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from ..progress import Activity
from .systems.base import JobId, JobState, Phase

MAX_FALSE_STARTS = 3  # jobs in a row that end before a worker connects

# All in seconds.
SHORTEST_PAUSE = 10  # between listings
LONGEST_PAUSE = 60
LONGEST_BACK_OFF = 300  # after a refusal
TIME_TO_APPEAR = 300  # in a listing, which may be cached
TIME_TO_CONNECT = 600  # for a job that is said to run, or to be blocked
TIME_TO_RECONNECT = 120
# How long refusals are borne without any job: temporary ones, and others once a job was accepted.
_TEMPORARY_REFUSAL_LIMIT = 3600
_OTHER_REFUSAL_LIMIT = 600


class Refusal(NamedTuple):
    words: str  # the batch system's own
    is_temporary: bool


@dataclass(eq=False)
class Job:
    name: str
    id: JobId
    submitted: float
    last_alive: float  # when it last had workers, or a reason to have none
    false_starts: int  # of the jobs that it replaces, in a row
    state: JobState | None = None  # as last listed
    absences: int = 0  # in a row, from listings that should have had it
    connected: float | None = None  # when its first worker did
    has_workers: bool = False
    has_exited: bool = False  # whether its script has

    @property
    def phase(self) -> Phase | None:
        return self.state.phase if self.state else None


class Ending(NamedTuple):
    job: Job
    how: str  # for messages
    is_fatal: bool = False


class PoolState:
    """A state machine that is told the time and the events, and runs nothing."""

    def __init__(self, walltime: float | None, now: float) -> None:
        self.jobs: list[Job] = []
        self.expired: set[str] = set()  # the names of jobs
        self.refusal: Refusal | None = None  # of the latest submission
        self._walltime = walltime or math.inf
        self._last_change = now
        self._last_listing = now - 0.8 * SHORTEST_PAUSE  # so that the first comes soon
        self._system_answers = True
        self._false_starts: list[int] = []  # the counts that the next jobs inherit
        self._back_off = 0.0
        self._next_submission = now
        self._without_jobs_since = now
        self._any_accepted = False

    def wants_job(self, now: float, wanted: int) -> bool:
        return len(self.jobs) < wanted and now >= self._next_submission

    def accepted(self, now: float, name: str, id: JobId) -> None:
        """Note that the batch system has taken a job."""
        inherited = self._false_starts.pop() if self._false_starts else 0
        self.jobs.append(Job(name, id, submitted=now, last_alive=now, false_starts=inherited))
        self.refusal = None
        self._back_off = 0
        self._last_change = now
        self._any_accepted = True

    def refused(self, now: float, refusal: Refusal) -> bool:
        """Note that the batch system has refused a job, and tell whether to give up."""
        if self.jobs or not self.refusal:
            self._without_jobs_since = now
        self.refusal = refusal
        self._back_off = min(LONGEST_BACK_OFF, max(SHORTEST_PAUSE, 2 * self._back_off))
        self._next_submission = now + self._back_off
        waited = now - self._without_jobs_since
        if refusal.is_temporary:
            return waited >= _TEMPORARY_REFUSAL_LIMIT
        return not self._any_accepted or waited >= _OTHER_REFUSAL_LIMIT

    def observe(
        self, now: float, working: Collection[str], exited: Collection[str]
    ) -> list[Ending]:
        """Note the names of the jobs that have workers, and of those whose scripts have exited."""
        for job in self.jobs:
            has_workers = job.name in working
            if has_workers != job.has_workers:
                self._last_change = now
            job.has_workers = has_workers
            job.has_exited = job.name in exited
            if has_workers:
                job.last_alive = now
                if job.connected is None:
                    job.connected = now
        # A job that had workers is ended by the next listing, which may tell why it exited.
        failed = [job for job in self.jobs if job.has_exited and job.connected is None]
        return [self._end(now, job) for job in failed]

    def wants_listing(self, now: float) -> bool:
        pause = min(LONGEST_PAUSE, max(SHORTEST_PAUSE, (now - self._last_change) / 5))
        if now - self._last_listing < pause:
            return False
        return any(
            not job.has_workers or (job.state is None and now - job.submitted < TIME_TO_APPEAR)
            for job in self.jobs
        )

    def listed(self, now: float, states: Mapping[JobId, JobState] | None) -> list[Ending]:
        """Note a listing, which is None if the system did not answer."""
        self._last_listing = now
        self._system_answers = states is not None
        for job in self.jobs:
            if states is not None:
                _note_state(now, job, states.get(job.id))
            if not job.has_workers and not job.has_exited:
                self._excuse_missing_workers(now, job)
        over = [job for job in self.jobs if _is_over(now, job)]
        return [self._end(now, job) for job in over]

    def _excuse_missing_workers(self, now: float, job: Job) -> None:
        """Restart a job's time to connect, if it has a reason to have no workers."""
        if job.phase is Phase.WAITING and not job.absences and self._system_answers:
            job.last_alive = now
            if job.connected is not None:  # it may have been requeued
                job.connected = now
        elif job.phase not in (Phase.RUNNING, Phase.BLOCKED) and job.connected is None:
            job.last_alive = now

    def _end(self, now: float, job: Job) -> Ending:
        self.jobs.remove(job)
        self._last_change = now
        self._without_jobs_since = now
        cause = ""
        if job.state and job.phase not in (Phase.WAITING, Phase.RUNNING):
            cause = f" ({job.state.words})"
        if job.connected is None:
            is_fatal = self._count_false_start(now, job)
            return Ending(job, f"ended before a worker connected{cause}", is_fatal)
        if self.refusal:  # its place is free
            self._next_submission = now
        # Only Slurm lists the cause. A job's time began before its workers connected.
        nearly_walltime = max(self._walltime / 2, self._walltime - 300)
        if job.phase is Phase.EXPIRED or job.last_alive - job.connected >= nearly_walltime:
            self.expired.add(job.name)
            return Ending(job, "expired at its walltime")
        return Ending(job, f"was lost{cause}")

    def _count_false_start(self, now: float, job: Job) -> bool:
        """Count a job that never had a worker, and tell whether to give up."""
        count = job.false_starts + 1
        self._false_starts.append(count)
        if count < MAX_FALSE_STARTS:
            return False
        self._next_submission = now + LONGEST_BACK_OFF
        # One bad node must not end a run that others serve.
        return all(other.connected is None for other in self.jobs)

    def describe(self, slots: int) -> Activity:
        idle = [job for job in self.jobs if not job.has_workers]
        queued = [job.state for job in idle if job.state and job.phase is not Phase.RUNNING]
        waits = []
        if idle and not self._system_answers:
            waits.append("waiting for the batch system to answer")
        elif queued:
            waits.append(f"{len(queued)} job(s) waiting in the queue ({queued[0].words})")
        if self.refusal:
            waits.append("waiting to submit again")
        is_starting = idle and not queued and not slots
        workers = "jobs starting" if is_starting else f"{slots} worker(s)"
        return Activity(", ".join([workers, *waits]), is_waiting=bool(waits))


def _note_state(now: float, job: Job, state: JobState | None) -> None:
    if state is not None:
        job.state = state
        job.absences = 0
    elif job.state is not None or now - job.submitted > TIME_TO_APPEAR:
        job.absences += 1


def _is_over(now: float, job: Job) -> bool:
    if job.has_workers:
        return False
    if job.has_exited or job.phase in (Phase.ENDED, Phase.EXPIRED):
        return True
    silence = now - job.last_alive
    if job.connected is None:
        return job.absences >= 2 or silence > TIME_TO_CONNECT
    # The scheduler would not take back the workers of a suspended job.
    return job.phase is Phase.SUSPENDED or job.absences >= 1 or silence > TIME_TO_RECONNECT
