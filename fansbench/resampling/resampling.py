"""Decides which rows a repetition trains and tests on. docs/resampling.md has the rules."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..data.splits import Splits
from ..data.table import Table
from ..errors import InputError
from ..isolation import call_isolated
from .schemes.base import Scheme
from .schemes.fixed_test_set import FixedTestSet
from .schemes.hold_out import HoldOut, hold_out, hold_out_groups
from .schemes.k_fold import KFold, LeaveOneOut, SameKFold, k_fold
from .splitters import from_splitter, is_users_splitter


@dataclass(frozen=True)
class Resampling:
    """How a study splits one data set."""

    cv: Any  # None, a number of folds, or a scikit-learn splitter
    train_fraction: float
    stratify: bool

    def splits(self, table: Table, rng: np.random.Generator) -> Splits:
        """Make the splits of one repetition."""
        if table.test_from is not None:
            return self._fixed_test_set(table, table.test_from)
        if self.cv is None:
            return self._hold_out(table, rng)
        if isinstance(self.cv, int):
            return self._folds(table, rng)
        seed = int(rng.integers(2**31))
        if is_users_splitter(self.cv):
            what = f"the splitter {type(self.cv).__name__}"
            return call_isolated(what, from_splitter, self.cv, table, seed)
        return from_splitter(self.cv, table, seed)

    def _fixed_test_set(self, table: Table, first_test_row: int) -> Splits:
        if self.cv is not None:
            raise InputError("The data has a test set, so it cannot have cv too. Give one.")
        test = np.arange(first_test_row, len(table.y))
        return Splits(FixedTestSet.name, len(table.y), [(None, test)])

    def _hold_out(self, table: Table, rng: np.random.Generator) -> Splits:
        if table.groups is None:
            split = hold_out(table.y, self.train_fraction, self.stratify, rng)
        else:
            split = hold_out_groups(table.y, table.groups, self.train_fraction, self.stratify, rng)
        return Splits(HoldOut.name, len(table.y), [split])

    def _folds(self, table: Table, rng: np.random.Generator) -> Splits:
        tests = k_fold(table.y, table.groups, self.cv, self.stratify, rng)
        scheme: type[Scheme] = KFold
        if self.cv == table.count_units():  # one row or group to a fold, so nothing to shuffle
            tests.sort(key=min)
            scheme = LeaveOneOut if self.cv == len(table.y) else SameKFold
        return Splits(scheme.name, len(table.y), [(None, test) for test in tests])
