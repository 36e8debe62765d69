"""Figures of the results. Dimensions that a figure does not show get a panel for each value."""

import math
from collections.abc import Callable, Iterable, Iterator
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.special import stdtrit

from ...errors import InputError, unknown
from ...figures import literal, method_style, panels
from ...labels import describe_point, find_method
from ...store.sketches import Sketch
from ..kept_predictions import PredictionSource
from ..sketch import CORRELATION_EDGES, sketches_of
from ..stats.comparison import compare
from ..stats.statistics import Doubles, by_split, summary, values_of, varying
from ..tables.spreads import intervals_if_any, scores_fixed_data
from ..tables.table import display_factor, name_with_unit

_MAX_PANELS = 24
_MAX_TICKS = 12


class _ErrorBars(NamedTuple):
    centres: Doubles
    lengths: Doubles  # two rows: how far each bar reaches down, and up


def _error_bars(rows: pd.DataFrame, centre: str, metric: str) -> _ErrorBars:
    """Make bars from `low` to `high`, in the unit and with the sign that readers see."""
    factor = display_factor(metric)
    centres = factor * rows[centre].to_numpy()
    ends = np.sort(factor * rows[["low", "high"]].to_numpy().T, axis=0)
    return _ErrorBars(centres, abs(ends - centres))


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
    if count > _MAX_PANELS:
        raise InputError(f"That is {count} panels, and {_MAX_PANELS} fit. Narrow it with .sel().")


def titled_panels(points: list[dict[str, Any]], share_y: bool = True) -> Figure:
    """Make a figure with a panel for each point. Different data sets never share a scale."""
    figure, axes = panels(len(points), share_y=share_y and "dataset" not in points[0])
    for axis, point in zip(axes, points, strict=True):
        axis.set_title(literal(describe_point(point)), fontsize="medium")
    return figure


def methods_of(dataset: xr.Dataset) -> list[str]:
    return [str(label) for label in np.atleast_1d(dataset["classifier"].values)]


def add_legend(figure: Figure, handles: Iterable[Any], labels: Iterable[str]) -> None:
    # The labels are passed explicitly, or matplotlib would hide one that starts with an underscore.
    figure.legend(handles, map(literal, labels), loc="outside right center", frameon=False)


def plot_means(
    dataset: xr.Dataset, metric: str, x: str | None, predictions: PredictionSource
) -> Figure:
    """Plot each method's means against `x`, with 95% intervals."""
    if scores_fixed_data(dataset, metric):
        rows, _ = intervals_if_any(dataset, metric, predictions)
        bars = "95% interval on new data" if rows["low"].notna().any() else "no interval applies"
    else:
        rows = summary(dataset, metric)
        half_widths = stdtrit(rows["n"] - 1, 0.975) * rows["se"]
        rows = rows.assign(low=rows["mean"] - half_widths, high=rows["mean"] + half_widths)
        bars = "95% Monte Carlo interval"

    def estimate(point: dict[str, Any], method: str) -> _ErrorBars:
        place = {"classifier": method, **point}
        is_here = [rows.index.get_level_values(name) == label for name, label in place.items()]
        return _error_bars(rows[np.all(is_here, axis=0)], "mean", metric)

    y_label = f"mean {name_with_unit(metric)}\n({bars})"
    return _plot_error_bars(dataset, x, methods_of(dataset), estimate, y_label)


def plot_differences(
    dataset: xr.Dataset,
    metric: str,
    x: str | None,
    baseline: str | None,
    predictions: PredictionSource,
) -> Figure:
    """Plot each method minus the baseline against `x`, with the intervals of `compare`."""
    methods = methods_of(dataset)
    if len(methods) < 2:
        raise InputError("A difference needs two methods.")
    subtracted = find_method(baseline or methods[0], methods)

    def estimate(point: dict[str, Any], method: str) -> _ErrorBars:
        rows = compare(dataset.sel(point), method, subtracted, metric, 0.95, predictions)
        return _error_bars(rows, "difference", metric)

    others = [method for method in methods if method != subtracted]
    y_label = f"{name_with_unit(metric)}, minus {subtracted}\n(paired, 95% interval)"
    figure = _plot_error_bars(dataset, x, others, estimate, y_label)
    for axis in figure.axes:
        axis.axhline(0, color="0.3", linewidth=0.8)
    return figure


def _plot_error_bars(
    dataset: xr.Dataset,
    x: str | None,
    methods: list[str],
    estimate: Callable[[dict[str, Any], str], _ErrorBars],
    y_label: str,
) -> Figure:
    """Plot an estimate for each method along `x`. Without a grid, the methods lie along it."""
    x = _choose_x(dataset, x)
    points = panel_points(dataset, x)
    figure = titled_panels(points)
    ticks = dataset[x].values if x else np.array(methods)
    is_numeric = ticks.dtype.kind in "if"
    positions = _numeric_positions(ticks) if is_numeric else np.arange(len(ticks))
    order = np.argsort(positions)
    spacing = np.diff(positions[order]).min(initial=np.ptp(positions) or 1)

    for axis, point in zip(figure.axes, points, strict=True):
        for i, method in enumerate(methods):
            centres, lengths = estimate(point, method)
            style = method_style(methods_of(dataset).index(method), capsize=2)
            if not is_numeric:
                style["linestyle"] = ""
            if x:
                shift = 0.04 * spacing * (i - (len(methods) - 1) / 2)  # keeps the bars apart
                axis.errorbar(positions[order] + shift, centres[order], lengths[:, order], **style)
            else:
                axis.errorbar([i], centres, lengths, **style)
        if len(ticks) <= _MAX_TICKS or not is_numeric:
            _set_ticks(axis, positions, ticks)
        axis.set_xlabel(literal(x or ""))
    if x:
        add_legend(figure, figure.axes[-1].containers, methods)
    figure.supylabel(literal(y_label), fontsize="medium")
    return figure


def _choose_x(dataset: xr.Dataset, x: str | None) -> str | None:
    """Check the horizontal dimension, or by default take the first that varies."""
    names = varying(dataset)
    if x is not None:
        if x not in names:
            raise unknown("dimension to plot against", x, names)
        return x
    # Data sets are unrelated, so they get a panel each if that many fit.
    grid = [name for name in names if name != "dataset"]
    x = grid[0] if grid else None
    n_panels = math.prod(dataset.sizes[name] for name in names if name != x)
    return x if n_panels <= _MAX_PANELS else names[0]


def _numeric_positions(ticks: np.ndarray) -> np.ndarray:
    """Place numbers to scale, but evenly if some would crowd together, as on a logarithmic grid."""
    if len(ticks) > _MAX_TICKS or np.diff(np.sort(ticks)).min() > np.ptp(ticks) / 25:
        return ticks.astype(float)
    return np.argsort(np.argsort(ticks))


def _set_ticks(axis: Axes, positions: Any, ticks: Any) -> None:
    labels = [literal(tick) for tick in ticks]
    if len(ticks) * max(len(str(tick)) for tick in ticks) > 30:
        axis.set_xticks(positions, labels, rotation=30, ha="right", rotation_mode="anchor")
    else:
        axis.set_xticks(positions, labels)


def plot_boxes(dataset: xr.Dataset, metric: str) -> Figure:
    """Draw a box of each method's repetitions, or of its folds if there is one repetition."""
    methods = methods_of(dataset)
    points = panel_points(dataset)
    figure = titled_panels(points)
    for axis, point in zip(figure.axes, points, strict=True):
        selection = dataset.sel(point)
        if selection["repetition"].size > 1:
            values = values_of(selection, metric)
        else:
            values = by_split(selection, metric)
        rows = display_factor(metric) * values.values.reshape(len(methods), -1)
        artists = axis.boxplot(
            [row[np.isfinite(row)] for row in rows],
            patch_artist=True,
            medianprops={"color": "black"},
            flierprops={"markersize": 3},
        )
        for i, box in enumerate(artists["boxes"]):
            box.set_facecolor((f"C{i}", 0.6))
        _set_ticks(axis, range(1, len(methods) + 1), methods)
    figure.supylabel(literal(name_with_unit(metric)), fontsize="medium")
    return figure


def _first_sketches(dataset: xr.Dataset) -> list[Sketch]:
    sketches = sketches_of(dataset)
    if not sketches:
        raise InputError("The results hold no sketch of this data.")
    return sketches[:_MAX_PANELS]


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
