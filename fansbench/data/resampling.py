"""Which rows a repetition trains on, and which it tests on."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..errors import InputError

Rows = NDArray[np.intp]


class Split(NamedTuple):
    """Positions in a table."""

    train: Rows
    test: Rows


def hold_out(y: NDArray[Any], fraction: float, stratify: bool, rng: np.random.Generator) -> Split:
    order = rng.permutation(len(y))
    shuffled, in_training = y[order], np.zeros(len(y), bool)
    if stratify:
        for label in np.unique(y):
            rows = np.flatnonzero(shuffled == label)
            count = min(_share(len(rows), fraction), len(rows) - 1)
            if count < 2:
                raise InputError(
                    f"Class {label} has {len(rows)} rows, so a train_fraction of {fraction} "
                    "leaves it fewer than 2 to train on."
                )
            in_training[rows[:count]] = True
    else:
        in_training[: _share(len(y), fraction)] = True
    if in_training.all() or not in_training.any():
        raise InputError(f"A train_fraction of {fraction} does not split {len(y)} rows in two.")
    return Split(order[in_training], order[~in_training])


def _share(count: int, fraction: float) -> int:
    return int(count * fraction + 0.5)
