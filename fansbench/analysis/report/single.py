"""The report on one data set: the answer, the figures, the probabilities and the data."""

from collections.abc import Iterator, Mapping
from functools import partial

import xarray as xr

from ...errors import InputError
from ...labels import describe_point
from ..caveats import PREDICTIONS, with_caveats
from ..plots.grid import MAX_PANELS
from ..sketch import sketches_of
from ..stats.calibration import calibration
from ..stats.choosing import is_untested
from ..stats.comparison import cautions
from ..stats.ranks import ALPHA
from ..stats.statistics import select
from ..stats.thresholds import thresholds
from ..tables.best import best_table
from ..tables.probabilities import calibration_table, thresholds_table
from ..tables.spreads import scores_fixed_data
from ..tables.suites import data_table
from . import design
from .baseline import Comparisons
from .blocks import (
    Folded,
    Heading,
    NamedTable,
    Paragraph,
    ReportBlock,
    folded_if_long,
    picture_or_note,
)
from .means import Means
from .overview import first_test_sets, overview
from .standing import Standing
from .subject import Subject, notes_on_data
from .wording import cite, describe_intervals

_CAPTIONS = {
    "line": "Means",
    "box": "Every repetition, or the folds of a single one",
    "difference": "Paired differences",
    "roc": "ROC curves",
    "confusion": "Confusion matrices",
    "calibration": "Calibration, in bins of equal counts",
    "thresholds": "What each threshold achieves",
    "components": "The first two principal components of the standardised features",
    "correlations": "Correlations between features",
}
_ON_FIXED_DATA = (
    "The boxes show how splits of the same rows differ. That is not the uncertainty on new data."
)


class OneDataSet:
    """The parts of a report on one data set."""

    def __init__(self, subject: Subject, titles: Mapping[str, str]) -> None:
        self._subject = subject
        self._titles = titles
        self._standing = Standing(subject)
        self._leader = self._standing.leader()
        self._point = {name: self._leader[name] for name in subject.grid}
        self._reference = subject.baseline or self._leader["classifier"]  # of the differences
        self._comparisons: Comparisons | None = None
        self._why_untested = ""
        if not subject.has_splits:
            return
        methods = self._standing.rows["mean"].dropna().index.unique("classifier")
        if len(methods) > 1 and self._reference in methods:
            rivals = list(methods.drop(self._reference))
            try:
                self._comparisons = Comparisons(subject, self._reference, rivals)
            except InputError as error:
                self._why_untested = f"The differences are not tested. {error}"

    def opening(self) -> Iterator[str]:
        yield from self._standing.describe()
        if self._subject.baseline and self._why_untested:
            yield self._why_untested
        if self._comparisons:
            if self._subject.baseline:
                yield from self._comparisons.describe()
            for caution in cautions(self._comparisons.rows):
                yield f"{caution}."
        if stand_in := self._subject.stand_in():
            yield f"Here, unlike in the table of means, failed cells take {stand_in}."

    def sections(self, means: Means) -> Iterator[ReportBlock]:
        subject = self._subject
        dataset = subject.dataset
        yield Heading("Results")
        yield from means.main_table()
        yield from self._verdict_tables()
        yield from means.further_tables()
        if subject.has_splits:
            yield Heading("Figures")
            yield from self._figures(means)
        if subject.has_splits and subject.source.has_predictions:
            yield from self._probabilities()
        if sketches_of(dataset):
            yield Heading("Data")
            yield NamedTable("data sets", data_table(dataset))
            n_sketched = len(sketches_of(dataset))
            if "fixed_data" in dataset.coords and dataset["fixed_data"].size > n_sketched:
                yield Paragraph(f"This section shows only {n_sketched} of the settings.", "note")
            yield from notes_on_data(dataset, with_size=False)
            yield self._figure("components", dataset)
            yield self._figure("correlations", dataset)

    def inference(self, means: Means) -> Iterator[str]:
        """Describe the intervals, the choice of the best and the tests, for the methods section."""
        if self._subject.has_splits:
            yield from describe_intervals(means.numbers(), self._standing.rows)
        if "could_be_best" in self._standing.rows and not is_untested(self._standing.rows):
            sentence = (
                "A method could be the best unless the winner beat it in a one-sided test, at "
                f"{ALPHA:.0%} with Bonferroni's adjustment"
            )
            if self._standing.rows["floor"].notna().any():
                sentence += ", or it failed to beat majority"
            yield f"{sentence}."
            if self._standing.rows["corrected"].notna().any():
                yield (
                    "The winner's score was corrected for its selection, after Tsamardinos et al. "
                    "(2018)."
                )
        if self._comparisons and self._comparisons.tests:
            tests = ", or by ".join(cite(name, "test") for name in self._comparisons.tests)
            sentence = f"Differences between methods were tested by {tests}"
            if self._subject.baseline:
                sentence = f"We compared {self._reference} with each other method at the "
                sentence += f"{ALPHA:.0%} level{self._comparisons.adjustment}, by {tests}"
            yield f"{sentence}."
        if stand_in := self._subject.stand_in():
            yield f"In the scores that we quote, rank and test, failed fits took {stand_in}."
            yield "The tables of means and the figures leave out their repetitions."

    def _verdict_tables(self) -> Iterator[ReportBlock]:
        """Yield the tables behind the opening."""
        subject = self._subject
        if "could_be_best" in self._standing.rows:
            best = best_table(subject.dataset, subject.metric, subject.style)
            table = NamedTable("best", with_caveats(best, subject.dataset, [subject.metric]))
            yield Folded("Which could be the best", [table]) if subject.grid else table
        if self._comparisons and subject.baseline:
            yield NamedTable("differences", self._comparisons.table())
        elif self._comparisons:
            note = Paragraph(
                f"{self._reference} was picked after the fact, which these tests do not allow for. "
                "To test a method that you chose beforehand, give it as the baseline.",
                "note",
            )
            table = NamedTable("differences", self._comparisons.table())
            yield Folded(f"{self._reference} minus each other method", [note, table])

    def _figures(self, means: Means) -> Iterator[ReportBlock]:
        subject = self._subject
        dataset = subject.dataset
        if subject.grid:
            yield from design.nested_loop(subject)
            yield from self._panel_figures("line", most=4)
        else:
            yield overview("overview", dataset, means.numbers(), subject.metric)
            if dataset.sizes["classifier"] > 1:
                yield from subject.time_figure("time", dataset)
        if subject.is_simulation:
            yield from design.further_measures(subject)
        yield from self._panel_figures("box", most=1)
        if scores_fixed_data(dataset, subject.metric):
            yield Paragraph(_ON_FIXED_DATA, "note")
        if self._comparisons:
            yield from self._panel_figures("difference", most=1)
        if not subject.source.has_predictions:
            return
        if subject.n_means > MAX_PANELS * dataset.sizes["classifier"]:
            yield self._note_on_point()
            yield self._figure("roc", first_test_sets(dataset.sel(self._point)))
        elif subject.grid:
            yield self._figure("roc", first_test_sets(dataset))
        else:
            yield self._figure("confusion", dataset)

    def _probabilities(self) -> Iterator[ReportBlock]:
        """Yield the calibration and, for two classes, the thresholds, at the leader's point."""
        subject = self._subject
        if "log_loss" not in subject.variables:
            return  # no method gave probabilities
        dataset = select(subject.dataset, {name: [label] for name, label in self._point.items()})
        yield Heading("Probabilities")
        if self._point:
            yield self._note_on_point()
        try:
            fits = calibration_table(calibration(dataset), None)
        except InputError as error:
            yield Paragraph(str(error), "note")
            return
        fits = with_caveats(fits, dataset, [PREDICTIONS])
        yield self._figure("calibration", dataset)
        yield Folded("Slopes and intercepts", [NamedTable("calibration table", fits)])
        try:
            rates = thresholds_table(thresholds(dataset), None)
        except InputError:
            return  # there are more than two classes
        rates = with_caveats(rates, dataset, [PREDICTIONS])
        yield self._figure("thresholds", dataset)
        yield folded_if_long("The rates at each threshold", NamedTable("thresholds table", rates))

    def _note_on_point(self) -> Paragraph:
        return Paragraph(f"At {describe_point(self._point)}. For another point, see --sel.", "note")

    def _figure(self, kind: str, selection: xr.Dataset) -> ReportBlock:
        caption = self._titles.get(kind, "") + _CAPTIONS[kind]
        return picture_or_note(kind, caption, partial(selection.fans.plot, kind))

    def _panel_figures(self, kind: str, most: int) -> Iterator[ReportBlock]:
        caption = self._titles.get(kind, "") + _CAPTIONS[kind]
        return design.panel_figures(self._subject, kind, caption, most, self._reference)
