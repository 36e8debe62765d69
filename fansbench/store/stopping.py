"""`until_se`: after how many repetitions each point of the grid has had enough."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .cells import OK, PENDING, SKIPPED, Cells
from .manifest import Start

LEAST_REPETITIONS = 10
_METHODS, _FOLDS, _REPETITIONS = 0, -1, -1  # axes; the last is the repetitions' once folds are gone

Mask = NDArray[np.bool_]


def _enough(cells: Cells, target: float, part: Any = ...) -> Mask:
    """By point and repetition, from that repetition and those before it alone.

    So the answer cannot depend on the order in which cells finish.
    """
    status, accuracy = cells.status[part], cells.values["accuracy"][part]
    if not cells.definition.folds:
        status, accuracy = status[..., None], accuracy[..., None]
    ok, waiting = status == OK, (status == PENDING).any(_FOLDS)
    whole = (ok | (status == SKIPPED)).all(_FOLDS) & ok.any(_FOLDS)
    with np.errstate(divide="ignore", invalid="ignore"):
        means = np.where(whole, accuracy.sum(_FOLDS, where=ok) / ok.sum(_FOLDS), 0)
        n, total, squares = (np.cumsum(each, _REPETITIONS) for each in (whole, means, means**2))
        variance_of_mean = (squares - total**2 / n) / (n - 1) / n
    decided = ~np.logical_or.accumulate(waiting, _REPETITIONS)
    met = decided & (n >= LEAST_REPETITIONS) & (variance_of_mean <= target**2)
    return np.asarray(np.logical_or.accumulate(met.all(_METHODS), _REPETITIONS))


def needless(cells: Cells, target: float, part: Any = ...) -> Mask:
    """For each cell of some part of the grid, whether its point had enough before it."""
    enough = _enough(cells, target, part)
    after = np.concatenate([np.zeros_like(enough[..., :1]), enough[..., :-1]], _REPETITIONS)
    after = after[..., None] if cells.definition.folds else after
    return np.broadcast_to(after, cells.status[part].shape)


def needless_in_folder(cells: Cells, sessions: Sequence[Start], finished_in: NDArray[Any]) -> Mask:
    """Each session decides on the cells that it asked for, but hides none that was shown before."""
    hidden, shown = np.zeros((2, *cells.status.shape), bool)
    for number, session in enumerate(sessions):
        if session.asked:
            part, target = cells.part(session.asked), session.until_se
            hidden[part] = False if target is None else needless(cells, target, part) & ~shown[part]
        shown |= (finished_in <= number) & ~hidden
    return np.asarray(hidden)


def count_short(cells: Cells, target: float) -> int:
    """How many points of the grid have not had enough."""
    return int(np.sum(~_enough(cells, target)[..., -1]))
