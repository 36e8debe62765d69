"""Recomputes a few stored cells before a run adds to them, to catch what no fingerprint can see."""

import math
import warnings
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..labels import FOLD, describe_point
from ..store.definition import METHODS, METRICS, Definition
from ..store.record import Record, metric_of
from ..store.results.incidents import cause
from ..study.design.design import Design
from .compare import describe_change, refuse_any

SAME_CPU_TOLERANCE = 1e-4  # relative; the built-in classifiers compute in float32
OTHER_CPU_TOLERANCE = 0.03  # other rounding can tip near-ties, and so change a few predictions

_STANDARD_METRICS = ("accuracy", "balanced_accuracy", "log_loss")
_NOT_COMPARED = ("seconds", "n_selected")
_FURTHER_TRIES = 4  # of a cell that differs, to see whether it repeats itself
_CELLS_WITHOUT_LOSS = 10

# Computes the cells that a mask picks by setting, repetition and fold, each a number of times.
ComputeCells = Callable[[Design, NDArray[np.bool_], int], list[Record]]


class Recheck(NamedTuple):
    """The stored cells to compute again."""

    design: Design  # with only those metrics that the cells have
    stored: Definition
    cells: list[Record]
    is_upgraded: bool  # fansbench or a library is not the one that computed the folder

    def verify(self, compute: ComputeCells) -> None:
        """Compute the cells again, and raise InputError if any differs and does so steadily."""
        second_tries = [tries[0] for tries in self._recompute(compute, self.cells, 1)]
        differing = []
        rounded = set()
        for stored, again in zip(self.cells, second_tries, strict=True):
            if record_differences(stored, again):
                differing.append((stored, again))
            elif self.is_upgraded and _differs_in_last_digits(stored, again):
                rounded.add(stored.method)

        further_tries = self._recompute(compute, [cell for cell, _ in differing], _FURTHER_TRIES)
        refusals: dict[str, str] = {}  # one for each method
        for (stored, again), tries in zip(differing, further_tries, strict=True):
            if refusal := self._judge(stored, again, tries):
                refusals.setdefault(stored.method, refusal)
        refuse_any(refusals.values())
        if rounded:
            warnings.warn(
                "This version's results differ from the stored ones in their last digits, in: "
                f"{', '.join(sorted(rounded))}. The stored cells are kept. For the same digits as "
                "in a fresh run, use --redo.",
                stacklevel=1,
            )

    def _recompute(
        self, compute: ComputeCells, cells: list[Record], times: int
    ) -> list[list[Record]]:
        """Compute each cell several times, and return the records of each."""
        if not cells:
            return []
        design = self.design
        wanted = np.zeros((len(design.settings), design.repetitions, design.folds or 1), bool)
        for cell in cells:
            setting = design.settings.index(design.setting_at(cell.at))  # type: ignore[arg-type]
            fold = cell.at.get(FOLD, 0)
            wanted[setting, cell.at["repetition"], fold] = True
        records = compute(design, wanted, times)
        return [[record for record in records if record.at == cell.at] for cell in cells]

    def _judge(self, stored: Record, again: Record, tries: list[Record]) -> str | None:
        """Give the reason to refuse a cell that differs. If it differs each time, only warn."""
        place = describe_point(stored.at)
        if stored.dataset in self.stored.methods[stored.method].unchecked:
            place += " (first computed by an earlier fansbench; see its changelog)"
        if again.error and all(record.error for record in tries):
            # A redo is no way out: it would only replace the results by failures.
            return (
                f"the stored cell at {place} now fails. {cause(again.error).rstrip('.')}. "
                "Mend that and run again, or give another folder with --out."
            )

        unsteady = {name for record in tries for name in record_differences(again, record)}
        if any(metric_of(name) not in self.design.metrics for name in unsteady):
            _warn_unsteady(f"The method {stored.method}")
            return None
        for name, change in record_differences(stored, again).items():
            how = f"computed again at {place}, {change}"
            if stored.origin.cpu != again.origin.cpu:
                how += f" (then on {stored.origin.cpu}, now on {again.origin.cpu})"
            if name in unsteady:
                _warn_unsteady(f"The metric {name}")
            elif metric_of(name) in self.design.metrics:
                return describe_change(self.stored, METRICS, metric_of(name), how)
            else:
                return describe_change(self.stored, METHODS, stored.method, how)
        return None


def choose_recheck(
    design: Design, stored: Definition, records: Iterable[Record], is_upgraded: bool
) -> Recheck | None:
    """Pick the quickest cell of each of the user's methods and metrics; after an upgrade, of all.

    Unchecked results get a cell for each method on each data set.
    """
    methods = {label for label, method in design.methods.items() if is_upgraded or method.is_users}
    if design.tuned and design.primary.metric.is_users:
        methods.update(design.tuned)
    metrics = {
        name
        for name, metric in design.metrics.items()
        if is_upgraded or not isinstance(metric.original, str)
    }
    if not (methods or metrics or any(entry.unchecked for entry in stored.methods.values())):
        return None

    best: dict[Hashable, Record] = {}
    for record in records:
        if record.error or record.added or not design.setting_at(record.at):
            continue
        for subject in _subjects(record, stored, methods, metrics):
            if subject not in best or _preference(record) < _preference(best[subject]):
                best[subject] = record
    cells = {describe_point(record.at): record for record in best.values()}
    if not cells:
        return None
    scored = {metric_of(name) for record in cells.values() for name in record.values}
    kept_metrics = {name: metric for name, metric in design.metrics.items() if name in scored}
    return Recheck(replace(design, metrics=kept_metrics), stored, list(cells.values()), is_upgraded)


def _subjects(
    record: Record, stored: Definition, methods: set[str], metrics: set[str]
) -> Iterator[Hashable]:
    """Yield a key for each thing that recomputing this cell would check."""
    for name, value in record.values.items():
        if metric_of(name) in metrics and math.isfinite(value):
            yield METRICS, metric_of(name)
    if record.method in methods:
        yield METHODS, record.method
    if record.dataset in stored.methods[record.method].unchecked:
        # What a method gets may differ by data set, and by each step that the grid swaps.
        names = frozenset(item for item in record.at.items() if isinstance(item[1], str))
        if math.isfinite(record.values["log_loss"]):
            yield names
        else:  # predicted classes alone may agree by chance, so several cells are checked
            split = record.at["repetition"]
            if stored.folds:
                split = split * stored.folds + record.at[FOLD]
            yield names, split % _CELLS_WITHOUT_LOSS


def _preference(record: Record) -> tuple[bool, float]:
    """Sort quick cells first, but last a model without terms, which may tie on every row."""
    return record.values.get("n_selected") == 0, record.values["seconds"]


def record_differences(before: Record, now: Record) -> dict[str, str]:
    """Describe each difference beyond the tolerance, by name, with the method's own first."""
    if before.error or now.error:
        return {} if before.error and now.error else {"error": "it fails"}
    same_cpu = before.origin.cpu == now.origin.cpu
    found = _value_differences(before, now, _STANDARD_METRICS, same_cpu)
    if same_cpu and before.labels_checksum not in (None, now.labels_checksum):
        found["predicted classes"] = "its predicted classes are others"
    further = [name for name in now.values if name in before.values and name not in _NOT_COMPARED]
    return found | _value_differences(before, now, further, same_cpu)


def _value_differences(
    before: Record, now: Record, names: Iterable[str], same_cpu: bool
) -> dict[str, str]:
    found = {}
    for name in names:
        old = before.values.get(name, math.nan)
        new = now.values.get(name, math.nan)
        if not values_agree(old, new, same_cpu):
            found[name] = f"{name} was {old:.6g} and is now {new:.6g}"
    return found


def values_agree(old: float, new: float, same_cpu: bool = True) -> bool:
    """Say whether two values are within the tolerance."""
    if math.isnan(old):
        return not math.isfinite(new)  # format 1 stored infinity as NaN
    if same_cpu:
        return bool(np.isclose(old, new, rtol=SAME_CPU_TOLERANCE, atol=1e-12))
    return bool(np.isclose(old, new, rtol=OTHER_CPU_TOLERANCE, atol=OTHER_CPU_TOLERANCE))


def _differs_in_last_digits(before: Record, now: Record) -> bool:
    # As text, so that NaN equals NaN and the last bits of a double do not count.
    losses = {f"{record.values['log_loss']:.9g}" for record in (before, now)}
    return before.origin.cpu == now.origin.cpu and len(losses) > 1


def _warn_unsteady(subject: str) -> None:
    warnings.warn(
        f"{subject} gives other results each time, so its stored cells cannot be checked or "
        "repeated. Let it take its randomness from a random_state parameter.",
        stacklevel=1,
    )
