"""Puts a feature's codes and cells into words, in the units of the user's table."""

from typing import Any

import numpy as np
import pandas as pd

from ....column_types import MISSING
from ....figures import literal
from ...kernels.arrays import Indices
from ..coding import MISSING_CODE, UNSEEN_CODE, Categories, Numbers
from ..derived import Combination
from ..terms import codes_of, levels_of
from ..views import View

POSITIVE_COLOUR = "#b2182b"
NEGATIVE_COLOUR = "#2166ac"
_OTHERS = "(others)"
_RARE = "(rare)"
_MAX_LETTERS = 24
_MANY_DAYS = 60  # over which the time of day is clutter


class PlottedFeature:
    """One feature of a view. The codes of missing and unseen values are negative."""

    def __init__(self, view: View, feature: int) -> None:
        self.levels = levels_of(view.coding, feature)
        self.shares = view.shares(feature)
        self.errors = view.errors(feature)
        codes = codes_of(self.levels)
        self.seen = codes[self.shares[codes] > 0]
        self.title = literal(view.names.of_feature(feature))
        if isinstance(self.levels, Numbers) and self.levels.unit == "durations":
            self.title += " (days)"
        self._view = view

    def is_level(self, codes: Indices) -> Any:
        """Tell which codes are numbers on the feature's scale."""
        n_levels = len(self.levels.values) if isinstance(self.levels, Numbers) else 0
        return (codes >= 0) & (codes < n_levels)

    def label(self, code: int) -> str:
        if code < 0:
            return {MISSING_CODE: MISSING, UNSEEN_CODE: _RARE}[code]
        if isinstance(self.levels, Categories):
            return format_value(self.levels.values[code])
        if isinstance(self.levels, Combination):
            sides = zip(self.levels.columns, self.levels.code_pairs[code], strict=True)
            return "\n& ".join(PlottedFeature(self._view, j).label(own) for j, own in sides)
        if code >= len(self.levels.values):
            return format_value(self.levels.apart[code - len(self.levels.values)], digits=15)
        return _format_number(self.levels, self.levels.values[code])

    def middle_label(self, codes: Indices) -> str:
        """Name a cell, which holds these codes, by its middle value."""
        if len(codes) > 1 and not isinstance(self.levels, Numbers):
            return _OTHERS
        return self.label(codes[len(codes) // 2])

    def range_label(self, codes: Indices) -> str:
        """Name a cell, which holds these codes, by its limits."""
        if len(codes) == 1 or not isinstance(self.levels, Numbers):
            return self.middle_label(codes)
        edges = np.r_[-np.inf, self.levels.edges, np.inf]
        lower = edges[codes[0]]
        upper = edges[codes[-1] + 1]
        if np.isinf(lower) and np.isinf(upper):
            return "any value"
        if np.isinf(lower):
            return f"≤ {_format_number(self.levels, upper)}"
        if np.isinf(upper):
            return f"> {_format_number(self.levels, lower)}"
        return f"{_format_number(self.levels, lower)} to {_format_number(self.levels, upper)}"


def _format_number(levels: Numbers, value: float) -> str:
    """Write a number with three digits, or as many more as the feature's spread needs."""
    lower, upper = np.quantile(levels.values, [0.25, 0.75], method="nearest")
    if levels.unit == "dates":
        if np.ptp(levels.values) > _MANY_DAYS:
            value = np.floor(value)
        return format_value(in_original_units(levels, np.float64(value)))
    magnitude = abs(value) / 2 or 1
    spread = upper / 2 - lower / 2 or magnitude
    further_digits = np.clip(np.log10(magnitude) - np.log10(spread), 0, 12)
    return format_value(float(value), digits=3 + round(further_digits))


def in_original_units(levels: Numbers, values: Any) -> Any:
    if levels.unit == "dates":
        return (values * 86400).astype("datetime64[s]")
    return values


def format_value(value: Any, digits: int = 5) -> str:
    if pd.isna(value) is True:  # a list gives an array
        return MISSING
    if isinstance(value, np.datetime64 | pd.Timestamp):
        to_the_second = pd.Timestamp(value).replace(microsecond=0, nanosecond=0)
        return str(to_the_second).removesuffix(" 00:00:00")
    if not isinstance(value, float):
        text = str(value)
    elif 10 ** (digits - 1) <= abs(value) < 1e15:
        text = f"{value:.0f}"
    else:
        text = f"{value:.{digits}g}"
    if len(text) > _MAX_LETTERS:
        text = text[: _MAX_LETTERS - 1] + "…"
    return literal(text)


def set_ticks(x_or_y_axis: Any, positions: Indices, labels: list[str], room: int = 45) -> None:
    """Label an axis. Along the foot, labels turn if they take more letters than there is room."""
    style: dict[str, Any] = {"size": "x-small" if len(labels) > 10 else "small"}
    is_crowded = len(labels) * max(map(len, labels)) > room
    if is_crowded and x_or_y_axis.axis_name == "x":
        style.update(rotation=45, ha="right", rotation_mode="anchor")
        if len(labels) > room / 3:
            style.update(rotation=90, va="center")
    x_or_y_axis.set_ticks(positions, labels, **style)
