"""Turns a place in the grid into rows and a seeded estimator."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...data.encoding import Input, Sample, features_of
from ...data.splits import Rows, Split, Splits
from ...data.table import Table
from ...errors import InputError, describe_error
from ...isolation import CallAborted
from ...labels import Label, describe_point
from ...methods.inputs.columns import is_all_numbers
from ...methods.inputs.rule import InputRule
from ...methods.preparation.factory import EstimatorFactory
from ...methods.preparation.groups import prepare_for_routing
from ...methods.preparation.inner_folds import keep_groups_apart
from ...resampling.resampling import Resampling
from ..bayes import BayesClassifier
from ..data.sources import FixedSource, Source
from ..learners.learner import Learner
from .grid import Choices
from .seeds import streams

_MOST_VALUES_KEPT = 10_000_000  # of a table whose encoded copy a worker holds between cells


@dataclass(frozen=True)
class Draw:
    """What all methods share in one fold of one repetition at one data point."""

    table: Table
    splits: Splits  # of the whole repetition
    random_state: int  # the same in each fold, as in scikit-learn's cross_validate
    fold: int = 0
    _features: dict[Input, Any] = field(default_factory=dict, init=False)
    _inputs: dict[InputRule, Input] = field(default_factory=dict, init=False)

    def in_fold(self, fold: int) -> "Draw":
        """Give another fold of the repetition, which need not look through the table again."""
        other = replace(self, fold=fold)
        vars(other).update(
            classes=self.classes, is_all_numbers=self.is_all_numbers, _inputs=self._inputs
        )
        return other

    def input_for(self, rule: InputRule) -> Input:
        if rule not in self._inputs:
            self._inputs[rule] = rule.choose(self.table).input
        return self._inputs[rule]

    @cached_property
    def split(self) -> Split:
        return self.splits[self.fold]

    @cached_property
    def classes(self) -> NDArray[Any]:
        """The table's classes, sorted."""
        return np.unique(self.table.y)

    @cached_property
    def training_counts(self) -> NDArray[np.intp]:
        """How many training rows each of the classes has."""
        codes = np.searchsorted(self.classes, self.table.y[self.split.train])
        return np.bincount(codes, minlength=len(self.classes))

    @cached_property
    def is_all_numbers(self) -> bool:
        return is_all_numbers(self.table)

    @cached_property
    def group_numbers(self) -> Rows:
        """Each row's group, as a number from 0."""
        return np.unique(np.asarray(self.table.groups), return_inverse=True)[1]

    def features(self, input: Input) -> Any:
        """Give the table's features in one form. Small ones are made once for all methods."""
        if input in self._features:
            return self._features[input]
        features = features_of(self.table, self.split.train, input)
        if self.table.values.size <= _MOST_VALUES_KEPT:
            self._features[input] = features
        return features


@dataclass(eq=False)
class LatestSplits:
    """The splits of a fixed table that the driver made last. Many of its checks ask for them."""

    made_from: tuple[Any, ...] = ()
    splits: Splits = field(init=False, repr=False)
    random_state: int = 0


@dataclass(frozen=True, eq=False)
class DataPoint:
    """A data source at one value of each of its parameters."""

    dataset: str
    at: dict[str, Label]  # its coordinates in the results
    source: Source
    parameters: dict[str, Any]  # for the data function, with its defaults
    seed_labels: dict[str, Label]
    resampling: Resampling
    covered: Choices  # the part of the grid that has this data
    latest: LatestSplits  # one for the whole design

    @property
    def key(self) -> str:
        """A text that is equal for the points of a data set that draw the same tables."""
        return describe_point(self.seed_labels)

    def draw(self, seed: int, repetition: int, fold: int = 0) -> Draw:
        random = streams(seed, repetition, self.seed_labels)
        table = self.source.draw(random.data, self.parameters)
        splits = self.resampling.splits(table, random.split)
        return Draw(table, splits, random.random_state, fold)

    def repeats_itself(self, seed: int) -> bool:
        """Say whether two repetitions have the same rows, or at least the same test set."""
        try:
            tables = [self.draw(seed, repetition).table for repetition in (0, 1)]
        except Exception:  # the user's, and in a repetition that the study may not have
            return False
        first, second = (table.row_checksums()[table.test_from :].sum() for table in tables)
        return bool(first == second)

    def table(self, seed: int) -> Table:
        """Give the table of repetition 0. A fixed one needs no draw."""
        if isinstance(self.source, FixedSource):
            return self.source.table
        return self.draw(seed, 0).table

    def checked_draw(self, seed: int, repetition: int = 0) -> Draw:
        """Give what `draw_anew` does, without splitting a fixed table twice in a row."""
        if not isinstance(self.source, FixedSource):
            return self.draw_anew(seed, repetition)
        latest = self.latest
        made_from = (self.source, self.resampling, seed, repetition)
        if latest.made_from != made_from:
            draw = self.draw_anew(seed, repetition)
            latest.made_from = made_from
            latest.splits = draw.splits
            latest.random_state = draw.random_state
        return Draw(self.source.table, latest.splits, latest.random_state)

    def draw_anew(self, seed: int, repetition: int = 0) -> Draw:
        """Draw in the driver, where an error in the user's function is bad input."""
        try:
            return self.draw(seed, repetition)
        except InputError as error:
            if not self.dataset:
                raise
            raise type(error)(f"{self.dataset}: {error}") from error
        except Exception as error:
            place = f" at {describe_point(self.at)}" if self.at else ""
            if isinstance(error, CallAborted):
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
    grid_values: dict[str, Any]  # of the names that reach its data or its method, scenarios' too
    covered: Choices  # the part of the grid that its results fill

    @property
    def place(self) -> dict[str, Any]:
        """The coordinates of its cells, but for the repetition and the fold."""
        return {"classifier": self.label, **self.at}

    def covers(self, at: Mapping[str, Any]) -> bool:
        """Tell whether its results lie at these coordinates, which may leave out dimensions."""
        labels = {"classifier": [self.label], "dataset": [self.data.dataset], **self.covered}
        return all(label in labels[name] for name, label in at.items() if name in labels)

    @cached_property
    def template(self) -> Any:
        """The estimator with this point's parameters, not yet seeded."""
        estimator = self.learner.configured(self.parameters)
        if isinstance(estimator, BayesClassifier):
            estimator.set_params(rho=self.data.parameters["rho"])
        return estimator

    @cached_property
    def input_rule(self) -> InputRule:
        return InputRule(self.template, self.learner.input)

    @cached_property
    def _factory(self) -> EstimatorFactory:
        return EstimatorFactory(self.template, swept=self.parameters)

    def estimator(self, draw: Draw) -> Any:
        """Make the seeded, unfitted estimator for a draw."""
        counts = draw.training_counts
        smallest_class = int(counts[counts > 0].min())
        return self._factory.estimator(draw.random_state, draw.is_all_numbers, smallest_class)

    def prepare(self, draw: Draw) -> tuple[Any, Sample]:
        """Make an unfitted estimator and its rows, both new."""
        estimator = self.estimator(draw)
        input = draw.input_for(self.input_rule)
        sample = self.input_rule.sample(draw.features(input), draw.table, draw.split, input)
        groups = draw.table.groups_of(draw.split.train)
        if groups is not None:
            keep_groups_apart(estimator, sample, groups, draw.random_state)
            if self._factory.takes_groups:
                prepare_for_routing(estimator, draw.random_state)
                sample = sample._replace(groups=groups)
        return estimator, sample
