"""Spreads pieces of a fit over threads, which suffice as the kernels release the GIL."""

import contextlib
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

Map = Callable[..., Iterator[Any]]  # as the built-in `map`

_FEWEST_ROWS = 20_000  # that repay handing work to a thread


@contextlib.contextmanager
def thread_map(n_threads: int, n_rows: int) -> Iterator[Map]:
    if n_threads == 1 or n_rows < _FEWEST_ROWS:
        yield map
        return
    with ThreadPoolExecutor(n_threads) as executor:
        yield executor.map
