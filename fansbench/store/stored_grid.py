"""Reads from a stored study the grid values that a metric can be given."""

from typing import Any

from ..labels import Label
from ..metrics.names import NOT_KEPT, GridValues
from .definition import Definition, DimensionEntry


def stored_grid_values(study: Definition) -> GridValues:
    by_label: dict[str, dict[Label, dict[str, Any]]] = {}
    shared = set()
    for name, dimension in study.grid.items():
        by_label[name] = {}
        for label in dimension.labels:
            values = _defaults(dimension)
            parts = {name: (dimension, label)}
            if scenario := dimension.scenarios.get(str(label)):
                parts = {key: (part, part.labels[0]) for key, part in scenario.grid.items()}
            for key, (part, part_label) in parts.items():
                values[key] = _value(part, part_label)
                if not part.for_metrics:
                    shared.add(key)
            by_label[name][label] = values
    return GridValues(by_label, shared)


def _defaults(dimension: DimensionEntry) -> dict[str, Any]:
    """Give the values of what a scenario leaves out. Text may be the label of any object."""
    return {
        name: NOT_KEPT if isinstance(default, str) else default
        for name, default in dimension.defaults.items()
        if default is not None
    }


def _value(dimension: DimensionEntry, label: Label) -> Any:
    if entry := dimension.objects.get(str(label)):
        return entry.written["value"] if entry.written else NOT_KEPT
    return float(label) if label in ("inf", "-inf") else label
