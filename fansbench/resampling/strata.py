"""Bounds the variance that stratified splits hide. docs/inference.md has the formula.

A table's class shares are partly chance, and all its stratified splits have the same ones. So their
scores do not show how a method that favours one class would fare on another table.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .t_tests import ROUNDING, Doubles


class Strata(NamedTuple):
    """The classes of a table whose splits were stratified. What is not known is NaN."""

    n_units: float  # the groups, or else the rows
    n_classes: float
    smallest_share: float

    def hidden_variance(self, losses: Sequence[float], largest_loss: float = math.inf) -> float:
        """Bound what the shares add to the variance of one mean loss, or of the difference of two.

        At worst, each method has all its loss in one of the smallest classes. `largest_loss` is
        the most that a row can have.
        """
        shares = [self.smallest_share, self.smallest_share]
        if self.n_classes == 2:
            shares[1] = 1 - self.smallest_share
        mean_squares = []
        for ordered in (np.array(losses), np.array(losses[::-1])):
            loss_in_its_class = np.fmin(ordered / shares[: len(losses)], largest_loss)
            mean_squares.append(ordered @ loss_in_its_class)
        mean = np.subtract.reduce(losses)
        return float((np.max(mean_squares) - mean**2) / self.n_units)


def loss_by_spread(scores: Doubles, known_losses: Sequence[Doubles]) -> float:
    """Estimate how far a method's scores on some splits are from a perfect one, which is unknown.

    They are taken to be as many standard deviations from it as the furthest of its known losses.
    """
    distances = [0.0]
    for losses in known_losses:
        mean = float(np.nanmean(losses))
        if mean > ROUNDING:
            spread = float(np.nanstd(losses))
            distances.append(mean / spread if spread > ROUNDING else math.nan)
    return float(np.nanstd(scores) * np.max(distances))
