"""Figures across data sets: critical differences, Elo ratings, and a metric against time."""

from typing import NamedTuple

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogFormatter, StrMethodFormatter

from ...errors import InputError
from ...figures import blank, literal, method_style, panels
from ...labels import find_method, list_some
from ..majority import failed_share, with_failures_filled
from ..stats.leaderboard import ANCHOR_RATING
from ..stats.ranks import ALPHA, cliques, mean_ranks, pairs, wins
from ..stats.scores import Scores, direction, scores_of
from ..stats.statistics import summary, varying
from ..tables.losses import own_sign
from ..tables.table import display_factor, name_with_unit
from .caveats import mark_caveats
from .counts import mark_fewer
from .grid import add_legend, methods_of

_LABEL_HEIGHT = 0.24  # inches
_BAR_HEIGHT = 0.1
_FAILED_NOTE = "† failed on some data, and is ranked there by a stand-in score."
_SHORTEST_TIME = 1e-4  # seconds, since a logarithmic axis has no zero


def critical_difference(scores: Scores, baseline: str | None = None) -> Figure:
    """Draw the mean ranks, with a bar over each run of methods of which no two differ.

    With a baseline there are no bars, and the methods that differ from it are starred.
    """
    ranks = mean_ranks(scores)["mean_rank"]
    bars = []
    starred = []
    if baseline is None:
        bars = list(cliques(list(ranks.index), pairs(scores)))
        note = f"A bar joins methods of which no two differ (Wilcoxon with Holm, {ALPHA:.0%})."
    else:
        baseline = find_method(baseline, ranks.index)
        rivals = wins(scores, baseline)
        starred = list(rivals.index[rivals["p_holm"] < ALPHA])
        note = f"* differs from the method in bold (Wilcoxon with Holm, {ALPHA:.0%})."
    if scores.failed.any(axis=None):
        note += f"\n{_FAILED_NOTE}"
    n_methods = len(ranks)
    n_left = (n_methods + 1) // 2
    labels_start = _BAR_HEIGHT * len(bars) + 0.25
    depth = labels_start + _LABEL_HEIGHT * (n_left - 0.4)
    margin = 0.03 * (n_methods - 1)

    figure = blank(max(6.5, 4.4 + 0.17 * _longest_label(ranks)), depth + 0.95)
    axis = figure.subplots()
    ticks = range(1, n_methods + 1, 1 + n_methods // 21)
    axis.set(xlim=(1, n_methods), ylim=(depth, 0), yticks=[], xticks=ticks)
    axis.xaxis.tick_top()
    axis.spines[["left", "right", "bottom"]].set_visible(False)
    axis.set_title(f"mean rank over {scores.data_set_count}", fontsize="medium")
    for position, (method, rank) in enumerate(ranks.items()):
        text = literal(f"{method} ({rank:.2f})")
        if method in starred:
            text += " *"
        if scores.failed[method].any():
            text += " †"
        weight = "bold" if str(method) == baseline else "normal"
        if position < n_left:
            x = 1 - margin
            y = labels_start + _LABEL_HEIGHT * position
            axis.text(x - margin / 3, y, text, ha="right", va="center", weight=weight)
        else:
            x = n_methods + margin
            y = labels_start + _LABEL_HEIGHT * (n_methods - 1 - position)
            axis.text(x + margin / 3, y, text, ha="left", va="center", weight=weight)
        axis.plot([rank, rank, x], [0, y, y], color="0.25", lw=0.8, clip_on=False)
    for level, (first, last) in enumerate(bars, 1):
        ends = [ranks.iloc[first] - margin / 3, ranks.iloc[last] + margin / 3]
        y = _BAR_HEIGHT * level + 0.04
        name = f"bar-{level}"
        axis.plot(ends, [y, y], "k", lw=3.5, solid_capstyle="butt", clip_on=False, gid=name)
    axis.set_xlabel(note, fontsize="small", color="0.35")
    return figure


def elo_ratings(scores: Scores, board: pd.DataFrame) -> Figure:
    """Draw each method's Elo rating with its interval, the best at the top."""
    figure = blank(4.8 + 0.08 * _longest_label(board["elo"]), 0.9 + _LABEL_HEIGHT * len(board))
    axis = figure.subplots()
    rows = range(len(board))
    axis.axvline(ANCHOR_RATING, color="0.7", lw=0.8)
    axis.hlines(rows, board["low"], board["high"], color="C0", lw=1.2)
    axis.plot(board["elo"], rows, "o", color="C0", markersize=4.5)

    labels = []
    for method in board.index:
        mark = " †" if scores.failed[method].any() else ""
        labels.append(literal(method) + mark)
    axis.set_yticks(rows, labels)
    axis.set_ylim(len(board) - 0.5, -0.5)
    x_label = f"Elo over {scores.data_set_count}, with its {1 - ALPHA:.0%} interval"
    if scores.failed.any(axis=None):
        x_label += f"\n{_FAILED_NOTE}"
    axis.set_xlabel(x_label)
    axis.spines[["top", "right"]].set_visible(False)
    axis.grid(color="0.92")
    axis.set_axisbelow(True)
    return figure


def _longest_label(by_method: pd.Series) -> int:
    return max(len(str(method)) for method in by_method.index)


class TimeFigure(NamedTuple):
    figure: Figure
    left_out: list[str]  # sentences on the results that it leaves out, or that failed


def against_time(dataset: xr.Dataset, metric: str, higher_is_better: bool | None) -> TimeFigure:
    """Plot each method's mean against its time. A line joins those that no quicker one beats."""
    higher_is_better = direction(dataset, metric, higher_is_better)
    if "seconds" not in dataset:
        raise InputError("These results have no variable 'seconds'.")
    x_label = "CPU seconds to fit and predict"
    waiting = _mostly_waiting(dataset)
    if waiting:
        is_waiting = dataset["classifier"].isin(waiting)
        times = dataset["seconds"].where(~is_waiting, dataset["wall_seconds"])
        dataset = dataset.assign(seconds=times)
        x_label += f"\n(wall seconds for {list_some(waiting)}, which mostly waited)"

    if dataset.sizes.get("dataset", 1) > 1:
        scores = scores_of(dataset, metric, higher_is_better)
        ranked = dataset.sel(dataset=list(scores.values.index), classifier=list(scores.values))
        timed = scores_of(ranked, "seconds", False)
        means = scores.values.loc[timed.values.index, timed.values.columns].mean()
        seconds = np.exp(np.log(timed.values.clip(lower=_SHORTEST_TIME)).mean())
        counts = pd.Series(0, means.index)  # scores are over the splits that all methods share
        left_out = list(dict.fromkeys(scores.remarks + timed.remarks))
        x_label += f"\n(means over {timed.data_set_count}; that of time is geometric)"
    elif varying(dataset):
        raise InputError(f"Select one value of {varying(dataset)[0]} first, with .sel().")
    else:
        rows = _at_one_point(dataset, metric, higher_is_better).dropna(subset="mean")
        means = rows["mean"]
        counts = rows["n"]
        seconds = _at_one_point(dataset, "seconds", False)["mean"].clip(lower=_SHORTEST_TIME)
        left_out = []
        failing = [method for method, share in failed_share(dataset).items() if share]
        if failing:
            left_out.append(
                f"The failed cells of {list_some(failing)} take the longest time, and majority's "
                "score or else the worst."
            )

    figure, (axis,) = panels(1, height=max(3.1, 0.22 * len(means)))
    figure.set_figwidth(5.5 + 0.08 * _longest_label(means))
    heights = display_factor(metric) * means
    for method, height in heights.items():
        style = method_style(methods_of(dataset).index(method), linestyle="")
        axis.plot(seconds[method], height, **style)
    mark_fewer(axis, seconds[means.index], heights, counts)
    add_legend(figure, list(axis.lines), means.index)
    is_top_best = higher_is_better == (own_sign(metric) > 0)
    _draw_pareto_front(axis, seconds[means.index], heights, is_top_best)
    axis.set(xscale="log", xlabel=literal(x_label), ylabel=literal(name_with_unit(metric)))
    axis.xaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
    axis.xaxis.set_minor_formatter(_DecimalLogFormatter(minor_thresholds=(1, 0.4)))
    mark_caveats(figure, dataset, [metric, "seconds"])
    return TimeFigure(figure, left_out)


def _at_one_point(dataset: xr.Dataset, metric: str, higher_is_better: bool) -> pd.DataFrame:
    filled = with_failures_filled(dataset, metric, higher_is_better)
    return summary(filled, metric).groupby("classifier", sort=False).first()


def _draw_pareto_front(
    axis: Axes, seconds: pd.Series, heights: pd.Series, higher_is_better: bool
) -> None:
    by_time = heights[seconds.sort_values().index]
    best_so_far = by_time.cummax() if higher_is_better else by_time.cummin()
    front = by_time.index[by_time == best_so_far]
    axis.step(seconds[front], heights[front], "0.7", where="post", lw=0.8, zorder=1)


def _mostly_waiting(dataset: xr.Dataset) -> list[str]:
    """List the methods that spent most of their time off the CPU, as one on a GPU does."""
    if "wall_seconds" not in dataset or "classifier" not in dataset.dims:
        return []
    cpu = dataset["seconds"]
    wall = dataset["wall_seconds"]
    others = [name for name in wall.dims if name != "classifier"]
    is_timed = (wall.notnull() == cpu.notnull()).all(others)  # older cells have no wall time
    is_waiting = is_timed & (wall.sum(others) > 2 * cpu.sum(others))
    return list(dataset["classifier"].values[is_waiting].tolist())


class _DecimalLogFormatter(LogFormatter):
    """A formatter that labels the ticks that matplotlib would, as 0.02 and not as 2e-02."""

    def __call__(self, x: float, pos: int | None = None) -> str:
        is_labelled = bool(super().__call__(x, pos))
        return f"{x:g}" if is_labelled else ""
