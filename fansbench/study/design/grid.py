"""The grid's values, and which data sets or methods take each of its names."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sized
from itertools import product
from typing import Any, NamedTuple

from ...classifiers.estimators import AODEFANSClassifier, FANSClassifier
from ...errors import InputError, unknown
from ...labels import RESERVED, SCENARIO, Label, find_method, is_storable_name, to_label
from ..data.sources import Source
from ..learners.learner import Learner
from ..learners.tuning import BUDGET

# The bare grid names that the paper's methods take.
BUILT_IN_PARAMETERS = ("L", *AODEFANSClassifier().get_params())


class Dimension(NamedTuple):
    values: list[Any]
    labels: list[Label]  # the values as the results show them
    datasets: list[str]  # the data sets that take it
    methods: dict[str, str]  # the methods that take it, and their own name for it
    scenarios: Mapping[str, "Grid"] = {}  # by label, if its values are named scenarios


Grid = dict[str, Dimension]
# Along each dimension, what each label sets: a grid with one value of each name.
Choices = dict[str, dict[Label, Grid]]


class GridPoint(NamedTuple):
    """A point of the grid, as one data set or one method sees it."""

    at: dict[str, Label]  # only the labels that set something for it
    taken: Grid  # what they set for it
    covered: Choices  # all the labels that it stands for


def choices_of(grid: Grid) -> Choices:
    choices: Choices = {}
    for name, dimension in grid.items():
        choices[name] = {}
        for label, value in zip(dimension.labels, dimension.values, strict=True):
            one_value = dimension._replace(values=[value], labels=[label])
            choices[name][label] = dimension.scenarios.get(str(label), {name: one_value})
    return choices


def grid_points(choices: Choices, takes: Callable[[Dimension], bool]) -> Iterator[GridPoint]:
    """Yield each combination of the dimensions that a data set or a method can tell apart."""
    axes = [_points_along(name, by_label, takes) for name, by_label in choices.items()]
    for parts in product(*axes):
        point = GridPoint({}, {}, {})
        for part in parts:
            point.at.update(part.at)
            point.taken.update(part.taken)
            point.covered.update(part.covered)
        yield point


def _points_along(
    name: str, by_label: dict[Label, Grid], takes: Callable[[Dimension], bool]
) -> list[GridPoint]:
    """Give a point for each label that sets something, and one for all the others together."""
    points = []
    others: dict[Label, Grid] = {}
    for label, grid in by_label.items():
        taken = {key: dimension for key, dimension in grid.items() if takes(dimension)}
        if taken:
            points.append(GridPoint({name: label}, taken, {name: {label: grid}}))
            continue
        if not others:
            points.append(GridPoint({}, {}, {name: others}))
        others[label] = grid
    return points


def named_dimensions(grid: Grid) -> Iterator[tuple[str, Dimension]]:
    """Yield each grid name with its values. A name of scenarios comes once for each of them."""
    for name, dimension in grid.items():
        if not dimension.scenarios:
            yield name, dimension
        for scenario in dimension.scenarios.values():
            yield from scenario.items()


def check_grid_name(name: Any) -> None:
    if not isinstance(name, str) or not is_storable_name(name):
        raise InputError(f"A grid name must be plain text without a slash, not {name!r}.")
    if name in RESERVED:
        raise InputError(
            f"{name!r} cannot be a grid name, as the results or xarray's .sel() use that word. "
            f"Rename it; results that were stored with it call it 'own_{name}'."
        )


def are_scenarios(name: str, values: Any) -> bool:
    """Tell scenarios from the values of an ordinary grid name, which may be "scenario" too."""
    if name != SCENARIO or not isinstance(values, Mapping):
        return False
    return any(isinstance(value, Mapping) for value in values.values())


def checked_grid(grid: Any) -> dict[str, Any]:
    """Check the names, and give each a collection of values."""
    if grid is None:
        return {}
    if not isinstance(grid, Mapping):
        raise InputError("grid must give each name its values, as in {'L': [3, 5]}.")
    checked = {}
    for name, values in grid.items():
        check_grid_name(name)
        checked[name] = values if are_scenarios(name, values) else _as_collection(values)
    return checked


def _as_collection(values: Any) -> Any:
    if isinstance(values, str | Mapping) or not isinstance(values, Iterable):
        return [values]
    if isinstance(values, set | frozenset):
        return sorted(values, key=str)
    if isinstance(values, Sized):  # not copied, since a range may be too long to go through
        return values
    return list(values)


def make_dimension(
    name: str, values: Any, sources: Mapping[str, Source], methods: Mapping[str, Learner]
) -> Dimension:
    """Hand a grid name to the data sets that take it, or else to the methods that do."""
    values = [_unwrap_numpy_scalar(value) for value in values]
    labels = [to_label(value) for value in values]
    if not values:
        raise InputError(f"The grid has no values for {name!r}.")
    if len(set(labels)) < len(labels) or len(set(map(str, labels))) < len(labels):
        raise InputError(f"The grid's values for {name!r} are not all different: {labels[:20]}.")
    if name == "train_fraction":
        return Dimension(values, labels, list(sources), {})
    is_for_methods = "__" in name or name in BUILT_IN_PARAMETERS
    is_for_methods |= bool(_methods_taking(name, methods))
    datasets = [
        label
        for label, source in sources.items()
        if name in source.parameters or (source.takes_any and not is_for_methods)
    ]
    if datasets:
        return Dimension(values, labels, datasets, {})
    if "__" in name:
        return Dimension(values, labels, [], _method_named_in(name, methods))
    return Dimension(values, labels, [], _methods_taking(name, methods))


def _unwrap_numpy_scalar(value: Any) -> Any:
    return value.item() if hasattr(value, "item") and not value.shape else value


def _methods_taking(name: str, methods: Mapping[str, Learner]) -> dict[str, str]:
    parameters = {}
    for label, learner in methods.items():
        parameter = learner.bare_parameter(name)
        if parameter:
            parameters[label] = parameter
    return parameters


def _method_named_in(name: str, methods: Mapping[str, Learner]) -> dict[str, str]:
    """Split "label__parameter" into {label: parameter}, or give nothing for an unknown label."""
    # A label may itself have two underscores in it, so the longest one that fits wins.
    prefixes = [label for label in methods if name.startswith(f"{label}__")]
    prefix = max(prefixes, key=len, default=name.partition("__")[0])
    try:
        label = find_method(prefix, methods)
    except InputError:
        return {}
    short_name = name.removeprefix(f"{prefix}__")
    parameter = methods[label].parameter(short_name)
    if parameter is None:
        raise methods[label].unknown_parameter(label, short_name)
    return {label: parameter}


def describe_missed_fans(name: str, methods: Mapping[str, Learner]) -> list[str]:
    """Write a message for each FANS within a method that this bare name does not reach."""
    parameter = "n_splits" if name == "L" else name
    messages = []
    for label, learner in methods.items():
        if learner.is_paper_method:
            continue
        parts = {"": learner.estimator, **learner.estimator.get_params()}
        for path, part in parts.items():
            if isinstance(part, FANSClassifier) and parameter in part.get_params():
                full_name = "__".join(filter(None, [label, path, parameter]))
                messages.append(
                    f"{name!r} goes only to the built-in methods, and not to the FANS within "
                    f"{label!r}. To vary that, give the grid {full_name!r}."
                )
    return messages


def unknown_grid_name(
    name: str, sources: Mapping[str, Source], methods: Mapping[str, Learner]
) -> InputError:
    if name == SCENARIO:
        return InputError(
            "Each scenario needs a name and its values, as in {'scenario': {'small': {'n': 50}}}."
        )
    if name == BUDGET:
        return InputError(
            "budget reaches no method. It is the number of candidates of the -tuned methods, such "
            "as svm-tuned, and the study has none. A search of your own keeps its own size."
        )
    valid = [parameter for source in sources.values() for parameter in source.parameters]
    valid += [bare for bare in (*BUILT_IN_PARAMETERS, BUDGET) if _methods_taking(bare, methods)]
    valid.append("train_fraction")
    for label, learner in methods.items():
        if not learner.is_paper_method:
            valid += [f"{label}__{parameter}" for parameter in learner.estimator.get_params()]
    return unknown("grid name (no data or method takes it)", name, valid)
