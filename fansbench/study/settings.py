"""From a place in the grid to rows and a seeded estimator."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..data.encoding import Features, Input, Sample, features_of, sample
from ..data.resampling import Resampling
from ..data.splits import Rows, Split, Splits
from ..data.table import Table
from ..errors import InputError, describe_error
from ..evaluation.boosters import Adapter, unfitted_copy
from ..evaluation.inner_folds import keep_groups_apart
from ..evaluation.inputs import check_positions
from ..evaluation.seeding import seed_parameters, seeds
from ..evaluation.structure import column_choices
from ..labels import Label, describe_point
from ..supervision import Stopped
from .bayes import BayesClassifier
from .methods import Learner
from .seeds import streams
from .sources import Source


@dataclass(frozen=True)
class Draw:
    """What all methods share in one fold of one repetition at one data point."""

    table: Table
    splits: Splits  # of the whole repetition
    random_state: int  # the same in each fold, as in scikit-learn's cross_validate
    fold: int = 0
    _features: dict[Input, Features] = field(default_factory=dict, init=False)

    @cached_property
    def split(self) -> Split:
        return self.splits[self.fold]

    @cached_property
    def classes(self) -> tuple[NDArray[Any], NDArray[np.intp]]:
        """All of the table's, and the training rows of each."""
        labels, codes = np.unique(self.table.y, return_inverse=True)
        return labels, np.bincount(codes[self.split.train], minlength=len(labels))

    @cached_property
    def group_numbers(self) -> Rows:
        return np.unique(np.asarray(self.table.groups), return_inverse=True)[1]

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
    resampling: Resampling

    @property
    def key(self) -> str:
        return describe_point(self.seed_labels)

    def draw(self, seed: int, repetition: int, fold: int = 0) -> Draw:
        random = streams(seed, repetition, self.seed_labels)
        table = self.source.draw(random.data, self.parameters)
        return Draw(table, self.resampling.splits(table, random.split), random.random_state, fold)

    def checked_draw(self, seed: int, repetition: int = 0) -> Draw:
        """For the driver, where an error in the user's function is bad input."""
        try:
            return self.draw(seed, repetition)
        except InputError as error:
            if not self.dataset:
                raise
            raise type(error)(f"{self.dataset}: {error}") from error
        except Exception as error:
            place = f" at {describe_point(self.at)}" if self.at else ""
            if isinstance(error, Stopped):
                raise InputError(error.at(place)) from None
            message = f"The data function {self.source.name} failed{place}. {describe_error(error)}"
            raise InputError(message) from error


@dataclass(frozen=True, eq=False)
class Setting:
    """A method at one point of the grid. `at` names only the dimensions that reach it."""

    label: str
    at: dict[str, Label]
    data: DataPoint
    learner: Learner
    parameters: dict[str, Any]

    @property
    def place(self) -> dict[str, Any]:
        return {"classifier": self.label, **self.at}

    @cached_property
    def template(self) -> Any:
        estimator = self.learner.configured(self.parameters)
        if isinstance(estimator, BayesClassifier):
            estimator.set_params(rho=self.data.parameters["rho"])
        return estimator

    @cached_property
    def _seeded(self) -> list[str]:
        return seed_parameters(self.template, self.parameters, self.learner.seeding)

    @cached_property
    def _column_choices(self) -> list[Any]:
        return column_choices(self.template)

    @cached_property
    def adapter(self) -> Adapter:
        return Adapter(self.template)

    def estimator(self, random_state: int) -> Any:
        chosen = seeds(self._seeded, random_state, self.learner.seeding)
        return unfitted_copy(self.template).set_params(**chosen)

    def prepare(self, draw: Draw, input: Input) -> tuple[Any, Sample]:
        """An unfitted estimator and its rows, both new."""
        check_positions(self._column_choices, draw.table, input)
        estimator = self.estimator(draw.random_state)
        rows = self.adapter(estimator, draw.sample(input))
        if (groups := draw.table.groups_of(draw.split.train)) is not None:
            keep_groups_apart(estimator, rows, groups, draw.random_state)
        return estimator, rows
