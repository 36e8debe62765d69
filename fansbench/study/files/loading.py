"""Loads a study from a name, a TOML file, a run folder or data, with the options typed."""

import inspect
import os
import re
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from ...data.io.openml import is_address
from ...data.io.suites import existing_part, is_pattern, stem_of
from ...documents import read_toml
from ...errors import InputError, unknown
from ...labels import PAPER_METHODS, SCENARIO, VARIABLES, find_method, find_value, plain_spelling
from ...store.folder import MANIFEST, RunFolder
from ..data.arguments import with_file_options
from ..design.design import Design
from ..design.grid import BUILT_IN_PARAMETERS, are_scenarios, checked_grid
from ..design.validation import make_design, with_run_options
from ..imports import Importer
from ..learners.arguments import by_label, label_of
from ..learners.named import NAMED
from ..learners.tuning import BUDGET
from ..study import Study
from .stored import StoredStudy, is_run_folder, with_kept_modules

_BUILT_IN_FOLDER = Path(__file__).parents[1] / "built_in"
BUILT_IN_STUDIES = {path.stem: path for path in sorted(_BUILT_IN_FOLDER.glob("*.toml"))}
_KEYS = [*inspect.signature(Study).parameters, "until_se", "predictions"]

NameOrPath = str | os.PathLike[str]


class Changes(NamedTuple):
    """What the command line's options change in a study."""

    repetitions: int | None = None
    seed: int | None = None
    methods: Sequence[str] | None = None
    grid: Mapping[str, list[Any]] = {}
    file_options: Mapping[str, Any] = {}
    metrics: Sequence[str] = ()
    positive: str | None = None
    cv: int | str | None = None
    until_se: float | None = None
    predictions: bool | None = None
    primary: str | None = None


def name_of(studies: Sequence[str]) -> str:
    """Choose a name for the run folder. Several files go by the folder that they share."""
    if len(studies) == 1:
        name = studies[0].lower()
        if is_address(name):
            return re.sub(r"\W", "-", name)
        if name in BUILT_IN_STUDIES:
            return name
    if any(map(is_address, studies)):
        return "openml"
    paths = [os.path.abspath(os.path.expanduser(study)) for study in studies]
    shared = existing_part(os.path.commonpath(paths))
    return stem_of(shared.name) or "study"


def load_study(name: NameOrPath | Sequence[NameOrPath], changes: Changes | None = None) -> Design:
    """Load a built-in study, a study file, a run folder or data. Several names are a suite."""
    changes = changes or Changes()
    names = [name] if isinstance(name, str | os.PathLike) else name
    if len(names) != 1:
        return _design({"data": [{"path": path} for path in names]}, changes, Path.cwd())
    name = os.fspath(names[0])
    path = BUILT_IN_STUDIES.get(name.lower()) or Path(name).expanduser()
    if not (path.exists() or is_address(name) or is_pattern(name)):
        if path.suffix or len(path.parts) > 1:
            raise InputError(f"There is no file {path}.")
        raise unknown("study or file", name, BUILT_IN_STUDIES)
    if is_run_folder(path):
        return _load_run_folder(RunFolder(path), changes)
    if path.suffix.lower() != ".toml":
        return _design({"data": {"path": name}}, changes, Path.cwd())
    try:
        arguments = _read_study_file(path)
        if path in BUILT_IN_STUDIES.values():
            return _design(arguments, changes, Path.cwd())
        return replace(_design(arguments, changes, path.parent), file=path.resolve())
    except InputError as error:
        raise InputError(f"{name}: {error}") from error


def _load_run_folder(folder: RunFolder, changes: Changes) -> Design:
    """Load all that a run folder's sessions have asked for, with the code that it keeps."""
    definition = folder.manifest.definition
    changes = changes._replace(
        methods=with_kept_modules(changes.methods, folder.path),
        metrics=with_kept_modules(changes.metrics, folder.path),
        primary=with_kept_modules(changes.primary, folder.path),
        cv=with_kept_modules(changes.cv, folder.path),
    )
    labels = {label: label for label in definition.methods}
    chosen = _choose_methods(changes.methods or list(labels), labels)
    stored = StoredStudy(folder, [label for label in chosen if label in labels], definition.data)
    for name in definition.metrics.keys() - stored.metrics.keys():
        message = f"New cells will lack {name}, a Python object that a run folder cannot keep."
        warnings.warn(message, stacklevel=1)

    arguments = stored.arguments()
    arguments["until_se"] = folder.manifest.latest_run.until_se
    if definition.primary in (*stored.metrics, *VARIABLES):
        arguments["primary"] = definition.primary
    unasked = {*stored.metrics, definition.primary}
    unasked -= {*definition.asked, *changes.metrics, changes.primary}
    design = _design(arguments, changes, stored.code_folder, stored.grid_names)
    if changes.positive is None:
        design = stored.with_positive_classes(design)
    asked = [name for name in design.asked if name not in unasked]
    untouched = replace(
        definition,
        methods={
            name: entry for name, entry in definition.methods.items() if chosen.get(name) == name
        },
        data={} if changes.file_options or changes.cv else definition.data,
    )
    file = folder.path.resolve() / MANIFEST
    return replace(design, asked=asked, file=file, rebuilt_from=untouched)


def _read_study_file(path: Path) -> dict[str, Any]:
    try:
        arguments = read_toml(path)
    except (OSError, ValueError) as error:
        raise InputError(f"Not a readable TOML file. {error}") from error
    for key in arguments:
        if key not in _KEYS:
            hint = "If it is a grid name, put it under [grid]."
            raise InputError(f"{unknown('key', key, _KEYS)} {hint}")
    if "data" not in arguments:
        raise InputError("The key 'data' is missing. It must come before any [table].")
    return {key: _with_none(value) for key, value in arguments.items()}


def _with_none(value: Any) -> Any:
    """Turn the text "None" into None, at any depth, since TOML has no null."""
    if isinstance(value, dict):
        return {key: _with_none(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_with_none(item) for item in value]
    return None if value == "None" else value


def _design(
    arguments: dict[str, Any], changes: Changes, folder: Path, optional_names: Sequence[str] = ()
) -> Design:
    """Apply the changes to the keys of a study file, and make the design."""
    for key in ("repetitions", "seed", "positive", "cv", "until_se", "predictions", "primary"):
        if getattr(changes, key) is not None:
            arguments[key] = getattr(changes, key)
    if changes.file_options:
        arguments["data"] = with_file_options(arguments["data"], changes.file_options, folder)
    if changes.metrics:
        arguments["metrics"] = _with_metrics(arguments.get("metrics", []), changes.metrics)
    grid = checked_grid(arguments.get("grid"))
    scenarios = grid[SCENARIO] if are_scenarios(SCENARIO, grid.get(SCENARIO)) else {}
    arguments["grid"] = grid | dict(changes.grid)
    if scenarios and SCENARIO in changes.grid:
        arguments["grid"][SCENARIO] = _choose_scenarios(changes.grid[SCENARIO], scenarios)
    if changes.methods is not None:
        methods = by_label(arguments.get("methods", PAPER_METHODS))
        arguments["methods"] = _choose_methods(changes.methods, methods)
        within = [
            name for values in scenarios.values() if isinstance(values, dict) for name in values
        ]
        for_methods = [name for name in (*grid, *within) if _is_for_methods(name, methods)]
        optional_names = [*optional_names, *for_methods]
    until_se = arguments.pop("until_se", None)
    predictions = arguments.pop("predictions", None)
    design = make_design(Importer(folder, rereads=True), optional_names, **arguments)
    return with_run_options(design, until_se, predictions)


def _choose_scenarios(names: Sequence[Any], scenarios: Mapping[str, Any]) -> dict[str, Any]:
    labels = list(scenarios)
    chosen = [labels[find_value(SCENARIO, name, labels)] for name in names]
    return {label: scenarios[label] for label in chosen}


def _is_for_methods(grid_name: str, methods: Mapping[str, Any]) -> bool:
    prefix = plain_spelling(grid_name.partition("__")[0])
    return grid_name in (*BUILT_IN_PARAMETERS, BUDGET) or prefix in map(plain_spelling, methods)


def _with_metrics(metrics: Any, added: Sequence[str]) -> Any:
    if isinstance(metrics, dict):
        named = dict(metrics)
        for metric in added:
            if metric not in metrics:  # otherwise it is the name of one that the study has
                _add_once(named, metric.rpartition(":")[2].lower(), metric, "metric")
        return named
    if not isinstance(metrics, list):
        metrics = [metrics]
    return metrics + [metric for metric in dict.fromkeys(added) if metric not in metrics]


def _choose_methods(names: Sequence[str], methods: Mapping[str, Any]) -> dict[str, Any]:
    """Pick the study's own methods by any spelling, or further ones by name or import path."""
    chosen: dict[str, Any] = {}
    for name in names:
        try:
            label = find_method(name, methods)
            method = methods[label]
        except InputError:
            label = _label_of_further_method(name, methods)
            method = name if ":" in name else label
        _add_once(chosen, label, method, "method")
    return chosen


def _label_of_further_method(name: str, methods: Mapping[str, Any]) -> str:
    try:
        return label_of(name)
    except InputError:
        raise unknown("method", name, [*methods, *NAMED]) from None


def _add_once(labelled: dict[str, Any], label: str, value: Any, kind: str) -> None:
    if labelled.setdefault(label, value) != value:
        raise InputError(
            f"Two {kind}s are called {label!r}: {labelled[label]} and {value}. Give each a label "
            f"of its own, under [{kind}s] in a study file."
        )
