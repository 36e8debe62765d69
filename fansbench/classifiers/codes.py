"""Finds codes such as -9999: a few values far outside all others (step 1 of docs/method.md).

Left where they are, they set the feature's scale, and the bandwidth blurs all that is real.
"""

from itertools import product
from typing import NamedTuple

import numpy as np

from .kernels.exact import Doubles

_MOST_CODES = 3  # on each side
# In ranges of the bulk, about where accuracy begins to fall. Many codes widen the quartiles too.
_FAR, _FAR_IF_MANY, _MANY = 10, 5, 0.2
_LEAST_BULK = 10  # rows: the range of fewer is often small by chance
_LEAST_VARIED = 0.05  # of all rows lie in the bulk, and off its commonest value
_NEW_DISTANCE = 0.5


class Knots(NamedTuple):
    """The piecewise linear map of a feature onto [0, 1] that draws its codes in."""

    values: Doubles
    places: Doubles
    bulk: tuple[float, float]


def find_codes(x: Doubles) -> dict[int, Knots]:
    """For each feature that has any. Features are the rows of `x`."""
    ordered = np.sort(x)
    steps = np.diff(ordered)
    widest = steps.max(axis=1, initial=0)
    # Two quick conditions that codes imply, as nearly every feature has none.
    gapped = np.flatnonzero(widest > (ordered[:, -1] - ordered[:, 0]) / (2 * _MOST_CODES + 1))
    narrowest = steps[gapped].min(axis=1, where=steps[gapped] > 0, initial=np.inf)
    suspects = gapped[narrowest < widest[gapped] / _FAR_IF_MANY].tolist()
    return {j: knots for j in suspects if (knots := _knots(ordered[j]))}


def _knots(values: Doubles) -> Knots | None:
    distinct, counts = np.unique(values, return_counts=True)
    end = len(distinct) - 1
    cuts = product(range(_MOST_CODES + 1), repeat=2)
    for below, above in sorted(cuts, key=sum, reverse=True):
        first, last = below, end - above
        if first >= last or not (below or above):
            continue
        bulk = counts[first : last + 1]
        far = _FAR_IF_MANY if bulk.sum() <= (1 - _MANY) * len(values) else _FAR
        reach = far * (distinct[last] - distinct[first])
        if (
            (not below or distinct[first] - distinct[first - 1] > reach)
            and (not above or distinct[last + 1] - distinct[last] > reach)
            and bulk.sum() >= _LEAST_BULK
            and bulk.sum() - bulk.max() >= _LEAST_VARIED * len(values)
        ):
            places = np.cumsum([0, *[_NEW_DISTANCE] * below, 1, *[_NEW_DISTANCE] * above])
            knots = np.r_[distinct[: first + 1], distinct[last:]]
            return Knots(knots, places / places[-1], (distinct[first], distinct[last]))
    return None
