"""Takes Python's objects apart, leaving out what they only cache or what Python generates."""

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
_GENERATED_DATA = re.compile(r"__|_abc_|_\w+_$|set_\w+_request$")


def essence(value: Any) -> Any:
    """Of the kinds of object whose pickles hold caches or differ between versions; else None."""
    if isinstance(value, np.ndarray | np.generic):
        if fields := value.dtype.fields:  # the padding between them is random
            return [value.getfield(*field[:2]) for field in fields.values()]
        content = value.tolist() if value.dtype.kind in "OT" else value.tobytes()
        return [value.shape, value.dtype.str, content]
    if isinstance(value, pd.DataFrame):
        return [value.columns, *(column for _, column in value.items())]
    if isinstance(value, pd.Series | pd.Index):
        labels = [value.index] if isinstance(value, pd.Series) else []
        return [value.name, *labels, getattr(value.dtype, "categories", None), value.to_numpy()]
    if isinstance(value, functools.partial):
        return [value.func, value.args, value.keywords]
    if isinstance(value, property | functools.cached_property):
        return [value.fget if isinstance(value, property) else value.func]
    if isinstance(value, MethodType | BuiltinFunctionType):
        return [getattr(value, "__func__", value.__name__), value.__self__]
    if isinstance(value, np.vectorize):
        return [value.pyfunc, value.otypes, value.excluded, value.signature]
    if isinstance(value, rv_frozen):
        listed = [getattr(value.dist, name, None) for name in ("xk", "pk")]
        return [type(value.dist), value.args, value.kwds, *listed]
    owners = (getattr(each, "__self__", each) for each in (np.random.rand, random.random))
    return "a generator that each cell seeds" if any(value is each for each in owners) else None


def kept_state(estimator: Any) -> dict[str, Any]:
    """Besides its parameters: all that a fitted one has learnt, and else what a clone keeps."""
    state = getattr(estimator, "__dict__", {})
    if not _is_fitted(estimator, state) or isinstance(estimator, Pipeline):
        return {name: state[name] for name in _KEPT_BY_CLONE if name in state}
    skipped = {*estimator.get_params(deep=False), "_sklearn_version"}
    return {name: each for name, each in estimator.__getstate__().items() if name not in skipped}


def _is_fitted(estimator: Any, state: dict[str, Any]) -> bool:
    if callable(asks := getattr(estimator, "is_fitted", None)):  # CatBoost
        return bool(asks())
    learnt = any(name.endswith("_") and not name.startswith("__") for name in state)
    return learnt or state.get("_Booster") is not None  # XGBoost


def written_members(kind: type) -> dict[str, Any]:
    """What the author of a class wrote, without what Python and scikit-learn add to it."""
    members = {name: each for name, each in vars(kind).items() if not _is_generated(name, each)}
    for field in dataclasses.fields(kind) if dataclasses.is_dataclass(kind) else ():
        defaults = field.default, field.default_factory
        members[field.name] = [each for each in defaults if each is not dataclasses.MISSING]
    return members | {"__bases__": kind.__bases__}


def _is_generated(name: str, member: Any) -> bool:
    if not isinstance(member, FunctionType):
        return bool(_GENERATED_DATA.match(name))
    code = getattr(inspect.unwrap(member), "__code__", member.__code__)
    if not is_users_module(member.__module__):
        return name.startswith("_")
    return "__create_fn__" in code.co_qualname or name.startswith("__annotate")


def closure(function: FunctionType) -> dict[str, Any]:
    variables = {}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with contextlib.suppress(ValueError):  # it is not set yet
            variables[name] = cell.cell_contents
    return variables
