"""Random hold-outs: train on a share of the rows, and test on the rest."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...data.classes import RARE
from ...data.splits import Split
from ...errors import InputError
from ..groups import count_classes_by_group
from ..t_tests import TTest
from .base import Scheme, SplitPattern, SplitScores, corrected_t_test


class HoldOut(Scheme):
    """Hold-outs that are drawn anew in each repetition."""

    name = "hold-out"

    def recognises(self, pattern: SplitPattern) -> bool:
        return _is_shuffle_split(pattern) and pattern.reshuffles

    def test(self, scores: SplitScores) -> TTest:
        return corrected_t_test(self, scores)


class SameHoldOuts(Scheme):
    """Hold-outs from a splitter with its own seed, which every repetition shares."""

    name = "same hold-outs"
    repeats_splits = True
    if_reshuffled = HoldOut.name

    def recognises(self, pattern: SplitPattern) -> bool:
        return _is_shuffle_split(pattern) and not pattern.reshuffles and pattern.n_splits > 1

    def test(self, scores: SplitScores) -> TTest:
        return corrected_t_test(self, scores)


def _is_shuffle_split(pattern: SplitPattern) -> bool:
    # By name, so that reading results need not import scikit-learn.
    bases = [base.__name__ for base in type(pattern.splitter).__mro__]
    return "BaseShuffleSplit" in bases and not pattern.is_partition


def hold_out(y: NDArray[Any], fraction: float, stratify: bool, rng: np.random.Generator) -> Split:
    """Choose `fraction` of the rows to train on. Rare classes are always trained on."""
    order = rng.permutation(len(y))
    _, codes, class_sizes = np.unique(y, return_inverse=True, return_counts=True)
    shuffled_codes = codes[order]
    in_training = (class_sizes < RARE)[shuffled_codes]
    if stratify:
        for code in range(len(class_sizes)):
            rows = np.flatnonzero(shuffled_codes == code)
            in_training[rows[: _training_size(len(rows), fraction)]] = True
    else:
        in_training[: _round(len(y) * fraction)] = True
    if in_training.all() or not in_training.any():
        raise InputError(f"A train_fraction of {fraction} does not split {len(y)} rows in two.")
    return Split(order[in_training], order[~in_training])


def hold_out_groups(
    y: NDArray[Any], groups: NDArray[Any], fraction: float, stratify: bool, rng: np.random.Generator
) -> Split:
    """Choose `fraction` of the groups to train on, stratified by each group's commonest class."""
    group_of_row, class_counts = count_classes_by_group(y, groups, stratify)
    n_groups, n_strata = class_counts.shape
    order = rng.permutation(n_groups)
    strata = class_counts[order].argmax(axis=1)
    in_training = np.zeros(n_groups, bool)
    for stratum in range(n_strata):
        members = order[strata == stratum]
        in_training[members[: _training_size(len(members), fraction)]] = True
    if in_training.all():
        raise InputError(f"The data has {n_groups} group(s). To test on one, a class needs two.")
    rows = rng.permutation(len(y))
    is_training_row = in_training[group_of_row[rows]]
    return Split(rows[is_training_row], rows[~is_training_row])


def _training_size(size: int, fraction: float) -> int:
    """Take a share of a stratum, with at least one to train on and, if possible, one to test."""
    return max(1, min(_round(size * fraction), size - 1))


def _round(value: float) -> int:
    return int(value + 0.5)  # Python's own rounds halves to even
