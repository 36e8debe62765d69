"""Makes a design from the arguments of a study, and checks them as a whole."""

import math
import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from numbers import Real
from typing import Any

from ..errors import InputError, whole_number
from ..labels import FOLD, PAPER_METHODS, is_storable
from ..resampling.resampling import is_users_splitter
from .bayes import BayesClassifier
from .cv import make_cv
from .data_sets import make_sources
from .design import Design, checked_fraction
from .grid import MAX_CELLS, listed, make_dimension, nobody_takes, passed_by
from .imports import Importer
from .methods import make_learners
from .metrics import make_metrics, make_positive
from .sources import FixedSource

REPETITIONS, TRAIN_FRACTION = 100, 0.75


def make_design(
    importer: Importer,
    idle: Sequence[str],  # grid names whose methods were left out on purpose
    data: Any,
    methods: Any = PAPER_METHODS,
    grid: Any = None,
    repetitions: Any = None,
    train_fraction: Any = TRAIN_FRACTION,
    seed: Any = 0,
    stratify: Any = None,
    metrics: Any = (),
    positive: Any = None,
    cv: Any = None,
) -> Design:
    """The arguments after the first two are those of `Study`."""
    seed, train_fraction = whole_number("seed", seed, 0), checked_fraction(train_fraction)
    if given := repetitions is not None:
        repetitions = whole_number("repetitions", repetitions, 1)
    if not isinstance(stratify, bool | None):
        raise InputError(f"stratify must be true or false, not {stratify!r}.")
    if not isinstance(grid, Mapping | None):
        raise InputError("grid must give each name its values, as in {'L': [3, 5]}.")
    grid = {name: listed(name, values) for name, values in (grid or {}).items()}
    learners, metrics = make_learners(methods, importer), make_metrics(metrics, importer)
    sources, unread = make_sources(data, importer, cv)
    cv, positive = (_without(each, unread) for each in (cv, positive))
    cv = make_cv(cv, sources, importer)
    if not given:
        split_once = cv or any(each.has_test_set for each in sources.values())
        repetitions = 1 if split_once else REPETITIONS
    check_size([len(learners), len(sources), *map(len, grid.values()), repetitions])
    grid = {name: make_dimension(name, values, sources, learners) for name, values in grid.items()}
    positive = make_positive(positive, sources)
    design = Design(
        sources,
        learners,
        grid,
        metrics,
        positive,
        repetitions,
        seed,
        train_fraction,
        stratify,
        cv,
        importer.folder,
        given,
        unread=unread,
    )
    _check_labels(design)
    _check_grid(design, idle)
    _check_values(design)
    _check_resampling(design)
    return design


def _without(given: Any, unread: Mapping[str, str]) -> Any:
    """An argument that may go by data set."""
    return (
        {k: v for k, v in given.items() if k not in unread} if isinstance(given, Mapping) else given
    )


def with_run_options(design: Design, until_se: Any, predictions: Any) -> Design:
    """None leaves an option as it is."""
    if not isinstance(predictions, bool | None):
        raise InputError(f"predictions must be true or false, not {predictions!r}.")
    if predictions is not None:
        design = replace(design, predictions=predictions)
    if until_se is not None:
        most = design.repetitions if design.repetitions_given else REPETITIONS
        design = replace(design, until_se=standard_error("until_se", until_se), repetitions=most)
    return design


def standard_error(name: str, value: Any) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 < float(value) < 1:
        raise InputError(
            f"{name} is a standard error of accuracy, as a fraction such as 0.002, not {value!r}."
        )
    return float(value)


def check_size(sizes: Iterable[int]) -> None:
    if (cells := math.prod(sizes)) > MAX_CELLS:
        raise InputError(f"The study has {cells:,} cells, and the limit is {MAX_CELLS:,}.")


def _check_labels(design: Design) -> None:
    of_grid = (label for each in design.grid.values() for label in each.labels)
    for label in (*design.methods, *design.sources, *design.metrics, *of_grid):
        if not is_storable(str(label)):
            raise InputError(f"{label!r} has a character that netCDF cannot store. Rename it.")


def _check_resampling(design: Design) -> None:
    if design.cv and FOLD in (*design.grid, *design.metrics):
        raise InputError(f"With cv, the results have a dimension {FOLD!r}. Rename your own.")
    for label, (splitter, _) in design.cv.items():  # what calls users' code is left to the run
        source = design.sources[label]
        if isinstance(source, FixedSource) and not (source.built_in or is_users_splitter(splitter)):
            next(design.data_points(label)).checked_draw(design.seed)
    if all(isinstance(each.splitter, int) for each in design.cv.values()):
        check_size(map(len, design.dimensions.values()))


def _check_grid(design: Design, idle: Sequence[str]) -> None:
    taken: dict[tuple[str, str], str] = {}
    for name, dimension in design.grid.items():
        if name in design.metrics:
            raise InputError(f"{name!r} is both a grid name and a metric.")
        passed = [] if dimension.datasets else passed_by(name, design.methods)
        if not (dimension.datasets or dimension.methods or name in idle):
            raise (
                InputError(passed[0])
                if passed
                else nobody_takes(name, design.sources, design.methods)
            )
        for message in passed:
            warnings.warn(message, stacklevel=4)
        for taker in dimension.methods.items():
            if taken.setdefault(taker, name) != name:
                raise InputError(f"{taken[taker]!r} and {name!r} set the same parameter.")


def _check_values(design: Design) -> None:
    for dataset, source in design.sources.items():
        for point in design.data_points(dataset):
            source.check(point.parameters)
    mixtures = all(
        each.built_in and each.name in ("binary", "multiclass", "example3")
        for each in design.sources.values()
    )
    for label, learner in design.methods.items():
        if isinstance(learner.estimator, BayesClassifier) and not mixtures:
            raise InputError("Bayes needs the true densities of 'binary' or 'multiclass'.")
        swept = [{name: value} for name, values in design.swept(label).items() for value in values]
        for parameters in swept or [{}]:
            learner.check(label, parameters)
