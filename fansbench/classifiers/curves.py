"""The figure of a fitted model's log-ratio curves."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure

from ..errors import unknown
from ..figures import literal, panels
from .base import PairModel
from .kernels.exact import Doubles


def plot_log_ratios(
    model: PairModel, names: list[str], features: Sequence[str], few_values: dict[int, Doubles]
) -> Figure:
    """A feature in `few_values` is drawn at those alone, as nothing lies between them."""
    scaling = model.preparation.scaling
    varying = [names[j] for j in model.preparation.features]
    for name in features:
        if name not in varying:
            raise unknown("varying feature", name, varying)
    values = scaling.low + (scaling.high - scaling.low) * np.linspace(0, 1, 200)
    for j, knots in scaling.codes.items():
        values[j] = np.linspace(*knots.bulk, 200)
    columns = enumerate(model.preparation.features.tolist())
    points = {j: few_values[column] for j, column in columns if column in few_values}
    for j, own in points.items():
        values[j, : len(own)] = own
    curves = np.array(
        [each.densities.log_ratios(scaling(values)) for each in model.members if each.densities]
    )
    figure, axes = panels(len(features))
    for axis, name in zip(axes, features, strict=True):
        j = varying.index(name)
        axis.axhline(0, color="0.5", linewidth=0.8)
        drawn, style = (slice(len(points[j])), "o") if j in points else (slice(None), "-")
        x, ratios = values[j, drawn], curves[:, j, drawn]
        axis.plot(x, ratios.T, style, color="C0", alpha=0.25, linewidth=0.8, markersize=3)
        axis.plot(x, ratios.mean(axis=0), style, color="C0", linewidth=2, markersize=7)
        if j in points:
            axis.set_xticks(x)
            axis.margins(x=0.3)
        else:
            axis.locator_params("x", nbins=4)  # long decimals would overlap
        axis.set_xlabel(literal(name))
    figure.supylabel("log density ratio", fontsize="medium")
    low, high = map(literal, model.classes)
    figure.suptitle(
        f"Positive favours class {high} over class {low}; faint marks are splits", size="medium"
    )
    return figure
