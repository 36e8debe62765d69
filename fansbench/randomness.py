"""The global generators, which serve code that has no `random_state`."""

import contextlib
import random
from collections.abc import Iterator
from typing import Any

import numpy as np


def seed_global_generators(seed: int) -> None:
    np.random.seed(seed)
    random.seed(seed)


def global_state() -> tuple[Any, ...]:
    """Equal until something draws from them."""
    _, keys, *position = np.random.get_state()
    return np.asarray(keys).tobytes(), position, random.getstate()


@contextlib.contextmanager
def seeded_globally(seed: int) -> Iterator[None]:
    """For the driver, where the generators are the user's own, and so are put back."""
    of_numpy, of_python = np.random.get_state(), random.getstate()
    seed_global_generators(seed)
    try:
        yield
    finally:
        np.random.set_state(of_numpy)
        random.setstate(of_python)
