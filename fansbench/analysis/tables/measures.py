"""One table of several performance measures, each with its Monte Carlo error."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from ...errors import InputError
from ...labels import MAJORITY, joined, list_some
from ...metrics.names import COEFFICIENT
from ..kept_predictions import PredictionSource
from ..measures import Measure
from ..repeats import repeating_dimensions, without_repeats
from ..stats.scores import known_direction
from ..stats.statistics import MEASURES, is_averaged, summary
from ..status import describe_failures
from . import summaries
from .floor import floor_by_point
from .spreads import scores_fixed_data, with_spread
from .summaries import Style
from .table import (
    MISSING,
    ResultTable,
    default_digits,
    display_factor,
    for_journal,
    index_as_columns,
    join_sentences,
    name_with_unit,
)

_IN_BRACKETS = {"se": "Monte Carlo standard error", "sd": "sd", "interval": "95% interval"}
_MOST_FURTHER_DIGITS = 2
_ANY = "any"  # in place of the values of a grid name that only other metrics take


class _Block(NamedTuple):
    """The rows of one measure."""

    cells: pd.DataFrame  # with a column for each method
    counts: pd.Series  # of the repetitions in each row
    numbers: pd.DataFrame
    spread: str | None
    marks_best: bool
    sentences: list[str]

    def only(self, is_kept: np.ndarray) -> "_Block":
        return self._replace(cells=self.cells[is_kept], counts=self.counts[is_kept])


def measures_table(
    dataset: xr.Dataset, measures: list[Measure], style: Style, predictions: PredictionSource = None
) -> ResultTable:
    """Tabulate a block of rows for each measure. `higher_is_better` is about the first."""
    dataset = without_repeats(dataset, [name for each in measures for name in each.variables])
    blocks: dict[str, _Block] = {}
    numbers = {}
    for measure in measures:
        if measure.is_mean:
            block = _block_of_means(dataset, measure.metric, style, predictions)
            own_blocks = {name_with_unit(measure.metric): block}
            numbers[measure.name] = block.numbers
        else:
            numbers[measure.name] = measure.estimate(dataset)
            own_blocks = _blocks_of_coefficients(dataset, measure, numbers[measure.name], style)
        repeating = repeating_dimensions(dataset, measure.variables)
        blocks |= {title: _once(block, repeating) for title, block in own_blocks.items()}
        style = style._replace(higher_is_better=None)

    cells = pd.concat({title: block.cells for title, block in blocks.items()}, names=["measure"])
    if cells.index.names[1] is None:  # there is no grid
        cells = cells.droplevel(1)
    cells, on_lacking = _without_empty_columns(cells.fillna(MISSING))
    counts = pd.concat([block.counts for block in blocks.values()])
    if summaries.counts_differ(counts):
        cells.insert(cells.shape[1], "n", counts.to_numpy(), allow_duplicates=True)
    opening = "Performance measures"
    if not is_averaged(dataset, measures[0].metric):
        opening += f", over {summaries.describe_repetitions(dataset, counts)}"
    sentences = [opening, *_describe_brackets(blocks)]
    sentences += dict.fromkeys(text for block in blocks.values() for text in block.sentences)
    sentences += [*on_lacking, *describe_failures(dataset)]

    table = ResultTable(
        join_sentences(sentences),
        index_as_columns(cells),
        _long_form(numbers),
        label_columns=cells.index.nlevels,
        has_blocks=True,
    )
    marked = [title for title, block in blocks.items() if block.marks_best]
    if len(marked) < len(blocks) and marked:
        table = replace(table, best_among=f"in each row of {joined(marked)}")
    table = replace(table, marks_best=bool(marked))
    return for_journal(table, removable=range(1, table.label_columns))


def _once(block: _Block, repeating: list[str]) -> _Block:
    """Keep one of the rows that repeat along some dimensions."""
    for name in repeating:
        labels = block.cells.index.get_level_values(name)
        block = block.only(labels == labels[0])
        block = block._replace(cells=block.cells.rename(index=lambda _: _ANY, level=name))
    return block


def _without_empty_columns(cells: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    """Drop the methods that have none of the measures, and name them in a sentence."""
    is_empty = cells.astype(str).eq(MISSING).all()
    if not is_empty.any() or is_empty.drop(MAJORITY, errors="ignore").all():
        return cells, []
    lacking = list_some(list(cells.columns[is_empty]))
    return cells.loc[:, ~is_empty], [f"There are no such measures of {lacking}"]


def _long_form(numbers: dict[str, pd.DataFrame]) -> pd.DataFrame:
    """Give a row for each measure, method, point and any coefficient."""
    frames = []
    for name, rows in numbers.items():
        rows = rows.rename(columns={"mean": "estimate"})
        frames.append(index_as_columns(pd.concat({name: rows}, names=["measure"])))
    return pd.concat(frames, ignore_index=True)


def _blocks_of_coefficients(
    dataset: xr.Dataset, measure: Measure, rows: pd.DataFrame, style: Style
) -> dict[str, _Block]:
    """Make a block for each coefficient. Only a Monte Carlo error applies to these measures."""
    spread = "se" if style.spread else None
    style = style._replace(spread=spread)
    if style.digits is None:
        style = style._replace(digits=_digits_for(rows["se"], measure.name))
    blocks = {}
    for coefficient in np.ravel(dataset[COEFFICIENT]):
        own_rows = rows
        if COEFFICIENT in rows.index.names:
            own_rows = rows.xs(coefficient, level=COEFFICIENT)
        cells = summaries.mean_cells(own_rows, measure.name, style, journal=True)
        counts = summaries.by_method(own_rows["n"])
        sentences = summaries.mark_unfinished(cells, counts)
        if style.baseline is not None:
            sentences.append("Differences in the coefficients' measures are not tested")
        block = _Block(cells, counts.max(axis=1), own_rows, spread, False, sentences)
        if rows["n"].any():  # a model may lack this coefficient, or give it no interval
            block = block.only(block.counts.to_numpy() > 0)
        if len(block.cells):
            blocks[f"{measure.title} of {coefficient}"] = block
    return blocks


def _block_of_means(
    dataset: xr.Dataset, metric: str, style: Style, predictions: PredictionSource
) -> _Block:
    if COEFFICIENT in dataset[metric].dims:
        raise InputError(
            f"{metric} has a value for each coefficient. Ask for {joined(MEASURES, 'or')}."
        )
    if is_averaged(dataset, metric):
        dataset = dataset[[metric]].expand_dims(repetition=[0])
    asked = style.spread
    if asked == "auto" and not scores_fixed_data(dataset, metric):
        asked = "se" if summary(dataset, metric)["n"].max() > 1 else None
    rows, spread, sentences = with_spread(dataset, metric, asked, predictions)
    style = style._replace(spread=spread)
    if style.digits is None:
        style = style._replace(digits=_digits_for(rows["se"], metric))
    if style.higher_is_better is None:
        style = style._replace(higher_is_better=known_direction(dataset, metric))

    cells = summaries.mean_cells(rows, metric, style, journal=True)
    counts = summaries.by_method(rows["n"])
    floor = floor_by_point(dataset, metric)
    sentences += summaries.describe_undefined(dataset, metric)
    marks_best = style.higher_is_better is not None
    if marks_best:
        sentences += summaries.mark_best(cells, dataset, floor, metric, style)
        sentences += summaries.mark_differences(cells, dataset, metric, style, predictions)
    elif style.baseline is not None:
        sentences.append(f"Differences in {metric} are not marked, as it has no known direction")
    sentences += summaries.mark_unfinished(cells, counts)
    summaries.add_majority(cells, floor, metric, style.digits)
    numbers = summaries.with_failed_share(rows, dataset)
    return _Block(cells, counts.max(axis=1), numbers, spread, marks_best, sentences)


def _digits_for(errors: pd.Series, metric: str) -> int:
    """Take a few more decimals if a Monte Carlo error would else be rounded to zero."""
    smallest = abs(display_factor(metric)) * errors[errors > 0].min()
    needed = -math.floor(math.log10(smallest)) if smallest < math.inf else 0
    usual = default_digits(metric)
    return min(max(needed, usual), usual + _MOST_FURTHER_DIGITS)


def _describe_brackets(blocks: dict[str, _Block]) -> Iterator[str]:
    titles_by_spread = defaultdict(list)
    for title, block in blocks.items():
        if block.spread:
            titles_by_spread[block.spread].append(title)
    for spread, titles in titles_by_spread.items():
        of_some = f" of {joined(titles)}" if len(titles) < len(blocks) else ""
        yield f"In brackets is the {_IN_BRACKETS[spread]}{of_some}"
