"""Chooses, from measured times, which units go next, and how much work each task gets."""

import heapq
import math
from collections import deque
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .durations import Durations
from .plan import Plan, Unit

_TASK_OVERHEAD = 0.01  # the seconds that a task costs the driver and its scheduler, on a slow core
# Each slot should ask for a task far less often than that allows, or the scheduler sets the pace.
_BATCH_SECONDS_PER_SLOT = 0.04
_SHORTEST_BATCH = 0.25
_TASKS_PER_SLOT = 4  # the work that is left makes at least so many, so that slots end together
_MOST_UNITS = 1000  # in a batch
_MOST_FUTURES = 1000  # for a unit


class Batch(NamedTuple):
    """Units for one task, or one unit whose parts are spread over several."""

    units: list[Unit]
    seconds: float  # expected
    budget: float = 0.0  # seconds, after which a task hands back the units that it has not begun
    futures: int = 1  # above 1, a further one combines them
    parts: int = 1  # the most of any unit

    @property
    def isolates_parts(self) -> bool:
        """Whether the batch is one unit, spread over as many futures as it can be."""
        return len(self.units) == 1 and self.futures == min(self.parts, _MOST_FUTURES)


class UnitQueue:
    """The units that are left. They go in repetition order, so that a partial run is balanced.

    These go before the rest:

    1. Units that were put back.
    2. One unit of each group, to time it.
    3. Units of groups whose time has not come back, as they may be long.
    4. Units so long that they could delay the end.
    """

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._durations = Durations(plan)
        self._returned: deque[Unit] = deque()
        self._tried_groups: set[int] = set()
        self._heap = sorted(map(self._rank, range(len(plan.groups))))

    def __bool__(self) -> bool:
        return bool(self._returned) or self._first_in_order() is not None

    def put_back(self, units: list[Unit]) -> None:
        self._returned.extendleft(reversed(units))

    def count_tasks(self) -> int:
        """Count the most tasks that the units could make, for sizing a pool of workers."""
        return int(self._sum_over_units(self._durations.parts))

    def note_duration(self, unit: Unit, seconds: float) -> None:
        self._durations.note(unit.group, seconds)

    def take(self, slots: int, seconds_in_flight: float) -> Batch:
        """Take the next batch, given the work that has been submitted and is not yet back."""
        has_units = self._plan.units_left > 0
        untimed = has_units & np.isnan(self._durations.measured)
        # In a batch, a long unit would hold up the others. But a huge grid cannot try each alone.
        untimed_go_alone = bool(untimed.sum() <= _TASKS_PER_SLOT * slots)
        expected = self._durations.expected(assume_slow=untimed_go_alone)
        seconds_waiting = self._sum_over_units(expected)
        seconds_left = seconds_waiting + seconds_in_flight

        urgent = untimed
        if not untimed.any():
            urgent = has_units & (expected >= seconds_left / slots / _TASKS_PER_SLOT)
        longest = int(np.argmax(expected * urgent))
        urgent_group = longest if urgent[longest] else None

        long_enough = max(_SHORTEST_BATCH, slots * _BATCH_SECONDS_PER_SLOT)
        limit = min(_task_seconds(seconds_waiting, slots), long_enough)
        units = self._take_units(expected, limit, urgent_group, untimed_go_alone)
        seconds = sum(float(expected[unit.group]) for unit in units)
        parts = max(self._plan.groups[unit.group].parts for unit in units)
        if len(units) > 1:
            return Batch(units, seconds, budget=2 * limit, parts=parts)

        parts_per_future = 1
        if not units[0].isolate_parts:
            fitting = int(parts * _task_seconds(seconds_left, slots) / max(seconds, 1e-9))
            parts_per_future = max(1, fitting)
        futures = min(math.ceil(parts / parts_per_future), _MOST_FUTURES)
        return Batch(units, seconds, futures=futures, parts=parts)

    def _sum_over_units(self, by_group: NDArray[np.float64]) -> float:
        returned = sum(by_group[unit.group] for unit in self._returned)
        return float(self._plan.units_left @ by_group + returned)

    def _take_units(
        self,
        expected: NDArray[np.float64],
        limit: float,
        urgent_group: int | None,
        untimed_go_alone: bool,
    ) -> list[Unit]:
        """Take one unit, and as many more as fit into `limit` seconds."""
        units: list[Unit] = []
        seconds = 0.0
        while len(units) < _MOST_UNITS:
            group = self._next_group(expected, urgent_group)
            if group is None:
                break
            has_seen_death = bool(self._returned and self._returned[0].deaths)
            may_be_long = untimed_go_alone and not self._durations.is_timed(group)
            goes_alone = has_seen_death or may_be_long
            if units and (goes_alone or seconds + expected[group] > limit):
                break
            units.append(self._returned.popleft() if self._returned else self._plan.take(group))
            self._tried_groups.add(group)
            seconds += float(expected[group])
            if goes_alone:
                break
        return units

    def _next_group(self, expected: NDArray[np.float64], urgent_group: int | None) -> int | None:
        if self._returned:
            return self._returned[0].group
        first = self._first_in_order()
        if first is None or first not in self._tried_groups or urgent_group is None:
            return first
        if self._plan.units_left[urgent_group] and expected[urgent_group] > expected[first]:
            return urgent_group
        return first

    def _rank(self, group: int) -> tuple[int, ...]:
        """Return the key by which groups are ordered. It ends with the group."""
        repetition, fold = self._plan.next_split(group)
        point = self._plan.groups[group].point
        if self._durations.is_timed(group):
            return 2, repetition, point, fold, group  # workers keep their latest draw for its folds
        stage = 1 if group in self._tried_groups else 0
        return stage, repetition, fold, point, group

    def _first_in_order(self) -> int | None:
        # A rank only ever grows, so it is enough to bring one up to date when it comes first.
        while self._heap:
            group = self._heap[0][-1]
            if not self._plan.units_left[group]:
                heapq.heappop(self._heap)
                continue
            rank = self._rank(group)
            if rank == self._heap[0]:
                return group
            heapq.heapreplace(self._heap, rank)
        return None


def _task_seconds(seconds_left: float, slots: int) -> float:
    """Return how long a task should take, for so much work."""
    even_share = seconds_left / slots / _TASKS_PER_SLOT
    # Below this, further tasks cost more time than an even end gains.
    break_even = math.sqrt(2 * seconds_left * _TASK_OVERHEAD)
    return max(even_share, break_even)
