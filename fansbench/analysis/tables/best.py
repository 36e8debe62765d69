"""The table of the methods that could be the best."""

import numpy as np
import xarray as xr

from ...labels import MAJORITY
from ..kept_predictions import PredictionSource
from ..stats.choosing import best, is_untested
from ..stats.scores import direction
from ..status import describe_failures
from .floor import describe_unknown_floor, floor_by_point
from .summaries import Style
from .table import (
    ResultTable,
    for_journal,
    format_value,
    index_as_columns,
    join_sentences,
    name_with_unit,
)


def best_table(
    dataset: xr.Dataset, metric: str, style: Style, predictions: PredictionSource = None
) -> ResultTable:
    """Tabulate what `ds.fans.best` returns."""
    higher_is_better = direction(dataset, metric, style.higher_is_better)
    numbers = best(dataset, metric, higher_is_better, 0.95, predictions)
    cells = numbers[["mean", "could_be_best", "corrected"]].copy()
    for name in ("mean", "corrected"):
        cells[name] = [format_value(value, metric, style.digits) for value in numbers[name]]
    cells["could_be_best"] = numbers["could_be_best"].map({True: "yes", False: "no"})
    cells = cells.rename(columns={"could_be_best": "could be best"})
    floor = np.resize(floor_by_point(dataset, metric), len(cells))  # the same for every method
    sentences = [f"Which methods could have the best {name_with_unit(metric)}"]
    if is_untested(numbers):
        sentences.append("No test applies, so none is ruled out by another. `compare` says why")
    else:
        sentences[0] += ", at 95% confidence"
    if not np.isnan(floor).all():
        cells[MAJORITY] = [format_value(mean, metric, style.digits) for mean in floor]
        sentences.append("Only those that beat majority can")
    sentences += describe_unknown_floor(dataset, metric)
    if numbers["corrected"].notna().any():
        sentences.append("The winner's mean is corrected for its having been picked")
    if failures := describe_failures(dataset):
        sentences += [*failures, "They take majority's score, or the worst where it has none"]
    n_labels = cells.index.nlevels
    table = ResultTable(
        join_sentences(sentences), index_as_columns(cells), index_as_columns(numbers), n_labels
    )
    return for_journal(table, removable=range(1, n_labels))
