"""Gives metrics the grid values that their functions name as parameters."""

import inspect
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from ..errors import InputError
from ..labels import list_some
from .metric import Metric
from .names import NOT_KEPT, GridValues


def with_grid(name: str, metric: Metric, grid: GridValues) -> Metric:
    """Give a metric the values that it names, and refuse it if some are missing or in doubt."""
    if metric.of_model:
        _check_is_of_model(name, metric, grid)
    taken = {}
    for dimension, by_label in grid.by_label.items():
        wanted = {
            label: {key: value for key, value in values.items() if key in metric.parameters}
            for label, values in by_label.items()
        }
        if any(wanted.values()):
            taken[dimension] = wanted
    metric = replace(metric, grid=taken)
    for parameter, has_default in metric.parameters.items():
        if has_default and parameter in grid.shared:
            raise InputError(
                f"The metric {name} has a default for {parameter!r}, which the grid also gives to "
                "the data or a method. To get the grid's value, remove the default. To keep its "
                "own, rename the parameter or set it with functools.partial."
            )
        _check_values(name, metric, parameter, has_default)
    return metric


def _check_is_of_model(name: str, metric: Metric, grid: GridValues) -> None:
    """Refuse f(actual, predicted, cost), which has the form of f(estimator, X, y)."""
    names = {key for by_label in grid.by_label.values() for at in by_label.values() for key in at}
    for third in list(inspect.signature(metric.function).parameters)[2:3]:
        if third != "y" and third in names:
            raise InputError(
                f"The metric {name} reads as f(estimator, X_test, y_test). For it to get the "
                f"predictions and the grid's {third!r}, call its first parameter y_true."
            )


def _check_values(name: str, metric: Metric, parameter: str, has_default: bool) -> None:
    if parameter not in metric.grid_names and not has_default:
        raise InputError(
            f"The metric {name} must be a function of two arguments, f(y_true, y_pred), or "
            f"f(estimator, X_test, y_test), and of grid values. The grid has no {parameter!r}."
        )
    for dimension, by_label in metric.grid.items():
        lacking = [label for label, values in by_label.items() if parameter not in values]
        if 0 < len(lacking) < len(by_label) and not has_default:
            raise InputError(
                f"The metric {name} needs {parameter!r}, which has no value at {dimension} "
                f"{list_some(lacking)}."
            )
        if any(values.get(parameter) is NOT_KEPT for values in by_label.values()):
            raise InputError(
                f"The metric {name} needs {parameter!r}, whose values are Python objects, which "
                "results do not keep. Add the metric to the study, and run that again."
            )


def placed(metrics: Mapping[str, Metric], at: Mapping[str, Any]) -> dict[str, Metric]:
    """Give each metric its grid values at a place."""
    return {name: metric.at(at) for name, metric in metrics.items()}


def by_dimensions(
    metrics: Mapping[str, Metric], known: Mapping[str, Any]
) -> dict[tuple[str, ...], dict[str, Metric]]:
    """Sort metrics by the dimensions along which they vary, other than the `known` ones."""
    groups: dict[tuple[str, ...], dict[str, Metric]] = {}
    for name, metric in metrics.items():
        dimensions = tuple(dimension for dimension in metric.grid if dimension not in known)
        groups.setdefault(dimensions, {})[name] = metric
    return groups
