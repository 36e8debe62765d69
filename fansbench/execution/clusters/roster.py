"""The decisions of a pool of batch jobs. It is told the time and events, and runs nothing."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from .systems.base import JobId, Phase, State

# All in seconds.
SHORTEST_PAUSE, LONGEST_PAUSE = 10, 60  # between listings
LONGEST_BACK_OFF = 300
TO_APPEAR = 300  # in a listing, which may be cached
TO_CONNECT, TO_RECONNECT = 600, 120  # for a job that is said to run
_REFUSALS_THAT_PASS, _OTHER_REFUSALS = 3600, 600  # with no job at all; the latter after a success
MAX_FALSE_STARTS = 3


class Refusal(NamedTuple):
    words: str
    is_temporary: bool


@dataclass(eq=False)
class Job:
    name: str
    id: JobId
    submitted: float
    last_sign: float  # when it last had workers, or a reason to have none
    false_starts: int  # of the jobs that it replaces, in a row
    state: State | None = None  # as last listed
    absences: int = 0  # in a row, from listings that should have had it
    connected: float | None = None  # when its first worker did
    has_workers: bool = False
    exited: bool = False  # its script did


class Ending(NamedTuple):
    job: Job
    how: str
    is_fatal: bool = False


class Roster:
    def __init__(self, walltime: float | None, now: float) -> None:
        self.jobs: list[Job] = []
        self.expired: set[str] = set()  # names
        self.refusal: Refusal | None = None
        self._walltime = walltime or math.inf
        self._changed, self._listed = now, now - 0.8 * SHORTEST_PAUSE
        self._false_starts: list[int] = []  # what the next jobs inherit
        self._back_off, self._next_submission = 0.0, now
        self._last_held, self._any_accepted = now, False
        self._answers = True

    def wants_job(self, now: float, wanted: int) -> bool:
        return len(self.jobs) < wanted and now >= self._next_submission

    def accepted(self, now: float, name: str, id: JobId) -> None:
        inherited = self._false_starts.pop() if self._false_starts else 0
        self.jobs.append(Job(name, id, now, now, inherited))
        self.refusal, self._back_off, self._changed, self._any_accepted = None, 0, now, True

    def refused(self, now: float, refusal: Refusal) -> bool:
        """Whether to give up."""
        if self.jobs or not self.refusal:
            self._last_held = now
        self.refusal = refusal
        self._back_off = min(LONGEST_BACK_OFF, 2 * self._back_off or SHORTEST_PAUSE)
        self._next_submission = now + self._back_off
        unknown = _OTHER_REFUSALS if self._any_accepted else 0
        return now - self._last_held >= (_REFUSALS_THAT_PASS if refusal.is_temporary else unknown)

    def observe(
        self, now: float, working: Collection[str], exited: Collection[str]
    ) -> list[Ending]:
        """From the names of the jobs that have workers, and of those whose scripts have exited."""
        for job in self.jobs:
            if job.has_workers != (job.name in working):
                job.has_workers, self._changed = not job.has_workers, now
            if job.has_workers:
                job.last_sign, job.connected = now, now if job.connected is None else job.connected
            job.exited = job.name in exited
        failed = [job for job in self.jobs if job.exited and job.connected is None]
        return [self._end(now, job) for job in failed]  # the others wait to be told why

    def wants_listing(self, now: float) -> bool:
        pause = min(LONGEST_PAUSE, max(SHORTEST_PAUSE, (now - self._changed) / 5))
        return now - self._listed >= pause and any(
            not job.has_workers or (job.state is None and now - job.submitted < TO_APPEAR)
            for job in self.jobs
        )

    def listed(self, now: float, states: Mapping[JobId, State] | None) -> list[Ending]:
        """None if the system did not answer."""
        self._listed, self._answers = now, states is not None
        for job in self.jobs:
            if states is not None:
                job.state = states.get(job.id, job.state)
                is_due = job.state is not None or now - job.submitted > TO_APPEAR
                job.absences = 0 if job.id in states else job.absences + is_due
            phase = job.state and job.state.phase
            if job.has_workers or job.exited:
                continue
            if phase is Phase.WAITING and not job.absences and self._answers:
                job.last_sign = now
                job.connected = None if job.connected is None else now  # it may have been requeued
            elif phase is not Phase.RUNNING and job.connected is None:
                job.last_sign = now
        return [self._end(now, job) for job in list(self.jobs) if self._is_over(now, job)]

    def _is_over(self, now: float, job: Job) -> bool:
        if job.has_workers:
            return False
        phase, worked = job.state and job.state.phase, job.connected is not None
        return (
            job.exited
            or phase in (Phase.ENDED, Phase.EXPIRED)
            or (phase is Phase.SUSPENDED and worked)  # its workers would not be taken back
            or job.absences >= (1 if worked else 2)
            or now - job.last_sign > (TO_RECONNECT if worked else TO_CONNECT)
        )

    def _end(self, now: float, job: Job) -> Ending:
        self.jobs.remove(job)
        self._changed = self._last_held = now
        phase = job.state and job.state.phase
        telling = job.state and phase not in (Phase.WAITING, Phase.RUNNING)
        words = f" ({job.state.words})" if job.state and telling else ""
        if job.connected is None:
            self._false_starts.append(count := job.false_starts + 1)
            if count >= MAX_FALSE_STARTS:  # one bad node must not end a run that others serve
                self._next_submission = now + LONGEST_BACK_OFF
            is_fatal = count >= MAX_FALSE_STARTS and all(j.connected is None for j in self.jobs)
            return Ending(job, f"ended before a worker connected{words}", is_fatal)
        if self.refusal:  # its place is free
            self._next_submission = now
        # Only Slurm lists the cause. A job's time began before its workers connected.
        lived, least = job.last_sign - job.connected, max(self._walltime / 2, self._walltime - 300)
        if phase is Phase.EXPIRED or lived >= least:
            self.expired.add(job.name)
            return Ending(job, "expired at its walltime")
        return Ending(job, f"was lost{words}")

    def describe(self, slots: int) -> str:
        idle = [job for job in self.jobs if not job.has_workers]
        states = (job.state for job in idle if job.state)
        waiting = [each.words for each in states if each.phase is not Phase.RUNNING]
        parts = [f"{slots} worker(s)" if slots or waiting or not idle else "jobs starting"]
        if idle and not self._answers:
            parts.append("waiting for the batch system to answer")
        elif waiting:
            parts.append(f"{len(waiting)} job(s) waiting in the queue ({waiting[0]})")
        if self.refusal:
            parts.append("waiting to submit again")
        return ", ".join(parts)
