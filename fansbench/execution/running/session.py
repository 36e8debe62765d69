"""Runs studies, one after another, on a cluster that starts when it is first needed."""

import contextlib
import os
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import sklearn
import xarray as xr
from numpy.typing import NDArray

from ...store.definition import DATA, METHODS, Definition
from ...store.predictions import Predictions
from ...store.record import Record
from ...store.writing.recorder import owning
from ...store.writing.redo_marker import finish_redo
from ...study.design.design import Design
from ...study.imports import package_folders
from ..clusters.cluster import Cluster
from ..clusters.launch import Launch
from ..isolated_process import isolating_users_code
from ..log import logging_to
from ..progress import ProgressMeter, say
from ..provenance import origin, versions
from ..scheduling.dispatch import Dispatcher
from ..scheduling.plan import Plan
from ..signals import unwinding_on_signals
from ..worker.compiling import kernels_of
from ..worker.workspace import Shipment
from .collector import Collector
from .continuation import Continuation
from .preflight import pack_design
from .redo import labels_of
from .steps import Pilot, Run, importer_for, rescorer_for


@contextlib.contextmanager
def open_session(launch: Launch, progress: bool) -> Iterator["Session"]:
    """Give a session, and close its cluster afterwards, even on a signal."""
    with unwinding_on_signals() as start_cleaning, contextlib.ExitStack() as stack:
        try:
            yield Session(launch, progress, stack)
        finally:
            start_cleaning()


class Session:
    """The cluster that several runs share. `stack` closes it."""

    def __init__(self, launch: Launch, progress: bool, stack: contextlib.ExitStack) -> None:
        self._launch = launch
        self._progress = progress
        self._stack = stack
        self._cluster: Cluster | None = None
        # Entered before the cluster, so that the log stays open while the jobs are cancelled.
        self._log = stack.enter_context(contextlib.ExitStack())

    def run(
        self,
        design: Design,
        out: Path | None,
        redo: Sequence[str],
        pilot: Pilot | None = None,
        ends_redo: bool = True,
    ) -> xr.Dataset:
        """Compute the missing cells, or those of them that `pilot` picks.

        Without `ends_redo`, a redo counts as interrupted until the caller says that it has ended.
        """
        self._log.close()  # that of the previous run
        with contextlib.ExitStack() as folder_stack:
            with isolating_users_code(design.folder, self._launch.time_limit, self.say):
                run = Run(design, out, redo, self.say, pilot)
                if out:
                    folder_stack.enter_context(owning(out))
                run.compare_with_folder(verify=partial(self._verify_stored_cells, out))
                if out:  # only now, since a refused run leaves the folder as it was
                    self._log.enter_context(logging_to(out))
                self.say(*run.describe())
                self._prepare_to_discard(run)
                run.start_recording(folder_stack)
                run.score_kept_predictions()
                plan = run.plan()
            self._compute(run, plan)
            run.complete_results()
            if out and ends_redo and not pilot:
                finish_redo(out, labels_of(design))
        run.warn()
        return run.dataset()

    @property
    def threads(self) -> int:
        """The cores of each worker."""
        return self._launch.threads

    def say(self, *lines: str) -> None:
        if self._progress:
            for line in lines:
                say(line)

    def _start_cluster(self) -> Cluster:
        """Start the cluster, unless it runs already."""
        if self._cluster is None:
            self._cluster = self._stack.enter_context(self._launch.start(self.say))
            if self._launch.dashboard:
                say(f"Dashboard, with no password: {self._cluster.client.dashboard_link}")
        return self._cluster

    def _verify_stored_cells(self, out: Path | None, continuation: Continuation) -> None:
        def compute(design: Design, wanted: NDArray[np.bool_], times: int) -> list[Record]:
            records: list[Record] = []
            plan = Plan(design, wanted, times)
            study = continuation.manifest.definition
            self._dispatch(plan, study, "checks of stored cells", records.extend)
            return records

        rescorer_for(continuation, Predictions(out)).verify()
        if continuation.recheck:
            continuation.recheck.verify(compute)

    def _prepare_to_discard(self, run: Run) -> None:
        discarded = run.continuation.discarded
        if not discarded:
            return
        if run.redone[METHODS] or run.redone[DATA]:
            self._start_cluster()  # first, so that one that cannot start costs no results
        self.say(f"Discarding results of {discarded:,} cell(s), to redo them.")

    def _compute(self, run: Run, plan: Plan) -> None:
        if not plan.cells:
            self.say("Every cell is already computed.")
            return
        collector = Collector(plan, run.continuation, run.keeper, run.store, run.pool_folds)
        self._dispatch(plan, run.continuation.manifest.definition, "cells", collector.take)

    def _dispatch(
        self, plan: Plan, study: Definition, title: str, take: Callable[[list[Record]], None]
    ) -> None:
        """Compute a plan on the cluster with a progress line, and hand each batch to `take`."""
        meter = ProgressMeter(plan.cells, self._progress, title)
        kernels = kernels_of(study.methods[label].fingerprint for label in plan.methods)
        shipment = self._shipment(plan.design, kernels)

        def take_and_count(records: list[Record]) -> None:
            meter.done += sum(not record.added for record in records)
            meter.failed += sum(record.error is not None for record in records)
            take(records)
            meter.total = plan.cells

        def show_progress(slots: int, tasks: int) -> None:
            activity = cluster.poll(slots, tasks)
            if kernels and slots and not meter.done:
                text = f"{activity.text} (a first run compiles its kernels)"
                activity = activity._replace(text=text)
            meter.update(activity)

        with meter.showing():
            cluster = self._start_cluster()
            dispatcher = Dispatcher(cluster, plan, shipment, take_and_count, show_progress)
            try:
                # Workers that are threads of this process import through its sys.modules.
                with importer_for(plan.design).current_modules():
                    dispatcher.run()
            except BaseException:
                if self._launch.client:  # a cluster of ours is about to close anyway
                    dispatcher.forget()
                raise
            dispatcher.forget()

    def _shipment(self, design: Design, kernels: frozenset[str]) -> Shipment:
        """Gather what each worker gets once."""
        return Shipment(
            design=pack_design(design),
            folders=[str(design.folder), *package_folders()],
            kernels=kernels,
            has_watchdogs=self._launch.client is None,
            time_limit=self._launch.time_limit,
            threads=self.threads,
            versions=versions(),
            driver=(origin().host, os.getpid()),
            sklearn_config=sklearn.get_config(),
        )
