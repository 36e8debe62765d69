"""Runs studies, one after another, on a cluster that starts when first needed."""

import contextlib
import warnings
from collections.abc import Callable, Iterator, Sequence
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path

import xarray as xr

from ..analysis.status import failures, warning_lines
from ..errors import RunError
from ..labels import find_method
from ..store.folder import RunFolder
from ..store.recorder import recording
from ..store.tally import Record, Tally
from ..study.identity.definition import define
from ..study.study import Study
from .clusters.launch import Launch
from .clusters.local import Cluster
from .preflight import inspect_data, pack_study
from .progress import Meter, say
from .provenance import LIBRARIES, versions
from .scheduling.dispatch import Dispatcher
from .scheduling.plan import Plan
from .signals import unwinding_on_signals

_FAILURES_BEFORE_STOPPING = 5


@contextlib.contextmanager
def open_session(launch: Launch, progress: bool) -> Iterator["Session"]:
    with unwinding_on_signals() as start_cleaning, contextlib.ExitStack() as stack:
        try:
            yield Session(launch, progress, stack)
        finally:
            start_cleaning()


class Session:
    def __init__(self, launch: Launch, progress: bool, stack: contextlib.ExitStack) -> None:
        self._launch, self._progress, self._stack = launch, progress, stack

    def say(self, message: str) -> None:
        if self._progress:
            say(message)

    @cached_property
    def _cluster(self) -> Cluster:
        cluster = self._stack.enter_context(self._launch.start())
        if self._launch.dashboard:
            say(f"Dashboard, with no password: {cluster.client.dashboard_link}")
        return cluster

    def run(self, study: Study, out: Path | None, redo: Sequence[str]) -> xr.Dataset:
        redo = [find_method(label, study._methods) for label in redo]
        definition, sketches = define(study), inspect_data(study, self.say)
        packed = pack_study(study)
        started = {
            "started": datetime.now(UTC).isoformat(timespec="seconds"),
            "versions": versions(),
        }
        with (
            recording(out, definition, redo, started, sketches)
            if out
            else contextlib.nullcontext((Tally(definition, for_run=True), lambda records: None))
        ) as (tally, store):
            if (plan := Plan(study, tally)).cells:
                self._compute(plan, packed, tally, store)
            else:
                self.say("Every cell is already computed.")
        for line in warning_lines(tally):
            warnings.warn(line, stacklevel=3)
        if failed := failures(tally):
            warnings.warn("\n".join(map(str, failed[:10])), stacklevel=3)
        used = RunFolder(out).versions() if out else versions()
        if mixed := [f"{name} {used[name]}" for name in LIBRARIES if "," in used[name]]:
            warnings.warn(f"{out} was run with several versions: {'; '.join(mixed)}.", stacklevel=3)
        return tally.dataset(used, sketches)

    def _compute(
        self, plan: Plan, packed: bytes, tally: Tally, store: Callable[[list[Record]], None]
    ) -> None:
        meter, per_repetition = Meter(plan.cells, self._progress), len(plan.study._settings)
        hopeless = not tally.held["methods"]
        failed_first = 0  # of repetition 0, in which every method meets every grid value

        def record(records: list[Record]) -> None:
            nonlocal hopeless, failed_first
            store(records)
            for each in records:
                tally.add(each)
                meter.done += 1
                meter.failed += "error" in each
                hopeless &= "error" in each
                failed_first += "error" in each and each["at"]["repetition"] == 0
            enough = meter.failed >= min(plan.cells, _FAILURES_BEFORE_STOPPING)
            if hopeless and failed_first == per_repetition and enough:
                causes = "\n".join(map(str, failures(tally)[:5]))
                raise RunError(f"Every cell so far has failed, so the run stopped.\n{causes}")

        methods = tally.definition["methods"].values()
        compiles = any("results revision" in each["fingerprint"] for each in methods)
        with meter.showing():
            client, supervise = self._cluster

            def tick(slots: int, tasks: int) -> None:
                hint = " (a first run compiles for half a minute)" if compiles and slots else ""
                meter.update(supervise(slots, tasks) + ("" if meter.done else hint))

            dispatcher = Dispatcher(client, plan, self._launch.time_limit, record, tick)
            try:
                dispatcher.run(packed, compiles)
            finally:
                if self._launch.client:
                    dispatcher.forget()
