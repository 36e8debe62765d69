"""Asks each batch system which of this user's jobs it still holds."""

import getpass
import re
import subprocess
from typing import NamedTuple


class Queue(NamedTuple):
    cluster: str  # dask-jobqueue's class
    command: tuple[str, ...]
    line: str  # finds a job's id and state
    running: str
    ended: str = ""  # states that some systems go on listing

    def states(self) -> dict[str, str] | None:
        """By job id, "running" or why it waits. None when the system does not answer."""
        command = [part.replace("USER", getpass.getuser()) for part in self.command]
        try:
            reply = subprocess.run(command, capture_output=True, text=True, timeout=30, check=False)
        except (OSError, subprocess.TimeoutExpired):
            return None
        if reply.returncode and "No unfinished job" not in reply.stderr:  # LSF's empty list
            return None
        return self.parse(reply.stdout)

    def parse(self, listing: str) -> dict[str, str]:
        return {
            job: "running" if re.match(self.running, state) else state.strip()
            for job, state in re.findall(self.line, listing, re.MULTILINE)
            if not re.fullmatch(self.ended, state)
        }


QUEUES = {
    "slurm": Queue(
        "SLURMCluster",
        ("squeue", "--all", "--noheader", "--user=USER", "--format=%i %T %r"),
        r"^(\d+) (.+)$",
        "RUNNING|COMPLETING",
    ),
    "pbs": Queue(
        "PBSCluster", ("qstat", "-u", "USER"), r"^(\d+)\S*\s.*\s([A-Z])\s+\S+\s*$", "R|E", "C|F"
    ),
    "sge": Queue(
        "SGECluster", ("qstat", "-u", "USER"), r"^\s*(\d+)(?:\s+\S+){3}\s+(\w+)", "d?R?[rt]"
    ),
    "lsf": Queue(
        "LSFCluster",
        ("bjobs", "-noheader", "-o", "jobid stat"),
        r"^(\d+)\s+(\w+)",
        "RUN",
        "DONE|EXIT",
    ),
    "htcondor": Queue(
        "HTCondorCluster",
        ("condor_q", "USER", "-autoformat:j", "JobStatus"),  # 1 is idle, and 5 held
        r"^(\d+\.\d+)\s+(\d)",
        "2|6",
        "3|4",
    ),
}
