"""Scores the kept predictions of a Dataset's cells, which need no run folder."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from ..analysis.kept_cells import index_of_dataset, study_of, with_all_dimensions
from ..analysis.stats.statistics import has_folds, scheme_names
from ..catch_warnings import caught_warnings
from ..errors import InputError
from ..labels import FOLD
from ..metrics.grid_values import placed
from ..metrics.majority import majority_in_place_of, score_quietly
from ..metrics.metric import Metric
from ..metrics.prediction import LabelledPrediction, pooled
from ..resampling.schemes import scheme_named
from ..store.results.majority import training_counts, with_majority_scores
from .rescoring import score_at


class _TestSet(NamedTuple):
    """The cells that are scored together: one, or all folds of a leave-one-out."""

    at: dict[str, Any]
    cells: list[tuple[int, ...]]  # their positions
    folds: list[LabelledPrediction]

    @property
    def dataset(self) -> str:
        return str(self.at.get("dataset", ""))


class DatasetScorer:
    """The scorer of a Dataset from `run` or `load`, or of a selection from one."""

    def __init__(self, dataset: xr.Dataset) -> None:
        self.study = study_of(dataset)
        self._given = dataset
        self._dataset = with_all_dimensions(dataset)
        self._index = index_of_dataset(self._dataset)

    def classes(self) -> dict[str, set[tuple[Any, ...]]]:
        """Give the classes of the predictions, by data set."""
        found = defaultdict(set)
        for test_set in self._test_sets():
            found[test_set.dataset].add(tuple(test_set.folds[0].prediction.classes.tolist()))
        return found

    def score(self, metrics: Mapping[str, Metric], positive: Mapping[str, Any]) -> xr.Dataset:
        """Give the Dataset with a variable for each metric, and with the scores of `majority`."""
        shape = self._index.entries.shape
        values = {name: np.full(shape, np.nan) for name in metrics}
        of_majority = defaultdict[str, Any](lambda: np.full(shape, np.nan))
        counts = self._of_each_cell(training_counts(self._dataset))
        for test_set in self._test_sets():
            label = positive[test_set.dataset]
            cells = tuple(np.transpose(test_set.cells))
            with caught_warnings():
                scores = score_at(test_set.at, metrics, pooled(test_set.folds), label)
            for name, value in scores.items():
                values[name][cells] = value
            for name, value in _score_majority(test_set, counts[cells], metrics, label).items():
                of_majority[name][cells] = value
        scored = self._given.assign(self._as_given(values))
        if not of_majority:
            return scored
        by_cell = self._as_given(of_majority)
        of_methods = set(by_cell.dims) - set(training_counts(self._given).dims)
        return with_majority_scores(scored, by_cell.max(of_methods))  # all that have one agree

    def _test_sets(self) -> Iterator[_TestSet]:
        entries = self._index.entries
        labels = {str(name): entries[name].values.tolist() for name in entries.dims}
        schemes = self._of_each_cell(scheme_names(self._dataset))
        together = defaultdict(list)
        for cell in filter(None, entries.values.flat):
            pools = has_folds(self._dataset) and scheme_named(schemes[cell]).pools_folds
            together[cell[:-1] if pools else cell].append(cell)
        for positions, cells in together.items():
            at = {name: labels[name][i] for name, i in zip(labels, positions, strict=False)}
            if len(at) == len(labels) or self._has_all_folds(at, len(cells)):
                yield _TestSet(at, cells, [self._index.read(cell) for cell in cells])

    def _has_all_folds(self, at: dict[str, Any], n_finished: int) -> bool:
        if self._dataset.sizes[FOLD] < self.study.folds:
            raise InputError(
                "Leave-one-out scores all its folds together. Select folds afterwards."
            )
        return n_finished == int((self._dataset["status"].sel(at) != "skipped").sum())

    def _of_each_cell(self, values: xr.DataArray) -> Any:
        return values.variable.set_dims(dict(self._index.entries.sizes)).values

    def _as_given(self, arrays: dict[str, Any]) -> xr.Dataset:
        """Give arrays over all dimensions those of the Dataset as it was given."""
        dimensions = self._index.entries.dims
        whole = xr.Dataset({name: (dimensions, array) for name, array in arrays.items()})
        selected = [name for name in dimensions if name not in self._given.dims]
        return whole.squeeze(selected).transpose(*self._given["accuracy"].dims)


def _score_majority(
    test_set: _TestSet, counts: Any, metrics: Mapping[str, Metric], positive: Any
) -> dict[str, float]:
    if not all(counts):  # earlier formats have none
        return {}
    of_majority = majority_in_place_of(test_set.folds, counts)
    return score_quietly(placed(metrics, test_set.at), of_majority, positive)
