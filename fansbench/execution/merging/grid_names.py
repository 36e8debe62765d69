"""Gives a study the grid names that only another has, where they reach nothing of its own.

A study cannot name `budget` or `knn__n_neighbors` without a method that takes it, so a rival's
study lacks them. In a single run, the rival's results would be the same at each of their values.
"""

from dataclasses import replace

from ...classifiers.estimators import BUILT_IN_TYPES
from ...labels import SCENARIO, plain_spelling
from ...store.definition import DataEntry, Definition, DimensionEntry, MethodEntry
from ...study.learners.learner import Learner
from ...study.learners.tuning import BUDGET


def with_grid_names_of(other: Definition, study: Definition) -> Definition:
    """Add the other's dimensions, and the names that its scenarios set, unless they could reach."""
    grid = _with_names(other.grid, study.grid, study)
    scenarios = dict(study.scenarios)
    for label in scenarios.keys() & other.scenarios.keys():
        own = scenarios[label]
        names = _with_names(other.scenarios[label].grid, own.grid, study)
        scenarios[label] = replace(own, grid=names)
    if scenarios:
        grid[SCENARIO] = replace(grid[SCENARIO], scenarios=scenarios)
    return replace(study, grid=grid)


def _with_names(
    offered: dict[str, DimensionEntry], own: dict[str, DimensionEntry], study: Definition
) -> dict[str, DimensionEntry]:
    added = {
        name: dimension
        for name, dimension in offered.items()
        if name not in own and not _could_reach(name, dimension, study)
    }
    return own | added


def _could_reach(name: str, dimension: DimensionEntry, study: Definition) -> bool:
    if dimension.scenarios or dimension.for_metrics or name == "train_fraction":
        return True
    if dimension.datasets:
        is_known_to = not study.data.keys().isdisjoint(dimension.datasets)
        return is_known_to or any(_data_could_take(name, entry) for entry in study.data.values())
    return any(_method_could_take(name, label, entry) for label, entry in study.methods.items())


def _data_could_take(name: str, data: DataEntry) -> bool:
    if data.fixed:
        return False
    if data.draws:  # their keys, such as "n=60, shift=1", have every parameter
        return any(f", {name}=" in f", {point}" for point in data.draws)
    return name in data.defaults or not data.defaults  # earlier formats do not list a simulation's


def _method_could_take(name: str, label: str, method: MethodEntry) -> bool:
    if "__" in name:
        prefix = name.partition("__")[0]
        return plain_spelling(prefix) == plain_spelling(label.partition("__")[0])
    if name == BUDGET:
        return method.tuned_for is not None or _is_named_search(method)
    for built_in in BUILT_IN_TYPES:  # other bare names go only to these
        if built_in.__name__ == method.fingerprint.parameters.get("class"):
            return Learner(built_in()).bare_parameter(name) is not None
    return False


def _is_named_search(method: MethodEntry) -> bool:
    """Recognise a `-tuned` method that was given a scoring, and so has no `tuned_for`."""
    estimator = str((method.written or {}).get("estimator"))
    return estimator.strip().lower().endswith(("-tuned", "_tuned"))
