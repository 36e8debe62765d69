"""What is checked and said before any cluster starts."""

import warnings
from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any, NoReturn

import numpy as np

from ..analysis.sketch import sketch
from ..data.description import describe, describe_briefly, doubts, facts
from ..errors import InputError, describe_error
from ..labels import find_class
from ..metrics.metric import LABELS
from ..study.design import Design
from ..study.imports import pack
from ..study.metrics import check_metric, check_truth
from ..study.sources import FixedSource
from ..study.validation import check_size
from .split_checks import check_resampling, resampling_doubts

_SKETCHED_POINTS = 9  # of each data set's grid
_DESCRIBED_IN_FULL = 3  # data sets at most


def inspect_data(design: Design, say: Callable[[str], None]) -> list[dict[str, Any]]:
    """Says what was read, refuses data or metrics that cannot work, and gives sketches."""
    pack_design(design)  # refuses what cannot travel
    check_size(map(len, design.dimensions.values()))
    sketches = [each for label in design.sources for each in _inspect(design, label, say)]
    _check_positive(design)
    return sketches


def _inspect(design: Design, label: str, say: Callable[[str], None]) -> list[dict[str, Any]]:
    source, points = (
        design.sources[label],
        list(islice(design.data_points(label), _SKETCHED_POINTS)),
    )
    name, briefly = label or source.name, len(design.sources) > _DESCRIBED_IN_FULL
    table = (draw := points[0].checked_draw(design.seed)).table
    if isinstance(source, FixedSource):
        full = "\n  ".join(["", *describe(table)])
        say(f"Read {name}:{f' {describe_briefly(table)}' if briefly else full}")
    elif points[0].checked_draw(design.seed).table.digest() != table.digest():
        raise InputError(
            f"The data function {source.name} gave different data for the same seed, so "
            "methods would not see the same rows. Draw only from the rng that it is given."
        )
    check_resampling(design, points[0], draw)
    if label in design.cv and not (briefly and isinstance(points[0].resampling.cv, int)):
        say(f"Resampling of {name}: {len(draw.splits):,} fold(s), {draw.splits.scheme}.")
    doubted = [*(() if source.built_in else doubts(table))]
    doubted += resampling_doubts(design, points[0], draw)
    for doubt in doubted:
        warnings.warn(f"{name}: {doubt}", stacklevel=6)
    sketches: dict[str, dict[str, Any]] = {}
    for point in points:
        at = {key: value for key, value in point.at.items() if key != "train_fraction"}
        try:
            table = point.checked_draw(design.seed).table
        except InputError:
            if isinstance(source, FixedSource):
                raise
            continue  # it fails its own cells
        if str(at) not in sketches:
            told = {"facts": facts(table), "notes": [*table.notes, *doubted]}
            sketches[str(at)] = {"at": at, **told, **sketch(table)}
            for key, metric in design.metrics.items():
                check_metric(key, metric, np.unique(table.y), design.positive.get(label), name)
                check_truth(key, metric, table.truth, name)
    return list(sketches.values())


def _check_positive(design: Design) -> None:
    pairs = {label: design.two_classes(label) for label in design.positive}
    if pairs and all(classes is None for classes in pairs.values()):
        raise InputError("positive is for data with two classes, and this has more.")
    for label, classes in pairs.items():
        try:
            if classes is not None:
                find_class(classes, design.positive[label])
        except InputError as error:
            raise InputError(
                f"positive does not fit {label or design.sources[label].name}. {error}"
            ) from error


def describe_metrics(design: Design) -> Iterator[str]:
    """What each function gets, and which class is positive."""
    if not (
        metrics := {k: each for k, each in design.metrics.items() if not each.takes_prediction}
    ):
        return
    for name, metric in metrics.items():
        given = ", or else ".join(metric.responses).replace(LABELS, "predicted classes")
        yield f"The metric {name} gets {given}."
    for label, source in design.sources.items():
        if (classes := design.two_classes(label)) is None:
            continue
        about: dict[Any, list[str]] = {}
        for name, metric in metrics.items():
            if metric.one_sided:
                positive = metric.positive_class(classes, design.positive.get(label))
                about.setdefault(positive, []).append(name)
        for positive, names in about.items():
            data = label or source.name
            yield f"The positive class of {data} is {positive!r} for: {', '.join(names)}"


def _unfetched(label: str) -> NoReturn:
    raise LookupError(f"The table {label!r} stayed with the driver.")


def pack_design(design: Design) -> bytes:
    """Without its fixed tables, which each worker fetches when it needs them."""
    try:
        given = (s for s in design.sources.values() if isinstance(s, FixedSource) and not s.written)
        pack([each.table.truth for each in given])  # to refuse now what cannot travel later
        return pack(design.with_tables_from(_unfetched))
    except Exception as error:  # pickle raises several kinds
        raise InputError(
            "A method, metric or data function cannot be pickled for the workers. "
            f"{describe_error(error)}"
        ) from error
