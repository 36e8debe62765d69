"""A study, checked as a whole and frozen: what the rest of the package works with."""

import contextlib
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import product
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..data.table import Table
from ..errors import InputError, unknown
from ..labels import FOLD, Label, dimensions, find_value
from ..metrics.metric import Metric
from ..resampling.resampling import Resampling
from .cv import CrossValidation
from .grid import Dimension
from .methods import Learner
from .seeds import seed_labels
from .settings import DataPoint, Setting
from .sources import FixedSource, Source


@dataclass(frozen=True, eq=False)
class Design:
    sources: dict[str, Source]  # by data set; a lone one has the label ""
    methods: dict[str, Learner]
    grid: dict[str, Dimension]
    metrics: dict[str, Metric]
    positive: dict[str, Any]  # by data set, where the study names a class
    repetitions: int
    seed: int
    train_fraction: float
    stratify: bool | None
    cv: dict[str, CrossValidation]  # by data set, where it has any
    folder: Path  # where the user's modules are looked for
    repetitions_given: bool = True
    file: Path | None = None  # the TOML file that it was read from, unless it is built in
    until_se: float | None = None
    predictions: bool | None = None  # whether to keep them; None while they are small
    unread: dict[str, str] = field(default_factory=dict)  # why each skipped file of a suite was
    _fold_counts: dict[tuple[str, str], int] = field(default_factory=dict)

    @property
    def dimensions(self) -> dict[str, list[Any]]:
        grid = {name: each.labels for name, each in self.grid.items()}
        return dimensions(self.methods, self.sources, grid, self.repetitions, self.folds)

    @cached_property
    def folds(self) -> int:
        """The most of any data set, or 0 without cross-validation."""
        points = (point for label in self.cv for point in self.data_points(label))
        return max(map(self.count_folds, points), default=0)

    def count_folds(self, point: DataPoint) -> int:
        """In repetition 0, and so in all."""
        if not isinstance(cv := point.resampling.cv, int | None):
            if (key := (point.dataset, point.key)) not in self._fold_counts:
                self._fold_counts[key] = len(point.checked_draw(self.seed).splits)
            return self._fold_counts[key]
        return cv or 1

    def place(self, setting: Setting, repetition: int, fold: int) -> dict[str, Any]:
        return setting.place | {"repetition": repetition} | ({FOLD: fold} if self.cv else {})

    def _points(self, names: list[str]) -> Iterator[tuple[dict[str, Label], dict[str, Any]]]:
        """Each combination of some dimensions, as labels and as values."""
        axes = [zip(self.grid[name].labels, self.grid[name].values, strict=True) for name in names]
        for point in product(*axes):
            pairs = list(zip(names, point, strict=True))
            yield {name: each[0] for name, each in pairs}, {name: each[1] for name, each in pairs}

    def data_points(self, dataset: str) -> Iterator[DataPoint]:
        names = [name for name, dimension in self.grid.items() if dataset in dimension.datasets]
        source = self.sources[dataset]
        cv = self.cv[dataset].splitter if dataset in self.cv else None
        stratify = cv is not None or not source.built_in if self.stratify is None else self.stratify
        for at, values in self._points(names):
            fraction = checked_fraction(values.pop("train_fraction", self.train_fraction))
            at, parameters = {"dataset": dataset, **at} if dataset else at, source.defaults | values
            resampling = Resampling(cv, fraction, stratify)
            yield DataPoint(dataset, at, source, parameters, seed_labels(parameters), resampling)

    def swept(self, label: str) -> dict[str, list[Any]]:
        """The values that the grid gives to a method's parameters, by the method's own names."""
        return {d.methods[label]: d.values for d in self.grid.values() if label in d.methods}

    @cached_property
    def settings(self) -> list[Setting]:
        """What each repetition computes: every method at each point of the grid that reaches it."""
        variants = []
        for label in self.methods:
            own = {name: d.methods[label] for name, d in self.grid.items() if label in d.methods}
            for at, values in self._points(list(own)):
                variants.append((label, at, {own[name]: value for name, value in values.items()}))
        return [
            Setting(label, point.at | at, point, self.methods[label], parameters)
            for dataset in self.sources
            for point in self.data_points(dataset)
            for label, at, parameters in variants
        ]

    @cached_property
    def first_settings(self) -> dict[str, list[Setting]]:
        """By data set, the settings at its first point."""
        found: dict[str, list[Setting]] = {dataset: [] for dataset in self.sources}
        for setting in self.settings:
            earlier = found[setting.data.dataset]
            if not earlier or earlier[0].data is setting.data:
                earlier.append(setting)
        return found

    def with_tables_from(self, load: Callable[[str], Table]) -> "Design":
        """A copy that holds no fixed table, and asks for each by its data set's label."""
        fixed = {
            label: FixedSource(
                each.name, each.written, partial(load, label), built_in=each.built_in
            )
            for label, each in self.sources.items()
            if isinstance(each, FixedSource)
        }
        return replace(self, sources=self.sources | fixed)

    def locate(self, coordinates: Mapping[str, Any]) -> tuple[Setting, int, int]:
        """A cell's setting, repetition and fold, from coordinates that may be typed as text."""
        along = self.dimensions
        chosen = {name: 0 for name, labels in along.items() if len(labels) == 1}
        for name, value in coordinates.items():
            if name not in along:
                raise unknown("dimension", name, along)
            chosen[name] = find_value(name, value, along[name])
        at = {name: along[name][index] for name, index in chosen.items()}
        fitting = [
            setting
            for setting in self.settings
            if at.get("classifier", setting.label) == setting.label
            and all(at.get(name, label) == label for name, label in setting.at.items())
        ]
        setting, folds = fitting[0], self.count_folds(fitting[0].data)
        needed = [*setting.place, "repetition", *[FOLD] * (folds > 1)]
        if missing := [name for name in needed if name not in at]:
            raise InputError(f"To name one cell, also give: {', '.join(missing)}.")
        if (fold := at.get(FOLD, 0) if self.cv else 0) >= folds:
            raise InputError(f"There is no fold {fold} here: this data has {folds}, from 0.")
        return setting, at["repetition"], fold

    @cached_property
    def _by_place(self) -> dict[frozenset[Any], Setting]:
        return {frozenset(each.place.items()): each for each in self.settings}

    def setting_at(self, at: Mapping[str, Any]) -> Setting | None:
        """That of a record, if the design has it."""
        of_split = ("repetition", FOLD) if self.cv else ("repetition",)
        return self._by_place.get(frozenset(item for item in at.items() if item[0] not in of_split))

    def two_classes(self, dataset: str) -> NDArray[Any] | None:
        """The classes at the first point of the grid that has just two."""
        classes = (np.unique(table.y) for _, table in self.tables(dataset) if table)
        return next((each for each in classes if len(each) == 2), None)

    def tables(self, dataset: str) -> Iterator[tuple[DataPoint, Table | None]]:
        """Repetition 0's table at each distinct point, or None where drawing it fails."""
        for point in {each.key: each for each in self.data_points(dataset)}.values():
            table = None
            with contextlib.suppress(Exception):
                table = point.draw(self.seed, 0).table
            yield point, table


def checked_fraction(value: Any) -> float:
    if not isinstance(value, Real) or not 0 < float(value) < 1:
        raise InputError(f"train_fraction must lie between 0 and 1, not {value!r}.")
    return float(value)
