"""Figures of the results. Dimensions that a figure does not show get a panel for each value."""

import math
from collections.abc import Iterator
from itertools import product
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.special import stdtrit

from ...errors import InputError, unknown
from ...figures import literal, look, panels
from ...labels import describe_point, find_method
from ..kept import Given
from ..sketch import CORRELATION_EDGES, sketches_of
from ..stats import statistics
from ..stats.comparison import compare
from ..stats.statistics import varying
from ..tables.table import scale_of

MAX_PANELS = 24


def points_of(dataset: xr.Dataset, shown: str | None) -> list[dict[str, Any]]:
    """One for each panel."""
    names = [name for name in varying(dataset) if name != shown]
    if (count := math.prod(dataset.sizes[name] for name in names)) > MAX_PANELS:
        raise InputError(f"That is {count} panels, and {MAX_PANELS} fit. Narrow it with .sel().")
    values = product(*(dataset[name].values for name in names))
    return [dict(zip(names, each, strict=True)) for each in values]


def facets(
    dataset: xr.Dataset, shown: str | None
) -> tuple[Figure, Iterator[tuple[Axes, xr.Dataset]]]:
    points = points_of(dataset, shown)
    figure, axes = panels(len(points), share_y="dataset" not in points[0])
    for axis, at in zip(axes, points, strict=True):
        axis.set_title(literal(describe_point(at)), fontsize="medium")
    return figure, zip(axes, (dataset.sel(at) for at in points), strict=True)


def methods_of(dataset: xr.Dataset) -> list[str]:
    return [str(label) for label in np.atleast_1d(dataset["classifier"].values)]


def legend(figure: Figure, handles: list[Any], labels: list[str]) -> None:
    # Given explicitly, or matplotlib would hide a label that starts with an underscore.
    figure.legend(handles, map(literal, labels), loc="outside right center", frameon=False)


def _points_with_bars(
    dataset: xr.Dataset, x: str | None, labels: list[str], estimate: Any, title: str
) -> Figure:
    """`estimate(part, label)` gives the centres and half-widths along `x`."""
    if x is not None and x not in varying(dataset):
        raise unknown("dimension to plot against", x, varying(dataset))
    # Unrelated data sets get a panel each, where that many fit.
    names = sorted(varying(dataset), key=lambda name: name == "dataset")
    fits = (
        math.prod(dataset.sizes[name] for name in names[names[:1] != ["dataset"] :]) <= MAX_PANELS
    )
    x = x or next(
        (name for name in names if name != "dataset") if fits else iter(varying(dataset)), None
    )
    figure, parts = facets(dataset, x)
    for axis, part in parts:
        ticks = dataset[x].values if x else np.array(labels)
        places = _places(ticks)
        order, gap = np.argsort(places), np.diff(np.sort(places)).min(initial=np.ptp(places) or 1)
        handles = []
        for i, label in enumerate(labels):
            centre, half_width = estimate(part, label)
            dodge = 0.04 * gap * (i - (len(labels) - 1) / 2)
            where, chosen = (places[order] + dodge, order) if x else ([i], [0])
            style = look(methods_of(dataset).index(label), None if ticks.dtype.kind in "if" else "")
            handles.append(
                axis.errorbar(where, centre[chosen], half_width[chosen], capsize=2, **style)
            )
        if len(ticks) <= 12 or ticks.dtype.kind not in "if":
            _set_ticks(axis, places, ticks)
        axis.set_xlabel(literal(x or ""))
    if x:
        legend(figure, handles, labels)
    figure.supylabel(literal(title), fontsize="medium")
    return figure


def _places(ticks: np.ndarray) -> np.ndarray:
    """Numbers lie to scale, unless some would crowd together, as on a logarithmic grid."""
    if ticks.dtype.kind in "if" and (
        len(ticks) > 12 or np.diff(np.sort(ticks)).min() > np.ptp(ticks) / 25
    ):
        return ticks.astype(float)
    return np.argsort(np.argsort(ticks)) if ticks.dtype.kind in "if" else np.arange(len(ticks))


def _set_ticks(axis: Axes, places: Any, ticks: Any) -> None:
    long = len(ticks) * max(len(str(tick)) for tick in ticks) > 30
    slant: dict[str, Any] = (
        {"rotation": 30, "ha": "right", "rotation_mode": "anchor"} if long else {}
    )
    axis.set_xticks(places, [literal(tick) for tick in ticks], **slant)


def line(dataset: xr.Dataset, metric: str, x: str | None) -> Figure:
    factor, name = scale_of(metric)

    def estimate(part: xr.Dataset, label: str) -> tuple[Any, Any]:
        rows = statistics.summary(part, metric).loc[[label]]
        half_width = stdtrit(rows["n"] - 1, 0.975) * rows["se"]
        return factor * rows["mean"].to_numpy(), factor * half_width.to_numpy()

    title = f"mean {name}\n(95% Monte Carlo interval)"
    return _points_with_bars(dataset, x, methods_of(dataset), estimate, title)


def difference(
    dataset: xr.Dataset, metric: str, x: str | None, baseline: str | None, predictions: Given
) -> Figure:
    (factor, name), methods = scale_of(metric), methods_of(dataset)
    if len(methods) < 2:
        raise InputError("A difference needs two methods.")
    base = find_method(baseline or methods[0], methods)

    def estimate(part: xr.Dataset, label: str) -> tuple[Any, Any]:
        rows = compare(part, label, base, metric, 0.95, predictions)
        centre = rows["difference"].to_numpy()
        return factor * centre, factor * (rows["high"].to_numpy() - centre)

    others = [label for label in methods if label != base]
    title = f"{name}, minus {base}\n(paired, 95% interval)"
    figure = _points_with_bars(dataset, x, others, estimate, title)
    for axis in figure.axes:
        axis.axhline(0, color="0.3", linewidth=0.8)
    return figure


def box(dataset: xr.Dataset, metric: str) -> Figure:
    (factor, name), methods = scale_of(metric), methods_of(dataset)
    figure, parts = facets(dataset, None)
    for axis, part in parts:
        values = statistics.values_of if part["repetition"].size > 1 else statistics.by_split
        rows = factor * values(part, metric).values.reshape(len(methods), -1)
        drawn = axis.boxplot(
            [row[np.isfinite(row)] for row in rows],
            patch_artist=True,
            medianprops={"color": "black"},
            flierprops={"markersize": 3},
        )
        for i, patch in enumerate(drawn["boxes"]):
            patch.set_facecolor((f"C{i}", 0.6))
        _set_ticks(axis, range(1, len(methods) + 1), methods)
    figure.supylabel(literal(name), fontsize="medium")
    return figure


def _sketches(dataset: xr.Dataset) -> tuple[Figure, Iterator[tuple[Axes, dict[str, Any]]]]:
    sketches = sketches_of(dataset)
    if not sketches:
        raise InputError("The results hold no sketch of this data.")
    figure, axes = panels(min(len(sketches), MAX_PANELS))
    for axis, each in zip(axes, sketches, strict=False):
        axis.set_title(literal(describe_point(each["at"])), fontsize="medium")
    return figure, zip(axes, sketches, strict=False)


def components(dataset: xr.Dataset) -> Figure:
    figure, parts = _sketches(dataset)
    handles: dict[str, Any] = {}
    several = dataset.sizes.get("dataset", 1) > 1  # whose classes have nothing in common
    for axis, sketch in parts:
        handles = {} if several else handles
        for label, points in sketch["points"].items():
            i = [*handles, label].index(label)
            marker = look(i // 10)["marker"]
            handles[label] = axis.scatter(
                [x for x, _ in points],
                [y for _, y in points],
                s=12,
                color=f"C{i}",
                alpha=0.65,
                marker=marker,
                linewidths=0,
            )
        axis.set_xlabel(f"first component ({sketch['explained'][0]:.0%})")
        axis.set_ylabel(f"second component ({sketch['explained'][1]:.0%})")
        if several and len(handles) <= 10:
            axis.legend(handles.values(), map(literal, handles), fontsize="x-small", framealpha=0.6)
    if not several:
        legend(figure, list(handles.values()), [f"class {label}" for label in handles])
    return figure


def correlations(dataset: xr.Dataset) -> Figure:
    figure, parts = _sketches(dataset)
    for axis, sketch in parts:
        axis.stairs(sketch["correlations"], CORRELATION_EDGES, fill=True)
        axis.set(xlabel="correlation", ylabel="pairs of features")
    return figure
