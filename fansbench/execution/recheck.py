"""Recomputes a few stored cells before a run adds to them, to catch what no fingerprint can see."""

import math
import warnings
from collections.abc import Callable, Hashable, Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..errors import InputError
from ..labels import FOLD, describe_point
from ..metrics.metric import metric_note
from ..store.definition import RESULTS, Definition
from ..store.incidents import cause
from ..store.manifest import Manifest
from ..store.merging import changed
from ..store.record import Record, metric_of
from ..study.design import Design
from .provenance import LIBRARIES, versions
from .scheduling.plan import Plan

_OF_THE_METHOD = ("accuracy", "balanced_accuracy", "log_loss")
_PREDICTIONS = "its predicted classes"
_ROUNDING = 1e-6
_RETUNED_ROUNDING = 1e-4  # our kernels work in float32
_OTHER_CPU = 0.03  # its rounding can tip near-ties, and so change a few predictions
_REPEATS = 4
_CELLS_WITHOUT_LOSS = 10


class Recheck(NamedTuple):
    design: Design  # with only those metrics that the stored cells have
    stored: Definition
    cells: list[Record]
    is_retuned: bool  # whether our kernels may have changed their last bits

    def differences(self, before: Record, now: Record) -> dict[str, str]:
        """Those that other rounding in our kernels does not explain."""
        same_cpu = before.origin.cpu == now.origin.cpu
        uses_kernels = RESULTS in self.stored.methods[before.method].fingerprint
        if now.error or not uses_kernels or (same_cpu and not self.is_retuned):
            return _differences(before, now)
        found = _differences(before, now, _RETUNED_ROUNDING)
        # The last bit can tip a near-tie, and a model without terms may tie on every row.
        may_be_tipped = _has_no_terms(before) or found.keys() & {*_OF_THE_METHOD, _PREDICTIONS}
        if may_be_tipped and self.design.methods[before.method].is_paper_method:
            losses = (each.values["log_loss"] for each in (before, now))
            if math.isclose(*losses, rel_tol=_OTHER_CPU, abs_tol=_OTHER_CPU):
                return {}
        return found


def _has_no_terms(cell: Record) -> bool:
    return cell.values.get("n_selected") == 0


def choose_recheck(design: Design, manifest: Manifest, records: Iterable[Record]) -> Recheck | None:
    """The quickest cell of each of the user's methods and metrics; after an upgrade, of all."""
    stored, used = manifest.study, manifest.versions()
    upgraded = any(used.get(name) != versions()[name] for name in ("source", *LIBRARIES))
    methods = {label for label, each in design.methods.items() if upgraded or each.is_users}
    metrics = {
        name for name, each in design.metrics.items() if upgraded or not isinstance(each.given, str)
    }
    quickest: dict[Hashable, Record] = {}
    for record in records if methods or metrics else ():
        if record.error or record.added or not design.setting_at(record.at):
            continue
        subjects: list[Hashable] = [
            ("metric", metric_of(name))
            for name, value in record.values.items()
            if metric_of(name) in metrics and math.isfinite(value)
        ]
        if record.method in methods:
            subjects.append(("method", record.method))
        if stored.methods[record.method].predates_inputs(record.dataset):
            subjects.append(_input_subject(record, stored))
        for subject in subjects:
            quickest[subject] = min(
                quickest.get(subject, record),
                record,
                key=lambda each: (_has_no_terms(each), each.values["seconds"]),
            )
    cells = list({describe_point(each.at): each for each in quickest.values()}.values())
    kept = {
        name: each
        for name, each in design.metrics.items()
        if any(name in map(metric_of, cell.values) for cell in cells)
    }
    is_retuned = used.get("source") != versions()["source"]
    return Recheck(replace(design, metrics=kept), stored, cells, is_retuned) if cells else None


def _input_subject(record: Record, stored: Definition) -> Hashable:
    """Name the cells of an earlier release for which one recomputed cell can stand."""
    # What a method gets may differ by data set, and by each step that the grid swaps.
    words = frozenset(item for item in record.at.items() if isinstance(item[1], str))
    if math.isfinite(record.values["log_loss"]):
        return words
    # Predicted classes alone may agree by chance, so several cells are checked.
    split = record.at["repetition"]
    if stored.folds:
        split = split * stored.folds + record.at[FOLD]
    return words, split % _CELLS_WITHOUT_LOSS


def verify(recheck: Recheck, compute: Callable[[Plan], list[Record]]) -> None:
    """Raises InputError at a steady difference."""

    def recompute(cells: list[Record], times: int) -> list[list[Record]]:
        design = recheck.design
        wanted = np.zeros((len(design.settings), design.repetitions, design.folds or 1), bool)
        for cell in cells:
            index = design.settings.index(design.setting_at(cell.at))  # type: ignore[arg-type]
            wanted[index, cell.at["repetition"], cell.at[FOLD] if design.folds else 0] = True
        records = compute(Plan(design, wanted, times)) if cells else []
        return [[each for each in records if each.at == cell.at] for cell in cells]

    doubtful, rounded = [], set()
    for cell, (again,) in zip(recheck.cells, recompute(recheck.cells, 1), strict=True):
        if recheck.differences(cell, again):
            doubtful.append((cell, again))
        elif cell.origin.cpu == again.origin.cpu and _differences(cell, again):
            rounded.add(cell.method)
    repeated = recompute([cell for cell, _ in doubtful], _REPEATS)
    refusals: dict[str, str] = {}  # by method, so that one run names all that must be redone
    for (cell, again), repeats in zip(doubtful, repeated, strict=True):
        try:
            _judge(recheck, cell, again, repeats)
        except InputError as error:
            refusals.setdefault(cell.method, str(error))
    if refusals:
        raise InputError("\nAlso, ".join(refusals.values()))
    if rounded:
        warnings.warn(
            f"This fansbench rounds otherwise than one that wrote the folder, in: "
            f"{', '.join(sorted(rounded))}. Their stored cells are kept. For "
            "the same last digits as in a fresh run, use --redo.",
            stacklevel=1,
        )


def _judge(recheck: Recheck, stored: Record, again: Record, repeats: list[Record]) -> None:
    place = describe_point(stored.at)
    if recheck.stored.methods[stored.method].predates_inputs(stored.dataset):
        place += " (first computed by an earlier fansbench; see its changelog)"
    if again.error and all(each.error for each in repeats):
        how = f"the cell at {place} now fails. {cause(again.error).rstrip('.')}"
        failing = [name for name in recheck.design.metrics if metric_note(name) in again.error]
        raise changed(
            recheck.stored, *(("metric", failing[0]) if failing else ("method", stored.method)), how
        )
    unsteady = {name for each in repeats for name in _differences(again, each)}
    if set(map(metric_of, unsteady)) - recheck.design.metrics.keys():
        _warn_unsteady(f"The method {stored.method}")
        return
    for name, how in recheck.differences(stored, again).items():
        if name in unsteady:
            _warn_unsteady(f"The metric {name}")
        else:
            is_metric = metric_of(name) in recheck.design.metrics
            culprit = ("metric", metric_of(name)) if is_metric else ("method", stored.method)
            raise changed(recheck.stored, *culprit, f"computed again at {place}, {how}")


def _warn_unsteady(subject: str) -> None:
    warnings.warn(
        f"{subject} gives other results each time, so its stored cells cannot be checked or "
        "repeated. Let it take its randomness from a random_state parameter.",
        stacklevel=1,
    )


def _differences(before: Record, now: Record, rounding: float = _ROUNDING) -> dict[str, str]:
    """By name, with those that lie in the method first."""
    if before.error or now.error:
        return {} if before.error and now.error else {"error": "it fails"}
    same_cpu = before.origin.cpu == now.origin.cpu
    tolerance = rounding if same_cpu else _OTHER_CPU
    further = [
        name
        for name in now.values
        if name in before.values and name not in (*_OF_THE_METHOD, "seconds", "n_selected")
    ]
    found = {}
    for name in (*_OF_THE_METHOD, _PREDICTIONS, *further):
        if name == _PREDICTIONS:
            if same_cpu and before.predicted not in (None, now.predicted):
                found[name] = f"{name} are others"
            continue
        old, new = (each.values.get(name, math.nan) for each in (before, now))
        if before.predicted is None and math.isinf(new):  # format 1 kept no infinity
            new = math.nan
        if not np.isclose(
            old, new, rtol=tolerance, atol=1e-12 if same_cpu else tolerance, equal_nan=True
        ):
            found[name] = f"{name} was {old:.6g} and is now {new:.6g}"
    return found
