"""The grid's values, and who takes each of its names."""

from collections.abc import Iterable, Mapping, Sized
from typing import Any, NamedTuple

from ..classifiers.estimators import FANSClassifier
from ..errors import InputError, unknown
from ..labels import RESERVED, Label, find_method, is_storable_name, to_label
from .methods import BUILT_IN_PARAMETERS, Learner
from .sources import Source

MAX_CELLS = 2_000_000


class Dimension(NamedTuple):
    values: list[Any]
    labels: list[Label]
    datasets: list[str]  # the data sets that take it
    methods: dict[str, str]  # the methods that take it, and their own name for it


def listed(name: Any, values: Any) -> Any:
    """The values as something with a length, which may be too long to go through."""
    if not isinstance(name, str) or not is_storable_name(name):
        raise InputError(f"A grid name must be plain text without a slash, not {name!r}.")
    if name in RESERVED:
        raise InputError(
            f"{name!r} cannot be a grid name, as the results or xarray's .sel() use that word."
        )
    if isinstance(values, str | Mapping) or not isinstance(values, Iterable):
        return [values]
    if isinstance(values, set | frozenset):
        return sorted(values, key=str)
    return values if isinstance(values, Sized) else list(values)


def make_dimension(
    name: str, given: Any, sources: Mapping[str, Source], methods: Mapping[str, Learner]
) -> Dimension:
    values = [each.item() if hasattr(each, "item") and not each.shape else each for each in given]
    labels = [to_label(value) for value in values]
    if not values:
        raise InputError(f"The grid has no values for {name!r}.")
    if min(len(set(labels)), len(set(map(str, labels)))) < len(labels):
        raise InputError(f"The grid's values for {name!r} are not all different: {labels[:20]}.")
    if name == "train_fraction":
        return Dimension(values, labels, list(sources), {})
    for_methods = "__" in name or name in BUILT_IN_PARAMETERS
    datasets = [
        label
        for label, source in sources.items()
        if name in source.parameters or (source.takes_any and not for_methods)
    ]
    return Dimension(values, labels, datasets, {} if datasets else _takers(name, methods))


def _takers(name: str, methods: Mapping[str, Learner]) -> dict[str, str]:
    if "__" not in name:
        own = {
            label: each.parameter(name) for label, each in methods.items() if each.is_paper_method
        }
        return {label: parameter for label, parameter in own.items() if parameter}
    prefixes = [label for label in methods if name.startswith(f"{label}__")]
    prefix = max(prefixes, key=len, default=name.partition("__")[0])
    try:
        label = find_method(prefix, methods)
    except InputError:
        return {}
    parameter = name[len(prefix) + 2 :]
    if (own_name := methods[label].parameter(parameter)) is None:
        raise methods[label].unknown_parameter(label, parameter)
    return {label: own_name}


def passed_by(name: str, methods: Mapping[str, Learner]) -> list[str]:
    """A message for each method that holds a FANS which this bare name does not reach."""
    messages, own = [], "n_splits" if name == "L" else name
    for label, method in methods.items():
        for path, inner in {"": method.estimator, **method.estimator.get_params()}.items():
            if (
                isinstance(inner, FANSClassifier)
                and own in inner.get_params()
                and not method.is_paper_method
            ):
                reaching = "__".join(filter(None, [label, path, own]))
                messages.append(
                    f"{name!r} goes only to the built-in methods, and not to the FANS within "
                    f"{label!r}. To vary that, give the grid {reaching!r}."
                )
    return messages


def nobody_takes(
    name: str, sources: Mapping[str, Source], methods: Mapping[str, Learner]
) -> InputError:
    valid = [each for source in sources.values() for each in source.parameters]
    valid += [each for each in BUILT_IN_PARAMETERS if _takers(each, methods)]
    valid += ["train_fraction"]
    for label, method in methods.items():
        if not method.is_paper_method:
            valid += [f"{label}__{each}" for each in method.estimator.get_params()]
    return unknown("grid name (no data or method takes it)", name, valid)
