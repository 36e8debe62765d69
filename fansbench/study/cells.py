"""From a place in the grid to rows and a seeded estimator. docs/seeds.md has the rules."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.base import clone

from ..data.splitting import Sample, split
from ..data.table import Table
from ..labels import Label
from .bayes import BayesClassifier
from .fingerprint import digest, to_label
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

    def draw(self, seed: int, repetition: int) -> Draw:
        values = {name: _same_for_equal_numbers(each) for name, each in self.parameters.items()}
        entropy = int(digest([seed, repetition, values]), 16)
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
    def _template(self) -> tuple[Any, list[str], bool]:
        estimator = self.method.configured(self.parameters)
        if isinstance(estimator, BayesClassifier):
            estimator.set_params(rho=self.data.parameters["rho"])
        parameters = estimator.get_params()
        seeded = [name for name in parameters if name.rpartition("__")[2] == "random_state"]
        picks_columns = any(hasattr(each, "transformers") for each in parameters.values())
        named = self.data.source.keeps_frames or picks_columns
        return estimator, [name for name in seeded if name not in self.parameters], named

    def estimator(self, random_state: int) -> Any:
        template, seeded, _ = self._template
        estimator = clone(template)
        return estimator.set_params(**dict.fromkeys(seeded, random_state)) if seeded else estimator

    def cell(self, draw: Draw) -> Cell:
        # Copies, since a classifier may write to its input, which the next one shares.
        X_train, y_train, X_test, y_test = (each.copy() for each in draw.sample[:4])
        if self._template[2]:
            X_train, X_test = (
                pd.DataFrame(X, columns=draw.sample.names) for X in (X_train, X_test)
            )
        return Cell(X_train, y_train, X_test, y_test, self.estimator(draw.random_state))
