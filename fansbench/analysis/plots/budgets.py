"""Plots what more tuning gains: the test score against the budget, and against time."""

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

from ...errors import InputError
from ...figures import literal, method_style, panels
from ...labels import describe_point
from ..stats.statistics import summary
from ..tables.table import display_factor, name_with_unit
from .grid import add_legend, methods_of, panel_points


def plot_budgets(dataset: xr.Dataset, metric: str) -> Figure:
    """Plot each method's mean against the budget, and beside that against its mean CPU time.

    Each point of the other dimensions gets a row of these two panels.
    """
    if dataset.sizes.get("budget", 1) < 2:
        raise InputError('This plot needs several budgets, as in grid={"budget": [5, 20, 80]}.')
    dataset = dataset.sortby("budget")
    points = panel_points(dataset, "budget")
    figure, axes = panels(2 * len(points), columns=2)
    for point, by_budget, by_time in zip(points, axes[::2], axes[1::2], strict=True):
        _plot_point(dataset.sel(point), metric, by_budget, by_time)
        by_budget.set_title(literal(describe_point(point)), fontsize="medium", loc="left")
    add_legend(figure, axes[-1].lines, methods_of(dataset))
    figure.supylabel(literal(f"mean test {name_with_unit(metric)}"), fontsize="medium")
    return figure


def _plot_point(dataset: xr.Dataset, metric: str, by_budget: Axes, by_time: Axes) -> None:
    budgets = dataset["budget"].values
    scores = display_factor(metric) * summary(dataset, metric)["mean"]
    seconds = summary(dataset, "seconds")["mean"]
    for position, method in enumerate(methods_of(dataset)):
        means = scores.xs(method, level="classifier").to_numpy()
        times = seconds.xs(method, level="classifier").to_numpy()
        style = method_style(position)
        by_time.plot(times, means, **style)
        if np.ptp(times) == 0:  # no budget reaches it, so it is a level to compare with
            style |= {"marker": "", "linestyle": "--"}
        by_budget.plot(budgets, means, **style)
    by_budget.set(xscale="log", xlabel="budget (candidates)")
    by_budget.set_xticks(budgets, map(str, budgets))
    by_budget.xaxis.set_minor_locator(NullLocator())
    by_time.set(xscale="log", xlabel="CPU seconds for each cell")
    by_time.sharey(by_budget)
