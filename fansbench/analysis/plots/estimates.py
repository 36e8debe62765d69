"""Plots each method's estimates and their intervals against a factor."""

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ...errors import InputError
from ...figures import literal, method_style
from ...labels import SCENARIO, find_method, joined
from ..factors import Factors
from ..kept_predictions import PredictionSource
from ..measures import Measure
from ..stats.comparison import compare
from ..stats.statistics import summary
from ..tables.spreads import intervals_if_any, scores_fixed_data
from ..tables.table import display_factor, name_with_unit
from .counts import mark_fewer
from .facets import Layout, facets, label_values, legend_above
from .grid import methods_of
from .scales import LevelAxis, draw_target, scale_for

_BARS = {"elinewidth": 0.8, "capsize": 1.5}


def plot_estimates(
    dataset: xr.Dataset,
    measure: Measure,
    layout: Layout,
    predictions: PredictionSource,
    along: pd.Series | None = None,
) -> Figure:
    """Plot each method's estimates of a measure, with 95% intervals.

    `along` is indexed as a summary. Its numbers take the place of the values of `x` on the axis.
    """
    if measure.is_mean and scores_fixed_data(dataset, measure.metric):
        rows, _ = intervals_if_any(dataset, measure.metric, predictions)
        rows["n"] = summary(dataset, measure.metric)["n"].to_numpy()
        bars = "95% interval on new data" if rows["low"].notna().any() else "no interval applies"
    else:
        rows = measure.with_interval(measure.estimate(dataset))
        bars = "95% Monte Carlo interval"
    rows = measure.of_its_methods(rows)
    shown = measure.as_shown(rows[["mean", "low", "high"]]).assign(n=rows["n"].to_numpy())
    figure = _plot_intervals(dataset, shown, layout, scale_for(shown["mean"].to_numpy()), along)
    for axis in figure.axes:
        draw_target(axis, measure.target)
    label_values(figure, f"{measure.label(dataset)}\n({bars})")
    return figure


def plot_differences(
    dataset: xr.Dataset,
    metric: str,
    layout: Layout,
    baseline: str | None,
    predictions: PredictionSource,
) -> Figure:
    """Plot each method minus the baseline, with the intervals of `compare`."""
    methods = methods_of(dataset)
    if len(methods) < 2:
        raise InputError("A difference needs two methods.")
    subtracted = find_method(baseline or methods[0], methods)
    comparisons = {
        method: compare(dataset, method, subtracted, metric, 0.95, predictions)
        for method in methods
        if method != subtracted
    }
    rows = pd.concat(comparisons, names=["classifier"])
    shown = display_factor(metric) * rows[["difference", "low", "high"]]
    has_baseline = dataset[metric].sel(classifier=subtracted, drop=True).notnull()
    paired = dataset.assign({metric: dataset[metric].where(has_baseline)})
    shown["n"] = summary(paired.drop_sel(classifier=subtracted), metric)["n"].to_numpy()
    figure = _plot_intervals(dataset, shown, layout, "linear")
    for axis in figure.axes:
        draw_target(axis, 0)
    bars = "paired, 95% interval" if rows["low"].notna().any() else "no interval applies"
    label = f"{name_with_unit(metric)}, minus {subtracted}\n({bars})"
    label_values(figure, label)
    return figure


def _plot_intervals(
    dataset: xr.Dataset,
    rows: pd.DataFrame,
    layout: Layout,
    scale: str,
    along: pd.Series | None = None,
) -> Figure:
    """Plot the first column, with bars between the next two. `n` counts the repetitions.

    Without `x`, the methods lie along the horizontal axis.
    """
    if along is not None:
        places = rows.index.to_frame(index=False)
        numbers = places.merge(along.reset_index(), how="left")[along.name].to_numpy()
        rows = rows[~np.isnan(numbers)]
        numbers = numbers[~np.isnan(numbers)]
    factors = Factors(dataset, rows.index)
    layout = layout.checked(factors).with_x(factors)
    figure, panels = facets(factors, layout)
    methods = list(dict.fromkeys(factors.methods))
    x = layout.x
    is_numeric = x is not None and factors.is_numeric(x)
    if x and along is not None:
        is_numeric = True
        distinct, codes = np.unique(numbers, return_inverse=True)
        differ_by_panel = len(distinct) > factors.count([x])
        labels = [] if differ_by_panel else _label_numbers(factors, x, numbers)
        levels = LevelAxis(distinct.tolist(), labels, is_numeric)
        for axis in filter(Axes.get_xlabel, figure.axes):
            axis.set_xlabel(literal(f"{along.name} (by {joined([x, *factors.tied_to(x)])})"))
    elif x:
        levels = LevelAxis(factors.levels(x), factors.labels(x), is_numeric)
        codes = factors.codes(x)
    else:
        levels = LevelAxis(methods, methods, is_numeric=False)
        codes = pd.Index(methods).get_indexer(factors.methods)
    # The methods stand side by side, so that their bars do not hide each other.
    step = 0.0
    if x:
        step = min(0.03, 0.3 / len(methods)) if is_numeric else 0.6 / len(methods)

    values = rows.drop(columns="n").to_numpy(float)
    centres, *ends = np.where(np.isfinite(values), values, np.nan).T
    lengths = abs(np.sort(ends, axis=0) - centres)
    positions = np.zeros(len(rows))
    handles = {}
    for axis, in_panel in panels:
        for i, method in enumerate(methods):
            drawn = np.flatnonzero(in_panel & (factors.methods == method))
            drawn = drawn[np.argsort(codes[drawn])]
            style = method_style(methods_of(dataset).index(method), markersize=3.5, **_BARS)
            if not is_numeric:
                style["linestyle"] = ""
            positions[drawn] = levels.positions(codes[drawn], step * (i - (len(methods) - 1) / 2))
            bars = axis.errorbar(positions[drawn], centres[drawn], lengths[:, drawn], **style)
            handles[method] = bars.lines[0]
        mark_fewer(axis, positions[in_panel], centres[in_panel], rows["n"][in_panel])
        axis.set_yscale(scale)
        levels.draw(axis)
    if x:
        legend_above(figure, list(handles.values()), methods)
    return figure


def _label_numbers(factors: Factors, x: str, numbers: np.ndarray) -> list[str]:
    """Write the distinct numbers that stand for `x` on the axis, with any scenarios' names."""
    labels = []
    for number in np.unique(numbers):
        label = f"{number:,.0f}"
        if x == SCENARIO:
            label += f" ({joined(factors.values[x][numbers == number].unique().tolist())})"
        labels.append(label)
    return labels
