"""Finds what a Dataset knows of the table behind each entry: its sizes, and how it was split.

An entry is traced by its `split_id`. So a dropped or changed label does no harm, and a run that
`xr.concat` joined is not given the first run's table.
"""

import math
import re
from functools import cached_property
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from ...labels import SPLIT_ID
from ...resampling.strata import Strata
from ...store.definition import DataEntry, Definition
from ...store.folder import definition_of
from ...store.results.majority import training_counts
from ...store.results.split_ids import data_points_of, with_split_ids
from ..sketch import all_sketches
from .statistics import as_rows, of_each_row

_UNSTRATIFIED_SPLITTER = re.compile(
    r"((Repeated|Group)?KFold|(Group)?ShuffleSplit|Leave(OneGroup|PGroups)Out)\("
)


class TableFacts:
    """The tables behind the entries of a metric, which `by_split` has arranged as `values`."""

    def __init__(self, dataset: xr.Dataset, values: xr.DataArray) -> None:
        self._study = definition_of(dataset)
        self._dataset = with_split_ids(dataset, self._study) if self._study else dataset
        self._values = values

    def facts(self, entry: int) -> dict[str, int]:
        """Give the counts that describe an entry's table, as far as they are known."""
        point = self._points[entry]
        if not self._study or point is None:
            return {}
        return self._facts_at(self._study, point, entry)

    def n_units(self, entry: int) -> float:
        """Count the groups of an entry's table, or else its rows. Unknown counts as infinite."""
        facts = self.facts(entry)
        return float(facts.get("groups") or facts.get("rows") or math.inf)

    def strata(self, entry: int) -> Strata | None:
        """Describe the classes of an entry's table, unless its splits were not stratified."""
        if not self._study and SPLIT_ID not in self._dataset.coords:
            return None  # the scores are from no run, but of the user's own making
        point = self._points[entry]
        if not self._study or point is None:
            return Strata(math.nan, math.nan, math.nan)
        if not _may_be_stratified(self._study.data[point.get("dataset", "")]):
            return None
        facts = self.facts(entry)
        rows = facts.get("rows", math.nan)
        return Strata(
            n_units=facts.get("groups") or rows,
            n_classes=facts.get("classes", math.nan),
            smallest_share=facts.get("smallest class", math.nan) / rows,
        )

    def _facts_at(self, study: Definition, point: dict[str, Any], entry: int) -> dict[str, int]:
        label = point.get("dataset", "")
        sketches = [sketch for sketch in all_sketches(self._dataset) if sketch.dataset == label]
        for sketch in sketches:
            if any(at | point == point | at for at in study.places_of(sketch.at)):  # they agree
                return sketch.facts

        # Only the first points of a grid are sketched.
        facts = {"groups": min((sketch.facts.get("groups", 0) for sketch in sketches), default=0)}
        if counts := next(filter(None, self._training_counts[entry]), None):
            sizes = np.rint(np.divide(counts, 1 - self._test_shares[entry])).astype(int).tolist()
            facts["rows"] = sum(sizes)
            facts["classes"] = len(sizes)
            facts["smallest class"] = max(1, min(sizes))
        return facts

    @cached_property
    def _points(self) -> list[dict[str, Any] | None]:
        """Each entry's data set and its parameters, or None where the study has no such table."""
        ids = self._by_entry(self._dataset.coords.get(SPLIT_ID, xr.DataArray(np.nan)))
        first_ids = ids[np.arange(len(ids)), np.isnan(ids).argmin(axis=1)]
        return data_points_of(first_ids, self._study) if self._study else [None] * len(ids)

    @cached_property
    def _training_counts(self) -> NDArray[Any]:
        return self._by_entry(training_counts(self._dataset))

    @cached_property
    def _test_shares(self) -> NDArray[Any]:
        return of_each_row(self._dataset, self._values, self._dataset["test_share"])

    def _by_entry(self, of_splits: xr.DataArray) -> NDArray[Any]:
        """Arrange values as entries × splits."""
        broadcast = of_splits.variable.set_dims(dict(self._values.sizes))
        index, rows = as_rows(self._dataset, self._values.copy(data=broadcast.values))
        return rows.reshape(len(index), -1)


def _may_be_stratified(data: DataEntry) -> bool:
    if isinstance(data.cv, str):  # a splitter, which `stratify` does not reach
        return not _UNSTRATIFIED_SPLITTER.match(data.cv)
    return data.stratify
