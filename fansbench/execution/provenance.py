"""Which code runs, and where."""

import os
import platform
import socket
import sys
from datetime import UTC, datetime
from functools import cache
from importlib.metadata import version

import llvmlite.binding as llvm
import psutil

import fansbench

from ..store.manifest import SessionInfo
from ..store.record import Origin
from ..store.source import source_digest

_JOB_VARIABLES = ("SLURM_JOB_ID", "PBS_JOBID", "LSB_JOBID", "JOB_ID", "FANSBENCH_JOB")
LIBRARIES = ("numpy", "scipy", "scikit-learn", "numba")  # those that decide the numbers


@cache
def versions() -> dict[str, str]:
    """Return the versions of fansbench, Python and the main libraries, by name."""
    return {
        "fansbench": fansbench.__version__,
        "source": source_digest(),
        "python": platform.python_version(),
        **{name: version(name) for name in (*LIBRARIES, "pandas", "xarray", "distributed")},
    }


def start_now() -> SessionInfo:
    """Describe a start of the driver at this moment, for the run folder."""
    now = datetime.now(UTC).isoformat(timespec="seconds")
    return SessionInfo(now, versions(), cpu=origin().cpu)


def peak_megabytes() -> int:
    """Return the most memory that this process has held."""
    if sys.platform == "win32":
        return round(psutil.Process().memory_info().peak_wset / 1e6)
    import resource

    unit = 1 if sys.platform == "darwin" else 1024
    return round(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e6)


@cache
def origin() -> Origin:
    """Return the host, the CPU type and the batch job of this process."""
    job = next((os.environ[name] for name in _JOB_VARIABLES if name in os.environ), None)
    return Origin(socket.gethostname(), f"{platform.machine()} {llvm.get_host_cpu_name()}", job)
