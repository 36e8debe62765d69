"""Progress and notices, on standard error."""

import contextlib
import sys
import time
from collections.abc import Iterator
from datetime import timedelta

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn

_LINE_SECONDS = 15.0
_LONGEST_SILENCE = 300.0


def say(message: object) -> None:
    with contextlib.suppress(OSError):  # a closed terminal must not end the run
        print(message, file=sys.stderr, flush=True)


class Meter:
    """A bar on a terminal, and else plain lines that come less and less often."""

    def __init__(self, total: int, shown: bool, what: str) -> None:
        self.done = self.failed = 0
        self.total, self._shown, self._what = total, shown, what
        self._bar: Progress | None = None
        self._start = self._last_line = time.monotonic()
        self._first: tuple[float, int] | None = None
        self._state = ""

    @contextlib.contextmanager
    def showing(self) -> Iterator[None]:
        if self._shown and sys.stderr.isatty():
            text = TextColumn("{task.description}", markup=False)
            console = Console(stderr=True)
            self._bar = Progress(BarColumn(24), text, console=console, redirect_stdout=False)
            self._bar.add_task("starting", total=self.total)
        with self._bar or contextlib.nullcontext():
            yield
            self._last_line = -_LONGEST_SILENCE
            self.update("")

    def update(self, state: str) -> None:
        now, parts = time.monotonic(), [f"{self.done:,}/{self.total:,} {self._what}"]
        if self.failed:
            parts.append(f"{self.failed:,} failed")
        if self.done == self.total:
            parts.append(f"took {timedelta(seconds=round(now - self._start))}")
        elif self.done:
            # From the first result on, so that the queue and compilation do not count.
            since, done_then = self._first = self._first or (now, self.done)
            if self.done > done_then:
                left = (now - since) * (self.total - self.done) / (self.done - done_then)
                parts.append(f"{timedelta(seconds=round(left))} left")
        text = ", ".join([*parts, state] if state else parts)
        pause = min(max(_LINE_SECONDS, (now - self._start) / 5), _LONGEST_SILENCE)
        began_waiting = "waiting" in state and "waiting" not in self._state
        self._state = state
        if self._bar:
            self._bar.update(
                self._bar.task_ids[0], completed=self.done, total=self.total, description=text
            )
        elif self._shown and (began_waiting or now - self._last_line >= pause):
            self._last_line = now
            say(text)
