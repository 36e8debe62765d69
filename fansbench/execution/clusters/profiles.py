"""From a dask-jobqueue profile to the jobs that we submit."""

import contextlib
import inspect
import math
import os
import re
import shlex
import sys
from collections.abc import Mapping
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

import dask
import platformdirs
import yaml
from distributed import Security

from ...documents import MAX_WRITTEN_BYTES, check_extent, read_bounded, refusing_recursion
from ...errors import InputError, unknown
from ..patches import signal_handlers_frozen
from .local import WORKER_SETTINGS, worker_environment
from .systems import SYSTEMS
from .systems.base import BatchSystem

_CLUSTER_KEYS = ("scheduler_options", "shared_temp_directory", "security")
_LIST_KEYS = ("job_script_prologue", "worker_extra_args", "job_extra_directives")
_NOT_FOR_USERS = ("self", "scheduler", "config_name", "protocol", "nanny", "base_class_kwargs")
_PLAIN_PATH = re.compile(r"[\w./+-]+", re.ASCII)


class Profile(NamedTuple):
    """A batch system, and the settings of its jobs."""

    name: str  # of the batch system
    settings: dict[str, Any]  # the site's Dask configuration, then the file, then the overrides
    threads: int = 1  # the cores of each worker

    @property
    def cores(self) -> int:
        return int(self.settings["cores"])

    @property
    def workers(self) -> int:
        """The number of workers in one job."""
        return self.cores // self.threads

    @property
    def system(self) -> BatchSystem:
        return SYSTEMS[self.name]

    def security(self, private: Path) -> Security | None:
        """Return the TLS settings for the keys in a folder, or None if TLS is turned off."""
        if self.settings.get("security") is False:
            return None
        certificate = str(private / "certificate.pem")
        files = {"tls_ca_file": certificate}
        for role in ("client", "scheduler", "worker"):
            files[f"tls_{role}_key"] = str(private / "key.pem")
            files[f"tls_{role}_cert"] = certificate
        return Security(require_encryption=True, **files)

    def shared_folder(self, out: Path | None) -> Path:
        """Choose the folder for keys and logs. Job scripts take its path unquoted."""
        if chosen := self.settings.get("shared_temp_directory"):
            return _plain_path("shared-temp-directory", chosen)
        if out and _PLAIN_PATH.fullmatch(str(out.resolve())):
            return out.resolve() / "jobs"
        cache = platformdirs.user_cache_path("fansbench")
        return _plain_path("shared-temp-directory", cache / "jobs")

    def log_folder(self, shared: Path) -> Path:
        return _plain_path("log-directory", self.settings.get("log_directory") or shared)

    def job(self, address: str, name: str, private: Path, logs: Path) -> Any:
        """Make a job of dask-jobqueue, whose workers connect to the scheduler at `address`."""
        settings = {key: value for key, value in self.settings.items() if key not in _CLUSTER_KEYS}
        settings["job_name"] = settings.pop("name")
        settings["processes"] = self.workers
        settings["log_directory"] = str(logs)
        settings["python"] = settings.get("python") or shlex.quote(sys.executable)
        environment = _job_environment(name, self.threads)
        settings["job_script_prologue"] = [
            f"trap 'touch {private / name} 2>/dev/null' EXIT",  # a listing may never show the job
            *(settings.get("job_script_prologue") or []),
            *(f"export {key}={value}" for key, value in environment.items()),
        ]
        settings["worker_extra_args"] = [
            *("--no-dashboard", "--dashboard-address", "127.0.0.1:0"),
            *map(str, settings.get("worker_extra_args") or []),
        ]
        security = self.security(private)
        protocol = "tls" if security else None

        class Job(_job_class(self.name)):  # type: ignore[misc]
            worker_process_threads = 1  # a worker's further cores are for its method, not for Dask

        try:
            settings = self.system.complete_settings(settings)
            job = Job(address, name, security=security, protocol=protocol, **settings)
            return self.system.complete_job(job)
        except (TypeError, ValueError) as error:
            raise InputError(f"The {self.name} profile is not usable: {error}") from error


def _job_environment(job_name: str, threads: int) -> dict[str, str]:
    environment = worker_environment(threads)
    for key, value in WORKER_SETTINGS.items():
        environment["DASK_" + key.upper().replace(".", "__")] = str(value)
    environment["DASK_DISTRIBUTED__WORKER__HTTP__ROUTES"] = "'[]'"
    environment["FANSBENCH_JOB"] = job_name
    return environment


def _plain_path(key: str, written: Any) -> Path:
    path = Path(os.path.expandvars(str(written))).expanduser().absolute()
    if not _PLAIN_PATH.fullmatch(str(path)):
        raise InputError(
            f"Set {key} to a path of letters, digits and ./_+- alone. Batch systems would "
            f"misread {str(path)!r} in a job script."
        )
    return path


def load_profile(
    name: str | os.PathLike[str], overrides: Mapping[str, Any], threads: int = 1
) -> Profile:
    """Load a profile file, or the site's configuration for a batch system of this name."""
    system = str(name).lower()
    written: dict[str, Any] = {}
    if system not in SYSTEMS:
        system, written = _read_file(Path(name).expanduser())
    with signal_handlers_frozen():
        import_module("dask_jobqueue")  # which brings its defaults into Dask's configuration
    valid_keys = _valid_keys(system)
    settings = {}
    for spelling, value in dask.config.get(f"jobqueue.{system}").items():
        key = spelling.replace("-", "_")
        if key in valid_keys:
            settings[key] = value
    for spelling, value in (*written.items(), *overrides.items()):
        key = str(spelling).replace("-", "_").replace("job_name", "name")
        if key not in valid_keys:
            spellings = sorted(valid.replace("_", "-") for valid in valid_keys)
            raise unknown(f"option of {name}", spelling, spellings)
        if key in _LIST_KEYS and isinstance(value, str):
            value = [value]
        settings[key] = value
    cores = settings["cores"]
    if not isinstance(cores, int) or cores < 1 or not settings["memory"]:
        raise InputError(
            f"The {system} configuration must give each job's cores and memory. Add "
            f"--cluster-option cores=4 --cluster-option memory=8GB, or start a profile with "
            f"`fansbench template {system}`."
        )
    if cores % threads:
        next_multiple = math.ceil(cores / threads) * threads
        raise InputError(
            f"A job's {cores} core(s) cannot be divided into workers of {threads} threads. Make "
            f"them a multiple, as with --cluster-option cores={next_multiple}."
        )
    return Profile(system, settings, threads)


def _job_class(system: str) -> Any:
    return getattr(import_module("dask_jobqueue"), SYSTEMS[system].jobqueue_class).job_cls


def _valid_keys(system: str) -> set[str]:
    keys = set(_CLUSTER_KEYS)
    for job_class in _job_class(system).__mro__[:2]:  # the system's own, and the base class
        keys.update(inspect.signature(job_class.__init__).parameters)
    return keys - {*_NOT_FOR_USERS, "job_name"}


class _ProfileLoader(yaml.SafeLoader):
    """A YAML loader that leaves an unquoted walltime as text. YAML 1.1 reads 1:30:00 as 5400."""


def _read_integer(loader: yaml.SafeLoader, node: yaml.ScalarNode) -> Any:
    return node.value if ":" in node.value else loader.construct_yaml_int(node)


_ProfileLoader.add_constructor("tag:yaml.org,2002:int", _read_integer)


def _members(node: yaml.Node | None) -> list[yaml.Node]:
    if isinstance(node, yaml.MappingNode):
        return [member for pair in node.value for member in pair]
    return node.value if isinstance(node, yaml.SequenceNode) else []


def _read_file(path: Path) -> tuple[str, dict[str, Any]]:
    """Return the name of the batch system in a profile, and its settings."""
    if not path.is_file():
        error = unknown("batch system or profile file", str(path), SYSTEMS)
        raise InputError(f"{error} `fansbench template` prints a profile to start from.")
    try:
        text = read_bounded(path, MAX_WRITTEN_BYTES)
        with refusing_recursion():
            # Before it is built, since a few aliases can stand for billions of values.
            check_extent(yaml.compose(text, _ProfileLoader), _members)
            document = yaml.load(text, _ProfileLoader)
    except (OSError, ValueError, yaml.YAMLError) as error:
        raise InputError(f"{path} is not valid YAML: {error}") from error
    with contextlib.suppress(AttributeError, KeyError, TypeError, ValueError):
        ((system, settings),) = document["jobqueue"].items()
        if system in SYSTEMS:
            return system, dict(settings)
    raise InputError(f"{path} must hold `jobqueue:`, and under it one of: {', '.join(SYSTEMS)}.")
