"""Lays out the figure of some terms: a panel for each, and a row of panels for a triple."""

import math

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure

from ....figures import blank, literal, style_panel
from ..derived import Combination
from ..views import View
from .curves import draw_combination, draw_feature
from .heat_maps import draw_surface, draw_triple
from .labels import PlottedFeature

_ROW_INCHES = 3.4


def plot_terms(view: View, names: list[str]) -> Figure:
    triples = [name for name in names if len(view.terms[name]) == 3]
    others = [name for name in names if name not in triples]
    n_columns = 2 if len(others) == 4 else min(len(others), 3)
    heights = [1] * len(triples)
    if others:
        heights.insert(0, math.ceil(len(others) / n_columns))
    width = 12.5 if triples else 2 + 3.5 * n_columns
    figure = blank(width, 0.6 + _ROW_INCHES * sum(heights))
    parts = list(figure.subfigures(len(heights), squeeze=False, height_ratios=heights).flat)

    if others:
        _draw_panels(parts.pop(0), view, others, n_columns)
    for part, name in zip(parts, triples, strict=True):
        term = view.term(name)
        assert term is not None  # only a column is listed when it is dropped
        draw_triple(part, view, term)
    title = f"Terms of the {literal(view.quantity)}"
    if any(len(view.terms[name]) == 1 for name in names):
        title += "\nBands and whiskers: 95%. Grey: where the rows are."
    figure.suptitle(title, size="medium", wrap=True)
    return figure


def _draw_panels(figure: SubFigure, view: View, names: list[str], n_columns: int) -> None:
    # Each has a subfigure, or one panel's long labels would squeeze all the others.
    parts = figure.subfigures(math.ceil(len(names) / n_columns), n_columns, squeeze=False)
    curve_axes = []
    for part, name in zip(parts.flat, names, strict=False):
        axis = part.subplots()
        style_panel(axis)
        term = view.term(name)
        if term is None:
            _say_dropped(axis, name)
        elif len(term.features) == 2:
            draw_surface(axis, view, term)
        else:
            feature = PlottedFeature(view, term.features[0])
            curve = term.table[term.cells[0]]
            if isinstance(feature.levels, Combination):
                draw_combination(axis, feature, curve)
            else:
                draw_feature(axis, feature, curve)
                curve_axes.append(axis)

    # All curves share one scale, so that a small effect looks small. The rows get room below.
    limits = np.array([axis.get_ylim() for axis in curve_axes])
    for axis in curve_axes:
        axis.set_ylim(limits.min() - 0.15 * np.ptp(limits), limits.max())


def _say_dropped(axis: Axes, name: str) -> None:
    message = "This curve was dropped:\nit is 0 everywhere."
    axis.text(0.5, 0.5, message, ha="center", va="center", color="0.3", transform=axis.transAxes)
    axis.set(xlabel=literal(name), xticks=[], yticks=[])
