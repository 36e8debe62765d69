"""Picks the kind of table that the arguments of `ds.fans.table` ask for."""

import xarray as xr

from ...errors import InputError, unknown
from ..kept_predictions import PredictionSource
from ..stats.scores import direction, scores_of
from .suites import data_table, pairs_table, ranks_table
from .summaries import Style, differences_table, means_table
from .table import ResultTable, too_large_for_a_fraction

_KINDS = ("means", "ranks", "pairs", "datasets")


def build_table(
    dataset: xr.Dataset,
    kind: str,
    metric: str,
    style: Style,
    pair: tuple[str, str] | None,
    predictions: PredictionSource,
    journal: bool,
) -> ResultTable:
    """Check the arguments, and build the table."""
    if kind not in _KINDS:
        raise unknown("kind of table", kind, _KINDS)
    choices = [kind != "means", pair is not None, style.baseline is not None]
    if sum(choices) > 1:
        raise InputError("Give only one of compare, baseline and of.")
    if metric in dataset and too_large_for_a_fraction(dataset[metric], metric).any():
        raise InputError(f"Tables take {metric} as a fraction. Divide percentages by 100.")

    if kind == "datasets":
        return data_table(dataset)
    if kind == "ranks":
        return ranks_table(scores_of(dataset, metric, style.higher_is_better), metric, style.digits)
    if kind == "pairs":
        return pairs_table(scores_of(dataset, metric, style.higher_is_better), metric, style.digits)
    if pair is not None:
        return differences_table(dataset, pair, metric, style, predictions, journal=journal)
    journal = journal or style.baseline is not None
    if journal:
        style = style._replace(higher_is_better=direction(dataset, metric, style.higher_is_better))
    return means_table(dataset, metric, style, predictions, journal=journal)
