"""The grid's values, and who takes each of its names."""

import re
from collections.abc import Iterable, Mapping, Sized
from typing import Any, NamedTuple

from ..errors import InputError, unknown
from ..labels import RESERVED, Label, find_method
from .identity.fingerprint import to_label
from .methods import BUILT_IN_PARAMETERS, Method
from .sources import Source

MAX_CELLS = 2_000_000


class Dimension(NamedTuple):
    values: list[Any]
    labels: list[Label]
    datasets: list[str]  # the data sets that take it
    methods: dict[str, str]  # the methods that take it, and their own name for it


def listed(name: Any, values: Any) -> Any:
    """The values as something with a length, which may be too long to go through."""
    if not isinstance(name, str) or not re.fullmatch(r"[^/\x00-\x1f]+", name):
        raise InputError(f"A grid name must be text without a slash, not {name!r}.")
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
    name: str, given: Any, sources: Mapping[str, Source], methods: Mapping[str, Method]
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


def _takers(name: str, methods: Mapping[str, Method]) -> dict[str, str]:
    if "__" not in name:
        own = {label: each.parameter(name) for label, each in methods.items() if each.built_in}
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


def nobody_takes(
    name: str, sources: Mapping[str, Source], methods: Mapping[str, Method]
) -> InputError:
    valid = [each for source in sources.values() for each in source.parameters]
    valid += [each for each in BUILT_IN_PARAMETERS if _takers(each, methods)]
    valid += ["train_fraction"]
    for label, method in methods.items():
        if not method.built_in:
            valid += [f"{label}__{each}" for each in method.estimator.get_params()]
    return unknown("grid name (no data or method takes it)", name, valid)
