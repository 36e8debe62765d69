"""The fingerprints of format 1, which its folders must still be compared by. Never change them."""

import contextlib
import functools
import hashlib
import inspect
import json
import re
import sys
from numbers import Real
from pathlib import Path, PurePath
from types import BuiltinFunctionType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np
import pandas as pd

from ..labels import to_label
from ..study.imports import is_users_module
from ..study.seeds import digest
from .code import arguments, instructions, with_inner

_NO_EFFECT = ("n_jobs", "random_state", "verbose")  # random_state is set for each cell
_KNOWN = ("fansbench", "sklearn", "scipy")


def fingerprint(value: Any, *, containers: bool = True) -> dict[str, Any]:
    """A readable part, and a digest of the user's code in it.

    Without `containers`, the lists, dicts and arrays that code names are left out: they may be
    caches, which fill as it runs.
    """
    walk = _Walk(containers)
    described = walk.describe(value)
    result = described if isinstance(described, dict) else {"value": described}
    if walk.code:
        version = "Python {}.{}".format(*sys.version_info)
        result["code"] = f"{digest(walk.code)[:12]} ({version})"
    if walk.sources:
        result["source"] = digest(sorted(walk.sources))[:12]
    if walk.uses_classifiers:
        result["results revision"] = 1
    return result


class _Walk:
    def __init__(self, containers: bool) -> None:
        self._containers = containers
        self.code: list[Any] = []
        self.sources: set[str] = set()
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
        if isinstance(value, type | FunctionType | BuiltinFunctionType | ModuleType | np.ufunc):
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
        elif hasattr(value, "fit") and id(value) not in self._seen and not _is_from(module, _KNOWN):
            with contextlib.suppress(OSError, TypeError):
                self.sources.add(inspect.getsource(value))
        return str(value.__name__)

    def _class(self, kind: type) -> Any:
        members = {
            name: member
            for name, member in vars(kind).items()
            if isinstance(member, FunctionType) or not re.match(r"__|_abc_|set_\w+_request", name)
        }
        return self.describe([kind.__bases__, members])

    def _body(self, function: Any) -> Any:
        code, scope = function.__code__, function.__globals__
        names = {name for each in with_inner(code) for name in each.co_names}
        loaded = arguments(code, "LOAD_GLOBAL") & set(scope) - {"__file__", "__name__"}
        cells = zip(code.co_freevars, function.__closure__ or (), strict=True)
        used = {name: scope[name] for name in loaded} | {k: v.cell_contents for k, v in cells}
        # A file that is imported only when the function runs has no compiled code yet.
        for name in arguments(code, "IMPORT_NAME") if "__file__" in scope else ():
            if (file := Path(scope["__file__"]).with_name(f"{name}.py")).is_file():
                self.sources.add(hashlib.sha256(file.read_bytes()).hexdigest())
        defaults = [function.__defaults__, function.__kwdefaults__]
        return [instructions(code), self.describe([self._reached(used, names, ()), defaults])]

    def _reached(self, used: dict[str, Any], names: set[str], path: tuple[Any, ...]) -> Any:
        """Replaces each of the user's modules by those of its members that the code names."""
        reached = {}
        for name, value in used.items():
            self.uses_classifiers |= value is sys.modules["fansbench"]
            if isinstance(value, ModuleType) and is_users_module(value.__name__):
                members = {} if value in path else vars(value)
                named = {each: members[each] for each in names & set(members)}
                reached[name] = self._reached(named, names, (*path, value))
            elif self._containers or callable(value) or isinstance(value, str | Real):
                reached[name] = value
        return reached


def _is_from(module: str | None, packages: tuple[str, ...]) -> bool:
    return str(module).partition(".")[0] in packages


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
    attributes, module = getattr(value, "__dict__", {}), type(value).__module__
    if is_users_module(module) or _is_from(module, ("sklearn", "types")):  # scorers, splitters
        return dict(attributes)
    # Of other objects, such as a distribution or a logger, only public settings are stable.
    return {
        name: each
        for name, each in attributes.items()
        if not name.startswith("_")
        and (isinstance(each, str | Real | tuple | dict | np.ndarray) or name == "dist")
    }
