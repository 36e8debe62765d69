"""Runs a batch system's commands, none of which may take for ever."""

import contextlib
import getpass
import os
import shlex
import signal
import subprocess
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from ..log import log_event
from .pool_state import Refusal
from .systems.base import BatchSystem, JobId, JobState

_TIMEOUT_SECONDS = 120


class _Reply(NamedTuple):
    status: int
    stdout: str
    stderr: str


class BatchCommands:
    """The commands that submit, list and cancel jobs on one batch system."""

    def __init__(self, system: BatchSystem) -> None:
        self._system = system
        self._cancel_command = ""

    def submit(self, job: Any) -> JobId | Refusal:
        """Submit a job of dask-jobqueue. Its own `start` would lose LSF's reason for a refusal."""
        self._cancel_command = job.cancel_command
        command = shlex.split(job.submit_command)
        with job.job_file() as script:
            if self._system.reads_script_from_stdin(job):
                reply = self._run(command, stdin=script)
            else:
                reply = self._run([*command, script])
        job_id = self._system.job_id(reply.stdout)
        if reply.status == 0 and job_id:
            return job_id
        words = reply.stderr.strip() or reply.stdout.strip() or f"{command[0]} said nothing."
        return Refusal(words, self._system.is_temporary(words))

    def states(
        self, jobs: Iterable[JobId], give_up: Callable[[], bool]
    ) -> dict[JobId, JobState] | None:
        """List the jobs. Return None if the system does not answer before `give_up` is true."""
        states = {}
        for cluster, numbers in _numbers_by_cluster(jobs).items():
            command = self._system.list_command(numbers, cluster, getpass.getuser())
            reply = self._run(command, give_up=give_up)
            if not self._system.is_listing(reply.status, reply.stderr):
                return None
            for number, state in self._system.states(reply.stdout).items():
                states[JobId(number, cluster)] = state
        return states

    def cancel(self, jobs: Iterable[JobId]) -> None:
        """Cancel the jobs. Only a listing shows the effect, as this also fails for ended jobs."""
        for cluster, numbers in _numbers_by_cluster(jobs).items():
            log_event(f"Cancelling job(s) {' '.join(numbers)}.")
            arguments = self._system.job_arguments(numbers, cluster)
            self._run([*shlex.split(self._cancel_command), *arguments])

    def _run(
        self,
        command: list[str],
        stdin: str = os.devnull,
        give_up: Callable[[], bool] = lambda: False,
    ) -> _Reply:
        reply = _run_process(command, self._system.environment(os.environ), stdin, give_up)
        if reply.status:
            log_event(f"`{shlex.join(command)}` failed ({reply.status}): {reply.stderr.strip()}")
        return reply


def _run_process(
    command: list[str], environment: dict[str, str], stdin_path: str, give_up: Callable[[], bool]
) -> _Reply:
    deadline = time.monotonic() + _TIMEOUT_SECONDS
    with (
        open(stdin_path, "rb") as stdin,
        tempfile.TemporaryFile("w+", errors="replace") as stdout,
        tempfile.TemporaryFile("w+", errors="replace") as stderr,
    ):
        try:
            process = subprocess.Popen(
                command,
                stdin=stdin,
                stdout=stdout,
                stderr=stderr,
                env=environment,
                start_new_session=True,  # Ctrl-C must not cost us a new job's number
            )
        except FileNotFoundError:
            return _Reply(1, "", f"{command[0]} is not on the PATH.")
        except OSError as error:
            return _Reply(1, "", str(error))
        while process.poll() is None:
            if give_up() or time.monotonic() > deadline:
                os.killpg(process.pid, signal.SIGKILL)
                return _Reply(process.wait() or 1, "", f"{command[0]} timed out.")
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(0.2)
        stdout.seek(0)
        stderr.seek(0)
        return _Reply(process.returncode, stdout.read(), stderr.read())


def _numbers_by_cluster(jobs: Iterable[JobId]) -> dict[str, list[str]]:
    numbers = defaultdict(list)
    for job in jobs:
        numbers[job.cluster].append(job.number)
    return numbers
