"""Sets each predicted probability beside what happened, for calibration and thresholds."""

from collections import Counter
from collections.abc import Iterator
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import NDArray

from ...errors import InputError
from ...labels import COPIED, RESAMPLED, find_class
from ...metrics.prediction import LabelledPrediction
from ..kept_predictions import KeptPredictions, PredictionSource
from .statistics import Doubles, data_entries, data_label, marked, places, summary


class Outcomes(NamedTuple):
    """All predictions of one method at one point. A row is there as often as it was tested."""

    label: Any  # the class that they are about, or None for the likeliest class of each row
    probabilities: Doubles
    happened: NDArray[np.bool_]  # whether the row is of that class
    rows: NDArray[np.intp]  # equal for predictions of the same row
    units: NDArray[np.intp]  # equal for predictions of the same group, or else row
    hidden_copies: int = 1  # how often a row may recur under other numbers, at most

    def take(self, which: NDArray[Any]) -> "Outcomes":
        return self._replace(
            probabilities=self.probabilities[which],
            happened=self.happened[which],
            rows=self.rows[which],
            units=self.units[which],
        )


class PointOutcomes(NamedTuple):
    """The outcomes at one point of the grid, of the methods that have probabilities."""

    point: dict[str, Any]
    by_method: dict[str, Outcomes]

    @property
    def fullest(self) -> Outcomes:
        """Those of the method that finished the most cells."""
        return max(self.by_method.values(), key=lambda outcomes: len(outcomes.rows))


def positive_class(dataset: xr.Dataset, point: dict[str, Any]) -> Any:
    """Return the positive class that the study names for the data set at a point, if any."""
    entry = data_entries(dataset).get(data_label(dataset, point))
    return entry.positive if entry else None


def outcomes_by_point(
    dataset: xr.Dataset, predictions: PredictionSource, positive: Any
) -> Iterator[PointOutcomes]:
    """Read the predictions at each point of the grid at which some method has probabilities."""
    kept = KeptPredictions(dataset, predictions)
    methods = np.atleast_1d(dataset["classifier"].values).tolist()
    if "fixed_data" not in dataset.coords:
        raise InputError("The coordinate 'fixed_data' tells which rows recur, and it was dropped.")
    found_any = False
    for point in places(summary(dataset, "accuracy").loc[methods[:1]].index):
        del point["classifier"]
        selection = dataset.sel(point)
        is_fixed = bool(selection["fixed_data"].any())
        is_resampled = is_fixed and bool(marked(selection, RESAMPLED).any())
        is_copied = bool(marked(selection, COPIED).any())
        is_one_table = is_fixed and not is_resampled
        cells_by_method = kept.by_method(point)
        of_two = positive_class(dataset, point)
        if of_two is None:
            of_two = _rarest_class(cells_by_method)
        by_method = {}
        for method, repetitions in zip(methods, cells_by_method, strict=True):
            outcomes = outcomes_of(repetitions, of_two, positive, is_one_table)
            if outcomes and is_copied:
                # Any number of them may be copies of one row, which leaves no interval.
                outcomes = outcomes._replace(hidden_copies=len(outcomes.rows))
            elif outcomes and is_resampled:
                outcomes = outcomes._replace(hidden_copies=sum(map(bool, repetitions)))
            if outcomes:
                by_method[method] = outcomes
        if by_method:
            found_any = True
            yield PointOutcomes(point, by_method)
    if not found_any:
        raise InputError("No finished cell has probabilities.")


def _rarest_class(cells_by_method: list[list[list[LabelledPrediction]]]) -> Any:
    """Find the class with the fewest test rows, or the last of several. All methods share it."""
    counts: Counter[Any] = Counter()
    for repetitions in cells_by_method:
        for tested in chain(*repetitions):
            counts.update({label: np.sum(tested.y == label) for label in tested.prediction.classes})
    return min(sorted(counts, reverse=True), key=counts.__getitem__, default=None)


def describe_class(label: Any) -> str:
    """Name a class for an axis or a caption. None is the likeliest class of each row."""
    if label is None:
        return "the likeliest class"
    text = str(label)
    return f"class {text}" if text[-1:].isalnum() else f"class {text!r}"


def outcomes_of(
    repetitions: list[list[LabelledPrediction]],
    study_positive: Any,
    positive: Any = None,
    is_one_table: bool = True,
) -> Outcomes | None:
    """Join a method's cells. Give None if it has no probabilities.

    The study's positive class holds for two classes only, and `positive` for any number.
    """
    cells = [
        (repetition, tested)
        for repetition, folds in enumerate(repetitions)
        for tested in folds
        if tested.prediction.probabilities is not None
    ]
    if not cells:
        return None
    classes = np.unique(np.concatenate([tested.prediction.classes for _, tested in cells]))
    label = None
    if positive is not None:
        label = find_class(classes, positive)
    elif len(classes) == 2:
        label = find_class(classes, study_positive)

    parts = []
    for repetition, tested in cells:
        rows = tested.prediction.rows
        units = rows if tested.groups is None else tested.groups
        # A table that is drawn anew has other rows under the same numbers.
        table = np.int64(0 if is_one_table else repetition << 32)
        parts.append((*_one_against_rest(tested, label), table + rows, table + units))
    probabilities, happened, rows, units = map(np.concatenate, zip(*parts, strict=True))
    return Outcomes(label, probabilities.clip(0, 1), happened, rows, units)


def _one_against_rest(tested: LabelledPrediction, label: Any) -> tuple[Doubles, NDArray[np.bool_]]:
    """Give each row's probability of a class, and whether it is of that class."""
    classes = tested.prediction.classes
    probabilities = np.asarray(tested.prediction.probabilities)
    if label is None:
        return probabilities.max(axis=1), tested.y == classes[probabilities.argmax(axis=1)]
    # A drawn table may lack the class, whose probability is then 0.
    return probabilities[:, classes == label].sum(axis=1), tested.y == label


def join_tables(dataset: xr.Dataset, tables: dict[tuple[Any, ...], pd.DataFrame]) -> pd.DataFrame:
    """Join tables, each under its method and point, with a summary's index before their own."""
    index = summary(dataset, "accuracy").index
    keys = [tuple(place.values()) for place in places(index)]
    return pd.concat({key: tables[key] for key in keys if key in tables}, names=index.names)
