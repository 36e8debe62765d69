"""The tables of means: of the metric that leads, and of all others."""

from collections.abc import Iterator
from dataclasses import replace

import pandas as pd

from ...errors import InputError
from ...labels import CHOSEN
from ...metrics.names import COEFFICIENT
from ..caveats import with_caveats
from ..measures import find_measures
from ..repeats import without_repeats
from ..stats.scores import known_direction
from ..stats.statistics import summary
from ..tables.losses import own_name
from ..tables.measures import measures_table
from ..tables.summaries import Style, chosen_table, means_table
from ..tables.table import is_cost
from .blocks import Folded, NamedTable, Paragraph, ReportBlock, folded_if_long
from .subject import MOST_COEFFICIENTS, Subject

_MOST_INTERVALS = 100  # in each further table. Every interval reads its predictions


class Means:
    """The tables of means. `title` is a prefix for the caption of the main one."""

    def __init__(self, subject: Subject, title: str) -> None:
        self._subject = subject
        self._why_unmarked = ""
        style = subject.style
        if not subject.has_splits:  # published figures allow no test on a single data set
            style = style._replace(baseline=None)
        try:
            table = means_table(subject.dataset, subject.metric, style, journal=True)
        except InputError as error:
            self._why_unmarked = str(error)
            style = style._replace(baseline=None)
            table = means_table(subject.dataset, subject.metric, style, journal=True)
        table = with_caveats(table, subject.dataset, [subject.metric])
        self._main = replace(table, caption=title + table.caption)

    def numbers(self) -> pd.DataFrame:
        """Give the main table's summary, which has `low` and `high` if it shows intervals."""
        assert self._main.numbers is not None
        index = summary(self._subject.dataset, self._subject.metric).index
        return self._main.numbers.iloc[:, index.nlevels :].set_axis(index)

    def main_table(self) -> Iterator[ReportBlock]:
        """Yield the metric that leads. A simulation's measures get one table, with their errors."""
        subject = self._subject
        name = own_name(subject.metric)
        main = NamedTable(name, self._main)
        if not subject.is_simulation:
            yield main
        elif len(subject.asked) > 1:
            yield self._measures_table("measures", subject.asked)
            yield Folded(name, [main])
        else:
            yield main
            yield Folded(
                "With Monte Carlo errors", [self._measures_table("measures", subject.asked)]
            )
        if self._why_unmarked:
            yield Paragraph(f"The differences are not marked. {self._why_unmarked}", "note")

    def _measures_table(self, name: str, measures: list[str]) -> NamedTable:
        dataset = self._subject.with_first_coefficients()
        style = self._subject.style
        if self._why_unmarked:
            style = style._replace(baseline=None)
        table = measures_table(dataset, find_measures(dataset, measures), style)
        return NamedTable(name, with_caveats(table, dataset, measures))

    def _coefficients(self) -> Iterator[ReportBlock]:
        measures = self._subject.coefficient_measures()
        if not measures:
            return
        table = self._measures_table("coefficients", measures)
        yield folded_if_long("The estimates of the coefficients", table)
        n_coefficients = self._subject.dataset[COEFFICIENT].size
        if n_coefficients > MOST_COEFFICIENTS:
            shown = f"the first {MOST_COEFFICIENTS} of {n_coefficients:,} coefficients"
            yield Paragraph(f"Tables and figures show {shown}. For others, see --sel.", "note")

    def further_tables(self) -> Iterator[ReportBlock]:
        """Yield the other metrics, the coefficients and the chosen parameters."""
        subject = self._subject
        dataset = subject.dataset
        yield from self._coefficients()
        for metric in subject.variables[1:]:
            name = own_name(metric)
            spread = self._further_spread(metric)
            own = without_repeats(subject.source.dataset, [metric])
            style = Style(spread, higher_is_better=known_direction(dataset, metric))
            means = means_table(own, metric, style, journal=True)
            table = NamedTable(name, with_caveats(means, own, [metric]))
            is_shown = metric in subject.asked and not subject.is_simulation
            yield table if is_shown else Folded(name, [table])
        if CHOSEN in dataset.coords and (dataset[CHOSEN] != "").any():
            table = NamedTable("chosen parameters", chosen_table(dataset.fans.chosen()))
            yield Folded("Chosen parameters", [table])

    def _further_spread(self, metric: str) -> str | None:
        spread = self._subject.style.spread
        if spread == "interval" and is_cost(metric):
            return "sd"
        if spread == "auto" and self._subject.n_means > _MOST_INTERVALS:
            return "sd"
        return spread
