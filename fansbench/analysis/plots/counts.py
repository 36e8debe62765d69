"""Marks the estimates that rest on fewer repetitions than those beside them, as tables do."""

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

_NOTE = "† rests on fewer repetitions than others in its panel"


def mark_fewer(axis: Axes, x: ArrayLike, y: ArrayLike, counts: ArrayLike) -> None:
    """Mark some of a panel's points, given all of them and their numbers of repetitions."""
    points = np.column_stack([x, y])
    numbers = np.asarray(counts)
    is_short = (numbers < numbers.max(initial=0)) & np.isfinite(points).all(axis=1)
    for point in points[is_short]:
        axis.annotate("†", point, (2, 3), textcoords="offset points", fontsize="small")
    if is_short.any():
        axis.figure.supxlabel(_NOTE, fontsize="small", color="0.35")
