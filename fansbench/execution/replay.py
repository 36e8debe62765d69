"""Reruns one stored cell in this process, where a debugger works."""

import contextlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from importlib.metadata import PackageNotFoundError, version
from typing import Any

from threadpoolctl import threadpool_limits

from ..errors import InputError
from ..labels import SCENARIO, Label, describe_point, find_value, joined, with_scenario_named
from ..resume.compare import data_difference, fingerprint_difference
from ..resume.define import define
from ..store.definition import Definition
from ..store.folder import RunFolder
from ..store.kept_files import is_kept
from ..store.manifest import Manifest
from ..store.record import Record
from ..study.design.design import Design
from ..study.design.validation import make_design
from ..study.files.stored import StoredStudy
from ..study.imports import Importer
from .progress import say
from .provenance import LIBRARIES
from .scheduling.plan import Unit
from .worker.compiling import compile_kernels, kernels_of
from .worker.computer import CellComputer


def prepare(folder: RunFolder, selection: Mapping[str, Any]) -> Callable[[], Record]:
    """Find a cell, and return a function that computes it and lets the method's errors through."""
    design, coordinates = stored_design(folder, selection)
    (label,) = design.methods
    fingerprint = folder.manifest.definition.methods[label].fingerprint
    setting, repetition, fold = design.locate(coordinates)
    unit = Unit((design.settings.index(setting),), repetition, fold)

    def replay() -> Record:
        with threadpool_limits(1), Importer(design.folder).searching():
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
    part = StoredStudy(folder, [label], [dataset])
    primary = stored.methods[label].tuned_for or "accuracy"
    importer = Importer(part.code_folder)
    design = make_design(importer, part.grid_names, **part.arguments(), primary=primary)
    design = part.with_positive_classes(design)

    if is_kept(design.folder):
        say(f"Using the code that is kept in {design.folder}.")
    packages = [name for entry in part.entries for name in entry.packages]
    for line in _describe_other_versions(folder.manifest, packages):
        say(line)
    with importer.searching():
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


def _describe_other_versions(manifest: Manifest, packages: Iterable[str]) -> Iterator[str]:
    for name in dict.fromkeys([*LIBRARIES, *packages]):
        used = manifest.versions_of(name)
        with contextlib.suppress(PackageNotFoundError):  # the method will say that it needs it
            if used and version(name) not in used:
                yield f"The run had {name} {joined(used)}, and this is {version(name)}."
