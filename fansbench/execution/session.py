"""Runs studies, one after another, on a cluster that starts when first needed."""

import contextlib
import os
import warnings
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from pathlib import Path

import xarray as xr

from ..errors import RunError
from ..store.definition import RESULTS, Definition
from ..store.folder import existing_folder
from ..store.record import Record
from ..store.recorder import owning, recording
from ..store.results import Results
from ..study.design import Design
from ..study.imports import package_folders
from ..study.inputs import describe_inputs, with_inputs
from .clusters.launch import Launch
from .clusters.local import Cluster
from .continuation import continue_folder, find_redone, refusing
from .preflight import describe_metrics, inspect_data, pack_design
from .progress import Meter, say
from .provenance import LIBRARIES, origin, versions
from .recheck import verify
from .scheduling.dispatch import Dispatcher
from .scheduling.plan import Plan
from .signals import unwinding_on_signals
from .worker.workspace import Shipment

_FAILURES_BEFORE_STOPPING = 5

Recorder = Callable[[list[Record]], None]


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

    def say(self, *lines: str) -> None:
        for line in lines if self._progress else ():
            say(line)

    @cached_property
    def _cluster(self) -> Cluster:
        cluster = self._stack.enter_context(self._launch.start())
        if self._launch.dashboard:
            say(f"Dashboard, with no password: {cluster.client.dashboard_link}")
        return cluster

    def run(self, design: Design, out: Path | None, redo: Sequence[str]) -> xr.Dataset:
        redone, sketches = find_redone(design, redo), inspect_data(design, self.say)
        design, choices = with_inputs(design)
        pack_design(design)  # refuses what cannot travel, before a folder is made
        with contextlib.ExitStack() as stack:
            if out:
                stack.enter_context(owning(out))
            going = continue_folder(design, folder := existing_folder(out), redone)
            self.say(*describe_inputs(going.design, choices), *describe_metrics(going.design))
            results, store = going.results, lambda records: None
            if folder and going.recheck:
                with refusing(folder):
                    verify(going.recheck, lambda plan: self._recompute(plan, going.manifest.study))
            if out:
                drawn = [each["at"] for each in sketches]
                kept = [each for each in going.sketches if each["at"] not in drawn]
                store = stack.enter_context(
                    recording(out, going.manifest, kept + sketches, bool(redo))
                )
            if (plan := going.plan()).cells:
                self._compute(plan, results, store)
            else:
                self.say("Every cell is already computed.")
        for line in results.incidents.warnings():
            warnings.warn(line, stacklevel=3)
        if failed := results.incidents.failures():
            warnings.warn("\n".join(map(str, failed[:10])), stacklevel=3)
        used = going.manifest.versions()
        if mixed := [f"{name} {used[name]}" for name in LIBRARIES if "," in used[name]]:
            warnings.warn(f"{out} was run with several versions: {'; '.join(mixed)}.", stacklevel=3)
        return results.dataset(sketches)

    def _recompute(self, plan: Plan, definition: Definition) -> list[Record]:
        records: list[Record] = []
        self._dispatch(
            plan,
            definition,
            Meter(plan.cells, self._progress, "checks of stored cells"),
            records.extend,
        )
        return records

    def _compute(self, plan: Plan, results: Results, store: Recorder) -> None:
        meter, per_repetition = Meter(plan.cells, self._progress), len(plan.design.settings)
        hopeless = not results.origins
        failed_first = 0  # of repetition 0, in which every method meets every grid value

        def record(records: list[Record]) -> None:
            nonlocal hopeless, failed_first
            store(records)
            for each in records:
                results.add(each)
                hopeless &= each.error is not None
                failed_first += each.error is not None and each.at["repetition"] == 0
            enough = meter.failed >= min(plan.cells, _FAILURES_BEFORE_STOPPING)
            if hopeless and failed_first == per_repetition and enough:
                causes = "\n".join(map(str, results.incidents.failures()[:5]))
                raise RunError(f"Every cell so far has failed, so the run stopped.\n{causes}")

        self._dispatch(plan, results.manifest.study, meter, record)

    def _dispatch(self, plan: Plan, definition: Definition, meter: Meter, record: Recorder) -> None:
        compiles = any(RESULTS in definition.methods[label].fingerprint for label in plan.methods)
        folders = [str(plan.design.folder), *package_folders()]
        driver, limit = (origin().host, os.getpid()), self._launch.time_limit
        shipment = Shipment(pack_design(plan.design), folders, compiles, limit, versions(), driver)

        def count(records: list[Record]) -> None:
            meter.done += len(records)
            meter.failed += sum(each.error is not None for each in records)
            record(records)

        with meter.showing():
            client, supervise = self._cluster

            def tick(slots: int, tasks: int) -> None:
                hint = " (a first run compiles for half a minute)" if compiles and slots else ""
                meter.update(supervise(slots, tasks) + ("" if meter.done else hint))

            dispatcher = Dispatcher(client, plan, shipment, count, tick)
            try:
                dispatcher.run()
            except BaseException:
                if self._launch.client:  # a cluster of ours is about to close anyway
                    dispatcher.forget()
                raise
            dispatcher.forget()
