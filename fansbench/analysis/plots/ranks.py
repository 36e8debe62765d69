"""Figures across data sets: the critical-difference diagram, and a metric against time."""

import numpy as np
import xarray as xr
from matplotlib.figure import Figure
from matplotlib.ticker import LogFormatter, StrMethodFormatter

from ...errors import InputError
from ...figures import blank, literal, look, panels
from ...labels import list_some
from ..stats import ranks
from ..stats.scores import Scores, direction, scores_of
from ..stats.statistics import summary, varying
from ..tables.table import scale_of
from .grid import legend, methods_of

_ROW, _BAR = 0.24, 0.1  # heights, in inches
_WALL = "wall_seconds"
_SHORTEST = 1e-4  # seconds, for a logarithmic axis


def critical_difference(scores: Scores) -> Figure:
    means, k = ranks.mean_ranks(scores)["mean_rank"], scores.values.shape[1]
    bars, left = list(ranks.cliques(list(means.index), ranks.pairs(scores))), (k + 1) // 2
    top = _BAR * len(bars) + 0.25
    depth, margin = top + _ROW * (left - 0.4), 0.03 * (k - 1)
    longest = max(len(str(label)) for label in means.index)
    figure = blank(max(6.5, 4.4 + 0.17 * longest), depth + 0.95)
    axis = figure.subplots()
    axis.set(xlim=(1, k), ylim=(depth, 0), yticks=[], xticks=range(1, k + 1, 1 + k // 21))
    axis.xaxis.tick_top()
    axis.spines[["left", "right", "bottom"]].set_visible(False)
    axis.set_title(f"mean rank over {len(scores.values)} data sets", fontsize="medium")
    for i, (label, rank) in enumerate(means.items()):
        y, side = (top + _ROW * i, -1) if i < left else (top + _ROW * (k - 1 - i), 1)
        x = (1 if i < left else k) + side * margin
        axis.plot([rank, rank, x], [0, y, y], color="0.25", lw=0.8, clip_on=False)
        text, align = literal(f"{label} ({rank:.2f})"), "right" if i < left else "left"
        axis.text(x + side * margin / 3, y, text, ha=align, va="center")
    for level, (first, last) in enumerate(bars, 1):
        ends = [means.iloc[first] - margin / 3, means.iloc[last] + margin / 3]
        style = {"lw": 3.5, "solid_capstyle": "butt", "clip_on": False, "gid": f"bar-{level}"}
        axis.plot(ends, [_BAR * level + 0.04] * 2, "k", **style)  # type: ignore[arg-type]
    note = f"A bar joins methods of which no two differ (Wilcoxon with Holm, {ranks.ALPHA:.0%})."
    axis.set_xlabel(note, fontsize="small", color="0.35")
    return figure


def against_time(
    dataset: xr.Dataset, metric: str, higher_is_better: bool | None
) -> tuple[Figure, list[str]]:
    """With remarks on what was left out. A line joins those that no quicker method beats."""
    higher, (factor, name) = direction(dataset, metric, higher_is_better), scale_of(metric)
    if "seconds" not in dataset:
        raise InputError("These results have no variable 'seconds'.")
    waiting = _mostly_waiting(dataset)
    if waiting:
        is_waiting = dataset["classifier"].isin(waiting)
        dataset = dataset.assign(seconds=dataset["seconds"].where(~is_waiting, dataset[_WALL]))
    if several := dataset.sizes.get("dataset", 1) > 1:
        scores = scores_of(dataset, metric, higher)
        shown = dataset.sel(dataset=list(scores.values.index), classifier=list(scores.values))
        timed = scores_of(shown, "seconds", False)
        means = scores.values.loc[timed.values.index, timed.values.columns].mean()
        seconds = np.exp(np.log(timed.values.clip(lower=_SHORTEST)).mean())
        remarks = list(dict.fromkeys(scores.remarks + timed.remarks))
    elif grid := varying(dataset):
        raise InputError(f"Select one value of {grid[0]} first, with .sel().")
    else:
        means, seconds = (
            summary(dataset, each)["mean"].groupby("classifier", sort=False).first()
            for each in (metric, "seconds")
        )
        means, seconds, remarks = means.dropna(), seconds.clip(lower=_SHORTEST), []
    figure, (axis,) = panels(1, height=max(3.1, 0.22 * len(means)))
    figure.set_figwidth(5.5 + 0.08 * max(len(str(label)) for label in means.index))
    handles = [
        axis.plot(seconds[label], factor * mean, **look(methods_of(dataset).index(label), ""))[0]
        for label, mean in means.items()
    ]
    by_time = (1 if higher else -1) * means[seconds[means.index].sort_values().index]
    front = by_time.index[by_time >= by_time.cummax()]
    axis.step(seconds[front], factor * means[front], "0.7", where="post", lw=0.8, zorder=1)
    averaged = (
        f"\n(means over {len(timed.values)} data sets; that of time is geometric)"
        if several
        else ""
    )
    by_wall = f"\n(wall seconds for {list_some(waiting)}, which mostly waited)" if waiting else ""
    xlabel = literal(f"CPU seconds to fit and predict{by_wall}{averaged}")
    axis.set(xscale="log", xlabel=xlabel, ylabel=literal(name))
    axis.xaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
    axis.xaxis.set_minor_formatter(_Plain(minor_thresholds=(1, 0.4)))
    legend(figure, handles, list(means.index))
    return figure, remarks


def _mostly_waiting(dataset: xr.Dataset) -> list[str]:
    """List the methods that spent most of their time off the CPU, as one on a GPU does."""
    if _WALL not in dataset or "classifier" not in dataset.dims:
        return []
    others = [name for name in dataset[_WALL].dims if name != "classifier"]
    cpu = dataset["seconds"]
    wall = dataset[_WALL]
    is_timed = (wall.notnull() == cpu.notnull()).all(others)  # older cells have no wall time
    is_waiting = is_timed & (wall.sum(others) > 2 * cpu.sum(others))
    return list(dataset["classifier"].values[is_waiting].tolist())


class _Plain(LogFormatter):
    """Labels the ticks that matplotlib would, as 0.02 and not as 2e-02."""

    def __call__(self, x: float, pos: int | None = None) -> str:
        return super().__call__(x, pos) and f"{x:g}"
