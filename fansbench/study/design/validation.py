"""Makes a design from the arguments of a study, and checks them as a whole."""

import inspect
import math
import warnings
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from numbers import Real
from typing import Any

from ...errors import InputError, whole_number
from ...labels import PAPER_METHODS, is_storable, list_some
from ...resampling.splitters import is_users_splitter
from ..bayes import BayesClassifier
from ..data.arguments import make_sources
from ..data.cv import make_cv
from ..data.sources import FixedSource
from ..imports import Importer
from ..learners.arguments import make_learners
from ..learners.learner import Learner
from ..learners.tuning import BUDGET, TunedLearner
from ..metrics import further_metrics, make_positive, named_metrics
from .design import Design, checked_fraction
from .grid import Grid, checked_grid, describe_missed_fans, named_dimensions, unknown_grid_name
from .metric_grid import with_grid_values
from .primary import Primary, given_primary
from .scenarios import make_grid

REPETITIONS = 100
TRAIN_FRACTION = 0.75
_MAX_CELLS = 2_000_000
_MIXTURES = ("binary", "multiclass", "example3")


def make_design(
    importer: Importer,
    optional_names: Sequence[str],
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
    primary: Any = None,
) -> Design:
    """Check the arguments of `Study`, and freeze them as a design.

    Nothing need take the grid's `optional_names`, since their methods were left out on purpose.
    """
    seed = whole_number("seed", seed, 0)
    train_fraction = checked_fraction(train_fraction)
    repetitions_given = repetitions is not None
    if repetitions_given:
        repetitions = whole_number("repetitions", repetitions, 1)
    if not isinstance(stratify, bool | None):
        raise InputError(f"stratify must be true or false, not {stratify!r}.")
    grid = checked_grid(grid)
    learners = make_learners(methods, importer)
    metrics = named_metrics(metrics, importer)
    tunes = any(isinstance(learner, TunedLearner) for learner in learners.values())
    primary = given_primary(primary, metrics, importer, tunes)
    if primary:
        metrics[primary.name] = primary.metric
    sources, unread = make_sources(data, importer, cv)
    cv = make_cv(_without_datasets(cv, unread), sources, importer)
    if not repetitions_given:
        is_split_once = cv or any(source.has_test_set for source in sources.values())
        repetitions = 1 if is_split_once else REPETITIONS
    check_size([len(learners), len(sources), *map(len, grid.values()), repetitions])
    design = Design(
        sources=sources,
        methods=learners,
        grid=make_grid(grid, sources, learners),
        metrics=further_metrics(metrics),
        asked=list(metrics),
        chosen_primary=primary,
        positive=make_positive(_without_datasets(positive, unread), sources),
        repetitions=repetitions,
        seed=seed,
        train_fraction=train_fraction,
        stratify=stratify,
        cv=cv,
        folder=importer.folder,
        repetitions_given=repetitions_given,
        unread=unread,
    )
    design = with_grid_values(design)
    _check_labels(design)
    _check_grid_names(design, design.grid, optional_names)
    for label, scenario in design.scenarios.items():
        try:
            _check_grid_names(design, design.grid | scenario, optional_names)
        except InputError as error:
            raise InputError(f"In the scenario {label!r}: {error}") from error
    _check_parameters(design)
    _check_resampling(design)
    _check_tuning(design)
    return design


def _without_datasets(argument: Any, labels: Collection[str]) -> Any:
    if not isinstance(argument, Mapping):
        return argument
    return {label: value for label, value in argument.items() if label not in labels}


def with_run_options(design: Design, until_se: Any, predictions: Any) -> Design:
    """Set the options that `run` and a study file both have. None leaves one as it is."""
    if not isinstance(predictions, bool | None):
        raise InputError(f"predictions must be true or false, not {predictions!r}.")
    if predictions is not None:
        design = replace(design, predictions=predictions)
    if until_se is not None:
        until_se = checked_standard_error("until_se", until_se, design.chosen_primary)
        most = design.repetitions if design.repetitions_given else REPETITIONS
        design = replace(design, until_se=until_se, repetitions=most)
    return design


def checked_standard_error(name: str, value: Any, primary: Primary | None = None) -> float:
    # A value from 1 is meant as a percentage, unless the user's own metric has such a scale.
    limit = math.inf if primary and primary.metric.is_users else 1
    if not isinstance(value, Real) or not 0 < float(value) < limit:
        metric = primary.name if primary else "the primary metric"
        raise InputError(
            f"{name} is a standard error of {metric}, as a fraction such as 0.002, not {value!r}."
        )
    return float(value)


def check_size(sizes: Iterable[int]) -> None:
    cells = math.prod(sizes)
    if cells > _MAX_CELLS:
        raise InputError(f"The study has {cells:,} cells, and the limit is {_MAX_CELLS:,}.")


def _check_labels(design: Design) -> None:
    labels: list[Any] = [*design.methods, *design.sources, *design.metrics, *design.scenarios]
    for _, dimension in named_dimensions(design.grid):
        labels += dimension.labels
    for label in labels:
        if not is_storable(str(label)):
            raise InputError(f"{label!r} has a character that netCDF cannot store. Rename it.")


def _check_grid_names(design: Design, grid: Grid, optional_names: Sequence[str]) -> None:
    set_by: dict[tuple[str, str], str] = {}  # the grid name for each method and parameter
    for name, dimension in grid.items():
        if name in design.metrics:
            raise InputError(f"{name!r} is both a grid name and a metric.")
        if dimension.datasets or dimension.scenarios:
            continue
        missed = describe_missed_fans(name, design.methods)
        is_for_metrics = any(name in metric.grid_names for metric in design.metrics.values())
        if not (dimension.methods or is_for_metrics or name in optional_names):
            if missed:
                raise InputError(missed[0])
            raise unknown_grid_name(name, design.sources, design.methods)
        for message in missed:
            warnings.warn(message, stacklevel=4)
        for label, parameter in dimension.methods.items():
            if name == BUDGET and BUDGET in design.methods[label].written:
                raise InputError(
                    f"The method {label!r} has its own budget, and the grid gives one to every "
                    "-tuned method. Remove one of the two, or give the grid label__budget for "
                    "each of the others."
                )
            first_name = set_by.setdefault((label, parameter), name)
            if first_name != name:
                raise InputError(f"{first_name!r} and {name!r} set the same parameter.")
            if "__" not in name:
                _warn_if_replaced(name, label, design.methods[label], parameter)


def _warn_if_replaced(name: str, label: str, learner: Learner, parameter: str) -> None:
    """Warn where a bare grid name overrides a value by which two methods may have differed."""
    if not learner.is_paper_method:
        return
    own = learner.estimator.get_params()[parameter]
    default = inspect.signature(type(learner.estimator)).parameters[parameter].default
    if repr(own) != repr(default):
        warnings.warn(
            f"The grid's {name!r} replaces the {parameter}={own!r} of {label!r}. To vary only "
            f"other methods, give the grid label__{name} for each of those.",
            stacklevel=5,
        )


def _check_parameters(design: Design) -> None:
    for dataset, source in design.sources.items():
        for point in design.data_points(dataset):
            source.check(point.parameters)
    sources = design.sources.values()
    are_mixtures = all(source.built_in and source.name in _MIXTURES for source in sources)
    for label, learner in design.methods.items():
        if isinstance(learner.estimator, BayesClassifier) and not are_mixtures:
            raise InputError("Bayes needs the true densities of 'binary' or 'multiclass'.")
        dimensions = [axis for _, axis in named_dimensions(design.grid) if label in axis.methods]
        if not dimensions:
            learner.check(label, {})
        for dimension in dimensions:
            for value in dimension.values:
                learner.check(label, {dimension.methods[label]: value})


def _check_tuning(design: Design) -> None:
    primary = design.chosen_primary
    if design.tuned and primary and primary.metric.higher_is_better is None:
        raise InputError(
            f"{list_some(design.tuned)} cannot tune for the primary metric {primary.name}, as it "
            "is not known whether higher is better. Give it as make_scorer(function, "
            'greater_is_better=...), or name another, as in primary="accuracy".'
        )


def _check_resampling(design: Design) -> None:
    """Split each fixed table once. Whatever calls the user's code is left to the run."""
    for label, cv in design.cv.items():
        source = design.sources[label]
        is_users_table = isinstance(source, FixedSource) and not source.built_in
        if is_users_table and not is_users_splitter(cv.splitter):
            next(design.data_points(label)).checked_draw(design.seed)
    if all(isinstance(cv.splitter, int) for cv in design.cv.values()):
        check_size(map(len, design.dimensions.values()))
