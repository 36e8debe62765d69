"""Tables with a row for each point of the grid: means, differences and chosen parameters."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from ...errors import InputError, MissingPredictionsError, unknown, whole_number
from ...labels import MAJORITY, find_method, list_some
from ...resampling.t_tests import NO_TEST, NO_TEST_OF_COPIES
from ..kept_predictions import PredictionSource
from ..majority import failed_share, with_failures_filled
from ..stats import statistics
from ..stats.comparison import cautions, compare
from ..stats.ranks import ALPHA, mean_ranks
from ..stats.scores import Scores, scores_of
from ..stats.statistics import Doubles
from ..status import describe_failures
from .floor import clears, floor_by_point, floor_of_ranks
from .losses import own_bounds, own_name
from .spreads import SPREADS, with_spread
from .table import (
    MISSING,
    MeanCell,
    ResultTable,
    for_journal,
    format_bounds,
    format_difference,
    format_p,
    format_spread,
    format_value,
    index_as_columns,
    is_shown_in_percent,
    join_sentences,
    name_with_unit,
)

_BETTER = "+"
_WORSE = "−"
_UNFINISHED = "†"
_FAILED = "‡"


class Style(NamedTuple):
    """The user's options for a table. Without `higher_is_better`, no mean counts as the best."""

    spread: str | None = "auto"
    digits: int | None = None
    baseline: str | None = None
    higher_is_better: bool | None = None

    def checked(self) -> "Style":
        if self.spread not in SPREADS:
            raise unknown("spread", self.spread, SPREADS)
        if self.digits is not None and whole_number("digits", self.digits, 0) > 15:
            raise InputError(f"digits can be 15 at most, not {self.digits}.")
        return self


def by_method(column: pd.Series) -> pd.DataFrame:
    """Reshape a column of a summary to a row for each point and a column for each method."""
    methods = column.index.unique("classifier")
    n_points = len(column) // max(1, len(methods))
    points = column.index[:n_points].droplevel(0) if column.index.nlevels > 1 else None
    values = column.to_numpy().reshape(len(methods), n_points)
    return pd.DataFrame(values.T, index=points, columns=list(methods))


def means_table(
    dataset: xr.Dataset,
    metric: str,
    style: Style,
    predictions: PredictionSource = None,
    *,
    journal: bool,
) -> ResultTable:
    """Tabulate the means, with a column for each method and one for `majority`."""
    is_averaged = journal and statistics.is_averaged(dataset, metric)
    if is_averaged:
        dataset = dataset[[metric]].expand_dims(repetition=[0])
    summary, spread, on_spread = with_spread(dataset, metric, style.spread, predictions)
    if journal and spread in ("sd", "se") and summary[spread].isna().all():
        spread = None
    cells = mean_cells(summary, metric, style._replace(spread=spread), journal)
    counts = by_method(summary["n"])
    row_counts = counts.max(axis=1)
    if is_averaged:
        sentences = [f"Mean {name_with_unit(metric)}"]
    else:
        stated_counts = row_counts if journal else summary["n"]
        sentences = [_describe_means(dataset, metric, stated_counts, spread), *on_spread]
    sentences += describe_failures(dataset)
    numbers = index_as_columns(with_failed_share(summary, dataset))
    floor = floor_by_point(dataset, metric)
    if not journal:
        add_majority(cells, floor, metric, style.digits)
        return _labelled(sentences, cells, numbers)

    sentences += describe_undefined(dataset, metric)
    marks_best = style.higher_is_better is not None
    if marks_best:
        sentences += mark_best(cells, dataset, floor, metric, style)
    sentences += mark_differences(cells, dataset, metric, style, predictions)
    sentences += mark_unfinished(cells, counts)

    # A method that always failed stays, since it is ranked.
    has_results = (counts.sum() > 0) | (failed_share(dataset) > 0).to_numpy()
    if has_results.any() and not has_results.all():
        lacking = list_some(list(cells.columns[~has_results]))
        sentences.append(f"There is no {own_name(metric)} of {lacking}")
        cells = cells.loc[:, has_results]
    methods = list(cells.columns)
    add_majority(cells, floor, metric, style.digits)
    if counts_differ(row_counts):
        cells.insert(cells.shape[1], "n", row_counts, allow_duplicates=True)
    table = replace(_labelled(sentences, cells, numbers), marks_best=marks_best)
    table = for_journal(table, removable=range(table.label_columns))
    if marks_best and len(methods) > 1 and statistics.varying(dataset) == ["dataset"]:
        return _with_mean_ranks(table, dataset.sel(classifier=methods), metric, style)
    return table


def _labelled(sentences: list[str], cells: pd.DataFrame, numbers: pd.DataFrame) -> ResultTable:
    labelled = index_as_columns(cells)
    n_labels = labelled.shape[1] - cells.shape[1]
    return ResultTable(join_sentences(sentences), labelled, numbers, n_labels)


def with_failed_share(summary: pd.DataFrame, dataset: xr.Dataset) -> pd.DataFrame:
    shares = failed_share(dataset)
    if not shares.any():
        return summary
    return summary.assign(failed=shares[summary.index.get_level_values("classifier")].to_numpy())


def add_majority(cells: pd.DataFrame, floor: Doubles, metric: str, digits: int | None) -> None:
    if MAJORITY not in cells.columns and not np.isnan(floor).all():
        cells[MAJORITY] = [MeanCell(format_value(mean, metric, digits)) for mean in floor]


def counts_differ(counts: pd.Series) -> bool:
    return bool(counts[counts > 0].nunique() > 1)


def mean_cells(summary: pd.DataFrame, metric: str, style: Style, journal: bool) -> pd.DataFrame:
    # A journal's table has a column for n instead, and leaves out a spread that is missing.
    shows_n = not journal and counts_differ(summary["n"])
    cells: list[MeanCell | str] = []
    for row in summary.to_dict("records"):
        cell = MeanCell(format_value(row["mean"], metric, style.digits))
        if style.spread == "interval":
            if not np.isnan(row["low"]):
                cell.spread = format_bounds(row["low"], row["high"], metric, style.digits)
        elif row["n"] and style.spread and not (journal and np.isnan(row[style.spread])):
            cell.spread = format_spread(row[style.spread], metric, style.digits)
        cells.append(f"{cell} n={row['n']}" if row["n"] and shows_n else cell)
    return by_method(pd.Series(cells, summary.index, dtype=object))


def _describe_means(dataset: xr.Dataset, metric: str, counts: pd.Series, spread: str | None) -> str:
    if spread == "interval":
        spread = "95% interval"
    statistic = f"Mean ({spread})" if spread else "Mean"
    return f"{statistic} of {name_with_unit(metric)}, over {describe_repetitions(dataset, counts)}"


def describe_repetitions(dataset: xr.Dataset, counts: pd.Series) -> str:
    """Say what the means are over, given each one's number of repetitions."""
    distinct = counts[counts > 0].unique().tolist()
    has_folds = statistics.has_folds(dataset)
    if distinct == [1]:
        return "the folds of one repetition" if has_folds else "one repetition"
    over = f"{distinct[0]} repetitions" if len(distinct) == 1 else "n finished repetitions"
    return f"{over}, each the mean of its folds" if has_folds else over


def describe_undefined(dataset: xr.Dataset, metric: str) -> list[str]:
    count = statistics.count_not_finite(dataset, metric)
    if not count:
        return []
    name = own_name(metric)
    return [f"In {count:,} cells {name} is undefined or infinite, and means skip the undefined"]


def mark_best(
    cells: pd.DataFrame, dataset: xr.Dataset, floor: Doubles, metric: str, style: Style
) -> list[str]:
    """Mark the best mean of each row, and all that print the same, if they beat `majority`."""
    # The printed means leave failed cells out, which must not make a method the best.
    filled = with_failures_filled(dataset, metric, style.higher_is_better)
    means = by_method(statistics.summary(filled, metric)["mean"])
    best = means.max(axis=1) if style.higher_is_better else means.min(axis=1)
    may_be_best = clears(means.to_numpy(), floor[:, None], style.higher_is_better)
    has_rivals = means.count(axis=1).to_numpy() > 1
    for row, column in np.argwhere(may_be_best & has_rivals[:, None]):
        cell = cells.iloc[row, column]
        own_text = format_value(means.iloc[row, column], metric, style.digits)
        best_text = format_value(best.iloc[row], metric, style.digits)
        cell.is_best = cell.value != MISSING and own_text == best_text

    sentences = []
    if failed_share(dataset).any():
        sentences.append("Failed cells count against a method in choosing the best")
    if (best.notna() & ~may_be_best.any(axis=1)).any():
        sentences.append("No method is best where none beats majority")
    return sentences


def mark_differences(
    cells: pd.DataFrame,
    dataset: xr.Dataset,
    metric: str,
    style: Style,
    predictions: PredictionSource,
) -> list[str]:
    """Mark the means that differ from the baseline's, and return sentences that explain it."""
    if style.baseline is None:
        return []
    baseline = find_method(style.baseline, cells.columns)
    methods = cells.columns.drop(baseline)
    try:
        comparisons = [
            compare(dataset, method, baseline, metric, 0.95, predictions) for method in methods
        ]
    except MissingPredictionsError as error:
        return [f"The differences are not marked. {error}"]
    for method, comparison in zip(methods, comparisons, strict=True):
        for cell, row in zip(cells[method], comparison.to_dict("records"), strict=True):
            if row["p"] < ALPHA:
                is_better = (row["difference"] > 0) == style.higher_is_better
                cell.marks += _BETTER if is_better else _WORSE
    if not comparisons:
        return []
    rows = pd.concat(comparisons)
    tested = rows[rows["p"].notna()]
    if tested.empty:
        return [f"No test against {baseline} applies"]
    explanation = (
        f"Marked are those better ({_BETTER}) or worse ({_WORSE}) than {baseline} at "
        f"{ALPHA:.0%}, unadjusted, by the {' or the '.join(tested['test'].unique())} test"
    )
    if rows["test"].isin([NO_TEST, NO_TEST_OF_COPIES]).any():
        explanation += ", where one applies"
    return [explanation, *cautions(tested)]


def mark_unfinished(cells: pd.DataFrame, counts: pd.DataFrame) -> list[str]:
    """Mark the means of fewer repetitions than their row's, and return a sentence if any is."""
    is_short = counts.gt(0) & counts.lt(counts.max(axis=1), axis=0)
    if not is_short.any(axis=None):
        return []
    for cell in cells.to_numpy()[is_short.to_numpy()]:
        cell.marks += _UNFINISHED
    return [f"{_UNFINISHED} rests on fewer repetitions than the rest of its row"]


def _with_mean_ranks(
    table: ResultTable, dataset: xr.Dataset, metric: str, style: Style
) -> ResultTable:
    try:
        scores = scores_of(dataset, metric, style.higher_is_better)
    except InputError as error:
        caption = f"{table.caption}. There are no mean ranks"
        return replace(table, caption=caption, left_out=(str(error),))
    ranking = mean_ranks(scores)
    ranks = ranking["mean_rank"]
    floor = floor_of_ranks(dataset, metric, scores)
    is_best = ranks.eq(ranks.min()) & clears(ranking["mean"], floor, style.higher_is_better)
    footer: list[MeanCell | str] = ["mean rank"]
    for method in dataset["classifier"].values:
        if method in ranks:
            footer.append(MeanCell(f"{ranks[method]:.2f}", is_best=bool(is_best[method])))
        else:
            footer.append(MISSING)
    footer += [""] * (table.cells.shape[1] - len(footer))  # under majority and n
    cells = pd.concat([table.cells, pd.DataFrame([footer], columns=table.cells.columns)])
    sentences = [table.caption, *_mark_failed(table, dataset, scores)]
    caption = join_sentences([*sentences, *(f"Ranks: {remark}" for remark in scores.remarks)])
    left_out = tuple(scores.remarks)
    return replace(table, caption=caption, cells=cells, has_footer=True, left_out=left_out)


def _mark_failed(table: ResultTable, dataset: xr.Dataset, scores: Scores) -> list[str]:
    """Mark where the ranks gave a score to failed cells, and return a sentence if they did."""
    if not scores.failed.any(axis=None):
        return []
    labels = {"index": dataset["dataset"].values, "columns": dataset["classifier"].values}
    has_failed = scores.failed.reindex(**labels, fill_value=False).to_numpy()
    for row, column in np.argwhere(has_failed):
        table.cells.iloc[row, table.label_columns + column].marks += _FAILED
    return [f"{_FAILED} has failed cells, which the mean leaves out and the ranks count against it"]


def differences_table(
    dataset: xr.Dataset,
    pair: tuple[str, str],
    metric: str,
    style: Style,
    predictions: PredictionSource = None,
    margin: float | None = None,
    *,
    journal: bool,
) -> ResultTable:
    """Tabulate the first method of a pair minus the second, with intervals and tests."""
    a, b = pair
    comparison = compare(dataset, a, b, metric, 0.95, predictions, margin)
    cells = comparison.copy()
    cells["low"], cells["high"] = own_bounds(comparison["low"], comparison["high"], metric)
    for name in ("difference", "low", "high"):
        cells[name] = [format_difference(value, metric, style.digits) for value in cells[name]]
    for name in ("p", "p_holm"):
        cells[name] = cells[name].map(format_p if journal else _two_significant_digits)
    sentences = [f"{a} minus {b}: {name_with_unit(metric)}, with 95% intervals"]
    if margin is not None:
        cells["equivalent"] = comparison["equivalent"].map({True: "yes", False: "not shown"})
        sentences.append(_describe_margin(margin, metric))
    cells = index_as_columns(cells).astype(str)
    methods = [find_method(name, dataset["classifier"].values.flat) for name in pair]
    sentences += describe_failures(dataset, methods)
    caption = join_sentences([*sentences, *cautions(comparison)])
    numbers = index_as_columns(comparison)
    if not journal:
        return ResultTable(caption, cells, numbers)

    if len(cells) == 1:
        cells = cells.drop(columns="p_holm")
    cells = cells.rename(columns={"p_holm": "p (Holm)"})
    n_labels = cells.columns.get_loc("difference")
    removable = [*range(n_labels), cells.columns.get_loc("n"), cells.columns.get_loc("test")]
    return for_journal(ResultTable(caption, cells, numbers, n_labels), removable)


def _describe_margin(margin: float, metric: str) -> str:
    size = f"{margin:g}"
    if is_shown_in_percent(metric):
        if margin >= 1:  # all methods would be equivalent
            raise InputError(f"A margin of {metric} is a fraction: 0.01 is one percentage point.")
        size = f"{100 * margin:g} percentage point(s)"
    return f"Equivalent means shown to differ by less than {size}"


def _two_significant_digits(p: float) -> str:
    return MISSING if np.isnan(p) else f"{p:.2g}"


def chosen_table(chosen: pd.DataFrame) -> ResultTable:
    """Tabulate what `ds.fans.chosen` returns."""
    numbers = index_as_columns(chosen)
    cells = numbers.fillna(MISSING).astype(str)
    return ResultTable("The parameters that each search chose", cells, numbers)
