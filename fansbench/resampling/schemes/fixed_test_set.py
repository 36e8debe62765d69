"""One test set, which every repetition shares."""

import math
from typing import ClassVar

from ..t_tests import OVER_TEST_GROUPS, OVER_TEST_ROWS, TTest, t_over_test_set, t_test
from .base import Scheme, SplitOptions, SplitPattern, SplitScores
from .hold_out import HoldOut


class FixedTestSet(Scheme):
    """A test set of the user's, or a splitter's single split. Methods are compared on its rows."""

    name = "test set"
    cautions: ClassVar[dict[str, str]] = dict.fromkeys(
        [OVER_TEST_ROWS, OVER_TEST_GROUPS],
        "The test asks whether these fitted models differ on new rows, and not whether the "
        "methods would on other training rows",
    )
    repeats_splits = True
    has_one_test_set = True
    if_reshuffled = HoldOut.name

    def recognises(self, pattern: SplitPattern) -> bool:
        return pattern.n_splits == 1 and not pattern.reshuffles

    def test(self, scores: SplitScores) -> TTest:
        if not (scores.influence and scores.n_repetitions):
            return super().test(scores)
        test = t_over_test_set(scores.influence())
        of_seeds = t_test(test.name, scores.by_repetition)
        if not of_seeds.se > 0:
            return test
        # Welch and Satterthwaite's degrees of freedom, as few repetitions know their spread poorly.
        se = math.hypot(test.se, of_seeds.se)
        degrees = se**4 / (test.se**4 / test.degrees + of_seeds.se**4 / of_seeds.degrees)
        return test._replace(se=se, degrees=min(degrees, test.degrees))

    def describe(self, options: SplitOptions) -> str:
        return "a separate test set" if options.cv is None else super().describe(options)
