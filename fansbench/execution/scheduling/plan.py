"""Cuts a study into units of work, in repetition order."""

import contextlib
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ...store.tally import Tally
from ...study.cells import DataPoint
from ...study.study import Study


class Unit(NamedTuple):
    """One repetition of some settings: all built-in ones at a data point, or any other one."""

    settings: tuple[int, ...]  # positions in the study's list
    repetition: int
    pairs: int = 1  # above 1, each class pair is a future, and a further one votes
    deaths: int = 0  # of workers, while they ran it
    crashes: int = 0  # those of the deaths that were surely not a lost job

    def apart(self) -> list["Unit"]:
        return [Unit((each,), self.repetition, self.pairs, deaths=1) for each in self.settings]


class Plan:
    """The cells that a tally still lacks."""

    def __init__(self, study: Study, tally: Tally) -> None:
        self.study = study
        self._missing = np.array(
            [tally.missing({"classifier": each.label, **each.at}) for each in study._settings]
        )
        self.cells = int(self._missing.sum())
        self._pairs: dict[DataPoint, int] = {}
        groups: dict[DataPoint | int, list[int]] = defaultdict(list)
        for index, setting in enumerate(study._settings):
            groups[setting.data if setting.method.built_in else index].append(index)
        self._groups = list(groups.values())
        self.units = sum(int(self._missing[group].any(axis=0).sum()) for group in self._groups)

    def __iter__(self) -> Iterator[Unit]:
        for repetition in np.flatnonzero(self._missing.any(axis=0)).tolist():
            missing = self._missing[:, repetition].tolist()
            for group in self._groups:
                if indices := tuple(index for index in group if missing[index]):
                    first = self.study._settings[indices[0]]
                    pairs = self._count_pairs(first.data) if first.method.built_in else 1
                    yield Unit(indices, repetition, pairs)

    def _count_pairs(self, point: DataPoint) -> int:
        """In repetition 0. Workers cope with a repetition that has other classes."""
        if point not in self._pairs:
            classes = 2
            with contextlib.suppress(Exception):  # it fails its own cells, on a worker
                classes = len(np.unique(point.draw(self.study.seed, 0).table.y))
            self._pairs[point] = classes * (classes - 1) // 2
        return self._pairs[point]
