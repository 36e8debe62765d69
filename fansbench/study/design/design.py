"""A study, checked as a whole and frozen: what the rest of the package works with."""

import contextlib
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...data.table import Table
from ...errors import InputError, unknown
from ...labels import (
    FOLD,
    SCENARIO,
    VARIABLES,
    Label,
    dimensions,
    find_value,
    to_label,
    with_scenario_named,
)
from ...metrics.metric import Metric
from ...resampling.resampling import Resampling
from ...store.definition import Definition
from ..data.cv import CrossValidation
from ..data.sources import FixedSource, Source
from ..learners.learner import Learner
from ..learners.tuning import TunedLearner, tuning_parameters
from .grid import Choices, Grid, choices_of, grid_points, named_dimensions
from .metric_grid import scenario_defaults, split_by_scoring
from .primary import Primary, default_primary, has_dominant_class, most
from .seeds import seed_labels
from .settings import DataPoint, LatestSplits, Setting


@dataclass(frozen=True, eq=False)
class Design:
    sources: dict[str, Source]  # by data set; a lone one has the label ""
    methods: dict[str, Learner]
    grid: Grid
    metrics: dict[str, Metric]  # but for those that every cell has
    asked: list[str]  # the names of all metrics that the study gives
    chosen_primary: Primary | None  # None until the data has been seen, if that decides
    positive: dict[str, Any]  # by data set, where the study names a class
    repetitions: int
    seed: int
    train_fraction: float
    stratify: bool | None
    cv: dict[str, CrossValidation]  # by data set, where it has any
    folder: Path  # where the user's modules are looked for
    repetitions_given: bool = True  # False if `repetitions` is a default
    file: Path | None = None  # the TOML file that it was read from, unless it is built in
    # Of a study from a run folder: the part of the stored definition that no option has replaced.
    rebuilt_from: Definition | None = None
    until_se: float | None = None
    predictions: bool | None = None  # whether to keep them; None while they are small
    unread: dict[str, str] = field(default_factory=dict)  # the error of each file that was skipped
    _fold_counts: dict[tuple[str, str], int] = field(default_factory=dict)
    _latest_splits: LatestSplits = field(default_factory=LatestSplits)

    @property
    def dimensions(self) -> dict[str, list[Any]]:
        """The labels along each dimension of the results."""
        grid = {name: dimension.labels for name, dimension in self.grid.items()}
        return dimensions(self.methods, self.sources, grid, self.repetitions, self.folds)

    @property
    def scenarios(self) -> Mapping[str, Grid]:
        """What each named scenario sets, if the grid has any."""
        return self.grid[SCENARIO].scenarios if SCENARIO in self.grid else {}

    @property
    def scenario_values(self) -> dict[str, dict[str, Label]]:
        """Each scenario's parameters as the results show them, with the defaults."""
        if not self.scenarios:
            return {}
        defaults = scenario_defaults(self, self.grid[SCENARIO])
        known = {name: to_label(value) for name, value in defaults.items() if value is not None}
        return {
            label: known | {name: dimension.labels[0] for name, dimension in scenario.items()}
            for label, scenario in self.scenarios.items()
        }

    @cached_property
    def grid_names(self) -> list[str]:
        """The names that the grid gives values, those within scenarios too."""
        return list(dict(named_dimensions(self.grid)))

    @cached_property
    def primary(self) -> Primary:
        """The metric that leads, tunes and stops. Finding it may draw the data."""
        return self.chosen_primary or default_primary(list(map(self._is_imbalanced, self.sources)))

    def _is_imbalanced(self, dataset: str) -> bool:
        if self.sources[dataset].built_in:
            return False  # none is, and drawing them all would be slow
        return most([has_dominant_class(table.y) for _, table in self.tables(dataset) if table])

    def with_primary(self, primary: Primary) -> "Design":
        """Make a copy that has this primary metric, and computes it."""
        metrics = dict(self.metrics)
        if primary.name not in VARIABLES:
            metrics.setdefault(primary.name, primary.metric)
        return replace(self, chosen_primary=primary, metrics=metrics)

    @cached_property
    def tuned(self) -> list[str]:
        """The labels of the methods that tune for the primary metric."""
        return [
            label
            for label, learner in self.methods.items()
            if isinstance(learner, TunedLearner)
            and all(dimension.methods.get(label) != "scoring" for dimension in self.grid.values())
        ]

    def _tuning(self, label: str, dataset: str, parameters: dict[str, Any]) -> dict[str, Any]:
        if label not in self.tuned or "scoring" in parameters:  # a scenario may set it
            return {}
        return tuning_parameters(self.primary.name, self.primary.metric, self.positive.get(dataset))

    @cached_property
    def folds(self) -> int:
        """The most folds of any data set, or 0 without cross-validation."""
        counts = [self.count_folds(point) for label in self.cv for point in self.data_points(label)]
        return max(counts, default=0)

    def count_folds(self, point: DataPoint) -> int:
        """Count the folds of repetition 0. All repetitions have as many."""
        cv = point.resampling.cv
        if cv is None:
            return 1
        if isinstance(cv, int):
            return cv
        key = (point.dataset, point.key)
        if key not in self._fold_counts:
            self._fold_counts[key] = len(point.checked_draw(self.seed).splits)
        return self._fold_counts[key]

    def place(self, setting: Setting, repetition: int, fold: int) -> dict[str, Any]:
        """Give the coordinates of a cell."""
        place = setting.place | {"repetition": repetition}
        if self.cv:
            place[FOLD] = fold
        return place

    def data_points(self, dataset: str) -> Iterator[DataPoint]:
        """Yield a data set at each point of the grid that reaches it."""
        source = self.sources[dataset]
        cv = self.cv[dataset].splitter if dataset in self.cv else None
        stratify = self.stratify
        if stratify is None:
            stratify = cv is not None or not source.built_in
        for at, taken, covered in grid_points(self._choices, lambda axis: dataset in axis.datasets):
            if dataset:
                at = {"dataset": dataset, **at}
            values = {name: dimension.values[0] for name, dimension in taken.items()}
            fraction = checked_fraction(values.pop("train_fraction", self.train_fraction))
            resampling = Resampling(cv, fraction, stratify)
            parameters = source.defaults | values
            labels = seed_labels(parameters)
            yield DataPoint(
                dataset, at, source, parameters, labels, resampling, covered, self._latest_splits
            )

    def forget_splits(self) -> None:
        """Ask a splitter anew, since the user may have changed it since it was last asked."""
        if not all(isinstance(cv.splitter, int) for cv in self.cv.values()):
            self._latest_splits.made_from = ()

    @cached_property
    def _choices(self) -> Choices:
        return choices_of(self.grid)

    @cached_property
    def settings(self) -> list[Setting]:
        """What each repetition computes: every method at each point of the grid that reaches it."""
        settings: list[Setting] = []
        for dataset in self.sources:
            for point in self.data_points(dataset):
                for label in self.methods:
                    settings += self._settings_of(label, point)
        return settings

    def _settings_of(self, label: str, point: DataPoint) -> Iterator[Setting]:
        learner = self.methods[label]
        of_data = point.parameters | {"train_fraction": point.resampling.train_fraction}
        for at, taken, covered in grid_points(point.covered, lambda axis: label in axis.methods):
            parameters = {axis.methods[label]: axis.values[0] for axis in taken.values()}
            parameters |= self._tuning(label, point.dataset, parameters)
            values = {name: of_data[name] for name in self.grid_names if name in of_data}
            values |= {name: axis.values[0] for name, axis in taken.items()}
            setting = Setting(label, point.at | at, point, learner, parameters, values, covered)
            yield from split_by_scoring(setting)

    @cached_property
    def first_settings(self) -> dict[str, list[Setting]]:
        """The settings at the first point of each data set."""
        by_dataset: dict[str, list[Setting]] = {dataset: [] for dataset in self.sources}
        for setting in self.settings:
            earlier = by_dataset[setting.data.dataset]
            if not earlier or earlier[0].data is setting.data:
                earlier.append(setting)
        return by_dataset

    def with_tables_from(self, load: Callable[[str], Table]) -> "Design":
        """Make a copy that holds no fixed table, and asks `load` for each by its label."""
        sources = dict(self.sources)
        for label, source in self.sources.items():
            if isinstance(source, FixedSource):
                sources[label] = FixedSource(
                    source.name, source.written, partial(load, label), built_in=source.built_in
                )
        return replace(self, sources=sources, _latest_splits=LatestSplits())

    def locate(self, coordinates: Mapping[str, Any]) -> tuple[Setting, int, int]:
        """Find a cell's setting, repetition and fold. The coordinates may be typed as text."""
        axes = self.dimensions
        at = {name: labels[0] for name, labels in axes.items() if len(labels) == 1}
        for name, value in with_scenario_named(coordinates, self.scenario_values).items():
            if name not in axes:
                raise unknown("dimension", name, axes)
            at[name] = axes[name][find_value(name, value, axes[name])]
        settings = [setting for setting in self.settings if setting.covers(at)]
        setting = settings[0]
        folds = self.count_folds(setting.data)
        needed = [name for name in axes if any(name in other.place for other in settings)]
        needed.append("repetition")
        if folds > 1:
            needed.append(FOLD)
        missing = [name for name in needed if name not in at]
        if missing:
            raise InputError(f"To name one cell, also give: {', '.join(missing)}.")
        fold = at.get(FOLD, 0)
        if fold >= folds:
            raise InputError(f"There is no fold {fold} here: this data has {folds}, from 0.")
        return setting, at["repetition"], fold

    @cached_property
    def _settings_by_place(self) -> dict[frozenset[Any], Setting]:
        return {frozenset(setting.place.items()): setting for setting in self.settings}

    def setting_at(self, at: Mapping[str, Any]) -> Setting | None:
        """Find the setting of a record's cell, if the design has it."""
        place = {name: label for name, label in at.items() if name not in ("repetition", FOLD)}
        return self._settings_by_place.get(frozenset(place.items()))

    def two_classes(self, dataset: str) -> NDArray[Any] | None:
        """Give the classes at the first point of the grid that has just two."""
        for _, table in self.tables(dataset):
            if table:
                classes = np.unique(table.y)
                if len(classes) == 2:
                    return classes
        return None

    def tables(self, dataset: str) -> Iterator[tuple[DataPoint, Table | None]]:
        """Yield each distinct point with its table in repetition 0, or None if drawing fails."""
        distinct = {point.key: point for point in self.data_points(dataset)}
        for point in distinct.values():
            table = None
            with contextlib.suppress(Exception):
                table = point.table(self.seed)
            yield point, table


def checked_fraction(value: Any) -> float:
    if not isinstance(value, Real) or not 0 < float(value) < 1:
        raise InputError(f"train_fraction must lie between 0 and 1, not {value!r}.")
    return float(value)
