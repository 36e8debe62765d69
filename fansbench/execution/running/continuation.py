"""Fits a study to the folder that it is to add to, or refuses it. It writes nothing."""

import contextlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...errors import InputError
from ...labels import FOLD
from ...resume.compare import (
    FinishedCells,
    check_same_layout,
    data_changes,
    other_changes,
    refuse_any,
    scenario_changes,
    warn_of_missing_source,
)
from ...resume.define import define
from ...resume.joining import join_definitions, with_stored_grid
from ...resume.kept_study import KeptStudy, keep_design
from ...resume.outdated import outdated_results
from ...resume.recheck import Recheck, choose_recheck
from ...resume.renaming import find_renamed, rename_data, table_digests
from ...store.definition import DATA, METHODS, SECTIONS
from ...store.folder import RunFolder, existing_folder
from ...store.manifest import LabelsBySection, Manifest, SessionInfo
from ...store.results.cells import PENDING
from ...store.results.quickest import QuickestRecords
from ...store.results.results import Results
from ...store.results.stopping import needless
from ...store.sketches import Sketch
from ...store.writing.redo_marker import unfinished_redo
from ...study.design.design import Design
from ...study.design.primary import built_in_primary
from ..provenance import LIBRARIES, start_now
from .redo import count_discarded


@dataclass(frozen=True)
class Continuation:
    """What a run starts from."""

    design: Design
    kept: KeptStudy  # the files that the manifest names, which are still to write
    manifest: Manifest  # of the whole folder, with the session that is about to start
    results: Results  # the cells that the study asks for and the folder holds
    sketches: Sequence[Sketch] = ()  # of the data whose cells stay
    recheck: Recheck | None = None
    discarded: int = 0  # finished cells that lose values
    redoing: LabelsBySection = field(default_factory=dict)  # by this session, or an interrupted one
    renamed: Mapping[str, str] = field(default_factory=dict)  # data sets, from old label to new

    def read_again(self, folder: RunFolder) -> "Continuation":
        """Take the cells from the folder anew, as after their predictions have moved."""
        asked = replace(self.manifest, definition=self.results.cells.definition)
        return replace(self, results=_stored_cells(folder, asked))

    def missing(self) -> NDArray[np.bool_]:
        """Mark the cells that are still to compute, by setting, repetition and fold."""
        cells = self.results.cells
        pending = cells.status == PENDING
        if self.design.until_se:
            pending &= ~needless(cells, self.design.primary.name, self.design.until_se)
        settings = self.design.settings
        return np.array([cells.by_split(pending, setting.place) for setting in settings])


# Raises InputError if the stored cells do not come out the same when they are computed again.
Verify = Callable[[Continuation], None]


def continue_folder(
    design: Design, out: Path | None, redone: LabelsBySection, is_pilot: bool, verify: Verify | None
) -> Continuation:
    """Plan the next session on a folder, which discards the results of the `redone` labels."""
    folder = existing_folder(out)
    design = _with_settled_primary(design, folder, redone)
    start = _describe_session(design, is_pilot)
    kept = keep_design(design, out)
    if folder is None:
        return _start_empty(design, kept, [], start)
    interrupted = unfinished_redo(folder.path)
    redoing = {section: {*redone[section], *interrupted[section]} for section in SECTIONS}

    def fit_and_verify(labels: LabelsBySection) -> Continuation:
        continuation = _fit_to_folder(labels, design, kept, folder, start)
        if verify:
            verify(continuation)
        return replace(continuation, redoing=redoing)

    # An interrupted redo keeps the cells that it has made, unless they are outdated in their turn.
    not_yet_discarded = {
        section: {*redone[section]} - {*interrupted[section]} for section in SECTIONS
    }
    if not_yet_discarded != redone:
        with contextlib.suppress(InputError):
            return fit_and_verify(not_yet_discarded)
    try:
        return fit_and_verify(redone)
    except InputError as error:
        raise InputError(f"Cannot add to {folder.path}: {error}") from None


def _with_settled_primary(
    design: Design, folder: RunFolder | None, redone: LabelsBySection
) -> Design:
    """Fix the primary metric. One that the data decided stays, so that more data cannot flip it."""
    primary = design.primary
    if folder is None:
        return design.with_primary(primary)
    stored = folder.manifest.definition
    if stored.primary in stored.asked:
        return design.with_primary(primary)
    reason = f"it is this folder's. A new folder's would be {primary.name}, since {primary.reason}"
    earlier = built_in_primary(stored.primary, reason)
    is_left_to_data = design.chosen_primary is None
    if is_left_to_data and earlier.name != primary.name and _keeps_a_cell(folder, redone):
        return design.with_primary(earlier)
    # The earlier one is still computed, or a --redo would be refused for losing it.
    return design.with_primary(earlier).with_primary(primary)


def _keeps_a_cell(folder: RunFolder, redone: LabelsBySection) -> bool:
    return any(
        record.error is None
        and record.method not in redone[METHODS]
        and record.dataset not in redone[DATA]
        for record in folder.records()
    )


def _describe_session(design: Design, is_pilot: bool) -> SessionInfo:
    start = start_now()._replace(unread=design.unread or None)
    if is_pilot and not design.until_se:
        return start
    asked: dict[str, Any] = design.dimensions | {"repetition": design.repetitions}
    if design.folds:
        del asked[FOLD]
    return start._replace(until_se=design.until_se, watched=design.primary.name, asked=asked)


def _start_empty(
    design: Design, kept: KeptStudy, sessions: list[SessionInfo], start: SessionInfo
) -> Continuation:
    """Start with no cell of the earlier `sessions`, whose grid may have been another."""
    earlier = [SessionInfo(session.started, session.versions) for session in sessions]
    definition = define(design)
    valid_from = {
        section: dict.fromkeys(definition.entries(section), len(earlier)) for section in SECTIONS
    }
    manifest = kept.added_to(Manifest(definition, valid_from, [*earlier, start]))
    return Continuation(design, kept, manifest, Results(manifest))


def _fit_to_folder(
    labels: LabelsBySection, design: Design, kept: KeptStudy, folder: RunFolder, start: SessionInfo
) -> Continuation:
    """Follow renamed tables, discard the results of some labels, and keep the rest."""
    manifest = folder.manifest
    renamed = find_renamed(manifest.definition, table_digests(design))
    if renamed:
        manifest = rename_data(
            manifest, renamed, FinishedCells(folder.quickest_records(manifest)).data
        )
    discarded = count_discarded(design, folder, manifest, labels)
    manifest = manifest.discarding(labels)
    quickest = folder.quickest_records(manifest)
    if any(quickest):
        continuation = _add_to_finished(design, kept, folder, manifest, quickest, start)
    else:
        continuation = _start_empty(design, kept, manifest.sessions, start)
    return replace(continuation, discarded=discarded, renamed=renamed)


def _add_to_finished(
    design: Design,
    kept: KeptStudy,
    folder: RunFolder,
    old: Manifest,
    quickest: QuickestRecords,
    start: SessionInfo,
) -> Continuation:
    finished = FinishedCells(quickest)
    stored = old.definition
    asked = define(design)
    check_same_layout(stored, asked)
    refuse_any(scenario_changes(stored, asked, finished))

    whole_design = with_stored_grid(design, stored, finished)
    whole = asked
    if any(whole_design.grid[name].labels != asked.grid[name].labels for name in design.grid):
        whole = define(whole_design)
    refuse_any(data_changes(stored, whole, finished))  # first, as their redo may settle the rest
    outdated = outdated_results(whole_design, stored, finished, folder.records(old))
    refuse_any([*other_changes(stored, whole, finished), *outdated])
    warn_of_missing_source(stored, asked, finished)
    is_upgraded = any(
        old.versions_of(name) != [start.versions[name]] for name in ("source", *LIBRARIES)
    )
    has_unchecked = any(entry.unchecked for entry in stored.methods.values())
    candidates = folder.records(old) if has_unchecked else quickest  # those take several splits
    recheck = choose_recheck(whole_design, stored, candidates, is_upgraded)

    # What has no finished cell may have changed, so its failures no longer count.
    unfinished = {
        section: asked.entries(section).keys() - finished.labels(section) for section in SECTIONS
    }
    joined = join_definitions(stored, replace(whole, grid=asked.grid), finished)
    manifest = old.discarding(unfinished).with_session(joined, start)
    results = _stored_cells(folder, kept.added_to(replace(manifest, definition=asked)))
    sketches = _kept_sketches(folder, old, finished)
    return Continuation(design, kept, kept.added_to(manifest), results, sketches, recheck)


def _stored_cells(folder: RunFolder, asked: Manifest) -> Results:
    results = folder.collect(asked)
    results.cells.reopen()
    return results


def _kept_sketches(folder: RunFolder, manifest: Manifest, finished: FinishedCells) -> list[Sketch]:
    """Give the sketches of the data sets whose cells stay, under today's labels."""
    last_session = len(folder.manifest.sessions) - 1
    sketches = {}
    for sketch in folder.sketches():
        at = manifest.current_place(sketch.at, last_session)
        if at is not None and at.get("dataset", "") in finished.data:
            sketches[str(at)] = replace(sketch, at=at)
    return list(sketches.values())
