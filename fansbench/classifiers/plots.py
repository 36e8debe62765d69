"""The figure of a fitted FANS model's log density ratios."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure

from ..errors import unknown
from ..figures import literal, panels
from .base import PairModel
from .kernels.arrays import Doubles

_POINTS = 200


def plot_log_ratios(
    model: PairModel, names: list[str], features: Sequence[str], few_values: dict[int, Doubles]
) -> Figure:
    """Draw a panel for each of `features`.

    A feature in `few_values` is drawn at those values alone, as nothing lies between them.
    """
    columns = model.preparation.features.tolist()
    varying = [names[column] for column in columns]
    for name in features:
        if name not in varying:
            raise unknown("varying feature", name, varying)

    scaling = model.preparation.scaling
    grid = scaling.low + (scaling.high - scaling.low) * np.linspace(0, 1, _POINTS)
    for j, knots in scaling.codes.items():
        grid[j] = np.linspace(*knots.bulk, _POINTS)
    for j, column in enumerate(columns):
        if column in few_values:
            grid[j, : len(few_values[column])] = few_values[column]
    densities = [member.densities for member in model.members if member.densities]
    curves = np.array([split.log_ratios(scaling(grid)) for split in densities])

    figure, axes = panels(len(features))
    for axis, name in zip(axes, features, strict=True):
        j = varying.index(name)
        is_discrete = columns[j] in few_values
        n_points = len(few_values[columns[j]]) if is_discrete else _POINTS
        style = "o" if is_discrete else "-"
        x = grid[j, :n_points]
        ratios = curves[:, j, :n_points]
        axis.axhline(0, color="0.5", linewidth=0.8)
        axis.plot(x, ratios.T, style, color="C0", alpha=0.25, linewidth=0.8, markersize=3)
        axis.plot(x, ratios.mean(axis=0), style, color="C0", linewidth=2, markersize=7)
        if is_discrete:
            axis.set_xticks(x)
            axis.margins(x=0.3)
        else:
            axis.locator_params("x", nbins=4)  # long decimals would overlap
        axis.set_xlabel(literal(name))
    figure.supylabel("log density ratio", fontsize="medium")
    first, second = map(literal, model.classes)
    figure.suptitle(
        f"Positive favours class {second} over class {first}; faint marks are splits", size="medium"
    )
    return figure
