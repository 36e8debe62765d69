"""From a place in the grid to rows and a seeded estimator. docs/seeds.md has the rules."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.base import clone

from ..data.splitting import Sample, split
from ..data.table import Table
from ..errors import InputError
from ..labels import Label, describe_point
from .bayes import BayesClassifier
from .identity.fingerprint import digest, to_label
from .methods import Method
from .sources import Source

_DATA, _SPLIT, _ESTIMATOR = range(3)


class Cell(NamedTuple):
    X_train: Any
    y_train: Any
    X_test: Any
    y_test: Any
    estimator: Any


class Draw(NamedTuple):
    """What all methods of a repetition share."""

    table: Table
    sample: Sample
    random_state: int


@dataclass(frozen=True, eq=False)
class DataPoint:
    """A data source at one value of each of its parameters."""

    at: dict[str, Label]
    source: Source
    parameters: dict[str, Any]
    train_fraction: float
    stratify: bool

    @cached_property
    def _values(self) -> dict[str, Label]:
        return {
            name: _same_for_equal_numbers(self.parameters[name]) for name in sorted(self.parameters)
        }

    @property
    def key(self) -> str:
        return describe_point(self._values)

    def draw(self, seed: int, repetition: int) -> Draw:
        entropy = int(digest([seed, repetition, self._values]), 16)
        streams = np.random.SeedSequence(entropy).spawn(3)
        table = self.source.draw(np.random.default_rng(streams[_DATA]), self.parameters)
        rng = np.random.default_rng(streams[_SPLIT])
        random_state = int(streams[_ESTIMATOR].generate_state(1)[0] >> 1)
        return Draw(table, split(table, self.train_fraction, self.stratify, rng), random_state)


def _same_for_equal_numbers(value: Any) -> Label:
    label = to_label(value)
    return int(label) if isinstance(label, float) and label.is_integer() else label


@dataclass(frozen=True, eq=False)
class Setting:
    """A method at one point of the grid. `at` names only the dimensions that reach it."""

    label: str
    at: dict[str, Label]
    data: DataPoint
    method: Method
    parameters: dict[str, Any]

    @cached_property
    def _template(self) -> Any:
        estimator = self.method.configured(self.parameters)
        if isinstance(estimator, BayesClassifier):
            estimator.set_params(rho=self.data.parameters["rho"])
        return estimator

    @cached_property
    def _seeded(self) -> list[str]:
        names = (name for name in self._template.get_params() if name not in self.parameters)
        return [name for name in names if name.rpartition("__")[2] == "random_state"]

    @cached_property
    def _column_choices(self) -> list[Any]:
        """Those of every ColumnTransformer in the estimator."""
        parts = self._template.get_params().values()
        return [entry[2] for part in parts for entry in getattr(part, "transformers", ())]

    def estimator(self, random_state: int) -> Any:
        return clone(self._template).set_params(**dict.fromkeys(self._seeded, random_state))

    def cell(self, draw: Draw) -> Cell:
        # Copies, since a classifier may write to its input, which the next one shares.
        X_train, y_train, X_test, y_test = (each.copy() for each in draw.sample[:4])
        if draw.table.categories and any(map(_is_positional, self._column_choices)):
            raise InputError(
                f"{self.label} picks columns by position, but text columns become indicators "
                "before any method sees them, which moves the positions. Pick columns by name."
            )
        if self.data.source.keeps_frames or self._column_choices:
            X_train, X_test = (
                pd.DataFrame(X, columns=draw.sample.names) for X in (X_train, X_test)
            )
        return Cell(X_train, y_train, X_test, y_test, self.estimator(draw.random_state))


def _is_positional(columns: Any) -> bool:
    ends = [columns.start or 0, columns.stop or 0] if isinstance(columns, slice) else columns
    return np.asarray(ends).dtype.kind in "ib"
