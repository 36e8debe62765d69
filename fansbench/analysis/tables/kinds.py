"""Picks the kind of table that the arguments of `ds.fans.table` ask for."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import xarray as xr

from ...errors import InputError, unknown
from ..caveats import PREDICTIONS, with_caveats
from ..kept_predictions import PredictionSource
from ..measures import find_measures
from ..primary import primary_of
from ..repeats import without_repeats
from ..stats.calibration import calibration
from ..stats.leaderboard import leaderboard
from ..stats.scores import direction, known_direction, scores_of
from ..stats.statistics import check_metric
from ..stats.thresholds import thresholds
from .best import best_table
from .floor import with_named
from .measures import measures_table
from .probabilities import calibration_table, thresholds_table
from .scenarios import with_scenario_parameters
from .suites import data_table, leaderboard_table, pairs_table, ranks_table
from .summaries import Style, differences_table, means_table
from .table import ResultTable, too_large_for_a_fraction

KINDS_WITHOUT_METRIC = ("datasets", "thresholds", "calibration")
_KINDS = ("means", "best", "ranks", "leaderboard", "pairs", *KINDS_WITHOUT_METRIC)


class TableRequest(NamedTuple):
    """The arguments of `ds.fans.table`."""

    kind: str
    metric: str | Sequence[str] | None
    style: Style
    journal: bool
    pair: tuple[str, str] | None
    margin: float | None
    positive: Any
    predictions: PredictionSource


def build_table(dataset: xr.Dataset, request: TableRequest) -> ResultTable:
    """Check the arguments, and build the table."""
    _check(request)
    return with_scenario_parameters(_table_of_kind(dataset, request), dataset)


def _table_of_kind(dataset: xr.Dataset, request: TableRequest) -> ResultTable:
    if request.kind in KINDS_WITHOUT_METRIC:
        dataset = without_repeats(dataset, [])
    if request.kind == "datasets":
        return data_table(dataset)
    if request.kind == "thresholds":
        frame = thresholds(dataset, request.predictions, positive=request.positive)
        return with_caveats(thresholds_table(frame, request.style.digits), dataset, [PREDICTIONS])
    if request.kind == "calibration":
        frame = calibration(dataset, request.predictions, request.positive)
        return with_caveats(calibration_table(frame, request.style.digits), dataset, [PREDICTIONS])
    if isinstance(request.metric, str):
        (measure,) = find_measures(dataset, [request.metric])
        if not measure.is_mean:
            return _table_of_measures(dataset, [request.metric], request)
        metric = measure.metric
    elif request.metric is None:
        metric = primary_of(dataset)
    else:
        return _table_of_measures(dataset, request.metric, request)

    table = _table_of_metric(dataset, metric, request)
    table = with_caveats(table, dataset, [metric], request.pair)
    if metric == (request.metric or "accuracy") or table.numbers is None:
        return table
    # CSV has no caption, and programs take its numbers for the metric that they named, or accuracy.
    return replace(table, numbers=table.numbers.assign(metric=metric))


def _check(request: TableRequest) -> None:
    if request.kind not in _KINDS:
        raise unknown("kind of table", request.kind, _KINDS)
    has_baseline = request.style.baseline is not None
    if request.pair is not None and (has_baseline or request.kind != "means"):
        raise InputError("A table with compare takes neither baseline nor of.")
    if has_baseline and request.kind not in ("means", "pairs"):
        raise InputError(f"A baseline is for means and pairs, and not for {request.kind!r}.")
    if request.margin is not None and request.pair is None:
        raise InputError("A margin is for a difference. Name two methods with compare=(a, b).")
    if request.positive is not None and request.kind not in ("thresholds", "calibration"):
        raise InputError("Only thresholds and calibration take a positive class here.")


def _check_fraction(dataset: xr.Dataset, metric: str) -> None:
    if metric in dataset and too_large_for_a_fraction(dataset[metric], metric).any():
        raise InputError(f"Tables take {metric} as a fraction. Divide percentages by 100.")


def _table_of_measures(
    dataset: xr.Dataset, names: Sequence[str], request: TableRequest
) -> ResultTable:
    if request.kind != "means" or request.pair is not None:
        for name in names:
            check_metric(dataset, name)
        raise InputError("Only a table of means takes a list. This one is about one metric.")
    measures = find_measures(dataset, names)
    if not measures:
        raise InputError("The list of metrics is empty.")
    for measure in measures:
        _check_fraction(dataset, measure.metric)
    dataset = with_named(dataset, request.style.baseline)
    table = measures_table(dataset, measures, request.style, request.predictions)
    return with_caveats(table, dataset, [measure.metric for measure in measures])


def _table_of_metric(dataset: xr.Dataset, metric: str, request: TableRequest) -> ResultTable:
    style = request.style
    predictions = request.predictions
    _check_fraction(dataset, metric)
    dataset = without_repeats(dataset, [metric])
    dataset = with_named(dataset, style.baseline, *(request.pair or ()))
    if request.kind == "best":
        return best_table(dataset, metric, style, predictions)
    if request.kind == "ranks":
        scores = scores_of(dataset, metric, style.higher_is_better)
        return ranks_table(dataset, scores, metric, style.digits)
    if request.kind == "leaderboard":
        scores = scores_of(dataset, metric, style.higher_is_better)
        return leaderboard_table(scores, leaderboard(scores, metric), metric, style.digits)
    if request.kind == "pairs":
        scores = scores_of(dataset, metric, style.higher_is_better)
        return pairs_table(scores, metric, style.digits, style.baseline)
    journal = request.journal or style.baseline is not None
    if request.pair is not None:
        return differences_table(
            dataset, request.pair, metric, style, predictions, request.margin, journal=journal
        )
    # A primary metric of unknown direction is printed with no best, unless marks were asked for.
    has_direction = (
        style.higher_is_better is not None or known_direction(dataset, metric) is not None
    )
    if journal and (has_direction or request.metric or style.baseline):
        style = style._replace(higher_is_better=direction(dataset, metric, style.higher_is_better))
    return means_table(dataset, metric, style, predictions, journal=journal)
