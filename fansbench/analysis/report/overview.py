"""One figure for one data set: each method's score and its curves, side by side."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.ticker import MaxNLocator

from ...errors import InputError
from ...figures import look
from ..kept import PredictionsOf
from ..plots.curves import KINDS, Answers, Curve, as_test_sets, positive_of, subject
from ..stats.statistics import has_folds
from ..tables.table import scale_of
from .blocks import Picture
from .canvas import Canvas, text_width

TEST_SETS = 10  # behind a curve, in whole repetitions
_PANEL, _GAP, _BELOW, _ROW, _KEY, _FONT = 125, 42, 32, 11.5, 22, 8.5  # points

Scale = Callable[[Any], Any]  # from values to points


def overview(name: str, part: xr.Dataset, means: pd.DataFrame, metric: str) -> Picture:
    """`part` is the Dataset at one point of the data and the grid, and `means` its summary."""
    curves, about = _curves(part)
    left = max(text_width(str(label), _FONT) for label in means.index) + _KEY + 8
    height = max(_PANEL, _ROW * len(means))
    canvas = Canvas(left + _PANEL + len(curves) * (_PANEL + _GAP) + 14, _BELOW + height + 6)
    _draw_means(canvas, left, height, means, metric)
    for j, (kind, lines) in enumerate(curves.items(), 1):
        _draw_curves(canvas, left + j * (_PANEL + _GAP), height, kind, lines)
    caption = f"Mean {metric} ± sd" + f", and the curves for {about}" * bool(curves)
    return Picture(name, caption, canvas.svg(), canvas.pdf())


def _curves(part: xr.Dataset) -> tuple[dict[str, list[Curve]], str]:
    """By kind, one for each method; and the class that they are about."""
    repetitions = math.ceil(TEST_SETS / (part.sizes["fold"] if has_folds(part) else 1))
    try:
        tested = PredictionsOf(part.isel(repetition=slice(repetitions)), None).by_method({})
    except InputError:
        return {}, ""  # they were not kept
    sets, positive = list(map(as_test_sets, tested)), positive_of(part, {})
    answers = [Answers(each, positive) for each in sets]
    curves = {kind: list(map(curve, answers)) for kind, (curve, *_) in KINDS.items()}
    about = next((subject(each[0], positive) for each in sets if each), "")
    first = f", from the first {repetitions} repetition(s)" * (
        repetitions < part.sizes["repetition"]
    )
    return {kind: lines for kind, lines in curves.items() if any(lines)}, about + first


def _scale(start: float, length: float, low: float, high: float) -> Scale:
    return lambda values: start + length * (0.02 + 0.96 * (values - low) / (high - low))


def _frame(canvas: Canvas, left: float, height: float, x: Scale, ticks: Any, name: str) -> None:
    canvas.line([left, left, left + _PANEL], [_BELOW + height, _BELOW, _BELOW])
    for tick in ticks:
        canvas.line(x(tick), [_BELOW, _BELOW - 2.5])
        canvas.text(x(tick), _BELOW - 12, f"{tick:zg}", _FONT - 1)
    canvas.text(left + _PANEL / 2, _BELOW - 25, name, _FONT)


def _draw_means(
    canvas: Canvas, left: float, height: float, means: pd.DataFrame, metric: str
) -> None:
    """It is the legend too."""
    factor, name = scale_of(metric)
    spans = factor * (means[["mean"]].to_numpy() + np.outer(means["sd"].fillna(0), [-1, 0, 1]))
    known = spans[np.isfinite(spans)] if np.isfinite(spans).any() else np.arange(2)
    margin = 0.01 * (abs(known.max()) or 1) * (np.ptp(known) <= 1e-9 * abs(known.max()))
    low, high = known.min() - margin, known.max() + margin
    x, ticks = _scale(left, _PANEL, low, high), np.asarray(MaxNLocator(4).tick_values(low, high))
    _frame(canvas, left, height, x, ticks[(low <= ticks) & (ticks <= high)], name)
    for k, (label, span) in enumerate(zip(means.index, spans, strict=True)):
        y, style = _BELOW + height * (1 - (k + 0.5) / len(means)), look(k)
        canvas.text(left - _KEY - 4, y - 3, str(label), _FONT, align=1)
        canvas.line([left - _KEY, left - 5], y, style["color"], 1.4, style["ls"])
        if np.isfinite(span).all():
            canvas.line(x(span[::2]), y, style["color"], 1)
            canvas.line([x(span[1])] * 2, y, style["color"], 5)


def _draw_curves(canvas: Canvas, left: float, height: float, kind: str, lines: list[Curve]) -> None:
    x, y, ticks = _scale(left, _PANEL, 0, 1), _scale(_BELOW, height, 0, 1), (0, 0.5, 1)
    _frame(canvas, left, height, x, ticks, KINDS[kind][1])
    for tick in ticks:
        canvas.line([left - 2.5, left], y(tick))
        canvas.text(left - 4, y(tick) - 2.5, f"{tick:g}", _FONT - 1, align=1)
    canvas.text(left - 21, _BELOW + height / 2, KINDS[kind][2], _FONT, upright=True)
    if kind != "precision-recall":
        canvas.line([x(0), x(1)], [y(0), y(1)], "0.75")
    for k, curve in enumerate(lines):
        if curve:
            across, up = (np.repeat(each, 1 + (len(each) == 1)) for each in curve)
            canvas.line(
                x(across), y(up), look(k)["color"], 1 if len(curve[0]) > 1 else 4, look(k)["ls"]
            )
