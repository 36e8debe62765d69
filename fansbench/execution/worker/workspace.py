"""A worker's copy of the study, opened when its first task of a run starts."""

import logging
import math
import os
import pickle
import sys
import time
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import sklearn
from threadpoolctl import ThreadpoolController

from ...catch_warnings import caught_warnings
from ...errors import RunError
from ...methods.evaluation.timing import ProcessClock
from ...store.kept_files import is_kept
from ...study.data.sources import FixedSource
from ...study.design.design import Design
from ...study.imports import Importer, kept_code_first
from ..patches import keep_dask_off_global_random
from ..provenance import LIBRARIES, origin, versions
from ..scheduling.plan import Unit
from .compiling import compile_kernels
from .computer import CellComputer
from .table_cache import FetchedTable, TableCache
from .watchdog import kill_after


class Shipment(NamedTuple):
    """What the driver sends to each worker once."""

    design: bytes
    folders: list[str]  # for imports, with the study's own first
    kernels: frozenset[str]
    has_watchdogs: bool  # whether we started the workers, and so may give them watchdogs
    time_limit: float | None
    versions: dict[str, str]
    driver: tuple[str, int]  # its host and process id
    sklearn_config: dict[str, Any]  # which belongs to the thread that set it
    threads: int = 1  # that a method may use


class Outcome(NamedTuple):
    """The result of some work on a worker, or its traceback."""

    result: Any  # records, or parts
    error: str | None
    seconds: float


class Workspace:
    """The study on one worker, ready to compute. `fetch` gets a table by its label."""

    def __init__(self, shipment: Shipment, fetch: Callable[[str], FetchedTable]) -> None:
        _check_versions(shipment.versions)
        keep_dask_off_global_random()
        # For imports inside functions, which cannot travel by value, and may have been edited.
        # Kept code is on the path only during its own work, or later studies would get it.
        others = [folder for folder in shipment.folders if not is_kept(Path(folder))]
        sys.path += [folder for folder in others if folder not in sys.path]
        self._folder = Path(shipment.folders[0])
        if (origin().host, os.getpid()) != tuple(shipment.driver):
            Importer(self._folder).forget_namesakes()
            _quieten_optuna()
        self.tables = TableCache(fetch)
        self._design: Design = pickle.loads(shipment.design).with_tables_from(self.tables.get)
        self.computer = CellComputer(self._design, ProcessClock(), self._restart_timer)
        self._time_limit = shipment.time_limit
        self._sklearn_config = shipment.sklearn_config
        self.threads = shipment.threads
        self.thread_pools = ThreadpoolController()
        compile_kernels(shipment.kernels)

    def fetch_table(self, unit: Unit) -> None:
        """Load a unit's table beforehand, so that neither its time nor a failure is the cell's."""
        source = self._design.settings[unit.settings[0]].data.source
        if isinstance(source, FixedSource):
            source.load()

    def attempt(self, work: Callable[[], Any]) -> Outcome:
        """Do some work under the time limit, and catch whatever it raises."""
        start = time.perf_counter()
        result = None
        error = None
        self._restart_timer()
        with (
            caught_warnings(),
            sklearn.config_context(**self._sklearn_config),
            kept_code_first(self._folder),
        ):
            try:
                result = work()
            except BaseException:  # a method may call sys.exit
                error = traceback.format_exc()
        if self._time_limit:
            kill_after(math.inf)
        return Outcome(result, error, time.perf_counter() - start)

    def _restart_timer(self) -> None:
        if self._time_limit:
            kill_after(self._time_limit)


def _quieten_optuna() -> None:
    """Keep Optuna from logging each trial. Its import would reset the level of its top logger."""
    for name in ("optuna.study", "optuna.storages"):
        logging.getLogger(name).setLevel(logging.WARNING)


def _check_versions(driver_versions: dict[str, str]) -> None:
    for name in ("fansbench", "source", *LIBRARIES):
        if versions()[name] != driver_versions[name]:
            what = "fansbench's source" if name == "source" else name
            raise RunError(
                f"A worker on {origin().host} has another version of {what}: "
                f"{versions()[name]}, where the driver has {driver_versions[name]}. "
                "Give both the same environment."
            )
