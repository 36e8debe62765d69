"""The data of a study: a function that draws it, or a fixed table."""

import inspect
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from ...data.arrays import from_arrays
from ...data.io import uci
from ...data.simulations import check_parameters, relevant_features
from ...data.table import Table, make_table
from ...data.user_data import Data, from_data
from ...errors import InputError
from ...isolation import call_isolated


@dataclass(eq=False, repr=False)
class Source:
    """The origin of a data set's tables."""

    name: str  # for messages
    written: Any  # as a study file would give it, or None for an object
    _: KW_ONLY
    built_in: bool = False
    parameters: list[str] = field(default_factory=list)  # the grid names that it takes
    defaults: dict[str, Any] = field(default_factory=dict)
    takes_any: bool = False  # whether it has **parameters

    def draw(self, rng: np.random.Generator, parameters: dict[str, Any]) -> Table:
        raise NotImplementedError

    def check(self, parameters: dict[str, Any]) -> None:
        """Refuse parameters that cannot work."""

    @property
    def has_test_set(self) -> bool:
        """Whether it has a fixed test set. A function's is new in each repetition."""
        return False


@dataclass(eq=False, repr=False)
class FixedSource(Source):
    """A fixed table. `load` gives it, from memory, from disk or from the scheduler."""

    load: Callable[[], Table]

    @property
    def table(self) -> Table:
        return self.load()

    @cached_property
    def digest(self) -> str:
        """The table's digest, which takes a pass over all its values."""
        return self.table.digest()

    def draw(self, rng: np.random.Generator, parameters: dict[str, Any]) -> Table:
        return self.table

    @property
    def has_test_set(self) -> bool:
        return not self.built_in and self.table.test_from is not None


class Download(FixedSource):
    """One of the paper's tables, which is fetched only when it is needed."""

    def __init__(self, name: str) -> None:
        super().__init__(name, name, lambda: self._downloaded, built_in=True)

    @cached_property
    def _downloaded(self) -> Table:
        return make_table(*uci.load(self.name), notes=[])

    def __reduce__(self) -> tuple[Any, ...]:
        return Download, (self.name,)


class FunctionSource(Source):
    """A function `f(rng, **parameters)` that draws a new table in each repetition."""

    def __init__(self, function: Callable[..., Any], written: Any) -> None:
        unwrapped = getattr(function, "func", function)  # it may be a partial
        name = getattr(unwrapped, "__name__", type(function).__name__)
        super().__init__(name, written)
        self.function = function
        accepted = list(inspect.signature(function).parameters.values())
        if not accepted:
            raise InputError(f"The data function {name} must take a random generator: f(rng, ...).")
        self.takes_any = accepted[-1].kind is inspect.Parameter.VAR_KEYWORD
        for parameter in accepted[1:]:
            if parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
                self.parameters.append(parameter.name)
            if parameter.default is not parameter.empty:
                self.defaults[parameter.name] = parameter.default

    def draw(self, rng: np.random.Generator, parameters: dict[str, Any]) -> Table:
        what = f"the data function {self.name}"
        return call_isolated(what, FunctionSource._draw, self, rng, parameters)

    def _draw(self, rng: np.random.Generator, parameters: dict[str, Any]) -> Table:
        drawn = self.function(rng, **parameters)
        if isinstance(drawn, Data):
            return from_data(drawn)
        if not isinstance(drawn, tuple | list) or len(drawn) != 2:
            raise InputError(f"The data function {self.name} must return (X, y), or a Data.")
        return from_arrays(*drawn)

    def check(self, parameters: dict[str, Any]) -> None:
        for name in self.parameters:
            if name not in parameters:
                raise InputError(f"The data function {self.name} needs {name!r} in the grid.")


class Simulation(FunctionSource):
    """A built-in data function. With `n_test` it draws a training set, and then a test set."""

    def __init__(self, function: Callable[..., Any], written: Any) -> None:
        super().__init__(function, written)
        self.built_in = True
        self.parameters.append("n_test")

    def draw(self, rng: np.random.Generator, parameters: dict[str, Any]) -> Table:
        arguments = {name: value for name, value in parameters.items() if name != "n_test"}
        X, y = self.function(rng, **arguments)
        truth = relevant_features(self.name, X.shape[1])
        if "n_test" not in parameters:
            return from_arrays(X, y)._replace(truth=truth)
        test = self.function(rng, **arguments | {"n": parameters["n_test"]})
        return from_data(Data(X, y, test=test, truth=truth))

    def check(self, parameters: dict[str, Any]) -> None:
        check_parameters(**parameters)
