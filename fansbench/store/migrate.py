"""Converts run folders and results files of formats 1 and 2 to today's, as they are read.

Only this module knows those formats. It changes no file. It marks all their results as
`unchecked`, so that a run computes some of them again before it adds any.
"""

import json
import re
import warnings
from collections.abc import Collection, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import xarray as xr

from ..documents import parse_json
from ..labels import direction_of
from ..notices import CellNotice
from .definition import (
    BOOSTED_KERNELS,
    DATA,
    FANS_KERNELS,
    METHODS,
    METRICS,
    Definition,
    Fault,
    check_cell_count,
)
from .manifest import FORMAT_VERSION
from .record import Record
from .sketches import Sketch, sketches_from_json, sketches_to_json

Json = dict[str, Any]

# A study could once use these for a grid name or a metric of its own.
_NOW_RESERVED = {
    *("fold", "split_scheme", "chosen_parameters", "split_id", "from_one_table"),
    *("fit_seconds", "predict_seconds", "wall_seconds", "timed_on", "from_copied_rows"),
}
# Only these warnings mark a cell that was not fitted to its own training rows.
_REFIT_WARNINGS = (b"They were left out, and get", b"The training rows are all of one class")
_UNSEEN_CLASS_WARNING = (
    "The test rows have a class that the training rows lack. It gets probability 0."
)
# The keys of a fingerprint whose digests cannot be compared with today's, by its revision.
_OLD_CODE_KEYS = {1: ("code", "source"), 2: ("compiled code", "compiled by", "source code")}
_CODE_PREFIXES = ("the value of ", "the module ", "installed code")
_INPUT_OF_FORMAT_1 = {"form": "encoded", "frame": False}


class _Refit(NamedTuple):
    method: str
    dataset: str
    session: int


def migrate_manifest(stored: Json, journals: list[Path], sketches: list[Sketch]) -> Json:
    """Convert the content of run.json."""
    study = stored["study"]
    valid_from = stored["valid_from"]
    if int(stored["format_version"]) == 1:  # only methods could be redone
        valid_from = {
            METHODS: valid_from,
            DATA: dict.fromkeys(study[DATA], 0),
            METRICS: dict.fromkeys(study[METRICS], 0),
        }
    refits = [
        refit
        for refit in _find_refits(journals)
        if refit.session >= valid_from[METHODS].get(refit.method, 0)
        and refit.session >= valid_from[DATA].get(refit.dataset, 0)
    ]
    names = find_new_names(study)
    _warn_of_new_names(names)
    return {
        "study": migrate_study(study, sketches, refits),
        "valid_from": valid_from | {METRICS: _rename_keys(valid_from[METRICS], names)},
        "sessions": [_migrate_session(start, names) for start in stored["sessions"]],
        "renamings": [],
        "new_names": names,
    }


def migrate_dataset(dataset: xr.Dataset, journals: list[Path]) -> xr.Dataset:
    """Convert a Dataset that was read from a results file. `journals` are those beside it."""
    if int(dataset.attrs["format_version"]) == FORMAT_VERSION or "study" not in dataset.attrs:
        return dataset
    study = parse_json(dataset.attrs["study"])
    sketches = sketches_from_json(dataset.attrs.get("sketches", "[]"))
    definition = Definition.from_json(migrate_study(study, sketches, list(_find_refits(journals))))
    names = find_new_names(study)
    _warn_of_new_names(names)
    dataset = dataset.rename({old: new for old, new in names.items() if old in dataset.variables})
    return dataset.assign_attrs(
        format_version=FORMAT_VERSION,
        study=json.dumps(definition.to_json()),
        sketches=sketches_to_json(migrate_sketches(sketches, definition, names)),
    )


def migrate_study(study: Json, sketches: list[Sketch], refits: Collection[_Refit] = ()) -> Json:
    """Convert a stored definition. The sketches and refits tell which faults it may have."""
    data = study[DATA]
    check_cell_count([len(study[METHODS]) + len(study[METRICS]), len(data)])
    names = find_new_names(study)
    grouped = {sketch.dataset for sketch in sketches if sketch.facts.get("groups")}
    methods = {label: _migrate_method(old, data, grouped) for label, old in study[METHODS].items()}
    for label, dataset in {(refit.method, refit.dataset) for refit in refits}:
        if label in methods and dataset in data:
            methods[label]["unchecked"][dataset].append(Fault.REFITTED)
    metrics = {name: _migrate_metric(old, data) for name, old in study[METRICS].items()}
    metrics = _rename_keys(metrics, names)
    scores = [name for name, entry in metrics.items() if not entry.get("of_model")]
    grid = {name: _migrate_dimension(old) for name, old in study["grid"].items()}
    return study | {
        "grid": _rename_keys(grid, names),
        DATA: {label: _migrate_data(old, names) for label, old in data.items()},
        METHODS: methods,
        METRICS: metrics,
        "primary": scores[0] if scores else "accuracy",
        "asked": list(metrics),
    }


def migrate_sketches(
    sketches: list[Sketch], study: Definition, names: dict[str, str]
) -> list[Sketch]:
    """Convert sketches of any format. Those of format 1 have no facts, but their table's shape."""
    migrated = []
    for sketch in sketches:
        entry = study.data.get(sketch.dataset)
        facts = sketch.facts
        if not facts and entry and entry.shape:
            facts = dict(zip(("rows", "features"), entry.shape, strict=True))
        migrated.append(replace(sketch, at=_rename_keys(sketch.at, names), facts=facts))
    return migrated


def migrate_record(record: Record, names: dict[str, str]) -> Record:
    """Convert a record of any format, as a folder's old journals stay when a run adds to it."""
    if _UNSEEN_CLASS_WARNING in record.warnings:
        others = tuple(text for text in record.warnings if text != _UNSEEN_CLASS_WARNING)
        record = record._replace(warnings=others, notices=(CellNotice.UNSEEN_CLASS,))
    return _rename_record(record, names) if names else record


# Names that are now reserved


def find_new_names(study: Json) -> dict[str, str]:
    """Map the grid names and metrics that are now reserved to the names that they get."""
    taken = {*study["grid"], *study[METRICS]}
    names = {}
    for old in sorted(taken & _NOW_RESERVED):
        names[old] = f"own_{old}"
        while names[old] in taken:
            names[old] = f"own_{names[old]}"
    return names


def _warn_of_new_names(names: dict[str, str]) -> None:
    for old, new in names.items():
        warnings.warn(
            f"The name {old!r} is now reserved, so the study's own is called {new!r}.", stacklevel=1
        )


def _rename_keys(mapping: Json, names: dict[str, str]) -> Json:
    return {names.get(key, key): value for key, value in mapping.items()}


def _rename_record(record: Record, names: dict[str, str]) -> Record:
    values = {}
    for name, value in record.values.items():
        metric, dot, key = name.partition(".")
        values[names.get(metric, metric) + dot + key] = value
    return record._replace(at=_rename_keys(record.at, names), values=values)


def _rename_point(point: str, names: dict[str, str]) -> str:
    """Rename within a key such as "fold=1, n=60"."""
    for old, new in names.items():
        point = re.sub(rf"(^|, ){old}=", rf"\g<1>{new}=", point)
    return point


# Entries


def _migrate_session(start: Json, names: dict[str, str]) -> Json:
    if not start.get("asked"):
        return start
    return start | {"asked": _rename_keys(start["asked"], names)}


def _migrate_dimension(old: Json) -> Json:
    objects = {label: _migrate_entry(entry) for label, entry in old["objects"].items()}
    return old | {"objects": objects}


def _migrate_data(old: Json, names: dict[str, str]) -> Json:
    entry = _migrate_entry(old)
    for key in entry.keys() & {"draws", "columns", "splits"}:
        entry[key] = {_rename_point(point, names): digest for point, digest in old[key].items()}
    entry["folds"] = [
        point | {"at": _rename_keys(point["at"], names)} for point in old.get("folds", ())
    ]
    return entry


def _migrate_method(old: Json, data: Json, grouped: set[str]) -> Json:
    inputs = {}
    unchecked = {}
    for dataset in data:
        input = old.get("inputs", {}).get(dataset, _INPUT_OF_FORMAT_1)
        inputs[dataset] = {key: value for key, value in input.items() if key != "revision"}
        unchecked[dataset] = _method_faults(old, dataset, data[dataset], dataset in grouped)
    entry = _migrate_entry(old) | {"inputs": inputs, "unchecked": unchecked}
    written = old["written"] or {}
    is_named_tuned = re.fullmatch(r"(?i)\w+[-_]tuned", str(written.get("estimator")).strip())
    if is_named_tuned and not written.keys() & {"scoring", "search"}:
        entry["tuned_for"] = "accuracy"
    return entry


def _migrate_metric(old: Json, data: Json) -> Json:
    entry = _migrate_entry(old)
    entry["unchecked"] = {dataset: _metric_faults(old, dataset, data[dataset]) for dataset in data}
    # Format 1 has only a scorer's name to go by.
    entry.setdefault("higher_is_better", direction_of(str(old["written"]).lower()))
    return entry


def _migrate_entry(old: Json) -> Json:
    """Split an old fingerprint, which was one flat dict, into the fields of today's."""
    entry = dict(old)
    revision = entry.pop("fingerprint_revision", 1)
    entry.pop("seeding", None)
    entry.pop("scoring", None)

    parameters = dict(old["fingerprint"])
    for key in parameters.keys() & _OLD_CODE_KEYS[revision]:
        del parameters[key]
        entry["lacks_source"] = True
    code_keys = [key for key in parameters if key.startswith(_CODE_PREFIXES)]
    entry["code"] = {key: parameters.pop(key) for key in code_keys}
    entry["unreadable"] = parameters.pop("unreadable state", "")
    entry["revisions"] = {
        key: parameters.pop(key) for key in (FANS_KERNELS, BOOSTED_KERNELS) if key in parameters
    }
    if revision == 1:
        # Revision 2 of the classifiers differs only on far-off codes, which have their own fault.
        entry["revisions"] = dict.fromkeys(entry["revisions"], 2)
        parameters = _respell_parameters(parameters)
    return entry | {"fingerprint": parameters}


def _respell_parameters(parameters: Json) -> Json:
    """Write the parameters of format 1 as a fingerprint does today."""
    if parameters.keys() & {"sha256", "simulation"}:
        return parameters
    described: Any = parameters
    if list(parameters) in (["value"], ["function"]):
        (described,) = parameters.values()
    described = _respell_value(described)
    return described if isinstance(described, dict) else {"value": described}


def _respell_value(value: Any) -> Any:
    """Respell a value of format 1. What cannot be respelt will count as changed, which is safe."""
    if isinstance(value, list):
        return [_respell_value(item) for item in value]
    if not isinstance(value, dict):
        return value
    items = {key: _respell_value(item) for key, item in value.items()}
    if "class" in items:
        return items
    if items.keys() >= {"function", "arguments"}:  # a functools.partial
        function = items.pop("function")
        arguments = items.pop("arguments")
        return [function, arguments, _as_pairs(items)]
    return _as_pairs(items)


def _as_pairs(items: Json) -> list[Any]:
    return [[int(key) if key.isdecimal() else key, value] for key, value in items.items()]


# Faults, as far as what is stored can tell. resume/outdated.py decides with the study at hand.


def _method_faults(method: Json, dataset: str, data: Json, has_groups: bool) -> list[Fault]:
    fingerprint = method["fingerprint"]
    text = json.dumps(fingerprint)
    is_format_1 = dataset not in method.get("inputs", {})
    has_fans = FANS_KERNELS in fingerprint and fingerprint.get("class") != "LassoLogisticClassifier"
    faults = []
    if is_format_1 and has_fans and "simulation" not in data["fingerprint"]:
        faults.append(Fault.FAR_OFF_CODES)
    if has_groups and fingerprint.keys() & {FANS_KERNELS, BOOSTED_KERNELS}:
        faults.append(Fault.SPLIT_GROUPS)
    if "XGB" in text and '"scoring"' in text:
        faults.append(Fault.RENUMBERED_CLASSES)
    return faults


def _metric_faults(metric: Json, dataset: str, data: Json) -> list[Fault]:
    fingerprint = metric["fingerprint"]
    if fingerprint.get("value") == "selection" and "simulation" not in data["fingerprint"]:
        return [Fault.MASK_AS_POSITIONS]
    if dataset in metric.get("positive", {}) or metric.get("of_model"):
        return []
    is_format_1 = "scoring" not in metric
    names_a_class = re.search("average_precision|pos_label", json.dumps(fingerprint))
    is_users = "compiled code" in fingerprint
    if (is_format_1 and names_a_class) or (is_users and data.get("positive") is not None):
        return [Fault.OTHER_CLASS]
    return []


def _find_refits(journals: list[Path]) -> Iterator[_Refit]:
    for path in journals:
        with open(path, "rb") as lines:
            for line in lines:
                if not any(warning in line for warning in _REFIT_WARNINGS):
                    continue
                try:
                    record = Record.from_line(line)
                except ValueError:  # a damaged record does not count
                    continue
                yield _Refit(record.method, record.dataset, int(path.stem))
