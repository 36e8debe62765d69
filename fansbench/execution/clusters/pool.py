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
from pathlib import Path

import dask
from distributed import Client, Scheduler, Security, SpecCluster

from ...errors import RunError
from .cluster import Cluster
from .commands import Commands
from .local import own_settings, scheduler_options, starting
from .profiles import Profile
from .roster import MAX_FALSE_STARTS, Ending, Refusal, Roster
from .systems.base import Phase
from .watch import Watch

_STEP_SECONDS = 0.25
_LEAVING_SECONDS = (0.5, 1, 2, 4, 8)  # before each look at whether cancelled jobs are gone
_LOG_LINES = 15


class _Pool:
    """Carries out the roster's decisions in a thread, since a command may take a minute."""

    def __init__(
        self,
        scheduler: Scheduler,
        profile: Profile,
        size: int,
        folders: tuple[Path, Path],
        say: Callable[[str], None],
    ) -> None:
        self._scheduler, self._profile, self._size, self._say = scheduler, profile, size, say
        self._private, self._logs = folders
        self._commands = Commands(profile.system)
        walltime = profile.system.walltime(profile.settings.get("walltime"))
        self._roster = Roster(walltime, time.monotonic())
        self._names = (f"fansbench-{uuid.uuid4().hex[:6]}-{n}" for n in itertools.count())
        self._wanted, self._closing = 0, threading.Event()
        self._holding = ThreadPoolExecutor(1).submit(self._hold)

    def supervise(self, slots: int, tasks: int) -> str:
        if self._holding.done():
            self._holding.result()  # raises
        self._wanted = min(self._size, math.ceil(tasks / self._profile.cores))
        return self._roster.describe(slots)

    def has_expired(self, worker_name: str) -> bool:
        return _job_of(worker_name) in self._roster.expired

    def _hold(self) -> None:
        roster, clock = self._roster, time.monotonic
        while not self._closing.is_set():
            self._observe()
            if roster.wants_listing(clock()):
                jobs = [each.id for each in roster.jobs]
                states = self._commands.states(jobs, self._closing.is_set)
                self._observe()  # workers may have connected since
                self._settle(roster.listed(clock(), states))
            elif roster.wants_job(clock(), self._wanted):
                self._submit()
            else:
                self._closing.wait(_STEP_SECONDS)

    def _observe(self) -> None:
        working = {_job_of(str(each.name)) for each in list(self._scheduler.workers.values())}
        exited: list[str] = []
        with contextlib.suppress(OSError):  # a shared disk may be away for a while
            if len(working) < len(self._roster.jobs):
                exited = os.listdir(self._private)
        self._settle(self._roster.observe(time.monotonic(), working, exited))

    def _submit(self) -> None:
        address = self._scheduler.contact_address or self._scheduler.address
        name = next(self._names)
        answer = self._commands.submit(self._profile.job(address, name, self._private, self._logs))
        if not isinstance(answer, Refusal):
            return self._roster.accepted(time.monotonic(), name, answer)
        is_news = self._roster.refusal is None
        if self._roster.refused(time.monotonic(), answer):
            raise RunError(f"The batch system did not take the job: {answer.words}")
        if is_news:
            self._say(f"The batch system refused a job, which will be tried again: {answer.words}")

    def _settle(self, endings: list[Ending]) -> None:
        self._commands.cancel(each.job.id for each in endings)  # in case that they live on
        for job, how, is_fatal in endings:
            if is_fatal:
                log = _log_tail(self._logs, job.id.number)
                raise RunError(f"{MAX_FALSE_STARTS} jobs in a row {how}. {log}")
            self._say(f"Job {job.id.number} {how}.")

    def close(self) -> None:
        self._closing.set()
        self._holding.exception()  # waits for a submission that is under way
        left = [each.id for each in self._roster.jobs]
        self._commands.cancel(left)
        deadline = time.monotonic() + sum(_LEAVING_SECONDS)
        for pause in _LEAVING_SECONDS:
            if not left or time.monotonic() + pause > deadline:
                break
            time.sleep(pause)
            states = self._commands.states(left, lambda: time.monotonic() > deadline)
            if states is not None:
                over = (Phase.ENDED, Phase.EXPIRED)
                left = [each for each in left if each in states and states[each].phase not in over]
        if left:
            numbers = " ".join(each.number for each in left)
            warnings.warn(f"Cancelled, but not yet seen to be gone: job(s) {numbers}", stacklevel=1)


def _job_of(worker_name: str) -> str:
    """Dask numbers the workers of a job that has several."""
    return "-".join(worker_name.split("-")[:3])


def _log_tail(folder: Path, number: str) -> str:
    paths = sorted(each for each in folder.glob(f"*{number}*") if number in _numbers(each.name))
    logs = [(p, p.read_text(errors="replace").splitlines()) for p in paths if p.is_file()]
    tails = [f"The end of {p}:\n" + "\n".join(lines[-_LOG_LINES:]) for p, lines in logs if lines]
    return "\n".join(tails) or (
        f"Job {number} logged nothing in {folder}. If it ran, can the compute nodes write there?"
    )


def _numbers(name: str) -> list[str]:
    return re.findall(r"\d+", name) + re.findall(r"\d+\.\d+", name)


@contextlib.contextmanager
def _private_folder(shared: Path, profile: Profile) -> Iterator[Path]:
    """For the keys, and for a file from each job whose script has exited."""
    folder = tempfile.TemporaryDirectory(prefix="keys-", dir=shared, ignore_cleanup_errors=True)
    with folder as made:
        if files := profile.security(Path(made)):
            keys = Security.temporary()
            for name in ("tls_worker_key", "tls_worker_cert"):
                path = Path(getattr(files, name))
                path.touch(0o600)
                path.write_text(getattr(keys, name))
        yield Path(made)


@contextlib.contextmanager
def batch(
    profile: Profile, size: int, out: Path | None, dashboard: bool, say: Callable[[str], None]
) -> Iterator[Cluster]:
    shared = profile.shared_folder(out)
    logs = profile.log_folder(shared)
    options = {
        k.replace("-", "_"): v for k, v in (profile.settings["scheduler_options"] or {}).items()
    }
    if "host" not in options:
        options.setdefault("interface", profile.settings["interface"])
    with contextlib.ExitStack() as stack:
        stack.enter_context(dask.config.set(own_settings(dashboard)))
        with starting():
            for folder in (shared, logs):
                folder.mkdir(parents=True, exist_ok=True)
            private = stack.enter_context(_private_folder(shared, profile))
            security = profile.security(private)
            options = {"port": 0, **scheduler_options(dashboard), **options, "security": security}
            scheduler = {
                "cls": Scheduler,
                "options": {**options, "protocol": "tls" if security else "tcp"},
            }
            cluster = SpecCluster(
                scheduler=scheduler, security=security, silence_logs=logging.CRITICAL
            )
        stack.enter_context(cluster)
        client = stack.enter_context(Client(cluster, set_as_default=False))
        watch = stack.enter_context(Watch(client, say).running())
        pool = _Pool(cluster.scheduler, profile, size, (private, logs), say)
        stack.callback(pool.close)
        yield Cluster(client, pool.supervise, size * profile.cores, watch, pool.has_expired)
