"""Turns signals into one exception, so that the run unwinds and its jobs are cancelled."""

import contextlib
import signal
import threading
from collections.abc import Callable, Iterator
from typing import Any


@contextlib.contextmanager
def unwinding_on_signals() -> Iterator[Callable[[], None]]:
    """Raise KeyboardInterrupt on SIGINT, and SystemExit on SIGTERM or SIGHUP.

    Yields a function to call when the clean-up starts. A later signal waits until it is over.
    """
    received: list[int] = []
    is_cleaning = False

    def start_cleaning() -> None:
        nonlocal is_cleaning
        is_cleaning = True

    def handle(number: int, frame: Any) -> None:
        received.append(number)
        if not is_cleaning:
            start_cleaning()
            raise _exception_for(received[0])

    previous = {number: signal.signal(number, handle) for number in _signals_to_handle()}
    try:
        yield start_cleaning
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
    if received:
        raise _exception_for(received[0])


def _signals_to_handle() -> list[signal.Signals]:
    if threading.current_thread() is not threading.main_thread():
        return []
    numbers = [signal.SIGINT]
    for name in ("SIGTERM", "SIGHUP"):
        number = getattr(signal, name, None)  # Windows has no SIGHUP
        if number and signal.getsignal(number) != signal.SIG_IGN:  # nohup ignores SIGHUP
            numbers.append(number)
    return numbers


def _exception_for(number: int) -> BaseException:
    if number == signal.SIGINT:
        return KeyboardInterrupt()
    return SystemExit(128 + number)
