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
from ..explanation import FEW_VALUES, INTERCEPT
from ..kernels.exact import Doubles
from ..kernels.rounds import Indices
from .coding import GAP, Categories, Coding, Numbers
from .model import PairModel

_FOR, _AGAINST, _DATA = "#b2182b", "#2166ac", "0.8"
_MOST_BARS, _MOST_LETTERS = 15, 24
_MANY_DAYS = 60  # over which the time of day is clutter
_LONG_TAIL = 12  # times the median level, from which an axis is logarithmic


class _Feature(NamedTuple):
    """One feature of a model, by code."""

    name: str
    levels: Numbers | Categories
    curve: Doubles
    spread: Doubles
    shares: Doubles
    bins: Indices

    @property
    def seen(self) -> Indices:
        """The codes of the training rows, but for the gap's."""
        return np.flatnonzero(self.shares[:GAP])

    def label(self, code: int) -> str:
        if code == GAP:
            return MISSING
        if isinstance(self.levels, Numbers):
            values = np.append(self.levels.values, self.levels.apart)
            if self.levels.unit == "dates" and np.ptp(values) > _MANY_DAYS:
                values = np.floor(values)
            return _spelt(_in_own_units(self.levels, values[[code]])[0])
        return _spelt(self.levels.values[code])

    @property
    def title(self) -> str:
        return literal(self.name) + " (days)" * (getattr(self.levels, "unit", "") == "durations")


def plot_terms(
    model: PairModel, coding: Coding, names: list[str], places: list[int], classes: Sequence[Any]
) -> Figure:
    """`names` and `places` go by the model's `sizes`."""
    count = len(model.features)

    def feature(j: int) -> _Feature:
        arrays: Any = (each[j] for each in (model.curves, model.spreads, model.shares, model.bins))
        return _Feature(names[j], coding.features[model.features[j]], *arrays)

    figure, axes = panels(len(places))
    curves = []
    for axis, place in zip(axes, places, strict=True):
        if place >= count:
            down, across = map(feature, model.pairs[place - count])
            _heat_map(axis, down, across, model.surfaces[place - count])
            continue
        own = feature(place)
        if (
            isinstance(own.levels, Categories)
            or np.sum(own.seen < len(own.levels.values)) <= FEW_VALUES
        ):
            _bars(axis, own)
        else:
            _curve(axis, own, own.levels)
        axis.axhline(0, color="0.4", linewidth=0.8)
        axis.set(xlabel=own.title, ylabel="log-odds")
        curves.append(axis)
    ends = np.array([axis.get_ylim() for axis in curves])
    for axis in curves:  # one scale, so that a small effect looks small, with the rows below it
        axis.set_ylim(ends.min() - 0.15 * np.ptp(ends), ends.max())
    low, high = map(literal, classes)
    figure.suptitle(
        f"Positive favours class {high} over class {low}.\n"
        "Bands and whiskers: the members' sd. Grey: where the rows are.",
        size="medium",
    )
    return figure


def _curve(axis: Axes, feature: _Feature, levels: Numbers) -> None:
    codes = feature.seen[feature.seen < len(levels.values)]
    apart = [*feature.seen[len(codes) :].tolist(), *([GAP] if feature.shares[GAP] else [])]
    codes = np.arange(codes[0], codes[-1] + 1)
    values = levels.values[codes]
    edges = _in_own_units(levels, np.r_[values[0], levels.edges[codes[:-1]], values[-1]])
    curve, spread = (np.append(each[codes], each[codes[-1]]) for each in feature[2:4])
    axis.fill_between(edges, curve - spread, curve + spread, step="post", alpha=0.25, linewidth=0)
    axis.step(edges, curve, where="post", linewidth=1.6)
    if levels.unit == "dates":
        axis.xaxis.set_major_locator(dates := AutoDateLocator(minticks=2, maxticks=5))
        axis.xaxis.set_major_formatter(ConciseDateFormatter(dates))
        axis.tick_params("x", rotation=45)
    elif np.abs(values).max() > _LONG_TAIL * (typical := np.median(np.abs(values))):
        axis.set_xscale("symlog", linthresh=10 ** np.floor(np.log10(typical)))
        axis.locator_params("x", numticks=6)
        axis.tick_params("x", labelrotation=90 * (values[0] < 0))  # the ticks crowd around 0
    scale = axis.xaxis.get_transform()
    shares, cuts = np.histogram(scale.transform(values), 30, weights=feature.shares[codes])
    cuts = _in_own_units(levels, scale.inverted().transform(cuts))
    _show_data(axis, cuts[:-1], shares, np.diff(cuts))
    if apart:
        side = axis.inset_axes((1.03, 0, 0.11 * len(apart), 1), sharey=axis)
        _bars(side, feature, apart)
        side.axhline(0, color="0.4", linewidth=0.8)
        side.tick_params(left=False, labelleft=False)
        side.tick_params("x", rotation=90)
        side.spines[["top", "right", "left"]].set_visible(False)


def _bars(axis: Axes, feature: _Feature, codes: list[int] | None = None) -> None:
    is_whole = codes is None
    if codes is None:
        sizes = (feature.shares * np.abs(feature.curve))[feature.seen]
        codes = sorted(feature.seen[np.argsort(-sizes, kind="stable")[:_MOST_BARS]].tolist())
        if len(feature.seen) > _MOST_BARS:
            axis.set_title(f"the largest {_MOST_BARS} of {len(feature.seen)}", size="small")
        if isinstance(feature.levels, Categories):
            codes.sort(key=feature.curve.__getitem__)
        codes += [GAP] if feature.shares[GAP] else []
    places, heights = np.arange(len(codes)), feature.curve[codes]
    colours = np.where(heights > 0, _FOR, _AGAINST)
    axis.bar(places, heights, 0.6, yerr=feature.spread[codes], color=colours, ecolor="0.2")
    if is_whole:
        _show_data(axis, places - 0.4, feature.shares[codes], 0.8)
    _label(axis.xaxis, places, [feature.label(code) for code in codes])


def _show_data(axis: Axes, starts: Any, shares: Doubles, widths: Any) -> None:
    heights, along_foot = 0.15 * shares / shares.max(), axis.get_xaxis_transform()
    axis.bar(starts, heights, widths, align="edge", color=_DATA, transform=along_foot, zorder=0.7)


def _heat_map(axis: Axes, down: _Feature, across: _Feature, surface: Doubles) -> None:
    """A cell for each pair of bins, so the axes are about even in rank."""
    rows, columns = _bin_labels(down), _bin_labels(across)
    values = surface[np.ix_(list(rows), list(columns))]
    most = np.abs(values).max() or 1
    image = axis.imshow(values, "RdBu_r", vmin=-most, vmax=most, origin="lower", aspect="auto")
    axis.figure.colorbar(image, cax=axis.inset_axes((1.03, 0, 0.04, 1)), label="log-odds")
    for side, feature, labels in ((axis.yaxis, down, rows), (axis.xaxis, across, columns)):
        ticks = len(labels) if isinstance(feature.levels, Categories) else 6
        places = np.unique(np.linspace(0, len(labels) - 1, ticks).round().astype(int))
        _label(side, places, [list(labels.values())[i] for i in places])
        side.set_label_text(feature.title)
    axis.grid(False)


def _bin_labels(feature: _Feature) -> dict[int, str]:
    labels = {}
    for each in np.unique(feature.bins[feature.seen]).tolist():
        codes = feature.seen[feature.bins[feature.seen] == each]
        is_pool = isinstance(feature.levels, Categories) and len(codes) > 1
        labels[each] = "(others)" if is_pool else feature.label(codes[len(codes) // 2])
    if feature.shares[GAP]:
        gap = int(feature.bins[GAP])
        labels[gap] = "(others)" if gap in labels else MISSING
    return labels


def _label(side: Any, places: Indices, labels: list[str]) -> None:
    is_crowded = side.axis_name == "x" and len(labels) * max(map(len, labels)) > 22
    slant = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"} if is_crowded else {}
    side.set_ticks(places, labels, size="x-small" if len(labels) > 10 else "small", **slant)


def _in_own_units(levels: Numbers, values: Any) -> Any:
    return (values * 86400).astype("datetime64[s]") if levels.unit == "dates" else values


def _spelt(value: Any) -> str:
    if pd.isna(value) is True:
        return MISSING
    if isinstance(value, np.datetime64 | pd.Timestamp):
        return str(pd.Timestamp(value).replace(microsecond=0, nanosecond=0)).removesuffix(
            " 00:00:00"
        )
    is_round = isinstance(value, float) and 1e4 <= abs(value) < 1e15
    text = f"{value:{'.0f' if is_round else '.5g'}}" if isinstance(value, float) else str(value)
    return literal(text if len(text) <= _MOST_LETTERS else text[: _MOST_LETTERS - 1] + "…")


def plot_explanation(
    parts: pd.Series, values: list[Any], count: int, classes: Sequence[Any]
) -> Figure:
    """`parts` begins with a curve for each of the `values`."""
    terms = parts.drop(INTERCEPT).to_numpy()
    labels = [literal(name) for name in parts.index]
    labels[: len(values)] = (
        f"{name} = {_spelt(v)}" for name, v in zip(labels, values, strict=False)
    )
    order = np.argsort(-np.abs(terms), kind="stable")
    count = min(count, int(np.sum(np.abs(terms) >= 0.005)))  # the others would read 0.00
    bars = [(labels[i], terms[i]) for i in order[:count]]
    if len(rest := order[count:]):
        bars.append((f"{len(rest)} other term{'s' * (len(rest) > 1)}", terms[rest].sum()))
    names, widths = zip(*bars, (INTERCEPT, parts[INTERCEPT]), strict=True)
    figure = blank(7.5, 1.3 + 0.28 * len(names))
    axis = figure.subplots()
    drawn = axis.barh(
        range(len(names)), widths, color=[_FOR if w > 0 else _AGAINST for w in widths]
    )
    axis.bar_label(drawn, fmt="%+.2f", padding=3, size="small")
    axis.axvline(0, color="0.4", linewidth=0.8)
    axis.set_yticks(range(len(names)), names)
    axis.use_sticky_edges = False
    axis.margins(x=0.15, y=0.02)
    axis.invert_yaxis()
    axis.spines[["top", "right"]].set_visible(False)
    (low, high), total = map(literal, classes), parts.sum()
    axis.set_xlabel("log-odds")
    figure.suptitle(
        f"The bars sum to {total:+.2f}: class {high} has {expit(total):.1%} against class {low}",
        size="medium",
    )
    return figure
