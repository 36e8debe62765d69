"""What a report is about, and the blocks that it has for one data set and for many alike."""

import math
from collections.abc import Iterator

import xarray as xr
from matplotlib.figure import Figure

from ...errors import InputError
from ...labels import find_method
from ...metrics.names import COEFFICIENT, SIGNED_ERROR
from ..plots.ranks import against_time
from ..primary import asked_metrics, primary_of
from ..repeats import without_repeats
from ..sketch import sketches_of
from ..stats.failures import fill_failures
from ..stats.performance import performance
from ..stats.scores import direction, known_direction
from ..stats.statistics import check_metric, is_averaged, variables_of_cells, varying
from ..tables.losses import own_name, stored_name
from ..tables.summaries import Style
from ..tables.table import too_large_for_a_fraction
from .blocks import Folded, Paragraph, ReportBlock, picture_or_note
from .source import Source

MOST_COEFFICIENTS = 4

_LONGEST_NOTE = 300  # characters
_SIZES = ("rows", "features", "classes")


class Subject:
    """The results, the metric that leads, and the user's options, all checked."""

    def __init__(self, source: Source, metric: str | None, style: Style) -> None:
        dataset = source.dataset
        self.source = source
        self.metric = stored_name(dataset, metric or primary_of(dataset))
        check_metric(dataset, self.metric)
        if COEFFICIENT in dataset[self.metric].dims:
            raise InputError(f"{self.metric} has a value for each coefficient, so it cannot lead.")
        # What only other metrics take is no setting of this one. The source keeps it for them.
        dataset = without_repeats(dataset, [self.metric])
        self.dataset = dataset
        self.has_splits = not is_averaged(dataset, self.metric)
        self.grid = [name for name in varying(dataset) if name != "dataset"]
        self.n_means = math.prod(dataset.sizes[name] for name in ["classifier", *varying(dataset)])

        self.baseline = None
        if style.baseline is not None:
            self.baseline = find_method(style.baseline, dataset["classifier"].values)
        # A primary of the user's own may have no direction. The report then names no best.
        self.higher_is_better = known_direction(dataset, self.metric)
        if metric or self.baseline or style.higher_is_better is not None:
            self.higher_is_better = direction(dataset, self.metric, style.higher_is_better)
        if too_large_for_a_fraction(dataset[self.metric], self.metric).any():
            raise InputError(
                f"A report takes {self.metric} as a fraction. Divide percentages by 100."
            )
        self.style = style.checked()._replace(higher_is_better=self.higher_is_better)

        is_fixed = "fixed_data" in dataset.coords and bool(dataset["fixed_data"].any())
        is_repeated = self.has_splits and dataset["repetition"].size > 1
        self.is_simulation = is_repeated and not is_fixed
        computed = variables_of_cells(dataset)
        asked = [name for name in asked_metrics(dataset) if name in computed]
        self.asked = list(dict.fromkeys([self.metric, *asked]))
        others = [name for name in computed if source.dataset[name].notnull().any()]
        self.variables = list(dict.fromkeys([*self.asked, *others]))

    def coefficient_measures(self) -> list[str]:
        """Name the measures of the coefficients' estimates that these results have."""
        dataset = self.with_first_coefficients()
        if COEFFICIENT not in dataset.coords or SIGNED_ERROR not in dataset:
            return []
        rows = performance(dataset)
        return [name for name in ("bias", "rmse", "coverage") if rows[name].notna().any()]

    def with_first_coefficients(self) -> xr.Dataset:
        first = {COEFFICIENT: slice(MOST_COEFFICIENTS)}
        return self.source.dataset.isel(first, missing_dims="ignore")

    def stand_in(self) -> str:
        """Name the score that failed cells take in the metric that leads, if any does."""
        filled = fill_failures(self.dataset, self.metric, self.higher_is_better)
        taken = {
            "majority's score on their split": filled.took_majority,
            "the worst score on their data": filled.took_worst,
        }
        return ", or else ".join(score for score, cells in taken.items() if cells.any())

    def time_figure(self, name: str, selection: xr.Dataset) -> Iterator[ReportBlock]:
        if "seconds" not in selection or self.higher_is_better is None:
            return

        def draw() -> Figure:
            return against_time(selection, self.metric, self.higher_is_better).figure

        caption = f"Mean {own_name(self.metric)} against time"
        caption += ". The line joins those that no quicker method beats"
        yield picture_or_note(name, caption, draw)


def notes_on_data(selection: xr.Dataset, with_size: bool) -> Iterator[ReportBlock]:
    """Yield a data set's size and the warnings about it, which are folded if they are long."""
    sketches = sketches_of(selection)
    if not sketches:
        return
    sketch = sketches[0]
    warnings = sketch.notes
    are_long = len(" ".join(warnings)) > _LONGEST_NOTE
    sentences = []
    sizes = [f"{sketch.facts[name]:,} {name}" for name in _SIZES if name in sketch.facts]
    if with_size and sizes:
        sentences.append(f"{', '.join(sizes)}.")
    if not are_long:
        sentences += warnings
    if sentences:
        yield Paragraph(" ".join(sentences), "note")
    if are_long:
        yield Folded("Warnings about this data", [Paragraph(text, "note") for text in warnings])
