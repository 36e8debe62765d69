"""How long the units of each group take: as measured, or as predicted from the other groups."""

import math
from collections.abc import Hashable, Iterable

import numpy as np
from numpy.typing import NDArray

from ...study.design.settings import Setting
from .plan import Plan

_FITTING_PASSES = 3
_LEAST_SECONDS = 1e-6


class Durations:
    """The seconds that one unit takes, for each group of a plan."""

    def __init__(self, plan: Plan) -> None:
        self.measured = np.full(len(plan.groups), np.nan)
        self.parts = np.array([group.parts for group in plan.groups])
        settings = [plan.design.settings[group.settings[0]] for group in plan.groups]
        # The level of each group in three factors: the method, the data and the parameters.
        self._factors = [
            _number_levels(setting.label for setting in settings),
            _number_levels(group.point for group in plan.groups),
            _number_levels(map(_method_with_parameters, settings)),
        ]

    def is_timed(self, group: int) -> bool:
        return not math.isnan(self.measured[group])

    def note(self, group: int, seconds: float) -> None:
        """Add a measurement to the group's moving average."""
        before = self.measured[group] if self.is_timed(group) else seconds
        self.measured[group] = max(_LEAST_SECONDS, 0.7 * before + 0.3 * seconds)

    def expected(self, assume_slow: bool) -> NDArray[np.float64]:
        """Return each group's measured time, or else a prediction.

        With `assume_slow`, a method or data set that has not been timed is taken to be as slow as
        the slowest so far. Without it, as the average.
        """
        timed = ~np.isnan(self.measured)
        if timed.all() or not timed.any():
            return np.where(timed, self.measured, self.parts)  # a second for each part
        part_seconds = np.exp(self._predict_log_seconds(timed, assume_slow))
        return np.where(timed, self.measured, self.parts * part_seconds)

    def _predict_log_seconds(
        self, timed: NDArray[np.bool_], assume_slow: bool
    ) -> NDArray[np.float64]:
        """Fit the log of a part's time, by backfitting, as a mean plus an effect of each factor."""
        residuals = np.log(self.measured / self.parts)[timed]
        mean = residuals.mean()
        residuals -= mean
        effects = [np.zeros(levels.max() + 1) for levels in self._factors]
        for _ in range(_FITTING_PASSES):
            for levels, effect in zip(self._factors, effects, strict=True):
                timed_levels = levels[timed]
                counts = np.bincount(timed_levels, minlength=len(effect))
                step = np.bincount(timed_levels, residuals, len(effect)) / np.maximum(counts, 1)
                effect += step
                residuals -= step[timed_levels]
                if assume_slow:
                    effect[counts == 0] = effect[timed_levels].max()
        total = np.zeros(len(timed))
        for levels, effect in zip(self._factors, effects, strict=True):
            total += effect[levels]
        total += mean
        return total


def _method_with_parameters(setting: Setting) -> Hashable:
    values = [value for name, value in setting.at.items() if name not in setting.data.at]
    return (setting.label, *values)


def _number_levels(keys: Iterable[Hashable]) -> NDArray[np.intp]:
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(key, len(numbers)) for key in keys], np.intp)
