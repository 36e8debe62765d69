"""From a place in the grid to rows and a seeded estimator."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from ..data.encoding import Features, Input, Sample, features_of, sample
from ..data.resampling import Split, hold_out
from ..data.table import Table
from ..evaluation.boosters import Adapter, unfitted_copy
from ..evaluation.inputs import check_positions
from ..evaluation.seeding import seed_parameters, seeds
from ..evaluation.structure import column_choices
from ..labels import Label, describe_point
from .bayes import BayesClassifier
from .methods import Learner
from .seeds import streams
from .sources import Source


@dataclass(frozen=True)
class Draw:
    """What all methods share in one repetition at one data point."""

    table: Table
    split: Split
    random_state: int
    _features: dict[Input, Features] = field(default_factory=dict)

    def sample(self, input: Input) -> Sample:
        if input not in self._features:
            self._features[input] = features_of(self.table, self.split.train, input)
        return sample(self._features[input], self.table.y, self.split)


@dataclass(frozen=True, eq=False)
class DataPoint:
    """A data source at one value of each of its parameters."""

    dataset: str
    at: dict[str, Label]
    source: Source
    parameters: dict[str, Any]
    seed_labels: dict[str, Label]
    train_fraction: float
    stratify: bool

    @property
    def key(self) -> str:
        return describe_point(self.seed_labels)

    def draw(self, seed: int, repetition: int) -> Draw:
        random = streams(seed, repetition, self.seed_labels)
        table = self.source.draw(random.data, self.parameters)
        split = hold_out(table.y, self.train_fraction, self.stratify, random.split)
        return Draw(table, split, random.random_state)


@dataclass(frozen=True, eq=False)
class Setting:
    """A method at one point of the grid. `at` names only the dimensions that reach it."""

    label: str
    at: dict[str, Label]
    data: DataPoint
    learner: Learner
    parameters: dict[str, Any]

    def place(self, repetition: int) -> dict[str, Any]:
        return {"classifier": self.label, **self.at, "repetition": repetition}

    @cached_property
    def _template(self) -> Any:
        estimator = self.learner.configured(self.parameters)
        if isinstance(estimator, BayesClassifier):
            estimator.set_params(rho=self.data.parameters["rho"])
        return estimator

    @cached_property
    def _seeded(self) -> list[str]:
        return seed_parameters(self._template, self.parameters, self.learner.seeding)

    @cached_property
    def _column_choices(self) -> list[Any]:
        return column_choices(self._template)

    @cached_property
    def adapter(self) -> Adapter:
        return Adapter(self._template)

    def estimator(self, random_state: int) -> Any:
        chosen = seeds(self._seeded, random_state, self.learner.seeding)
        return unfitted_copy(self._template).set_params(**chosen)

    def prepare(self, draw: Draw, input: Input) -> tuple[Any, Sample]:
        """An unfitted estimator and its rows, both new."""
        check_positions(self._column_choices, draw.table, input)
        estimator = self.estimator(draw.random_state)
        return estimator, self.adapter(estimator, draw.sample(input))
