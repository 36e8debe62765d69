"""Plots what more tuning gains: the test score against the budget, and against time."""

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ...errors import InputError
from ...figures import literal, method_style, panels
from ...labels import counted, describe_point
from ..stats.statistics import summary
from ..tables.table import display_factor, name_with_unit
from .grid import add_legend, methods_of, panel_points


def plot_budgets(dataset: xr.Dataset, metric: str) -> Figure:
    """Plot each method's mean against the budget, and beside that against its mean CPU time.

    Data sets are averaged. Each point of the other dimensions gets a row of these two panels.
    """
    if dataset.sizes.get("budget", 1) < 2:
        raise InputError('This plot needs several budgets, as in grid={"budget": [5, 20, 80]}.')
    dataset = dataset.sortby("budget")
    points = panel_points(dataset.isel(dataset=0, missing_dims="ignore"), "budget")
    figure, axes = panels(2 * len(points), columns=2)
    for point, by_budget, by_time in zip(points, axes[::2], axes[1::2], strict=True):
        scores = display_factor(metric) * _means(dataset.sel(point), metric)
        seconds = _means(dataset.sel(point), "seconds")
        title = describe_point(point)
        if "dataset" in dataset.dims:
            # All means are over the same data sets. A method without any score is left out.
            is_complete = scores.dropna(how="all").notna().all()
            scores = scores.loc[:, is_complete]
            seconds = seconds.loc[:, is_complete]
            used = counted(len(is_complete), "data set")
            if not is_complete.all():
                used = f"{is_complete.sum()} of {used}"
            title += f" (over {used})"
        for position, method in enumerate(methods_of(dataset)):
            means = scores.loc[method].mean(axis=1)
            times = seconds.loc[method].mean(axis=1)
            style = method_style(position)
            by_time.plot(times.to_numpy(), means.to_numpy(), **style)
            if times.nunique() == 1 and times.count() > 1:  # no budget reaches it
                style["marker"] = ""
            by_budget.plot(means.index.to_numpy(), means.to_numpy(), **style)
        by_budget.set_title(literal(title.strip()), fontsize="medium", loc="left")
        _label_axes(by_budget, by_time, dataset["budget"].values.tolist())
    add_legend(figure, axes[-1].lines, methods_of(dataset))
    figure.supylabel(literal(f"mean test {name_with_unit(metric)}"), fontsize="medium")
    return figure


def _means(dataset: xr.Dataset, metric: str) -> pd.DataFrame:
    """Give a row for each method and budget, and a column for each data set."""
    means = summary(dataset, metric)["mean"].reset_index()
    if "dataset" not in dataset.dims:
        means["dataset"] = ""
    return means.pivot(index=["classifier", "budget"], columns="dataset", values="mean")


def _label_axes(by_budget: Axes, by_time: Axes, budgets: list[int]) -> None:
    by_budget.set(xscale="log", xlabel="budget (candidates)")
    by_budget.set_xticks(budgets, map(str, budgets))
    by_budget.minorticks_off()
    by_time.set(xscale="log", xlabel="CPU seconds for each cell")
    # Whole powers of ten, so that two have labels and the ticks between need none.
    low, high = np.log10(by_time.get_xlim())
    by_time.set_xlim(10 ** np.floor(low), 10 ** np.ceil(high))
    by_time.xaxis.set_major_formatter("{x:g}")
    by_time.xaxis.set_minor_formatter("")
    by_time.sharey(by_budget)
