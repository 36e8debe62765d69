"""From a dask-jobqueue profile to the jobs that we submit."""

import contextlib
import inspect
import os
import re
import shlex
import signal
import sys
from collections.abc import Mapping
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

import dask
import platformdirs
import yaml
from distributed import Security

from ...documents import MAX_WRITTEN_BYTES, check_extent, read_bounded, refusing_recursion
from ...errors import InputError, unknown
from ..processes import ALLOCATOR, ONE_THREAD
from .local import WORKER_SETTINGS
from .systems import SYSTEMS
from .systems.base import System

_CLUSTER_KEYS = ("scheduler_options", "shared_temp_directory", "security")
_NOT_FOR_USERS = ("self", "scheduler", "config_name", "protocol", "nanny", "base_class_kwargs")
_PLAIN_PATH = re.compile(r"[\w./+-]+", re.ASCII)


def _import_jobqueue() -> ModuleType:
    # On import it makes Ctrl-C exit with status 0, and it fails off the main thread.
    set_handler, signal.signal = signal.signal, lambda number, handler: None  # type: ignore[assignment]
    try:
        return import_module("dask_jobqueue")
    finally:
        signal.signal = set_handler


class Profile(NamedTuple):
    name: str  # of the batch system
    settings: dict[str, Any]  # the site's Dask configuration, then the file, then the overrides

    @property
    def cores(self) -> int:
        return int(self.settings["cores"])

    @property
    def system(self) -> System:
        return SYSTEMS[self.name]

    @property
    def job_class(self) -> Any:
        return getattr(_import_jobqueue(), self.system.jobqueue_class).job_cls

    def security(self, private: Path) -> Security | None:
        if self.settings.get("security") is False:
            return None
        key, certificate = str(private / "key.pem"), str(private / "certificate.pem")
        roles = ("client", "scheduler", "worker")
        return Security(
            require_encryption=True,
            tls_ca_file=certificate,
            **{f"tls_{role}_key": key for role in roles},
            **{f"tls_{role}_cert": certificate for role in roles},
        )

    def shared_folder(self, out: Path | None) -> Path:
        """For keys and logs. Job scripts take its path unquoted, so it must be a plain one."""
        if chosen := self.settings.get("shared_temp_directory"):
            return _plain_path("shared-temp-directory", chosen)
        if out and _PLAIN_PATH.fullmatch(str(out.resolve())):
            return out.resolve() / "jobs"
        return _plain_path(
            "shared-temp-directory", platformdirs.user_cache_path("fansbench") / "jobs"
        )

    def log_folder(self, shared: Path) -> Path:
        return _plain_path("log-directory", self.settings.get("log_directory") or shared)

    def job(self, address: str, name: str, private: Path, logs: Path) -> Any:
        settings = {key: value for key, value in self.settings.items() if key not in _CLUSTER_KEYS}
        environment = {
            **ONE_THREAD,
            **ALLOCATOR,
            **{"DASK_" + key.upper().replace(".", "__"): v for key, v in WORKER_SETTINGS.items()},
            "DASK_DISTRIBUTED__WORKER__HTTP__ROUTES": "'[]'",
            "FANSBENCH_JOB": name,
        }
        prologue = [
            f"trap 'touch {private / name} 2>/dev/null' EXIT",  # a listing may never show the job
            *(settings.get("job_script_prologue") or []),
            *(f"export {key}={value}" for key, value in environment.items()),
        ]
        arguments = ["--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        settings |= {
            "job_name": settings.pop("name"),
            "processes": self.cores,
            "log_directory": str(logs),
            "python": settings.get("python") or shlex.quote(sys.executable),
            "job_script_prologue": prologue,
            "worker_extra_args": [*arguments, *map(str, settings.get("worker_extra_args") or [])],
        }
        protocol = "tls" if (security := self.security(private)) else None
        try:
            settings = self.system.adjusted(settings)
            return self.job_class(address, name, security=security, protocol=protocol, **settings)
        except (TypeError, ValueError) as error:
            raise InputError(f"The {self.name} profile is not usable: {error}") from error


def _plain_path(key: str, given: Any) -> Path:
    path = Path(os.path.expandvars(str(given))).expanduser().absolute()
    if not _PLAIN_PATH.fullmatch(str(path)):
        raise InputError(
            f"Set {key} to a path of letters, digits and ./_+- alone. Batch systems would "
            f"misread {str(path)!r} in a job script."
        )
    return path


def load_profile(name: str | os.PathLike[str], overrides: Mapping[str, Any]) -> Profile:
    system = str(name).lower()
    written: dict[str, Any] = {}
    if system not in SYSTEMS:
        system, written = _read(Path(name).expanduser())
    _import_jobqueue()  # brings its defaults into Dask's configuration
    profile = Profile(system, {})
    classes = profile.job_class.__mro__[:2]
    valid = {key for each in classes for key in inspect.signature(each.__init__).parameters}
    valid = (valid - set(_NOT_FOR_USERS) - {"job_name"}) | set(_CLUSTER_KEYS)
    site = {key.replace("-", "_"): v for key, v in dask.config.get(f"jobqueue.{system}").items()}
    profile.settings.update({key: value for key, value in site.items() if key in valid})
    for key, value in (*written.items(), *overrides.items()):
        own = str(key).replace("-", "_").replace("job_name", "name")
        if own not in valid:
            raise unknown(f"option of {name}", key, sorted(k.replace("_", "-") for k in valid))
        listed = own in ("job_script_prologue", "worker_extra_args", "job_extra_directives")
        profile.settings[own] = [value] if listed and isinstance(value, str) else value
    if (
        not isinstance(profile.settings["cores"], int)
        or profile.cores < 1
        or not profile.settings["memory"]
    ):
        raise InputError(
            f"The {system} configuration must give each job's cores and memory. Add "
            f"--cluster-option cores=4 --cluster-option memory=8GB, or start a profile with "
            f"`fansbench template {system}`."
        )
    return profile


class _Loader(yaml.SafeLoader):
    """YAML 1.1 reads an unquoted walltime, 1:30:00, as the number 5400."""


_Loader.add_constructor(
    "tag:yaml.org,2002:int",
    lambda loader, node: node.value if ":" in node.value else loader.construct_yaml_int(node),
)


def _members(node: yaml.Node | None) -> list[yaml.Node]:
    if isinstance(node, yaml.MappingNode):
        return [member for pair in node.value for member in pair]
    return node.value if isinstance(node, yaml.SequenceNode) else []


def _read(path: Path) -> tuple[str, dict[str, Any]]:
    if not path.is_file():
        error = unknown("batch system or profile file", str(path), SYSTEMS)
        raise InputError(f"{error} `fansbench template` prints a profile to start from.")
    try:
        text = read_bounded(path, MAX_WRITTEN_BYTES)
        with refusing_recursion():
            # Before it is built, since a few aliases can stand for billions of values.
            check_extent(yaml.compose(text, _Loader), _members)
            document = yaml.load(text, _Loader)
    except (OSError, ValueError, yaml.YAMLError) as error:
        raise InputError(f"{path} is not valid YAML: {error}") from error
    with contextlib.suppress(AttributeError, KeyError, TypeError, ValueError):
        ((system, settings),) = document["jobqueue"].items()
        if system in SYSTEMS:
            return system, dict(settings)
    raise InputError(f"{path} must hold `jobqueue:`, and under it one of: {', '.join(SYSTEMS)}.")
