"""Bounds the variance that stratified splits hide. docs/inference.md has the formula.

A table's class shares are partly chance, and all its stratified splits have the same ones. So their
scores do not show how a method that favours one class would fare on another table.
"""

import math
from typing import NamedTuple


class Strata(NamedTuple):
    """The classes of a table whose splits were stratified."""

    n_units: float  # the rows, or as many equal groups as would vary like the table's
    n_classes: int | None  # None where it is not known
    smallest_share: float  # 0 where it is not known

    def variance_of_mean(self, a: float, b: float = 0.0, largest_loss: float = math.inf) -> float:
        """Bound what the shares add to the variance of a mean loss `a`, or of `a` minus `b`.

        At worst, each method has all its loss in one of the two smallest classes. `largest_loss`
        is the most that a row can have.
        """
        smallest = self.smallest_share
        second = 1 - smallest if self.n_classes == 2 else smallest
        mean_square = max(
            _mean_square(a, smallest, largest_loss) + _mean_square(b, second, largest_loss),
            _mean_square(b, smallest, largest_loss) + _mean_square(a, second, largest_loss),
        )
        return (mean_square - (a - b) ** 2) / self.n_units

    def variance_of_ratio(self, a: float, b: float = 0.0) -> float:
        """Bound the same for a loss such as 1 − precision.

        One class can raise such a loss and another lower it, as with the difference of two means.
        """
        larger = max(a, b)
        return self.variance_of_mean(larger, larger)


def _mean_square(mean_loss: float, share: float, largest_loss: float) -> float:
    """Give the mean square of a loss that lies wholly in a class of this share."""
    if not mean_loss:
        return 0.0
    loss_in_class = mean_loss / share if share else math.inf
    return mean_loss * min(loss_in_class, largest_loss)
