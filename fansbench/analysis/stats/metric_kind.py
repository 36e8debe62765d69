"""Tells what a variable measures, as far as its test and its interval depend on that."""

import math
from functools import cached_property

import xarray as xr

from ...labels import direction_of, is_bounded_by_one, is_in_percent, is_time
from ...metrics.names import COVERED, SIGNED_ERROR
from ...resampling.t_tests import Doubles
from ...store.folder import definition_of
from ...store.results.majority import perfect_scores
from ..metric_functions import built_in_name
from ..tables.losses import own_sign
from .scores import known_direction
from .statistics import by_entry, direction_of_key, metric_behind

_OF_MODEL_ALONE = ("n_selected", "coefficient_error", SIGNED_ERROR, COVERED)


class MetricKind:
    """What is known of a variable, which `by_split` has arranged as `values`.

    A label that the user chose for a metric says nothing of it.
    """

    def __init__(self, dataset: xr.Dataset, label: str, values: xr.DataArray) -> None:
        self.label = label
        self.entry = metric_behind(dataset, label)
        self._dataset = dataset
        self._values = values

    @cached_property
    def name(self) -> str:
        """Our name for it or scikit-learn's, if it has no options of the user's. Otherwise ""."""
        if self.entry:
            written = str(self.entry.written or "").lower().removeprefix("sklearn.metrics:")
            return "" if ":" in written else written
        has_direction = known_direction(self._dataset, self.label) is not None
        return self.label if has_direction or self.label in _OF_MODEL_ALONE else ""

    @cached_property
    def family(self) -> str:
        """The name that tells its range, such as "recall" for a specificity, or else ""."""
        if not self.entry:
            return self.name
        function = self.entry.sklearn_function.removesuffix("_score")
        return built_in_name(self._dataset, self.label) or function

    @cached_property
    def ignores_test_rows(self) -> bool:
        """Whether it is known not to depend on which rows were tested."""
        is_of_selection = direction_of_key(self._dataset, self.label) is not None
        if is_of_selection or is_time(self.name) or self.name in _OF_MODEL_ALONE:
            return True
        return bool(self.entry and self.entry.ignores_test_rows)

    @cached_property
    def may_describe_model(self) -> bool:
        """Whether it could be a trait of the fitted model, as a score or a time is not."""
        if self.entry:
            return self.entry.of_model
        if self.name:
            return self.ignores_test_rows and not is_time(self.name)
        return definition_of(self._dataset) is not None  # the user derived it from some variable

    @cached_property
    def full_marks(self) -> int:
        """The perfect score of a share, which the user may have turned into a percentage."""
        return 100 if is_in_percent(self._values, self.family).any() else 1

    @cached_property
    def perfect_scores(self) -> Doubles:
        """The score of a perfect prediction, by entry and split. It is NaN where unknown."""
        perfect: xr.DataArray | float
        if self.ignores_test_rows:
            perfect = math.nan
        elif is_bounded_by_one(self.name):
            perfect = self.full_marks
        elif direction_of(self.name) is False or own_sign(self.name) < 0:
            perfect = 0
        else:
            perfect = self.full_marks * perfect_scores(self._dataset).get(self.label, math.nan)
        return by_entry(self._dataset, self._values, xr.DataArray(perfect))
