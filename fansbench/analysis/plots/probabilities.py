"""Figures of the predicted probabilities: their calibration, and what each threshold achieves."""

import math
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ...figures import literal, method_style, panels
from ...labels import describe_point
from ..kept_predictions import PredictionSource
from ..stats.calibration import Estimate, bins, intercept, is_certain, observed_share, slope
from ..stats.outcomes import Outcomes, PointOutcomes, describe_class, outcomes_by_point
from ..stats.statistics import Doubles, varying
from ..stats.thresholds import by_threshold, useful_range
from .grid import add_legend, check_panel_count, methods_of

_MOST_SEPARATE_PANELS = 12  # beyond which the methods of a point share one
_NEAR_AN_END = 0.1
_FEW_TICKS = [0, 0.05, 0.2, 0.5, 0.8, 0.95, 1]
_MORE_TICKS = [0.01, 0.1, 0.3, 0.7, 0.9, 0.99]
_THRESHOLD_STEPS = 150
_RATES = ("sensitivity", "specificity", "precision", "net_benefit")


def _read(dataset: xr.Dataset, predictions: PredictionSource, positive: Any) -> list[PointOutcomes]:
    check_panel_count(math.prod(dataset.sizes[name] for name in varying(dataset)))
    return list(outcomes_by_point(dataset, predictions, positive))


def _describe_place(dataset: xr.Dataset, point: dict[str, Any]) -> str:
    return describe_point({name: point[name] for name in varying(dataset)})


def plot_calibration(dataset: xr.Dataset, predictions: PredictionSource, positive: Any) -> Figure:
    """Draw the observed shares against the probabilities, with the slope and the intercept."""
    shown = _read(dataset, predictions, positive)
    separate = [
        PointOutcomes(point, {method: outcomes})
        for point, by_method in shown
        for method, outcomes in by_method.items()
    ]
    if len(separate) <= _MOST_SEPARATE_PANELS:
        shown = separate
    most_methods = max(len(found.by_method) for found in shown)
    figure, axes = panels(len(shown), height=3.0 + 0.65 * most_methods)
    methods = methods_of(dataset)
    for axis, found in zip(axes, shown, strict=True):
        lines = []
        labels = []
        for method, outcomes in found.by_method.items():
            lines.append(_draw_bins(axis, outcomes, methods.index(method)))
            labels.append(literal(f"{method}\n{_describe_fit(outcomes)}"))
        fit_to_probabilities(axis, float(found.fullest.happened.mean()))
        draw_diagonal(axis)
        axis.set_title(literal(_describe_place(dataset, found.point)), fontsize="medium")
        axis.set_xlabel(literal(f"probability of {describe_class(found.fullest.label)}"))
        below: dict[str, Any] = {"loc": "upper left", "bbox_to_anchor": (-0.1, -0.22)}
        axis.legend(lines, labels, fontsize="small", frameon=False, **below)
    figure.supylabel("observed share (95% interval)", fontsize="medium")
    return figure


def _draw_bins(axis: Axes, outcomes: Outcomes, position: int) -> Any:
    parts = bins(outcomes)
    predicted = [part.probabilities.mean() for part in parts]
    observed, low, high = np.transpose([observed_share(part) for part in parts])
    style = method_style(position, markersize=3.5)
    axis.vlines(predicted, low, high, style["color"], linewidth=0.9, alpha=0.6)
    return axis.plot(predicted, observed, clip_on=False, **style)[0]


def _describe_fit(outcomes: Outcomes) -> str:
    lines = [
        f"intercept {_describe_estimate(intercept(outcomes))}",
        f"slope {_describe_estimate(slope(outcomes))}",
    ]
    certain = is_certain(outcomes).mean()
    if certain:
        lines.append(f"slope omits the {100 * certain:.3g}% at 0 or 1")
    return "\n".join(lines)


def _describe_estimate(estimate: Estimate) -> str:
    if math.isnan(estimate.value):
        return "undefined"
    if math.isnan(estimate.low):
        return f"{estimate.value:z.2f} (no interval applies)"
    return "{:z.2f} ({:z.2f} to {:z.2f})".format(*estimate)


def draw_diagonal(axis: Axes) -> None:
    axis.axline((0, 0), (1, 1), color="0.6", linewidth=0.8, zorder=1)


def fit_to_probabilities(axis: Axes, share: float) -> None:
    """Zoom in on what is drawn, if a `share` of events near 0 or 1 crowds it in a corner."""
    if _NEAR_AN_END <= share <= 1 - _NEAR_AN_END:
        axis.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
        return
    drawn = axis.dataLim.get_points()
    limits = _unstretch(_stretch(np.array([drawn.min(), drawn.max()])) + np.array([-0.03, 0.03]))
    axis.set_xscale("function", functions=(_stretch, _unstretch))
    axis.set_yscale("function", functions=(_stretch, _unstretch))
    has_room = np.ptp(_stretch(limits)) < np.pi / 4  # half of the whole scale
    ticks = _FEW_TICKS + _MORE_TICKS if has_room else _FEW_TICKS
    labels = [f"{tick:g}".replace("0.", ".") for tick in ticks]
    axis.set_xticks(ticks, labels)
    axis.set_yticks(ticks, labels)
    axis.set(xlim=limits, ylim=limits)


def _stretch(probabilities: Any) -> Doubles:
    """Take the arcsine of the root, on which a share is about as precise near 0 as anywhere."""
    return np.asarray(np.arcsin(np.sqrt(np.clip(probabilities, 0, 1))))


def _unstretch(angles: Any) -> Doubles:
    return np.asarray(np.sin(np.clip(angles, 0, np.pi / 2)) ** 2)


def plot_thresholds(dataset: xr.Dataset, predictions: PredictionSource, positive: Any) -> Figure:
    """Draw sensitivity, specificity, precision and net benefit against the threshold."""
    shown = _read(dataset, predictions, positive)
    columns = len(_RATES) if len(shown) > 1 else None  # a row for each point
    figure, axes = panels(len(_RATES) * len(shown), height=2.6, columns=columns)
    handles = {}
    for i, found in enumerate(shown):
        of_point = axes[i * len(_RATES) : (i + 1) * len(_RATES)]
        handles.update(_draw_rates(dict(zip(_RATES, of_point, strict=True)), found, dataset))
    add_legend(figure, handles.values(), [label for _, label in handles])
    return figure


def _draw_rates(
    axes: dict[str, Axes], found: PointOutcomes, dataset: xr.Dataset
) -> dict[tuple[str, str], Any]:
    """Draw the panels of one point. Return the lines by their kind and label."""
    low, high = useful_range(found.fullest)
    values = np.linspace(low, high, _THRESHOLD_STEPS)
    lines = {}
    for method, outcomes in found.by_method.items():
        rates = by_threshold(outcomes, values)
        style = method_style(methods_of(dataset).index(method), marker="")
        for name, axis in axes.items():
            lines["method", method] = axis.plot(values, rates[name], **style)[0]

    benefit = axes["net_benefit"]
    rates = by_threshold(found.fullest, values)
    for name, dashes in (("treat_all", "--"), ("treat_none", ":")):
        line = benefit.plot(values, rates[name], dashes, color="0.3", linewidth=1)[0]
        lines["policy", name.replace("_", " ")] = line

    for name, axis in axes.items():
        axis.set_title(literal(_describe_place(dataset, found.point)), fontsize="medium")
        axis.set_xlabel(literal(f"threshold for {describe_class(found.fullest.label)}"))
        axis.set_ylabel(name.replace("_", " "))
    axes["sensitivity"].set_ylim(-0.02, 1.02)
    axes["specificity"].set_ylim(-0.02, 1.02)
    axes["precision"].set_ylim(bottom=0)  # it stays low where events are rare
    # No method can gain more than the prevalence, and what is far below 0 interests nobody.
    prevalence = max(found.fullest.happened.mean(), low)
    benefit.set_ylim(-0.2 * prevalence, 1.05 * prevalence)
    return lines
