"""Fits a study to the folder that it is to add to, or refuses it. It writes nothing."""

import contextlib
import os
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..errors import InputError
from ..labels import FOLD
from ..resume import outdated, version1
from ..resume.describing import define
from ..resume.restoring import widened
from ..store.cells import PENDING
from ..store.definition import DATA, METHODS, METRICS, PARTS, Definition
from ..store.folder import RunFolder, existing_folder
from ..store.holdings import Holdings
from ..store.manifest import ByPart, Manifest, Start
from ..store.merging import check_same_layout, check_unchanged, code_is_comparable, merge
from ..store.redo_marker import unfinished_redo
from ..store.renaming import find_renamed, rename_data
from ..store.results import Results
from ..store.stopping import needless
from ..study.design import Design
from ..study.sources import FixedSource
from .provenance import start_now
from .recheck import Recheck, choose_recheck
from .redo import count_discarded, not_yet_discarded


@dataclass(frozen=True)
class Continuation:
    design: Design
    manifest: Manifest  # of the whole folder, with the session that is about to start
    results: Results  # the cells that the study asks for and the folder holds
    sketches: Sequence[dict[str, Any]] = ()  # of the data whose cells stay
    recheck: Recheck | None = None
    discarded: int = 0  # finished cells that lose values
    redoing: ByPart = field(default_factory=dict)  # by this session, or an interrupted one
    renamed: Mapping[str, str] = field(default_factory=dict)  # data sets, from old label to new

    def describe_renamed(self) -> list[str]:
        return [
            f"{new} is the data set that was called {old}, and keeps its results."
            for old, new in self.renamed.items()
        ]

    def read_again(self, folder: RunFolder) -> "Continuation":
        """Take the cells from the folder anew, as after their predictions have moved."""
        asked = self.results.cells.definition
        return replace(self, results=_stored_cells(folder, self.manifest, asked))

    def missing(self) -> NDArray[np.bool_]:
        """By setting, repetition and fold."""
        cells, target = self.results.cells, self.design.until_se
        pending = (cells.status == PENDING) & ~(needless(cells, target) if target else np.False_)
        return np.array([cells.by_split(pending, each.place) for each in self.design.settings])


def continue_folder(
    design: Design,
    out: Path | None,
    redone: ByPart,
    is_pilot: bool = False,
    verify: Callable[[Continuation], None] = lambda going: None,
) -> Continuation:
    """Plan the next session. `verify` raises InputError if the stored cells are outdated."""
    start = _start(design, out, is_pilot)
    folder = existing_folder(out)
    if folder is None:
        return _begin(design, [], start)

    def discarding(labels: ByPart) -> Continuation:
        with refusing(folder):
            going = _continue(design, folder, labels, start)
            verify(going)
        begun = unfinished_redo(folder.path)
        return replace(going, redoing={part: {*redone[part], *begun[part]} for part in PARTS})

    # An interrupted redo keeps the cells that it has made, unless they are outdated in their turn.
    remaining = not_yet_discarded(folder, redone)
    if remaining != redone:
        with contextlib.suppress(InputError):
            return discarding(remaining)
    return discarding(redone)


def _start(design: Design, out: Path | None, is_pilot: bool) -> Start:
    start = start_now()._replace(unread=design.unread or None)
    if design.file and out:
        with contextlib.suppress(ValueError):  # on Windows, no path leads to another drive
            start = start._replace(study_file=os.path.relpath(design.file, out.resolve()))
    if design.until_se or not is_pilot:
        labels = {k: v for k, v in design.dimensions.items() if not (design.folds and k == FOLD)}
        asked = labels | {"repetition": design.repetitions}
        start = start._replace(until_se=design.until_se, asked=asked)
    return start


def _begin(design: Design, sessions: list[Start], start: Start) -> Continuation:
    """Start with no cell of the earlier `sessions`, whose grid may have been another."""
    earlier = [Start(session.started, session.versions) for session in sessions]
    definition = define(design)
    valid_from = {part: dict.fromkeys(getattr(definition, part), len(earlier)) for part in PARTS}
    manifest = Manifest(definition, valid_from, [*earlier, start])
    return Continuation(design, manifest, Results(manifest))


def _continue(design: Design, folder: RunFolder, redone: ByPart, start: Start) -> Continuation:
    old = folder.manifest
    renamed = find_renamed(old.study, table_digests(design))
    if renamed:
        old = rename_data(old, renamed, Holdings(folder.records()).data)
    discarded = count_discarded(design, folder, old, redone)
    old = old.discarding(redone)
    held = Holdings(folder.records(old))
    if held.methods:
        going = _add_to(design, folder, old, held, start)
    else:
        going = _begin(design, old.sessions, start)
    return replace(going, discarded=discarded, renamed=renamed)


def table_digests(design: Design) -> dict[str, str]:
    return {
        label: source.table.digest()
        for label, source in design.sources.items()
        if isinstance(source, FixedSource)
    }


@contextlib.contextmanager
def refusing(folder: RunFolder) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"Cannot add to {folder.path}: {error}") from None


def _add_to(
    design: Design, folder: RunFolder, old: Manifest, held: Holdings, start: Start
) -> Continuation:
    stored = old.study
    check_same_layout(stored, asked := define(design))
    # Cells outside the grid that is asked for will lie beside the new ones, so they count too.
    whole = widened(design, stored, held)
    same_points = all(whole.grid[name].labels == each.labels for name, each in design.grid.items())
    described = asked if same_points else define(whole)
    check_unchanged(stored, version1.in_stored_terms(whole, described, stored), held)
    version1.check_metrics(whole, stored, held)
    version1.check_codes(whole, stored, folder.records(old))
    outdated.check_methods(whole, stored, held, folder.records(old))
    _warn_of_unreadable_code(stored, asked, held)

    # What has no finished cell may have changed, so its failures no longer count.
    begun = {METHODS: held.methods, DATA: held.data, METRICS: held.metrics}
    fresh = {part: [k for k in getattr(asked, part) if k not in begun[part]] for part in PARTS}
    merged = merge(stored, replace(described, grid=asked.grid), held)
    manifest = old.discarding(fresh).continued(merged, start)
    results = _stored_cells(folder, manifest, asked)
    sketches = _kept_sketches(folder, old, held)
    recheck = choose_recheck(whole, old, folder.records(old))
    return Continuation(design, manifest, results, sketches, recheck)


def _stored_cells(folder: RunFolder, manifest: Manifest, asked: Definition) -> Results:
    results = Results(replace(manifest, study=asked), folder.records(manifest))
    results.cells.reopen()
    return results


def _kept_sketches(folder: RunFolder, manifest: Manifest, held: Holdings) -> list[dict[str, Any]]:
    """Give those of the data sets whose cells stay, under today's labels."""
    last_session = len(folder.manifest.sessions) - 1
    sketches = {}
    for sketch in folder.sketches():
        at = manifest.renamed(sketch["at"], last_session)
        if at is not None and at.get("dataset", "") in held.data:
            sketches[str(at)] = sketch | {"at": at}
    return list(sketches.values())


def _warn_of_unreadable_code(stored: Definition, asked: Definition, held: Holdings) -> None:
    unknowable = [
        label or "the data"
        for part, begun in ((METHODS, held.methods), (DATA, held.data), (METRICS, held.metrics))
        for label, new in getattr(asked, part).items()
        if label in begun
        for old in [getattr(stored, part)[label]]
        if (
            version1.compiled_by_another_python(old)
            if old.fingerprint_revision == 1
            else not code_is_comparable(old, new)
        )
    ]
    if unknowable:
        warnings.warn(
            f"The folder was begun under another Python version, and keeps no digest of the source "
            f"of: {', '.join(unknowable)}. Only the recomputed cells can show a change there.",
            stacklevel=2,
        )
