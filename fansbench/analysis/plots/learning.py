"""Plots learning curves: each method's estimates against the number of training rows."""

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.figure import Figure

from ...errors import InputError
from ...store.results.majority import training_counts
from ..factors import Factors
from ..kept_predictions import PredictionSource
from ..measures import Measure
from ..stats.statistics import summary
from .estimates import plot_estimates
from .facets import Layout

_ROWS = "training rows"


def plot_learning_curve(
    dataset: xr.Dataset, measure: Measure, layout: Layout, predictions: PredictionSource
) -> Figure:
    """Plot against a factor, with each of its values at its mean number of training rows."""
    sizes = _training_rows(dataset)
    x = layout.x or _growing_factor(dataset, sizes, layout)
    return plot_estimates(dataset, measure, layout._replace(x=x), predictions, along=sizes)


def _training_rows(dataset: xr.Dataset) -> pd.Series:
    """Give the mean size of the training sets, indexed as a summary. Unfinished points lack it."""
    counts = training_counts(dataset)
    totals = [np.nan if entry is None else sum(entry) for entry in counts.values.flat]
    by_split = counts.copy(data=np.reshape(totals, counts.shape))
    by_cell = by_split.variable.set_dims(dict(dataset["status"].sizes))
    sizes = summary(dataset.assign({_ROWS: by_cell}), _ROWS)["mean"].dropna()
    if sizes.empty:
        raise InputError(
            "These results do not say how many rows were trained on, as those of an earlier "
            'release may not. Plot a "line", with x="train_fraction" or x="n".'
        )
    return sizes.round().astype(int).rename(_ROWS)


def _growing_factor(dataset: xr.Dataset, sizes: pd.Series, layout: Layout) -> str:
    """Find the factor along which the training sets grow most, while all others stay fixed."""
    factors = Factors(dataset, sizes.index)
    growth = {}
    for name in factors.names:
        if name in ("dataset", *layout) or factors.stands_for_others(name):
            continue
        fixed = [factors.codes(other) for other in factors.others([name])]
        curves = sizes.groupby([factors.methods, *fixed])
        # Points of one size differ in something else, so a line through them is no learning curve.
        if curves.nunique().equals(curves.size()) and curves.size().max() > 1:
            growth[name] = (curves.max() / curves.min()).max()
    if not growth:
        raise InputError(
            "A learning curve needs training sets that grow while all else stays the same, as with "
            "grid={'train_fraction': [0.1, 0.2, 0.4, 0.8]}, or with several values of n."
        )
    return max(growth, key=growth.__getitem__)
