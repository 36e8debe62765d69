"""The cells that a run must compute, as a series of units for each group of settings."""

import contextlib
from collections import defaultdict
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...methods.evaluation.choice import evaluation_for
from ...methods.evaluation.plain import PlainFit
from ...study.design.design import Design
from ...study.design.settings import DataPoint, Setting
from ...study.learners.tuning import BUDGET, NamedSearch


class Unit(NamedTuple):
    """One fold of one repetition: of a setting, or of several whose evaluation shares work."""

    settings: tuple[int, ...]  # positions in the design's list
    repetition: int
    fold: int = 0
    group: int = 0  # position in the plan's list
    keep: bool = False  # whether the worker sends its predictions back
    times: int = 1  # how often one worker computes it, to see whether it repeats itself
    deaths: int = 0  # of workers, while they ran it
    crashes: int = 0  # those of the deaths that were surely not a lost job
    used_up_workers: tuple[str, ...] = ()  # the names of those that died having done little else
    isolate_parts: bool = False  # whether each part needs its own future, to show which is at fault

    def separate(self) -> list["Unit"]:
        """Make a unit of each setting. Each counts one death, so that it is submitted alone."""
        return [
            self._replace(settings=(setting,), deaths=1, crashes=0, used_up_workers=())
            for setting in self.settings
        ]


class Group(NamedTuple):
    """Settings that are evaluated together. Their units take about equally long."""

    settings: list[int]
    point: int  # the number of its data point
    parts: int  # in each unit


class Plan:
    """The units that are still to be handed out.

    `wanted` says, by the design's settings, repetitions and folds, which cells to compute.
    `keep` and `narrow` affect the units that are not yet taken.
    """

    def __init__(self, design: Design, wanted: NDArray[np.bool_], times: int = 1) -> None:
        self.design = design
        self.keep = False
        self.cells = int(wanted.sum()) * times
        self._times = times
        self._folds = int(wanted.shape[2])
        # By setting and split. The splits are the folds of one repetition after another.
        self._wanted = wanted.reshape(len(wanted), -1).copy()
        needed = np.flatnonzero(self._wanted.any(axis=1)).tolist()
        self.methods = {design.settings[index].label for index in needed}
        self.groups = _make_groups(design, needed, divisible=times == 1)
        self._count_units()

    def _count_units(self) -> None:
        due = [self._wanted[group.settings].any(axis=0) for group in self.groups]
        self._due = np.array(due, bool).reshape(len(due), self._wanted.shape[1])  # by group, split
        self.units_left: NDArray[np.intp] = self._due.sum(axis=1)  # by group
        self._next_splits: list[int] = self._due.argmax(axis=1).tolist()

    def narrow(self, wanted: NDArray[np.bool_]) -> None:
        """Drop the cells that are no longer wanted."""
        wanted = wanted.reshape(self._wanted.shape)
        if dropped := np.count_nonzero(self._wanted & ~wanted):
            self._wanted &= wanted
            self.cells -= int(dropped)
            self._count_units()

    def next_split(self, group: int) -> tuple[int, int]:
        """Return the repetition and fold of the unit that `take` would give."""
        return divmod(self._next_splits[group], self._folds)

    def take(self, group: int) -> Unit:
        """Take a group's next unit out of the plan."""
        split = self._next_splits[group]
        repetition, fold = self.next_split(group)
        members = self.groups[group].settings
        settings = tuple(setting for setting in members if self._wanted[setting, split])
        for setting in settings:
            self._wanted[setting, split] = False
        self._due[group, split] = False
        self._next_splits[group] += int(self._due[group, split:].argmax())
        self.units_left[group] -= 1
        return Unit(settings, repetition, fold, group, self.keep, self._times)


def _make_groups(design: Design, needed: list[int], divisible: bool) -> list[Group]:
    @cache
    def count_classes(point: DataPoint) -> int:
        return len(np.unique(point.checked_draw(design.seed).table.y))

    def count_parts(setting: Setting) -> int:
        """Count the parts in repetition 0. Workers cope with a repetition that has others."""
        evaluation = evaluation_for(setting.learner.estimator)
        with contextlib.suppress(Exception):  # it fails its own cells, on a worker
            if divisible and not isinstance(evaluation, PlainFit):
                return max(1, evaluation.count_parts(setting.template, count_classes(setting.data)))
        return 1

    by_point: dict[DataPoint, dict[object, list[int]]] = defaultdict(lambda: defaultdict(list))
    for index in needed:
        setting = design.settings[index]
        by_point[setting.data][_shared_work(setting)].append(index)
    groups = []
    for point, by_key in enumerate(by_point.values()):
        for settings in by_key.values():
            # The largest budget has the trials of all, so it counts the parts.
            settings.sort(key=lambda index: -_budget(design.settings[index]))
            groups.append(Group(settings, point, count_parts(design.settings[settings[0]])))
    return groups


def _budget(setting: Setting) -> int:
    """Give the budget that the grid sets for a `-tuned` method, or else 0."""
    if isinstance(setting.learner, NamedSearch):
        return int(setting.parameters.get(BUDGET, 0))
    return 0


def _shared_work(setting: Setting) -> object:
    """Give a key that is equal for those settings of a data point that are evaluated together."""
    evaluation = evaluation_for(setting.learner.estimator)
    if evaluation.shares_work:
        return evaluation, setting.learner.input
    if not _budget(setting):
        return setting
    names = [name for name in setting.at if name.rpartition("__")[2] != BUDGET]
    return setting.label, *(setting.at[name] for name in names)
