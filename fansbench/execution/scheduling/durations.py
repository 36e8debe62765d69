"""How long the units of each group take: as measured, or as predicted from the other groups."""

import math
from collections.abc import Hashable, Iterable

import numpy as np
from numpy.typing import NDArray

from .plan import Plan

_PASSES = 3
_LEAST_SECONDS = 1e-6


class Durations:
    def __init__(self, plan: Plan) -> None:
        self.measured = np.full(len(plan.groups), np.nan)  # seconds, by group
        self.parts = np.array([each.parts for each in plan.groups])
        settings = [plan.design.settings[each.settings[0]] for each in plan.groups]
        self._factors = [
            _numbered(each.label for each in settings),
            _numbered(each.point for each in plan.groups),
            _numbered((s.label, *(s.at[k] for k in s.at if k not in s.data.at)) for s in settings),
        ]

    def is_timed(self, group: int) -> bool:
        return not math.isnan(self.measured[group])

    def note(self, group: int, seconds: float) -> None:
        before = self.measured[group] if self.is_timed(group) else seconds
        self.measured[group] = max(_LEAST_SECONDS, 0.7 * before + 0.3 * seconds)

    def expected(self, is_wary: bool) -> NDArray[np.float64]:
        """A part takes 1 s times a factor each for its method, its data and its parameters.

        What has no time yet is likely to be slow, so the wary give it the largest factor.
        """
        if (timed := ~np.isnan(self.measured)).all() or not timed.any():
            return np.where(timed, self.measured, self.parts)
        rest = np.log(self.measured / self.parts)[timed]
        predicted = np.full(len(timed), mean := rest.mean())
        rest -= mean
        effects = [np.zeros(levels.max() + 1) for levels in self._factors]
        for levels, effect in _PASSES * list(zip(self._factors, effects, strict=True)):
            counts = np.bincount(seen := levels[timed], minlength=len(effect))
            effect += (step := np.bincount(seen, rest, len(effect)) / np.maximum(counts, 1))
            rest -= step[seen]
            effect[counts == 0] = is_wary * effect[seen].max()
        predicted += sum(e[levels] for e, levels in zip(effects, self._factors, strict=True))
        return np.where(timed, self.measured, self.parts * np.exp(predicted))


def _numbered(keys: Iterable[Hashable]) -> NDArray[np.intp]:
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(each, len(numbers)) for each in keys], np.intp)
