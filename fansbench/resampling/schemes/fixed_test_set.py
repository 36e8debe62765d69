"""One test set, which every repetition shares."""

import pandas as pd

from .base import Differences, Scheme, SplitOptions, SplitPattern, TTest
from .hold_out import HoldOut


class FixedTestSet(Scheme):
    """A test set of the user's, or a splitter's single split. Methods are compared on its rows."""

    name = "test set"
    test_names = (
        "paired t over rows",
        "paired t over groups",
        "paired bootstrap over rows",
        "paired bootstrap over groups",
    )
    has_one_test_set = True
    if_reshuffled = HoldOut.name

    def recognises(self, pattern: SplitPattern) -> bool:
        return pattern.n_splits == 1 and not pattern.reshuffles

    def test(self, differences: Differences) -> TTest:
        if not differences.n_repetitions:
            return super().test(differences)
        return differences.test_over_rows(differences.by_repetition)

    def caution(self, comparisons: pd.DataFrame, test_share: float) -> str | None:
        return "This compares the fitted models, and other training rows could rank them otherwise"

    def describe(self, options: SplitOptions) -> str:
        return "a separate test set" if options.cv is None else super().describe(options)
