"""Cross-validation: each row is tested once, by a model that was trained on the other folds."""

import contextlib
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...data.splits import Rows
from ...errors import InputError, MissingPredictionsError
from ..groups import count_classes_by_group
from ..t_tests import TTest, t_over_units
from .base import Scheme, SplitOptions, SplitPattern, SplitScores, corrected_t_test


class KFold(Scheme):
    """Folds that are shuffled anew in each repetition."""

    name = "k-fold"
    is_partition = True

    def recognises(self, pattern: SplitPattern) -> bool:
        return pattern.is_partition and not pattern.tests_single_rows

    def test(self, scores: SplitScores) -> TTest:
        return corrected_t_test(self, scores)


class SameKFold(KFold):
    """Folds that every repetition shares, as from a splitter with its own seed or no shuffling."""

    name = "same k-fold"
    repeats_splits = True
    if_reshuffled = KFold.name

    def recognises(self, pattern: SplitPattern) -> bool:
        return super().recognises(pattern) and not pattern.reshuffles


class LeaveOneOut(Scheme):
    """A fold for each row."""

    name = "leave-one-out"
    is_partition = True
    pools_folds = True
    repeats_splits = True

    def recognises(self, pattern: SplitPattern) -> bool:
        return pattern.is_partition and pattern.tests_single_rows

    def test(self, scores: SplitScores) -> TTest:
        # A pooled metric is only repeated along the folds, so their spread could not stand in.
        if scores.influence and scores.n_repetitions:
            with contextlib.suppress(MissingPredictionsError):
                return t_over_units(scores.influence(), test_share=1, is_partition=True)
        return super().test(scores)

    def describe(self, options: SplitOptions) -> str:
        return "leave-one-out cross-validation"


def k_fold(
    y: NDArray[Any], groups: NDArray[Any] | None, k: int, stratify: bool, rng: np.random.Generator
) -> list[Rows]:
    """Give each fold's test rows.

    These are our own folds, so that no upgrade of scikit-learn changes a stored run.
    """
    if groups is None:
        fold_of_row = _folds_of_rows(y, k, stratify, rng)
    else:
        fold_of_row = _folds_of_groups(y, groups, k, stratify, rng)
    return [np.flatnonzero(fold_of_row == fold) for fold in range(k)]


def _folds_of_rows(y: NDArray[Any], k: int, stratify: bool, rng: np.random.Generator) -> Rows:
    _check_enough(len(y), "rows", k)
    order = rng.permutation(len(y))
    if stratify:
        order = order[np.argsort(y[order], kind="stable")]
    fold_of_row = np.empty(len(y), int)
    fold_of_row[order] = np.arange(len(y)) % k
    return fold_of_row


def _folds_of_groups(
    y: NDArray[Any], groups: NDArray[Any], k: int, stratify: bool, rng: np.random.Generator
) -> Rows:
    """Give each group, in random order, to the fold that is shortest of its commonest class."""
    group_of_row, class_counts = count_classes_by_group(y, groups, stratify)
    n_groups, n_strata = class_counts.shape
    _check_enough(n_groups, "groups", k)
    fold_of_group = np.empty(n_groups, int)
    fold_counts = np.zeros((k, n_strata), int)
    for group in rng.permutation(n_groups):
        commonest = class_counts[group].argmax()
        fold = np.lexsort([fold_counts.sum(axis=1), fold_counts[:, commonest]])[0]
        fold_of_group[group] = fold
        fold_counts[fold] += class_counts[group]
    return fold_of_group[group_of_row]


def _check_enough(count: int, what: str, k: int) -> None:
    if k > count:
        raise InputError(f"cv asks for {k:,} folds, but the data has only {count:,} {what}.")
