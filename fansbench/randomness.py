"""Seeds the global generators of NumPy and Python, for code that has no `random_state`."""

import contextlib
import random
import threading
from collections.abc import Iterator
from typing import Any

import numpy as np

_IN_USE = threading.RLock()


def seed_global_generators(seed: int) -> None:
    np.random.seed(seed)
    random.seed(seed)


def global_state() -> tuple[Any, ...]:
    """Give a value that stays equal until something draws from the generators."""
    _, keys, *position = np.random.get_state()
    return np.asarray(keys).tobytes(), position, random.getstate()


@contextlib.contextmanager
def seeded_globally(seed: int) -> Iterator[None]:
    """Seed the generators for a block, and then put them back, as the driver's are the user's.

    Such blocks in other threads wait meanwhile, since all threads share the generators.
    """
    with _IN_USE:
        numpy_state = np.random.get_state()
        python_state = random.getstate()
        seed_global_generators(seed)
        try:
            yield
        finally:
            np.random.set_state(numpy_state)
            random.setstate(python_state)
