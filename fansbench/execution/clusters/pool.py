"""Holds a pool of batch jobs at its size. dask-jobqueue never replaces a job that has ended."""

import asyncio
import contextlib
import itertools
import logging
import math
import re
import tempfile
import time
import uuid
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import dask
from distributed import Client, Scheduler, Security, SpecCluster

from ...errors import RunError, describe_error
from ..progress import say
from .local import Cluster, describe_workers, own_settings, scheduler_options
from .profiles import Profile
from .systems import QUEUES

MAX_FALSE_STARTS = 3
_SILENT_JOB_SECONDS = 600  # a job that runs this long without a worker is cancelled
_LEAVING_SECONDS = 30
_LOG_LINES = 15


@dataclass(eq=False)
class _Job:
    job: Any
    false_starts: int  # of the jobs that it replaces, in a row
    last_sign: float  # when it last waited in the queue, or had a worker
    state: str = "submitted"
    connected: bool = False
    absences: int = 0


class _Pool:
    def __init__(
        self, cluster: SpecCluster, profile: Profile, size: int, security: Any, logs: Path
    ):
        self._cluster, self._profile, self._size = cluster, profile, size
        self._security, self._logs = security, logs
        self._queue = QUEUES[profile.system]
        self._names = (f"fansbench-{uuid.uuid4().hex[:6]}-{n}" for n in itertools.count())
        self._jobs: list[_Job] = []
        self._submission: Any = None
        self._false_starts: list[int] = []  # what the next jobs inherit
        self._next_poll, self._changed = 0.0, time.monotonic()

    def supervise(self, slots: int, tasks: int) -> str:
        now = time.monotonic()
        names = {str(each.name) for each in list(self._cluster.scheduler.workers.values())}
        names |= {name.rpartition("-")[0] for name in names}  # workers of one job get suffixes
        for each in self._jobs:
            if each.job.name in names:
                each.connected, each.last_sign, each.state = True, now, "running"
        if (quiet := [e for e in self._jobs if e.job.name not in names]) and now >= self._next_poll:
            self._poll(quiet, now)
            self._next_poll = now + min(30, max(1, (now - self._changed) / 10))  # spare the system
        wanted = min(self._size, math.ceil(tasks / self._profile.cores))
        while len(self._jobs) < wanted and time.monotonic() < now + 2:  # results need the loop too
            self._submit()
        waiting = [each.state for each in self._jobs if each.state not in ("running", "submitted")]
        if waiting:
            reason = waiting[0].removesuffix(" None")
            return f"{slots} worker(s), {len(waiting)} job(s) waiting in the queue ({reason})"
        return describe_workers(slots) if slots else "jobs starting"

    def _poll(self, quiet: list[_Job], now: float) -> None:
        states = self._queue.states()
        for each in quiet:
            if states is not None and (state := states.get(each.job.job_id)):
                each.state, each.absences = state, 0
                each.last_sign = each.last_sign if state == "running" else now
            elif states is not None:
                each.absences += 1  # once is not enough: a listing can lag behind a submission
            elif not each.connected:
                each.state, each.last_sign = f"{self._queue.command[0]} does not answer", now
            if each.absences > 1 or now - each.last_sign > _SILENT_JOB_SECONDS:
                self._ended(each)

    def _ended(self, ended: _Job) -> None:
        self._cluster.sync(ended.job.close)
        self._jobs.remove(ended)
        self._changed = time.monotonic()
        if ended.connected:
            return
        if ended.false_starts + 1 >= MAX_FALSE_STARTS:
            raise RunError(
                f"{MAX_FALSE_STARTS} jobs in a row ended before a worker connected. "
                + self._log_tail(ended.job.job_id)
            )
        self._false_starts.append(ended.false_starts + 1)

    def _log_tail(self, job_id: str) -> str:
        paths = sorted(p for p in self._logs.glob(f"*{job_id}*") if job_id in _numbers(p.name))
        logs = [(path, path.read_text(errors="replace").splitlines()) for path in paths]
        tails = [
            f"The end of {p}:\n" + "\n".join(lines[-_LOG_LINES:]) for p, lines in logs if lines
        ]
        return "\n".join(tails) or (
            f"Job {job_id} logged nothing in {self._logs}. Can the compute nodes write there?"
        )

    def _submit(self) -> None:
        address = self._cluster.scheduler.contact_address or self._cluster.scheduler.address
        job = self._profile.job(address, next(self._names), self._security, self._logs)
        inherited = self._false_starts.pop() if self._false_starts else 0
        self._jobs.append(_Job(job, inherited, time.monotonic()))
        self._submission = asyncio.run_coroutine_threadsafe(
            job.start(), self._cluster.loop.asyncio_loop
        )
        try:
            self._submission.result()
        except (OSError, RuntimeError, ValueError) as error:
            missing = isinstance(error, FileNotFoundError)
            cause = f"{job.submit_command} is not on the PATH." if missing else str(error)
            cause = cause.rpartition("stderr:")[2].strip() or cause
            raise RunError(f"The batch system did not take the job: {cause}") from error

    def close(self) -> None:
        with contextlib.suppress(Exception):  # a signal may have come during a submission
            self._submission.result(_LEAVING_SECONDS)

        async def cancel_all() -> None:
            for start in range(0, len(self._jobs), 20):
                await asyncio.gather(*(each.job.close() for each in self._jobs[start : start + 20]))

        self._cluster.sync(cancel_all)
        ids, deadline = (
            {each.job.job_id for each in self._jobs},
            time.monotonic() + _LEAVING_SECONDS,
        )
        while left := ids & set(self._queue.states() or ()):
            if time.monotonic() > deadline:
                say(f"Cancelled, but still in the queue: {' '.join(sorted(left))}")
                return
            time.sleep(0.5)


def _numbers(name: str) -> list[str]:
    return re.findall(r"\d+", name) + re.findall(r"\d+\.\d+", name)


def key_files(folder: Path) -> Security:
    key, certificate = str(folder / "key.pem"), str(folder / "certificate.pem")
    roles = ("client", "scheduler", "worker")
    return Security(
        require_encryption=True,
        tls_ca_file=certificate,
        **{f"tls_{role}_key": key for role in roles},
        **{f"tls_{role}_cert": certificate for role in roles},
    )


@contextlib.contextmanager
def _temporary_keys(shared: Path) -> Iterator[Security]:
    with tempfile.TemporaryDirectory(prefix="keys-", dir=shared) as folder:
        made, files = Security.temporary(), key_files(Path(folder))
        for name in ("tls_worker_key", "tls_worker_cert"):
            path = Path(getattr(files, name))
            path.touch(0o600)
            path.write_text(getattr(made, name))
        yield files


@contextlib.contextmanager
def batch(profile: Profile, size: int, out: Path | None, dashboard: bool) -> Iterator[Cluster]:
    shared = profile.shared_folder(out)
    logs = profile.log_folder(shared)
    options = {
        k.replace("-", "_"): v for k, v in (profile.settings["scheduler_options"] or {}).items()
    }
    if "host" not in options:
        options.setdefault("interface", profile.settings["interface"])
    with contextlib.ExitStack() as stack:
        stack.enter_context(dask.config.set(own_settings(dashboard)))
        try:
            for folder in (shared, logs):
                folder.mkdir(parents=True, exist_ok=True)
            security = stack.enter_context(_temporary_keys(shared)) if profile.secure else None
            options = {"port": 0, **scheduler_options(dashboard), **options, "security": security}
            scheduler = {
                "cls": Scheduler,
                "options": {**options, "protocol": "tls" if security else "tcp"},
            }
            cluster = SpecCluster(
                scheduler=scheduler, security=security, silence_logs=logging.CRITICAL
            )
        except (OSError, RuntimeError) as error:
            raise RunError(f"Cannot start the cluster. {describe_error(error)}") from error
        stack.enter_context(cluster)
        client = stack.enter_context(Client(cluster, set_as_default=False))
        pool = _Pool(cluster, profile, size, security, logs)
        stack.callback(pool.close)
        yield Cluster(client, pool.supervise)
