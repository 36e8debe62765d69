"""Reruns one stored cell in this process, where a debugger works."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from ..errors import InputError
from ..labels import SCENARIO, Label, describe_point, find_value, joined, with_scenario_named
from ..resume.compare import data_difference, fingerprint_difference
from ..resume.define import define
from ..resume.joining import is_written, stored_value
from ..store.definition import Definition, DimensionEntry
from ..store.folder import RunFolder
from ..store.record import Record
from ..study.design.design import Design
from ..study.design.validation import make_design
from ..study.files.trust import GuardedImporter
from ..study.learners.learner import Method
from .progress import say
from .scheduling.plan import Unit
from .worker.compiling import compile_kernels, kernels_of
from .worker.computer import CellComputer


def prepare(folder: RunFolder, selection: Mapping[str, Any]) -> Callable[[], Record]:
    """Find a cell, and return a function that computes it and lets the method's errors through."""
    design, coordinates = stored_design(folder, selection)
    (fingerprint,) = (method.fingerprint for method in define(design).methods.values())
    setting, repetition, fold = design.locate(coordinates)
    unit = Unit((design.settings.index(setting),), repetition, fold)

    def replay() -> Record:
        with threadpool_limits(1):
            compile_kernels(kernels_of([fingerprint]))
            record, *added = CellComputer(design).records(unit)
        values = dict(record.values)
        for other in added:  # of the metrics that take a grid value which the fit does not
            point = {name: label for name, label in other.at.items() if name not in record.at}
            for name, value in other.values.items():
                values[f"{name} at {describe_point(point)}"] = value
        return record._replace(values=values)

    return replay


def stored_design(folder: RunFolder, selection: Mapping[str, Any]) -> tuple[Design, dict[str, Any]]:
    """Rebuild the selected method and data set, and give the part of the selection for them."""
    stored = folder.manifest.definition
    # Now, as the part that is rebuilt lacks the parameters of other methods and data sets.
    selection = with_scenario_named(selection, _scenario_values(stored))
    label = _selected_label(stored, selection, "classifier")
    dataset = _selected_label(stored, selection, "dataset")
    design = _rebuild_design(stored, label, dataset)

    now = define(design)
    fingerprint = now.methods[label].fingerprint
    if data_difference(stored.data[dataset], now.data[dataset]):
        say("The data has changed since the run, so the result may differ.")
    if change := fingerprint_difference(stored.methods[label].fingerprint, fingerprint):
        say(f"The method has changed since the run: {change}.")
    if dataset in stored.methods[label].unchecked:
        say("An earlier fansbench ran this method, so the result may differ. See the changelog.")

    of_other_data = stored.dimensions.keys() - design.dimensions.keys()
    return design, {name: value for name, value in selection.items() if name not in of_other_data}


def _scenario_values(stored: Definition) -> dict[str, dict[str, Label]]:
    if not stored.scenarios:
        return {}
    defaults = stored.grid[SCENARIO].defaults
    known = {name: label for name, label in defaults.items() if label is not None}
    return {label: known | scenario.labels for label, scenario in stored.scenarios.items()}


def _selected_label(stored: Definition, selection: Mapping[str, Any], dimension: str) -> str:
    labels: list[str] = stored.dimensions.get(dimension, [""])
    if dimension in selection and dimension in stored.dimensions:
        return labels[find_value(dimension, selection[dimension], labels)]
    if len(labels) > 1:
        raise InputError(
            f"There are several, so also give: {dimension}. It is one of {joined(labels, 'or')}."
        )
    return labels[0]


def _grid_of(stored: Mapping[str, DimensionEntry], dataset: str) -> dict[str, Any]:
    """Write a stored grid without other data sets' names, which would fall through to a method."""
    grid: dict[str, Any] = {}
    for name, dimension in stored.items():
        if dimension.scenarios:
            grid[name] = {}
            for label, scenario in dimension.scenarios.items():
                one_point = _grid_of(scenario.grid, dataset)
                grid[name][label] = {key: values[0] for key, values in one_point.items()}
        elif dataset in dimension.datasets or not dimension.datasets:
            grid[name] = [stored_value(dimension, value) for value in dimension.labels]
    return grid


def _rebuild_design(stored: Definition, label: str, dataset: str) -> Design:
    """Make the part of a stored study that has one method and one data set."""
    method = stored.methods[label]
    data = stored.data[dataset]
    written = [method.written, data.written]
    for dimension in stored.grid.values():
        if not all(is_written(dimension, value) for value in dimension.labels):
            written.append(None)
    if data.cv is not None:
        written.append(data.cv_written)
    if method.tuned_for in stored.metrics:
        written.append(stored.metrics[method.tuned_for].written)
    if None in written:
        raise InputError(
            "This method, data, cv or tuning metric was a Python object, which a run folder does "
            "not keep. From Python, use study.cell(...) or fansbench.fit(study)."
        )

    metrics = {name: entry for name, entry in stored.metrics.items() if entry.written}
    folders = [Path(entry.folder) for entry in (method, data, *metrics.values()) if entry.folder]
    code_folder = next(filter(Path.is_dir, folders), Path.cwd())
    grid = _grid_of(stored.grid, dataset)
    design = make_design(
        GuardedImporter(code_folder),
        [*grid, *stored.scenario_parameters],
        {dataset: data.written} if dataset else data.written,
        methods={label: Method(method.written, input=method.input)},
        grid=grid,
        repetitions=stored.repetitions,
        train_fraction=stored.train_fraction or 0.5,  # if it is None, the grid overrides this
        seed=stored.seed,
        stratify=data.stratify,
        metrics={name: entry.written for name, entry in metrics.items()},
        positive=data.positive,
        cv=data.cv_written,
        primary=method.tuned_for or "accuracy",
    )
    # `score` may have given a metric another positive class than the study's.
    with_positive = {
        name: replace(metric, positive=metrics[name].positive.get(dataset))
        for name, metric in design.metrics.items()
    }
    return replace(design, metrics=with_positive)
