"""Checks and describes a study's data and metrics, before any cluster starts."""

import warnings
from collections import defaultdict
from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...analysis.sketch import make_sketch
from ...data.copied_rows import Copies
from ...data.description import describe, describe_briefly, duplicates_warning, table_warnings
from ...data.row_hashes import RowHashes
from ...data.table import Table
from ...errors import InputError, describe_error
from ...labels import COPIED, counted, find_class, joined, list_some
from ...metrics.metric import LABELS
from ...store.sketches import Sketch
from ...study.data.sources import FixedSource, Source
from ...study.design.design import Design
from ...study.design.settings import DataPoint, Draw
from ...study.design.validation import check_size
from ...study.imports import pack
from ...study.metrics import check_metric, check_truth, needs_probabilities
from ...study.true_values import check_true_values
from ..worker.table_cache import unfetched
from .split_checks import check_resampling, resampling_warnings

_SKETCHED_POINTS = 9  # of each data set's grid
_DESCRIBED_IN_FULL = 3  # data sets at most
_COPIED_TABLE = (
    "Many {rows} seem to be copies, as from an oversampler or a bootstrap. They add no evidence "
    "and can leak, so the data gets no test, interval or rank. Give it without the copies, and do "
    "any oversampling inside the method. If equal rows are separate cases, use "
    f".assign_coords({COPIED}=False) on the results."
)


class _Findings(NamedTuple):
    """What the first draw of a data set showed."""

    warnings: list[str]
    is_copied: bool = False


def inspect_data(design: Design, say: Callable[[str], None]) -> list[Sketch]:
    """Say what was read, refuse data or metrics that cannot work, and give the sketches."""
    pack_design(design)  # refuses what cannot be sent to workers
    check_size(map(len, design.dimensions.values()))
    design.forget_splits()
    sketches = []
    for label in design.sources:
        points = list(islice(design.data_points(label), _SKETCHED_POINTS))
        findings = _inspect_first_draw(design, points[0], say)
        sketches += _sketch_points(design, points, findings)
    _check_positive(design)
    check_true_values(design)
    return sketches


def _inspect_first_draw(design: Design, point: DataPoint, say: Callable[[str], None]) -> _Findings:
    """Describe and check a data set's first draw, and warn of what it shows."""
    source = point.source
    name = point.dataset or source.name
    is_brief = len(design.sources) > _DESCRIBED_IN_FULL
    draw = point.checked_draw(design.seed)
    if not isinstance(source, FixedSource):
        _check_repeatable(design, point, draw)
    elif is_brief:
        say(f"Read {name}: {describe_briefly(draw.table)}")
    else:
        say("\n  ".join([f"Read {name}:", *describe(draw.table)]))

    check_resampling(design, point, draw)
    if point.dataset in design.cv and not (is_brief and isinstance(point.resampling.cv, int)):
        splits = counted(len(draw.splits), "split")
        say(f"Resampling of {name}: {draw.splits.scheme}, with {splits} in each repetition.")

    findings = _inspect_table(draw.table, source)
    findings.warnings.extend(resampling_warnings(design, point, draw))
    for text in findings.warnings:
        warnings.warn(f"{name}: {text}", stacklevel=6)
    if findings.is_copied:  # not among the stored warnings, as the user may overrule it
        rows = "test rows" if source.has_test_set else "rows"
        warnings.warn(f"{name}: {_COPIED_TABLE.format(rows=rows)}", stacklevel=6)
    return findings


def _inspect_table(table: Table, source: Source) -> _Findings:
    if source.built_in:
        return _Findings([])
    warned = list(table_warnings(table))
    hashes = RowHashes(table)
    if warning := duplicates_warning(hashes):
        warned.append(warning)
    # A data function is judged by the records of several draws.
    is_copied = isinstance(source, FixedSource) and Copies(hashes).are_artificial()
    return _Findings(warned, is_copied)


def _check_repeatable(design: Design, point: DataPoint, draw: Draw) -> None:
    if point.checked_draw(design.seed).table.digest() != draw.table.digest():
        raise InputError(
            f"The data function {point.source.name} gave different data for the same seed, so "
            "methods would not see the same rows. Draw only from the rng that it is given."
        )


def _sketch_points(design: Design, points: list[DataPoint], findings: _Findings) -> list[Sketch]:
    """Sketch each distinct table of one data set, and check the metrics against it."""
    sketches: list[Sketch] = []
    for point in points:
        try:
            table = point.checked_draw(design.seed).table
        except InputError:
            if isinstance(point.source, FixedSource):
                raise
            continue  # it fails its own cells
        at = {name: label for name, label in point.at.items() if name != "train_fraction"}
        if any(earlier.at == at for earlier in sketches):
            continue
        sketches.append(make_sketch(table, at, findings.warnings, findings.is_copied))
        data_name = point.dataset or point.source.name
        positive = design.positive.get(point.dataset)
        classes = np.unique(table.y)
        for name, metric in design.metrics.items():
            check_metric(name, metric, classes, positive, data_name)
            check_truth(name, metric, table.truth, data_name)
        _check_tuning(design, classes, positive, data_name)
    return sketches


def _check_tuning(design: Design, classes: NDArray[Any], positive: Any, data: str) -> None:
    """Refuse a tuned method that has no value of the primary metric to choose by."""
    primary = design.chosen_primary
    if primary is None:  # every named method can give both of the defaults
        return
    for label in design.tuned:
        has_probabilities = hasattr(design.methods[label].estimator, "predict_proba")
        if not has_probabilities and needs_probabilities(primary.metric, classes, positive):
            raise InputError(
                f"{label} gives no probabilities, so it cannot tune for the primary metric "
                f'{primary.name} on {data}. Leave it out, name another, as in primary="accuracy", '
                'or give it its own scoring: { estimator = "svm-tuned", scoring = "accuracy" }.'
            )


def _check_positive(design: Design) -> None:
    binary = {label: design.two_classes(label) for label in design.positive}
    if binary and all(classes is None for classes in binary.values()):
        raise InputError("positive is for data with two classes, and this has more.")
    for label, classes in binary.items():
        if classes is None:
            continue
        try:
            find_class(classes, design.positive[label])
        except InputError as error:
            name = label or design.sources[label].name
            raise InputError(f"positive does not fit {name}. {error}") from error


def describe_metrics(design: Design) -> Iterator[str]:
    """Say what each metric's function gets, and which class is positive."""
    metrics = {name: m for name, m in design.metrics.items() if not m.takes_prediction}
    if not metrics:
        return
    for name, metric in metrics.items():
        responses = ", or else ".join(metric.responses).replace(LABELS, "predicted classes")
        if metric.grid:
            responses += f", and from the grid {joined(sorted(metric.grid_names))}"
        yield f"The metric {name} gets {responses}."
    for label, source in design.sources.items():
        classes = design.two_classes(label)
        if classes is None:
            continue
        names_by_class = defaultdict(list)
        for name, metric in metrics.items():
            if metric.has_positive_class:
                positive = metric.positive_class(classes, design.positive.get(label))
                names_by_class[positive].append(name)
        for positive, names in names_by_class.items():
            data_name = label or source.name
            yield f"The positive class of {data_name} is {positive!r} for: {', '.join(names)}"


def describe_primary(design: Design) -> Iterator[str]:
    """Say why the primary metric was chosen, unless the study named it, and what tunes for it."""
    name, _, reason = design.primary
    if reason:
        yield f"The primary metric is {name}, since {reason}."
    if design.tuned:
        yield f"Tuned for {name}: {list_some(design.tuned)}"


def pack_design(design: Design) -> bytes:
    """Pickle a design without its fixed tables, which each worker fetches when it needs them."""
    try:
        for source in design.sources.values():
            if isinstance(source, FixedSource) and not source.written:
                pack(source.table.truth)  # to refuse now what could not be sent later
        return pack(design.with_tables_from(unfetched))
    except Exception as error:  # pickle raises several kinds
        raise InputError(
            "A method, metric or data function cannot be pickled for the workers. "
            f"{describe_error(error)}"
        ) from error
