"""Lays out panels in rows and columns by factor, with shared axes and one legend."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ...errors import InputError, unknown
from ...figures import blank, literal, style_panel
from ...labels import SCENARIO, describe_point
from ..factors import Factors
from .grid import CHARACTERS_PER_INCH, MAX_PANELS, check_panel_count, wrapped

_MOST_COLUMNS = 5


class Layout(NamedTuple):
    """The factors that the user put along the horizontal axis, the rows and the columns."""

    x: str | None = None
    row: str | None = None
    col: str | None = None

    def checked(self, factors: Factors) -> "Layout":
        named = [name for name in self if name is not None]
        for name in named:
            if name not in factors.names:
                raise unknown("factor with several values", name, factors.names)
            if named.count(name) > 1:
                raise InputError(f"{name} can be only one of x, row and col.")
        return self

    def with_x(self, factors: Factors) -> "Layout":
        """Fill in `x`, by default with the first dimension that has no other place."""
        if self.x is not None:
            return self
        placed = [name for name in self if name]
        free = factors.others(placed)
        # Data sets are unrelated, so they get a panel each if that many fit.
        x = next((name for name in free if name != "dataset"), None)
        if free and factors.count([name for name in placed + free if name != x]) > MAX_PANELS:
            x = free[0]
        return self._replace(x=x)


class Panel(NamedTuple):
    axis: Axes
    rows: np.ndarray  # marks the rows of the summary that it shows


def facets(factors: Factors, layout: Layout) -> tuple[Figure, list[Panel]]:
    """Make a panel for each combination of all factors but `x`. Nothing is averaged over."""
    down, across = _share_out(factors, layout)
    rows = factors.combinations(down)
    columns = factors.combinations(across)
    points = [row | column for row in rows for column in columns]
    check_panel_count(len(points))
    n_columns = len(columns)
    if not down and n_columns > _MOST_COLUMNS - 1:
        n_columns = 3 if n_columns <= 9 else 4
    n_rows = math.ceil(len(points) / n_columns)

    width = {1: 5.0, 2: 6.5}.get(n_columns, 1.3 + 1.9 * n_columns)
    height = 3.4 if n_rows == 1 else 1.0 + 1.7 * n_rows
    figure = blank(width, height)
    share_y: Any = True
    if "dataset" in down:  # different data sets never share a scale
        share_y = "row"
    if "dataset" in across:
        share_y = "col" if down else False
    axes = figure.subplots(n_rows, n_columns, squeeze=False, sharex=True, sharey=share_y)

    for axis, column in zip(axes.flat, columns, strict=False):
        axis.set_title(_title(factors, column, width / n_columns), fontsize="medium")
    for axis, row in zip(axes[:, -1], rows if down else [], strict=False):
        title = _title(factors, row, height / n_rows - 0.3)
        beside = {"xycoords": "axes fraction", "textcoords": "offset points", "xytext": (6, 0)}
        axis.annotate(title, (1, 0.5), rotation=-90, va="center", ma="center", **beside)
    for unused in axes.flat[len(points) :]:
        unused.remove()
    for axis in figure.axes:
        style_panel(axis)
        axis.tick_params(labelsize="small")
    for axis in figure.axes[-n_columns:]:
        axis.tick_params(labelbottom=True)
        axis.set_xlabel(literal(factors.title(layout.x) if layout.x else ""))
    pairs = zip(figure.axes, points, strict=True)
    return figure, [Panel(axis, factors.at(point)) for axis, point in pairs]


def _share_out(factors: Factors, layout: Layout) -> tuple[list[str], list[str]]:
    """Give the factors of the rows and of the columns, with those that the user did not place."""
    others = factors.others([name for name in layout if name])
    col = layout.col
    if col is None:
        narrow = [name for name in others if factors.count([name]) <= _MOST_COLUMNS]
        if len(others) == 1 and layout.row is None:
            narrow = others  # these columns can continue in further rows
        col = max(reversed(narrow), key=lambda name: factors.count([name]), default=None)
    down = [name for name in (*others, layout.row) if name and name != col]
    return down, [col] if col else []


def _title(factors: Factors, point: dict[str, Any], inches: float) -> str:
    """Describe a row or a column, with the parameters that are tied to its own."""
    text = describe_point(factors.with_tied(point)).replace(f"{SCENARIO}=", "")
    return wrapped(text, inches)


def legend_above(figure: Figure, handles: Sequence[Any], methods: Sequence[str]) -> None:
    """Add the legend in as few lines as fit, with samples long enough to show their dashes."""
    entry_width = 0.75 + max(map(len, methods)) / CHARACTERS_PER_INCH
    n_lines = math.ceil(len(methods) / max(1, figure.get_figwidth() // entry_width))
    figure.set_figheight(figure.get_figheight() + 0.2 * (n_lines - 1))
    figure.legend(
        handles,
        [literal(method) for method in methods],
        loc="outside upper center",
        ncols=math.ceil(len(methods) / n_lines),
        frameon=False,
        handlelength=3.2,
        columnspacing=1.2,
    )


def label_values(figure: Figure, text: str) -> None:
    """Label the vertical axes of all panels at once."""
    figure.supylabel(literal(text), fontsize="medium", multialignment="center")
