"""Reruns one stored cell in this process, where a debugger works."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from ..errors import InputError
from ..labels import SCENARIO, Label, describe_point, find_value, joined, with_scenario_named
from ..resume.define import define
from ..store.definition import Definition
from ..store.folder import RunFolder
from ..store.kept_files import is_kept
from ..store.record import Record
from ..store.results.cells import OK
from ..study.design.design import Design
from ..study.design.validation import make_design
from ..study.files.stored import StoredStudy
from ..study.imports import Importer
from .progress import say
from .rebuilt import check_rebuilt, describe_changes, version_changes
from .scheduling.plan import Unit
from .worker.compiling import compile_kernels, kernels_of
from .worker.computer import CellComputer


def prepare(folder: RunFolder, selection: Mapping[str, Any]) -> Callable[[], Record]:
    """Find a cell, and return a function that computes it and lets the method's errors through."""
    # A cell without a result has nothing to reproduce, and whoever replays it is mending the code.
    design, coordinates = _rebuild(folder, selection, not _has_result(folder, selection))
    stored = folder.manifest.definition
    for line in describe_changes(stored, _define(design)):
        say(line)
    (label,) = design.methods
    fingerprint = stored.methods[label].fingerprint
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
    """Rebuild the selected method and data set as they ran. Give the selection's part for them."""
    design, coordinates = _rebuild(folder, selection, follows_edits=False)
    check_rebuilt(folder, folder.manifest.definition, _define(design))
    return design, coordinates


def _rebuild(
    folder: RunFolder, selection: Mapping[str, Any], follows_edits: bool
) -> tuple[Design, dict[str, Any]]:
    stored = folder.manifest.definition
    # Now, as the part that is rebuilt lacks the parameters of other methods and data sets.
    selection = with_scenario_named(selection, _scenario_values(stored))
    label = _selected_label(stored, selection, "classifier")
    dataset = _selected_label(stored, selection, "dataset")
    part = StoredStudy(folder, [label], [dataset], follows_edits)
    primary = stored.methods[label].tuned_for or "accuracy"
    importer = Importer(part.code_folder)
    design = make_design(importer, part.grid_names, **part.arguments(), primary=primary)
    design = part.with_positive_classes(design)

    if is_kept(design.folder):
        say(f"Using the code that is kept in {design.folder}.")
    packages = [name for entry in part.entries for name in entry.packages]
    for line in version_changes(folder.manifest, packages):
        say(line)
    if dataset in stored.methods[label].unchecked:
        say("An earlier fansbench ran this method, so the result may differ. See the changelog.")

    of_other_data = stored.dimensions.keys() - design.dimensions.keys()
    return design, {name: value for name, value in selection.items() if name not in of_other_data}


def _define(design: Design) -> Definition:
    with Importer(design.folder).searching():
        return define(design)


def _has_result(folder: RunFolder, selection: Mapping[str, Any]) -> bool:
    """Tell whether the selected cell is finished. A selection that is wrong is refused later."""
    cells = folder.results().cells
    at = {}
    for name, value in with_scenario_named(selection, _scenario_values(cells.definition)).items():
        if labels := cells.dimensions.get(name):
            at[name] = labels[find_value(name, value, labels)]
    return bool(np.any(cells.status[cells.index(at)] == OK))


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
