"""Makes the dimension of named scenarios, each of which is a grid with one value of each name."""

from collections.abc import Collection, Mapping
from typing import Any

from ...errors import InputError
from ...labels import SCENARIO
from ..data.sources import Source
from ..learners.learner import Learner
from .grid import Dimension, Grid, are_scenarios, check_grid_name, make_dimension


def make_grid(
    grid: Mapping[str, Any], sources: Mapping[str, Source], methods: Mapping[str, Learner]
) -> Grid:
    """Make the dimensions of a checked grid."""
    dimensions = {}
    for name, values in grid.items():
        if are_scenarios(name, values):
            _check_scenarios(values, grid.keys(), sources)
            scenarios = {label: make_scenario(values[label], sources, methods) for label in values}
            dimensions[name] = dimension_of(scenarios)
        else:
            dimensions[name] = make_dimension(name, values, sources, methods)
    return dimensions


def _check_scenarios(
    scenarios: Mapping[Any, Any], grid_names: Collection[str], sources: Mapping[str, Source]
) -> None:
    """Refuse scenarios that are malformed, or whose names clash with the rest of the study."""
    for source in sources.values():
        if SCENARIO in source.parameters:
            raise InputError(
                f"The data function {source.name} has a parameter {SCENARIO!r}, which clashes with "
                "the grid's scenarios. Rename it, or give its values in a list."
            )
    for label, values in scenarios.items():
        if not isinstance(label, str) or not label:
            raise InputError(f"A scenario's name must be text, not {label!r}.")
        if not isinstance(values, Mapping):
            raise InputError(
                f"The scenario {label!r} must give each name a value, as in {{'n': 50}}, "
                f"not {values!r}."
            )
        for name in values:
            check_grid_name(name)
            if name in grid_names:
                raise InputError(
                    f"The scenario {label!r} sets {name!r}, which is also a dimension of the grid. "
                    "Give it in one of the two places."
                )


def make_scenario(
    values: Mapping[str, Any], sources: Mapping[str, Source], methods: Mapping[str, Learner]
) -> Grid:
    return {name: make_dimension(name, [value], sources, methods) for name, value in values.items()}


def dimension_of(scenarios: dict[str, Grid]) -> Dimension:
    """Make scenarios a dimension, which reaches the data sets that any of them does."""
    parts = [part for scenario in scenarios.values() for part in scenario.values()]
    datasets = dict.fromkeys(dataset for part in parts for dataset in part.datasets)
    return Dimension(list(scenarios), list(scenarios), list(datasets), {}, scenarios)
