"""Finds the stored cells that this release would compute differently, and asks for a `--redo`.

These are the kinds that one recomputed cell could miss by chance. The recheck finds the others.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np

from ..data.table import Table
from ..errors import InputError
from ..methods.boosters import XGBOOST, library_of
from ..methods.groups import takes_groups
from ..methods.seeding import unseeded_splitters
from ..methods.structure import components, parameters_of
from ..metrics.selection import is_mask, selection
from ..store.definition import Definition
from ..store.holdings import Holdings
from ..store.merging import changed, redo_option
from ..store.record import Record
from ..study.design import Design

# Format 2 marks a cell that was not fitted to its own training rows only by these warnings.
_NOT_FITTED = ("They were left out, and get", "The training rows are all of one class")


def check_methods(
    design: Design, stored: Definition, held: Holdings, records: Iterable[Record]
) -> None:
    """Refuse to add to the methods whose stored cells are known to be outdated."""
    earlier = {
        (label, dataset)
        for label in design.methods.keys() & held.methods.keys()
        for dataset in design.sources.keys() & held.methods[label]
        if stored.methods[label].predates_inputs(dataset)
    }
    if not earlier:
        return
    reasons = {}
    for dataset in design.sources:
        table = next(design.data_points(dataset)).checked_draw(design.seed).table
        if any(dataset == held_data for _, held_data in earlier):
            _check_truth(design, stored, held, dataset, table)
        for setting in design.first_settings[dataset]:
            if (setting.label, dataset) in earlier and (why := _reason(setting.template, table)):
                reasons[setting.label] = why
    for record in records:
        was_replaced = any(mark in text for text in record.warnings for mark in _NOT_FITTED)
        if was_replaced and (record.method, record.dataset) in earlier:
            reasons[record.method] = "some cells were not fitted to all their training rows"
    if reasons:
        listed = "; ".join(f"{label} ({why})" for label, why in reasons.items())
        options = " ".join(redo_option(stored, "method", label) for label in reasons)
        raise InputError(
            f"an earlier fansbench computed these methods in another way: {listed}. "
            f"Recompute them with {options}, or give another folder with --out."
        )


def _check_truth(
    design: Design, stored: Definition, held: Holdings, dataset: str, table: Table
) -> None:
    for name, metric in design.metrics.items():
        if metric.function is selection and dataset in held.metrics.get(name, ()):
            truth = np.asarray(table.truth)
            if truth.dtype != bool and is_mask(truth, table.feature_count):
                raise changed(stored, "metric", name, "its truth was read as positions")


def _reason(estimator: Any, table: Table) -> str:
    if table.groups is not None and takes_groups(estimator):
        return "it split groups within its training rows"
    if unseeded_splitters(estimator):
        return "its splitter had no seed of its own"
    parts = list(components(estimator))
    classes = np.unique(table.y).tolist()
    was_renumbered = XGBOOST in map(library_of, parts) and classes != list(range(len(classes)))
    scorers = [parameters_of(part).get("scoring") for part in parts]
    if was_renumbered and any(scorer not in (None, "accuracy") for scorer in scorers):
        return "its scorer saw the classes numbered from 0"
    return ""
