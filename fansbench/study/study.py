"""The Study: data, methods, a grid and repetitions, checked as a whole."""

import math
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from itertools import product
from numbers import Real
from pathlib import Path
from typing import Any

from ..errors import InputError, unknown, whole_number
from ..labels import PAPER_METHODS, find_value
from .bayes import BayesClassifier
from .cells import Cell, DataPoint, Setting
from .grid import MAX_CELLS, listed, make_dimension, nobody_takes
from .imports import Importer
from .methods import Method, label_of, make_method
from .metrics import make_metrics
from .sources import make_sources


class Study:
    """A grid of methods, parameter values and repetitions. See docs/studies.md.

    Parameters
    ----------
    data : a built-in name, a path, a DataFile, (X, y), a function f(rng, **parameters) that
        returns (X, y), or a dict of these.
    methods : a list of built-in names, or a dict from labels to names and classifiers.
    grid : the values of each dimension. A bare name goes to the data if that takes it, else to
        the built-in methods; "label__parameter" goes to one method.
    repetitions : how many times the data is drawn and split.
    train_fraction : the share of rows to train on.
    seed : with the repetition and the data's parameters, decides all that is random.
    stratify : keep the class shares in each split. By default only for users' data.
    metrics : further scores: "roc_auc", "f1_macro", or functions f(y_true, y_pred).
    """

    def __init__(
        self,
        data: Any,
        *,
        methods: Sequence[Any] | Mapping[str, Any] = PAPER_METHODS,
        grid: Mapping[str, Any] | None = None,
        repetitions: int = 100,
        train_fraction: float = 0.75,
        seed: int = 0,
        stratify: bool | None = None,
        metrics: Sequence[Any] | Mapping[str, Any] = (),
        _importer: Importer | None = None,
        _idle: Sequence[str] = (),  # grid names whose methods were left out on purpose
    ) -> None:
        importer = _importer or Importer(Path.cwd())
        self._folder = importer.folder
        self.repetitions = whole_number("repetitions", repetitions, 1)
        self.seed = whole_number("seed", seed, 0)
        self.train_fraction = _fraction(train_fraction)
        if not isinstance(stratify, bool | None):
            raise InputError(f"stratify must be true or false, not {stratify!r}.")
        self.stratify = stratify
        if not isinstance(grid, Mapping | None):
            raise InputError("grid must give each name its values, as in {'L': [3, 5]}.")
        grid = {name: listed(name, values) for name, values in (grid or {}).items()}

        self._methods = _make_methods(methods, importer)
        self._metrics = make_metrics(metrics, importer)
        self._sources = make_sources(data, importer)
        sizes = [len(self._methods), len(self._sources), *map(len, grid.values())]
        if (cells := math.prod(sizes) * self.repetitions) > MAX_CELLS:
            raise InputError(f"The study has {cells:,} cells, and the limit is {MAX_CELLS:,}.")
        self._grid = {
            name: make_dimension(name, values, self._sources, self._methods)
            for name, values in grid.items()
        }
        self._check_grid(_idle)
        self._check_values()

    def _check_grid(self, idle: Sequence[str]) -> None:
        taken: dict[tuple[str, str], str] = {}
        for name, dimension in self._grid.items():
            if name in self._metrics:
                raise InputError(f"{name!r} is both a grid name and a metric.")
            if not (dimension.datasets or dimension.methods or name in idle):
                raise nobody_takes(name, self._sources, self._methods)
            for taker in dimension.methods.items():
                if taken.setdefault(taker, name) != name:
                    raise InputError(f"{taken[taker]!r} and {name!r} set the same parameter.")

    def _check_values(self) -> None:
        for dataset, source in self._sources.items():
            for point in self._data_points(dataset):
                source.check(point.parameters)
        mixtures = all(
            each.built_in and each.name in ("binary", "multiclass", "example3")
            for each in self._sources.values()
        )
        for label, method in self._methods.items():
            if isinstance(method.estimator, BayesClassifier) and not mixtures:
                raise InputError("Bayes needs the true densities of 'binary' or 'multiclass'.")
            swept = [
                {dimension.methods[label]: value}
                for dimension in self._grid.values()
                if label in dimension.methods
                for value in dimension.values
            ]
            for parameters in swept or [{}]:
                method.check(label, parameters)

    def __repr__(self) -> str:
        sizes = ", ".join(f"{name}: {len(labels)}" for name, labels in self._coordinates().items())
        return f"<Study of {', '.join(each.name for each in self._sources.values())} ({sizes})>"

    def _coordinates(self) -> dict[str, Sequence[Any]]:
        return {
            "classifier": list(self._methods),
            **({} if "" in self._sources else {"dataset": list(self._sources)}),
            **{name: dimension.labels for name, dimension in self._grid.items()},
            "repetition": range(self.repetitions),
        }

    def cell(self, **coordinates: Any) -> Cell:
        """One cell's X_train, y_train, X_test, y_test and unfitted estimator.

        Name a value of each dimension that matters to it and has more than one, as in
        `study.cell(classifier="FANS", rho=0.5, L=3, repetition=0)`.
        """
        setting, repetition = self._locate(coordinates)
        return setting.cell(setting.data.draw(self.seed, repetition))

    def _locate(self, coordinates: Mapping[str, Any]) -> tuple[Setting, int]:
        dimensions = self._coordinates()
        chosen = {name: 0 for name, labels in dimensions.items() if len(labels) == 1}
        for name, value in coordinates.items():
            if name not in dimensions:
                raise unknown("dimension", name, dimensions)
            chosen[name] = find_value(name, value, dimensions[name])
        at = {name: dimensions[name][index] for name, index in chosen.items()}
        fitting = [
            setting
            for setting in self._settings
            if at.get("classifier", setting.label) == setting.label
            and all(at.get(name, label) == label for name, label in setting.at.items())
        ]
        needed = ["classifier", *fitting[0].at, "repetition"]
        if missing := [name for name in needed if name not in at]:
            raise InputError(f"To name one cell, also give: {', '.join(missing)}.")
        return fitting[0], at["repetition"]

    def _points(self, names: list[str]) -> Iterator[tuple[dict[str, Any], dict[str, Any]]]:
        """Each combination of some dimensions, as labels and as values."""
        axes = [
            zip(self._grid[name].labels, self._grid[name].values, strict=True) for name in names
        ]
        for point in product(*axes):
            pairs = list(zip(names, point, strict=True))
            yield {name: each[0] for name, each in pairs}, {name: each[1] for name, each in pairs}

    def _data_points(self, dataset: str) -> Iterator[DataPoint]:
        names = [name for name, dimension in self._grid.items() if dataset in dimension.datasets]
        source = self._sources[dataset]
        stratify = not source.built_in if self.stratify is None else self.stratify
        for at, values in self._points(names):
            fraction = _fraction(values.pop("train_fraction", self.train_fraction))
            at = {"dataset": dataset, **at} if dataset else at
            yield DataPoint(at, source, source.defaults | values, fraction, stratify)

    @cached_property
    def _settings(self) -> list[Setting]:
        """What each repetition computes: every method at each point of the grid that reaches it."""
        variants = []
        for label in self._methods:
            own = {name: d.methods[label] for name, d in self._grid.items() if label in d.methods}
            for at, values in self._points(list(own)):
                variants.append((label, at, {own[name]: value for name, value in values.items()}))
        return [
            Setting(label, point.at | at, point, self._methods[label], parameters)
            for dataset in self._sources
            for point in self._data_points(dataset)
            for label, at, parameters in variants
        ]


def _make_methods(given: Any, importer: Importer) -> dict[str, Method]:
    if not isinstance(given, Mapping):
        given = list(given) if isinstance(given, list | tuple) else [given]
        labels = [label_of(each) for each in given]
        if twice := [label for label in labels if labels.count(label) > 1]:
            raise InputError(f"The method {twice[0]!r} is listed twice. Give labels in a dict.")
        given = dict(zip(labels, given, strict=True))
    if not given or not all(isinstance(label, str) and label.strip() for label in given):
        raise InputError("A study needs one method at least, each labelled with text.")
    return {label: make_method(label, each, importer) for label, each in given.items()}


def _fraction(value: Any) -> float:
    if not isinstance(value, Real) or not 0 < float(value) < 1:
        raise InputError(f"train_fraction must lie between 0 and 1, not {value!r}.")
    return float(value)
