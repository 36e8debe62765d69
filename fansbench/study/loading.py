"""Studies from a built-in name, a TOML file or a data file, with the command line's changes."""

import inspect
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from ..data.io.openml import is_address
from ..data.suites import existing_part, is_pattern, stem_of
from ..documents import read_toml
from ..errors import InputError, unknown
from ..labels import PAPER_METHODS, find_method, plain_spelling
from .data_sets import with_file_options
from .design import Design
from .imports import Importer
from .methods import BUILT_IN_PARAMETERS, by_label, label_of
from .named import NAMED
from .study import Study
from .validation import make_design, with_run_options

BUILT_IN_STUDIES = {
    path.stem: path for path in sorted(Path(__file__).parent.glob("built_in/*.toml"))
}
_KEYS = [*inspect.signature(Study).parameters, "until_se", "predictions"]

Named = str | os.PathLike[str]


class Changes(NamedTuple):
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


def name_of(studies: Sequence[str]) -> str:
    """A name for the run folder. Several files go by the folder that they share."""
    if any(map(is_address, studies)):
        return re.sub(r"\W", "-", studies[0].lower()) if len(studies) == 1 else "openml"
    if len(studies) == 1 and studies[0].lower() in BUILT_IN_STUDIES:
        return studies[0].lower()
    path = Path(os.path.commonpath([os.path.abspath(os.path.expanduser(k)) for k in studies]))
    return stem_of(existing_part(path).name) or "study"


def load_study(name: Named | Sequence[Named], changes: Changes | None = None) -> Design:
    """Several names are data files."""
    changes, names = changes or Changes(), [name] if isinstance(name, str | os.PathLike) else name
    if len(names) != 1:
        return _changed({"data": [{"path": each} for each in names]}, changes, Path.cwd())
    name = os.fspath(names[0])
    path = BUILT_IN_STUDIES.get(name.lower()) or Path(name).expanduser()
    if not (path.exists() or is_address(name) or is_pattern(name)):
        if path.suffix or len(path.parts) > 1:
            raise InputError(f"There is no file {path}.")
        raise unknown("study or file", name, BUILT_IN_STUDIES)
    if path.suffix.lower() != ".toml":
        return _changed({"data": {"path": name}}, changes, Path.cwd())
    try:
        if path in BUILT_IN_STUDIES.values():
            return _changed(_read(path), changes, Path.cwd())
        return replace(_changed(_read(path), changes, path.parent), file=path.resolve())
    except InputError as error:
        raise InputError(f"{name}: {error}") from error


def _read(path: Path) -> dict[str, Any]:
    try:
        arguments = read_toml(path)
    except (OSError, ValueError) as error:
        raise InputError(f"Not a readable TOML file. {error}") from error
    for key in arguments:
        if key not in _KEYS:
            raise unknown("key", key, _KEYS)
    if "data" not in arguments:
        raise InputError("The key 'data' is missing. It must come before any [table].")
    return {key: _with_none(value) for key, value in arguments.items()}


def _with_none(value: Any) -> Any:
    """TOML has no null, so the text "None" stands for it."""
    if isinstance(value, dict):
        return {key: _with_none(each) for key, each in value.items()}
    if isinstance(value, list):
        return [_with_none(each) for each in value]
    return None if value == "None" else value


def _changed(arguments: dict[str, Any], changes: Changes, folder: Path) -> Design:
    for key in ("repetitions", "seed", "positive", "cv", "until_se", "predictions"):
        if getattr(changes, key) is not None:
            arguments[key] = getattr(changes, key)
    if changes.file_options:
        arguments["data"] = with_file_options(arguments["data"], changes.file_options, folder)
    if changes.metrics:
        arguments["metrics"] = _with_metrics(arguments.get("metrics", []), changes.metrics)
    grid, idle = arguments.get("grid", {}), []
    if changes.grid:
        arguments["grid"] = {**grid, **changes.grid}
    if changes.methods is not None:
        methods = arguments.get("methods", PAPER_METHODS)
        if not isinstance(methods, dict):
            methods = by_label(methods)
        arguments["methods"] = _choose(changes.methods, methods)
        labels = set(map(plain_spelling, methods))
        idle = [
            name
            for name in grid
            if name in BUILT_IN_PARAMETERS or plain_spelling(name.partition("__")[0]) in labels
        ]
    options = [arguments.pop(key, None) for key in ("until_se", "predictions")]
    importer = Importer(folder, rereads=True)
    return with_run_options(make_design(importer, idle, **arguments), *options)


def _with_metrics(own: Any, further: Sequence[str]) -> Any:
    if not isinstance(own, dict):
        listed = own if isinstance(own, list) else [own]
        return [*listed, *(name for name in dict.fromkeys(further) if name not in listed)]
    metrics = dict(own)
    for written in further:
        if written not in own:  # otherwise it is the name of one that the study has
            _add_once(metrics, written.rpartition(":")[2].lower(), written, "metric")
    return metrics


def _choose(names: Sequence[str], methods: dict[str, Any]) -> dict[str, Any]:
    """Pick the study's own methods by any spelling, or further ones by name or import path."""
    chosen: dict[str, Any] = {}
    for name in names:
        try:
            label = find_method(name, methods)
            method = methods[label]
        except InputError:
            label = _further_label(name, methods)
            method = name if ":" in name else label
        _add_once(chosen, label, method, "method")
    return chosen


def _further_label(name: str, methods: dict[str, Any]) -> str:
    try:
        return label_of(name)
    except InputError:
        raise unknown("method", name, dict.fromkeys([*methods, *NAMED])) from None


def _add_once(labelled: dict[str, Any], label: str, value: Any, kind: str) -> None:
    if labelled.setdefault(label, value) != value:
        raise InputError(
            f"Two {kind}s are called {label!r}: {labelled[label]} and {value}. Give each a label "
            f"of its own, under [{kind}s] in a study file."
        )
