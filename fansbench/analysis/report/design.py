"""Picks the figures of a design with several factors, and those of a tuning budget."""

from collections.abc import Iterator
from functools import partial

import xarray as xr

from ...labels import CHOSEN, SCENARIO, describe_point
from ..factors import Factors
from ..measures import Measure, find_measures
from ..plots.budgets import has_several_budgets
from ..plots.grid import grid_points
from ..repeats import without_repeats
from ..stats.statistics import summary
from ..tables.losses import own_name
from .blocks import Heading, Paragraph, ReportBlock, picture_or_note
from .subject import Subject

_NESTED_FROM = 3  # factors
_PANELS_PER_PAGE = 16
_NESTED_LOOP = (
    "at every point of the design, as a nested loop (Rücker and Schwarzer, 2014). "
    "The steps below show each factor's level, from the first named upwards"
)


def panel_figures(
    subject: Subject, kind: str, caption: str, most: int, baseline: str | None = None
) -> Iterator[ReportBlock]:
    """Draw a kind of plot in panels. Many are shared between figures, of which `most` are shown."""
    dataset = subject.dataset
    factors = Factors(dataset, summary(dataset, subject.metric).index)
    names = factors.others([])
    x = _horizontal(factors)
    if kind == "box" and len(names) < _NESTED_FROM:
        x = None  # there is room for a panel at each point
    in_panels = factors.others([x] if x else [])
    fixed: list[str] = []  # each figure is at one value of these
    for name in list(in_panels):
        if factors.count(in_panels) > _PANELS_PER_PAGE and name not in (
            SCENARIO,
            *factors.parameters,
        ):
            in_panels.remove(name)
            fixed.append(name)

    points = list(grid_points(dataset, fixed))
    for point in points[:most]:
        plot = dataset.sel(point).fans.plot
        draw = partial(plot, kind, metric=subject.metric, x=x, baseline=baseline)
        where = describe_point(point)
        yield picture_or_note(
            f"{kind} {where}", f"{caption}, at {where}" if point else caption, draw
        )
    if len(points) > most:
        yield Paragraph(f"For other values of {', '.join(fixed)}, see --sel.", "note")


def _horizontal(factors: Factors) -> str | None:
    """Choose the first factor along which a curve has a shape, or else the first of all."""
    names = factors.others([])
    curved = [name for name in names if factors.is_numeric(name) and factors.count([name]) > 2]
    return next(iter(curved or names), None)


def nested_loop(subject: Subject) -> Iterator[ReportBlock]:
    """Draw the metric that leads as a nested loop, if the design has factors enough."""
    factors = Factors(subject.dataset, summary(subject.dataset, subject.metric).index)
    if len(factors.others([])) >= _NESTED_FROM:
        yield whole_design(subject.dataset, Measure(subject.metric))


def further_measures(subject: Subject) -> Iterator[ReportBlock]:
    """Draw a figure for each further measure of a simulation."""
    dataset = subject.with_first_coefficients()
    names = [*subject.asked[1:], *subject.coefficient_measures()]
    for measure in find_measures(dataset, names):
        yield whole_design(dataset, measure)


def whole_design(dataset: xr.Dataset, measure: Measure) -> ReportBlock:
    """Draw a measure at all points: in panels, or as a nested loop if there are many factors."""
    dataset = without_repeats(dataset, measure.variables)
    factors = Factors(dataset, measure.estimate(dataset).index)
    name = own_name(measure.name)
    caption = f"The {measure.title}"
    if len(factors.others([])) < _NESTED_FROM:
        draw = partial(dataset.fans.plot, "line", metric=measure.name, x=_horizontal(factors))
        return picture_or_note(f"line {name}", caption, draw)
    draw = partial(dataset.fans.plot, "nested-loop", metric=measure.name)
    return picture_or_note(f"nested loop {name}", f"{caption} {_NESTED_LOOP}", draw)


def budgets(subject: Subject) -> Iterator[ReportBlock]:
    """Show what more tuning gains, and where the searches' spaces may have held it back."""
    dataset = subject.dataset
    if not has_several_budgets(dataset) or CHOSEN not in dataset.coords:
        return
    yield Heading("Tuning budgets")
    caption = f"Mean {own_name(subject.metric)} against the number of candidates, and against time"
    draw = partial(dataset.fans.plot, "budget", metric=subject.metric)
    yield picture_or_note("budget", caption, draw)
    if subject.source.run:
        for notice in subject.source.run.incidents.edges():
            yield Paragraph(notice, "note")
