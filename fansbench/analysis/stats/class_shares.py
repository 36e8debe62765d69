"""Says how much the chance in a table's class shares can move a metric, if the splits hide it."""

import math
import re
from functools import cached_property
from typing import NoReturn

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from ...errors import MissingPredictionsError
from ...labels import TIMES, direction_of, is_bounded_by_one, is_in_percent, is_mean_loss
from ...resampling.strata import Strata
from ...resampling.t_tests import ROUNDING, Doubles
from ...store.results.majority import perfect_scores
from ..tables.losses import own_sign
from .scores import known_direction
from .statistics import as_rows, by_entry, direction_of_key, metric_behind, metric_entries

_WITHOUT_TEST_ROWS = ("seconds", *TIMES, "n_selected", "coefficient_error")
_WITHIN_CLASSES = re.compile(r"(balanced_accuracy|recall)(_score|_macro)?")
_WITHIN_TWO_CLASSES = re.compile(r"roc_auc\w*|tabarena_error")


class ShareEffect:
    """The effect of the classes' shares on a metric, which `by_split` has arranged as `values`."""

    def __init__(self, dataset: xr.Dataset, metric: str, values: xr.DataArray) -> None:
        self._dataset = dataset
        self._metric = metric
        self._values = values
        _, self._scores = as_rows(dataset, values)
        self._kind = _kind_of(dataset, metric)
        self._entry = metric_behind(dataset, metric)

    def depends_on_shares(self, n_classes: int | None) -> bool:
        """Say whether the metric would change if the test rows had other class shares."""
        is_of_selection = direction_of_key(self._dataset, self._metric) is not None
        if self._kind in _WITHOUT_TEST_ROWS or is_of_selection:
            return False
        if self._entry and self._entry.ignores_test_rows:
            return False
        if n_classes == 2 and _WITHIN_TWO_CLASSES.fullmatch(self._kind):
            return False
        return not _WITHIN_CLASSES.fullmatch(self._kind)

    def variance(self, entries: list[int], is_used: NDArray[np.bool_], strata: Strata) -> float:
        """Bound the variance that it adds to one entry's mean, or to the difference of two."""
        if self._entry and self._entry.of_model:
            self._refuse("a function of the model that may read its test rows has no bound on that")
        perfect = self._perfect_scores[entries][:, is_used]
        distances = self._scores[entries][:, is_used] - perfect
        is_on_one_side = (distances >= -ROUNDING).all() or (distances <= ROUNDING).all()
        if not is_on_one_side:
            self._refuse("it has no known perfect score to bound that by")
        if len(entries) == 1 and not self._is_same_on_any_table(perfect):  # it cancels in a pair
            self._refuse("they may move its perfect score too, as they do that of a profit")
        a, *others = abs(distances.mean(axis=1)).tolist()
        b = others[0] if others else 0.0

        if self._kind == "accuracy":
            variance = strata.variance_of_mean(a, b, largest_loss=self._full_marks)
        elif is_mean_loss(self._kind):
            variance = strata.variance_of_mean(a, b)
        else:
            variance = strata.variance_of_ratio(a, b)
        if not math.isfinite(variance):
            raise MissingPredictionsError(
                f"Without predictions, a test of {self._metric} needs the sizes of the classes, "
                "and these results lack them. Run the study into its folder again."
            )
        return variance

    @cached_property
    def _perfect_scores(self) -> Doubles:
        """The score of a perfect prediction, by entry and split. It is NaN where unknown."""
        is_loss = direction_of(self._kind) is False or own_sign(self._kind) < 0
        perfect: xr.DataArray | float
        if is_bounded_by_one(self._kind):
            perfect = self._full_marks
        elif is_loss:
            perfect = 0
        else:
            perfect = perfect_scores(self._dataset).get(self._metric, math.nan)
        return by_entry(self._dataset, self._values, xr.DataArray(perfect))

    @cached_property
    def _full_marks(self) -> int:
        """The perfect score of a share, which the user may have turned into a percentage."""
        return 100 if is_in_percent(self._values, self._kind).any() else 1

    def _is_same_on_any_table(self, perfect: Doubles) -> bool:
        """Say whether a perfect score is known not to depend on the classes' shares."""
        return bool(self._kind or (abs(perfect) <= ROUNDING).all())

    def _refuse(self, cause: str) -> NoReturn:
        entry = self._entry
        remedy = "Use the metric that it was made from, or run the study with stratify=False."
        if entry and entry.of_model:
            remedy = (
                "If it scores predictions, write it as f(y_true, y_pred). Otherwise run the study "
                "with stratify=False, or again with a function that does not read X_test or y_test."
            )
        elif entry:
            remedy = (
                f"Give its function as metric={{{self._metric!r}: function}}, or as --metric "
                f"{entry.written or 'module:name'}. If the run kept no predictions, "
                f"run it again with --redo {self._metric}."
            )
        raise MissingPredictionsError(
            f"Stratified splits hide how the classes' shares move {self._metric}, and {cause}. "
            f"{remedy}"
        )


def _kind_of(dataset: xr.Dataset, metric: str) -> str:
    """Name what a variable measures, or give "". A label that the user chose says nothing."""
    entries = metric_entries(dataset)
    if metric in entries:
        written = str(entries[metric].written or "").lower().removeprefix("sklearn.metrics:")
        return "" if ":" in written else written
    is_known = metric in _WITHOUT_TEST_ROWS or known_direction(dataset, metric) is not None
    return metric if is_known else ""
