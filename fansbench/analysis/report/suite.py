"""The report on many data sets: who leads, the ranks, and each data set."""

import math
from collections.abc import Iterator
from functools import partial
from itertools import islice

import pandas as pd
import xarray as xr

from ...errors import InputError
from ...labels import counted, describe_point, joined
from ..caveats import with_caveats
from ..majority import with_majority
from ..plots.grid import grid_points
from ..plots.ranks import critical_difference, elo_ratings
from ..sketch import sketches_of
from ..stats.leaderboard import leaderboard
from ..stats.ranks import ALPHA, mean_ranks, pairs, wins
from ..stats.scores import Scores, scores_of
from ..stats.statistics import summary
from ..tables.floor import clears, describe_unknown_floor, floor_of_ranks
from ..tables.losses import own_name
from ..tables.suites import data_table, leaderboard_table, pairs_table, ranks_table
from ..tables.table import ResultTable, format_value, is_cost, name_with_unit
from .blocks import Folded, Heading, NamedTable, Picture, ReportBlock, picture_or_note
from .means import Means
from .overview import indexed_by_method, overview
from .subject import Subject, notes_on_data
from .wording import adjustment, beside_majority, describe_intervals, verdicts, with_unit

_MAX_RANKED_POINTS = 6
_MAX_LINE_FIGURES = 12  # each takes a second


class Suite:
    """The parts of a report on many data sets, which are ranked at the first points of the grid."""

    def __init__(self, subject: Subject) -> None:
        self._subject = subject
        # All three are by the description of the point.
        self._selections: dict[str, xr.Dataset] = {}
        self._rankings: dict[str, Scores] = {}
        self._why_unranked: dict[str, str] = {}
        for point in islice(grid_points(subject.dataset, subject.grid), _MAX_RANKED_POINTS):
            self._rank(describe_point(point), subject.dataset.sel(point))

    def _rank(self, point: str, selection: xr.Dataset) -> None:
        subject = self._subject
        self._selections[point] = selection
        try:
            self._rankings[point] = scores_of(selection, subject.metric, subject.higher_is_better)
        except InputError as error:
            self._why_unranked[point] = str(error)

    def opening(self) -> Iterator[str]:
        for point, selection in self._selections.items():
            if point in self._rankings:
                sentences = list(self._answer(selection, self._rankings[point]))
            else:
                sentences = [self._why_unranked[point]]
            if point:
                yield f"At {point}: {' '.join(sentences)}"
            else:
                yield from sentences
        sizes = self._subject.dataset.sizes
        if math.prod(sizes[name] for name in self._subject.grid) > _MAX_RANKED_POINTS:
            yield f"Only the first {_MAX_RANKED_POINTS} points of the grid are ranked. See --sel."

    def _answer(self, selection: xr.Dataset, scores: Scores) -> Iterator[str]:
        """Say where the baseline or else the leader stands, and from which others it differs."""
        metric = self._subject.metric
        baseline = self._subject.baseline
        ranking = mean_ranks(scores)
        method = baseline or ranking.index[0]
        if method in ranking.index:
            floor = floor_of_ranks(selection, metric, scores)
            yield _describe_place(scores, ranking, method, floor, metric)
            yield from _describe_tests(scores, method, is_baseline=baseline is not None)
        for sentence in describe_unknown_floor(selection, metric):
            yield f"{sentence}."
        yield from scores.remarks

    def sections(self, means: Means) -> Iterator[ReportBlock]:
        dataset = self._subject.dataset
        yield from self._ranks()
        yield Heading("Results")
        yield from means.main_table()
        yield from means.further_tables()
        has_sketches = bool(sketches_of(dataset))
        if has_sketches or self._subject.has_splits:
            yield Heading("Data sets")
        if has_sketches:
            yield NamedTable("data sets", data_table(dataset))
        if self._subject.has_splits:
            yield from self._data_sets(means.numbers())

    def _ranks(self) -> Iterator[ReportBlock]:
        subject = self._subject
        metric = subject.metric
        digits = subject.style.digits
        if self._rankings:
            yield Heading("Ranks")
        for point, scores in self._rankings.items():
            selection = self._selections[point]
            if point:
                yield Heading(point, 3)
            caption = f"Mean ranks by {own_name(metric)}, with the best on the left"
            draw = partial(critical_difference, scores, subject.baseline)
            yield picture_or_note(f"cd {point}", caption, draw)
            yield NamedTable(f"ranks {point}", ranks_table(selection, scores, metric, digits))
            if subject.baseline is None:
                table = NamedTable(f"pairs {point}", pairs_table(scores, metric, digits))
                yield Folded("Wins, ties, losses and tests for every pair", [table])
            elif subject.baseline in scores.values:
                duels = pairs_table(scores, metric, digits, subject.baseline)
                yield NamedTable(f"pairs {point}", duels)
            board = leaderboard(scores, metric)
            caption = f"Elo ratings by {own_name(metric)}"
            yield Picture(f"elo {point}", caption, elo_ratings(scores, board))
            ratings = leaderboard_table(scores, board, metric, digits)
            yield NamedTable(f"leaderboard {point}", ratings)
            yield from subject.time_figure(f"time {point}", selection)

    def _data_sets(self, numbers: pd.DataFrame) -> Iterator[ReportBlock]:
        """Yield a section for each data set, at the first point of the grid."""
        subject = self._subject
        point, first = next(iter(self._selections.items()))
        at_point = f", at {point}" if point else ""
        everyone = with_majority(first)
        names = [name for name in subject.variables if not is_cost(name)]
        means = pd.DataFrame({name: summary(everyone, name)["mean"] for name in names})

        labels = first["dataset"].values
        for label in labels:
            selection = first.sel(dataset=label)
            yield Heading(label, 3)
            yield from notes_on_data(selection, with_size=True)
            rows = numbers.xs(label, level="dataset").groupby("classifier", sort=False).head(1)
            picture = overview(f"data {label}", selection, rows, subject.metric)
            # A PDF of every data set would about double the report's time and size.
            yield picture._replace(caption=picture.caption + at_point, embeds_pdf=False)
            if subject.grid and len(labels) <= _MAX_LINE_FIGURES:
                over_grid = subject.dataset.sel(dataset=label)
                draw = partial(over_grid.fans.plot, "line", metric=subject.metric)
                yield picture_or_note(f"grid {label}", "Means", draw, embeds_pdf=False)
            if names:
                rows = indexed_by_method(means.xs(label, level="dataset"))
                table = _metrics_table(f"Means on {label}{at_point}", rows)
                table = with_caveats(table, selection, [subject.metric])
                yield Folded("Every metric", [NamedTable(f"metrics {label}", table)])

    def inference(self, means: Means) -> Iterator[str]:
        """Describe the intervals, the ranks and their tests, for the methods section."""
        if self._subject.has_splits:
            yield from describe_intervals(means.numbers())
        if not self._rankings:
            return
        fewest = min(len(scores.values) for scores in self._rankings.values())
        is_all = fewest == self._subject.dataset.sizes["dataset"]
        where = "each data set" if is_all else f"{fewest} of the data sets"
        baseline = self._subject.baseline
        which = f"{baseline} with each of the others" if baseline else "every pair"
        yield (
            f"Methods were ranked by their means on {where}, with ties sharing their ranks. We "
            f"applied Friedman's test (Demšar, 2006), and compared {which} by Wilcoxon's "
            f"signed-rank test at the {ALPHA:.0%} level, with Holm's adjustment over those "
            "comparisons (Benavoli, Corani and Mangili, 2016)."
        )
        yield (
            "Elo ratings come from Bradley and Terry's model of the pairwise wins on those data "
            "sets, with ties as half a win and one more tie for each method. Their intervals come "
            "from a Bayesian bootstrap of the data sets."
        )
        if stand_in := self._subject.stand_in():
            yield f"In the ranks, failed fits took {stand_in}."


def _describe_place(
    scores: Scores, ranking: pd.DataFrame, method: str, floor: float, metric: str
) -> str:
    """Give a method's mean rank and mean. It leads only if that mean beats majority's."""
    ranks = ranking["mean_rank"]
    mean = ranking.loc[method, "mean"]
    by_metric = f"in {own_name(metric)} over {counted(len(scores.values), 'data set')}"
    place = 1 + (ranks < ranks[method]).sum()
    tied = ranks.index[ranks == ranks[method]].drop(method)
    if place == 1 and clears(mean, floor, scores.higher_is_better):
        sentence = f"{method} leads {by_metric}"
    else:
        sentence = f"{method} is in place {place} {by_metric}"
    if len(tied):
        sentence += f", level with {joined(tied)}"
    sentence += f". Its mean rank is {ranks[method]:.2f} among {len(ranks)} methods"
    if pd.notna(mean):
        sentence += f", and its mean is {with_unit(mean, metric)}"
        sentence += beside_majority(mean, floor, metric, scores.higher_is_better)
    return f"{sentence}."


def _describe_tests(scores: Scores, method: str, is_baseline: bool) -> Iterator[str]:
    """Word Wilcoxon's tests. A leader was picked from all pairs, so it is adjusted over them."""
    all_pairs = pairs(scores)
    favoured = all_pairs["favoured"]
    favoured = pd.concat([favoured, favoured.swaplevel()])[method]
    if is_baseline:
        p = wins(scores, method)["p_holm"]
        n_tests = len(p)
    else:
        p = all_pairs.loc[method, "p_holm"]
        n_tests = len(all_pairs)
    n_needed = math.floor(math.log2(2 * n_tests / ALPHA)) + 1
    if n_needed > len(scores.values):
        yield f"No difference could be significant, however large: that takes {n_needed} data sets."
        return
    adjusted = adjustment(n_tests, "comparison" if is_baseline else "pair")
    found = verdicts(p, favoured[p.index] == method)
    yield f"By Wilcoxon's signed-rank test{adjusted}, {method} {found}."


def _metrics_table(caption: str, means: pd.DataFrame) -> ResultTable:
    means = means.dropna(axis=1, how="all")
    cells = {"method": list(means.index)}
    for metric, column in means.items():
        cells[name_with_unit(metric)] = [format_value(mean, metric) for mean in column]
    return ResultTable(
        caption, pd.DataFrame(cells), means.reset_index(), label_columns=1, is_float=True
    )
