"""Finds unchecked results that are known to differ from what this release computes.

These are the kinds that one recomputed cell could miss by chance. The recheck finds the others.
"""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..classifiers.ensemble import meets_codes
from ..data.encoding import encode
from ..data.table import Table
from ..methods.boosters import XGBOOST, library_of
from ..methods.preparation.groups import takes_groups
from ..methods.preparation.seeding import unseeded_splitters
from ..methods.structure import components, parameters_of
from ..metrics.metric import LABELS, Metric
from ..metrics.selection import is_mask, selection
from ..store.definition import METHODS, METRICS, Definition, Fault
from ..store.record import Record
from ..study.design.design import Design
from .compare import FinishedCells, describe_change, redo_option


def outdated_results(
    design: Design, stored: Definition, finished: FinishedCells, records: Iterable[Record]
) -> Iterator[str]:
    """Describe what must be redone, and why."""
    yield from _outdated_metrics(design, stored, finished)
    yield from _mishandled_codes(design, stored, records)
    yield from _outdated_methods(design, stored, finished)


def _first_table(design: Design, dataset: str) -> Table:
    return next(design.data_points(dataset)).checked_draw(design.seed).table


def _outdated_metrics(design: Design, stored: Definition, finished: FinishedCells) -> Iterator[str]:
    for name in filter(finished.metrics.get, design.metrics):
        metric = design.metrics[name]
        entry = stored.metrics[name]
        for dataset in finished.metrics[name] & entry.unchecked.keys() & design.sources.keys():
            how = ""
            if metric.function is selection and _has_numeric_mask(_first_table(design, dataset)):
                how = Fault.MASK_AS_POSITIONS.text
            elif metric.has_positive_class and dataset not in entry.positive:
                how = _other_class(
                    metric, design.two_classes(dataset), design.positive.get(dataset)
                )
            if how:
                yield describe_change(stored, METRICS, name, how)


def _has_numeric_mask(table: Table) -> bool:
    truth = np.asarray(table.truth)
    return truth.dtype != bool and is_mask(truth, table.feature_count)


def _other_class(metric: Metric, classes: NDArray[Any] | None, positive: Any) -> str:
    """Say how a metric whose class was not stored was about another one than now, if it was."""
    if classes is None:
        return ""
    second = classes.tolist()[1]
    was_positive = second
    if metric.responses != (LABELS,):
        # It got the second class's probability, but scikit-learn kept its own pos_label.
        is_precision = getattr(metric.function, "__name__", "") == "average_precision_score"
        meant = metric.keywords.get("pos_label", 1 if is_precision else second)
        if meant not in (second, None):
            return f"it wrongly scored class {meant!r} by the probability of {second!r}"
    elif metric.keywords.get("pos_label") is not None:
        return ""
    elif metric.takes_pos_label and 1 in classes.tolist():
        was_positive = 1
    now = metric.positive_class(classes, positive)
    if was_positive == now:
        return ""
    return f"its positive class was {was_positive!r} and is now {now!r}"


def _mishandled_codes(
    design: Design, stored: Definition, records: Iterable[Record]
) -> Iterator[str]:
    """Look for codes in the training rows of each cell that may have mishandled them."""
    suspects = {
        (label, dataset)
        for label, entry in stored.methods.items()
        for dataset, faults in entry.unchecked.items()
        if Fault.FAR_OFF_CODES in faults
    }
    if not suspects:
        return
    checked = set()
    for record in records:
        if record.error or record.added or (record.method, record.dataset) not in suspects:
            continue
        setting = design.setting_at(record.at)
        repetition = record.at["repetition"]
        if setting is None or (setting.data, repetition) in checked:
            continue
        checked.add((setting.data, repetition))
        draw = setting.data.checked_draw(design.seed, repetition)
        train = draw.split.train
        X = encode(draw.table, train)[0][train]
        _, y = np.unique(draw.table.y[train], return_inverse=True)
        if meets_codes(X, y):
            data = record.dataset or "the data"
            how = f"{data} has far-off codes such as -9999, which FANS used to mishandle"
            yield describe_change(stored, METHODS, record.method, how)
            return


def _outdated_methods(design: Design, stored: Definition, finished: FinishedCells) -> Iterator[str]:
    reasons = {}
    for dataset in design.sources:
        settings = [
            setting
            for setting in design.first_settings[dataset]
            if dataset in finished.methods.get(setting.label, ())
            and dataset in stored.methods[setting.label].unchecked
        ]
        if not settings:
            continue
        table = _first_table(design, dataset)
        for setting in settings:
            faults = stored.methods[setting.label].unchecked[dataset]
            if reason := _why_outdated(setting.template, table, faults):
                reasons[setting.label] = reason
    if reasons:
        listed = "; ".join(f"{label} ({reason})" for label, reason in reasons.items())
        options = " ".join(redo_option(stored, METHODS, label) for label in reasons)
        yield (
            f"an earlier fansbench computed these methods in another way: {listed}. "
            f"Recompute them with {options}, or give another folder with --out."
        )


def _why_outdated(estimator: Any, table: Table, faults: list[Fault]) -> str:
    if Fault.REFITTED in faults:
        return Fault.REFITTED.text
    if table.groups is not None and takes_groups(estimator):
        return Fault.SPLIT_GROUPS.text
    if unseeded_splitters(estimator):
        return "its splitter had no seed of its own"
    parts = list(components(estimator))
    classes = np.unique(table.y).tolist()
    was_renumbered = XGBOOST in map(library_of, parts) and classes != list(range(len(classes)))
    scorers = [parameters_of(part).get("scoring") for part in parts]
    if was_renumbered and any(scorer not in (None, "accuracy") for scorer in scorers):
        return Fault.RENUMBERED_CLASSES.text
    return ""
