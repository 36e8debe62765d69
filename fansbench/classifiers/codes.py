"""Finds codes such as -9999: a few values far outside all others (step 1 of docs/method.md).

Left where they are, they set the feature's scale, and the bandwidth blurs all that is real.
The values that are no codes are called the bulk.
"""

from itertools import product
from typing import NamedTuple

import numpy as np

from .kernels.arrays import Doubles

_MAX_CODES = 3  # on each side
# A code is this many ranges of the bulk away from it, which is about where accuracy begins to fall.
_FAR = 10
_FAR_IF_COMMON = 5  # common codes widen the quartiles too
_COMMON = 0.2  # the share of the rows from which codes are common
_MIN_BULK_ROWS = 10  # the range of fewer is often small by chance
_MIN_VARIED = 0.05  # the share of all rows that must lie in the bulk, off its commonest value
_NEW_DISTANCE = 0.5  # of a code from its neighbour once it is drawn in, in ranges of the bulk


class Knots(NamedTuple):
    """The piecewise linear map of a feature onto [0, 1] that draws its codes in."""

    values: Doubles
    places: Doubles  # where the values go
    bulk: tuple[float, float]  # its least and its greatest value


def find_codes(x: Doubles) -> dict[int, Knots]:
    """Find the knots of each feature that has codes. Features are the rows of `x`."""
    ordered = np.sort(x)
    # Nearly every feature has no codes. Two quick conditions that codes imply rule most out.
    steps = np.diff(ordered)
    widest = steps.max(axis=1, initial=0)
    ranges = ordered[:, -1] - ordered[:, 0]
    suspects = np.flatnonzero(widest > ranges / (2 * _MAX_CODES + 1))
    narrowest = steps[suspects].min(axis=1, where=steps[suspects] > 0, initial=np.inf)
    suspects = suspects[narrowest < widest[suspects] / _FAR_IF_COMMON]

    found = {j: _find_knots(ordered[j]) for j in suspects.tolist()}
    return {j: knots for j, knots in found.items() if knots}


def _find_knots(values: Doubles) -> Knots | None:
    """Find the most codes below and above the bulk that are far enough from it, if any are."""
    distinct, counts = np.unique(values, return_counts=True)
    choices = product(range(_MAX_CODES + 1), repeat=2)
    for n_below, n_above in sorted(choices, key=sum, reverse=True):
        first = n_below
        last = len(distinct) - 1 - n_above
        if first >= last or n_below + n_above == 0:
            continue
        bulk_counts = counts[first : last + 1]
        bulk_rows = bulk_counts.sum()
        are_common = bulk_rows <= (1 - _COMMON) * len(values)
        far = _FAR_IF_COMMON if are_common else _FAR
        reach = far * (distinct[last] - distinct[first])
        if (
            (n_below == 0 or distinct[first] - distinct[first - 1] > reach)
            and (n_above == 0 or distinct[last + 1] - distinct[last] > reach)
            and bulk_rows >= _MIN_BULK_ROWS
            and bulk_rows - bulk_counts.max() >= _MIN_VARIED * len(values)
        ):
            places = np.cumsum([0, *[_NEW_DISTANCE] * n_below, 1, *[_NEW_DISTANCE] * n_above])
            knots = np.r_[distinct[: first + 1], distinct[last:]]
            return Knots(knots, places / places[-1], (distinct[first], distinct[last]))
    return None
