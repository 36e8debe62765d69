"""Progress and notices, on standard error."""

import contextlib
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import timedelta
from typing import NamedTuple

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn

# Seconds between plain lines of progress.
_SHORTEST_PAUSE = 15.0
_LONGEST_PAUSE = 300.0


def say(message: object) -> None:
    """Print a line to standard error."""
    with contextlib.suppress(OSError):  # a closed terminal must not end the run
        print(message, file=sys.stderr, flush=True)


class Activity(NamedTuple):
    """What a cluster is doing, for the end of the progress line."""

    text: str
    is_waiting: bool = False  # for workers, or for the batch system


@dataclass
class ProgressMeter:
    """A progress bar on a terminal, and elsewhere plain lines that come less and less often."""

    total: int
    shown: bool
    what: str  # is counted
    clock: Callable[[], float] = time.monotonic
    done: int = 0
    failed: int = 0

    def __post_init__(self) -> None:
        self._bar: Progress | None = None
        self._start = self.clock()
        self._last_line = self._start
        self._was_waiting = False
        # The rate is taken from the first result on, so that queueing and compiling do not count.
        self._first_result_time = 0.0
        self._first_result_count = 0

    @contextlib.contextmanager
    def showing(self) -> Iterator[None]:
        """Show the progress meanwhile, and the final count at the end."""
        if self.shown and sys.stderr.isatty():
            text = TextColumn("{task.description}", markup=False)
            console = Console(stderr=True)
            self._bar = Progress(BarColumn(24), text, console=console, redirect_stdout=False)
            self._bar.add_task("starting", total=self.total)
        with self._bar or contextlib.nullcontext():
            yield
            self._show(self._describe_counts(), is_urgent=True)

    def update(self, activity: Activity) -> None:
        """Show the counts and the activity. The start of a wait is shown at once."""
        began_waiting = activity.is_waiting and not self._was_waiting
        self._was_waiting = activity.is_waiting
        self._show(f"{self._describe_counts()}, {activity.text}", is_urgent=began_waiting)

    def _describe_counts(self) -> str:
        now = self.clock()
        parts = [f"{self.done:,}/{self.total:,} {self.what}"]
        if self.failed:
            parts.append(f"{self.failed:,} failed")
        if self.done == self.total:
            parts.append(f"took {timedelta(seconds=round(now - self._start))}")
        elif not self._first_result_count:
            self._first_result_time = now
            self._first_result_count = self.done
        elif self.done > self._first_result_count:
            pace = (now - self._first_result_time) / (self.done - self._first_result_count)
            parts.append(f"{timedelta(seconds=round(pace * (self.total - self.done)))} left")
        return ", ".join(parts)

    def _show(self, text: str, is_urgent: bool) -> None:
        if self._bar:
            task = self._bar.task_ids[0]
            self._bar.update(task, completed=self.done, total=self.total, description=text)
            return
        now = self.clock()
        pause = min(max(_SHORTEST_PAUSE, (now - self._start) / 5), _LONGEST_PAUSE)
        if self.shown and (is_urgent or now - self._last_line >= pause):
            self._last_line = now
            say(text)
