"""The data of a study: a function that draws it, or a fixed table."""

import dataclasses
import inspect
import os
import warnings
from collections.abc import Callable, Mapping
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np

from ..data import uci
from ..data.arrays import from_arrays, parse_as_file
from ..data.given import Data, from_data
from ..data.readers.files import DataFile, read_table
from ..data.simulations import SIMULATIONS, check_parameters, relevant_features
from ..data.table import Table
from ..errors import InputError, unknown
from .imports import Importer

BUILT_IN_DATA = (*SIMULATIONS, *uci.FILES)
FILE_OPTIONS = [field.name for field in dataclasses.fields(DataFile)]


class Source:
    """`name` is for messages, and `written` is how a study file would give it, if one can."""

    def __init__(self, name: str, written: Any, *, built_in: bool = False) -> None:
        self.name, self.written, self.built_in = name, written, built_in
        self.defaults: dict[str, Any] = {}
        self.parameters: list[str] = []
        self.takes_any = False

    def draw(self, rng: np.random.Generator, parameters: dict[str, Any]) -> Table:
        raise NotImplementedError

    def check(self, parameters: dict[str, Any]) -> None:
        """Refuse parameters that cannot work."""

    @property
    def has_test_set(self) -> bool:
        """A fixed one: a function's is new in each repetition."""
        return False


class FixedSource(Source):
    def __init__(self, name: str, written: Any, table: Table | None = None) -> None:
        super().__init__(name, written, built_in=table is None)
        self._table = table

    @cached_property
    def table(self) -> Table:
        return self._table or parse_as_file(*uci.load(self.name))  # downloaded only when needed

    def draw(self, rng: np.random.Generator, parameters: dict[str, Any]) -> Table:
        return self.table

    @property
    def has_test_set(self) -> bool:
        return self._table is not None and self._table.test_from is not None


class FunctionSource(Source):
    def __init__(self, function: Callable[..., Any], written: Any) -> None:
        name = getattr(getattr(function, "func", function), "__name__", type(function).__name__)
        super().__init__(name, written)
        self.function = function
        accepted = list(inspect.signature(function).parameters.values())
        if not accepted:
            raise InputError(f"The data function {name} must take a random generator: f(rng, ...).")
        named = [each for each in accepted[1:] if "VAR" not in each.kind.name]
        self.parameters = [each.name for each in named]
        self.defaults = {
            each.name: each.default for each in named if each.default is not each.empty
        }
        self.takes_any = accepted[-1].kind is inspect.Parameter.VAR_KEYWORD

    def draw(self, rng: np.random.Generator, parameters: dict[str, Any]) -> Table:
        drawn = self.function(rng, **parameters)
        if isinstance(drawn, Data):
            return from_data(drawn)
        if not isinstance(drawn, tuple | list) or len(drawn) != 2:
            raise InputError(f"The data function {self.name} must return (X, y), or a Data.")
        return from_arrays(*drawn)

    def check(self, parameters: dict[str, Any]) -> None:
        if missing := [name for name in self.parameters if name not in parameters]:
            raise InputError(f"The data function {self.name} needs {missing[0]!r} in the grid.")


class Simulation(FunctionSource):
    """A built-in one. With `n_test` it trains on all that it draws, and then draws a test set."""

    def __init__(self, function: Callable[..., Any], written: Any) -> None:
        super().__init__(function, written)
        self.built_in, self.parameters = True, [*self.parameters, "n_test"]

    def draw(self, rng: np.random.Generator, parameters: dict[str, Any]) -> Table:
        own = {name: value for name, value in parameters.items() if name != "n_test"}
        X, y = self.function(rng, **own)
        truth = relevant_features(self.name, X.shape[1])
        if "n_test" not in parameters:
            return from_arrays(X, y)._replace(truth=truth)
        test = self.function(rng, **own | {"n": parameters["n_test"]})
        return from_data(Data(X, y, test=test, truth=truth))

    def check(self, parameters: dict[str, Any]) -> None:
        check_parameters(**parameters)


def _from_function(function: Callable[..., Any], written: Any) -> Source:
    return (Simulation if function in SIMULATIONS.values() else FunctionSource)(function, written)


def make_sources(data: Any, importer: Importer) -> dict[str, Source]:
    """By data set's label; a study of one source has the one label ""."""
    if not isinstance(data, Mapping) or {"path", "function"} & set(data):
        return {"": _make_source(data, importer)}
    if options := set(data) & set(FILE_OPTIONS) - {"text", "test", "groups"}:
        raise InputError(f"The data has {options.pop()!r} but no 'path' among: {', '.join(data)}.")
    if not data or "" in data:
        raise InputError("Each data set needs a label, and there must be one at least.")
    if {"train", "test"} <= {str(label).casefold() for label in data}:
        warnings.warn(
            "'train' and 'test' are two data sets here, each split by itself. To train on one and "
            "test on the other, give DataFile(train, test=test), Data(X, y, test=(X_test, "
            "y_test)), or --test.",
            stacklevel=4,
        )
    return {str(label): _make_source(each, importer) for label, each in data.items()}


def _make_source(data: Any, importer: Importer) -> Source:
    if isinstance(data, str) and (name := data.lower()) in BUILT_IN_DATA:
        return (
            Simulation(SIMULATIONS[name], name) if name in SIMULATIONS else FixedSource(name, name)
        )
    if isinstance(data, str) and not (importer.folder / Path(data).expanduser()).exists():
        if ":" in data[2:]:
            data = {"function": data}
        elif not Path(data).suffix:
            raise unknown("data set or file", data, BUILT_IN_DATA)
    if isinstance(data, str | os.PathLike):
        data = {"path": data}
    if isinstance(data, DataFile):
        data = dataclasses.asdict(data)
    if isinstance(data, Mapping):
        return _from_table(dict(data), importer)
    if callable(data):
        return _from_function(data, None)
    if isinstance(data, Data):
        return FixedSource("data", None, from_data(data))
    if isinstance(data, tuple | list) and len(data) == 2 and not isinstance(data[0], str):
        return FixedSource("data", None, from_arrays(*data))
    raise InputError(
        "data must be a built-in name, a path, a DataFile, (X, y), a Data, a function, or a "
        f"dict of these, not a {type(data).__name__}."
    )


def _from_table(table: dict[str, Any], importer: Importer) -> Source:
    if "function" in table:
        fixed = {key: value for key, value in table.items() if key != "function"}
        function = importer.resolve(table["function"])
        plain = _from_function(function, table)
        for key in fixed:
            if key not in plain.parameters and not plain.takes_any:
                raise unknown(f"parameter of {plain.name}", key, plain.parameters)
        return FunctionSource(partial(function, **fixed), table) if fixed else plain
    for key in table:
        if key not in FILE_OPTIONS:
            raise unknown("data option", key, [*FILE_OPTIONS, "function"])
    if not isinstance(table.get("path"), str | os.PathLike):
        raise InputError("A data file needs a 'path'.")
    path = importer.folder / Path(table["path"]).expanduser()
    written = {key: value for key, value in table.items() if value is not None and value != ()}
    written["path"] = str(path)
    if "test" in written:
        if not isinstance(written["test"], str | os.PathLike):
            raise InputError(f"A data file's test must be a path, not {written['test']!r:.60}.")
        written["test"] = str(importer.folder / Path(written["test"]).expanduser())
    return FixedSource(path.name, written, read_table(DataFile(**written)))
