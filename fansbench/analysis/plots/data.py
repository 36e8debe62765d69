"""Figures of the data, which are drawn from its sketches."""

from typing import Any

import numpy as np
import xarray as xr
from matplotlib.figure import Figure

from ...errors import InputError
from ...figures import literal, method_style
from ...store.sketches import Sketch
from ..sketch import CORRELATION_EDGES, sketches_of
from .grid import MAX_PANELS, add_legend, titled_panels


def _first_sketches(dataset: xr.Dataset) -> list[Sketch]:
    sketches = sketches_of(dataset)
    if not sketches:
        raise InputError("The results hold no sketch of this data.")
    return sketches[:MAX_PANELS]


def plot_components(dataset: xr.Dataset) -> Figure:
    """Scatter the rows along the first two principal components, coloured by class."""
    sketches = _first_sketches(dataset)
    figure = titled_panels([sketch.at for sketch in sketches], share_y=False)
    # The classes of different data sets have nothing in common, so each panel gets a legend.
    is_suite = dataset.sizes.get("dataset", 1) > 1
    handles: dict[str, Any] = {}
    for axis, sketch in zip(figure.axes, sketches, strict=True):
        if is_suite:
            handles = {}
        for label, points in sketch.points.items():
            position = list(handles).index(label) if label in handles else len(handles)
            marker = method_style(position // 10)["marker"]  # there are ten colours
            x, y = np.reshape(points, (-1, 2)).T
            handles[label] = axis.scatter(
                x, y, s=12, color=f"C{position}", alpha=0.65, marker=marker, linewidths=0
            )
        axis.set_xlabel(f"first component ({sketch.explained[0]:.0%})")
        axis.set_ylabel(f"second component ({sketch.explained[1]:.0%})")
        if is_suite and len(handles) <= 10:
            axis.legend(handles.values(), map(literal, handles), fontsize="x-small", framealpha=0.6)
    if not is_suite:
        add_legend(figure, handles.values(), [f"class {label}" for label in handles])
    return figure


def plot_correlations(dataset: xr.Dataset) -> Figure:
    """Draw a histogram of the correlations between features."""
    sketches = _first_sketches(dataset)
    figure = titled_panels([sketch.at for sketch in sketches], share_y=False)
    for axis, sketch in zip(figure.axes, sketches, strict=True):
        axis.stairs(sketch.correlations, CORRELATION_EDGES, fill=True)
        axis.set(xlabel="correlation", ylabel="pairs of features")
    return figure
