"""What `--redo` discards. It may discard only what the same command computes again."""

import contextlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from ..errors import InputError, unknown
from ..labels import FOLD, find_method, list_some
from ..store.definition import DATA, METHODS, METRICS, PARTS, Definition
from ..store.folder import RunFolder
from ..store.manifest import ByPart, Manifest, Start
from ..store.record import Record, metric_of
from ..store.redo_marker import unfinished_redo
from ..store.stopping import LEAST_REPETITIONS
from ..study.design import Design

_KINDS = {"method": METHODS, "data": DATA, "metric": METRICS}

Cell = frozenset[tuple[str, Any]]


def find_redone(design: Design, names: Sequence[str]) -> ByPart:
    """Each name is a method's, else a data set's, else a metric's, unless a prefix says which."""
    known = {
        METHODS: {label: label for label in design.methods},
        DATA: {
            name: label
            for label, each in design.sources.items()
            for name in [label or "data", label or each.name]
        },
        METRICS: {name: name for name in design.metrics},
    }
    redone: dict[str, set[str]] = {part: set() for part in PARTS}
    for name in names:
        kind, _, rest = name.partition(":")
        tries = [(part, name) for part in PARTS] + [
            (_KINDS[each], rest) for each in _KINDS if each == kind
        ]
        for part, wanted in tries:
            with contextlib.suppress(InputError):
                redone[part].add(known[part][find_method(wanted, known[part])])
                break
        else:
            raise unknown(
                "method, data set or metric", name, [each for part in PARTS for each in known[part]]
            )
    return redone


def labels_of(design: Design) -> ByPart:
    return {METHODS: design.methods, DATA: design.sources, METRICS: design.metrics}


def not_yet_discarded(folder: RunFolder, redone: ByPart) -> ByPart:
    """Leave out the labels that an interrupted redo has discarded already."""
    begun = unfinished_redo(folder.path)
    return {part: {*redone[part]} - {*begun[part]} for part in PARTS}


def count_discarded(design: Design, folder: RunFolder, manifest: Manifest, redone: ByPart) -> int:
    """Count the finished cells that would lose values, and refuse if any would not regain them."""
    if not any(redone.values()):
        return 0
    asked = {name: set(labels) for name, labels in design.dimensions.items()}
    discarded: set[Cell] = set()
    lost: set[Cell] = set()
    lacking: dict[str, dict[Any, None]] = defaultdict(dict)  # ordered sets, by what they are of
    for session, start in enumerate(manifest.sessions):
        for record in folder.records_of(session, manifest):
            metrics = _discarded_metrics(record, redone)
            if not metrics:
                continue
            cell = frozenset(record.at.items())
            discarded.add(cell)
            reasons = [
                *_other_layout(design, manifest.study),
                *_outside_grid(design, asked, record),
                *_stopped_early(design, start, record),
                *_other_metrics(design, manifest.study, metrics),
            ]
            for name, value in reasons:
                lost.add(cell)
                lacking[name][value] = None
    if lost:
        listed = "; ".join(f"{name} {list_some(list(values))}" for name, values in lacking.items())
        raise InputError(
            f"--redo would discard {len(lost):,} finished cell(s) that this command does not "
            f"compute again in full. It lacks: {listed}. Ask for those too, or give another "
            "folder with --out."
        )
    return len(discarded)


def _discarded_metrics(record: Record, redone: ByPart) -> set[str]:
    metrics = set(map(metric_of, record.values))
    if record.method in redone[METHODS] or record.dataset in redone[DATA]:
        return metrics
    return metrics.intersection(redone[METRICS])


def _other_layout(design: Design, stored: Definition) -> Iterator[tuple[str, Any]]:
    if design.seed != stored.seed:
        yield "seed", stored.seed
    if stored.train_fraction not in (None, design.train_fraction):
        yield "train_fraction", stored.train_fraction
    for name in design.grid:
        if name not in stored.grid:
            yield "the default of", name
    if design.folds and not stored.folds:
        yield "resampling by", "hold-out"


def _outside_grid(
    design: Design, asked: dict[str, set[Any]], record: Record
) -> Iterator[tuple[str, Any]]:
    for name, label in record.at.items():
        if label not in asked.get(name, ()):
            yield name, label
    if record.dataset not in design.sources:
        yield "dataset", record.dataset or "data"
    # One data set may have fewer folds than the dimension.
    setting = design.setting_at(record.at)
    if setting and design.folds and record.at.get(FOLD, 0) >= design.count_folds(setting.data):
        yield FOLD, record.at[FOLD]


def _stopped_early(design: Design, start: Start, record: Record) -> Iterator[tuple[str, Any]]:
    """Later repetitions are sure only under a rule as strict as the one that asked for them."""
    if not design.until_se or record.at["repetition"] < LEAST_REPETITIONS:
        return
    is_as_strict = design.until_se <= (start.until_se or 0)
    waits_for_as_many = start.asked and design.methods.keys() >= set(start.asked["classifier"])
    if not (is_as_strict and waits_for_as_many):
        yield "since until_se may stop sooner, repetition", record.at["repetition"]


def _other_metrics(
    design: Design, stored: Definition, metrics: set[str]
) -> Iterator[tuple[str, Any]]:
    for name in stored.metrics:
        if name in metrics and name not in design.metrics:
            yield "metric", name
