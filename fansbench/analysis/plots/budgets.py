"""Plots what more tuning gains: the test score against the budget, and against time."""

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ...errors import InputError
from ...figures import literal, method_style, panels
from ...labels import FOLD, counted, describe_point
from ..factors import Factors
from ..stats.statistics import check_metric, select, summary
from ..tables.table import display_factor, name_with_unit
from .caveats import mark_caveats
from .counts import mark_fewer
from .grid import add_legend, check_panel_count, methods_of, wrapped

_BUDGET = "budget"
_TITLE_WIDTH = 3.2  # inches


def has_several_budgets(dataset: xr.Dataset) -> bool:
    """Say whether the budget varies, as a dimension or as a parameter of the scenarios."""
    if _BUDGET not in dataset.coords or dataset[_BUDGET].dtype.kind not in "iuf":
        return False
    return bool(pd.Series(np.ravel(dataset[_BUDGET])).nunique() > 1)


def plot_budgets(dataset: xr.Dataset, metric: str) -> Figure:
    """Plot each method's mean against the budget, and beside that against its mean CPU time.

    Data sets are averaged. Each point of the other factors gets a row of these two panels.
    """
    check_metric(dataset, metric)
    if not has_several_budgets(dataset):
        raise InputError('This plot needs several budgets, as in grid={"budget": [5, 20, 80]}.')
    (along,) = dataset[_BUDGET].dims
    dataset = dataset.isel({along: dataset[_BUDGET].notnull().values})  # a scenario may set none
    budgets = pd.to_numeric(dataset[_BUDGET].to_series(), downcast="integer")
    dataset = dataset.assign_coords({_BUDGET: (along, budgets.to_numpy())})
    index = summary(dataset, metric).index
    factors = Factors(dataset, index)
    others = [name for name in factors.others([_BUDGET]) if name != "dataset"]
    check_panel_count(factors.count(others))
    figure, axes = panels(2 * factors.count(others), columns=2)
    points = factors.combinations(others)
    for point, by_budget, by_time in zip(points, axes[::2], axes[1::2], strict=True):
        here = index[factors.at(point)]
        selection = select(dataset, {name: here.unique(name) for name in here.names[1:]})
        remarks = _draw_means(by_budget, by_time, selection, metric)
        title = describe_point(factors.with_tied(point))
        if remarks:
            title += f" (over {', and '.join(remarks)})"
        by_budget.set_title(wrapped(title.strip(), _TITLE_WIDTH), fontsize="medium", loc="left")
        _label_axes(by_budget, by_time, factors)
    add_legend(figure, axes[-1].lines, methods_of(dataset))
    figure.supylabel(literal(f"mean test {name_with_unit(metric)}"), fontsize="medium")
    mark_caveats(figure, dataset, [metric, "seconds"])
    return figure


def _draw_means(by_budget: Axes, by_time: Axes, dataset: xr.Dataset, metric: str) -> list[str]:
    """Draw one row of panels, and say what its means are over."""
    remarks = []
    dataset, on_repetitions = _on_shared_repetitions(dataset, metric)
    scores = display_factor(metric) * _tabulated(dataset, metric, "mean")
    counts = _tabulated(dataset, metric, "n")
    seconds = _tabulated(dataset, "seconds", "mean")
    # All means are over the same data sets. A point without any score is left out.
    is_complete = scores.dropna(how="all").notna().all()
    if "dataset" in dataset.dims:
        used = counted(len(is_complete), "data set")
        remarks.append(used if is_complete.all() else f"{is_complete.sum()} of {used}")
    means = scores.loc[:, is_complete].mean(axis=1)
    times = seconds.loc[:, is_complete].mean(axis=1)
    totals = counts.loc[:, is_complete].sum(axis=1)

    for position, method in enumerate(methods_of(dataset)):
        style = method_style(position)
        curve = means[method].dropna()  # a budget that has not been run must not break the line
        own_times = times[method][curve.index]
        by_time.plot(own_times.to_numpy(), curve.to_numpy(), **style)
        if own_times.nunique() == 1 and own_times.count() > 1:  # no budget reaches it
            style["marker"] = ""
        by_budget.plot(curve.index.to_numpy(), curve.to_numpy(), **style)
    mark_fewer(by_budget, means.index.get_level_values(_BUDGET), means, totals)
    mark_fewer(by_time, times, means, totals)
    return remarks + on_repetitions


def _on_shared_repetitions(dataset: xr.Dataset, metric: str) -> tuple[xr.Dataset, list[str]]:
    """Leave out the repetitions that only some points have run, and say so.

    One lucky draw of the data moves a mean by more than a larger budget does.
    """
    if "status" not in dataset or "repetition" not in dataset.dims:
        return dataset, []
    has_run = dataset["status"] != "pending"
    if FOLD in has_run.dims:
        has_run = has_run.all(FOLD)
    is_behind = ~has_run & has_run.any("repetition")
    is_shared = ~is_behind.any([n for n in has_run.dims if n not in ("dataset", "repetition")])
    is_shared |= ~is_shared.any("repetition")  # with none to share, the points are just marked
    if not (has_run & ~is_shared).any():
        return dataset, []
    shared = dataset.assign({name: dataset[name].where(is_shared) for name in (metric, "seconds")})
    numbers = np.unique(is_shared.sum("repetition"))
    repetitions = counted(numbers[0], "repetition") if len(numbers) == 1 else "repetitions"
    return shared, [f"the {repetitions} that all points share"]


def _tabulated(dataset: xr.Dataset, metric: str, statistic: str) -> pd.DataFrame:
    """Give a row for each method and budget, and a column for each data set."""
    values = summary(dataset, metric)[statistic]
    places = values.index.to_frame(index=False)
    budgets = dataset[_BUDGET].to_series()
    rows = pd.DataFrame({"classifier": places["classifier"], "value": values.to_numpy()})
    rows[_BUDGET] = places[budgets.index.name].map(budgets)
    rows["dataset"] = places.get("dataset", "")
    return rows.pivot(index=["classifier", _BUDGET], columns="dataset", values="value")


def _label_axes(by_budget: Axes, by_time: Axes, factors: Factors) -> None:
    label = "budget (candidates)"
    if factors.tied_to(_BUDGET):
        label = literal(factors.title(_BUDGET))
    by_budget.set(xscale="log", xlabel=label)
    ticks = [literal(text).replace(" (", "\n(") for text in factors.labels(_BUDGET)]
    by_budget.set_xticks(factors.levels(_BUDGET), ticks)
    by_budget.minorticks_off()
    by_time.set(xscale="log", xlabel="CPU seconds for each cell")
    # Whole powers of ten, so that two have labels and the ticks between need none.
    low, high = np.log10(by_time.get_xlim())
    by_time.set_xlim(10 ** np.floor(low), 10 ** np.ceil(high))
    by_time.xaxis.set_major_formatter("{x:g}")
    by_time.xaxis.set_minor_formatter("")
    by_time.sharey(by_budget)
