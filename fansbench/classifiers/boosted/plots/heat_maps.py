"""Draws terms in two or three features, with a cell for each combination of their bins.

So the axes are about even in rank, and not in the features' units.
"""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import SubFigure
from matplotlib.image import AxesImage

from ...kernels.arrays import Doubles, Indices
from ..terms import Term
from ..views import View
from .labels import PlottedFeature, set_ticks

_MAX_SLICES = 8
_MAX_RANGES = 8  # more cells of numbers are labelled by a few middle values
_MAX_CATEGORY_LABELS = 24


class _Side:
    """One axis of a term: those of its cells that have training rows."""

    def __init__(self, view: View, feature: int, cell_of_code: Indices) -> None:
        self.feature = PlottedFeature(view, feature)
        seen = self.feature.seen
        self.cells = np.unique(cell_of_code[seen])
        self._codes = []
        for cell in self.cells:
            codes = seen[cell_of_code[seen] == cell]
            if self.feature.is_level(codes).all():
                # A cell also reaches over the levels that have no rows of these classes.
                codes = np.flatnonzero(cell_of_code[: self.feature.levels.size] == cell)
            self._codes.append(codes)
        self.shares = np.array([self.feature.shares[codes].sum() for codes in self._codes])

    def range_label(self, position: int) -> str:
        return self.feature.range_label(self._codes[position])

    def label_axis(self, x_or_y_axis: Any, n_ticks: int, room: int) -> None:
        """Label each category, far value and missing value, and `n_ticks` cells of numbers."""
        is_level = self.feature.is_level(np.array([codes[0] for codes in self._codes]))
        n_levels = int(is_level.sum())
        others = np.arange(n_levels, len(self.cells))
        if len(others) > _MAX_CATEGORY_LABELS:
            others = others[:: -(-len(others) // _MAX_CATEGORY_LABELS)]
        if n_levels <= _MAX_RANGES and x_or_y_axis.axis_name == "y":
            positions = np.append(np.arange(n_levels), others)
            labels = [self.range_label(position) for position in positions.tolist()]
        else:
            # The last tick keeps clear of the labels that follow it.
            spaced = np.linspace(0, n_levels - 1, n_ticks, endpoint=not len(others))
            if n_levels <= n_ticks:
                spaced = np.arange(n_levels, dtype=float)
            positions = np.append(np.unique(spaced.round().astype(int)), others)
            labels = [self.feature.middle_label(self._codes[position]) for position in positions]
        set_ticks(x_or_y_axis, positions, labels, room)


def _sides(view: View, term: Term) -> tuple[list[_Side], Doubles]:
    sides = [_Side(view, *each) for each in zip(term.features, term.cells, strict=True)]
    return sides, term.table[np.ix_(*(side.cells for side in sides))]


def draw_surface(axis: Axes, view: View, term: Term) -> None:
    (down, across), values = _sides(view, term)
    image = _draw_cells(axis, values, np.abs(values).max())
    axis.figure.colorbar(image, cax=axis.inset_axes((1.03, 0, 0.04, 1)), label="log-odds")
    down.label_axis(axis.yaxis, n_ticks=6, room=40)
    across.label_axis(axis.xaxis, n_ticks=6, room=40)
    axis.set(xlabel=across.feature.title, ylabel=down.feature.title)


def draw_triple(figure: SubFigure, view: View, term: Term) -> None:
    """Draw a heat map for each cell of the feature that has fewest, all on one colour scale."""
    sides, values = _sides(view, term)
    order = np.argsort(values.shape, kind="stable")
    sliced, down, across = (sides[i] for i in order)
    values = values.transpose(order)
    shown = np.sort(np.argsort(-sliced.shares, kind="stable")[:_MAX_SLICES])

    axes = figure.subplots(1, len(shown), sharey=True, squeeze=False)[0]
    room = round(9 * figure.bbox.width / figure.dpi / len(shown))
    for axis, position in zip(axes, shown, strict=True):
        image = _draw_cells(axis, values[position], np.abs(values[shown]).max())
        axis.set_title(sliced.range_label(position), size="small")
        across.label_axis(axis.xaxis, n_ticks=4, room=room)
    down.label_axis(axes[0].yaxis, n_ticks=6, room=room)
    axes[0].set_ylabel(down.feature.title)
    figure.colorbar(image, ax=axes, label="log-odds", pad=0.01, fraction=0.03)
    figure.supxlabel(across.feature.title, size="medium")
    title = f"{down.feature.title} × {across.feature.title}, by {sliced.feature.title}"
    if len(shown) < len(values):
        title += f" (the {len(shown)} commonest of {len(values)})"
    figure.suptitle(title, size="medium")


def _draw_cells(axis: Axes, values: Doubles, limit: float) -> AxesImage:
    limit = limit or 1
    axis.grid(False)
    return axis.imshow(
        values,
        "RdBu_r",
        vmin=-limit,
        vmax=limit,
        origin="lower",
        aspect="auto",
        interpolation="nearest",
    )
