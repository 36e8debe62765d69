"""Measures the CPU time of a method, with that of its child processes, and its wall time."""

import contextlib
import os
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import psutil

_SCAN_INTERVAL = 0.1  # seconds; a search for children takes longer than a small fit


@dataclass(frozen=True)
class Seconds:
    cpu: float = 0.0
    wall: float = 0.0

    def __add__(self, other: Self) -> "Seconds":
        return Seconds(self.cpu + other.cpu, self.wall + other.wall)

    def __sub__(self, other: Self) -> "Seconds":
        # A child that ends without being waited for takes its CPU time with it.
        return Seconds(max(0.0, self.cpu - other.cpu), self.wall - other.wall)

    def __mul__(self, factor: float) -> "Seconds":
        return Seconds(self.cpu * factor, self.wall * factor)


Clock = Callable[[], Seconds]


def thread_clock() -> Seconds:
    """For a worker with several threads, where a child process could be any thread's."""
    return Seconds(time.thread_time(), time.perf_counter())


class ProcessClock:
    """Counts this process, its ended children, and the living ones that it starts from now on."""

    def __init__(self) -> None:
        self._process = psutil.Process()
        self._earlier = set(self._process.children(recursive=True))
        self._living: set[psutil.Process] = set()
        self._scanned = time.perf_counter()

    def __call__(self) -> Seconds:
        if self._living or time.perf_counter() - self._scanned > _SCAN_INTERVAL:
            self._living = set(self._process.children(recursive=True)) - self._earlier
            self._scanned = time.perf_counter()
        ended = os.times()
        cpu = time.process_time() + ended.children_user + ended.children_system
        for child in self._living:
            with contextlib.suppress(psutil.Error):
                used = child.cpu_times()
                cpu += used.user + used.system + used.children_user + used.children_system
        return Seconds(cpu, time.perf_counter())
