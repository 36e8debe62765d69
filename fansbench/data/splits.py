"""Holds splits of a table's rows."""

import hashlib
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Rows = NDArray[np.intp]


class Split(NamedTuple):
    """The rows to train on and to test on, as positions in a table."""

    train: Rows
    test: Rows


@dataclass(frozen=True, eq=False)
class Splits:
    """The splits of one repetition."""

    scheme: str
    _row_count: int
    # The training and test rows. To save memory, None stands for all rows but the test rows.
    _pairs: list[tuple[Rows | None, Rows]]

    def __len__(self) -> int:
        return len(self._pairs)

    def __getitem__(self, fold: int) -> Split:
        train, test = self._pairs[fold]
        if train is None:
            train = other_rows(test, self._row_count)
        return Split(train, test)

    def digest(self) -> str:
        digest = hashlib.sha256()
        for train, test in self._pairs:
            train_rows = () if train is None else train
            digest.update(np.r_[train_rows, -1, test, -1].astype("<i8").tobytes())
        return digest.hexdigest()[:16]


def other_rows(test: Rows, rows: int) -> Rows:
    return np.delete(np.arange(rows), test)


def shared_groups(groups: NDArray[Any], train: Rows, test: Rows) -> list[Any]:
    return list(np.intersect1d(groups[train], groups[test]).tolist())
