"""Writes a Python object as JSON that says how to make it again, and makes it again.

A recipe is a plain value, a list of recipes, or one of these:

    {"import": "module:name"}
    {"script": "study.py", "name": "Model"}
    {"make": one of _MAKERS or a class's recipe, "arguments": [...], "keywords": {...}}
"""

import inspect
import math
import sys
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy import stats
from scipy.stats.distributions import rv_frozen
from sklearn.metrics import make_scorer
from sklearn.pipeline import Pipeline

from ..imports import is_users_module
from ..packages import further_packages
from ..user_files import home_of
from .scripts import defines
from .trust import may_be_named

Reference = dict[str, str]  # the recipe of a class or function

_MAX_ITEMS = 1000  # a longer array or list is data, which a run folder does not keep


def _distribution(name: str, /, *arguments: Any, **keywords: Any) -> Any:
    return getattr(stats.distributions, name).freeze(*arguments, **keywords)


_MAKERS: dict[str, Callable[..., Any]] = {
    "array": np.array,
    "dict": dict,
    "distribution": _distribution,
    "float": float,
    "partial": partial,
    "range": range,
    "scorer": make_scorer,
    "tuple": tuple,
}


class NoRecipeError(Exception):
    """An object cannot be written as a recipe."""


def follow_recipe(recipe: Any, find: Callable[[Reference], Any]) -> Any:
    """Make the object that a recipe describes. `find` gives its classes and functions."""
    if isinstance(recipe, list):
        return [follow_recipe(item, find) for item in recipe]
    if not isinstance(recipe, dict):
        return recipe
    if "make" not in recipe:
        return find(recipe)
    maker = recipe["make"]
    make = _MAKERS[maker] if isinstance(maker, str) else find(maker)
    arguments = follow_recipe(recipe["arguments"], find)
    keywords = {name: follow_recipe(item, find) for name, item in recipe["keywords"].items()}
    return make(*arguments, **keywords)


class RecipeWriter:
    """Writes recipes, and remembers the classes and functions that they name."""

    def __init__(self) -> None:
        self._named: dict[str, Any] = {}

    def find(self, reference: Reference) -> Any:
        return self._named[str(reference)]

    def write(self, value: Any) -> Any:
        if isinstance(value, np.generic):
            value = value.item()
        if isinstance(value, float) and not math.isfinite(value):
            return self._call("float", str(value))
        if value is None or type(value) in (bool, int, float, str):
            return value
        if type(value) is list and len(value) <= _MAX_ITEMS:
            return [self.write(item) for item in value]
        if isinstance(value, type | np.ufunc) or inspect.isroutine(value):
            return self._reference(value)
        return self._write_object(value)

    def _write_object(self, value: Any) -> Any:
        match value:
            case tuple():
                return self._call("tuple", list(value))
            case dict():
                return self._call("dict", [list(pair) for pair in value.items()])
            case range():
                return self._call("range", value.start, value.stop, value.step)
            case np.ndarray() if value.size <= _MAX_ITEMS:
                return self._call("array", value.tolist(), value.dtype.str)
            case partial():
                return self._call("partial", value.func, *value.args, **value.keywords)
            case rv_frozen():
                return self._call("distribution", value.dist.name, *value.args, **value.kwds)
        if hasattr(value, "_score_func"):
            return self._write_scorer(vars(value))
        return self._call(self._reference(type(value)), **_given_parameters(value))

    def _write_scorer(self, fields: dict[str, Any]) -> Any:
        # A scorer has no public way to its parts, as metrics/lookup.py explains.
        return self._call(
            "scorer",
            fields["_score_func"],
            response_method=fields["_response_method"],
            greater_is_better=fields["_sign"] > 0,
            **fields["_kwargs"],
        )

    def _call(self, maker: str | Reference, /, *arguments: Any, **keywords: Any) -> Any:
        written = {name: self.write(value) for name, value in keywords.items()}
        return {"make": maker, "arguments": self.write(list(arguments)), "keywords": written}

    def _reference(self, definition: Any) -> Reference:
        is_ufunc = isinstance(definition, np.ufunc)
        if not is_ufunc and is_users_module(definition.__module__):
            reference = _users_reference(definition)
        else:
            reference = _installed_reference(definition)
        self._named[str(reference)] = definition
        return reference


def _given_parameters(value: Any) -> dict[str, Any]:
    """Give the arguments that an object was made with, but for those that have their default."""
    signature = inspect.signature(type(value)).parameters
    if hasattr(value, "get_params"):
        parameters = value.get_params(deep=False)
    else:
        attributes = vars(value) | getattr(value, "cvargs", {})  # as repeated splitters have
        parameters = {name: attributes[name] for name in signature if name in attributes}
    if isinstance(value, Pipeline):
        del parameters["memory"]  # a folder on the author's machine
    return {
        name: given
        for name, given in parameters.items()
        if name not in signature or repr(given) != repr(signature[name].default)
    }


def _users_reference(definition: Any) -> Reference:
    home = home_of(definition)
    name = definition.__name__
    if home is None:
        raise NoRecipeError(f"{name} is not at the top level of a file.")
    if not home.is_script:
        return {"import": f"{definition.__module__}:{name}"}
    if not defines(home.path, name):
        raise NoRecipeError(f"{name} is not at the top level of its script.")
    return {"script": home.place, "name": name}


def _installed_reference(definition: Any) -> Reference:
    """Name a class or function by the shortest path, since packages move their inner modules."""
    name = definition.__name__
    if isinstance(definition, np.ufunc):
        modules = ["numpy", "scipy.special"]
    else:
        parts = definition.__module__.split(".")
        modules = [".".join(parts[:end]) for end in range(1, len(parts) + 1)]
    for module in modules:
        path = f"{module}:{name}"
        is_there = getattr(sys.modules.get(module), name, None) is definition
        if is_there and may_be_named(definition, path, further_packages([module])):
            return {"import": path}
    raise NoRecipeError(f"A run folder may not name {name}.")
