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

from .roster import Refusal
from .systems.base import JobId, State, System

_PATIENCE_SECONDS = 120


class _Reply(NamedTuple):
    status: int
    output: str
    complaints: str


class Commands:
    def __init__(self, system: System) -> None:
        self._system = system
        self._cancel_command = ""

    def submit(self, job: Any) -> JobId | Refusal:
        """`job` is one of dask-jobqueue's, whose own `start` would lose LSF's words."""
        self._cancel_command, command = job.cancel_command, shlex.split(job.submit_command)
        with job.job_file() as script:
            if self._system.reads_script_from_stdin(job):
                reply = self._run(command, stdin=script)
            else:
                reply = self._run([*command, script])
        if not reply.status and (accepted := self._system.job_id(reply.output)):
            return accepted
        words = reply.complaints.strip() or reply.output.strip() or f"{command[0]} said nothing."
        return Refusal(words, self._system.is_temporary(words))

    def states(
        self, jobs: Iterable[JobId], give_up: Callable[[], bool]
    ) -> dict[JobId, State] | None:
        """None when the system does not answer."""
        states: dict[JobId, State] = {}
        for cluster, numbers in _by_cluster(jobs).items():
            command = self._system.list_command(numbers, cluster, getpass.getuser())
            reply = self._run(command, give_up=give_up)
            if not self._system.is_listing(reply.status, reply.complaints):
                return None
            states |= {JobId(k, cluster): v for k, v in self._system.states(reply.output).items()}
        return states

    def cancel(self, jobs: Iterable[JobId]) -> None:
        """A job that is gone already makes this fail too, so only a listing shows the effect."""
        for cluster, numbers in _by_cluster(jobs).items():
            options = self._system.cluster_options(cluster)
            self._run([*shlex.split(self._cancel_command), *options, *numbers])

    def _run(
        self,
        command: list[str],
        stdin: str = os.devnull,
        give_up: Callable[[], bool] = lambda: False,
    ) -> _Reply:
        deadline = time.monotonic() + _PATIENCE_SECONDS
        with (
            open(stdin, "rb") as given,
            tempfile.TemporaryFile("w+", errors="replace") as output,
            tempfile.TemporaryFile("w+", errors="replace") as complaints,
        ):
            try:
                process = subprocess.Popen(
                    command,
                    stdin=given,
                    stdout=output,
                    stderr=complaints,
                    env=self._system.environment(os.environ),
                    start_new_session=True,  # Ctrl-C must not cost us a new job's number
                )
            except OSError as error:
                missing = isinstance(error, FileNotFoundError)
                return _Reply(1, "", f"{command[0]} is not on the PATH." if missing else str(error))
            while process.poll() is None:
                if give_up() or time.monotonic() > deadline:
                    os.killpg(process.pid, signal.SIGKILL)
                    return _Reply(process.wait() or 1, "", f"{command[0]} timed out.")
                with contextlib.suppress(subprocess.TimeoutExpired):
                    process.wait(0.2)
            output.seek(0)
            complaints.seek(0)
            return _Reply(process.returncode, output.read(), complaints.read())


def _by_cluster(jobs: Iterable[JobId]) -> dict[str, list[str]]:
    numbers = defaultdict(list)
    for each in jobs:
        numbers[each.cluster].append(each.number)
    return numbers
