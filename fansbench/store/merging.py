"""Joins a study's definition with the one in a run folder, or says why they must not mix."""

import shlex
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from ..errors import InputError
from .definition import (
    COMPILED,
    COMPILER,
    FAILED_DRAW,
    SOURCE,
    UNREADABLE,
    DataEntry,
    Definition,
    DimensionEntry,
    Entry,
    MethodEntry,
    MetricEntry,
)
from .holdings import Holdings

_OTHER_FOLDER = "give another folder with --out"


def redo_option(definition: Definition, kind: str, label: str) -> str:
    """`kind` is "method", "data" or "metric", and is written only where a label needs it."""
    earlier = {
        "method": [],
        "data": [*definition.methods],
        "metric": [*definition.methods, *definition.data],
    }
    label = label or "data"
    ambiguous = label.casefold() in map(str.casefold, earlier[kind])
    return f"--redo {shlex.quote(f'{kind}:{label}' if ambiguous else label)}"


def changed(definition: Definition, kind: str, label: str, how: str) -> InputError:
    """The refusal to mix, with the ways out."""
    option, name = redo_option(definition, kind, label), f" {label!r}" if label else ""
    if kind == "method":
        return InputError(
            f"the method{name} has changed since its cells were computed: {how}. "
            f"Recompute it with {option}, or give the new one another label."
        )
    return InputError(
        f"the {kind}{name} differs ({how}). Recompute it with {option}, or {_OTHER_FOLDER}."
    )


def check_same_layout(old: Definition, new: Definition) -> None:
    """Refuses a study whose cells cannot lie in one Dataset with the stored ones."""
    before, now = old.dimensions, new.dimensions
    found = [f"the dimension {name!r} is new" for name in now if name not in before]
    found += [f"the dimension {name!r} is missing" for name in before if name not in now]
    if found := found or list(_layout_changes(old, new)):
        raise InputError(
            f"it holds results of another definition: {'; '.join(found)}. "
            "Give another folder with --out."
        )


def _layout_changes(old: Definition, new: Definition) -> Iterator[str]:
    for key in ("seed", "train_fraction"):
        if getattr(old, key) != getattr(new, key):
            yield f"{key} was {getattr(old, key)} and is now {getattr(new, key)}"
    for name, dimension in new.grid.items():
        stored = old.grid[name]
        if bool(stored.datasets) != bool(dimension.datasets):
            yield f"{name!r} went to the data in one run, and not in the other"
        elif name == "n_test":  # built-in simulations used not to take it
            both = old.data.keys() & new.data.keys()
            if both & set(stored.datasets) != both & set(dimension.datasets):
                yield f"{name!r} went to other data sets"
        spelt = {label: repr(label) for label in stored.labels}
        for label in dimension.labels if "__" in name else ():
            if spelt.get(label, repr(label)) != repr(label):
                yield f"the {name} value {label!r} was written {spelt[label]}"


def check_unchanged(old: Definition, new: Definition, held: Holdings) -> None:
    """Refuses a change to anything of which the folder has finished cells."""
    for label, data in new.data.items():
        if label in held.data and (how := data_difference(old.data[label], data)):
            raise changed(new, "data", label, how)
    for label, method in new.methods.items():
        if (datasets := held.methods.get(label)) and (
            how := _method_difference(old.methods[label], method, datasets)
        ):
            raise changed(new, "method", label, how)
    for name, metric in new.metrics.items():
        if (datasets := held.metrics.get(name)) and (
            how := metric_difference(old.metrics[name], metric, datasets)
        ):
            raise changed(new, "metric", name, how)
    for name, dimension in new.grid.items():
        for label, value in dimension.objects.items():
            stored = old.grid[name].objects.get(label)
            if stored and (name, label) in held.places and (how := difference(stored, value)):
                raise InputError(
                    f"the {name} value {label!r} differs ({how}). Recompute the method or data "
                    f"that takes it with --redo, or {_OTHER_FOLDER}."
                )


def code_is_comparable(old: Entry, new: Entry) -> bool:
    """Compiled code differs between Python versions, and source code is not always to be had."""
    before, now = old.fingerprint, new.fingerprint
    return before.get(COMPILER) == now.get(COMPILER) or (SOURCE in before and SOURCE in now)


def difference(old: Entry, new: Entry) -> str:
    before, now = dict(old.fingerprint), dict(new.fingerprint)
    if unreadable := now.get(UNREADABLE) or before.get(UNREADABLE):
        return f"it holds a {unreadable}, whose state cannot be read, and so may have changed"
    if COMPILER in before and COMPILER in now:
        ignored = [SOURCE] if before[COMPILER] == now[COMPILER] else [COMPILED, COMPILER]
        for key in ignored + [SOURCE] * (not code_is_comparable(old, new)):
            before.pop(key, None), now.pop(key, None)
    edits = [before.pop(key, None) != now.pop(key, None) for key in (COMPILED, COMPILER, SOURCE)]
    return ", ".join(filter(None, ["its code changed" * any(edits), _describe(before, now)]))


def _describe(before: dict[str, Any], now: dict[str, Any]) -> str:
    return ", ".join(
        f"{key} was {before.get(key, 'unset')} and is now {now.get(key, 'unset')}"
        for key in before | now
        # As text, since 1 and 1.0 mean different things to many estimators.
        if repr(before.get(key, ...)) != repr(now.get(key, ...))
    )


def data_difference(old: DataEntry, new: DataEntry) -> str:
    resplit = any(new.splits.get(point, each) != each for point, each in old.splits.items())
    if old.cv != new.cv and (resplit or None in (old.cv, new.cv)):
        return f"cv was {old.cv or 'unset'} and is now {new.cv or 'unset'}"
    if how := difference(old, new) or _describe(
        {"stratify": old.stratify}, {"stratify": new.stratify}
    ):
        return how
    for what, before, now in (
        ("the first draw", old.draws, new.draws),
        ("the names or types of its columns", old.columns, new.columns),
        ("the first repetition's folds", old.splits, new.splits),
    ):
        for point in before:
            if before[point] not in (FAILED_DRAW, now.get(point, before[point])):
                return f"{what} changed at {point}" if point else f"{what} changed"
    return ""


def _method_difference(old: MethodEntry, new: MethodEntry, datasets: set[str]) -> str:
    # Under one request, only a release or a library changes the form. The recheck sees to that.
    for label in datasets & new.inputs.keys() if old.input != new.input else ():
        before, now = (
            old.inputs[label].form if label in old.inputs else "encoded",
            new.inputs[label].form,
        )
        if before != now:
            return f"its input was {before} and is now {now}"
    return difference(old, new)


def metric_difference(old: MetricEntry, new: MetricEntry, datasets: set[str]) -> str:
    if how := difference(old, new):
        return how
    for label in datasets & old.positive.keys() & new.positive.keys():
        if old.positive[label] != new.positive[label]:
            return (
                f"its positive class was {old.positive[label]!r} and is now {new.positive[label]!r}"
            )
    return ""


def merge(old: Definition, new: Definition, held: Holdings) -> Definition:
    """The union of two definitions that have passed the checks."""
    data, methods, metrics = dict(new.data), dict(new.methods), dict(new.metrics)
    for label in held.data & data.keys():
        before, now = old.data[label], data[label]
        data[label] = replace(
            now,
            draws=before.draws | now.draws,
            columns=before.columns | now.columns,
            splits=before.splits | now.splits,
            folds=[each for each in before.folds if each not in now.folds] + now.folds,
        )
    for label in held.methods.keys() & methods.keys():
        inputs = old.methods[label].inputs | methods[label].inputs
        methods[label] = replace(methods[label], inputs=inputs)
    for name in held.metrics.keys() & metrics.keys():
        metrics[name] = replace(
            metrics[name], positive=old.metrics[name].positive | metrics[name].positive
        )
    return replace(
        new,
        repetitions=max(old.repetitions, new.repetitions),
        grid={name: _joined(each, new.grid[name]) for name, each in old.grid.items()},
        data=old.data | data,
        methods=old.methods | methods,
        metrics=old.metrics | metrics,
    )


def _joined(old: DimensionEntry, new: DimensionEntry) -> DimensionEntry:
    labels = list(dict.fromkeys(old.labels + new.labels))
    if len(labels) > len(old.labels) and not any(isinstance(each, str) for each in labels):
        labels.sort()
    datasets = list(dict.fromkeys(old.datasets + new.datasets))
    return DimensionEntry(labels, datasets, old.objects | new.objects)
