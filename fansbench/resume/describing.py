"""Describes a design as the definition that a run folder keeps."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from ..data.simulations import SIMULATIONS_REVISION
from ..data.table import Table
from ..labels import to_label
from ..methods.inputs.rule import Choice
from ..metrics.metric import Metric
from ..store.definition import (
    FAILED_DRAW,
    DataEntry,
    Definition,
    DimensionEntry,
    Entry,
    Fingerprint,
    MethodEntry,
    MetricEntry,
)
from ..study.design import Design
from ..study.imports import is_import_path
from ..study.input_choices import first_choices
from ..study.seeds import digest
from ..study.sources import FixedSource, FunctionSource
from .fingerprint import FINGERPRINT_REVISION, fingerprint


def define(design: Design) -> Definition:
    choices = {dataset: first_choices(design, dataset) for dataset in design.sources}
    return Definition(
        design.seed,
        design.repetitions,
        None if "train_fraction" in design.grid else design.train_fraction,
        {name: _dimension(design, name) for name in design.grid},
        {label: _data(design, label) for label in design.sources},
        {label: _method(design, label, choices) for label in design.methods},
        _metrics(design),
    )


def _common(folder: Path, described: Fingerprint, written: Any) -> dict[str, Any]:
    written = written if _is_plain(written) else None
    return {
        "fingerprint": described,
        "written": written,
        "folder": str(folder) if _names_code(written) else None,
        "fingerprint_revision": FINGERPRINT_REVISION,
    }


def _names_code(written: Any) -> bool:
    path = (
        written.get("estimator", written.get("function")) if isinstance(written, dict) else written
    )
    return isinstance(path, str) and is_import_path(path)


def _is_plain(value: Any) -> bool:
    try:
        json.dumps(value, allow_nan=False)
    except (TypeError, ValueError):
        return False
    return True


def _dimension(design: Design, name: str) -> DimensionEntry:
    dimension = design.grid[name]
    objects = {
        str(label): Entry(
            **_common(design.folder, fingerprint(value, design.folder), {"value": value})
        )
        for label, value in zip(dimension.labels, dimension.values, strict=True)
        if not isinstance(value, str | int | float)
    }
    return DimensionEntry(dimension.labels, dimension.datasets, objects)


def _data(design: Design, label: str) -> DataEntry:
    source, draws, columns = design.sources[label], {}, {}
    described: Fingerprint = {"simulation": source.name, "revision": SIMULATIONS_REVISION}
    if isinstance(source, FixedSource):
        shape = [len(source.table.y), source.table.feature_count]
        described = {"sha256": source.table.digest(), "shape": shape}
        columns[""] = source.table.columns_digest()
        if source.table.truth is not None:
            described["truth"] = digest(fingerprint(source.table.truth, design.folder))[:12]
    elif isinstance(source, FunctionSource) and not source.built_in:
        described = fingerprint(source.function, design.folder)
        # Its code says nothing of the files that it reads.
        for point, table in design.tables(label):
            draws[point.key] = draw_digest(table)
            columns[point.key] = table.columns_digest() if table else FAILED_DRAW
    return DataEntry(
        **_common(design.folder, described, source.written),
        stratify=next(design.data_points(label)).resampling.stratify,
        fixed=isinstance(source, FixedSource),
        draws=draws,
        columns=columns,
        positive=design.positive.get(label),
        **(_cross_validation(design, label) if label in design.cv else {}),
    )


def _cross_validation(design: Design, label: str) -> dict[str, Any]:
    (splitter, written), points = design.cv[label], list(design.data_points(label))
    return {
        "cv": to_label(splitter),
        "cv_written": written if _is_plain(written) else None,
        "folds": [{"at": each.at, "count": design.count_folds(each)} for each in points],
        "splits": {each.key: each.checked_draw(design.seed).splits.digest() for each in points},
    }


def draw_digest(table: Table | None) -> str:
    """Rounded, as the last digits may differ between CPU types."""
    if table is None:
        return FAILED_DRAW
    with np.errstate(over="ignore"):
        return table._replace(values=table.values.astype(np.float32)).digest()[:16]


def _method(design: Design, label: str, choices: dict[str, dict[str, list[Choice]]]) -> MethodEntry:
    learner = design.methods[label]
    seeded = [learner.estimator, *learner.estimator.get_params().values()]
    return MethodEntry(
        **_common(
            design.folder, fingerprint(learner.estimator, design.folder, seeded), learner.written
        ),
        input=learner.input,
        inputs={dataset: by_method[label][0].input for dataset, by_method in choices.items()},
    )


def _metrics(design: Design) -> dict[str, MetricEntry]:
    sided = [name for name, each in design.metrics.items() if each.one_sided]
    classes = {label: design.two_classes(label) for label in design.sources} if sided else {}
    two = {label: each for label, each in classes.items() if each is not None}
    return {
        name: define_metric(metric, design.folder, two, design.positive)
        for name, metric in design.metrics.items()
    }


def define_metric(
    metric: Metric, folder: Path, two_classes: dict[str, Any], positive: dict[str, Any]
) -> MetricEntry:
    """The last two are by data set."""
    return MetricEntry(
        **_common(folder, fingerprint(metric.given, folder), metric.written),
        of_model=metric.of_model,
        higher_is_better=metric.higher_is_better,
        positive={
            label: metric.positive_class(classes, positive.get(label))
            for label, classes in two_classes.items()
            if metric.one_sided
        },
    )
