"""Which rows a repetition trains on, and which it tests on. docs/evaluation.md has the rules."""

import copy
import hashlib
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..errors import InputError, describe_error
from ..randomness import seeded_globally
from ..warning_net import caught_warnings
from . import schemes
from .table import Table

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
        return Split(_others(test, self._rows) if train is None else train, test)

    def digest(self) -> str:
        digest = hashlib.sha256()
        for train, test in self._pairs:
            digest.update(
                np.r_[() if train is None else train, -1, test, -1].astype("<i8").tobytes()
            )
        return digest.hexdigest()[:16]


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
            return Splits(scheme, rows, [(None, test) for test in tests])
        return _from_splitter(self.cv, table, int(rng.integers(2**31)))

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


def hold_out(y: NDArray[Any], fraction: float, stratify: bool, rng: np.random.Generator) -> Split:
    order = rng.permutation(len(y))
    shuffled, in_training = y[order], np.zeros(len(y), bool)
    if stratify:
        for label in np.unique(y):
            rows = np.flatnonzero(shuffled == label)
            count = min(_share(len(rows), fraction), len(rows) - 1)
            if count < 2:
                raise InputError(
                    f"Class {label} has {len(rows)} rows, so a train_fraction of {fraction} "
                    "leaves it fewer than 2 to train on."
                )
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


def _others(test: Rows, rows: int) -> Rows:
    return np.delete(np.arange(rows), test)


def shared_groups(groups: NDArray[Any], train: Rows, test: Rows) -> list[Any]:
    return list(np.intersect1d(groups[train], groups[test]).tolist())


def _from_splitter(given: Any, table: Table, seed: int) -> Splits:
    splitter, name, rows = copy.deepcopy(given), type(given).__name__, len(table.y)
    is_random = hasattr(splitter, "random_state") and getattr(splitter, "shuffle", True)
    if reshuffles := bool(is_random and splitter.random_state is None):
        splitter.random_state = seed
    if len(getattr(splitter, "test_fold", table.y)) != rows:
        raise InputError(f"{name} lists {len(splitter.test_fold):,} rows, not the {rows:,} here.")
    X = table.values if table.origin == "array" else table.frame()
    X, groups = X if table.given is None else table.given, copy.copy(table.groups)
    try:
        with seeded_globally(seed), caught_warnings():
            pairs = list(_checked(splitter.split(X.copy(), table.y.copy(), groups), table, name))
    except InputError:
        raise
    except Exception as error:  # from the splitter
        hint = " Give the data its groups." if groups is None and "groups" in str(error) else ""
        cause = describe_error(error).rstrip(".")
        raise InputError(f"{name} cannot split the data. {cause}.{hint}") from error
    if not pairs:
        raise InputError(f"{name} gives no split.")
    return Splits(_scheme(splitter, pairs, rows, reshuffles), rows, pairs)


def _checked(pairs: Iterable[Any], table: Table, name: str) -> Iterable[tuple[Rows | None, Rows]]:
    rows = len(table.y)
    for fold, sides in enumerate(pairs):
        train, test = (np.arange(rows)[np.asarray(side)] if len(side) else side for side in sides)
        if not (len(train) and len(test)):
            raise InputError(f"In fold {fold}, {name} leaves no row to train on, or none to test.")
        if len(both := test[np.isin(test, train)]):
            raise InputError(
                f"In fold {fold}, the sides of {name} overlap: {len(both):,} row(s) are both "
                "trained on and tested."
            )
        if table.groups is not None and (split_up := shared_groups(table.groups, train, test)):
            raise InputError(
                f"In fold {fold}, {name} puts the group {split_up[0]!r} on both sides. Give cv a "
                "number, or a splitter that heeds groups, such as GroupKFold."
            )
        yield None if np.array_equal(train, _others(test, rows)) else train, test


def _scheme(splitter: Any, pairs: list[tuple[Rows | None, Rows]], rows: int, fresh: bool) -> str:
    """By what the splits are, since a user's splitter may be anything."""
    tested = np.concatenate([test for _, test in pairs])
    uses_all = all(train is None or len(train) + len(test) == rows for train, test in pairs)
    rounds = tested.reshape(-1, rows) if len(tested) % rows == 0 else None
    if uses_all and rounds is not None and (np.sort(rounds) == np.arange(rows)).all():
        if len(pairs) == len(tested) == rows:
            return schemes.LEAVE_ONE_OUT
        return schemes.K_FOLD if fresh else schemes.SAME_K_FOLD
    if len(pairs) == 1 and not fresh:
        return schemes.TEST_SET
    if any(kind.__name__ == "BaseShuffleSplit" for kind in type(splitter).__mro__):
        return schemes.HOLD_OUT if fresh else schemes.SAME_HOLD_OUTS
    return schemes.OTHER
