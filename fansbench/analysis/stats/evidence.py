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
from ...labels import COPIED, FOLD, MAJORITY, NEEDS, RESAMPLED, is_time
from ...metrics.prediction import LabelledPrediction, pooled
from ...randomness import seeded_globally
from ...resampling.schemes.base import Scheme, SplitScores
from ...resampling.t_tests import NO_TEST_OF_COPIES, Influence, TTest
from ...store.folder import definition_of
from ...store.results.majority import training_counts
from ..kept_predictions import KeptPredictions, PredictionSource
from ..metric_functions import built_in_name, is_of_predictions, scorer_of
from .class_shares import ShareEffect
from .influence import IN_CLOSED_FORM, TestedRows, by_jackknife, by_swapping, join_cells
from .metric_kind import MetricKind
from .statistics import as_rows, by_entry, by_split, marked, of_each_row, places, schemes_of_rows
from .table_facts import TableFacts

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
        self.tables = TableFacts(dataset, self.values)
        self.kind = MetricKind(dataset, metric, self.values)
        self._share_effect = ShareEffect(self.kind, self.scores)
        self._dataset = dataset
        self._metric = metric
        self._schemes = schemes_of_rows(dataset, self.values)
        self._test_shares = of_each_row(dataset, self.values, dataset["test_share"])
        self._is_resampled = of_each_row(dataset, self.values, marked(dataset, RESAMPLED))
        self._is_copied = of_each_row(dataset, self.values, marked(dataset, COPIED))
        study = definition_of(dataset)
        self._lists_majority = not study or MAJORITY in study.methods
        # Means over folds vary less than folds do, and would pass for single splits.
        self._has_lost_folds = bool(study and study.folds) and FOLD not in dataset.coords
        self._kept = KeptPredictions(dataset, predictions)
        self._slow_influences: dict[tuple[int, bytes], Influence] = {}
        self._were_given = predictions is not None

    def mean(self, entry: int, minus: int | None = None) -> float:
        """Give an entry's mean score, or its mean difference from another on the splits of both."""
        entries = [entry] if minus is None else [entry, minus]
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
            by_split = np.subtract.reduce(self.scores[entries])
            return float(np.nanmean(np.nanmean(by_split, axis=1)))

    def perfect_score(self, entry: int) -> float:
        """Give the mean score of perfect predictions on an entry's splits, or NaN if unknown."""
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
            return float(np.nanmean(self.kind.perfect_scores[entry]))

    def test(self, entry: int, minus: int | None = None) -> TTest:
        """Test an entry's mean score, or its mean difference from another."""
        if self._is_copied[entry] and not is_time(self._metric):
            return TTest(NO_TEST_OF_COPIES, 0)
        entries = [entry] if minus is None else [entry, minus]
        scheme = self._schemes[entry]
        if self._has_lost_folds:
            scheme = Scheme()  # which has no test on one table
        # An entry may have no values, or infinite ones.
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
            by_split = np.subtract.reduce(self.scores[entries])
            is_used = ~np.isnan(by_split)
            influence = None
            if is_of_predictions(self._dataset, self._metric):
                influence = partial(self._influence, entries, is_used)
            scores = SplitScores(
                by_split,
                self._test_shares[entry],
                partial(self.tables.n_units, entry),
                influence,
                partial(self._hidden_variance, entries, is_used),
                self.kind.may_describe_model,
            )
            test = scheme.test if self.is_fixed[entry] else scheme.test_on_fresh_data
            return test(scores)

    def bias(self, entry: int) -> float:
        """Give the amount by which small test sets raise an entry's mean, or 0 if not known."""
        if built_in_name(self._dataset, self._metric) in IN_CLOSED_FORM:
            return 0.0  # these are means over rows, or over pairs of them
        try:
            return self.test(entry).bias
        except MissingPredictionsError:
            return 0.0

    def _hidden_variance(self, entries: list[int], is_used: NDArray[np.bool_]) -> float:
        strata = self.tables.strata(entries[0])
        if not (strata and self._share_effect.depends_on_shares(strata.n_classes)):
            return 0.0
        return self._share_effect.variance(entries, is_used, strata)

    def _influence(self, entries: list[int], is_used: NDArray[np.bool_]) -> Influence:
        """Find the rows' influence on an entry's score, or on the difference of two."""
        first, *others = (self._cached_influence(entry, is_used) for entry in entries)
        for other in others:
            if not np.array_equal(first.unit, other.unit):
                raise InputError("These predictions are not all of the same test rows.")
            first = first.minus(other)
        return first

    def _cached_influence(self, entry: int, is_used: NDArray[np.bool_]) -> Influence:
        """Remember what the jackknife found. The closed forms are quick, and too large to keep."""
        if built_in_name(self._dataset, self._metric) in IN_CLOSED_FORM:
            return self._influence_on_score(entry, is_used)
        key = entry, is_used.tobytes()
        if key not in self._slow_influences:
            self._slow_influences[key] = self._influence_on_score(entry, is_used)
        return self._slow_influences[key]

    def _influence_on_score(self, entry: int, is_used: NDArray[np.bool_]) -> Influence:
        scheme = self._schemes[entry]
        by_split = self._read(entry, is_used)
        cells = _scored_together(scheme, by_split)
        rows = _join(scheme, cells)
        if self._is_resampled[entry] and len({repetition for repetition, _ in cells}) > 1:
            raise MissingPredictionsError("Each repetition numbers the table's rows differently.")
        _check_rows_recur(rows)
        split, cell = next(iter(cells.items()))
        stored = self.scores[entry][split]
        if scheme.pools_folds:
            stored = np.mean(self.scores[entry][split[0]][is_used[split[0]]])
        closed_form = IN_CLOSED_FORM.get(built_in_name(self._dataset, self._metric) or "")
        if closed_form:
            # The Dataset may have been rescaled, or joined to a run with other predictions.
            if not _agree(closed_form(join_cells([cell], [0])).score, stored):
                raise MissingPredictionsError(
                    f"The kept predictions do not give this selection's {self._metric}."
                )
            return closed_form(rows)

        score = scorer_of(self._dataset, self._metric, self.places[entry])
        with seeded_globally(0), caught_warnings():
            if not _agree(score(cell), stored):
                raise InputError(
                    f"The kept predictions and this function do not give the stored {self._metric} "
                    "on the selected rows."
                )
            if scheme.has_one_test_set or scheme.pools_folds:
                return by_jackknife(score, join_cells([cell], [0]))
            _check_can_be_pooled(score, cell)
            own_scores = np.array([self.scores[entry][split] for split in cells])
            influence = by_jackknife(score, rows)
            swapped = by_swapping(score, rows, own_scores)
        # Average precision, for one, is too high in a fold that has few cases.
        return influence._replace(bias=float(own_scores.mean() - influence.score), swapped=swapped)

    def _read(
        self, entry: int, is_used: NDArray[np.bool_]
    ) -> dict[tuple[int, int], LabelledPrediction]:
        """Read an entry's predictions, by the positions of their repetition and fold."""
        if self.places[entry]["classifier"] == MAJORITY and not self._lists_majority:
            return self._predict_majority(entry, is_used)
        n_rows = self.tables.facts(entry).get("rows", 1)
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

    def _predict_majority(
        self, entry: int, is_used: NDArray[np.bool_]
    ) -> dict[tuple[int, int], LabelledPrediction]:
        """Predict as `majority` would, for the rows on which another method was tested."""
        # Only now, as it imports scikit-learn.
        from ...metrics.majority import counts_of_table, predict_majority

        n_points = len(self.index) // self.values.sizes["classifier"]
        others = [
            other for other in range(entry % n_points, len(self.index), n_points) if other != entry
        ]
        complete = [other for other in others if not np.isnan(self.scores[other][is_used]).any()]
        counts_by_split = by_entry(self._dataset, self.values, training_counts(self._dataset))[
            entry
        ]
        if not complete or not all(counts_by_split[is_used]):
            raise MissingPredictionsError("These results lack what `majority` predicts from.")
        by_split = {}
        for split, cell in self._read(complete[0], is_used).items():
            classes = cell.prediction.classes
            predicted = counts_by_split[split]
            if self._schemes[entry].pools_folds:
                predicted = counts_of_table(predicted, cell.y, classes)
            tested = predict_majority(cell.y, classes, predicted)
            prediction = tested.prediction._replace(rows=cell.prediction.rows)
            by_split[split] = cell._replace(prediction=prediction)
        return by_split


def _agree(computed: float, stored: float) -> bool:
    return math.isclose(computed, stored, abs_tol=1e-9)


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


def computation_keys(dataset: xr.Dataset, metric: str) -> list[bytes]:
    """Give each entry a key that its copies share.

    Cells are repeated along the dimensions that do not reach them. A copy has even the same
    `seconds`, while cells that were computed apart do not, however alike their scores. Unlike
    the study's definition, that survives `xr.concat` and a dimension of the user's own.
    """
    values = by_split(dataset, metric)
    columns = [as_rows(dataset, values)[1]]
    if "seconds" in dataset and by_split(dataset, "seconds").sizes == values.sizes:
        seconds = by_split(dataset, "seconds").transpose(*values.dims)
        columns.append(as_rows(dataset, seconds)[1])
    return [row.tobytes() for row in np.hstack(columns)]


def check_confidence(confidence: Any) -> None:
    if not (isinstance(confidence, int | float) and 0 < confidence < 1):
        raise InputError(f"confidence must lie between 0 and 1, not {confidence!r}.")
