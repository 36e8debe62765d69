"""Joins the definitions of folders, or says why their results must not mix."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from typing import Any

from ...labels import SCENARIO, joined
from ...resume.compare import (
    FinishedCells,
    can_compare_code,
    data_difference,
    fingerprint_difference,
    grid_names_difference,
    layout_difference,
    method_difference,
    metric_difference,
    scenario_difference,
)
from ...resume.joining import join_definitions
from ...store.definition import (
    SECTIONS,
    DataEntry,
    Definition,
    DefinitionEntry,
    MethodEntry,
    MetricEntry,
)
from .inputs import InputFolder

# What `join_definitions` gathers from both entries, by data set or by point of the grid.
_JOINED_FIELDS = ("draws", "columns", "splits", "folds", "inputs", "positive")


def leave_out_failed_attempts(inputs: list[InputFolder]) -> None:
    """Drop a method from the folders in which it only failed, if another defines it otherwise."""
    chosen: dict[str, MethodEntry] = {}
    for folder in reversed(inputs):
        chosen |= folder.definition.methods
    for folder in reversed(inputs):
        chosen |= {label: folder.definition.methods[label] for label in folder.finished.methods}
    for folder in inputs:
        study = folder.definition
        for label in study.methods.keys() - folder.finished.methods.keys():
            entry = study.methods[label]
            if entry is not chosen[label] and not _is_same_method(chosen[label], entry):
                folder.definition = _without_method(folder.definition, label)


def _is_same_method(old: MethodEntry, new: MethodEntry) -> bool:
    return not (method_difference(old, new, set(old.inputs)) or _doubt_of_method(old, new))


def _without_method(study: Definition, method: str) -> Definition:
    methods = {label: entry for label, entry in study.methods.items() if label != method}
    scenarios = {}
    for label, scenario in study.scenarios.items():
        unreached = [name for name in scenario.unreached_methods if name != method]
        scenarios[label] = replace(scenario, unreached_methods=unreached)
    grid = dict(study.grid)
    if scenarios:
        grid[SCENARIO] = replace(grid[SCENARIO], scenarios=scenarios)
    return replace(study, methods=methods, grid=grid)


def differences(old: Definition, new: Definition) -> list[str]:
    """Describe each label that means one thing in the earlier folders and another in the next."""
    if how := layout_difference(old, new):
        return [how]
    found = {}
    for label, before, now in _in_both(old.scenarios, new.scenarios):
        found[f"the scenario {label!r}"] = scenario_difference(before, now)
    for label, before, now in _in_both(old.data, new.data):
        how = data_difference(before, now) or grid_names_difference(old, new, label)
        if None not in (before.positive, now.positive) and before.positive != now.positive:
            how = how or f"its positive class was {before.positive!r} and is now {now.positive!r}"
        found[_name_of_data(label)] = how
    for label, before, now in _in_both(old.methods, new.methods):
        found[f"the method {label!r}"] = method_difference(before, now, set(before.inputs))
    for name, before, now in _in_both(old.metrics, new.metrics):
        found[f"the metric {name!r}"] = metric_difference(before, now, set(before.positive))
    for name, dimension in new.grid.items():
        for label, before, now in _in_both(old.grid[name].objects, dimension.objects):
            how = fingerprint_difference(before.fingerprint, now.fingerprint)
            found[f"the {name} value {label!r}"] = how

    described = [f"{subject} differs ({how})" for subject, how in found.items() if how]
    tuned_for = list(dict.fromkeys([*_tuned_for(old), *_tuned_for(new)]))
    if len(tuned_for) > 1:
        described.append(f"the -tuned methods were tuned for {joined(tuned_for)}")
    return described


def doubts(old: Definition, new: Definition, agreeing: FinishedCells) -> Iterator[str]:
    """Describe each label that may mean two things, where no cell in both shows that it does not.

    Resuming settles these by computing a cell again. A merge has only the `agreeing` cells.
    """
    for label, before, now in _in_both(old.data, new.data):
        has_same_draw = before.fixed or before.draws.keys() & now.draws.keys()
        if (why := _doubt_of_code(before, now)) and not has_same_draw:
            yield f"{_name_of_data(label)} ({why})"
    for label, before, now in _in_both(old.methods, new.methods):
        if why := _doubt_of_method(before, now, agreeing.methods.get(label, set())):
            yield f"the method {label!r} ({why})"
    for name, before, now in _in_both(old.metrics, new.metrics):
        if why := _doubt_of_metric(before, now, agreeing.metrics.get(name, set())):
            yield f"the metric {name!r} ({why})"
    for name, dimension in new.grid.items():
        for label, before, now in _in_both(old.grid[name].objects, dimension.objects):
            if (why := _doubt_of_code(before, now)) and (name, label) not in agreeing.coordinates:
                yield f"the {name} value {label!r} ({why})"


def _doubt_of_code(old: DefinitionEntry, new: DefinitionEntry) -> str:
    if can_compare_code(old.fingerprint, new.fingerprint):
        return ""
    return "its code is stored in forms that cannot be compared"


def _doubt_of_method(old: MethodEntry, new: MethodEntry, agrees_on: Collection[str] = ()) -> str:
    for dataset, before, now in _in_both(old.inputs, new.inputs):
        if dataset in agrees_on:
            continue
        if (dataset in old.unchecked) != (dataset in new.unchecked):
            return "an earlier fansbench computed it in one of them"
        if before.form != now.form:
            return f"its input was {before.form} and is now {now.form}"
    return "" if agrees_on else _doubt_of_code(old, new)


def _doubt_of_metric(old: MetricEntry, new: MetricEntry, agrees_on: Collection[str]) -> str:
    for dataset in old.positive.keys() ^ new.positive.keys():
        lacking = new if dataset in old.positive else old
        if dataset in lacking.unchecked and dataset not in agrees_on:
            return "an earlier fansbench did not store its positive class"
    return "" if agrees_on else _doubt_of_code(old, new)


def join(old: Definition, new: Definition) -> Definition:
    """Make the union of two definitions that have passed all checks. The earlier one leads."""
    union = join_definitions(old, new, FinishedCells.throughout(old))
    sections: dict[str, Any] = {section: union.entries(section) for section in SECTIONS}
    for section, entries in sections.items():
        for label, before, now in _in_both(old.entries(section), new.entries(section)):
            entries[label] = _led_by(before, now, entries[label])

    # A primary metric that methods were tuned for, or that a study named, beats one from the data.
    named = [study.primary for study in (old, new) if study.primary in study.asked]
    primary = [*_tuned_for(union), *named, old.primary][0]
    asked = list(dict.fromkeys(old.asked + new.asked))
    return replace(union, primary=primary, asked=asked, **sections)


def _led_by(old: Any, new: Any, union: Any) -> Any:
    """Take from the earlier entry how it is made, unless the later one is better described."""
    leading = min(
        old, new, key=lambda entry: (entry.fingerprint.lacks_source, bool(entry.unchecked))
    )
    gathered = {name: getattr(union, name) for name in _JOINED_FIELDS if hasattr(union, name)}
    if isinstance(new, DataEntry) and new.positive is None:  # a study may have had no use for it
        gathered["positive"] = old.positive
    unchecked = {
        dataset: list(dict.fromkeys(old.unchecked.get(dataset, []) + faults))
        for dataset, faults in (old.unchecked | new.unchecked).items()
    }
    return replace(leading, unchecked=unchecked, **gathered)


def _in_both(old: dict[str, Any], new: dict[str, Any]) -> Iterator[tuple[str, Any, Any]]:
    return ((label, old[label], entry) for label, entry in new.items() if label in old)


def _tuned_for(study: Definition) -> list[str]:
    return [entry.tuned_for for entry in study.methods.values() if entry.tuned_for]


def _name_of_data(label: str) -> str:
    return f"the data {label!r}" if label else "the data"
