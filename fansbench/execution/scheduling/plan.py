"""Cuts the cells that a run must compute into units of work, in repetition order."""

import contextlib
from collections import defaultdict
from collections.abc import Iterator
from itertools import product
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...evaluation.choice import evaluation_for
from ...study.design import Design
from ...study.settings import DataPoint, Setting

Keep = Literal["all", "test sets", "none"]  # which predictions workers send back
_MOST_PARTS = 1000  # futures of one unit; each then takes several of its parts


class Unit(NamedTuple):
    """One fold of one repetition: of a setting, or of several whose evaluation shares work."""

    settings: tuple[int, ...]  # positions in the design's list
    repetition: int
    fold: int = 0
    parts: int = 1  # above 1, each part is a future, and a further one combines them
    keep: Keep = "none"
    deaths: int = 0  # of workers, while they ran it
    crashes: int = 0  # those of the deaths that were surely not a lost job
    times: int = 1  # how often one worker computes it, to see whether it repeats itself

    def apart(self) -> list["Unit"]:
        return [self._replace(settings=(each,), deaths=1, crashes=0) for each in self.settings]


class Plan:
    """`wanted` says, by the design's settings, repetitions and folds, which cells to compute.

    It is gone through once, and `keep` and `narrow` affect the units that are still to come.
    """

    def __init__(self, design: Design, wanted: NDArray[np.bool_], times: int = 1) -> None:
        self.design, self._wanted, self._times = design, wanted, times
        self.keep: Keep = "none"
        self.methods = {design.settings[i].label for i in np.flatnonzero(wanted.any(axis=(1, 2)))}
        self._classes: dict[DataPoint, int] = {}
        self._parts: dict[Setting, int] = {}
        by_point: dict[DataPoint, dict[object, list[int]]] = defaultdict(lambda: defaultdict(list))
        for index, setting in enumerate(design.settings):
            evaluation = evaluation_for(setting.learner.estimator)
            shared = evaluation, design.input_of(setting)
            by_point[setting.data][shared if evaluation.shares_work else index].append(index)
        self._groups = [list(groups.values()) for groups in by_point.values()]
        self._begun = 0  # repetitions
        self.cells, self.units_left = int(wanted.sum()) * times, self._count_units(wanted)

    def _count_units(self, wanted: NDArray[np.bool_]) -> int:
        return sum(int(wanted[each].any(axis=0).sum()) for point in self._groups for each in point)

    def narrow(self, wanted: NDArray[np.bool_]) -> None:
        before = self._wanted[:, self._begun :]
        after = before & wanted[:, self._begun :]
        self.cells -= int(before.sum() - after.sum())
        self.units_left -= self._count_units(before) - self._count_units(after)
        before[...] = after

    def __iter__(self) -> Iterator[Unit]:
        for repetition in np.flatnonzero(self._wanted.any(axis=(0, 2))).tolist():
            self._begun, by_fold = repetition + 1, self._wanted[:, repetition].T.tolist()
            # A point's folds follow one another, since workers keep their latest draw.
            for groups in self._groups:
                for (fold, wanted), group in product(enumerate(by_fold), groups):
                    if indices := tuple(index for index in group if wanted[index]):
                        parts = self._count_parts(self.design.settings[indices[0]])
                        self.units_left -= 1
                        yield Unit(indices, repetition, fold, parts, self.keep, times=self._times)

    def _count_parts(self, setting: Setting) -> int:
        """In repetition 0. Workers cope with a repetition that has others."""
        if setting not in self._parts:
            self._parts[setting], point = 1, setting.data
            with contextlib.suppress(Exception):  # it fails its own cells, on a worker
                if point not in self._classes:
                    self._classes[point] = len(np.unique(point.draw(self.design.seed, 0).table.y))
                evaluation = evaluation_for(setting.template)
                self._parts[setting] = evaluation.count_parts(
                    setting.template, self._classes[point]
                )
        return 1 if self._times > 1 else min(self._parts[setting], _MOST_PARTS)
