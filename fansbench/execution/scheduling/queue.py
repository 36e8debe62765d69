"""Chooses, from measured times, which units go next and in what grain."""

import heapq
import math
from collections import deque
from typing import NamedTuple

import numpy as np

from .durations import Durations
from .plan import Plan, Unit

_TASK_SECONDS = 0.01  # what a task costs the driver and its scheduler, on a slow core
# Each slot should ask for a task far less often than that allows, or the scheduler sets the pace.
_BATCH_SECONDS_PER_SLOT, _SHORTEST_BATCH = 0.04, 0.25
_TASKS_PER_SLOT = 4  # the work that is left makes at least so many, so that slots end together
_MOST_UNITS, _MOST_FUTURES = 1000, 1000  # in a batch, and for a unit


class Batch(NamedTuple):
    """Units for one task, or one unit whose parts are spread over several."""

    units: list[Unit]
    seconds: float  # expected
    budget: float = 0.0  # seconds, after which a task hands back the units that it has not begun
    futures: int = 1  # above 1, a further one combines them
    parts: int = 1  # the most of any unit

    @property
    def is_finest(self) -> bool:
        return len(self.units) == 1 and self.futures == min(self.parts, _MOST_FUTURES)


def _grain(work: float, slots: int) -> float:
    """Seconds for a task. Below the root, further tasks cost more time than the end gains."""
    return max(work / slots / _TASKS_PER_SLOT, math.sqrt(2 * work * _TASK_SECONDS))


class UnitQueue:
    """Units go in repetition order, so that a partial run is balanced, but these go before.

    First those that were put back. Then one of each group, to time it. Then those of groups whose
    time has not come back, as they may be long. Then those so long that they could delay the end.
    """

    def __init__(self, plan: Plan) -> None:
        self._plan, self._durations = plan, Durations(plan)
        self._again: deque[Unit] = deque()
        self._tried: set[int] = set()  # groups
        self._order = sorted(map(self._rank, range(len(plan.groups))))

    def __bool__(self) -> bool:
        return bool(self._again) or self._first_in_order() is not None

    def put_back(self, units: list[Unit]) -> None:
        self._again.extendleft(reversed(units))

    def tasks(self) -> int:
        """The most that the units left could make, for sizing a pool of workers."""
        parts = self._durations.parts
        return int(self._plan.units_left @ parts + sum(parts[each.group] for each in self._again))

    def note_duration(self, unit: Unit, seconds: float) -> None:
        self._durations.note(unit.group, seconds)

    def take(self, slots: int, seconds_in_flight: float) -> Batch:
        left = self._plan.units_left
        untimed = (left > 0) & np.isnan(self._durations.measured)
        # In a batch, a long unit would hold up the others. But a huge grid cannot try each alone.
        is_wary = bool(untimed.sum() <= _TASKS_PER_SLOT * slots)
        expected = self._durations.expected(is_wary)
        waiting = float(left @ expected + sum(expected[each.group] for each in self._again))
        work = waiting + seconds_in_flight
        share = work / slots / _TASKS_PER_SLOT
        limit = min(_grain(waiting, slots), max(_SHORTEST_BATCH, slots * _BATCH_SECONDS_PER_SLOT))
        pressing = untimed if untimed.any() else (left > 0) & (expected >= share)
        longest = int(np.argmax(expected * pressing))

        def next_group() -> int | None:
            first = self._again[0].group if self._again else self._first_in_order()
            if first is None or self._again or first not in self._tried:
                return first
            goes_ahead = pressing[longest] and left[longest] and expected[longest] > expected[first]
            return longest if goes_ahead else first

        units: list[Unit] = []
        total = 0.0
        while len(units) < _MOST_UNITS and (group := next_group()) is not None:
            doubtful = is_wary and not self._durations.is_timed(group)
            alone = doubtful or bool(self._again and self._again[0].deaths)
            if units and (alone or total + expected[group] > limit):
                break
            units.append(self._again.popleft() if self._again else self._plan.take(group))
            self._tried.add(group)
            total += float(expected[group])
            if alone:
                break
        parts = max(self._plan.groups[each.group].parts for each in units)
        if len(units) > 1:
            return Batch(units, total, budget=2 * limit, parts=parts)
        fitting = int(parts * _grain(work, slots) / max(total, 1e-9))
        together = 1 if units[0].finest else max(1, fitting)
        futures = min(math.ceil(parts / together), _MOST_FUTURES)
        return Batch(units, total, futures=futures, parts=parts)

    def _rank(self, group: int) -> tuple[int, ...]:
        (repetition, fold), point = self._plan.next_split(group), self._plan.groups[group].point
        if not self._durations.is_timed(group):
            return group in self._tried, repetition, fold, point, group
        return 2, repetition, point, fold, group  # workers keep their latest draw for its folds

    def _first_in_order(self) -> int | None:
        """A rank only ever grows, so one in the heap is brought up to date when it comes first."""
        while self._order:
            if not self._plan.units_left[group := self._order[0][-1]]:
                heapq.heappop(self._order)
            elif (rank := self._rank(group)) != self._order[0]:
                heapq.heapreplace(self._order, rank)
            else:
                return group
        return None
