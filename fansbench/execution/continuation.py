"""Fits a study to the folder that it is to add to, or refuses it. It writes nothing."""

import contextlib
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..errors import InputError, unknown
from ..labels import FOLD, find_method
from ..store.cells import PENDING
from ..store.definition import DATA, METHODS, METRICS, PARTS, Definition
from ..store.folder import RunFolder
from ..store.holdings import Holdings
from ..store.manifest import ByPart, Manifest, Start
from ..store.merging import check_same_layout, check_unchanged, code_is_comparable, merge
from ..store.results import Results
from ..store.stopping import needless
from ..study.design import Design
from ..study.identity import outdated, version1
from ..study.identity.describing import define
from ..study.identity.restoring import widened
from .provenance import start_now
from .recheck import Recheck, choose_recheck

_KINDS = {"method": METHODS, "data": DATA, "metric": METRICS}


class Continuation(NamedTuple):
    design: Design
    manifest: Manifest  # of the whole folder, with the session that is about to start
    results: Results  # the cells that the study asks for and the folder holds
    sketches: Sequence[dict[str, Any]] = ()  # of the data whose cells stay
    recheck: Recheck | None = None

    def missing(self) -> NDArray[np.bool_]:
        """By setting, repetition and fold."""
        cells, target = self.results.cells, self.design.until_se
        pending = (cells.status == PENDING) & ~(needless(cells, target) if target else np.False_)
        return np.array([cells.by_split(pending, each.place) for each in self.design.settings])


def find_redone(design: Design, names: Sequence[str]) -> ByPart:
    """Each name is a method's, else a data set's, else a metric's, unless a prefix says which."""
    known = {
        METHODS: {label: label for label in design.methods},
        DATA: {
            name: label
            for label, each in design.sources.items()
            for name in [label or "data", label or each.name]
        },
        METRICS: {name: name for name in design.metrics},
    }
    redone: dict[str, set[str]] = {part: set() for part in PARTS}
    for name in names:
        kind, _, rest = name.partition(":")
        tries = [(part, name) for part in PARTS] + [
            (_KINDS[each], rest) for each in _KINDS if each == kind
        ]
        for part, wanted in tries:
            with contextlib.suppress(InputError):
                redone[part].add(known[part][find_method(wanted, known[part])])
                break
        else:
            raise unknown(
                "method, data set or metric", name, [each for part in PARTS for each in known[part]]
            )
    return redone


def continue_folder(
    design: Design, folder: RunFolder | None, redone: ByPart, is_pilot: bool = False
) -> Continuation:
    start = start_now()._replace(unread=design.unread or None)
    if design.until_se or not is_pilot:
        labels = {k: v for k, v in design.dimensions.items() if not (design.folds and k == FOLD)}
        asked = labels | {"repetition": design.repetitions}
        start = start._replace(until_se=design.until_se, asked=asked)
    if (
        folder
        and (held := Holdings(folder.records(old := folder.manifest.discarding(redone)))).methods
    ):
        with refusing(folder):
            return _add_to(design, folder, old, held, start)
    # Nothing is left of earlier sessions, whose grid may have been another.
    earlier = [Start(*each[:2]) for each in folder.manifest.sessions] if folder else []
    definition = define(design)
    valid_from = {part: dict.fromkeys(getattr(definition, part), len(earlier)) for part in PARTS}
    manifest = Manifest(definition, valid_from, [*earlier, start])
    return Continuation(design, manifest, Results(manifest))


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
    manifest = Manifest(merged, old.discarding(fresh).valid_from, [*old.sessions, start])
    results = Results(replace(manifest, study=asked), folder.records(manifest))
    results.cells.reopen()
    sketches = [each for each in folder.sketches() if each["at"].get("dataset", "") in held.data]
    recheck = choose_recheck(whole, old, folder.records(old))
    return Continuation(design, manifest, results, sketches, recheck)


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
