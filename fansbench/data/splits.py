"""The rows to train on and to test on, as positions in a table."""

import hashlib
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Rows = NDArray[np.intp]


class Split(NamedTuple):
    """Positions in a table."""

    train: Rows
    test: Rows


class Splits:
    """Those of one repetition. A training side that is just all other rows takes no memory."""

    def __init__(self, scheme: str, rows: int, pairs: list[tuple[Rows | None, Rows]]) -> None:
        self.scheme, self._rows, self._pairs = scheme, rows, pairs

    def __len__(self) -> int:
        return len(self._pairs)

    def __getitem__(self, fold: int) -> Split:
        train, test = self._pairs[fold]
        return Split(other_rows(test, self._rows) if train is None else train, test)

    def digest(self) -> str:
        digest = hashlib.sha256()
        for train, test in self._pairs:
            digest.update(
                np.r_[() if train is None else train, -1, test, -1].astype("<i8").tobytes()
            )
        return digest.hexdigest()[:16]


def other_rows(test: Rows, rows: int) -> Rows:
    return np.delete(np.arange(rows), test)


def shared_groups(groups: NDArray[Any], train: Rows, test: Rows) -> list[Any]:
    return list(np.intersect1d(groups[train], groups[test]).tolist())
