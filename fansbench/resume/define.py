"""Describes a design as the definition that a run folder keeps."""

import inspect
import json
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.base import clone

from ..data.simulations import SIMULATIONS_REVISION
from ..data.table import Table
from ..labels import to_label
from ..metrics.lookup import without_partial
from ..metrics.metric import Metric, is_from_sklearn
from ..store.definition import (
    FAILED_DRAW,
    DataEntry,
    Definition,
    DefinitionEntry,
    DimensionEntry,
    Fingerprint,
    FoldCount,
    MethodEntry,
    MetricEntry,
    ScenarioEntry,
)
from ..study.data.sources import FixedSource, FunctionSource
from ..study.design.design import Design
from ..study.design.grid import Dimension, Grid, named_dimensions
from ..study.design.input_choices import first_choices
from ..study.design.metric_grid import scenario_defaults
from ..study.design.seeds import seed_labels
from .bytecode import variables_read
from .fingerprint import fingerprint, short_digest


def define(design: Design) -> Definition:
    class_pairs = _class_pairs(design)
    methods = _define_methods(design, class_pairs)
    return Definition(
        seed=design.seed,
        repetitions=design.repetitions,
        train_fraction=None if "train_fraction" in design.grid else design.train_fraction,
        grid=_define_grid(design, design.grid),
        data={label: _define_data(design, label) for label in design.sources},
        methods=methods,
        metrics={
            name: define_metric(metric, design.folder, class_pairs, design.positive)
            for name, metric in design.metrics.items()
        },
        primary=design.primary.name,
        asked=design.asked,
    )


def _define_grid(design: Design, grid: Grid) -> dict[str, DimensionEntry]:
    return {name: _define_dimension(design, name, dimension) for name, dimension in grid.items()}


def _define_dimension(design: Design, name: str, dimension: Dimension) -> DimensionEntry:
    objects = {}
    for label, value in zip(dimension.labels, dimension.values, strict=True):
        if not isinstance(value, str | int | float):
            objects[str(label)] = DefinitionEntry(
                fingerprint=fingerprint(value, design.folder), written=if_json({"value": value})
            )
    scenarios = {
        label: _define_scenario(design, scenario) for label, scenario in dimension.scenarios.items()
    }
    defaults = {
        key: None if default is None else to_label(default)
        for key, default in scenario_defaults(design, dimension).items()
    }
    for_metrics = any(
        key in metric.grid_names and not (part.datasets or part.methods)
        for key, part in named_dimensions({name: dimension})
        for metric in design.metrics.values()
    )
    return DimensionEntry(
        dimension.labels, dimension.datasets, objects, scenarios, defaults, for_metrics
    )


def _define_scenario(design: Design, scenario: Grid) -> ScenarioEntry:
    datasets = {label for dimension in scenario.values() for label in dimension.datasets}
    methods = {label for dimension in scenario.values() for label in dimension.methods}
    return ScenarioEntry(
        grid=_define_grid(design, scenario),
        unreached_data=[label for label in design.sources if label not in datasets],
        unreached_methods=[label for label in design.methods if label not in methods],
    )


def _define_data(design: Design, label: str) -> DataEntry:
    source = design.sources[label]
    draws = {}
    columns = {}
    if isinstance(source, FixedSource):
        described = _fingerprint_table(source, design.folder)
        columns[""] = source.table.columns_digest()
    elif isinstance(source, FunctionSource) and not source.built_in:
        described = fingerprint(source.function, design.folder)
        # Its code says nothing of the files that it reads, so what it draws counts too.
        for point, table in design.tables(label):
            draws[point.key] = _rounded_digest(table) if table else FAILED_DRAW
            columns[point.key] = table.columns_digest() if table else FAILED_DRAW
    else:
        described = Fingerprint({"simulation": source.name, "revision": SIMULATIONS_REVISION})

    entry = DataEntry(
        fingerprint=described,
        written=if_json(source.written),
        stratify=next(design.data_points(label)).resampling.stratify,
        fixed=isinstance(source, FixedSource),
        draws=draws,
        columns=columns,
        defaults=seed_labels(source.defaults),
        positive=design.positive.get(label),
    )
    if label not in design.cv:
        return entry
    points = list(design.data_points(label))
    return replace(
        entry,
        cv=to_label(design.cv[label].splitter),
        cv_written=if_json(design.cv[label].written),
        folds=[FoldCount(point.at, design.count_folds(point)) for point in points],
        splits={point.key: point.checked_draw(design.seed).splits.digest() for point in points},
    )


def _fingerprint_table(source: FixedSource, folder: Path) -> Fingerprint:
    table = source.table
    parameters = {"sha256": source.digest, "shape": [len(table.y), table.feature_count]}
    if table.truth is None:
        return Fingerprint(parameters)
    truth = fingerprint(table.truth, folder)
    return truth._replace(parameters=parameters | {"truth": short_digest(truth.parameters)})


def _rounded_digest(table: Table) -> str:
    """Digest a table in float32, as its last digits may differ between CPU types."""
    with np.errstate(over="ignore"):
        return table._replace(values=table.values.astype(np.float32)).digest()[:16]


def _define_methods(design: Design, class_pairs: dict[str, Any]) -> dict[str, MethodEntry]:
    choices = {dataset: first_choices(design, dataset) for dataset in design.sources}
    entries = {}
    for label, method in design.methods.items():
        estimator = method.estimator
        tuned_for = None
        positive = {}
        if label in design.tuned:
            tuned_for, metric, _ = design.primary
            positive = _positive_classes(metric, class_pairs, design.positive)
            if tuned_for != "accuracy":  # as in `tuning_parameters`
                estimator = clone(estimator).set_params(scoring=metric.original or tuned_for)
        seeded = [estimator, *estimator.get_params().values()]
        entries[label] = MethodEntry(
            fingerprint=fingerprint(estimator, design.folder, seeded),
            written=if_json(method.written),
            input=method.input,
            inputs={dataset: choices[dataset][label][0].input for dataset in choices},
            tuned_for=tuned_for,
            positive=positive,
        )
    return entries


def _class_pairs(design: Design) -> dict[str, Any]:
    """Give the classes of each two-class data set, if any metric is about one of them."""
    class_pairs = {}
    if any(metric.has_positive_class for metric in design.metrics.values()):
        for dataset in design.sources:
            classes = design.two_classes(dataset)
            if classes is not None:
                class_pairs[dataset] = classes
    return class_pairs


def _positive_classes(
    metric: Metric, class_pairs: dict[str, Any], positive: dict[str, Any]
) -> dict[str, Any]:
    if not metric.has_positive_class:
        return {}
    return {
        dataset: metric.positive_class(classes, positive.get(dataset))
        for dataset, classes in class_pairs.items()
    }


def define_metric(
    metric: Metric, folder: Path, class_pairs: dict[str, Any], positive: dict[str, Any]
) -> MetricEntry:
    """Describe a metric, given each two-class data set's classes and the study's `positive`."""
    return MetricEntry(
        fingerprint=fingerprint(metric.original, folder),
        written=if_json(metric.written),
        of_model=metric.of_model,
        ignores_test_rows=metric.of_model and _ignores_test_rows(metric.function),
        sklearn_function=_sklearn_name(metric),
        higher_is_better=metric.higher_is_better,
        positive=_positive_classes(metric, class_pairs, positive),
    )


def _sklearn_name(metric: Metric) -> str:
    """Name the metric's function if it is scikit-learn's, and no option changes its range."""
    if not is_from_sklearn(metric.function) or metric.keywords.keys() & {"adjusted", "normalize"}:
        return ""
    return getattr(metric.function, "__name__", "")


def _ignores_test_rows(function: Any) -> bool:
    """Say whether the code of f(estimator, X, y) shows that it reads at most their shape."""
    function, _ = without_partial(function)
    if not inspect.isroutine(function):
        function = function.__call__
    if not hasattr(function, "__code__"):
        return False
    first, *others = inspect.signature(function, follow_wrapped=False).parameters.values()
    rows = {parameter.name for parameter in others[:2]}
    if first.kind is first.VAR_POSITIONAL:  # as in a decorator's wrapper
        rows.add(first.name)
    return not rows & variables_read(function.__code__, except_for=("shape", "columns"))


def if_json(value: Any) -> Any:
    """Return the value if JSON can hold it, and otherwise None."""
    try:
        json.dumps(value, allow_nan=False)
    except (TypeError, ValueError):
        return None
    return value
