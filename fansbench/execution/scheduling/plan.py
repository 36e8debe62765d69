"""Cuts the cells that a run must compute into units of work, in repetition order."""

import contextlib
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...evaluation.choice import evaluation_for
from ...study.cells import DataPoint, Setting
from ...study.design import Design


class Unit(NamedTuple):
    """One repetition of a setting, or of several whose evaluation shares work between them."""

    settings: tuple[int, ...]  # positions in the design's list
    repetition: int
    parts: int = 1  # above 1, each part is a future, and a further one combines them
    deaths: int = 0  # of workers, while they ran it
    crashes: int = 0  # those of the deaths that were surely not a lost job
    times: int = 1  # how often one worker computes it, to see whether it repeats itself

    def apart(self) -> list["Unit"]:
        return [self._replace(settings=(each,), deaths=1, crashes=0) for each in self.settings]


class Plan:
    """`wanted` says, for each of the design's settings and repetitions, whether to compute it."""

    def __init__(self, design: Design, wanted: NDArray[np.bool_], times: int = 1) -> None:
        self.design, self._wanted, self._times = design, wanted, times
        self.cells = int(wanted.sum()) * times
        self.methods = {
            design.settings[index].label for index in np.flatnonzero(wanted.any(axis=1))
        }
        self._classes: dict[DataPoint, int] = {}
        groups: dict[object, list[int]] = defaultdict(list)
        for index, setting in enumerate(design.settings):
            evaluation = evaluation_for(setting.learner.estimator)
            shared = evaluation, setting.data, design.input_of(setting)
            groups[shared if evaluation.shares_work else index].append(index)
        self._groups = list(groups.values())
        self.units = sum(int(wanted[group].any(axis=0).sum()) for group in self._groups)

    def __iter__(self) -> Iterator[Unit]:
        for repetition in np.flatnonzero(self._wanted.any(axis=0)).tolist():
            wanted = self._wanted[:, repetition].tolist()
            for group in self._groups:
                if indices := tuple(index for index in group if wanted[index]):
                    parts = self._count_parts(self.design.settings[indices[0]])
                    yield Unit(indices, repetition, parts, times=self._times)

    def _count_parts(self, setting: Setting) -> int:
        """In repetition 0. Workers cope with a repetition that has other classes."""
        if self._times > 1:
            return 1
        if (point := setting.data) not in self._classes:
            self._classes[point] = 2
            with contextlib.suppress(Exception):  # it fails its own cells, on a worker
                self._classes[point] = len(np.unique(point.draw(self.design.seed, 0).table.y))
        return evaluation_for(setting.learner.estimator).count_parts(self._classes[point])
