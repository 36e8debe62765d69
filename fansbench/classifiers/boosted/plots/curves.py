"""Draws a term in one feature: as a curve, or as bars."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter

from ...common.explanation import FEW_VALUES
from ...kernels.arrays import Doubles, Indices
from ..coding import Numbers
from .labels import NEGATIVE_COLOUR, POSITIVE_COLOUR, PlottedFeature, in_original_units, set_ticks

_BAND = 1.96  # standard errors to either side, for 95%
_MAX_BARS = 15
_MAX_PAIRS = 8
_STEPS_PER_REACH = 30  # a line evens out one more step to either side for so many that it has
_LONG_TAIL = 12  # times the median level, from which an axis is logarithmic


def draw_feature(axis: Axes, feature: PlottedFeature, curve: Doubles) -> None:
    """Draw the `curve`, which goes by code, of a column or a ratio."""
    is_level = feature.is_level(feature.seen)
    if isinstance(feature.levels, Numbers) and is_level.sum() > FEW_VALUES:
        first, last = feature.seen[is_level][[0, -1]]
        codes = np.arange(first, last + 1)
        _draw_curve(axis, feature, feature.levels, curve, codes)
        _choose_scale(axis, feature.levels, codes)
        _draw_histogram(axis, feature, feature.levels, codes)
        _draw_bars_beside(axis, feature, curve, feature.seen[~is_level])
    else:
        codes = _largest(axis, feature, curve, _MAX_BARS)
        _draw_bars(axis, feature, curve, codes)
        _draw_row_shares(axis, np.arange(len(codes)) - 0.4, feature.shares[codes], 0.8)
    axis.axhline(0, color="0.4", linewidth=0.8)
    axis.set(xlabel=feature.title, ylabel="log-odds")


def draw_combination(axis: Axes, feature: PlottedFeature, curve: Doubles) -> None:
    """Draw the largest pairs of categories. The bars lie flat, since their labels are long."""
    codes = _largest(axis, feature, curve, _MAX_PAIRS)
    positions = np.arange(len(codes))
    axis.barh(
        positions, curve[codes], 0.6, xerr=_BAND * feature.errors[codes], **_style(curve[codes])
    )
    set_ticks(axis.yaxis, positions, [feature.label(code) for code in codes])
    axis.axvline(0, color="0.4", linewidth=0.8)
    axis.set_xlabel("log-odds")
    axis.set_ylabel(feature.title, size="small")
    axis.tick_params("y", labelsize="x-small")


def _draw_curve(
    axis: Axes, feature: PlottedFeature, levels: Numbers, curve: Doubles, codes: Indices
) -> None:
    """Draw the model's own steps faintly, with their band, and a smooth line along them."""
    values = levels.values[codes]
    edges = np.r_[values[0], levels.edges[codes[:-1]], values[-1]]
    heights = curve[np.append(codes, codes[-1])]
    axis.step(in_original_units(levels, edges), heights, "C0", where="post", lw=0.6, alpha=0.6)

    changes = np.diff([curve[codes], feature.errors[codes]]).any(axis=0)
    starts = np.flatnonzero(np.append(True, changes))
    stops = np.append(starts[1:], len(codes))
    middles = np.r_[0, (starts + stops - 1) // 2, len(codes) - 1]
    x = in_original_units(levels, values[middles])
    steps = curve[codes[middles]]
    errors = feature.errors[codes[middles]]
    axis.plot(x, _even_out(steps, errors), "C0", linewidth=1.7)
    band = _BAND * errors
    axis.fill_between(x, steps - band, steps + band, color="C0", alpha=0.2, linewidth=0)


def _even_out(steps: Doubles, errors: Doubles) -> Doubles:
    """Smooth many fine steps, but move none by more than its error, so that a jump stays sharp."""
    reach = len(steps) // _STEPS_PER_REACH
    weights = np.bartlett(2 * reach + 3)[1:-1]
    padded = np.pad(steps, reach, "reflect", reflect_type="odd")
    smooth = np.convolve(padded, weights / weights.sum(), "valid")
    return np.asarray(np.clip(smooth, steps - errors, steps + errors))


def _choose_scale(axis: Axes, levels: Numbers, codes: Indices) -> None:
    values = levels.values[codes]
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


def _draw_histogram(axis: Axes, feature: PlottedFeature, levels: Numbers, codes: Indices) -> None:
    scale = axis.xaxis.get_transform()
    places = scale.transform(levels.values[codes])
    shares, cuts = np.histogram(places, 30, weights=feature.shares[codes])
    cuts = in_original_units(levels, scale.inverted().transform(cuts))
    _draw_row_shares(axis, cuts[:-1], shares, np.diff(cuts))


def _draw_bars_beside(axis: Axes, feature: PlottedFeature, curve: Doubles, codes: Indices) -> None:
    """Draw far values and missing values to the right of a curve."""
    if not len(codes):
        return
    inset = axis.inset_axes((1.03, 0, 0.11 * len(codes), 1), sharey=axis)
    _draw_bars(inset, feature, curve, codes)
    inset.axhline(0, color="0.4", linewidth=0.8)
    inset.tick_params(left=False, labelleft=False)
    inset.tick_params("x", rotation=90)
    inset.spines[["top", "right", "left"]].set_visible(False)


def _largest(axis: Axes, feature: PlottedFeature, curve: Doubles, most: int) -> Indices:
    """Choose the codes that add most to the term's size, and then missing and rare values."""
    codes = feature.seen[feature.seen >= 0]
    if len(codes) > most:
        axis.set_title(f"the top {most} of {len(codes)}", size="small")
    sizes = feature.shares[codes] * np.abs(curve[codes])
    codes = np.sort(codes[np.argsort(-sizes, kind="stable")[:most]])
    if not isinstance(feature.levels, Numbers):
        codes = codes[np.argsort(curve[codes], kind="stable")]
    return np.append(codes, feature.seen[feature.seen < 0])


def _draw_bars(axis: Axes, feature: PlottedFeature, curve: Doubles, codes: Indices) -> None:
    positions = np.arange(len(codes))
    axis.bar(
        positions, curve[codes], 0.6, yerr=_BAND * feature.errors[codes], **_style(curve[codes])
    )
    set_ticks(axis.xaxis, positions, [feature.label(code) for code in codes])


def _style(heights: Doubles) -> dict[str, Any]:
    colours = np.where(heights > 0, POSITIVE_COLOUR, NEGATIVE_COLOUR)
    return {"color": colours, "error_kw": {"ecolor": "0.2", "elinewidth": 0.8}}


def _draw_row_shares(axis: Axes, starts: Any, shares: Any, widths: Any) -> None:
    """Show where the training rows are, as grey bars along the foot of the panel."""
    heights = 0.15 * shares / shares.max()
    along_foot = axis.get_xaxis_transform()
    axis.bar(starts, heights, widths, align="edge", color="0.8", transform=along_foot, zorder=0.7)
