"""The units still to submit, in batches where one alone is too short for Dask."""

from collections import deque

from .plan import Plan, Unit

# A task costs the scheduler about 3 ms. Each slot should ask for one far less often than that
# allows, or the scheduler, and not the workers, sets the pace.
_SCHEDULER_SECONDS_PER_SLOT = 0.02
_SHORT_UNIT = 0.05
_SHORTEST_BATCH = 0.25
_LARGEST_BATCH = 1000


class UnitQueue:
    def __init__(self, plan: Plan) -> None:
        self._plan, self._settings, self._fresh = plan, plan.design.settings, iter(plan)
        self._next: deque[Unit] = deque()
        self._seconds: dict[tuple[str, object], float] = {}

    @property
    def units(self) -> int:
        return len(self._next) + self._plan.units_left

    def put_back(self, units: list[Unit]) -> None:
        self._next.extendleft(reversed(units))

    def tasks(self) -> int:
        """About how many tasks are left, for sizing a pool of workers."""
        return self.units * unit.parts if (unit := self._peek()) else 0

    def _kind(self, unit: Unit) -> tuple[str, object]:
        first = self._settings[unit.settings[0]]
        return first.label, first.data.source

    def note_duration(self, unit: Unit, seconds: float) -> None:
        kind = self._kind(unit)
        self._seconds[kind] = 0.7 * self._seconds.get(kind, seconds) + 0.3 * seconds

    def _peek(self) -> Unit | None:
        if not self._next and (unit := next(self._fresh, None)):
            self._next.append(unit)
        return self._next[0] if self._next else None

    def take(self, slots: int) -> tuple[list[Unit], float]:
        """The next task's units, and the seconds after which it should hand the rest back."""
        crowded = slots * _SCHEDULER_SECONDS_PER_SLOT
        target = max(_SHORTEST_BATCH, crowded)
        most = min(_LARGEST_BATCH, self.units / slots)  # smaller towards the end
        units: list[Unit] = []
        total = 0.0
        while unit := self._peek():
            seconds = self._seconds.get(self._kind(unit), target)
            short = seconds < max(_SHORT_UNIT, crowded) and unit.parts == 1 and not unit.deaths
            if units and not short:
                break
            units.append(self._next.popleft())
            total += seconds
            if not short or total >= target or len(units) >= most:
                break
        return units, 3 * target
