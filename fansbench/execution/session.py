"""Runs studies, one after another, on a cluster that starts when first needed."""

import contextlib
import os
import warnings
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial
from pathlib import Path

import numpy as np
import sklearn
import xarray as xr
from numpy.typing import NDArray

from ..analysis.functions import with_metrics
from ..store.definition import DATA, METHODS, Definition
from ..store.folder import RunFolder, with_source
from ..store.prediction_index import PredictionIndex
from ..store.predictions import Predictions
from ..store.record import Record
from ..store.recorder import Store, owning, recording
from ..store.redo_marker import finish_redo
from ..store.stopping import LEAST_REPETITIONS, count_short, needless
from ..study.design import Design
from ..study.imports import Importer, package_folders
from ..study.input_choices import describe_inputs
from .clusters.cluster import Cluster
from .clusters.launch import Launch
from .continuation import Continuation, continue_folder
from .keeping import Keeper
from .preflight import describe_metrics, inspect_data, pack_design
from .progress import Meter, say
from .provenance import LIBRARIES, origin, versions
from .recheck import verify
from .redo import find_redone, labels_of
from .rescoring import Rescorer
from .scheduling.dispatch import Dispatcher
from .scheduling.plan import Plan
from .signals import unwinding_on_signals
from .steering import Steering
from .supervisor import supervising
from .worker.compiling import kernels_of
from .worker.workspace import Shipment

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
        cluster = self._stack.enter_context(self._launch.start(self.say))
        if self._launch.dashboard:
            say(f"Dashboard, with no password: {cluster.client.dashboard_link}")
        return cluster

    def run(
        self,
        design: Design,
        out: Path | None,
        redo: Sequence[str],
        pilot: Callable[[NDArray[np.bool_]], NDArray[np.bool_]] | None = None,
        ends_redo: bool = True,
    ) -> xr.Dataset:
        """Compute the missing cells, or those that `pilot` picks by setting, repetition and fold.

        Without `ends_redo`, a redo counts as interrupted until the caller says that it has ended.
        """
        redone = find_redone(design, redo)
        with contextlib.ExitStack() as stack:
            checking = stack.enter_context(contextlib.ExitStack())
            checking.enter_context(supervising(design.folder, self._launch.time_limit, self.say))
            sketches = inspect_data(design, self.say)
            if out:
                stack.enter_context(owning(out))
            check = partial(self._verify, Predictions(out))
            going = continue_folder(design, out, redone, bool(pilot), check)
            self.say(*going.describe_renamed())
            self.say(*describe_inputs(going.design), *describe_metrics(going.design))
            if going.discarded:
                if redone[METHODS] or redone[DATA]:
                    _ = self._cluster  # one that cannot start must cost no results
                self.say(f"Discarding results of {going.discarded:,} cell(s), to redo them.")
            store: Store | None = None
            if out:
                drawn = [each["at"] for each in sketches]
                kept = [each for each in going.sketches if each["at"] not in drawn]
                store = stack.enter_context(
                    recording(out, going.manifest, kept + sketches, going.redoing)
                )
                if any(going.redoing.values()):
                    going = going.read_again(RunFolder(out))
            results = going.results
            keeper = Keeper(design.predictions, out)  # only now, as a redo frees room
            store = store or keeper.store_in_memory
            rescorer = _rescorer(going, keeper.predictions)
            if scored := sum(len(store([each])) for each in rescorer.complete(can_refit=True)):
                self.say(f"Scored {scored:,} cell(s) from their kept predictions.")
            plan = Plan(going.design, pilot(going.missing()) if pilot else going.missing())
            checking.close()
            if plan.cells:
                steering = Steering(plan, going, keeper, store)
                self._dispatch(plan, going.manifest.study, "cells", steering.take)
            else:
                self.say("Every cell is already computed.")
            if design.until_se:
                results.skip(needless(results.cells, design.until_se))
            for record in rescorer.complete():  # pools the folds of leave-one-out
                store([record])
            if out and ends_redo and not pilot:
                finish_redo(out, labels_of(design))
        for line in (*_warnings(going, out, unfinished=bool(pilot)), *keeper.notices()):
            warnings.warn(line, stacklevel=3)
        dataset = results.dataset(sketches)
        if out or keeper.predictions.memory:
            with_source(dataset, out or PredictionIndex.of_cells(results.cells, keeper.predictions))
        return with_metrics(dataset, going.design.metrics)

    def _verify(self, predictions: Predictions, going: Continuation) -> None:
        _rescorer(going, predictions).verify()
        if going.recheck:
            verify(going.recheck, lambda plan: self._recompute(plan, going.manifest.study))

    def _recompute(self, plan: Plan, definition: Definition) -> list[Record]:
        records: list[Record] = []
        self._dispatch(plan, definition, "checks of stored cells", records.extend)
        return records

    def _dispatch(self, plan: Plan, definition: Definition, what: str, record: Recorder) -> None:
        meter = Meter(plan.cells, self._progress, what)
        kernels = kernels_of(definition.methods[label].fingerprint for label in plan.methods)
        folders = [str(plan.design.folder), *package_folders()]
        driver, limit = (origin().host, os.getpid()), self._launch.time_limit
        design, guarded = pack_design(plan.design), self._launch.client is None
        shipment = Shipment(
            design, folders, kernels, guarded, limit, versions(), driver, sklearn.get_config()
        )

        def count(records: list[Record]) -> None:
            meter.done += len(records)
            meter.failed += sum(each.error is not None for each in records)
            record(records)
            meter.total = plan.cells

        with meter.showing():
            cluster = self._cluster

            def tick(slots: int, tasks: int) -> None:
                hint = " (a first run compiles its kernels)" if kernels and slots else ""
                meter.update(cluster.supervise(slots, tasks) + ("" if meter.done else hint))

            dispatcher = Dispatcher(cluster, plan, shipment, count, tick)
            try:
                # Workers that are threads of this process import through its sys.modules.
                with _importer(plan.design).current_modules():
                    dispatcher.run()
            except BaseException:
                if self._launch.client:  # a cluster of ours is about to close anyway
                    dispatcher.forget()
                raise
            dispatcher.forget()


def _importer(design: Design) -> Importer:
    return Importer(design.folder, rereads=design.file is not None)


def _rescorer(going: Continuation, predictions: Predictions) -> Rescorer:
    design = going.design
    importer = _importer(design)
    return Rescorer(going.results, predictions, design.metrics, design.positive, importer)


def _warnings(going: Continuation, out: Path | None, unfinished: bool) -> Iterator[str]:
    results, design = going.results, going.design
    yield from results.incidents.warnings()
    if failed := results.incidents.failures():
        yield "\n".join(map(str, failed[:10]))
    used = going.manifest.versions()
    if mixed := [f"{name} {used[name]}" for name in LIBRARIES if "," in used[name]]:
        yield f"{out} was run with several versions: {'; '.join(mixed)}."
    if (
        design.until_se
        and not unfinished
        and (short := count_short(results.cells, design.until_se))
    ):
        yield (
            f"{short:,} point(s) of the grid did not meet until_se={design.until_se:g} in "
            f"{design.repetitions:,} repetitions. It takes {LEAST_REPETITIONS} at least."
        )
