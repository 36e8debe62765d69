"""Hands a design's grid values to the metrics that name them."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from itertools import product
from typing import TYPE_CHECKING, Any

from ...errors import InputError
from ...labels import Label, list_some, to_label
from ...metrics.grid_values import with_grid
from ...metrics.metric import COEFFICIENTS
from ...metrics.names import COEFFICIENT, COVERED, SIGNED_ERROR, GridValues
from ..learners.tuning import TuningScorer
from .grid import Dimension, choices_of, named_dimensions
from .settings import Setting

if TYPE_CHECKING:
    from .design import Design


def with_grid_values(design: "Design") -> "Design":
    """Make a copy whose metrics have their grid values, and refuse those that cannot work."""
    grid = _grid_values(design)
    metrics = {name: with_grid(name, metric, grid) for name, metric in design.metrics.items()}
    primary = design.chosen_primary
    if primary and primary.name in metrics:
        primary = primary._replace(metric=metrics[primary.name])
        if design.tuned and primary.metric.needs:
            raise InputError(
                f"{list_some(design.tuned)} cannot tune for the primary metric {primary.name}, as "
                'a method must not see the true values. Name another, as in primary="log_loss".'
            )
    if any(metric.needs == COEFFICIENTS for metric in metrics.values()):
        for name in {COEFFICIENT, COVERED, SIGNED_ERROR} & {*design.grid_names, *metrics}:
            raise InputError(f"The results of coefficient_error use the name {name!r}. Rename it.")
    return replace(design, metrics=metrics, chosen_primary=primary)


def _grid_values(design: "Design") -> GridValues:
    by_label = {}
    for dimension, choices in choices_of(design.grid).items():
        defaults = scenario_defaults(design, design.grid[dimension])
        known = {name: default for name, default in defaults.items() if default is not None}
        by_label[dimension] = {
            label: known | {name: part.values[0] for name, part in grid.items()}
            for label, grid in choices.items()
        }
    shared = {name for name, part in named_dimensions(design.grid) if part.datasets or part.methods}
    return GridValues(by_label, shared)


def scenario_defaults(design: "Design", dimension: Dimension) -> dict[str, Any]:
    """Give the default of each name that scenarios set, or None unless all that take it agree."""
    return {
        name: _default_of(design, name, part)
        for scenario in dimension.scenarios.values()
        for name, part in scenario.items()
    }


def _default_of(design: "Design", name: str, dimension: Dimension) -> Any:
    if name == "train_fraction":
        return design.train_fraction
    defaults = [design.sources[dataset].defaults.get(name) for dataset in dimension.datasets]
    for label, parameter in dimension.methods.items():
        defaults.append(design.methods[label].estimator.get_params().get(parameter))
    return defaults[0] if len(set(map(to_label, defaults))) == 1 else None


def points_of(setting: Setting, dimensions: Collection[str]) -> Iterator[dict[str, Label]]:
    """Yield the labels that a setting's results stand for, along some dimensions."""
    for labels in product(*(setting.covered[dimension] for dimension in dimensions)):
        yield dict(zip(dimensions, labels, strict=True))


def split_by_scoring(setting: Setting) -> Iterator[Setting]:
    """Yield a setting for each grid value of the metric that it tunes for, as its fits differ."""
    scorer = setting.parameters.get("scoring")
    if not isinstance(scorer, TuningScorer):
        yield setting
        return
    for at in points_of(setting, scorer.metric.grid):
        covered = {name: {label: setting.covered[name][label]} for name, label in at.items()}
        scoring = replace(scorer, metric=scorer.metric.at(at))
        yield replace(
            setting,
            at=setting.at | at,
            parameters=setting.parameters | {"scoring": scoring},
            covered=setting.covered | covered,
        )
