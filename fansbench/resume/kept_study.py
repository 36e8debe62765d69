"""Gathers what a run folder keeps so that others can rerun it. docs/sharing.md describes that."""

import os
import re
import warnings
from collections.abc import Iterator, Mapping
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from ..data.io.suites import existing_part
from ..metrics.metric import Metric
from ..store.data_paths import FAR_DATA, note_places, relative_path, with_relative_paths
from ..store.definition import DATA, METHODS, METRICS, DataEntry, DefinitionEntry, DimensionEntry
from ..store.folder import MANIFEST
from ..store.kept_files import Files, choose_folder, write_files
from ..store.manifest import Manifest, SessionInfo
from ..store.private_paths import without_paths
from ..study.data.sources import FunctionSource
from ..study.design.design import Design
from ..study.design.grid import Grid
from ..study.files.recipes import RecipeWriter, follow_recipe
from ..study.user_files import UserFile, running_script
from .define import if_json
from .fingerprint import fingerprint
from .used_code import used_code, with_imports

Key = tuple[str, ...]  # a section and a label, or the way to an object in the grid
Entry = TypeVar("Entry", bound=DefinitionEntry)

_GRID = "grid"
_SESSION = ("session",)
_QUOTED_ABSOLUTE_PATH = re.compile(r"""(?<=["'])/[^"'\n]+(?=["'])""")


class _Part(NamedTuple):
    """What an entry of the definition stands for."""

    value: Any
    written: Any  # as a study file would give it, or None for an object
    splitter: Any = None  # of a data set
    cv_written: Any = None


class KeptStudy:
    """The files, recipes, packages and data paths of one session. Only `write` writes."""

    def __init__(
        self, parts: Mapping[Key, _Part], folder: Path, out: Path | None, study_file: Path | None
    ) -> None:
        """`folder` is where the user's modules are looked for, and `study_file` may be a script."""
        self._parts = parts
        self._folder = folder
        self._out = out
        self._study_file = study_file
        self._used = {
            key: used_code([part.value, part.splitter], [part.written, part.cv_written], folder)
            for key, part in parts.items()
        }
        self._recipes: dict[Key, Any] = {}
        self._cv_recipes: dict[Key, Any] = {}
        self._subfolders: dict[Key, str] = {}
        self._files: dict[str, Files] = {}  # by subfolder
        if out:
            self._write_recipes()
            self._arrange_files(out)

    def added_to(self, manifest: Manifest) -> Manifest:
        """Complete a manifest's last session, and the entries that the session has defined."""
        study = manifest.definition
        study = replace(
            study,
            data=self._entries((DATA,), study.data | self._relative_data(study.data)),
            methods=self._entries((METHODS,), study.methods),
            metrics=self._entries((METRICS,), study.metrics),
            grid=self._grid((_GRID,), study.grid),
        )
        *earlier, last = manifest.sessions
        return replace(manifest, definition=study, sessions=[*earlier, self._session(last)])

    def write(self, manifest: Manifest) -> list[str]:
        """Write the files before the manifest that names them. Say which code is new there."""
        if self._out is None:
            return []
        notices = []
        for name, files in self._files.items():
            modules = sorted(file for file in files if file.endswith(".py"))
            if modules and not (self._out / name).exists():
                notices.append(
                    f"Copied to {self._out / name}, which you pass on with the folder: "
                    f"{', '.join(modules)}."
                )
            write_files(self._out / name, files)
        for path in sorted({path for used in self._used.values() for path in used.edited}):
            warnings.warn(
                f"{path} was edited after it was imported, so the copy that {self._out} keeps is "
                "not the code that runs. Reload the module, and run the study again.",
                stacklevel=1,
            )
        absolute = self._absolute_data(manifest.definition.data)
        note_places(absolute, with_relative_paths(absolute, self._out))
        return notices

    def _write_recipes(self) -> None:
        for key, part in self._parts.items():
            if if_json(part.written) is None:
                self._recipes[key] = _recipe(part.value, self._folder)
            if part.splitter is not None and if_json(part.cv_written) is None:
                self._cv_recipes[key] = _recipe(part.splitter, self._folder)

    def _arrange_files(self, out: Path) -> None:
        """Put all files in one subfolder, unless a rebuilt study has two versions of one."""
        needs = {key: _read(used.files) for key, used in self._used.items()}
        groups: list[tuple[list[Key], dict[str, bytes]]] = []
        for key, files in {_SESSION: self._study_files(), **needs}.items():
            if not files:
                continue
            for keys, held in groups:
                if all(held.get(name, content) == content for name, content in files.items()):
                    keys.append(key)
                    held.update(files)
                    break
            else:
                groups.append(([key], dict(files)))
        for keys, held in groups:
            name = choose_folder(out, held)
            self._files[name] = held
            self._subfolders |= dict.fromkeys(keys, name)

    def _study_files(self) -> Files:
        file = self._study_file
        script = running_script()
        if file is None:
            return {}
        if script is None or file != script.path:
            return {file.name: self._without_data_paths(file)}
        # Whoever must run the script needs what it imports. Otherwise that is no part of the study.
        must_be_run = None in [*self._recipes.values(), *self._cv_recipes.values()]
        return _read(with_imports([script], self._folder) if must_be_run else {script})

    def _without_data_paths(self, file: Path) -> bytes:
        """Read a TOML study, and make the absolute paths of its data relative."""
        written = [part.written for key, part in self._parts.items() if key[0] == DATA]
        tables = [table for table in written if isinstance(table, Mapping)]
        paths = [Path(table[key]) for table in tables for key in table.keys() & {"path", "test"}]

        def relative(match: re.Match[str]) -> str:
            path = Path(match[0])
            if not any(other.is_relative_to(existing_part(path)) for other in paths):
                return match[0]
            return relative_path(path, file.parent) or f"{FAR_DATA}/{path.name}"

        return os.fsencode(_QUOTED_ABSOLUTE_PATH.sub(relative, os.fsdecode(file.read_bytes())))

    def _session(self, start: SessionInfo) -> SessionInfo:
        packages = sorted({name for used in self._used.values() for name in used.packages})
        study_file = None
        if self._study_file and self._out:
            study_file = relative_path(self._study_file, self._out)
        unread = {label: without_paths(error) for label, error in (start.unread or {}).items()}
        return start._replace(
            versions=start.versions | {name: version(name) for name in packages},
            unread=unread or None,
            study_file=study_file,
            code=next(iter(self._files), None),
        )

    def _absolute_data(self, data: Mapping[str, DataEntry]) -> dict[str, DataEntry]:
        return {
            label: replace(entry, written=if_json(self._parts[DATA, label].written))
            for label, entry in data.items()
            if (DATA, label) in self._parts
        }

    def _relative_data(self, data: Mapping[str, DataEntry]) -> dict[str, DataEntry]:
        relative = with_relative_paths(self._absolute_data(data), self._out)
        return {
            label: replace(entry, cv_recipe=self._cv_recipes.get((DATA, label)))
            for label, entry in relative.items()
        }

    def _entries(self, way: Key, entries: Mapping[str, Entry]) -> dict[str, Entry]:
        completed = dict(entries)
        for label, entry in entries.items():
            key = (*way, label)
            if key in self._parts:
                completed[label] = replace(
                    entry,
                    recipe=self._recipes.get(key),
                    folder=self._subfolders.get(key),
                    packages=self._used[key].packages,
                )
        return completed

    def _grid(self, way: Key, grid: Mapping[str, DimensionEntry]) -> dict[str, DimensionEntry]:
        completed = {}
        for name, dimension in grid.items():
            scenarios = {
                label: replace(scenario, grid=self._grid((*way, name, label), scenario.grid))
                for label, scenario in dimension.scenarios.items()
            }
            objects = self._entries((*way, name), dimension.objects)
            completed[name] = replace(dimension, objects=objects, scenarios=scenarios)
        return completed


def keep_design(design: Design, out: Path | None) -> KeptStudy:
    """Gather what a run of a design keeps."""
    parts = dict(_grid_parts((_GRID,), design.grid))
    for label, source in design.sources.items():
        function = source.function if isinstance(source, FunctionSource) else None
        parts[DATA, label] = _Part(function, source.written, *design.cv.get(label, ()))
    for label, learner in design.methods.items():
        parts[METHODS, label] = _Part(learner.estimator, learner.written)
    parts |= _metric_parts(design.metrics)
    return KeptStudy(parts, design.folder, out, _study_file(design))


def keep_metrics(metrics: Mapping[str, Metric], folder: Path, out: Path) -> KeptStudy:
    """Gather what `score` keeps."""
    return KeptStudy(_metric_parts(metrics), folder, out, None)


def _study_file(design: Design) -> Path | None:
    if design.file:
        return None if design.file.name == MANIFEST else design.file
    script = running_script()
    return script.path if script else None


def _metric_parts(metrics: Mapping[str, Metric]) -> dict[Key, _Part]:
    return {
        (METRICS, name): _Part(metric.original, metric.written) for name, metric in metrics.items()
    }


def _grid_parts(way: Key, grid: Grid) -> Iterator[tuple[Key, _Part]]:
    for name, dimension in grid.items():
        for label, scenario in dimension.scenarios.items():
            yield from _grid_parts((*way, name, label), scenario)
        for point, value in zip(dimension.labels, dimension.values, strict=True):
            if not isinstance(value, str | int | float | None):
                yield (*way, name, str(point)), _Part(value, None)


def _recipe(value: Any, folder: Path) -> Any:
    """Write a recipe, or give None unless following it makes an object of the same fingerprint."""
    writer = RecipeWriter()
    try:
        recipe = writer.write(value)
        copy = follow_recipe(recipe, writer.find)
    except Exception:  # NoRecipeError, or from the object's own code
        return None
    return recipe if fingerprint(copy, folder) == fingerprint(value, folder) else None


def _read(files: set[UserFile]) -> Files:
    return {file.place: file.path.read_bytes() for file in sorted(files)}
