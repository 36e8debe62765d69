"""The steps of a run that take place in the driver. `Session.run` gives their order."""

import contextlib
import warnings
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from ...analysis.metric_functions import with_metrics
from ...resume.define import define
from ...store.folder import RunFolder, with_source
from ...store.prediction_index import PredictionIndex
from ...store.predictions import Predictions
from ...store.results.stopping import LEAST_REPETITIONS, count_short, needless
from ...store.trials import TRIALS
from ...store.writing.recorder import Store, recording
from ...study.design.design import Design
from ...study.design.input_choices import describe_inputs
from ...study.imports import Importer
from ..provenance import LIBRARIES
from ..rebuilt import check_rebuilt, version_changes
from ..rescoring import Rescorer
from ..scheduling.plan import Plan
from .continuation import Continuation, Verify, continue_folder
from .keeping import Keeper
from .preflight import describe_metrics, describe_primary, inspect_data
from .redo import find_redone

# Picks some of the missing cells. Both masks are by setting, repetition and fold.
Pilot = Callable[[NDArray[np.bool_]], NDArray[np.bool_]]

_FAILURES_SHOWN = 10


class Run:
    """One study's run into one folder, or into memory. Making it checks the study and its data.

    Only `start_recording` and the steps after it write anything. A dry run leaves those out.
    """

    continuation: Continuation  # from `compare_with_folder` on
    keeper: Keeper  # from `start_recording` on
    store: Store  # likewise

    def __init__(
        self,
        design: Design,
        out: Path | None,
        redo: Sequence[str],
        say: Callable[[str], None],
        pilot: Pilot | None = None,
    ) -> None:
        self.design = design
        self.out = out
        self.redone = find_redone(design, redo)
        self._say = say
        self._pilot = pilot
        self._sketches = inspect_data(design, say)

    def compare_with_folder(self, verify: Verify | None = None) -> None:
        """Take in the folder's cells, or refuse a study that must not be mixed with them."""
        self._compare_with_origin()
        is_pilot = self._pilot is not None
        self.continuation = continue_folder(self.design, self.out, self.redone, is_pilot, verify)
        self.design = self.continuation.design  # its primary metric is settled now

    def _compare_with_origin(self) -> None:
        """Check that a study from a run folder is the one that ran there, whatever `out` is."""
        stored = self.design.rebuilt_from
        if stored is None or self.design.file is None:
            return
        origin = RunFolder(self.design.file.parent)
        for line in version_changes(origin.manifest, stored.packages):
            self._say(line)
        check_rebuilt(origin, stored, define(self.design))

    def describe(self) -> Iterator[str]:
        """Say which data sets were renamed, and what each method and metric gets."""
        for old, new in self.continuation.renamed.items():
            yield f"{new} is the data set that was called {old}, and keeps its results."
        yield from describe_inputs(self.design)
        yield from describe_metrics(self.design)
        yield from describe_primary(self.design)

    def start_recording(self, stack: contextlib.ExitStack) -> None:
        """Begin a session in the folder, which discards what is redone. `stack` ends it."""
        if self.out is None:
            self.keeper = Keeper(self.design.predictions, None)
            self.store = self.keeper.store_in_memory
            return
        continuation = self.continuation
        drawn_anew = [sketch.at for sketch in self._sketches]
        sketches = [sketch for sketch in continuation.sketches if sketch.at not in drawn_anew]
        sketches += self._sketches
        for line in continuation.kept.write(continuation.manifest):
            self._say(line)
        self.store = stack.enter_context(
            recording(self.out, continuation.manifest, sketches, continuation.redoing)
        )
        if any(continuation.redoing.values()):
            self.continuation = continuation.read_again(RunFolder(self.out))
        self.keeper = Keeper(self.design.predictions, self.out)  # only now, as a redo frees room

    def score_kept_predictions(self) -> None:
        """Give stored cells the metrics that they lack, where that needs no new fit."""
        scored = 0
        rescorer = rescorer_for(self.continuation, self.keeper.predictions)
        for record in rescorer.complete(can_refit=True):
            self.store([record])
            scored += 1
        if scored:
            self._say(f"Scored {scored:,} cell(s) from their kept predictions.")

    def plan(self) -> Plan:
        """Plan the cells that are missing, or the pilot's share of them."""
        wanted = self.continuation.missing()
        if self._pilot:
            wanted = self._pilot(wanted)
        return Plan(self.design, wanted)

    def complete_results(self) -> None:
        """Pool leave-one-out's folds, and skip the repetitions that `until_se` made needless."""
        self.pool_folds()
        results = self.continuation.results
        if self.design.until_se:
            results.skip(needless(results.cells, self.design.primary.name, self.design.until_se))

    def pool_folds(self) -> None:
        """Score each finished repetition of leave-one-out as one test set."""
        for record in rescorer_for(self.continuation, self.keeper.predictions).complete():
            self.store([record])

    def warn(self) -> None:
        """Warn the caller of `fansbench.run` of everything that went wrong."""
        for message in (*self._problems(), *self.keeper.notices()):
            warnings.warn(message, stacklevel=4)

    def _problems(self) -> Iterator[str]:
        results = self.continuation.results
        yield from results.incidents.warnings()
        if failures := results.incidents.failures():
            yield "\n".join(map(str, failures[:_FAILURES_SHOWN]))

        manifest = self.continuation.manifest
        packages = (*LIBRARIES, *manifest.definition.packages)
        versions = {name: manifest.versions_of(name) for name in packages}
        mixed = [f"{name} {', '.join(used)}" for name, used in versions.items() if len(used) > 1]
        if mixed:
            yield f"{self.out} was run with several versions: {'; '.join(mixed)}."

        if len(results.thread_counts) > 1:
            counts = ", ".join(map(str, sorted(results.thread_counts)))
            yield (
                f"{self.out} was run with several numbers of threads: {counts}. That can change "
                "single cells, and the times."
            )

        target = self.design.until_se
        metric = self.design.primary.name
        short = count_short(results.cells, metric, target) if target and not self._pilot else 0
        if short:
            yield (
                f"{short:,} point(s) of the grid did not meet until_se={target:g} in "
                f"{self.design.repetitions:,} repetitions, for {metric}. It takes "
                f"{LEAST_REPETITIONS} at least."
            )

    def dataset(self) -> xr.Dataset:
        """Make the Dataset of the cells that the study asks for."""
        results = self.continuation.results
        dataset = results.dataset(self._sketches)
        predictions = self.keeper.predictions
        if self.out:
            with_source(dataset, self.out)
        elif predictions.memory:
            with_source(dataset, PredictionIndex.of_cells(results.cells, predictions))
        if self.keeper.searched:
            dataset.encoding[TRIALS] = self.keeper.searched
        return with_metrics(dataset, self.design.metrics)


def importer_for(design: Design) -> Importer:
    return Importer(design.folder, rereads=design.file is not None)


def rescorer_for(continuation: Continuation, predictions: Predictions) -> Rescorer:
    design = continuation.design
    return Rescorer(
        continuation.results, predictions, design.metrics, design.positive, importer_for(design)
    )
