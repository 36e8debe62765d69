"""Says how much the chance in a table's class shares can move a metric, if the splits hide it."""

import math
import re
from functools import cached_property

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from ...labels import TIMES
from ...resampling.strata import Strata, loss_by_spread
from ...resampling.t_tests import ROUNDING, Doubles
from ..metric_functions import built_in_name
from ..tables.losses import own_sign
from .scores import is_bounded_by_one, is_in_percent, known_direction
from .statistics import as_rows, by_split, direction_of_key

_WITHOUT_TEST_ROWS = ("seconds", *TIMES, "n_selected", "coefficient_error")
_WITHIN_CLASSES = re.compile(r"balanced_accuracy|recall(_macro)?")
_WITHIN_TWO_CLASSES = re.compile(r"roc_auc\w*|tabarena_error")


class ShareEffect:
    """The effect of the classes' shares on one metric, whose `scores` are by entry and split."""

    def __init__(self, dataset: xr.Dataset, metric: str, scores: Doubles) -> None:
        self._dataset = dataset
        self._metric = metric
        self._name = built_in_name(dataset, metric) or metric
        self._scores = scores

    def variance(self, entries: list[int], is_used: NDArray[np.bool_], strata: Strata) -> float:
        """Bound the variance that it adds to one entry's mean, or to the difference of two."""
        if not self._depends_on_shares(strata):
            return 0.0
        losses = [self._mean_loss(entry, is_used) for entry in entries]
        if self._name == "accuracy":
            return strata.hidden_variance(losses, largest_loss=_full_marks(self._scores))
        return strata.hidden_variance(losses)

    def _depends_on_shares(self, strata: Strata) -> bool:
        is_of_selection = direction_of_key(self._dataset, self._metric) is not None
        if self._name in _WITHOUT_TEST_ROWS or is_of_selection:
            return False
        if known_direction(self._dataset, self._metric) is None:
            return True  # a user's function's name says nothing
        if strata.n_classes == 2 and _WITHIN_TWO_CLASSES.fullmatch(self._name):
            return False
        return not _WITHIN_CLASSES.fullmatch(self._name)

    def _mean_loss(self, entry: int, is_used: NDArray[np.bool_]) -> float:
        """Give the distance of an entry's mean from a perfect score."""
        if self._losses is not None:
            return float(np.mean(self._losses[entry][is_used]))
        known = [losses[entry][is_used] for losses in self._standard_losses]
        return loss_by_spread(self._scores[entry][is_used], known) if known else math.nan

    @cached_property
    def _losses(self) -> Doubles | None:
        return _as_losses(self._dataset, self._metric, self._scores)

    @cached_property
    def _standard_losses(self) -> list[Doubles]:
        """The error rates and log losses of the same cells, as far as the Dataset has them."""
        sizes = by_split(self._dataset, self._metric).sizes
        found = []
        for name in ("accuracy", "log_loss"):
            if name in self._dataset and (values := by_split(self._dataset, name)).sizes == sizes:
                scores = as_rows(self._dataset, values.transpose(*sizes))[1]
                found.append(_as_losses(self._dataset, name, scores))
        return [losses for losses in found if losses is not None]


def _as_losses(dataset: xr.Dataset, metric: str, scores: Doubles) -> Doubles | None:
    """Give the distances of scores from a perfect one, or None if that is not known."""
    name = built_in_name(dataset, metric) or metric
    higher_is_better = known_direction(dataset, metric)
    if higher_is_better is False or own_sign(name) < 0:
        losses = own_sign(name) * scores
    elif higher_is_better and is_bounded_by_one(name):
        losses = _full_marks(scores) - scores
    else:
        return None
    return None if (losses < -ROUNDING).any() else losses


def _full_marks(scores: Doubles) -> int:
    """Give the perfect score of a share, which the user may have turned into a percentage."""
    return 100 if is_in_percent(scores, "accuracy").any() else 1
