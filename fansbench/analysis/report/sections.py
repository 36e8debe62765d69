"""The sections of a report, in their order."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from itertools import islice

import pandas as pd
import xarray as xr
from matplotlib.figure import Figure

from ...errors import InputError
from ...labels import CHOSEN, TIMES, describe_point
from ..plots.grid import grid_points
from ..plots.ranks import against_time, critical_difference
from ..sketch import sketches_of
from ..stats.ranks import mean_ranks
from ..stats.scores import Scores, direction, known_direction, scores_of
from ..stats.statistics import is_averaged, summary, varying
from ..tables.suites import data_table, pairs_table, ranks_table
from ..tables.summaries import Style, chosen_table, differences_table, means_table
from ..tables.table import ResultTable, format_value, name_with_unit
from . import answer, protocol, provenance
from .blocks import Folded, Heading, NamedTable, Paragraph, ReportBlock, picture_or_note
from .overview import first_test_sets, overview
from .source import Source

_MAX_RANKED_POINTS = 6
_MAX_LINE_FIGURES = 12  # each takes a second
_LONGEST_NOTE = 300  # characters
_CAPTIONS = {
    "line": "Means",
    "box": "Every repetition, or the folds of a single one",
    "difference": "Paired differences",
    "roc": "ROC curves",
    "confusion": "Confusion matrices",
    "components": "The first two principal components of the standardised features",
    "correlations": "Correlations between features",
}


class Report:
    """The contents of a report.

    `titles` holds prefixes for the captions of the main "table" and of the kinds of figure.
    """

    def __init__(
        self,
        source: Source,
        metric: str | None = None,
        style: Style | None = None,
        titles: Mapping[str, str] = {},
    ) -> None:
        dataset = source.dataset
        metric = metric or "accuracy"
        self._source = source
        self._dataset = dataset
        self._metric = metric
        self._titles = titles
        self._has_splits = not is_averaged(dataset, metric)
        style = (style or Style()).checked()
        self._higher_is_better = direction(dataset, metric, style.higher_is_better)
        self._style = style._replace(higher_is_better=self._higher_is_better)
        self._grid = [name for name in varying(dataset) if name != "dataset"]
        self._is_suite = dataset.sizes.get("dataset", 1) > 1

        # A suite is ranked at the first points of the grid. These are by the point's description.
        self._selections: dict[str, xr.Dataset] = {}
        self._rankings: dict[str, Scores] = {}
        self._why_unranked: dict[str, str] = {}
        if self._is_suite:
            for point in islice(grid_points(dataset, self._grid), _MAX_RANKED_POINTS):
                self._rank(describe_point(point), dataset.sel(point))
        self._baseline = style.baseline or (self._leader() if self._has_splits else None)

    def _rank(self, point: str, selection: xr.Dataset) -> None:
        self._selections[point] = selection
        try:
            self._rankings[point] = scores_of(selection, self._metric, self._higher_is_better)
        except InputError as error:
            self._why_unranked[point] = str(error)

    def _leader(self) -> str | None:
        if self._rankings:
            methods = mean_ranks(next(iter(self._rankings.values()))).index
        else:
            methods = answer.ranked_means(self._dataset, self._metric, self._higher_is_better)
        return next(iter(methods), None)

    def blocks(self) -> Iterator[ReportBlock]:
        """Yield the whole report. Each figure is drawn only when its turn comes."""
        for sentence in self._answer():
            yield Paragraph(sentence, "answer")
        if self._rankings:
            yield Heading("Ranks")
            yield from self._ranks()
        yield Heading("Results")
        yield from self._main_table()
        yield from self._folded_tables()
        if self._has_splits and not self._is_suite:
            yield Heading("Figures")
            yield from self._figures()
        has_sketches = bool(sketches_of(self._dataset))
        if has_sketches or (self._is_suite and self._has_splits):
            yield Heading("Data sets" if self._is_suite else "Data")
            if has_sketches:
                yield NamedTable("data sets", data_table(self._dataset))
            if self._has_splits:
                yield from self._data_sets() if self._is_suite else self._data()
        yield from provenance.incidents(self._source)
        yield Heading("Protocol")
        rankings = list(self._rankings.values())
        yield Paragraph(protocol.paragraph(self._source, self._metric, rankings), "copied")
        yield from provenance.provenance(self._source)

    def _answer(self) -> Iterator[str]:
        for point in self._selections:
            if point in self._rankings:
                sentences = list(answer.over_data_sets(self._rankings[point], self._metric))
            else:
                sentences = [self._why_unranked[point]]
            if point:
                yield f"At {point}: {' '.join(sentences)}"
            else:
                yield from sentences
        if not self._is_suite:
            yield from answer.on_one_data_set(self._dataset, self._metric, self._higher_is_better)
        elif math.prod(self._dataset.sizes[name] for name in self._grid) > _MAX_RANKED_POINTS:
            yield f"Only the first {_MAX_RANKED_POINTS} points of the grid are ranked. See --sel."
        yield from answer.what_is_missing(self._source)

    def _ranks(self) -> Iterator[ReportBlock]:
        metric = self._metric
        for point, scores in self._rankings.items():
            if point:
                yield Heading(point, 3)
            caption = f"Critical-difference diagram of {metric}, with the best on the left"
            yield picture_or_note(f"cd {point}", caption, partial(critical_difference, scores))
            yield NamedTable(
                f"ranks {point}",
                ranks_table(self._selections[point], scores, metric, self._style.digits),
            )
            pairs = NamedTable(f"pairs {point}", pairs_table(scores, metric, self._style.digits))
            yield Folded("Wins, ties, losses and tests for every pair", [pairs])
            if "seconds" in self._dataset:
                yield self._time_figure(f"time {point}", self._selections[point])

    def _main_table(self) -> Iterator[ReportBlock]:
        tested = self._style._replace(baseline=self._baseline)
        try:
            table = means_table(self._dataset, self._metric, tested, journal=True)
        except InputError as error:
            if self._style.baseline:  # the user asked for these tests
                raise
            yield Paragraph(f"The differences are not tested. {error}", "note")
            table = means_table(self._dataset, self._metric, self._style, journal=True)
        caption = self._titles.get("table", "") + table.caption
        yield NamedTable(self._metric, replace(table, caption=caption))

    def _folded_tables(self) -> Iterator[ReportBlock]:
        """Yield the other metrics, the differences from the baseline and the chosen parameters."""
        dataset = self._dataset
        for name in map(str, dataset.data_vars):
            if name not in (self._metric, "status") and dataset[name].notnull().any():
                style = Style(self._style.spread, higher_is_better=known_direction(dataset, name))
                table = means_table(dataset, name, style, journal=True)
                yield Folded(name, [NamedTable(name, table)])
        if self._baseline and not self._is_suite:
            yield from self._differences_from(self._baseline)
        if CHOSEN in dataset.coords:
            table = chosen_table(dataset.fans.chosen())
            yield Folded("Chosen parameters", [NamedTable("chosen parameters", table)])

    def _differences_from(self, baseline: str) -> Iterator[ReportBlock]:
        dataset = self._dataset
        for method in dataset["classifier"].values:
            if method == baseline:
                continue
            pair = (method, baseline)
            try:
                table = differences_table(dataset, pair, self._metric, self._style, journal=True)
            except InputError:
                return  # the note above the main table says why
            name = f"{method} minus {baseline}"
            yield Folded(name, [NamedTable(name, table)])

    def _figures(self) -> Iterator[ReportBlock]:
        dataset = self._dataset
        has_rivals = dataset.sizes["classifier"] > 1
        if self._grid:
            yield self._figure("line", dataset)
        else:
            means = _indexed_by_method(summary(dataset, self._metric))
            yield overview("overview", dataset, means, self._metric)
            if has_rivals and "seconds" in dataset:
                yield self._time_figure("time", dataset)
        yield self._figure("box", dataset)
        if has_rivals:
            yield self._figure("difference", dataset)
        if not self._source.has_predictions:
            return
        if self._grid:
            yield self._figure("roc", first_test_sets(dataset))
        else:
            yield self._figure("confusion", dataset)

    def _data(self) -> Iterator[ReportBlock]:
        yield from _notes_on_data(self._dataset, with_size=False)
        yield self._figure("components", self._dataset)
        yield self._figure("correlations", self._dataset)

    def _data_sets(self) -> Iterator[ReportBlock]:
        """Yield a section for each data set of a suite, at the first point of the grid."""
        point, first = next(iter(self._selections.items()))
        at_point = f", at {point}" if point else ""
        summaries = {}
        for name in map(str, first.data_vars):
            if name == self._metric or name not in ("status", *TIMES):
                summaries[name] = summary(first, name)
        means = pd.DataFrame({name: rows["mean"] for name, rows in summaries.items()})

        labels = first["dataset"].values
        for label in labels:
            selection = first.sel(dataset=label)
            yield Heading(label, 3)
            yield from _notes_on_data(selection, with_size=True)
            rows = _indexed_by_method(summaries[self._metric].xs(label, level="dataset"))
            picture = overview(f"data {label}", selection, rows, self._metric)
            # A PDF of every data set would about double the report's time and size.
            yield picture._replace(caption=picture.caption + at_point, embeds_pdf=False)
            if self._grid and len(labels) <= _MAX_LINE_FIGURES:
                over_grid = self._dataset.sel(dataset=label)
                draw = partial(over_grid.fans.plot, "line", metric=self._metric)
                yield picture_or_note(f"grid {label}", _CAPTIONS["line"], draw, embeds_pdf=False)
            rows = _indexed_by_method(means.xs(label, level="dataset"))
            table = _metrics_table(f"Means on {label}{at_point}", rows)
            yield Folded("Every metric", [NamedTable(f"metrics {label}", table)])

    def _figure(self, kind: str, selection: xr.Dataset) -> ReportBlock:
        caption = self._titles.get(kind, "") + _CAPTIONS[kind]
        draw = partial(selection.fans.plot, kind, metric=self._metric, baseline=self._baseline)
        return picture_or_note(kind, caption, draw)

    def _time_figure(self, name: str, selection: xr.Dataset) -> ReportBlock:
        def draw() -> Figure:
            return against_time(selection, self._metric, self._higher_is_better).figure

        caption = (
            f"Mean {self._metric} against time. The line joins those that no quicker method beats"
        )
        return picture_or_note(name, caption, draw)


def _indexed_by_method(rows: pd.DataFrame) -> pd.DataFrame:
    """Drop the other levels of the index, which have one value each."""
    return rows.set_axis(rows.index.get_level_values("classifier"))


def _notes_on_data(selection: xr.Dataset, with_size: bool) -> Iterator[ReportBlock]:
    """Yield a data set's size and the warnings about it, which are folded if they are long."""
    sketches = sketches_of(selection)
    if not sketches:
        return
    sketch = sketches[0]
    warnings = sketch.notes
    are_long = len(" ".join(warnings)) > _LONGEST_NOTE
    sentences = []
    if with_size and sketch.facts:
        size = "{rows:,} rows, {features:,} features, {classes} classes."
        sentences.append(size.format(**sketch.facts))
    if not are_long:
        sentences += warnings
    if sentences:
        yield Paragraph(" ".join(sentences), "note")
    if are_long:
        yield Folded("Warnings about this data", [Paragraph(text, "note") for text in warnings])


def _metrics_table(caption: str, means: pd.DataFrame) -> ResultTable:
    means = means.dropna(axis=1, how="all")
    cells = {"method": list(means.index)}
    for metric, column in means.items():
        cells[name_with_unit(metric)] = [format_value(mean, metric) for mean in column]
    return ResultTable(
        caption, pd.DataFrame(cells), means.reset_index(), label_columns=1, is_float=True
    )
