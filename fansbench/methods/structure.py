"""Looks inside estimators that hold others."""

from collections.abc import Iterator
from typing import Any

from sklearn.frozen import FrozenEstimator

_KNOWN_PACKAGES = ("sklearn", "imblearn", "fansbench", "xgboost", "lightgbm", "catboost")


def package_of(value: Any) -> str:
    return str(type(value).__module__).partition(".")[0]


def is_estimator(value: Any) -> bool:
    return hasattr(value, "get_params") and not isinstance(value, type)


def is_foreign(estimator: Any) -> bool:
    """Say whether it is code of which we know nothing, such as a user's own."""
    return package_of(estimator) not in _KNOWN_PACKAGES


def has_own_code(estimator: Any) -> bool:
    """Say whether a component is foreign, or calls a function that it was given."""
    parts = list(components(estimator))
    functions = [parameters_of(part).get("func") for part in parts]
    functions += [choice for choice in column_choices(estimator) if is_foreign(choice)]
    return any(map(is_foreign, parts)) or any(map(callable, functions))


def parameters_of(estimator: Any) -> dict[str, Any]:
    """Give its own parameters. A frozen model has none that we may look into or set."""
    if isinstance(estimator, FrozenEstimator):
        return {}
    return dict(estimator.get_params(deep=False))


def parameter_values(estimator: Any) -> Iterator[Any]:
    """Yield the values of its parameters, and those in their lists, as a search's candidates."""
    waiting = list(parameters_of(estimator).values())
    while waiting:
        value = waiting.pop(0)
        if isinstance(value, dict):
            waiting += value.values()
        elif isinstance(value, list | tuple):
            waiting += value
        else:
            yield value


def members(estimator: Any) -> Iterator[Any]:
    """Yield the estimators among its parameters."""
    return filter(is_estimator, parameter_values(estimator))


def components(estimator: Any) -> Iterator[Any]:
    """Yield the estimator and all those within it."""
    yield estimator
    for member in members(estimator):
        yield from components(member)


def column_choices(estimator: Any) -> list[Any]:
    """List the names, positions or selectors by which its ColumnTransformers pick columns."""
    choices = []
    for part in components(estimator):
        choices += [entry[2] for entry in parameters_of(part).get("transformers", ())]
    return choices
