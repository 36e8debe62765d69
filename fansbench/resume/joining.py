"""Joins the grid and the definition of a study with those that its folder holds already."""

from dataclasses import replace
from typing import Any

from ..labels import SCENARIO, Label
from ..store.definition import Definition, DefinitionEntry, DimensionEntry, Fault, ScenarioEntry
from ..study.design.design import Design
from ..study.design.metric_grid import with_grid_values
from ..study.design.scenarios import dimension_of, make_scenario
from .compare import FinishedCells, scenario_difference


def with_stored_grid(design: Design, stored: Definition, finished: FinishedCells) -> Design:
    """Add the grid values and repetitions of the finished cells to a design.

    Those cells will lie beside the new ones, so they are checked too, although the study does
    not ask for them. A value that was a Python object cannot be added.
    """
    grid = {}
    for name, dimension in design.grid.items():
        labels = [
            label
            for label in stored.grid[name].labels
            if (name, label) in finished.coordinates
            and label not in dimension.labels
            and is_written(stored.grid[name], label)
        ]
        values = [stored_value(stored.grid[name], label) for label in labels]
        if dimension.scenarios:
            added = [make_scenario(value, design.sources, design.methods) for value in values]
            by_label = dict(zip(map(str, labels), added, strict=True))
            grid[name] = dimension_of({**dimension.scenarios, **by_label})
        else:
            grid[name] = dimension._replace(
                values=dimension.values + values, labels=dimension.labels + labels
            )
    repetitions = max(design.repetitions, stored.repetitions)
    return with_grid_values(replace(design, grid=grid, repetitions=repetitions))


def is_written(dimension: DimensionEntry, label: Label) -> bool:
    """Tell whether the folder keeps the value behind a label, as it does all but Python objects."""
    if scenario := dimension.scenarios.get(str(label)):
        return all(is_written(part, part.labels[0]) for part in scenario.grid.values())
    entry = dimension.objects.get(str(label))
    return entry is None or entry.written is not None


def stored_value(dimension: DimensionEntry, label: Label) -> Any:
    """Give the grid value that a label stands for. That of a scenario is a dict."""
    if scenario := dimension.scenarios.get(str(label)):
        return {name: stored_value(part, part.labels[0]) for name, part in scenario.grid.items()}
    if isinstance(label, str) and label in dimension.objects:
        return dimension.objects[label].written["value"]
    return float(label) if label in ("inf", "-inf") else label


def join_definitions(old: Definition, new: Definition, finished: FinishedCells) -> Definition:
    """Make the union of two definitions that have passed all checks."""
    data = old.data | new.data
    for label in finished.data & new.data.keys():
        before = old.data[label]
        now = new.data[label]
        counted = [point.at for point in now.folds]
        data[label] = replace(
            now,
            draws=before.draws | now.draws,
            columns=before.columns | now.columns,
            splits=before.splits | now.splits,
            folds=[point for point in before.folds if point.at not in counted] + now.folds,
        )
    methods = old.methods | new.methods
    for label in finished.methods.keys() & new.methods.keys():
        methods[label] = replace(
            new.methods[label],
            inputs=old.methods[label].inputs | new.methods[label].inputs,
            positive=old.methods[label].positive | new.methods[label].positive,
            unchecked=_still_unchecked(old.methods[label], new),
        )
    metrics = old.metrics | new.metrics
    for name in finished.metrics.keys() & new.metrics.keys():
        metrics[name] = replace(
            new.metrics[name],
            positive=old.metrics[name].positive | new.metrics[name].positive,
            unchecked=_still_unchecked(old.metrics[name], new),
        )
    grid = {name: _join_dimensions(old.grid[name], new.grid[name]) for name in old.grid}
    if new.scenarios:
        grid[SCENARIO] = replace(grid[SCENARIO], scenarios=_join_scenarios(old, new, finished))
    repetitions = max(old.repetitions, new.repetitions)
    return replace(
        new, repetitions=repetitions, grid=grid, data=data, methods=methods, metrics=metrics
    )


def _still_unchecked(stored: DefinitionEntry, study: Definition) -> dict[str, list[Fault]]:
    """Leave out the study's data sets, as the run checks those before it writes anything."""
    return {label: faults for label, faults in stored.unchecked.items() if label not in study.data}


def _join_dimensions(old: DimensionEntry, new: DimensionEntry) -> DimensionEntry:
    labels = list(dict.fromkeys(old.labels + new.labels))
    has_text = any(isinstance(label, str) for label in labels)
    if len(labels) > len(old.labels) and not has_text:
        labels.sort()
    datasets = list(dict.fromkeys(old.datasets + new.datasets))
    defaults = old.defaults | new.defaults
    for name, default in old.defaults.items():
        if default != defaults[name]:
            defaults[name] = None
    objects = old.objects | new.objects
    for_metrics = old.for_metrics or new.for_metrics
    return DimensionEntry(labels, datasets, objects, defaults=defaults, for_metrics=for_metrics)


def _join_scenarios(
    old: Definition, new: Definition, finished: FinishedCells
) -> dict[str, ScenarioEntry]:
    scenarios = dict(new.scenarios)
    for label, before in old.scenarios.items():
        # What has no finished cell may have changed, so that the scenario now reaches it.
        data = [name for name in before.unreached_data if name in finished.data]
        methods = [name for name in before.unreached_methods if name in finished.methods]
        now = new.scenarios.get(label)
        if now is None:
            scenarios[label] = ScenarioEntry(before.grid, data, methods)
        elif not scenario_difference(before, now):
            scenarios[label] = ScenarioEntry(
                {name: _join_dimensions(before.grid[name], now.grid[name]) for name in now.grid},
                [name for name in data if name not in new.data] + now.unreached_data,
                [name for name in methods if name not in new.methods] + now.unreached_methods,
            )
    return scenarios
