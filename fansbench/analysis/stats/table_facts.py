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

from ...errors import MissingPredictionsError
from ...labels import SPLIT_ID
from ...resampling.strata import Strata
from ...store.definition import DataEntry
from ...store.folder import data_points_by_id, definition_of
from ...store.results.majority import training_counts
from ...store.results.split_ids import with_split_ids
from ...store.sketches import Sketch
from ..sketch import all_sketches
from .statistics import by_entry, of_each_row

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
        if sketch := self._own_sketch(entry):
            return sketch.facts
        if not self._sketches(entry):
            return {}  # without any, it is not known whether the rows have groups
        # Only the first points of a grid are sketched.
        counts = next(filter(None, self._training_counts[entry].flat), None)
        if not counts:
            return {}
        sizes = np.rint(np.divide(counts, 1 - self._test_shares[entry])).astype(int).tolist()
        return {"rows": sum(sizes), "classes": len(sizes), "smallest class": min(sizes)}

    def n_units(self, entry: int) -> float:
        """Count the groups of an entry's table, or else its rows. Unknown counts as infinite."""
        facts = self.facts(entry)
        return float(facts.get("groups") or facts.get("rows") or math.inf)

    def strata(self, entry: int) -> Strata | None:
        """Describe the classes of an entry's table, unless its splits were not stratified.

        Raise MissingPredictionsError if too little is known of the table for a test over splits.
        """
        if not self._study and SPLIT_ID not in self._dataset.coords:
            return None  # the scores are from no run, but of the user's own making
        point = self._points[entry]
        if not self._study or point is None:
            raise MissingPredictionsError(
                "Without predictions, a test needs the sizes of the data. These results lack "
                "them, as after xr.concat of runs with other data or seeds. Test each run alone, "
                "or select it and give its folder as predictions=."
            )
        has_groups = any(sketch.facts.get("groups") for sketch in self._sketches(entry))
        if has_groups and not self._own_sketch(entry):
            raise MissingPredictionsError(
                "Without predictions, a test needs the number of groups, which is kept only for "
                "the first points of a data function's grid. Run the others as their own study."
            )
        if not _may_be_stratified(self._study.data[point.get("dataset", "")]):
            return None
        facts = self.facts(entry)
        rows = facts.get("rows", math.nan)
        return Strata(
            n_units=facts.get("equal groups") or facts.get("groups") or rows,
            n_classes=facts.get("classes"),
            smallest_share=facts.get("smallest class", 0) / rows,
        )

    def _sketches(self, entry: int) -> list[Sketch]:
        """Give the sketches of an entry's data set, at any point of the grid."""
        point = self._points[entry]
        label = None if point is None else point.get("dataset", "")
        return [sketch for sketch in all_sketches(self._dataset) if sketch.dataset == label]

    def _own_sketch(self, entry: int) -> Sketch | None:
        for sketch in self._sketches(entry):
            places = self._study.places_of(sketch.at) if self._study else []
            if any(_agree(at, self._points[entry] or {}) for at in places):
                return sketch
        return None

    @cached_property
    def _points(self) -> list[dict[str, Any] | None]:
        """Each entry's data set and its parameters, or None where the study has no such table."""
        of_splits = self._dataset.coords.get(SPLIT_ID, xr.DataArray(np.nan))
        ids = by_entry(self._dataset, self._values, of_splits)[:, :, 0]
        if not self._study:
            return [None] * len(ids)
        find = data_points_by_id(self._dataset).find
        # They differ where other runs' repetitions were joined to the first's.
        ends = zip(np.fmin.reduce(ids, axis=1), np.fmax.reduce(ids, axis=1), strict=True)
        return [find(least) if find(least) == find(most) else None for least, most in ends]

    @cached_property
    def _training_counts(self) -> NDArray[Any]:
        return by_entry(self._dataset, self._values, training_counts(self._dataset))

    @cached_property
    def _test_shares(self) -> NDArray[Any]:
        return of_each_row(self._dataset, self._values, self._dataset["test_share"])


def _agree(place: dict[str, Any], other: dict[str, Any]) -> bool:
    """Say whether two places have the same labels along the dimensions that both name."""
    return all(place[name] == other[name] for name in place.keys() & other.keys())


def _may_be_stratified(data: DataEntry) -> bool:
    if isinstance(data.cv, str):  # a splitter, which `stratify` does not reach
        return not _UNSTRATIFIED_SPLITTER.match(data.cv)
    return data.stratify
