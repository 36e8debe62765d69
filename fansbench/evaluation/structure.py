"""Looks inside estimators that hold others."""

from collections.abc import Callable, Iterator
from typing import Any

from sklearn.pipeline import Pipeline


def package_of(value: Any) -> str:
    return str(type(value).__module__).partition(".")[0]


def is_transparent(estimator: Any) -> bool:
    """Whether it is known to hand its input on to what it holds. A user's class may not."""
    return package_of(estimator) == "sklearn" or isinstance(estimator, Pipeline)


def members(estimator: Any) -> Iterator[Any]:
    """The estimators among its parameters, and among a search's candidates."""
    waiting = list(estimator.get_params(deep=False).values())
    while waiting:
        value = waiting.pop(0)
        if isinstance(value, list | tuple | dict):
            waiting += value.values() if isinstance(value, dict) else value
        elif hasattr(value, "get_params") and not isinstance(value, type):
            yield value


def components(estimator: Any, opens: Callable[[Any], bool] = lambda _: True) -> Iterator[Any]:
    """The estimator and all within it, as deep as `opens` allows."""
    yield estimator
    for member in members(estimator) if opens(estimator) else ():
        yield from components(member, opens)


def steps_of(pipeline: Pipeline) -> list[Any]:
    return [step for _, step in pipeline.steps if step is not None and not isinstance(step, str)]


def receivers(estimator: Any) -> Iterator[Any]:
    """The components that get the method's input with no transformer before them."""
    yield estimator
    if isinstance(estimator, Pipeline):
        inner = steps_of(estimator)[:1]
    else:
        last = getattr(estimator, "final_estimator", None)  # of a stack: it gets predictions
        inner = [each for each in members(estimator) if each is not last]
    for member in inner if is_transparent(estimator) else ():
        yield from receivers(member)


def final_step(fitted: Any) -> Any:
    """The estimator whose decisions a fitted Pipeline, search or stack hands on."""
    if isinstance(fitted, Pipeline):
        return final_step(fitted[-1])
    for name in ("best_estimator_", "final_estimator_", "estimator_"):
        if hasattr(inner := getattr(fitted, name, None), "decision_function"):
            return final_step(inner)
    return fitted


def chosen_parameters(fitted: Any) -> dict[str, Any]:
    """What a fitted search chose, also as a step of a Pipeline."""
    if isinstance(fitted, Pipeline):
        inner = ((name, chosen_parameters(step)) for name, step in fitted.steps)
        return {f"{name}__{key}": value for name, each in inner for key, value in each.items()}
    chosen = getattr(fitted, "best_params_", None)
    return chosen if isinstance(chosen, dict) else {}


def column_choices(estimator: Any) -> list[Any]:
    """The names, positions or selectors by which its ColumnTransformers pick columns."""
    pickers = (getattr(each, "transformers", ()) for each in components(estimator))
    return [entry[2] for entries in pickers for entry in entries]
