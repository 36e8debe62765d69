"""Describes methods, functions and values in a way that changes when their results could.

A user's code counts by its compiled instructions, with the helpers and constants that it names.
Those are at hand in a notebook too, ignore comments, and are what runs even when the file on
disk has been edited since. Installed code counts by its name.
"""

import dis
import functools
import hashlib
import inspect
import json
import math
import re
import sys
from numbers import Integral, Real
from pathlib import PurePath
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np
import pandas as pd

from ..classifiers import RESULTS_REVISION
from ..labels import Label
from .imports import is_users_module

_NO_EFFECT = ("n_jobs", "random_state", "verbose")  # random_state is set for each cell


def digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def to_label(value: Any) -> Label:
    """A grid value as a number, a truth value or text."""
    if isinstance(value, bool | np.bool_):
        return bool(value)
    if isinstance(value, Integral):
        return int(value)
    if isinstance(value, Real) and math.isfinite(value):
        return float(value)
    if isinstance(value, str | PurePath):
        return str(value)
    return getattr(value, "__name__", None) or re.sub(r" at 0x\w+|\n *", "", repr(value))


def fingerprint(value: Any) -> dict[str, Any]:
    """A readable part, and a digest of the user's code in it."""
    walk = _Walk()
    described = walk.describe(value)
    result = described if isinstance(described, dict) else {"value": described}
    if walk.code:
        version = "Python {}.{}".format(*sys.version_info)
        result["code"] = f"{digest(walk.code)[:12]} ({version})"
    if walk.uses_classifiers:
        result["results revision"] = RESULTS_REVISION
    return result


class _Walk:
    def __init__(self) -> None:
        self.code: list[Any] = []
        self.uses_classifiers = False
        self._seen: dict[int, Any] = {}  # holds the objects, so that no id is used twice
        self._open: set[int] = set()

    def describe(self, value: Any) -> Any:
        if value is None or isinstance(value, str | Real | np.bool_ | PurePath):
            return None if value is None else to_label(value)
        if id(value) in self._open:
            return "..."
        self._open.add(id(value))
        described = self._describe_object(value)
        self._open.remove(id(value))
        return described

    def _describe_object(self, value: Any) -> Any:
        if isinstance(value, list | tuple):
            return [self.describe(each) for each in value]
        if isinstance(value, set | frozenset):
            return sorted(json.dumps(self.describe(each)) for each in value)
        if isinstance(value, dict):
            return {str(to_label(key)): self.describe(value[key]) for key in sorted(value, key=str)}
        if isinstance(value, pd.DataFrame | pd.Series):
            return self.describe(pd.util.hash_pandas_object(value).to_numpy())
        if isinstance(value, np.ndarray) and value.dtype == object:
            return digest(self.describe(value.tolist()))[:12]
        if isinstance(value, np.ndarray):
            return f"{value.shape} {hashlib.sha256(value.tobytes()).hexdigest()[:12]}"
        if isinstance(value, bytes | complex | range | slice):
            return repr(value)
        if isinstance(value, functools.partial):
            parts = {"function": value.func, "arguments": value.args, **value.keywords}
            return self.describe(parts)
        if isinstance(value, MethodType):
            return self.describe([value.__func__, value.__self__])
        if isinstance(value, property):
            return self.describe(value.fget)
        if isinstance(value, type | FunctionType | ModuleType | np.ufunc):
            return self._name(value)
        if hasattr(value, "__wrapped__"):  # static and class methods, and cached functions
            return self.describe(value.__wrapped__)
        return {"class": self._name(type(value)), **self.describe(_state(value))}

    def _name(self, value: Any) -> str:
        module = getattr(value, "__module__", None)
        self.uses_classifiers |= str(module).startswith("fansbench.classifiers")
        if id(value) not in self._seen and is_users_module(module):
            self._seen[id(value)] = value
            self.code.append(self._class(value) if isinstance(value, type) else self._body(value))
        return str(value.__name__)

    def _class(self, kind: type) -> Any:
        members = {
            name: member
            for name, member in vars(kind).items()
            if isinstance(member, FunctionType) or not re.match(r"__|_abc_|set_\w+_request", name)
        }
        return self.describe([kind.__bases__, members])

    def _body(self, function: Any) -> Any:
        instructions, names = _instructions(function.__code__)
        variables = dict(
            zip(function.__code__.co_freevars, function.__closure__ or (), strict=True)
        )
        used = {name: function.__globals__[name] for name in names & _globals(function)}
        used |= {name: cell.cell_contents for name, cell in variables.items()}
        for name, value in list(used.items()):
            self.uses_classifiers |= value is sys.modules["fansbench"]
            if isinstance(value, ModuleType) and is_users_module(value.__name__):
                used[name] = {each: vars(value)[each] for each in names & set(vars(value))}
        return [instructions, self.describe([used, function.__defaults__, function.__kwdefaults__])]


def _globals(function: Any) -> set[str]:
    def loaded(code: CodeType) -> set[str]:
        names = {each.argval for each in dis.get_instructions(code) if each.opname == "LOAD_GLOBAL"}
        return names.union(*(loaded(each) for each in code.co_consts if isinstance(each, CodeType)))

    return loaded(function.__code__) & set(function.__globals__) - {"__file__", "__name__"}


def _instructions(code: CodeType) -> tuple[list[Any], set[str]]:
    instructions: list[Any] = []
    names = set(code.co_names)
    for each in dis.get_instructions(code):
        if isinstance(each.argval, CodeType):
            inner, inner_names = _instructions(each.argval)
            instructions.append(inner)
            names |= inner_names
        elif isinstance(each.argval, frozenset):  # its order differs between processes
            instructions.append(sorted(map(repr, each.argval)))
        else:
            instructions.append([each.opname, repr(each.argval)])
    return instructions, names


def _state(value: Any) -> dict[str, Any]:
    """An estimator's parameters that differ from their defaults; an object's attributes."""
    if hasattr(value, "get_params"):
        defaults = inspect.signature(type(value)).parameters
        return {
            name: given
            for name, given in value.get_params(deep=False).items()
            if name not in _NO_EFFECT
            and not (name in defaults and repr(given) == repr(defaults[name].default))
        }
    attributes = getattr(value, "__dict__", {})
    if is_users_module(type(value).__module__) or type(value).__name__ == "SimpleNamespace":
        return dict(attributes)
    # Of installed objects, such as a splitter or a logger, only the plain settings are stable.
    return {
        name: each
        for name, each in attributes.items()
        if not name.startswith("_") and isinstance(each, str | Real | tuple | np.ndarray)
    }
