"""Draws all points of a design along one axis, after Rücker and Schwarzer (2014)."""

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ...errors import InputError
from ...figures import blank, literal, method_style, style_panel
from ...metrics.names import COEFFICIENT
from ..factors import Factors
from ..measures import Measure
from .counts import mark_fewer
from .facets import Layout, legend_above
from .grid import methods_of
from .scales import draw_target, scale_for

_MOST_MARKERS = 50  # on each line
_FACTOR_HEIGHT = 0.42  # inches


def plot_nested_loop(dataset: xr.Dataset, measure: Measure, x: str | None) -> Figure:
    """Draw the estimates as steps, above steps that show the factors. `x` is innermost."""
    rows = measure.of_its_methods(measure.estimate(dataset))
    factors = Factors(dataset, rows.index)
    innermost = [name for name in Layout(x).checked(factors) if name]
    loops = sorted(factors.others(innermost), key=lambda name: name != COEFFICIENT) + innermost
    if len(loops) < 2:
        raise InputError('A nested loop takes two factors or more. For fewer, there is "line".')
    order = np.lexsort([factors.codes(name) for name in reversed(loops)])
    shown = measure.as_shown(rows[["mean", "se"]])
    means = shown["mean"].to_numpy()
    methods = list(dict.fromkeys(factors.methods))
    n_points = len(rows) // len(methods)

    key_height = _FACTOR_HEIGHT * len(loops)
    figure = blank(min(10, max(7, n_points / 8)), 3.9 + key_height)
    axis, key = figure.subplots(2, sharex=True, height_ratios=[3.4, key_height])
    middles = np.zeros(len(rows))
    for method in methods:
        position = methods_of(dataset).index(method)
        drawn = order[factors.methods[order] == method]
        # Each step has a point in its middle, for the marker.
        places = np.add.outer(np.arange(n_points), [0, 0.5, 1]).ravel()
        stride = -(-n_points // _MOST_MARKERS)
        marked = slice(3 * (position % stride) + 1, None, 3 * stride)
        style = method_style(position, linewidth=1, markersize=3.5, markevery=marked)
        axis.plot(places, np.repeat(means[drawn], 3), **style)
        middles[drawn] = places[1::3]
    mark_fewer(axis, middles, means, rows["n"])
    style_panel(axis)
    axis.set(xlim=(0, n_points), yscale=scale_for(means))
    label = measure.label(dataset)
    if rows["se"].notna().any():
        label += f"\n(Monte Carlo SE up to {shown['se'].abs().max():.2g})"
    axis.set_ylabel(literal(label))
    legend_above(figure, list(axis.lines), methods)
    draw_target(axis, measure.target)

    # The grid's lines part the levels of the outermost factor.
    outermost = factors.codes(loops[0])[drawn]
    axis.set_xticks(np.flatnonzero(np.diff(outermost)) + 1)
    axis.xaxis.grid(color="0.7")
    axis.tick_params(axis="x", length=0)
    _draw_key(key, factors, loops, drawn)
    return figure


def _draw_key(key: Axes, factors: Factors, loops: list[str], points: np.ndarray) -> None:
    """Draw a staircase for each factor, below its name and its levels from the lowest step up."""
    for depth, name in enumerate(loops):
        codes = factors.codes(name)[points]
        heights = 0.45 * codes / codes.max() - depth
        key.stairs(heights, baseline=None, color="0.25", linewidth=0.9)
        text = literal(f"{factors.title(name)}: {', '.join(factors.labels(name))}")
        written = key.text(0, 0.52 - depth, text, fontsize="small", va="bottom", clip_on=True)
        written.set_in_layout(False)
    key.set_ylim(0.95 - len(loops), 0.95)
    key.set_axis_off()
