"""Which rows a repetition trains on, and which it tests on. docs/resampling.md has the rules."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..data.classes import RARE
from ..data.splits import Rows, Split, Splits
from ..data.table import Table
from ..errors import InputError
from ..supervision import supervised
from . import schemes
from .splitters import from_splitter


@dataclass(frozen=True)
class Resampling:
    cv: Any  # None, a number of folds, or a scikit-learn splitter
    train_fraction: float
    stratify: bool

    def splits(self, table: Table, rng: np.random.Generator) -> Splits:
        rows = len(table.y)
        if table.test_from is not None:
            if self.cv is not None:
                raise InputError("The data has a test set, so it cannot have cv too. Give one.")
            return Splits(schemes.TEST_SET, rows, [(None, np.arange(table.test_from, rows))])
        if self.cv is None:
            if table.groups is None:
                split = hold_out(table.y, self.train_fraction, self.stratify, rng)
            else:
                split = self._hold_out_groups(table.y, table.groups, rng)
            return Splits(schemes.HOLD_OUT, rows, [split])
        if isinstance(self.cv, int):
            tests = k_fold(table.y, table.groups, self.cv, self.stratify, rng)
            scheme = schemes.LEAVE_ONE_OUT if self.cv == rows else schemes.K_FOLD
            if self.cv == table.count_units():  # one to a fold, so there is nothing to shuffle
                tests.sort(key=min)
                scheme = scheme if self.cv == rows else schemes.SAME_K_FOLD
            return Splits(scheme, rows, [(None, test) for test in tests])
        seed = int(rng.integers(2**31))
        if is_users_splitter(self.cv):
            what = f"the splitter {type(self.cv).__name__}"
            return supervised(what, from_splitter, self.cv, table, seed)
        return from_splitter(self.cv, table, seed)

    def _hold_out_groups(
        self, y: NDArray[Any], groups: NDArray[Any], rng: np.random.Generator
    ) -> Split:
        members, counts = _count_classes(y, groups, self.stratify)
        order, in_training = rng.permutation(len(counts)), np.zeros(len(counts), bool)
        for stratum in range(counts.shape[1]):
            own = order[counts[order].argmax(axis=1) == stratum]
            in_training[own[: max(1, min(_share(len(own), self.train_fraction), len(own) - 1))]] = 1
        if in_training.all():
            raise InputError(
                f"The data has {len(counts)} group(s). To test on one, a class needs two."
            )
        rows = rng.permutation(len(y))
        return Split(rows[in_training[members[rows]]], rows[~in_training[members[rows]]])


def is_users_splitter(cv: Any) -> bool:
    return not (isinstance(cv, int | None) or type(cv).__module__.startswith("sklearn."))


def hold_out(y: NDArray[Any], fraction: float, stratify: bool, rng: np.random.Generator) -> Split:
    order = rng.permutation(len(y))
    _, codes, counts = np.unique(y, return_inverse=True, return_counts=True)
    shuffled, in_training = codes[order], (counts < RARE)[codes[order]]
    if stratify:
        for label in range(len(counts)):
            rows = np.flatnonzero(shuffled == label)
            count = max(1, min(_share(len(rows), fraction), len(rows) - 1))
            in_training[rows[:count]] = True
    else:
        in_training[: _share(len(y), fraction)] = True
    if in_training.all() or not in_training.any():
        raise InputError(f"A train_fraction of {fraction} does not split {len(y)} rows in two.")
    return Split(order[in_training], order[~in_training])


def _share(count: int, fraction: float) -> int:
    return int(count * fraction + 0.5)


def k_fold(
    y: NDArray[Any], groups: NDArray[Any] | None, k: int, stratify: bool, rng: np.random.Generator
) -> list[Rows]:
    """Each fold's test rows. Our own, so that no upgrade of scikit-learn changes a stored run."""
    units, what = (len(y), "rows") if groups is None else (len(np.unique(groups)), "groups")
    if k > units:
        raise InputError(f"cv asks for {k:,} folds, but the data has only {units:,} {what}.")
    order, fold = rng.permutation(units), np.empty(units, int)
    if groups is None:
        order = order[np.argsort(y[order], kind="stable")] if stratify else order
        fold[order] = np.arange(units) % k
    else:
        members, counts = _count_classes(y, groups, stratify)
        filled = np.zeros((k, counts.shape[1]), int)
        for group in order:  # to the fold that is shortest of its commonest class
            fold[group] = np.lexsort([filled.sum(axis=1), filled[:, counts[group].argmax()]])[0]
            filled[fold[group]] += counts[group]
        fold = fold[members]
    return [np.flatnonzero(fold == each) for each in range(k)]


def _count_classes(y: NDArray[Any], groups: NDArray[Any], stratify: bool) -> tuple[Rows, Rows]:
    """Each row's group, and each group's rows in each class."""
    members, classes = (np.unique(each, return_inverse=True)[1] for each in (groups, y))
    counts = np.zeros((members.max() + 1, classes.max() * stratify + 1), np.intp)
    np.add.at(counts, (members, classes * stratify), 1)
    return members, counts
