"""What figures of results share: a panel for each point of the grid, and a legend of methods."""

import math
import textwrap
from collections.abc import Iterable, Iterator
from itertools import product
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.figure import Figure

from ...errors import InputError
from ...figures import literal, panels
from ...labels import describe_point
from ..stats.statistics import varying

MAX_PANELS = 24
CHARACTERS_PER_INCH = 12


def grid_points(dataset: xr.Dataset, names: list[str]) -> Iterator[dict[str, Any]]:
    """Yield every combination of the values of some dimensions."""
    for values in product(*(dataset[name].values.tolist() for name in names)):
        yield dict(zip(names, values, strict=True))


def panel_points(dataset: xr.Dataset, x: str | None = None) -> list[dict[str, Any]]:
    """List a point for each panel of a figure that shows the dimension `x`."""
    names = [name for name in varying(dataset) if name != x]
    check_panel_count(math.prod(dataset.sizes[name] for name in names))
    return list(grid_points(dataset, names))


def check_panel_count(count: int) -> None:
    if count > MAX_PANELS:
        raise InputError(f"That is {count} panels, and {MAX_PANELS} fit. Narrow it with .sel().")


def titled_panels(points: list[dict[str, Any]], share_y: bool = True) -> Figure:
    """Make a figure with a panel for each point. Different data sets never share a scale."""
    figure, axes = panels(len(points), share_y=share_y and "dataset" not in points[0])
    for axis, point in zip(axes, points, strict=True):
        axis.set_title(wrapped(describe_point(point), 2.6), fontsize="medium")
    return figure


def wrapped(title: str, inches: float) -> str:
    """Break a title into lines of about that width."""
    lines = textwrap.wrap(title, int(inches * CHARACTERS_PER_INCH), break_on_hyphens=False)
    return "\n".join(map(literal, lines))


def methods_of(dataset: xr.Dataset) -> list[str]:
    return [str(label) for label in np.atleast_1d(dataset["classifier"].values)]


def add_legend(figure: Figure, handles: Iterable[Any], labels: Iterable[str]) -> None:
    # The labels are passed explicitly, or matplotlib would hide one that starts with an underscore.
    figure.legend(handles, map(literal, labels), loc="outside right center", frameon=False)
