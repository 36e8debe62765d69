"""Decides for `until_se` after how many repetitions each point of the grid has had enough."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..manifest import SessionInfo
from .cells import OK, PENDING, SKIPPED, Cells

LEAST_REPETITIONS = 10

Mask = NDArray[np.bool_]


def _has_enough(cells: Cells, metric: str, target: float, part: Any = ...) -> Mask:
    """Say by point and repetition whether every method's standard error has met the target.

    Only that repetition and those before it count, so the order in which cells finish does not.
    """
    status = cells.status[part]
    values = cells.values[metric][part]
    is_scored = cells.scored[metric][part]
    if not cells.definition.folds:
        status = status[..., None]
        values = values[..., None]
        is_scored = is_scored[..., None]

    # Reduce the last axis, the folds, to one value for each repetition.
    is_ok = status == OK
    has_value = is_ok & ~np.isnan(values)  # a fold that lacks a class may have none
    is_waiting = ((status == PENDING) | (is_ok & ~is_scored)).any(axis=-1)
    is_whole = (is_ok | (status == SKIPPED)).all(axis=-1) & is_ok.any(axis=-1)
    counts = is_whole & has_value.any(axis=-1)
    with np.errstate(divide="ignore", invalid="ignore"):
        means = np.where(counts, values.sum(axis=-1, where=has_value) / has_value.sum(axis=-1), 0)
        # Now the last axis is the repetitions.
        n = np.cumsum(counts, axis=-1)
        total = np.cumsum(means, axis=-1)
        squares = np.cumsum(means**2, axis=-1)
        variance_of_mean = (squares - total**2 / n) / (n - 1) / n
    is_decided = ~np.logical_or.accumulate(is_waiting, axis=-1)
    is_met = is_decided & (n >= LEAST_REPETITIONS) & (variance_of_mean <= target**2)
    # No repetition will help a method that cannot give the metric, as an SVM gives no log loss.
    lacks_metric = is_decided & (n == 0) & (np.cumsum(is_whole, axis=-1) >= LEAST_REPETITIONS)
    met_by_all_methods = (is_met | lacks_metric).all(axis=0) & is_met.any(axis=0)
    return np.asarray(np.logical_or.accumulate(met_by_all_methods, axis=-1))


def needless(cells: Cells, metric: str, target: float, part: Any = ...) -> Mask:
    """Say for each cell of some part of the grid whether its point had enough before it."""
    has_enough = _has_enough(cells, metric, target, part)
    had_enough_before = np.zeros_like(has_enough)
    had_enough_before[..., 1:] = has_enough[..., :-1]
    if cells.definition.folds:
        had_enough_before = had_enough_before[..., None]
    return np.broadcast_to(had_enough_before, cells.status[part].shape)


def needless_in_folder(
    cells: Cells, sessions: Sequence[SessionInfo], finished_in: NDArray[Any]
) -> Mask:
    """Let each session decide on the cells that it asked for, but hide none that was shown."""
    hidden = np.zeros(cells.status.shape, bool)
    shown = np.zeros(cells.status.shape, bool)
    for number, session in enumerate(sessions):
        if session.asked:
            part = cells.part(session.asked)
            if session.until_se is None:
                hidden[part] = False
            else:
                hidden[part] = (
                    needless(cells, session.watched, session.until_se, part) & ~shown[part]
                )
        shown |= (finished_in <= number) & ~hidden
    return hidden


def count_short(cells: Cells, metric: str, target: float) -> int:
    """Count the points of the grid that have not had enough."""
    return int(np.sum(~_has_enough(cells, metric, target)[..., -1]))
