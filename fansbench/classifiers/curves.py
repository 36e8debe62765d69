"""The figure of a fitted model's log-ratio curves."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure

from ..errors import unknown
from ..figures import literal, panels
from .base import PairModel


def plot_log_ratios(model: PairModel, names: list[str], features: Sequence[str]) -> Figure:
    scaling = model.preparation.scaling
    varying = [names[j] for j in model.preparation.features]
    for name in features:
        if name not in varying:
            raise unknown("varying feature", name, varying)
    values = scaling.low + (scaling.high - scaling.low) * np.linspace(0, 1, 200)
    for j, knots in scaling.codes.items():
        values[j] = np.linspace(*knots.bulk, 200)
    curves = np.array(
        [each.densities.log_ratios(scaling(values)) for each in model.members if each.densities]
    )
    figure, axes = panels(len(features))
    for axis, name in zip(axes, features, strict=True):
        j = varying.index(name)
        axis.axhline(0, color="0.5", linewidth=0.8)
        axis.plot(values[j], curves[:, j].T, color="C0", alpha=0.25, linewidth=0.8)
        axis.plot(values[j], curves[:, j].mean(axis=0), color="C0", linewidth=2)
        axis.set_xlabel(literal(name))
    figure.supylabel("log density ratio", fontsize="medium")
    low, high = map(literal, model.classes)
    figure.suptitle(
        f"Positive favours class {high} over class {low}; thin lines are splits", size="medium"
    )
    return figure
