"""The cells that a run must compute, as a series of units for each group of settings."""

import contextlib
from collections import defaultdict
from functools import cache
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...methods.evaluation.choice import evaluation_for
from ...methods.evaluation.plain import PlainFit
from ...study.design import Design
from ...study.settings import DataPoint, Setting

Keep = Literal["all", "test sets", "none"]  # which predictions workers send back


class Unit(NamedTuple):
    """One fold of one repetition: of a setting, or of several whose evaluation shares work."""

    settings: tuple[int, ...]  # positions in the design's list
    repetition: int
    fold: int = 0
    group: int = 0  # position in the plan's list
    keep: Keep = "none"
    times: int = 1  # how often one worker computes it, to see whether it repeats itself
    deaths: int = 0  # of workers, while they ran it
    crashes: int = 0  # those of the deaths that were surely not a lost job
    occupied: tuple[str, ...] = ()  # the dead workers that had done next to nothing else
    finest: bool = False  # each part must have its own future, to show which one is at fault

    def apart(self) -> list["Unit"]:
        fresh = self._replace(deaths=1, crashes=0, occupied=())
        return [fresh._replace(settings=(each,)) for each in self.settings]


class Group(NamedTuple):
    """Settings that are evaluated together. Their units take about equally long."""

    settings: list[int]
    point: int
    parts: int


class Plan:
    """`wanted` says, by the design's settings, repetitions and folds, which cells to compute.

    `keep` and `narrow` affect the units that are not yet taken.
    """

    def __init__(self, design: Design, wanted: NDArray[np.bool_], times: int = 1) -> None:
        self.design, self._times, self._folds = design, times, int(wanted.shape[2])
        self.keep: Keep = "none"
        self._wanted = wanted.reshape(len(wanted), -1).copy()
        needed = np.flatnonzero(self._wanted.any(axis=1)).tolist()
        self.methods = {design.settings[index].label for index in needed}
        self.groups = _groups(design, needed, divisible=times == 1)
        self.cells = int(wanted.sum()) * times
        self._count_units()

    def _count_units(self) -> None:
        due = [self._wanted[each.settings].any(axis=0) for each in self.groups]
        self._due = np.array(due, bool).reshape(len(due), self._wanted.shape[1])
        self.units_left: NDArray[np.intp] = self._due.sum(axis=1)  # by group
        self._next: list[int] = self._due.argmax(axis=1).tolist()

    def narrow(self, wanted: NDArray[np.bool_]) -> None:
        if dropped := np.count_nonzero(self._wanted > wanted.reshape(self._wanted.shape)):
            self._wanted &= wanted.reshape(self._wanted.shape)
            self.cells -= int(dropped)
            self._count_units()

    def next_split(self, group: int) -> tuple[int, int]:
        """The repetition and fold of the unit that `take` would give."""
        return divmod(self._next[group], self._folds)

    def take(self, group: int) -> Unit:
        split, (repetition, fold) = self._next[group], self.next_split(group)
        settings = tuple(each for each in self.groups[group].settings if self._wanted[each, split])
        for each in settings:
            self._wanted[each, split] = False
        self._due[group, split] = False
        self._next[group] += int(self._due[group, split:].argmax())
        self.units_left[group] -= 1
        return Unit(settings, repetition, fold, group, self.keep, self._times)


def _groups(design: Design, needed: list[int], divisible: bool) -> list[Group]:
    @cache
    def count_classes(point: DataPoint) -> int:
        return len(np.unique(point.checked_draw(design.seed).table.y))

    def count_parts(setting: Setting) -> int:
        """In repetition 0. Workers cope with a repetition that has others."""
        evaluation = evaluation_for(setting.learner.estimator)
        with contextlib.suppress(Exception):  # it fails its own cells, on a worker
            if divisible and not isinstance(evaluation, PlainFit):
                return max(1, evaluation.count_parts(setting.template, count_classes(setting.data)))
        return 1

    by_point: dict[DataPoint, dict[object, list[int]]] = defaultdict(lambda: defaultdict(list))
    for index in needed:
        setting = design.settings[index]
        evaluation = evaluation_for(setting.learner.estimator)
        shared = evaluation, setting.learner.input
        by_point[setting.data][shared if evaluation.shares_work else index].append(index)
    return [
        Group(settings, point, count_parts(design.settings[settings[0]]))
        for point, groups in enumerate(by_point.values())
        for settings in groups.values()
    ]
