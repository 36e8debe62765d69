"""`until_se`: after how many repetitions each point of the grid has had enough."""

import numpy as np
from numpy.typing import NDArray

from .cells import OK, PENDING, SKIPPED, Cells

LEAST_REPETITIONS = 10


def _enough(cells: Cells, target: float) -> NDArray[np.bool_]:
    """By point and repetition, from that repetition and those before it alone.

    So the answer cannot depend on the order in which cells finish.
    """
    status, accuracy = cells.status, cells.values["accuracy"]
    if not cells.definition.folds:
        status, accuracy = status[..., None], accuracy[..., None]
    ok = status == OK
    whole = (ok | (status == SKIPPED)).all(axis=-1) & ok.any(axis=-1)
    with np.errstate(divide="ignore", invalid="ignore"):
        means = np.where(whole, accuracy.sum(axis=-1, where=ok) / ok.sum(axis=-1), 0)
        n, total, squares = (np.cumsum(each, axis=-1) for each in (whole, means, means**2))
        variance_of_mean = (squares - total**2 / n) / (n - 1) / n
    decided = ~np.logical_or.accumulate((status == PENDING).any(axis=-1), axis=-1)
    met = decided & (n >= LEAST_REPETITIONS) & (variance_of_mean <= target**2)
    return np.asarray(np.logical_or.accumulate(met.all(axis=0), axis=-1))


def needless(cells: Cells, target: float) -> NDArray[np.bool_]:
    """For each cell, whether its point of the grid had enough before it."""
    enough = _enough(cells, target)
    after = np.concatenate([np.zeros_like(enough[..., :1]), enough[..., :-1]], axis=-1)
    return np.broadcast_to(
        after[..., None] if cells.definition.folds else after, cells.status.shape
    )


def count_short(cells: Cells, target: float) -> int:
    """How many points of the grid have not had enough."""
    return int(np.sum(~_enough(cells, target)[..., -1]))
