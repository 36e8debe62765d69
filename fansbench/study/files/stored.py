"""Rebuilds a study from a run folder, with the code that the folder keeps."""

import os
from collections.abc import Collection, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from ...errors import InputError, describe_error
from ...labels import VARIABLES, Label
from ...store.data_paths import files_of, with_absolute_paths
from ...store.definition import DefinitionEntry, DimensionEntry
from ...store.folder import MANIFEST, RunFolder
from ...store.kept_files import CODE, kept_folders
from ..design.design import Design
from ..imports import KEYS_OF_CODE, Importer, LocatedPath, is_import_path
from ..learners.learner import Method
from .originals import find_code
from .recipes import Reference, follow_recipe
from .scripts import take_from_script
from .trust import GuardedImporter


class StoredStudy:
    """The part of a run folder's study that has some of its methods and data sets.

    Each entry is rebuilt from its own subfolder of code, as two sessions may have had other
    versions of one module.
    """

    def __init__(
        self,
        folder: RunFolder,
        methods: Collection[str],
        datasets: Collection[str],
        follows_edits: bool = False,
    ) -> None:
        """With `follows_edits`, the user's own modules are taken even if they have been edited."""
        self._follows_edits = follows_edits
        self._folder = folder
        self._study = folder.manifest.definition
        self._methods = {label: self._study.methods[label] for label in methods}
        self._data = {label: self._study.data[label] for label in datasets}
        self._importers: dict[str | None, Importer] = {}
        tuned_for = {entry.tuned_for for entry in self._methods.values()}
        self.metrics = {
            name: entry
            for name, entry in self._study.metrics.items()
            if entry.written or entry.recipe or name in tuned_for
        }

    @property
    def entries(self) -> list[DefinitionEntry]:
        return [*self._methods.values(), *self._data.values(), *self.metrics.values()]

    @property
    def code_folder(self) -> Path:
        """The folder for what functions import as they run."""
        with_code = [entry for entry in self.entries if entry.folder]
        with_code.sort(key=lambda entry: not entry.fingerprint.imports_as_it_runs)
        return self._importer_of(with_code[0]).folder if with_code else Path.cwd()

    @property
    def grid_names(self) -> list[str]:
        """The names in the grid, some of which may be for methods that are left out."""
        return [*self._study.grid, *self._study.scenario_parameters]

    def arguments(self) -> dict[str, Any]:
        """Give the arguments of `Study`, but for the primary metric."""
        study = self._study
        data = {label: self._source(label) for label in self._data}
        methods = {}
        for label, entry in self._methods.items():
            estimator = self._value(f"The method {label!r}", entry, entry.written, entry.recipe)
            methods[label] = Method(estimator, input=entry.input)
        metrics = {
            name: self._value(f"The metric {name}", entry, entry.written, entry.recipe)
            for name, entry in self.metrics.items()
        }
        asked = {name: name for name in study.asked if name in (*VARIABLES, *metrics)}
        cv = {
            label: self._value("The splitter", entry, entry.cv_written, entry.cv_recipe)
            for label, entry in self._data.items()
            if entry.cv is not None
        }
        stratify = {entry.stratify for entry in self._data.values()}
        return {
            "data": data.get("", data),
            "methods": methods,
            "grid": self._grid(study.grid),
            "repetitions": study.repetitions,
            "train_fraction": study.train_fraction or 0.5,  # if it is None, the grid has it
            "seed": study.seed,
            "stratify": stratify.pop() if len(stratify) == 1 else None,
            "metrics": asked | metrics,
            "positive": {label: entry.positive for label, entry in self._data.items()},
            "cv": cv,
        }

    def with_positive_classes(self, design: Design) -> Design:
        """Give each metric its stored positive class, since `score` may have been given another."""
        metrics = dict(design.metrics)
        for name in metrics.keys() & self.metrics.keys():
            classes = {self.metrics[name].positive.get(label) for label in self._data}
            if len(classes) == 1:
                metrics[name] = replace(metrics[name], positive=classes.pop())
        return replace(design, metrics=metrics)

    def _source(self, label: str) -> Any:
        entry = with_absolute_paths(self._data[label], self._folder.path)
        for _, path in files_of(entry):
            if not os.path.exists(path):
                raise InputError(
                    f"{self._folder.path} does not hold its data, and expects the file {path}. "
                    "Copy it there, or make a link."
                )
        what = f"The data {label!r}" if label else "The data"
        return self._value(what, entry, entry.written, entry.recipe)

    def _grid(self, stored: Mapping[str, DimensionEntry]) -> dict[str, Any]:
        """Write a stored grid without other data sets' names, which would fall to a method."""
        grid: dict[str, Any] = {}
        for name, dimension in stored.items():
            if dimension.scenarios:
                grid[name] = {}
                for label, scenario in dimension.scenarios.items():
                    one_point = self._grid(scenario.grid)
                    grid[name][label] = {key: values[0] for key, values in one_point.items()}
            elif self._data.keys() & dimension.datasets or not dimension.datasets:
                grid[name] = [self._grid_value(dimension, label) for label in dimension.labels]
        return grid

    def _grid_value(self, dimension: DimensionEntry, label: Label) -> Any:
        entry = dimension.objects.get(label) if isinstance(label, str) else None
        if entry is None:
            return float(label) if label in ("inf", "-inf") else label
        if entry.written and entry.recipe is None:
            return entry.written["value"]
        return self._value(f"The grid value {label}", entry, None, entry.recipe)

    def _value(self, what: str, entry: DefinitionEntry, written: Any, recipe: Any) -> Any:
        """Give what the study wrote, or else make the Python object again."""
        importer = self._importer_of(entry)
        if written is not None:
            return _located(written, importer)
        if recipe is None:
            raise InputError(
                f"{what} was a Python object that a run folder cannot keep. {self._way_out()}"
            )
        try:
            return follow_recipe(recipe, partial(_find, importer))
        except (Exception, SystemExit) as error:  # the user's code, which may parse arguments
            raise InputError(
                f"{what} cannot be made again ({describe_error(error)}). {self._way_out()}"
            ) from error

    def _way_out(self) -> str:
        return (
            f"Run the script or notebook that made the study (a script is kept in "
            f"{self._folder.path / CODE}), and use study.cell(...) or fansbench.fit(study) there."
        )

    def _importer_of(self, entry: DefinitionEntry) -> Importer:
        if entry.folder not in self._importers:
            place = find_code(self._folder, entry.folder, self._follows_edits)
            same = [known for known in self._importers.values() if known.folder == place]
            self._importers[entry.folder] = (
                same[0] if same else GuardedImporter(place, self._study.packages)
            )
        return self._importers[entry.folder]


def is_run_folder(path: Path) -> bool:
    return (path / MANIFEST).is_file()


def with_kept_modules(typed: Any, folder: str | os.PathLike[str]) -> Any:
    """Let an import path mean the module that a run folder keeps, unless there is one here.

    `typed` is what the user gave for one method or metric, or a list or dict of those.
    """
    if isinstance(typed, Mapping):
        return {name: with_kept_modules(value, folder) for name, value in typed.items()}
    if isinstance(typed, list | tuple):
        return [with_kept_modules(value, folder) for value in typed]
    if not is_import_path(typed):
        return typed
    run_folder = RunFolder(folder)
    kept = [run_folder.path / name for name in reversed(kept_folders(run_folder.manifest))]
    importers = [Importer(place) for place in (Path.cwd(), *kept)]
    module = typed.partition(":")[0]
    having_it = [importer for importer in importers if importer.has_module(module)]
    return LocatedPath(typed, (having_it or importers)[0])


def _located(written: Any, importer: Importer) -> Any:
    """Tie the import paths in what a study wrote to the importer of their folder."""
    if isinstance(written, Mapping):
        of_code = written.keys() & KEYS_OF_CODE
        return {**written, **{key: _located(written[key], importer) for key in of_code}}
    return LocatedPath(written, importer) if is_import_path(written) else written


def _find(importer: Importer, reference: Reference) -> Any:
    if "import" in reference:
        return importer.resolve(reference["import"])
    with importer.searching():
        return take_from_script(importer.folder, reference["script"], reference["name"])
