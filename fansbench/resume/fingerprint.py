"""Describes a method, a function or a value in a way that changes when its results could.

An estimator counts by its parameters, and another object by what pickle would keep of it. The
user's code counts by its syntax trees and by the values that it names. docs/run-folder.md says
what that misses.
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
from types import FunctionType, ModuleType
from typing import Any

import cloudpickle
import numpy as np
from sklearn.pipeline import Pipeline

from ..classifiers import BOOSTED_REVISION, RESULTS_REVISION
from ..labels import to_label
from ..store.definition import (
    BOOSTED_KERNELS,
    FANS_KERNELS,
    IMPORTED_MODULE,
    INSTALLED_CODE,
    Fingerprint,
)
from ..study.design.seeds import digest
from ..study.imports import is_users_module
from . import objects, syntax
from .bytecode import Names, describe_code
from .working_state import Scope, WorkingState

_KNOWN_PACKAGES = ("fansbench", "sklearn", "scipy", "builtins")
_PARAMETERS_WITHOUT_EFFECT = ("n_jobs", "verbose")
_OF_SCORER_VERSIONS = ("_deprecation_msg",)  # attributes that only some versions give a scorer
_GENERATORS = (np.random.Generator, np.random.RandomState, random.Random, Iterator)
_COMPILED = "the code that Python {}.{} compiled".format(*sys.version_info)


def fingerprint(value: Any, folder: Path, seeded: Collection[Any] = ()) -> Fingerprint:
    """Describe a value, and the user's code that it reaches.

    `folder` is where the user's modules are looked for. `seeded` are the estimators within the
    value whose `random_state` each cell replaces.
    """
    describer = _Describer(folder, seeded, WorkingState())
    result = describer.fingerprint(value)
    # The working state is known only once all the code has been seen.
    working_state = WorkingState(describer.functions)
    if working_state.writes:
        result = _Describer(folder, seeded, working_state).fingerprint(value)
    if describer.has_scorer:
        # An addition, since released folders have the digests with the version's attributes.
        portable = _Describer(folder, seeded, working_state, _OF_SCORER_VERSIONS).fingerprint(value)
        compiled = portable.compiled if portable.lacks_source else {}
        result = result._replace(portable=short_digest(portable._replace(compiled=compiled)))
    return result


def reached_code(value: Any, folder: Path) -> list[Any]:
    """List the modules, classes and functions within a value, and those that the user's use."""
    describer = _Describer(folder, (), WorkingState())
    describer.fingerprint(value)
    return describer.reached


def short_digest(value: Any) -> str:
    return digest(value)[:12]


class _Describer:
    """One walk through a value. `_describe` returns JSON, and `_read_*` collect the user's code."""

    def __init__(
        self,
        folder: Path,
        seeded: Collection[Any],
        working_state: WorkingState,
        left_out: Collection[str] = (),
    ) -> None:
        """`left_out` are the attributes of a scorer that do not count."""
        self._left_out = left_out
        self._folder = folder
        self._seeded_ids = set(map(id, seeded))
        self._working_state = working_state
        self._enclosing_ids: set[int] = set()
        self._already_read: dict[int, Any] = {}  # holds the objects, so that no id is used twice

        self.functions: list[syntax.UserFunction] = []
        self.has_scorer = False
        self.reached: list[Any] = []  # modules, classes and functions
        self._named: dict[str, set[str]] = defaultdict(set)  # digests, by what they are of
        self._revisions: dict[str, int] = {}
        self._unreadable: set[str] = set()

    def fingerprint(self, value: Any) -> Fingerprint:
        described = self._describe(value)
        parameters = described if isinstance(described, dict) else {"value": described}
        code = {name: short_digest(sorted(self._named[name])) for name in sorted(self._named)}
        lacks_source = any(function.tree is None for function in self.functions)
        if not lacks_source:
            trees = defaultdict(list)
            for function in self.functions:
                trees[function.code.co_name].append(syntax.normalise(function.tree))
            code |= {f"the code of {name}": short_digest(found) for name, found in trees.items()}
        bytecode = [describe_code(function.code) for function in self.functions]
        compiled = {_COMPILED: short_digest(bytecode)} if bytecode else {}
        unreadable = ", ".join(sorted(self._unreadable))
        return Fingerprint(parameters, code, lacks_source, compiled, self._revisions, unreadable)

    def _describe(self, value: Any) -> Any:
        if value is None:
            return None
        if isinstance(value, enum.Enum):
            return [self._describe_code(type(value)), value.name, self._describe(value.value)]
        if isinstance(value, str | Real | np.bool_ | PurePath):
            return to_label(value)
        if id(value) in self._enclosing_ids:  # it contains itself
            return "..."
        self._enclosing_ids.add(id(value))
        try:
            return self._describe_object(value)
        except Exception:  # from the object's own code, or a recursion without end
            self._unreadable.add(type(value).__name__)
            return None
        finally:
            self._enclosing_ids.remove(id(value))

    def _describe_object(self, value: Any) -> Any:
        if type(value) in (list, tuple):
            return [self._describe(item) for item in value]
        if type(value) is dict:  # as pairs, since code may depend on their order
            return [self._describe(item) for item in value.items()]
        if isinstance(value, set | frozenset):
            return sorted(json.dumps(self._describe(item)) for item in value)
        if isinstance(value, bytes | bytearray):
            return hashlib.sha256(value).hexdigest()[:12]
        if isinstance(value, type | FunctionType | ModuleType | np.ufunc):
            return self._describe_code(value)
        parts = objects.stable_parts(value)
        if parts is not None:
            return self._describe(parts)
        if hasattr(value, "get_params"):
            return self._describe_estimator(value)
        if hasattr(value, "__wrapped__") and not is_users_module(type(value).__module__):
            return self._describe(value.__wrapped__)  # static, class, cached or compiled functions
        name = self._describe_code(type(value))
        return {"class": name, "state": short_digest(self._describe_pickle(value))}

    def _describe_estimator(self, estimator: Any) -> dict[str, Any]:
        """Give the class, the parameters that are not the default, and anything it has learnt."""
        ignored = set(_PARAMETERS_WITHOUT_EFFECT)
        if id(estimator) in self._seeded_ids:
            ignored.add("random_state")
        if isinstance(estimator, Pipeline):
            ignored.add("memory")

        described = {"class": self._describe_code(type(estimator))}
        signature = inspect.signature(type(estimator)).parameters
        parameters = estimator.get_params(deep=False)
        for name in sorted(parameters.keys() - ignored):
            value = parameters[name]
            if name not in signature or repr(value) != repr(signature[name].default):
                described[name] = self._describe(value)
        if state := objects.estimator_state(estimator):
            described["its state"] = short_digest(self._describe_attributes(estimator, state))
        return described

    def _describe_pickle(self, value: Any) -> Any:
        reducer = cloudpickle.Pickler.dispatch_table.get(type(value))
        reduced = reducer(value) if reducer else value.__reduce_ex__(4)
        if isinstance(reduced, str):  # the name of a global
            return reduced
        _, arguments, state, items, pairs = (*reduced, None, None, None)[:5]
        states = state if type(state) is tuple else [state or {}]  # a tuple's second has the slots
        described_states = []
        for part in states:
            if type(part) is dict:
                described_states.append(self._describe_attributes(value, part))
            else:
                described_states.append(self._describe(part))
        content = [arguments, list(items or ()), list(pairs or ())]
        return [described_states, self._describe(content)]

    def _describe_attributes(self, owner: Any, attributes: dict[Any, Any]) -> dict[str, Any]:
        if "_score_func" in attributes:
            self.has_scorer = True
            attributes = {
                name: attributes[name] for name in attributes if name not in self._left_out
            }
        described = {}
        for name, value in attributes.items():
            is_cached = isinstance(getattr(type(owner), str(name), None), functools.cached_property)
            if not (
                is_cached or self._working_state.includes(Scope.INSTANCE_ATTRIBUTE, name, value)
            ):
                described[str(name)] = self._describe(value)
        return described

    def _describe_code(self, code: Any) -> Any:
        """Give the name of a module, class or function, and read it if it is the user's."""
        self.reached.append(code)
        if isinstance(code, ModuleType):
            self._note_revision(code.__name__)
            return code.__name__
        module = getattr(code, "__module__", None)
        self._note_revision(str(module))
        is_users = is_users_module(module)
        package = str(module).partition(".")[0]

        if isinstance(code, FunctionType) and _is_defined_by_library(code):
            if is_users or "<locals>" in code.__qualname__:  # as a decorator's wrapper is
                variables = objects.closure_variables(code)
                return [code.__name__, self._describe(list(variables.values()))]
        elif id(code) not in self._already_read:
            self._already_read[id(code)] = code
            if is_users and isinstance(code, type):
                self._read_class(code)
            elif is_users:
                self._read_function(code)
            elif hasattr(code, "fit") and not package.startswith(_KNOWN_PACKAGES):
                with contextlib.suppress(OSError, TypeError):  # it may be compiled
                    self._named[INSTALLED_CODE].add(inspect.getsource(code))

        if is_users or package in _KNOWN_PACKAGES:
            return code.__name__
        return f"{package}.{code.__name__}"

    def _note_revision(self, module: str) -> None:
        if module.startswith("fansbench.classifiers.boosted"):
            self._revisions[BOOSTED_KERNELS] = BOOSTED_REVISION
        elif module == "fansbench" or module.startswith("fansbench.classifiers"):
            self._revisions[FANS_KERNELS] = RESULTS_REVISION

    def _note_value(self, name: str, value: Any) -> None:
        self._named[f"the value of {name}"].add(digest(self._describe(value)))

    def _changes_by_running(self, scope: Scope, name: str, value: Any) -> bool:
        return isinstance(value, _GENERATORS) or self._working_state.includes(scope, name, value)

    def _read_class(self, cls: type) -> None:
        for name, member in objects.class_members(cls).items():
            if not self._changes_by_running(Scope.SHARED_ATTRIBUTE, name, member):
                self._note_value(f"{cls.__name__}.{name}", member)

    def _read_function(self, function: FunctionType) -> None:
        code = function.__code__
        names = Names(code)
        self.functions.append(syntax.UserFunction(code, names, syntax.find_tree(code)))

        namespace = function.__globals__
        used = sorted((names.globals & namespace.keys()) - {"__file__", "__name__"})
        self._read_variables(names, namespace, used)
        closure = objects.closure_variables(function)
        self._read_variables(names, closure, list(closure))

        for name, value in objects.default_arguments(function).items():
            if not self._changes_by_running(Scope.ARGUMENT, name, value):
                self._note_value(f"{name} in {code.co_name}", value)
        for name, value in vars(function).items():
            is_working = self._working_state.includes(Scope.SHARED_ATTRIBUTE, name, value)
            if not (is_working or name.startswith("__")):
                self._note_value(f"{code.co_name}.{name}", value)

        package = namespace.get("__package__")
        for name, tree in syntax.read_imported_modules(code, package, self._folder).items():
            self._named[IMPORTED_MODULE + name].add(digest(tree))

    def _read_variables(
        self,
        names: Names,
        namespace: dict[str, Any],
        variables: list[str],
        modules: tuple[ModuleType, ...] = (),
    ) -> None:
        """Note the values of some variables. `modules` are those that led to this namespace."""
        scopes = [Scope.VARIABLE, Scope.SHARED_ATTRIBUTE] if modules else [Scope.VARIABLE]
        for name in variables:
            value = namespace[name]
            if isinstance(value, ModuleType) and is_users_module(value.__name__):
                # The user's module stands for those of its members that the function names.
                if value not in modules:
                    self.reached.append(value)
                    members = sorted(names.mentioned & vars(value).keys())
                    self._read_variables(names, vars(value), members, (*modules, value))
            elif any(self._changes_by_running(scope, name, value) for scope in scopes):
                # It counts by how it starts.
                statements = syntax.find_assignments(namespace.get("__file__") or "", name)
                self._named[f"the value of {name}"].add(digest(statements))
            else:
                self._note_value(name, value)


def _is_defined_by_library(function: FunctionType) -> bool:
    """Go by its globals, since `functools.wraps` copies `__module__` from the user's function."""
    return not is_users_module(function.__globals__.get("__name__", function.__module__))
