"""Holds a pool of batch jobs at its size. dask-jobqueue never replaces a job that has ended."""

import contextlib
import itertools
import logging
import math
import os
import re
import tempfile
import threading
import time
import uuid
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import dask
from distributed import Client, Scheduler, Security, SpecCluster

from ...errors import RunError
from ..log import log_event
from ..progress import Activity
from .cluster import Cluster
from .commands import BatchCommands
from .local import dask_settings, reporting_failed_start, scheduler_options
from .pool_state import MAX_FALSE_STARTS, Ending, PoolState, Refusal
from .profiles import Profile
from .stall_detector import StallDetector
from .systems.base import JobId, Phase

_IDLE_SECONDS = 0.25
_PAUSES_AFTER_CANCELLING = (0.5, 1, 2, 4, 8)  # seconds before each look at whether jobs are gone
_LOG_LINES = 15


@contextlib.contextmanager
def batch_cluster(
    profile: Profile, size: int, out: Path | None, dashboard: bool, say: Callable[[str], None]
) -> Iterator[Cluster]:
    """Run a scheduler in this process, with its workers in a pool of `size` batch jobs."""
    shared = profile.shared_folder(out)
    logs = profile.log_folder(shared)
    with contextlib.ExitStack() as stack:
        stack.enter_context(dask.config.set(dask_settings(dashboard)))
        with reporting_failed_start():
            shared.mkdir(parents=True, exist_ok=True)
            logs.mkdir(parents=True, exist_ok=True)
            private = stack.enter_context(_private_folder(shared, profile))
            cluster = _start_scheduler(profile, profile.security(private), dashboard)
        stack.enter_context(cluster)
        client = stack.enter_context(Client(cluster, set_as_default=False))
        detector = stack.enter_context(StallDetector(client, say).running())
        pool = _JobPool(cluster.scheduler, profile, size, private, logs, say)
        stack.callback(pool.close)
        yield Cluster(client, pool.poll, size * profile.workers, detector, pool.has_expired)


@contextlib.contextmanager
def _private_folder(shared: Path, profile: Profile) -> Iterator[Path]:
    """Make a folder for the keys. Each job also leaves a file there when its script exits."""
    folder = tempfile.TemporaryDirectory(prefix="keys-", dir=shared, ignore_cleanup_errors=True)
    with folder as name:
        if key_paths := profile.security(Path(name)):
            keys = Security.temporary()
            for field in ("tls_worker_key", "tls_worker_cert"):
                path = Path(getattr(key_paths, field))
                path.touch(0o600)
                path.write_text(getattr(keys, field))
        yield Path(name)


def _start_scheduler(profile: Profile, security: Security | None, dashboard: bool) -> SpecCluster:
    options: dict[str, Any] = {"port": 0, **scheduler_options(dashboard)}
    for key, value in (profile.settings["scheduler_options"] or {}).items():
        options[key.replace("-", "_")] = value
    if "host" not in options:
        options.setdefault("interface", profile.settings["interface"])
    options["security"] = security
    options["protocol"] = "tls" if security else "tcp"
    scheduler = {"cls": Scheduler, "options": options}
    return SpecCluster(scheduler=scheduler, security=security, silence_logs=logging.CRITICAL)


@dataclass
class _JobPool:
    """The thread that carries out the decisions of a PoolState. A command may take a minute."""

    scheduler: Scheduler
    profile: Profile
    size: int
    private: Path  # the folder in which a job leaves a file when its script exits
    logs: Path
    say: Callable[[str], None]

    def __post_init__(self) -> None:
        self._commands = BatchCommands(self.profile.system)
        walltime = self.profile.system.walltime(self.profile.settings.get("walltime"))
        self._state = PoolState(walltime, time.monotonic())
        self._names = (f"fansbench-{uuid.uuid4().hex[:6]}-{n}" for n in itertools.count())
        self._wanted = 0
        self._unreplaced: list[JobId] = []  # jobs that have ended
        self._false_starts: list[str] = []  # the numbers of those that never had a worker
        self._closing = threading.Event()
        self._thread = ThreadPoolExecutor(1).submit(self._maintain)

    def poll(self, slots: int, tasks: int) -> Activity:
        """Fit the pool's size to the tasks that are left, and raise any error of its thread."""
        if self._thread.done():
            self._thread.result()
        self._wanted = min(self.size, math.ceil(tasks / self.profile.workers))
        return self._state.describe(slots)

    def has_expired(self, worker_name: str) -> bool:
        return _job_name(worker_name) in self._state.expired

    def _maintain(self) -> None:
        while not self._closing.is_set():
            self._observe()
            if self._state.wants_listing(time.monotonic()):
                states = self._commands.states(self._job_ids(), self._closing.is_set)
                self._observe()  # workers may have connected since
                self._handle_endings(self._state.listed(time.monotonic(), states))
            elif self._state.wants_job(time.monotonic(), self._wanted):
                self._submit()
            else:
                self._closing.wait(_IDLE_SECONDS)

    def _job_ids(self) -> list[JobId]:
        return [job.id for job in self._state.jobs]

    def _observe(self) -> None:
        """Tell the state which jobs have workers, and whose scripts have exited."""
        workers = list(self.scheduler.workers.values())
        working = {_job_name(str(worker.name)) for worker in workers}
        for job in self._state.jobs:
            if job.name in working and job.connected is None:
                log_event(f"Job {job.id.number} has started, and a worker has connected.")
        exited: list[str] = []
        if len(working) < len(self._state.jobs):
            with contextlib.suppress(OSError):  # a shared disk may be away for a while
                exited = os.listdir(self.private)
        self._handle_endings(self._state.observe(time.monotonic(), working, exited))

    def _submit(self) -> None:
        address = self.scheduler.contact_address or self.scheduler.address
        name = next(self._names)
        answer = self._commands.submit(self.profile.job(address, name, self.private, self.logs))
        if isinstance(answer, Refusal):
            self._handle_refusal(answer)
            return
        self._state.accepted(time.monotonic(), name, answer)
        message = f"Submitted job {answer.number} as {name}."
        if self._unreplaced:
            message += f" It replaces job {self._unreplaced.pop(0).number}."
        log_event(message)

    def _handle_refusal(self, refusal: Refusal) -> None:
        log_event(f"The batch system refused a job: {refusal.words}")
        is_first = self._state.refusal is None
        must_give_up = self._state.refused(time.monotonic(), refusal)
        if must_give_up:
            raise RunError(f"The batch system did not take the job: {refusal.words}")
        if is_first:
            self.say(f"The batch system refused a job, which will be tried again: {refusal.words}")

    def _handle_endings(self, endings: list[Ending]) -> None:
        for job, how, _ in endings:
            log_event(f"Job {job.id.number} {how}.")
            self._unreplaced.append(job.id)
            if job.connected is None:
                self._false_starts.append(job.id.number)
        self._commands.cancel(ending.job.id for ending in endings)  # in case they live on
        for job, how, is_fatal in endings:
            if is_fatal:
                raise RunError(f"{MAX_FALSE_STARTS} jobs in a row {how}. {self._quote_log()}")
            self.say(f"Job {job.id.number} {how}.")

    def _quote_log(self) -> str:
        """Quote the latest log of the jobs that failed to start, waiting for one to appear."""
        numbers = self._false_starts[-MAX_FALSE_STARTS:]
        deadline = time.monotonic() + self.profile.system.log_delay
        while True:
            for number in reversed(numbers):
                if tail := _log_tail(self.logs, number):
                    return tail
            if time.monotonic() >= deadline or self._closing.wait(_IDLE_SECONDS):
                return (
                    f"Job {numbers[-1]} logged nothing in {self.logs}. "
                    "If it ran, can the compute nodes write there?"
                )

    def close(self) -> None:
        """Cancel all jobs, and warn of those that are not seen to go."""
        self._closing.set()
        self._thread.exception()  # waits for a submission that is under way
        self._commands.cancel(self._job_ids())
        # A job that has just ended was cancelled then, and may be in the queue still.
        if left := self._wait_until_gone([*self._job_ids(), *self._unreplaced]):
            numbers = " ".join(job.number for job in left)
            warnings.warn(f"Cancelled, but not yet seen to be gone: job(s) {numbers}", stacklevel=1)

    def _wait_until_gone(self, jobs: list[JobId]) -> list[JobId]:
        """Wait some seconds for the jobs to end, and return those that have not."""
        deadline = time.monotonic() + sum(_PAUSES_AFTER_CANCELLING)
        for pause in _PAUSES_AFTER_CANCELLING:
            if not jobs or time.monotonic() + pause > deadline:
                break
            time.sleep(pause)
            states = self._commands.states(jobs, lambda: time.monotonic() > deadline)
            if states is not None:
                over = (Phase.ENDED, Phase.EXPIRED)
                jobs = [job for job in jobs if job in states and states[job].phase not in over]
        return jobs


def _job_name(worker_name: str) -> str:
    """Drop the number that Dask appends to each worker's name if a job has several."""
    return "-".join(worker_name.split("-")[:3])


def _log_tail(folder: Path, number: str) -> str:
    """Quote the last lines of a job's logs, if it has any."""
    tails = []
    for path in sorted(folder.glob(f"*{number}*")):
        numbers_in_name = re.findall(r"\d+", path.name) + re.findall(r"\d+\.\d+", path.name)
        if number not in numbers_in_name or not path.is_file():
            continue
        if lines := path.read_text(errors="replace").splitlines():
            tails += [f"The end of {path}:", *lines[-_LOG_LINES:]]
    return "\n".join(tails)
