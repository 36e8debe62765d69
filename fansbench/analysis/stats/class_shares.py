"""Says how much the chance in a table's class shares can move a metric, if the splits hide it."""

import math
import re
from typing import NoReturn

import numpy as np
from numpy.typing import NDArray

from ...errors import MissingPredictionsError
from ...labels import is_bounded_by_one, is_mean_loss
from ...resampling.strata import Strata
from ...resampling.t_tests import ROUNDING, Doubles
from .metric_kind import MetricKind

_WITHIN_CLASSES = re.compile(r"(balanced_accuracy|recall)(_score|_macro)?")
_WITHIN_TWO_CLASSES = re.compile(r"roc_auc\w*|tabarena_error")


class ShareEffect:
    """The effect of the classes' shares on a metric, whose `scores` are by entry and split."""

    def __init__(self, kind: MetricKind, scores: Doubles) -> None:
        self._kind = kind
        self._scores = scores

    def depends_on_shares(self, n_classes: int | None) -> bool:
        """Say whether the metric would change if the test rows had other class shares."""
        if self._kind.ignores_test_rows:
            return False
        if n_classes == 2 and _WITHIN_TWO_CLASSES.fullmatch(self._kind.name):
            return False
        return not _WITHIN_CLASSES.fullmatch(self._kind.name)

    def variance(self, entries: list[int], is_used: NDArray[np.bool_], strata: Strata) -> float:
        """Bound the variance that it adds to one entry's mean, or to the difference of two."""
        kind = self._kind
        if kind.entry and kind.entry.of_model:
            self._refuse("nothing bounds that for a function of the model that may read its rows")
        perfect = kind.perfect_scores[entries][:, is_used]
        distances = self._scores[entries][:, is_used] - perfect
        is_on_one_side = (distances >= -ROUNDING).all() or (distances <= ROUNDING).all()
        if not is_on_one_side:
            self._refuse("it has no known perfect score to bound that by")
        if len(entries) == 1 and not self._is_same_on_any_table(perfect):  # it cancels in a pair
            self._refuse("they may move its perfect score too, as they do that of a profit")
        a, *others = abs(distances.mean(axis=1)).tolist()
        b = others[0] if others else 0.0

        if kind.name == "accuracy":
            variance = strata.variance_of_mean(a, b, largest_loss=kind.full_marks)
        elif is_mean_loss(kind.name):
            variance = strata.variance_of_mean(a, b)
        else:
            variance = strata.variance_of_ratio(a, b)
        if not math.isfinite(variance):
            raise MissingPredictionsError(
                f"Without predictions, a test of {kind.label} needs the sizes of the classes, "
                "and these results lack them. Run the study into its folder again."
            )
        return variance

    def _is_same_on_any_table(self, perfect: Doubles) -> bool:
        """Say whether a perfect score is known not to depend on the classes' shares."""
        has_fixed_limit = is_bounded_by_one(self._kind.family) and np.ptp(perfect) <= ROUNDING
        return bool(self._kind.name or has_fixed_limit or (abs(perfect) <= ROUNDING).all())

    def _refuse(self, cause: str) -> NoReturn:
        label = self._kind.label
        entry = self._kind.entry
        if entry is None:
            remedy = (
                "Use the metric that it was made from, or splits that are not stratified. If it is "
                "a key of a metric's dict in an older format, run the study into its folder again."
            )
        elif entry.of_model:
            remedy = (
                "If it scores predictions, write it as f(y_true, y_pred). If it describes the "
                "model, let it read no more of X and y than .shape, and run the study into its "
                "folder again, with --redo if the function changed."
            )
        else:
            remedy = "That leaves the test over rows."  # whose own error follows
        raise MissingPredictionsError(
            f"Stratified splits hide how the classes' shares move {label}, and {cause}. {remedy}"
        )
