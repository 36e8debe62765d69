"""Takes Python objects apart, leaving out what they only cache and what Python generates."""

import contextlib
import dataclasses
import functools
import inspect
import random
import re
from types import BuiltinFunctionType, FunctionType, MethodType
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats.distributions import rv_frozen
from sklearn.pipeline import Pipeline

from ..study.imports import is_users_module

_KEPT_BY_CLONE = ("_sklearn_output_config", "_metadata_request")
_GENERATED_NAME = re.compile(r"__|_abc_|_\w+_$|set_\w+_request$")
_GLOBAL_GENERATORS = [getattr(draw, "__self__", draw) for draw in (np.random.rand, random.random)]


def stable_parts(value: Any) -> Any:
    """Take apart an object whose pickle holds caches or varies by version, or return None."""
    match value:
        case np.ndarray() | np.generic():
            return _array_parts(value)
        case pd.DataFrame():
            return [value.columns, *(column for _, column in value.items())]
        case pd.Series():
            categories = getattr(value.dtype, "categories", None)
            return [value.name, value.index, categories, value.to_numpy()]
        case pd.Index():
            return [value.name, getattr(value.dtype, "categories", None), value.to_numpy()]
        case functools.partial():
            return [value.func, value.args, value.keywords]
        case property():
            return [value.fget]
        case functools.cached_property():
            return [value.func]
        case MethodType() | BuiltinFunctionType():
            return [getattr(value, "__func__", value.__name__), value.__self__]
        case np.vectorize():
            return [value.pyfunc, value.otypes, value.excluded, value.signature]
        case rv_frozen():
            listed = [getattr(value.dist, name, None) for name in ("xk", "pk")]
            return [type(value.dist), value.args, value.kwds, *listed]
    if any(value is generator for generator in _GLOBAL_GENERATORS):
        return "a generator that each cell seeds"
    return None


def _array_parts(array: Any) -> list[Any]:
    if array.dtype.fields:  # the padding between the fields is random
        return [array.getfield(*field[:2]) for field in array.dtype.fields.values()]
    holds_objects = array.dtype.kind in "OT"
    content = array.tolist() if holds_objects else array.tobytes()
    return [array.shape, array.dtype.str, content]


def estimator_state(estimator: Any) -> dict[str, Any]:
    """Give what a fitted estimator has learnt, or else the attributes that a clone keeps."""
    state = getattr(estimator, "__dict__", {})
    if not _is_fitted(estimator, state) or isinstance(estimator, Pipeline):
        return {name: state[name] for name in _KEPT_BY_CLONE if name in state}
    skipped = {*estimator.get_params(deep=False), "_sklearn_version"}
    return {name: value for name, value in estimator.__getstate__().items() if name not in skipped}


def _is_fitted(estimator: Any, state: dict[str, Any]) -> bool:
    if callable(getattr(estimator, "is_fitted", None)):  # CatBoost
        return bool(estimator.is_fitted())
    if state.get("_Booster") is not None:  # XGBoost
        return True
    return any(name.endswith("_") and not name.startswith("__") for name in state)


def class_members(cls: type) -> dict[str, Any]:
    """Give what the author of a class wrote, without what Python and scikit-learn add to it."""
    members = {name: value for name, value in vars(cls).items() if not _is_generated(name, value)}
    if dataclasses.is_dataclass(cls):
        for field in dataclasses.fields(cls):
            defaults = (field.default, field.default_factory)
            members[field.name] = [value for value in defaults if value is not dataclasses.MISSING]
    return members | {"__bases__": cls.__bases__}


def _is_generated(name: str, member: Any) -> bool:
    if not isinstance(member, FunctionType):
        return bool(_GENERATED_NAME.match(name))
    if not is_users_module(member.__module__):
        return name.startswith("_")
    code = getattr(inspect.unwrap(member), "__code__", member.__code__)
    return "__create_fn__" in code.co_qualname or name.startswith("__annotate")


def closure_variables(function: FunctionType) -> dict[str, Any]:
    variables = {}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with contextlib.suppress(ValueError):  # it is not set yet
            variables[name] = cell.cell_contents
    return variables


def default_arguments(function: FunctionType) -> dict[str, Any]:
    """Give a function's own defaults. `inspect.signature` would give those of one that it wraps."""
    code = function.__code__
    names = code.co_varnames[: code.co_argcount]
    positional = zip(reversed(names), reversed(function.__defaults__ or ()), strict=False)
    return dict(positional) | (function.__kwdefaults__ or {})
