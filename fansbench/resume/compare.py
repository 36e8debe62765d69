"""Compares a study's definition with the one in a run folder, and says why they must not mix.

Each function named `*_difference` describes a difference, or returns "" if there is none.
"""

import shlex
import warnings
from collections.abc import Iterable, Iterator
from typing import Any, Self

from ..errors import InputError
from ..labels import SCENARIO, describe_point, list_some
from ..store.definition import (
    DATA,
    FAILED_DRAW,
    METHODS,
    METRICS,
    SECTIONS,
    DataEntry,
    Definition,
    DimensionEntry,
    Fingerprint,
    MethodEntry,
    MetricEntry,
    ScenarioEntry,
)
from ..store.record import Record, metric_of

SINGULAR = {METHODS: "method", DATA: "data", METRICS: "metric"}
_EARLIER_READING = (
    "An earlier fansbench wrote this folder, and this version may read the same file differently, "
    "as it does dates. The stored results can still be shown and loaded, and that release can add "
    "to them."
)


class FinishedCells:
    """The labels in the successful records. Only these need protecting from a changed study."""

    def __init__(self, records: Iterable[Record]) -> None:
        self.methods: dict[str, set[str]] = {}  # with the data sets of each
        self.metrics: dict[str, set[str]] = {}  # likewise
        self.data: set[str] = set()
        self.coordinates: set[tuple[str, Any]] = set()  # a dimension's name, and a label along it
        for record in records:
            if record.error is not None:
                continue
            dataset = record.dataset
            self.methods.setdefault(record.method, set()).add(dataset)
            self.data.add(dataset)
            self.coordinates.update(record.at.items())
            for name in record.values:
                self.metrics.setdefault(metric_of(name), set()).add(dataset)

    @classmethod
    def throughout(cls, definition: Definition) -> Self:
        """Count each method and metric of a definition as finished on each of its data sets."""
        finished = cls([])
        finished.data = set(definition.data)
        finished.methods = dict.fromkeys(definition.methods, finished.data)
        finished.metrics = dict.fromkeys(definition.metrics, finished.data)
        return finished

    def labels(self, section: str) -> set[str]:
        """Return the labels under one of a definition's SECTIONS."""
        return set(getattr(self, section))


def redo_option(definition: Definition, section: str, label: str) -> str:
    """Write the `--redo` for a label, with a prefix if it would mean something else without."""
    name = label or "data"
    earlier_sections = SECTIONS[: SECTIONS.index(section)]
    taken = {other.casefold() for kind in earlier_sections for other in definition.entries(kind)}
    if name.casefold() in taken:
        name = f"{SINGULAR[section]}:{name}"
    return f"--redo {shlex.quote(name)}"


def describe_change(definition: Definition, section: str, label: str, how: str) -> str:
    """Say that a method, data set or metric has changed, with the ways out."""
    option = redo_option(definition, section, label)
    if section == METHODS:
        return (
            f"the method {label!r} has changed since its cells were computed: {how}. "
            f"Recompute it with {option}, or give the new one another label."
        )
    subject = f"{SINGULAR[section]} {label!r}" if label else SINGULAR[section]
    return (
        f"the {subject} differs ({how}). Recompute it with {option}, or give another folder "
        "with --out."
    )


def refuse_any(reasons: Iterable[str]) -> None:
    """Raise InputError if there are reasons, so that one run names all that must be redone."""
    if message := "\nAlso, ".join(dict.fromkeys(reasons)):
        raise InputError(message)


def check_same_layout(old: Definition, new: Definition) -> None:
    """Refuse a study whose cells cannot lie in one Dataset with the stored ones."""
    if how := layout_difference(old, new):
        raise InputError(
            f"it holds results of another definition: {how}. Give another folder with --out."
        )


def layout_difference(old: Definition, new: Definition) -> str:
    before = old.dimensions
    now = new.dimensions
    changes = [f"the dimension {name!r} is new" for name in now if name not in before]
    changes += [f"the dimension {name!r} is missing" for name in before if name not in now]
    return "; ".join(changes or _layout_changes(old, new))


def _layout_changes(old: Definition, new: Definition) -> Iterator[str]:
    if old.seed != new.seed:
        yield f"seed was {old.seed} and is now {new.seed}"
    if old.train_fraction != new.train_fraction:
        yield f"train_fraction was {old.train_fraction} and is now {new.train_fraction}"
    if bool(old.scenarios) != bool(new.scenarios):
        yield f"{SCENARIO!r} had named scenarios in one run, and not in the other"
    for name, dimension in new.grid.items():
        if not dimension.scenarios:
            yield from _dimension_changes(name, old.grid[name], dimension)


def _dimension_changes(name: str, old: DimensionEntry, new: DimensionEntry) -> Iterator[str]:
    if bool(old.datasets) != bool(new.datasets):
        yield f"{name!r} went to the data in one run, and not in the other"
    if "__" in name:  # 1 and 1.0 are one label, but mean different things to many estimators
        spellings = {label: repr(label) for label in old.labels}
        for label in new.labels:
            if label in spellings and spellings[label] != repr(label):
                yield f"the {name} value {label!r} was written {spellings[label]}"


def scenario_changes(old: Definition, new: Definition, finished: FinishedCells) -> Iterator[str]:
    """Describe each scenario that has finished cells of its own, and now means something else."""
    for label, scenario in new.scenarios.items():
        if (SCENARIO, label) not in finished.coordinates:
            continue
        if how := scenario_difference(old.scenarios[label], scenario):
            yield (
                f"the scenario {label!r} has changed since its cells were computed: {how}. "
                "Give the new one another name, or give another folder with --out."
            )


def scenario_difference(old: ScenarioEntry, new: ScenarioEntry) -> str:
    if old.labels != new.labels:
        return f"it was ({describe_point(old.labels)}) and is now ({describe_point(new.labels)})"
    changes: list[str] = []
    for name, dimension in new.grid.items():
        stored = old.grid[name]
        changes += _dimension_changes(name, stored, dimension)
        for label in dimension.objects.keys() & stored.objects.keys():
            before = stored.objects[label].fingerprint
            if how := fingerprint_difference(before, dimension.objects[label].fingerprint):
                changes.append(f"its {name} differs ({how})")
    return ", ".join(changes)


def data_changes(old: Definition, new: Definition, finished: FinishedCells) -> Iterator[str]:
    """Describe each change to a data set of which the folder has finished cells."""
    for label in new.data:
        if label not in finished.data:
            continue
        how = data_difference(old.data[label], new.data[label])
        may_be_read_otherwise = bool(how) and any(
            label in method.unchecked for method in old.methods.values()
        )
        how = how or grid_names_difference(old, new, label)
        if how:
            reason = describe_change(new, DATA, label, how)
            yield f"{reason} {_EARLIER_READING}" if may_be_read_otherwise else reason


def other_changes(old: Definition, new: Definition, finished: FinishedCells) -> Iterator[str]:
    """Describe each change to a method, metric or grid value that has finished cells."""
    mistuned = _tuned_for_another_metric(old, new, finished)
    if mistuned:
        yield _describe_other_tuning(old, new, mistuned)
    for label in filter(finished.methods.get, new.methods):
        if label in mistuned:
            continue
        how = method_difference(old.methods[label], new.methods[label], finished.methods[label])
        if how:
            yield describe_change(new, METHODS, label, how)
    for name in filter(finished.metrics.get, new.metrics):
        how = metric_difference(old.metrics[name], new.metrics[name], finished.metrics[name])
        if how:
            yield describe_change(new, METRICS, name, how)
    for name, dimension in new.grid.items():
        for label, entry in dimension.objects.items():
            stored = old.grid[name].objects.get(label)
            if stored is None or (name, label) not in finished.coordinates:
                continue
            if how := fingerprint_difference(stored.fingerprint, entry.fingerprint):
                yield (
                    f"the {name} value {label!r} differs ({how}). Recompute the method or data "
                    "that takes it with --redo, or give another folder with --out."
                )


def _tuned_for_another_metric(
    old: Definition, new: Definition, finished: FinishedCells
) -> list[str]:
    """List the stored methods whose tuning would differ from that of the study's tuned ones."""
    if not any(entry.tuned_for for entry in new.methods.values()):
        return []
    # Those that the study leaves out count too, as they would be compared with its own.
    methods = old.methods | new.methods
    return [
        label
        for label in filter(finished.methods.get, old.methods)
        if methods[label].tuned_for and old.methods[label].tuned_for not in (None, new.primary)
    ]


def _describe_other_tuning(old: Definition, new: Definition, labels: list[str]) -> str:
    metric = old.methods[labels[0]].tuned_for
    options = " ".join(redo_option(old, METHODS, label) for label in labels)
    return (
        f"the cells of {list_some(labels)} were tuned for {metric}, and the primary metric is now "
        f'{new.primary}. Keep them with primary="{metric}" (--primary {metric}), or run them '
        f"again with {options}."
    )


def warn_of_missing_source(old: Definition, new: Definition, finished: FinishedCells) -> None:
    labels = []
    for section in SECTIONS:
        stored = old.entries(section)
        for label, entry in new.entries(section).items():
            if label not in finished.labels(section):
                continue
            if not can_compare_code(stored[label].fingerprint, entry.fingerprint):
                labels.append(label or "the data")
    if labels:
        warnings.warn(
            f"The source code of {', '.join(labels)} cannot be compared with that of the stored "
            "cells. Only the recomputed cells can show a change there.",
            stacklevel=1,
        )


def can_compare_code(old: Fingerprint, new: Fingerprint) -> bool:
    """Tell whether an edit would show: both have the source, or one Python compiled both."""
    lacks_source = old.lacks_source or new.lacks_source
    return not lacks_source or bool(old.compiled.keys() & new.compiled.keys())


def fingerprint_difference(old: Fingerprint, new: Fingerprint) -> str:
    if unreadable := new.unreadable or old.unreadable:
        return f"it holds a {unreadable}, whose state cannot be read, and so may have changed"
    if old.portable and old.portable == new.portable:
        return ""
    before = {**old.code, **old.revisions}
    now = {**new.code, **new.revisions}
    subjects = before.keys() | now.keys()
    if old.lacks_source or new.lacks_source:
        before |= old.compiled
        now |= new.compiled
        subjects = before.keys() & now.keys()  # the rest has nothing to be compared with
    edited = sorted(subject for subject in subjects if before.get(subject) != now.get(subject))
    changes = _describe_changes(old.parameters, new.parameters)
    if edited:
        changes.append(f"{list_some(edited)} changed")
    return ", ".join(changes)


def _describe_changes(before: dict[str, Any], now: dict[str, Any]) -> list[str]:
    return [
        f"{key} was {before.get(key, 'unset')} and is now {now.get(key, 'unset')}"
        for key in before | now
        # As text, since 1 and 1.0 mean different things to many estimators.
        if repr(before.get(key, ...)) != repr(now.get(key, ...))
    ]


def data_difference(old: DataEntry, new: DataEntry) -> str:
    if old.cv != new.cv:
        has_other_folds = _first_changed_point(old.splits, new.splits) is not None
        if has_other_folds or None in (old.cv, new.cv):
            return f"cv was {old.cv or 'unset'} and is now {new.cv or 'unset'}"
    if old.digest and new.digest and old.digest != new.digest:
        if old.shape == new.shape:
            return "its values changed"
        return f"its numbers of rows and features were {old.shape} and are now {new.shape}"
    if how := fingerprint_difference(old.fingerprint, new.fingerprint):
        return how
    if old.stratify != new.stratify:
        return f"stratify was {old.stratify} and is now {new.stratify}"
    changed_points = {
        "the first draw": _first_changed_point(old.draws, new.draws),
        "the names or types of its columns": _first_changed_point(old.columns, new.columns),
        "the first repetition's folds": _first_changed_point(old.splits, new.splits),
    }
    for subject, point in changed_points.items():
        if point is not None:
            return f"{subject} changed at {point}" if point else f"{subject} changed"
    return ""


def _first_changed_point(before: dict[str, str], now: dict[str, str]) -> str | None:
    for point, digest in before.items():
        if point in now and digest not in (now[point], FAILED_DRAW):
            return point
    return None


def grid_names_difference(old: Definition, new: Definition, dataset: str) -> str:
    for name, dimension in new.grid.items():
        if dimension.scenarios:  # which data sets they reach grows as scenarios are added
            continue
        if (dataset in dimension.datasets) != (dataset in old.grid[name].datasets):
            return f"it took {name!r} in one run, and not in the other"
    return ""


def method_difference(old: MethodEntry, new: MethodEntry, datasets: set[str]) -> str:
    # Under the same request, only an upgrade can change the form. The recheck sees to that.
    if old.input != new.input:
        for dataset in datasets & new.inputs.keys():
            before = old.inputs[dataset].form
            now = new.inputs[dataset].form
            if before != now:
                return f"its input was {before} and is now {now}"
    return metric_difference(old, new, datasets)


def metric_difference(
    old: MetricEntry | MethodEntry, new: MetricEntry | MethodEntry, datasets: set[str]
) -> str:
    """Compare the fingerprints and the positive classes, which a tuned method has too."""
    if how := fingerprint_difference(old.fingerprint, new.fingerprint):
        return how
    for dataset in datasets & old.positive.keys() & new.positive.keys():
        before = old.positive[dataset]
        now = new.positive[dataset]
        if before != now:
            return f"its positive class was {before!r} and is now {now!r}"
    return ""
