"""Places a factor's levels along an axis, and chooses logarithmic scales."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator

from ...figures import literal
from ..stats.statistics import Doubles

_MAX_TICKS = 12
_CROWDED = 1 / 25  # of an axis, between two levels
_LOG_FROM = 100  # the ratio of the largest value to the smallest


class LevelAxis:
    """The horizontal axis. Numbers lie to scale, on a logarithmic one if that spreads them out."""

    def __init__(self, levels: Sequence[Any], labels: Sequence[str], is_numeric: bool) -> None:
        self._labels = labels
        self._is_log = False
        self._has_own_ticks = is_numeric and not 0 < len(labels) <= _MAX_TICKS
        self._places = np.arange(len(levels), dtype=float)  # logarithms, on such a scale
        if not is_numeric:
            return
        numbers = np.array(levels, float)
        is_log = numbers[0] > 0 and _smallest_gap(np.log(numbers)) > 1.3 * _smallest_gap(numbers)
        to_scale = np.log(numbers) if is_log else numbers
        if self._has_own_ticks or _smallest_gap(to_scale) > _CROWDED:
            self._is_log = is_log
            self._places = to_scale

    def positions(self, codes: Any, shift: float = 0) -> Doubles:
        """Place the levels with these numbers, moved by a share of the smallest gap."""
        places = self._places[codes] + shift * min(np.diff(self._places), default=1)
        return np.asarray(np.exp(places) if self._is_log else places)

    def draw(self, axis: Axes) -> None:
        if self._is_log:
            axis.set_xscale("log")
            if np.ptp(self._places) < np.log(100):  # matplotlib's own labels would then collide
                axis.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
                axis.xaxis.set_major_formatter("{x:,g}")
                axis.xaxis.set_minor_formatter("")
        if self._has_own_ticks:
            return
        axis.set_xticks([], minor=True)
        inches = axis.get_position().width * axis.figure.bbox.width / axis.figure.dpi
        room = 14 * inches * _smallest_gap(self._places) * (1 - 1 / len(self._places))  # characters
        labels = [literal(label).replace(" (", "\n(") for label in self._labels]
        longest = max(len(line) for label in labels for line in label.split("\n"))
        ticks = self.positions(slice(None))
        if len(labels) > 1 and longest > room:
            labels = [literal(label) for label in self._labels]
            axis.set_xticks(ticks, labels, rotation=40, ha="right", rotation_mode="anchor")
        else:
            axis.set_xticks(ticks, labels)


def _smallest_gap(places: Doubles) -> float:
    """Give the smallest gap between ascending places, as a share of their range."""
    return float(np.diff(places).min() / np.ptp(places)) if len(places) > 1 else 1.0


def scale_for(values: Doubles) -> str:
    """Choose a logarithmic scale where a linear one would press most values against zero."""
    values = values[np.isfinite(values)]
    if not values.size or values.min() <= 0:
        return "linear"
    is_wide = values.max() > _LOG_FROM * values.min()
    return "log" if is_wide and np.median(values) < values.max() / 5 else "linear"


def draw_target(axis: Axes, value: float | None) -> None:
    """Draw a line at the value that the estimates are judged against, if there is one."""
    if value is not None:
        axis.axhline(value, color="0.3", linewidth=0.8, zorder=1)
