"""Draws box plots of the repetitions."""

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.figure import Figure

from ...figures import method_style
from ..factors import Factors
from ..stats.statistics import as_rows, by_split, summary, values_of
from ..tables.table import display_factor, name_with_unit
from .counts import mark_fewer
from .facets import Layout, facets, label_values, legend_above
from .grid import methods_of
from .scales import LevelAxis, scale_for


def plot_boxes(dataset: xr.Dataset, metric: str, layout: Layout) -> Figure:
    """Draw a box of each method's repetitions, or of its folds if there is one repetition."""
    values = by_split(dataset, metric)
    index, splits = as_rows(dataset, values)
    if values.sizes["repetition"] > 1:
        splits = values_of(dataset, metric).values
    samples = display_factor(metric) * splits.reshape(len(index), -1)
    factors = Factors(dataset, index)
    figure, panels = facets(factors, layout.checked(factors))

    methods = methods_of(dataset)
    method_codes = pd.Index(methods).get_indexer(factors.methods)
    x = layout.x
    if x:  # a group of boxes at each level
        levels = LevelAxis(factors.levels(x), factors.labels(x), is_numeric=False)
        width = 0.8 / len(methods)
        positions = factors.codes(x) + width * (method_codes - (len(methods) - 1) / 2)
    else:
        levels = LevelAxis(methods, methods, is_numeric=False)
        width = 0.7
        positions = method_codes

    medians = pd.DataFrame(np.where(np.isfinite(samples), samples, np.nan)).median(axis=1)
    counts = summary(dataset, metric)["n"]
    handles = {}
    for axis, in_panel in panels:
        for row in np.flatnonzero(in_panel):
            code = method_codes[row]
            sample = samples[row][np.isfinite(samples[row])]
            axis.boxplot(
                sample,
                positions=[positions[row]],
                widths=0.85 * width,
                manage_ticks=False,
                patch_artist=True,
                showcaps=False,
                boxprops={"facecolor": (f"C{code}", 0.5), "linewidth": 0.6},
                whiskerprops={"linewidth": 0.6},
                medianprops={"color": "black"},
                flierprops={"markersize": 2, "markeredgewidth": 0.5},
            )
            if x:  # no tick names the method, so its marker lies on the median
                style = method_style(code, linestyle="", markeredgecolor="black", mew=0.5)
                (handles[code],) = axis.plot(positions[row], medians[row], zorder=3, **style)
        mark_fewer(axis, positions[in_panel], medians[in_panel], counts[in_panel])
        axis.set_yscale(scale_for(samples))
        axis.xaxis.grid(visible=False)
        levels.draw(axis)
    if x:
        legend_above(figure, [handles[code] for code in range(len(methods))], methods)
    label_values(figure, name_with_unit(metric))
    return figure
