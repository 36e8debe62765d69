"""The figure of one data set: each method's mean and its curves, side by side.

A suite has one for every data set, so the panels are placed by hand. matplotlib's automatic layout
would draw each figure twice.
"""

import math

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path

from ...errors import InputError
from ...figures import blank, literal, method_style
from ..kept_predictions import KeptPredictions
from ..plots.curves import CURVE_KINDS, MethodCurves
from ..stats.outcomes import positive_class
from ..stats.statistics import has_folds
from ..tables.floor import floor_by_point
from ..tables.losses import own_name
from ..tables.table import display_factor, name_with_unit
from .blocks import Picture

_TEST_SETS = 10  # how many a curve averages, rounded up to whole repetitions

# In points.
_FONT_SIZE = 8.5
_PANEL_SIZE = 125
_PANEL_SPACING = 44
_ROW_HEIGHT = 11.5
_KEY_WIDTH = 24  # of the sample of each method's line, beside its name
_BOTTOM_MARGIN = 34
_MARGIN = 10


def first_test_sets(dataset: xr.Dataset) -> xr.Dataset:
    """Select as many repetitions as a curve needs."""
    n_folds = dataset.sizes["fold"] if has_folds(dataset) else 1
    first = slice(math.ceil(_TEST_SETS / n_folds))
    return dataset.isel(repetition=first, missing_dims="ignore")


def indexed_by_method(rows: pd.DataFrame) -> pd.DataFrame:
    """Drop the other levels of the index, which have one value each."""
    return rows.set_axis(rows.index.get_level_values("classifier"))


def overview(name: str, selection: xr.Dataset, summary: pd.DataFrame, metric: str) -> Picture:
    """Draw the results at one point of the data and the grid, given their summary by method."""
    summary = indexed_by_method(summary)
    bars = "and its 95% interval on new data"
    if "low" not in summary or summary["low"].isna().all():
        bars = "± the sd between splits"
        means = summary["mean"]
        summary = summary.assign(low=means - summary["sd"], high=means + summary["sd"])
    first = first_test_sets(selection)
    sources = _read_predictions(first)
    curves = {}
    for kind in CURVE_KINDS.values():
        by_method = [kind.compute(source) for source in sources]
        if any(by_method):
            curves[kind] = by_method

    figure = _lay_out(summary.index, 1 + len(curves))
    means_axis, *curve_axes = figure.axes
    _draw_means(means_axis, summary, metric)
    for axis, (kind, by_method) in zip(curve_axes, curves.items(), strict=True):
        axis.set(xticks=[0, 0.5, 1], yticks=[0, 0.5, 1])  # unless the kind sets its own
        kind.draw(axis, by_method)
        axis.set(xlabel=kind.x_label, ylabel=kind.y_label)

    caption = f"Mean {own_name(metric)} {bars}"
    floor = floor_by_point(selection, metric).item()
    if np.isfinite(floor):
        means_axis.axvline(display_factor(metric) * floor, color="0.4", linewidth=0.8, ls="--")
        caption += ", with majority's dashed"
    if curves:
        classes = next(source.describe_classes() for source in sources if source.test_sets)
        caption += f". The curves are for {classes}"
        n_repetitions = first["repetition"].size
        if n_repetitions < selection["repetition"].size:
            caption += f", from the first {n_repetitions} repetition(s)"
    return Picture(name, caption, figure)


def _read_predictions(selection: xr.Dataset) -> list[MethodCurves]:
    try:
        predictions = KeptPredictions(selection, None).by_method({})
    except InputError:
        return []  # they were not kept
    positive = positive_class(selection, {})
    return [MethodCurves(repetitions, positive) for repetitions in predictions]


def _lay_out(methods: pd.Index, n_panels: int) -> Figure:
    """Make a row of panels, with room for the methods' names on the left."""
    left = _MARGIN + max(_text_width(literal(method)) for method in methods) + _KEY_WIDTH
    panel_height = max(_PANEL_SIZE, _ROW_HEIGHT * len(methods))
    width = left + n_panels * _PANEL_SIZE + (n_panels - 1) * _PANEL_SPACING + _MARGIN
    height = _BOTTOM_MARGIN + panel_height + _MARGIN
    figure = blank(width / 72, height / 72, layout="none")
    placement = {
        "left": left / width,
        "right": 1 - _MARGIN / width,
        "bottom": _BOTTOM_MARGIN / height,
        "top": 1 - _MARGIN / height,
        "wspace": _PANEL_SPACING / _PANEL_SIZE,
    }
    figure.subplots(1, n_panels, gridspec_kw=placement)
    for axis in figure.axes:
        axis.spines[["top", "right"]].set_visible(False)
        axis.tick_params(labelsize=_FONT_SIZE - 1, length=2.5)
        axis.xaxis.label.set_fontsize(_FONT_SIZE)
        axis.yaxis.label.set_fontsize(_FONT_SIZE)
    return figure


def _text_width(text: str) -> float:
    font = FontProperties(size=_FONT_SIZE)
    return text_to_path.get_text_width_height_descent(text, font, ismath=False)[0]


def _draw_means(axis: Axes, summary: pd.DataFrame, metric: str) -> None:
    """Draw each method's mean and bar beside its name and line, which serve as the legend."""
    drawn = display_factor(metric) * summary[["mean", "low", "high"]].to_numpy(float)
    means, lows, highs = np.where(np.isfinite(drawn), drawn, np.nan).T
    rows = range(len(summary))
    colours = [method_style(row)["color"] for row in rows]
    axis.hlines(rows, lows, highs, colours, linewidth=1)
    axis.scatter(means, rows, s=14, c=colours)

    beside = axis.get_yaxis_transform()  # x in widths of the panel, and y in rows
    key_start = -_KEY_WIDTH / _PANEL_SIZE
    key = [0.85 * key_start, 0.2 * key_start]
    for row, method in enumerate(summary.index):
        style = method_style(row, marker="")
        axis.plot(key, [row, row], transform=beside, clip_on=False, **style)
        name = literal(method)
        axis.text(key_start, row, name, transform=beside, ha="right", va="center", size=_FONT_SIZE)
    axis.set(xlabel=literal(name_with_unit(metric)), yticks=[], ylim=(len(summary) - 0.5, -0.5))
    axis.locator_params(axis="x", nbins=4)
    axis.ticklabel_format(axis="x", useOffset=False)
