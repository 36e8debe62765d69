"""What a resampling scheme decides: how its folds are scored, tested and described."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

NO_TEST = "none applies"


class SplitPattern(NamedTuple):
    """What a splitter did in one repetition. A user's splitter is known by nothing else."""

    splitter: Any
    n_splits: int
    is_partition: bool  # each round of splits tests every row once, and trains on all the others
    tests_single_rows: bool  # there is one split for each row
    reshuffles: bool  # the next repetition gets other splits


class SplitOptions(NamedTuple):
    """What a study asked for on one data set."""

    cv: Any  # None, a number of folds, or a splitter's description
    stratify: bool
    train_fraction: float | None  # None where the grid varies it


class TTest(NamedTuple):
    """A test that refers a difference over its standard error to t with n − 1 degrees."""

    name: str
    se: float
    n: int


@dataclass(frozen=True)
class Differences:
    """The differences between two methods' scores on one data set."""

    by_split: NDArray[np.float64]  # repetitions by folds, with NaN where either has no score
    test_share: float
    test_over_rows: Callable[[NDArray[np.float64]], TTest]  # takes `by_repetition`

    @property
    def by_repetition(self) -> NDArray[np.float64]:
        return np.asarray(np.nanmean(self.by_split, axis=1))

    @property
    def n_repetitions(self) -> int:
        return int(np.count_nonzero(~np.isnan(self.by_repetition)))


def t_test(name: str, differences: NDArray[np.float64], overlap: float = 0.0) -> TTest:
    """Test the mean of the differences that are not NaN.

    `overlap` is the test size over the training size, where the splits share rows. It is the
    correction of Nadeau and Bengio (2003).
    """
    known = differences[~np.isnan(differences)]
    n = len(known)
    if n < 2:
        return TTest(name, math.nan, n)
    se = np.std(known, ddof=1) * math.sqrt(1 / n + overlap)
    return TTest(name, float(se), n)


class Scheme:
    """A kind of resampling.

    This base class stands for splits that no subclass recognises, such as time-ordered ones.
    """

    # Run folders and the coordinate `split_scheme` store this.
    name: ClassVar[str] = "other"
    # The names of the tests that `test` can return.
    test_names: ClassVar[tuple[str, ...]] = (NO_TEST,)
    # Metrics come from a repetition's folds together, as one fold is too small for them.
    pools_folds: ClassVar[bool] = False
    # Each round of folds tests every row once.
    is_partition: ClassVar[bool] = False
    # Every repetition tests the same rows, so a comparison needs their predictions.
    has_one_test_set: ClassVar[bool] = False
    # What a scheme with recurring test rows really is, should they prove to change.
    if_reshuffled: ClassVar[str | None] = None

    def recognises(self, pattern: SplitPattern) -> bool:
        """Say whether a splitter's splits are of this scheme."""
        return True

    def test(self, differences: Differences) -> TTest:
        """Test the differences, where all repetitions use one table."""
        return TTest(NO_TEST, math.nan, differences.n_repetitions)

    def test_on_fresh_data(self, differences: Differences) -> TTest:
        """Test the differences, where each repetition draws its own data."""
        if differences.n_repetitions > 1:
            return t_test("paired t", differences.by_repetition)
        return self.test(differences)

    def caution(self, comparisons: pd.DataFrame, test_share: float) -> str | None:
        """Say what a reader must know about these rows of `compare`, which have `test_names`."""
        if comparisons["difference"].isna().all():
            return None
        return (
            "No test applies to leave-one-out, time-ordered or unknown folds, "
            "or to a metric of the model on one test set"
        )

    def describe(self, options: SplitOptions) -> str:
        """Complete the sentence "Each method was assessed by ..."."""
        stratified = "stratified " if options.stratify else ""
        if isinstance(options.cv, int):
            return f"{stratified}{options.cv}-fold cross-validation"
        if options.cv is not None:
            return f"cross-validation with {options.cv}"
        if options.train_fraction is None:
            return f"a {stratified}random hold-out"
        percent = 100 * options.train_fraction
        return f"a {stratified}random hold-out that trains on {percent:g}% of the data"


def corrected_t_test(name: str, values: NDArray[np.float64], test_share: float) -> TTest:
    """Test differences from splits of one table, which share training rows."""
    return t_test(name, values, overlap=test_share / (1 - test_share))


def caution_on_retesting(comparisons: pd.DataFrame, test_share: float) -> str | None:
    """Warn where rows are tested more than once, as the corrected t then rejects too often."""
    if (comparisons["n"] * test_share > 1.01).any():
        return "Over repeated splits, p is too small for unstable methods, above all with groups"
    return None
