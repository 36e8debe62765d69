"""What a resampling scheme decides: how its folds are scored, tested and described."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np

from ...errors import MissingPredictionsError
from ..t_tests import (
    JACKKNIFE_OVER_SPLITS,
    NO_TEST,
    OVER_REPETITIONS,
    Doubles,
    Influence,
    TTest,
    t_over_splits,
    t_over_test_set,
    t_over_units,
    t_test,
    with_chance_of_fits,
    with_chance_of_training_rows,
)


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


@dataclass(frozen=True)
class SplitScores:
    """A method's scores on one data set, or the differences between two methods' scores."""

    by_split: Doubles  # repetitions by folds, with NaN where there is no score
    test_share: float
    n_units: Callable[[], float]  # counts the groups, or else the rows; infinite if not known
    # It reads the predictions, or raises MissingPredictionsError. A metric of the model has None.
    influence: Callable[[], Influence] | None
    # It bounds the variance that stratified splits hide, or raises MissingPredictionsError.
    hidden_variance: Callable[[], float]
    may_describe_model: bool = False  # as a count of leaves does

    @property
    def by_repetition(self) -> Doubles:
        return np.asarray(np.nanmean(self.by_split, axis=1))

    @property
    def n_repetitions(self) -> int:
        return int(np.count_nonzero(~np.isnan(self.by_repetition)))


class Scheme:
    """A kind of resampling.

    This base class stands for splits that no subclass recognises, such as time-ordered ones.
    """

    # Run folders and the coordinate `split_scheme` store this.
    name: ClassVar[str] = "other"
    # What a reader must know of its tests, by their names.
    cautions: ClassVar[dict[str, str]] = {
        NO_TEST: "No test applies to time-ordered, unknown or averaged folds, to too few groups or "
        "cases, or to leave-one-out or one split for a metric of the model, or without predictions "
        "or the metric's function",
        JACKKNIFE_OVER_SPLITS: "If the splits are stratified, a trait of the model is judged for "
        "tables with these class shares, which an intercept or a threshold follows",
    }
    # Metrics come from a repetition's folds together, as one fold is too small for them.
    pools_folds: ClassVar[bool] = False
    # Each round of folds tests every row once.
    is_partition: ClassVar[bool] = False
    # Every repetition has the same splits.
    repeats_splits: ClassVar[bool] = False
    # Every repetition tests the same rows, and no model is trained on them.
    has_one_test_set: ClassVar[bool] = False
    # What a scheme with recurring test rows really is, should they prove to change.
    if_reshuffled: ClassVar[str | None] = None

    def recognises(self, pattern: SplitPattern) -> bool:
        """Say whether a splitter's splits are of this scheme."""
        return True

    def test(self, scores: SplitScores) -> TTest:
        """Test the mean score, where all repetitions use one table."""
        return TTest(NO_TEST, scores.n_repetitions)

    def test_on_fresh_data(self, scores: SplitScores) -> TTest:
        """Test the mean score, where each repetition draws its own data."""
        if scores.n_repetitions > 1:
            return t_test(OVER_REPETITIONS, scores.by_repetition)
        return self.test(scores)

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


def corrected_t_test(scheme: Scheme, scores: SplitScores) -> TTest:
    """Test scores on splits that share rows: over the rows if there are predictions."""
    values = scores.by_split
    if scheme.repeats_splits:
        values = np.nanmean(values, axis=0)  # repetitions add no evidence
    why_not_over_rows = ""
    if scores.influence and scores.n_repetitions:
        try:
            return _test_over_rows(scheme, scores.influence(), scores.test_share, values)
        except MissingPredictionsError as error:
            why_not_over_rows = str(error)
    try:
        return _test_over_splits(scheme, scores, values)
    except MissingPredictionsError as error:
        raise MissingPredictionsError(f"{error} {why_not_over_rows}".strip()) from error


def _test_over_rows(
    scheme: Scheme, influence: Influence, test_share: float, values: Doubles
) -> TTest:
    if influence.n_splits == 1:  # one fit tells nothing of others
        return t_over_test_set(influence)
    return with_chance_of_fits(t_over_units(influence, test_share, scheme.is_partition), values)


def _test_over_splits(scheme: Scheme, scores: SplitScores, values: Doubles) -> TTest:
    test = t_over_splits(values, scores.test_share, scheme.is_partition, scores.n_units())
    if math.isnan(test.se):
        return test
    if scores.may_describe_model:
        test = with_chance_of_training_rows(test, values, scores.test_share)
    return test._replace(se=math.sqrt(test.se**2 + max(0, scores.hidden_variance())))
