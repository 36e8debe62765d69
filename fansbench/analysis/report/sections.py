"""The sections of a report, in their order."""

import math
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property, partial
from itertools import islice, product
from typing import Any

import pandas as pd
import xarray as xr

from ...errors import InputError
from ...labels import CHOSEN, TIMES, describe_point
from ...store.folder import RunFolder, with_source
from ...store.prediction_index import PredictionIndex
from ...store.predictions import Predictions
from .. import status
from ..plots import ranks as rank_plots
from ..sketch import sketches_of
from ..stats import ranks, statistics
from ..stats.scores import Scores, direction, known_direction, scores_of
from ..tables import journal
from ..tables.summaries import Style, chosen_table
from ..tables.table import Table, number, scale_of
from . import answer, protocol, provenance
from .blocks import Block, Folded, Heading, Tabular, Text, picture
from .overview import TEST_SETS, overview

_MOST_RANKINGS = 6  # points of the grid
_MOST_LINE_FIGURES = 12  # each takes a second
_LONGEST_NOTE = 300  # characters
_FIGURES = {
    "line": "Means",
    "box": "Every repetition, or the folds of a single one",
    "difference": "Paired differences",
    "roc": "ROC curves",
    "confusion": "Confusion matrices",
    "components": "The first two principal components of the standardised features",
    "correlations": "Correlations between features",
}


class Report:
    """`titles` puts a prefix before the caption of the "table", or of a kind of figure."""

    def __init__(
        self,
        folder: RunFolder,
        metric: str = "accuracy",
        style: Style | None = None,
        select: Callable[[xr.Dataset], xr.Dataset] = lambda dataset: dataset,
        titles: Mapping[str, str] = {},
    ) -> None:
        self._results, self._metric, self._titles = folder.results(), metric, titles
        index = PredictionIndex.of_cells(self._results.cells, Predictions(folder.path))
        self._dataset = with_source(select(self._results.dataset(folder.sketches())), index)
        self._style = (style or Style()).checked()
        self._higher = direction(self._dataset, metric, self._style.higher_is_better)
        self._grid = [name for name in statistics.varying(self._dataset) if name != "dataset"]
        self._is_suite = self._dataset.sizes.get("dataset", 1) > 1

    def blocks(self) -> Iterator[Block]:
        yield from (Text(sentence, "answer") for sentence in self._answer())
        if self._rankings:
            yield Heading("Ranks")
            yield from self._ranks()
        yield Heading("Results")
        yield from self._tables()
        yield Heading("Data sets" if self._is_suite else "Figures")
        yield from self._data_sets() if self._is_suite else self._figures()
        yield Heading("Failures and warnings")
        if not status.is_finished(self._dataset):
            yield Tabular("status", status.counts(self._dataset))
        yield from provenance.incidents(self._results)
        yield Heading("Protocol")
        rankings = list(self._rankings.values())
        yield Text(
            protocol.paragraph(self._dataset, self._results, self._metric, rankings), "copied"
        )
        yield from provenance.provenance(self._results)

    @cached_property
    def _points(self) -> dict[str, xr.Dataset]:
        """The first points of the grid, by their descriptions."""
        values = product(*(self._dataset[name].values.tolist() for name in self._grid))
        places = (
            dict(zip(self._grid, each, strict=True)) for each in islice(values, _MOST_RANKINGS)
        )
        return {describe_point(at): self._dataset.sel(at) for at in places}

    @cached_property
    def _scores(self) -> dict[str, Scores | str]:
        """Or why there are none."""
        found: dict[str, Scores | str] = {}
        for place, part in self._points.items() if self._is_suite else ():
            try:
                found[place] = scores_of(part, self._metric, self._higher)
            except InputError as error:
                found[place] = str(error)
        return found

    @property
    def _rankings(self) -> dict[str, Scores]:
        return {place: each for place, each in self._scores.items() if isinstance(each, Scores)}

    @cached_property
    def _baseline(self) -> str | None:
        orders = (list(ranks.mean_ranks(each).index) for each in self._rankings.values())
        order = next(orders, None) or answer.leader_of(self._dataset, self._metric, self._higher)
        return self._style.baseline or next(iter(order), None)

    def _answer(self) -> Iterator[str]:
        for place, scores in self._scores.items():
            said = (
                [scores] if isinstance(scores, str) else answer.over_data_sets(scores, self._metric)
            )
            yield from [f"At {place}: {' '.join(said)}"] if place else said
        if not self._is_suite:
            yield from answer.on_one_data_set(self._dataset, self._metric, self._higher)
        elif math.prod(self._dataset.sizes[name] for name in self._grid) > _MOST_RANKINGS:
            yield f"Only the first {_MOST_RANKINGS} points of the grid are ranked. See --sel."
        yield from answer.what_is_missing(self._dataset, self._results.manifest.latest_run)

    def _ranks(self) -> Iterator[Block]:
        metric, digits = self._metric, self._style.digits
        for place, scores in self._rankings.items():
            if place:
                yield Heading(place, 3)
            caption = f"Critical-difference diagram of {metric}, with the best on the left"
            yield picture(f"cd {place}", caption, partial(rank_plots.critical_difference, scores))
            yield Tabular(f"ranks {place}", journal.ranks_table(scores, metric, digits))
            pairs = Tabular(f"pairs {place}", journal.pairs_table(scores, metric, digits))
            yield Folded("Wins, ties, losses and tests for every pair", [pairs])
            yield self._time(self._points[place], place)

    def _time(self, part: xr.Dataset, place: str) -> Block:
        caption = (
            f"Mean {self._metric} against time. The line joins those that no quicker method beats"
        )
        draw = partial(rank_plots.against_time, part, self._metric, self._higher)
        return picture(f"time {place}", caption, lambda: draw()[0])

    def _tables(self) -> Iterator[Block]:
        dataset, metric = self._dataset, self._metric
        style = self._style._replace(higher_is_better=self._higher)
        try:
            table = journal.means_table(dataset, metric, style._replace(baseline=self._baseline))[0]
        except InputError as error:
            if self._style.baseline:
                raise
            yield Text(f"The differences are not tested. {error}", "note")
            table = journal.means_table(dataset, metric, style)[0]
        yield Tabular(metric, table._replace(caption=self._titles.get("table", "") + table.caption))
        for name in map(str, dataset.data_vars):
            if name not in (metric, "status") and dataset[name].notnull().any():
                ranked = known_direction(dataset, name) is not None
                table = journal.means_table(dataset, name, Style(style.spread), None, ranked)[0]
                yield Folded(name, [Tabular(name, table)])
        for other in () if self._is_suite else dataset["classifier"].values:
            if self._baseline and other != self._baseline:
                try:
                    table = journal.differences_table(dataset, other, self._baseline, metric, style)
                except InputError:  # said above
                    break
                name = f"{other} minus {self._baseline}"
                yield Folded(name, [Tabular(name, table)])
        if CHOSEN in dataset.coords and CHOSEN not in dataset.dims:
            table = chosen_table(dataset.fans.chosen())
            yield Folded("Chosen parameters", [Tabular("chosen parameters", table)])

    def _plot(self, name: str, part: xr.Dataset, kind: str) -> Block:
        options = {"metric": self._metric, "baseline": self._baseline}
        caption = self._titles.get(kind, "") + _FIGURES[kind]
        return picture(name, caption, partial(part.fans.plot, kind, **options))

    def _about_the_data(self) -> Iterator[Block]:
        if sketches_of(self._dataset):
            yield Tabular("data sets", journal.data_table(self._dataset))

    def _figures(self) -> Iterator[Block]:
        dataset, several = self._dataset, self._dataset.sizes["classifier"] > 1
        if self._grid:
            kinds = ["line", "box", *["difference"] * several, "roc"]
            dataset_of_curves = dataset.isel(repetition=slice(TEST_SETS))
        else:
            summary = _by_method(statistics.summary(dataset, self._metric))
            yield overview("overview", dataset, summary, self._metric)
            kinds, dataset_of_curves = ["box", *["difference"] * several, "confusion"], dataset
            yield from [self._time(dataset, "")] * several
        for kind in kinds:
            yield self._plot(kind, dataset_of_curves if kind == "roc" else dataset, kind)
        yield Heading("Data")
        yield from self._about_the_data()
        yield from _notes(dataset, with_size=False)
        yield from (self._plot(kind, dataset, kind) for kind in ("components", "correlations"))

    def _data_sets(self) -> Iterator[Block]:
        yield from self._about_the_data()
        place, first = next(iter(self._points.items()))
        at, names = f", at {place}" * bool(place), [*map(str, first.data_vars)]
        names = [name for name in names if name == self._metric or name not in ("status", *TIMES)]
        summaries = {name: statistics.summary(first, name) for name in names}
        means = pd.DataFrame({name: each["mean"] for name, each in summaries.items()})
        for label in (labels := first["dataset"].values):
            part, both = first.sel(dataset=label), (summaries[self._metric], means)
            own, every = (_by_method(each.xs(label, level="dataset")) for each in both)
            yield Heading(label, 3)
            yield from _notes(part)
            figure = overview(f"data {label}", part, own, self._metric)
            yield figure._replace(caption=figure.caption + at)
            if self._grid and len(labels) <= _MOST_LINE_FIGURES:
                yield self._plot(f"grid {label}", self._dataset.sel(dataset=label), "line")
            table = _metrics(f"Means on {label}{at}", every)
            yield Folded("Every metric", [Tabular(f"metrics {label}", table)])


def _by_method(rows: pd.DataFrame) -> pd.DataFrame:
    """Without the dimensions that have one value."""
    return rows.set_axis(rows.index.get_level_values("classifier"))


def _notes(part: xr.Dataset, with_size: bool = True) -> Iterator[Block]:
    sketch: dict[str, Any] = next(iter(sketches_of(part)), {})
    size = "{rows:,} rows, {features:,} features, {classes} classes."
    notes = [size.format(**sketch["facts"])] if with_size and "facts" in sketch else []
    remarks = sketch.get("notes", [])
    are_many = len(" ".join(remarks)) > _LONGEST_NOTE
    if notes := notes + ([] if are_many else remarks):
        yield Text(" ".join(notes), "note")
    if are_many:
        yield Folded("Warnings about this data", [Text(each, "note") for each in remarks])


def _metrics(caption: str, means: pd.DataFrame) -> Table:
    means = means.dropna(axis=1, how="all")
    cells = {scale_of(k)[1]: [number(each, k) for each in v] for k, v in means.items()}
    shown = pd.DataFrame({"method": means.index, **cells})
    return Table(caption, shown, means.reset_index(), labels=1, floats=True)
