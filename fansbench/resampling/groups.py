"""Counts the classes within groups, by which hold-outs and folds of groups are stratified."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..data.splits import Rows


def count_classes_by_group(
    y: NDArray[Any], groups: NDArray[Any], stratify: bool
) -> tuple[Rows, Rows]:
    """Give each row's group number, and a table of row counts by group and class.

    Without `stratify`, all rows count as one class.
    """
    group_of_row = np.unique(groups, return_inverse=True)[1]
    class_of_row = np.unique(y, return_inverse=True)[1] if stratify else np.zeros(len(y), int)
    counts = np.zeros((group_of_row.max() + 1, class_of_row.max() + 1), np.intp)
    np.add.at(counts, (group_of_row, class_of_row), 1)
    return group_of_row, counts
