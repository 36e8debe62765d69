"""Measures the CPU time of a method, with that of its child processes, and its wall time."""

import contextlib
import os
import time
from collections.abc import Callable
from dataclasses import dataclass

import psutil

# A search for children takes longer than a small fit. So it is made only after this process has
# waited, perhaps for a child, or has worked for long.
_SEARCH_AFTER_WAITING = 0.03
_SEARCH_AFTER_WORKING = 0.5


@dataclass(frozen=True)
class Seconds:
    """A span of time, or a reading of a clock."""

    cpu: float = 0.0
    wall: float = 0.0

    def __add__(self, other: "Seconds") -> "Seconds":
        return Seconds(self.cpu + other.cpu, self.wall + other.wall)

    def __sub__(self, other: "Seconds") -> "Seconds":
        # A child that ends without being waited for takes its CPU time with it.
        return Seconds(max(0.0, self.cpu - other.cpu), self.wall - other.wall)

    def __mul__(self, factor: float) -> "Seconds":
        return Seconds(self.cpu * factor, self.wall * factor)


Clock = Callable[[], Seconds]


def thread_clock() -> Seconds:
    """Read this thread's time alone, for work that runs beside other threads'."""
    return Seconds(time.thread_time(), time.perf_counter())


class ProcessClock:
    """A clock of this process, its ended children, and the living ones that it starts later."""

    def __init__(self) -> None:
        self._process = psutil.Process()
        self._earlier = set(self._process.children(recursive=True))
        self._living: set[psutil.Process] = set()
        self._searched = _own_seconds()
        self._spent_on_children = Seconds()  # on finding and asking them, which is no method's

    def __call__(self) -> Seconds:
        now = _own_seconds()
        since = now - self._searched
        waited = since.wall - since.cpu
        if self._living or waited > _SEARCH_AFTER_WAITING or since.cpu > _SEARCH_AFTER_WORKING:
            self._living = set(self._process.children(recursive=True)) - self._earlier
            self._searched = _own_seconds()
        reading = now - self._spent_on_children + Seconds(cpu=self._children_cpu())
        self._spent_on_children += _own_seconds() - now
        return reading

    def _children_cpu(self) -> float:
        ended = os.times()
        cpu = ended.children_user + ended.children_system
        for child in self._living:
            with contextlib.suppress(psutil.Error):
                used = child.cpu_times()
                cpu += used.user + used.system + used.children_user + used.children_system
        return cpu


def _own_seconds() -> Seconds:
    return Seconds(time.process_time(), time.perf_counter())
