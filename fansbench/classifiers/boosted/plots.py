"""The figures of a BoostedFANS model: its terms, and one prediction."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure
from scipy.special import expit

from ...column_types import MISSING
from ...figures import blank, literal, panels
from ..common.explanation import FEW_VALUES, INTERCEPT
from ..kernels.arrays import Bins, Doubles, Floats, Indices
from .coding import MISSING_CODE, Categories, Coding, Numbers
from .model import PairModel

_POSITIVE_COLOUR = "#b2182b"
_NEGATIVE_COLOUR = "#2166ac"
_MAX_BARS = 15
_MAX_LETTERS = 24
_MANY_DAYS = 60  # over which the time of day is clutter
_LONG_TAIL = 12  # times the median level, from which an axis is logarithmic


class _PlottedFeature(NamedTuple):
    """One feature of a model. Its arrays go by code."""

    name: str
    levels: Numbers | Categories
    curve: Floats
    spread: Floats
    shares: Floats
    bins: Bins

    @property
    def seen(self) -> Indices:
        """The codes of the training rows, without that of missing values."""
        return np.flatnonzero(self.shares[:MISSING_CODE])

    @property
    def has_missing(self) -> bool:
        return bool(self.shares[MISSING_CODE])

    @property
    def title(self) -> str:
        if isinstance(self.levels, Numbers) and self.levels.unit == "durations":
            return f"{literal(self.name)} (days)"
        return literal(self.name)

    def label(self, code: int) -> str:
        if code == MISSING_CODE:
            return MISSING
        if isinstance(self.levels, Categories):
            return _format_value(self.levels.values[code])
        values = np.append(self.levels.values, self.levels.apart)
        if self.levels.unit == "dates" and np.ptp(values) > _MANY_DAYS:
            values = np.floor(values)
        return _format_value(_in_original_units(self.levels, values[code]))


def plot_terms(
    model: PairModel, coding: Coding, names: list[str], terms: list[int], classes: Sequence[Any]
) -> Figure:
    """Draw a panel for each of `terms`, which are indices into `names` and the model's `sizes`."""
    n_curves = len(model.features)

    def feature_at(j: int) -> _PlottedFeature:
        levels = coding.features[model.features[j]]
        return _PlottedFeature(
            names[j], levels, model.curves[j], model.errors[j], model.shares[j], model.bins[j]
        )

    figure, axes = panels(len(terms))
    curve_axes = []
    for axis, term in zip(axes, terms, strict=True):
        if term < n_curves:
            _draw_feature(axis, feature_at(term))
            curve_axes.append(axis)
        else:
            down, across = model.pairs[term - n_curves]
            surface = model.surfaces[term - n_curves]
            _draw_heat_map(axis, feature_at(down), feature_at(across), surface)

    # All curves share one scale, so that a small effect looks small. The rows get room below.
    limits = np.array([axis.get_ylim() for axis in curve_axes])
    for axis in curve_axes:
        axis.set_ylim(limits.min() - 0.15 * np.ptp(limits), limits.max())
    first, second = map(literal, classes)
    figure.suptitle(
        f"Positive favours class {second} over class {first}.\n"
        "Bands and whiskers: the members' sd. Grey: where the rows are.",
        size="medium",
    )
    return figure


def _draw_feature(axis: Axes, feature: _PlottedFeature) -> None:
    levels = feature.levels
    if isinstance(levels, Numbers) and np.sum(feature.seen < len(levels.values)) > FEW_VALUES:
        _draw_curve(axis, feature, levels)
        _draw_bars_beside(axis, feature, feature.seen[feature.seen >= len(levels.values)].tolist())
    else:
        _draw_largest_bars(axis, feature)
    axis.axhline(0, color="0.4", linewidth=0.8)
    axis.set(xlabel=feature.title, ylabel="log-odds")


def _draw_curve(axis: Axes, feature: _PlottedFeature, levels: Numbers) -> None:
    seen_levels = feature.seen[feature.seen < len(levels.values)]
    codes = np.arange(seen_levels[0], seen_levels[-1] + 1)
    values = levels.values[codes]
    edges = _in_original_units(levels, np.r_[values[0], levels.edges[codes[:-1]], values[-1]])
    code_at_edge = np.append(codes, codes[-1])
    curve = feature.curve[code_at_edge]
    spread = feature.spread[code_at_edge]
    axis.fill_between(edges, curve - spread, curve + spread, step="post", alpha=0.25, linewidth=0)
    axis.step(edges, curve, where="post", linewidth=1.6)

    typical = np.median(np.abs(values))
    if levels.unit == "dates":
        locator = AutoDateLocator(minticks=2, maxticks=5)
        axis.xaxis.set_major_locator(locator)
        axis.xaxis.set_major_formatter(ConciseDateFormatter(locator))
        axis.tick_params("x", rotation=45)
    elif np.abs(values).max() > _LONG_TAIL * typical:
        axis.set_xscale("symlog", linthresh=10 ** np.floor(np.log10(typical)))
        axis.locator_params("x", numticks=6)
        if values[0] < 0:
            axis.tick_params("x", labelrotation=90)  # the ticks crowd around 0

    scale = axis.xaxis.get_transform()
    shares, cuts = np.histogram(scale.transform(values), 30, weights=feature.shares[codes])
    cuts = _in_original_units(levels, scale.inverted().transform(cuts))
    _draw_row_shares(axis, cuts[:-1], shares, np.diff(cuts))


def _draw_bars_beside(axis: Axes, feature: _PlottedFeature, far_codes: list[int]) -> None:
    """Draw far values and missing values to the right of a curve."""
    codes = [*far_codes, MISSING_CODE] if feature.has_missing else far_codes
    if not codes:
        return
    inset = axis.inset_axes((1.03, 0, 0.11 * len(codes), 1), sharey=axis)
    _draw_bars(inset, feature, codes)
    inset.axhline(0, color="0.4", linewidth=0.8)
    inset.tick_params(left=False, labelleft=False)
    inset.tick_params("x", rotation=90)
    inset.spines[["top", "right", "left"]].set_visible(False)


def _draw_largest_bars(axis: Axes, feature: _PlottedFeature) -> None:
    sizes = (feature.shares * np.abs(feature.curve))[feature.seen]
    largest = np.argsort(-sizes, kind="stable")[:_MAX_BARS]
    codes = sorted(feature.seen[largest].tolist())
    if len(feature.seen) > _MAX_BARS:
        axis.set_title(f"the largest {_MAX_BARS} of {len(feature.seen)}", size="small")
    if isinstance(feature.levels, Categories):
        codes.sort(key=lambda code: feature.curve[code])
    if feature.has_missing:
        codes.append(MISSING_CODE)
    _draw_bars(axis, feature, codes)
    _draw_row_shares(axis, np.arange(len(codes)) - 0.4, feature.shares[codes], 0.8)


def _draw_bars(axis: Axes, feature: _PlottedFeature, codes: list[int]) -> None:
    positions = np.arange(len(codes))
    heights = feature.curve[codes]
    colours = np.where(heights > 0, _POSITIVE_COLOUR, _NEGATIVE_COLOUR)
    axis.bar(positions, heights, 0.6, yerr=feature.spread[codes], color=colours, ecolor="0.2")
    _set_ticks(axis.xaxis, positions, [feature.label(code) for code in codes])


def _draw_row_shares(axis: Axes, starts: Any, shares: Any, widths: Any) -> None:
    """Show where the training rows are, as grey bars along the foot of the panel."""
    heights = 0.15 * shares / shares.max()
    along_foot = axis.get_xaxis_transform()
    axis.bar(starts, heights, widths, align="edge", color="0.8", transform=along_foot, zorder=0.7)


def _draw_heat_map(
    axis: Axes, down: _PlottedFeature, across: _PlottedFeature, surface: Doubles
) -> None:
    """Draw a cell for each pair of bins, so that the axes are about even in rank."""
    rows = _bin_labels(down)
    columns = _bin_labels(across)
    values = surface[np.ix_(list(rows), list(columns))]
    limit = np.abs(values).max() or 1
    image = axis.imshow(values, "RdBu_r", vmin=-limit, vmax=limit, origin="lower", aspect="auto")
    axis.figure.colorbar(image, cax=axis.inset_axes((1.03, 0, 0.04, 1)), label="log-odds")
    _label_bins(axis.yaxis, down, list(rows.values()))
    _label_bins(axis.xaxis, across, list(columns.values()))
    axis.grid(False)


def _bin_labels(feature: _PlottedFeature) -> dict[int, str]:
    """Name each surface bin that has rows, by its middle value."""
    labels = {}
    seen_bins = feature.bins[feature.seen]
    for index in np.unique(seen_bins).tolist():
        codes = feature.seen[seen_bins == index]
        if isinstance(feature.levels, Categories) and len(codes) > 1:
            labels[index] = "(others)"
        else:
            labels[index] = feature.label(codes[len(codes) // 2])
    if feature.has_missing:
        index = int(feature.bins[MISSING_CODE])
        labels[index] = "(others)" if index in labels else MISSING
    return labels


def _label_bins(x_or_y_axis: Any, feature: _PlottedFeature, labels: list[str]) -> None:
    n_ticks = len(labels) if isinstance(feature.levels, Categories) else 6
    positions = np.unique(np.linspace(0, len(labels) - 1, n_ticks).round().astype(int))
    _set_ticks(x_or_y_axis, positions, [labels[i] for i in positions])
    x_or_y_axis.set_label_text(feature.title)


def _set_ticks(x_or_y_axis: Any, positions: Indices, labels: list[str]) -> None:
    style: dict[str, Any] = {"size": "x-small" if len(labels) > 10 else "small"}
    is_crowded = len(labels) * max(map(len, labels)) > 22
    if is_crowded and x_or_y_axis.axis_name == "x":
        style.update(rotation=45, ha="right", rotation_mode="anchor")
    x_or_y_axis.set_ticks(positions, labels, **style)


def _in_original_units(levels: Numbers, values: Any) -> Any:
    if levels.unit == "dates":
        return (values * 86400).astype("datetime64[s]")
    return values


def _format_value(value: Any) -> str:
    if pd.isna(value) is True:  # a list gives an array
        return MISSING
    if isinstance(value, np.datetime64 | pd.Timestamp):
        to_the_second = pd.Timestamp(value).replace(microsecond=0, nanosecond=0)
        return str(to_the_second).removesuffix(" 00:00:00")
    if not isinstance(value, float):
        text = str(value)
    elif 1e4 <= abs(value) < 1e15:
        text = f"{value:.0f}"
    else:
        text = f"{value:.5g}"
    if len(text) > _MAX_LETTERS:
        text = text[: _MAX_LETTERS - 1] + "…"
    return literal(text)


def plot_explanation(
    explanation: pd.Series, values: list[Any], max_terms: int, classes: Sequence[Any]
) -> Figure:
    """Draw one row of `explain` as bars. `values` are that row's features."""
    contributions = explanation.drop(INTERCEPT).to_numpy()
    names = [literal(name) for name in explanation.index]
    for j, value in enumerate(values):
        names[j] += f" = {_format_value(value)}"
    largest_first = np.argsort(-np.abs(contributions), kind="stable")
    n_visible = int(np.sum(np.abs(contributions) >= 0.005))  # the others would read 0.00
    shown, others = np.split(largest_first, [min(max_terms, n_visible)])

    labels = [names[i] for i in shown]
    widths = contributions[shown].tolist()
    if len(others):
        labels.append("1 other term" if len(others) == 1 else f"{len(others)} other terms")
        widths.append(contributions[others].sum())
    labels.append(INTERCEPT)
    widths.append(explanation[INTERCEPT])

    figure = blank(7.5, 1.3 + 0.28 * len(labels))
    axis = figure.subplots()
    colours = [_POSITIVE_COLOUR if width > 0 else _NEGATIVE_COLOUR for width in widths]
    bars = axis.barh(range(len(labels)), widths, color=colours)
    axis.bar_label(bars, fmt="%+.2f", padding=3, size="small")
    axis.axvline(0, color="0.4", linewidth=0.8)
    axis.set_yticks(range(len(labels)), labels)
    axis.use_sticky_edges = False
    axis.margins(x=0.15, y=0.02)
    axis.invert_yaxis()
    axis.spines[["top", "right"]].set_visible(False)
    axis.set_xlabel("log-odds")
    first, second = map(literal, classes)
    total = explanation.sum()
    figure.suptitle(
        f"The bars sum to {total:+.2f}: "
        f"class {second} has {expit(total):.1%} against class {first}",
        size="medium",
    )
    return figure
