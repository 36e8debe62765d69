"""Tables across data sets: the ranks, the leaderboard, the tests of pairs, and the data."""

import pandas as pd
import xarray as xr

from ...errors import InputError
from ...labels import MAJORITY, describe_point, find_method
from ..sketch import sketches_of
from ..stats.leaderboard import ANCHOR, ANCHOR_RATING
from ..stats.ranks import ALPHA, friedman, mean_ranks, pairs, wins
from ..stats.scores import Scores
from ..status import describe_failures
from .floor import floor_of_ranks
from .losses import own_name
from .table import (
    MISSING,
    ResultTable,
    describe_p,
    for_journal,
    format_difference,
    format_number,
    format_p,
    format_share,
    format_value,
    index_as_columns,
    join_sentences,
    name_with_unit,
)


def ranks_table(
    dataset: xr.Dataset, scores: Scores, metric: str, digits: int | None
) -> ResultTable:
    """Tabulate the mean ranks, with Friedman's test in the caption."""
    numbers = mean_ranks(scores)
    means = [format_value(mean, metric, digits) for mean in numbers["mean"]]
    cells = pd.DataFrame(
        {
            "mean rank": numbers["mean_rank"].map("{:.2f}".format),
            f"mean {name_with_unit(metric)}": means,
            "times first": numbers["firsts"],
        }
    )
    test = friedman(scores)
    sentences = [
        f"Ranks by {own_name(metric)} over {scores.data_set_count}, from 1 for the best",
        f"Friedman's χ²({len(numbers) - 1}) = {test['statistic']:.2f}, {describe_p(test['p'])}",
        f"Nemenyi's critical difference at {ALPHA:.0%} is {test['critical_difference']:.2f}",
    ]
    floor = floor_of_ranks(dataset, metric, scores)
    if pd.notna(floor) and MAJORITY not in numbers.index:
        sentences.append(f"The mean of majority is {format_value(floor, metric, digits)}")
    sentences += describe_failures(dataset)
    return _table_of_scores(scores, sentences, cells, numbers)


def leaderboard_table(
    scores: Scores, board: pd.DataFrame, metric: str, digits: int | None
) -> ResultTable:
    """Tabulate a leaderboard. `digits` is for its percentages."""

    def percent(share: float) -> str:
        return format_number(100 * share, digits, 1)

    points = board[["elo", "low", "high"]].map("{:z.0f}".format)
    cells = pd.DataFrame(
        {
            "Elo": points["elo"] + " (" + points["low"] + ", " + points["high"] + ")",
            "win rate in %": board["win_rate"].map(percent),
            "improvability in %": board["improvability"].map(percent),
            "mean rank": board["mean_rank"].map("{:.2f}".format),
        }
    )
    anchor = ANCHOR if ANCHOR in board.index else "the mean"
    sentences = [
        f"Leaderboard by {own_name(metric)} over {scores.data_set_count}",
        f"Elo has {anchor} at {ANCHOR_RATING}, and a {1 - ALPHA:.0%} bootstrap interval",
    ]
    if board["improvability"].notna().any():
        sentences.append("Improvability is the share of the error that each data set's best avoids")
    else:
        cells = cells.drop(columns="improvability in %")
    return _table_of_scores(scores, sentences, cells, board)


def pairs_table(
    scores: Scores, metric: str, digits: int | None, baseline: str | None = None
) -> ResultTable:
    """Tabulate the wins, ties, losses and Wilcoxon's test of all pairs, or of the baseline's."""
    if baseline is None:
        subject = "Each method"
        numbers = pairs(scores).drop(columns="favoured")
    else:
        subject = find_method(baseline, scores.values.columns)
        numbers = pd.concat({subject: wins(scores, subject)}, names=["classifier"])
    cells = numbers[["wins", "ties", "losses"]].copy()
    cells["difference"] = [format_difference(d, metric, digits) for d in numbers["difference"]]
    cells["p"] = numbers["p"].map(format_p)
    cells["p (Holm)"] = numbers["p_holm"].map(format_p)
    title = (
        f"{subject} against each rival over {scores.data_set_count}, with the mean "
        f"difference of {name_with_unit(metric)}"
    )
    test = "Wilcoxon's signed-rank test"
    if len(cells) > 1:
        which = "all" if baseline is None else "these"
        test += f", with Holm's adjustment over {which} {len(cells)} pairs"
    return _table_of_scores(scores, [title, test], cells, numbers)


def _table_of_scores(
    scores: Scores, sentences: list[str], cells: pd.DataFrame, numbers: pd.DataFrame
) -> ResultTable:
    if scores.point:
        sentences = [*sentences, f"Throughout, {describe_point(scores.point)}"]
    table = ResultTable(
        join_sentences([*sentences, *scores.remarks]),
        index_as_columns(cells),
        index_as_columns(numbers),
        label_columns=cells.index.nlevels,
        left_out=tuple(scores.remarks),
    )
    return for_journal(table)


def data_table(dataset: xr.Dataset) -> ResultTable:
    """Tabulate the rows, features, classes and missing values of each data set."""
    sketches = sketches_of(dataset)
    if not sketches:
        raise InputError("The results hold no description of their data.")
    facts = pd.DataFrame([sketch.facts for sketch in sketches], dtype="Int64")
    facts = facts.drop(columns=["missing numbers", "equal groups"], errors="ignore")
    points = pd.DataFrame([sketch.at for sketch in sketches], dtype=object)
    points = points.rename(columns=lambda name: f"{name} (grid)" if name in facts else name)

    cells = facts.loc[:, facts.any()].map("{:,}".format, na_action="ignore")
    if "missing cells" in cells:
        percent = 100 * facts["missing cells"] / facts["rows"] / facts["features"]
        cells["missing cells"] = percent.map(format_share, na_action="ignore")
    cells = cells.rename(columns={"missing cells": "missing (%)"})
    cells = pd.concat([points, cells], axis=1).fillna(MISSING).astype(str)

    caption = "The data"
    if "classes" in facts:
        caption += ". The sizes of classes are in rows"
    n_labels = points.shape[1]
    removable = list(range(n_labels))
    if len(cells) > 1:
        removable += range(n_labels + 1, cells.shape[1])  # the number of rows always stays
    numbers = pd.concat([points, facts], axis=1)
    return for_journal(ResultTable(caption, cells, numbers, n_labels), removable)
