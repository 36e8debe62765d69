"""What `--redo` discards. It may discard only what the same command computes again."""

import contextlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any, NamedTuple

from ...errors import InputError, unknown
from ...labels import FOLD, find_method, list_some
from ...resume.compare import SINGULAR
from ...store.definition import DATA, METHODS, METRICS, SECTIONS, Definition
from ...store.folder import RunFolder
from ...store.manifest import LabelsBySection, Manifest, SessionInfo
from ...store.record import Record, metric_of
from ...store.results.stopping import LEAST_REPETITIONS
from ...study.design.design import Design

_Place = frozenset[tuple[str, Any]]


class _Omission(NamedTuple):
    """Something that a stored cell has and the command does not ask for, such as repetition 3."""

    name: str
    value: Any


def find_redone(design: Design, names: Sequence[str]) -> LabelsBySection:
    """Sort the names of `--redo` into methods, data sets and metrics."""
    redone: dict[str, set[str]] = {section: set() for section in SECTIONS}
    for name in names:
        section, label = _find_label(design, name)
        redone[section].add(label)
    return redone


def _find_label(design: Design, name: str) -> tuple[str, str]:
    """Find a name's section and label: a method first, then data, unless a prefix says which."""
    known = {
        section: {label: label for label in labels} for section, labels in labels_of(design).items()
    }
    if "" in design.sources:
        known[DATA] = {"data": "", design.sources[""].name: ""}
    prefix, _, rest = name.partition(":")
    readings = [(section, name) for section in SECTIONS]
    readings += [(section, rest) for section in SECTIONS if SINGULAR[section] == prefix]
    for section, wanted in readings:
        with contextlib.suppress(InputError):
            return section, known[section][find_method(wanted, known[section])]
    raise unknown("method, data set or metric", name, chain(*known.values()))


def labels_of(design: Design) -> LabelsBySection:
    return {METHODS: design.methods, DATA: design.sources, METRICS: design.metrics}


def count_discarded(
    design: Design, folder: RunFolder, manifest: Manifest, redone: LabelsBySection
) -> int:
    """Count the finished cells that would lose values, and refuse if any would not regain them."""
    if not any(redone.values()):
        return 0
    asked = {name: set(labels) for name, labels in design.dimensions.items()}
    discarded: set[_Place] = set()
    lost: set[_Place] = set()
    lacking: dict[str, dict[Any, None]] = defaultdict(dict)  # ordered sets, by what they are of
    for session, start in enumerate(manifest.sessions):
        for record in folder.records_of(session, manifest):
            metrics = _discarded_metrics(record, redone)
            if not metrics:
                continue
            cell = frozenset(record.at.items())
            discarded.add(cell)
            omissions = [
                *_other_layout(design, manifest.definition),
                *_outside_grid(design, manifest.definition, asked, record),
                *_stopped_early(design, start, record),
                *_other_metrics(design, manifest.definition, metrics),
            ]
            for name, value in omissions:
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


def _discarded_metrics(record: Record, redone: LabelsBySection) -> set[str]:
    metrics = set(map(metric_of, record.values))
    if record.method in redone[METHODS] or record.dataset in redone[DATA]:
        return metrics
    return metrics.intersection(redone[METRICS])


def _other_layout(design: Design, stored: Definition) -> Iterator[_Omission]:
    if design.seed != stored.seed:
        yield _Omission("seed", stored.seed)
    if stored.train_fraction not in (None, design.train_fraction):
        yield _Omission("train_fraction", stored.train_fraction)
    for name in design.grid:
        if name not in stored.grid:
            yield _Omission("the default of", name)
    if design.folds and not stored.folds:
        yield _Omission("resampling by", "hold-out")


def _outside_grid(
    design: Design, stored: Definition, asked: dict[str, set[Any]], record: Record
) -> Iterator[_Omission]:
    for at in stored.places_of(record.at):
        for name, label in at.items():
            if label not in asked.get(name, ()):
                yield _Omission(name, label)
    if record.dataset not in design.sources:
        yield _Omission("dataset", record.dataset or "data")
    # One data set may have fewer folds than the dimension.
    setting = design.setting_at(record.at)
    if setting and design.folds and record.at.get(FOLD, 0) >= design.count_folds(setting.data):
        yield _Omission(FOLD, record.at[FOLD])


def _stopped_early(design: Design, start: SessionInfo, record: Record) -> Iterator[_Omission]:
    """Count on a late repetition only under a rule as strict as the one that asked for it."""
    if not design.until_se or record.at["repetition"] < LEAST_REPETITIONS:
        return
    is_as_strict = design.until_se <= (start.until_se or 0) and design.primary.name == start.watched
    waits_for_as_many = start.asked and design.methods.keys() >= set(start.asked["classifier"])
    if not (is_as_strict and waits_for_as_many):
        yield _Omission("since until_se may stop sooner, repetition", record.at["repetition"])


def _other_metrics(design: Design, stored: Definition, metrics: set[str]) -> Iterator[_Omission]:
    for name in stored.metrics:
        if name in metrics and name not in design.metrics:
            yield _Omission("metric", name)
