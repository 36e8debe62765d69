"""The factors of a design: the dimensions that vary, and the parameters of its scenarios."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from ..errors import InputError
from ..labels import RESERVED, SCENARIO

NOT_SET = "-"


def check_not_empty(dataset: xr.Dataset) -> None:
    for name, size in dataset.sizes.items():
        if not size:
            raise InputError(f"There is nothing to show: no {name} is selected.")


def scenario_parameters(dataset: xr.Dataset) -> pd.DataFrame:
    """Tabulate the parameters by scenario. One that a scenario lacks is NOT_SET."""
    if SCENARIO not in dataset.dims:
        return pd.DataFrame()
    columns = {}
    for name, coordinate in dataset.coords.items():
        if coordinate.dims == (SCENARIO,) and name not in (SCENARIO, *RESERVED):
            columns[str(name)] = _as_labels(coordinate.values.tolist())
    return pd.DataFrame(columns, dataset[SCENARIO].values, dtype=object)


def _as_labels(values: list[Any]) -> list[Any]:
    """Mark the missing values, and undo the floats that a NaN made of whole numbers."""
    is_set = [not pd.isna(value) and value != "" for value in values]
    labels: list[Any] = []
    for value, has_value in zip(values, is_set, strict=True):
        if not has_value:
            labels.append(NOT_SET)
        elif isinstance(value, float) and value.is_integer() and not all(is_set):
            labels.append(int(value))
        else:
            labels.append(value)
    return labels


class Factors:
    """The value of each factor that varies, in each row of a summary with this index."""

    def __init__(self, dataset: xr.Dataset, index: pd.Index) -> None:
        places = index.to_frame(index=False)
        parameters = scenario_parameters(dataset)
        columns = {}
        for name in places.columns.drop("classifier"):
            if name == SCENARIO:
                for parameter, by_scenario in parameters.items():
                    columns[parameter] = places[name].map(by_scenario).infer_objects()
            columns[name] = places[name]
        values = pd.DataFrame(columns, places.index)
        self.values = values.loc[:, values.nunique() > 1]
        self.methods = places["classifier"].astype(str).to_numpy()
        self.names: list[str] = list(self.values.columns)
        self.parameters = [name for name in parameters.columns if name in self.names]
        self.dimensions = [name for name in self.names if name not in self.parameters]

    def is_numeric(self, name: str) -> bool:
        return self.values[name].dtype.kind in "iuf"

    def levels(self, name: str) -> list[Any]:
        """List a factor's values: numbers ascending, and others in the study's order."""
        levels = self.values[name].unique().tolist()
        return sorted(levels) if self.is_numeric(name) else list(levels)

    def codes(self, name: str) -> np.ndarray:
        """Give the position among `levels` of each row's value."""
        return np.asarray(pd.Index(self.levels(name)).get_indexer(self.values[name]))

    def count(self, names: Sequence[str]) -> int:
        """Count the combinations of some factors that occur."""
        return len(self.values[list(names)].drop_duplicates()) if names else 1

    def combinations(self, names: Sequence[str]) -> list[dict[str, Any]]:
        """List the combinations of some factors that occur. The last factor changes fastest."""
        if not names:
            return [{}]
        order = np.lexsort([self.codes(name) for name in reversed(names)])
        return list(self.values[list(names)].iloc[order].drop_duplicates().to_dict("records"))

    def at(self, point: dict[str, Any]) -> np.ndarray:
        """Mark the rows that have these values."""
        is_here = np.ones(len(self.values), bool)
        for name, value in point.items():
            is_here &= (self.values[name] == value).to_numpy()
        return is_here

    def others(self, shown: Sequence[str]) -> list[str]:
        """List the further factors that it takes to tell all points apart."""
        needed = [*self._for_scenarios(shown), *(n for n in self.dimensions if n != SCENARIO)]
        return [name for name in self.names if name in needed and name not in shown]

    def _for_scenarios(self, shown: Sequence[str]) -> list[str]:
        """Tell the scenarios apart by parameters that cross, or else by their names.

        The parameters will do only if their titles leave no other unmentioned.
        """
        if SCENARIO not in self.names:
            return []
        candidates = sorted(self.parameters, key=lambda name: self.count([name]))
        if not set(shown) & set(self.parameters):
            candidates = [name for name in candidates if not self.stands_for_others(name)]
        for start in range(len(candidates)):
            crossed = list(shown)
            for name in candidates[start:]:
                if self.count([*crossed, name]) == self.count(crossed) * self.count([name]):
                    crossed.append(name)
            mentioned = set(crossed).union(*map(self.tied_to, crossed))
            tells_apart = self.count([*crossed, SCENARIO]) == self.count(crossed)
            if tells_apart and mentioned.issuperset(self.parameters):
                return crossed
        return [SCENARIO]

    def tied_to(self, name: str) -> list[str]:
        """List the parameters whose values follow from a parameter's, as p may from n."""
        if name not in self.parameters:
            return []
        others = [other for other in self.parameters if other != name]
        return [other for other in others if self.count([name, other]) == self.count([name])]

    def stands_for_others(self, name: str) -> bool:
        """Say whether some parameter follows from this one, without changing in step with it."""
        return any(self.count([other]) < self.count([name]) for other in self.tied_to(name))

    def with_tied(self, point: dict[str, Any]) -> dict[str, Any]:
        """Add the values of the parameters that are tied to those of a point."""
        described: dict[Any, Any] = {}
        for name, value in point.items():
            names = [name, *self.tied_to(name)]
            described |= self.values.loc[self.at({name: value}), names].to_dict("records")[0]
        return described

    def title(self, name: str) -> str:
        """Name a factor and those that are tied to it, as in "n (p)"."""
        return _with_brackets(name, self.tied_to(name))

    def labels(self, name: str) -> list[str]:
        """Write a factor's levels to go with its `title`, as in "50 (10)"."""
        points = self.combinations([name, *self.tied_to(name)])
        return [_with_brackets(point.pop(name), list(point.values())) for point in points]


def _with_brackets(first: Any, others: list[Any]) -> str:
    return f"{first} ({', '.join(map(str, others))})" if others else str(first)
