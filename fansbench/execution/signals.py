"""Turns signals into one exception, so that the run unwinds and its jobs are cancelled."""

import contextlib
import signal
import threading
from collections.abc import Callable, Iterator
from typing import Any


@contextlib.contextmanager
def unwinding_on_signals() -> Iterator[Callable[[], None]]:
    """Gives a function to call when the clean-up starts: a later signal waits for its end."""
    received: list[int] = []
    cleaning = False

    def start_cleaning() -> None:
        nonlocal cleaning
        cleaning = True

    def interruption() -> BaseException:
        return (
            KeyboardInterrupt() if received[0] == signal.SIGINT else SystemExit(128 + received[0])
        )

    def handle(number: int, frame: Any) -> None:
        received.append(number)
        if not cleaning:
            start_cleaning()
            raise interruption()

    names = (
        ("SIGINT", "SIGTERM", "SIGHUP")
        if threading.current_thread() is threading.main_thread()
        else ()
    )
    numbers = [getattr(signal, name) for name in names if hasattr(signal, name)]
    previous = {
        number: signal.signal(number, handle)
        for number in numbers
        if number == signal.SIGINT or signal.getsignal(number) != signal.SIG_IGN  # as by nohup
    }
    try:
        yield start_cleaning
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
    if received:
        raise interruption()
