"""Describes a method, a function or a value in a way that changes when its results could.

Objects count by what pickle would keep of them, and the user's code by its instructions and the
constants that it names. docs/run-folder.md says what that misses.
"""

import contextlib
import enum
import functools
import hashlib
import inspect
import json
import random
import sys
from collections import defaultdict
from collections.abc import Collection, Iterator
from numbers import Real
from pathlib import Path, PurePath
from types import CodeType, FunctionType, ModuleType
from typing import Any

import cloudpickle
import numpy as np
from sklearn.pipeline import Pipeline

from ..classifiers import BOOSTED_REVISION, RESULTS_REVISION
from ..labels import to_label
from ..store.definition import BOOSTED, COMPILED, COMPILER, RESULTS, SOURCE, UNREADABLE, Fingerprint
from ..study.imports import is_users_module
from ..study.seeds import digest
from . import code
from .mutation import ARGUMENT, ATTRIBUTE, CLASS_ATTRIBUTE, VARIABLE, WorkingState
from .reflection import closure, essence, kept_state, written_members

FINGERPRINT_REVISION = 2
PYTHON = "Python {}.{}".format(*sys.version_info)

_KNOWN = ("fansbench", "sklearn", "scipy", "builtins")
_NO_EFFECT = ("n_jobs", "verbose")
_GENERATORS = (np.random.Generator, np.random.RandomState, random.Random, Iterator)


def fingerprint(value: Any, folder: Path, seeded: Collection[Any] = ()) -> Fingerprint:
    """`seeded` are the estimators within it whose `random_state` each cell replaces."""
    walk = _Walk(folder, seeded, WorkingState())
    described = walk.describe(value)
    if working := WorkingState(walk.functions):  # known only once all the code has been seen
        walk = _Walk(folder, seeded, working)
        described = walk.describe(value)
    return (described if isinstance(described, dict) else {"value": described}) | walk.summary()


def _short(value: Any) -> str:
    return digest(value)[:12]


class _Walk:
    def __init__(self, folder: Path, seeded: Collection[Any], working: WorkingState) -> None:
        self._folder, self._seeded, self._working = folder, set(map(id, seeded)), working
        self.functions: list[CodeType] = []
        self._constants: dict[str, set[str]] = defaultdict(set)
        self._installed: set[str] = set()
        self._unreadable: set[str] = set()
        self._revisions: Fingerprint = {}
        self._seen: dict[int, Any] = {}  # holds the objects, so that no id is used twice
        self._open: set[int] = set()

    def summary(self) -> Fingerprint:
        summary: Fingerprint = {
            name: _short(sorted(each)) for name, each in sorted(self._constants.items())
        }
        if self.functions:
            compiled = [
                [
                    code.instructions(each),
                    [(c.co_varnames, c.co_exceptiontable.hex()) for c in code.with_inner(each)],
                ]
                for each in self.functions
            ]
            summary |= {COMPILED: _short(compiled), COMPILER: PYTHON}
            if None not in (sources := [code.source(each) for each in self.functions]):
                summary[SOURCE] = _short(sources)
        if self._installed:
            summary["installed code"] = _short(sorted(self._installed))
        if self._unreadable:
            summary[UNREADABLE] = ", ".join(sorted(self._unreadable))
        return summary | self._revisions

    def describe(self, value: Any) -> Any:
        if isinstance(value, enum.Enum):
            return [self._name(type(value)), value.name, self.describe(value.value)]
        if value is None or isinstance(value, str | Real | np.bool_ | PurePath):
            return None if value is None else to_label(value)
        if id(value) in self._open:
            return "..."
        self._open.add(id(value))
        try:
            return self._describe_object(value)
        except Exception:  # from the object's own code, or a recursion without end
            self._unreadable.add(type(value).__name__)
            return None
        finally:
            self._open.remove(id(value))

    def _describe_object(self, value: Any) -> Any:
        if type(value) in (list, tuple):
            return [self.describe(each) for each in value]
        if type(value) is dict:  # as pairs, since code may depend on their order
            return [self.describe(item) for item in value.items()]
        if isinstance(value, set | frozenset):
            return sorted(json.dumps(self.describe(each)) for each in value)
        if isinstance(value, bytes | bytearray):
            return hashlib.sha256(value).hexdigest()[:12]
        if isinstance(value, type | FunctionType | ModuleType | np.ufunc):
            return self._name(value)
        if (known := essence(value)) is not None:
            return self.describe(known)
        if hasattr(value, "get_params"):
            return {"class": self._name(type(value))} | self._estimator(value)
        if hasattr(value, "__wrapped__") and not is_users_module(type(value).__module__):
            return self.describe(value.__wrapped__)  # static, class, cached or compiled functions
        return {"class": self._name(type(value)), "state": _short(self._pickled(value))}

    def _estimator(self, estimator: Any) -> dict[str, Any]:
        """Its parameters that differ from their defaults, and what it has learnt, if anything."""
        defaults, given = (
            inspect.signature(type(estimator)).parameters,
            estimator.get_params(deep=False),
        )
        idle = {
            *_NO_EFFECT,
            *["random_state"] * (id(estimator) in self._seeded),
            *["memory"] * isinstance(estimator, Pipeline),
        }
        described = {
            name: self.describe(given[name])
            for name in sorted(given.keys() - idle)
            if not (name in defaults and repr(given[name]) == repr(defaults[name].default))
        }
        if state := kept_state(estimator):
            described["its state"] = _short(self._attributes(estimator, state))
        return described

    def _pickled(self, value: Any) -> Any:
        reducer = cloudpickle.Pickler.dispatch_table.get(type(value))
        reduced = reducer(value) if reducer else value.__reduce_ex__(4)
        if isinstance(reduced, str):
            return reduced
        _, arguments, state, items, pairs = (*reduced, None, None, None)[:5]
        states = state if type(state) is tuple else [state or {}]  # a tuple has slots as its second
        return [
            [
                self._attributes(value, each) if type(each) is dict else self.describe(each)
                for each in states
            ],
            self.describe([arguments, list(items or ()), list(pairs or ())]),
        ]

    def _attributes(self, owner: Any, state: dict[Any, Any]) -> Any:
        return {
            str(name): self.describe(each)
            for name, each in state.items()
            if not self._working.has(ATTRIBUTE, name, each)
            and not isinstance(getattr(type(owner), str(name), None), functools.cached_property)
        }

    def _name(self, value: Any) -> Any:
        """Code is described by its name, and the user's is read too."""
        module = (
            value.__name__ if isinstance(value, ModuleType) else getattr(value, "__module__", None)
        )
        if str(module).startswith("fansbench.classifiers.boosted"):
            self._revisions[BOOSTED] = BOOSTED_REVISION
        elif module == "fansbench" or str(module).startswith("fansbench.classifiers"):
            self._revisions[RESULTS] = RESULTS_REVISION
        if isinstance(value, FunctionType) and not is_users_module(
            value.__globals__.get("__name__", module)
        ):
            if is_users_module(module) or "<locals>" in value.__qualname__:  # a library made it
                return [value.__name__, self.describe(list(closure(value).values()))]
        elif id(value) not in self._seen and not isinstance(value, ModuleType):
            self._seen[id(value)] = value
            if is_users_module(module):
                self._read_class(value) if isinstance(value, type) else self._read_function(value)
            elif hasattr(value, "fit") and not str(module).startswith(_KNOWN):
                with contextlib.suppress(OSError, TypeError):
                    self._installed.add(inspect.getsource(value))
        package = str(module).partition(".")[0]
        plain = package in _KNOWN or is_users_module(module) or isinstance(value, ModuleType)
        return value.__name__ if plain else f"{package}.{value.__name__}"

    def _note(self, name: str, value: Any) -> None:
        self._constants[f"the value of {name}"].add(digest(self.describe(value)))

    def _read_class(self, kind: type) -> None:
        for name, member in written_members(kind).items():
            if not (
                self._working.has(CLASS_ATTRIBUTE, name, member) or isinstance(member, _GENERATORS)
            ):
                self._note(f"{kind.__name__}.{name}", member)

    def _read_function(self, function: FunctionType) -> None:
        own, scope = function.__code__, function.__globals__
        self.functions.append(own)
        attributes = {name for each in code.with_inner(own) for name in each.co_names}
        named = sorted(
            code.arguments(own, "LOAD_GLOBAL", "LOAD_NAME")
            & scope.keys() - {"__file__", "__name__"}
        )
        self._read_variables({name: scope[name] for name in named}, scope, attributes, ())
        self._read_variables(closure(function), {}, attributes, ())
        positional = zip(
            reversed(own.co_varnames[: own.co_argcount]),
            reversed(function.__defaults__ or ()),
            strict=False,
        )
        for name, value in (*positional, *(function.__kwdefaults__ or {}).items()):
            if not (self._working.has(ARGUMENT, name, value) or isinstance(value, _GENERATORS)):
                self._note(f"{name} in {own.co_name}", value)
        for name, value in vars(function).items():
            if not (name.startswith("__") or self._working.has(CLASS_ATTRIBUTE, name, value)):
                self._note(f"{own.co_name}.{name}", value)
        for name, tree in code.imported_files(own, scope.get("__package__"), self._folder).items():
            self._constants[f"the module {name}"].add(digest(tree))

    def _read_variables(
        self,
        used: dict[str, Any],
        scope: dict[str, Any],
        attributes: set[str],
        path: tuple[Any, ...],
    ) -> None:
        """One of the user's modules stands for those of its members that the code names."""
        for name, value in used.items():
            if isinstance(value, ModuleType) and is_users_module(value.__name__):
                members = {} if value in path else vars(value)
                named = {each: members[each] for each in sorted(attributes & members.keys())}
                self._read_variables(named, members, attributes, (*path, value))
            elif isinstance(value, _GENERATORS) or any(
                self._working.has(kind, name, value)
                for kind in (VARIABLE, *[CLASS_ATTRIBUTE] * bool(path))
            ):  # running changes it, so it counts by how it starts
                starts = code.assignments(scope.get("__file__") or "", name)
                self._constants[f"the value of {name}"].add(digest(starts))
            else:
                self._note(name, value)
