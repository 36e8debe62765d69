"""Gathers what the results say of a method at a point, and lets its scheme test that."""

import math
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from ...catch_warnings import caught_warnings
from ...errors import InputError, MissingPredictionsError
from ...labels import NEEDS, RESAMPLED
from ...metrics.prediction import LabelledPrediction, pooled
from ...randomness import seeded_globally
from ...resampling.schemes.base import Scheme, SplitScores
from ...resampling.t_tests import Influence, TTest
from ..kept_predictions import KeptPredictions, PredictionSource
from ..metric_functions import built_in_name, is_of_predictions, scorer_of
from ..sketch import sketches_of
from .influence import IN_CLOSED_FORM, TestedRows, by_jackknife, join_cells
from .statistics import as_rows, by_split, data_label, of_each_row, places, schemes_of_rows

# Further repetitions of a large table are not read. That can only widen an interval.
_MOST_TEST_ROWS = 2_000_000


class Evidence:
    """The scores in one metric. An entry is a method at a point of the grid, as in a summary."""

    def __init__(self, dataset: xr.Dataset, metric: str, predictions: PredictionSource) -> None:
        needed = {"fixed_data", "test_share", *dataset.attrs.get(NEEDS, "").split()}
        dropped = needed - set(dataset.coords)
        if dropped:
            raise InputError(
                f"The coordinate {min(dropped)!r} decides the test, and it was dropped."
            )
        self.values = by_split(dataset, metric)
        self.index, self.scores = as_rows(dataset, self.values)  # entries, repetitions, folds
        self.places = list(places(self.index))
        self.is_fixed = of_each_row(dataset, self.values, dataset["fixed_data"])
        self._dataset = dataset
        self._metric = metric
        self._schemes = schemes_of_rows(dataset, self.values)
        self._test_shares = of_each_row(dataset, self.values, dataset["test_share"])
        is_resampled = dataset.coords.get(RESAMPLED, xr.DataArray(False))
        self._is_resampled = of_each_row(dataset, self.values, is_resampled)
        self._kept = KeptPredictions(dataset, predictions)
        self._were_given = predictions is not None
        self._facts = {sketch.dataset: sketch.facts for sketch in reversed(sketches_of(dataset))}

    def facts(self, entry: int) -> dict[str, int]:
        """Give the counts that describe an entry's data, as far as they are known."""
        return self._facts.get(data_label(self._dataset, self.places[entry]), {})

    def test(self, entry: int, minus: int | None = None) -> tuple[float, TTest]:
        """Give an entry's mean score, or its mean difference from another, and the test of that."""
        entries = [entry] if minus is None else [entry, minus]
        scheme = self._schemes[entry]
        # An entry may have no values, or infinite ones.
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
            by_split = np.subtract.reduce(self.scores[entries])
            influence = None
            if is_of_predictions(self._dataset, self._metric):
                influence = partial(self._influence, entries, ~np.isnan(by_split))
            facts = self.facts(entry)
            n_units = facts.get("groups") or facts.get("rows", math.inf)
            scores = SplitScores(by_split, self._test_shares[entry], n_units, influence)
            test = scheme.test if self.is_fixed[entry] else scheme.test_on_fresh_data
            return float(np.nanmean(scores.by_repetition)), test(scores)

    def _influence(self, entries: list[int], is_used: NDArray[np.bool_]) -> Influence:
        """Find the rows' influence on an entry's score, or on the difference of two."""
        first, *others = (self._influence_on_score(entry, is_used) for entry in entries)
        for other in others:
            if not np.array_equal(first.unit, other.unit):
                raise InputError("These predictions are not all of the same test rows.")
            first = first._replace(deviation=first.deviation - other.deviation)
        return first

    def _influence_on_score(self, entry: int, is_used: NDArray[np.bool_]) -> Influence:
        scheme = self._schemes[entry]
        by_split = self._read(entry, is_used)
        cells = _scored_together(scheme, by_split)
        rows = _join(scheme, cells)
        if self._is_resampled[entry] and len({repetition for repetition, _ in cells}) > 1:
            raise MissingPredictionsError("Each repetition numbers the table's rows differently.")
        _check_rows_recur(rows)
        name = built_in_name(self._dataset, self._metric)
        if name in IN_CLOSED_FORM:
            return IN_CLOSED_FORM[name](rows)

        score = scorer_of(self._dataset, self._metric, self.places[entry])
        split, cell = next(iter(cells.items()))
        with seeded_globally(0), caught_warnings():
            if not math.isclose(score(cell), self.scores[entry][split], abs_tol=1e-9):
                raise InputError(
                    f"The kept predictions and this function do not give the stored {self._metric}."
                )
            if scheme.has_one_test_set or scheme.pools_folds:
                return by_jackknife(score, join_cells([cell], [0]))
            _check_can_be_pooled(score, cell)
            return by_jackknife(score, rows)

    def _read(
        self, entry: int, is_used: NDArray[np.bool_]
    ) -> dict[tuple[int, int], LabelledPrediction]:
        """Read an entry's predictions, by the positions of their repetition and fold."""
        n_rows = self.facts(entry).get("rows", 1)
        rows_per_repetition = n_rows * self._test_shares[entry] * is_used.sum(axis=1).max()
        most_repetitions = math.ceil(_MOST_TEST_ROWS / rows_per_repetition)
        repetitions = np.flatnonzero(is_used.any(axis=1))[:most_repetitions]
        place = dict(self.places[entry])
        if len(repetitions) < len(is_used):
            place["repetition"] = self.values["repetition"].values[repetitions].tolist()
        try:
            (found,) = self._kept.cells(place)
        except InputError as error:
            if self._were_given:
                raise
            # As for a file, or for the runs that xr.concat joined to the first.
            raise MissingPredictionsError(str(error)) from error
        by_split = {}
        for position, fold in np.argwhere(is_used[repetitions]).tolist():
            if found[position, fold] is None:
                raise MissingPredictionsError("A cell that failed has a score, but no predictions.")
            by_split[int(repetitions[position]), fold] = found[position, fold]
        return by_split


def _scored_together(
    scheme: Scheme, by_split: dict[tuple[int, int], LabelledPrediction]
) -> dict[tuple[int, int], LabelledPrediction]:
    """Give the rows behind each score, under the first split that has that score."""
    if not scheme.pools_folds:
        return by_split
    first = next(iter(by_split))
    # Further repetitions have the same folds.
    return {first: pooled([cell for split, cell in by_split.items() if split[0] == first[0]])}


def _join(scheme: Scheme, cells: dict[tuple[int, int], LabelledPrediction]) -> TestedRows:
    splits = [fold for _, fold in cells] if scheme.repeats_splits else range(len(cells))
    return join_cells(list(cells.values()), splits)


def _check_rows_recur(rows: TestedRows) -> None:
    """Make sure that a row's number means one row, which a data function's shuffling undoes."""
    numbers = rows.tested.prediction.rows
    class_of_row = np.empty(numbers.max() + 1, np.intp)
    class_of_row[numbers] = rows.stratum
    if not np.array_equal(class_of_row[numbers], rows.stratum):
        raise MissingPredictionsError("Each repetition numbers the table's rows differently.")


def _check_can_be_pooled(
    score: Callable[[LabelledPrediction], float], cell: LabelledPrediction
) -> None:
    """Make sure that a metric does not grow with the rows, as a count of errors does."""
    if not math.isclose(score(pooled([cell, cell])), score(cell), rel_tol=0.01):
        raise MissingPredictionsError("The metric depends on the number of test rows.")


def check_confidence(confidence: Any) -> None:
    if not (isinstance(confidence, int | float) and 0 < confidence < 1):
        raise InputError(f"confidence must lie between 0 and 1, not {confidence!r}.")
