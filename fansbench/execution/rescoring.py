"""Scores kept predictions in the driver: for a further metric, and for pooled leave-one-out."""

from collections.abc import Collection, Iterator, Mapping
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..catch_warnings import caught_warnings
from ..errors import InputError, describe_error
from ..labels import describe_point
from ..metrics.built_in import STANDARD
from ..metrics.grid_values import by_dimensions, placed
from ..metrics.majority import MajorityScorer, majority_in_place_of, score_quietly
from ..metrics.metric import Metric, score_prediction
from ..metrics.prediction import LabelledPrediction, pooled
from ..randomness import seeded_globally
from ..resume.compare import describe_change
from ..resume.recheck import values_agree
from ..store.definition import METRICS
from ..store.migrate_majority import derive_majority
from ..store.predictions import Predictions
from ..store.record import Record
from ..store.results.cells import OK, PENDING, SKIPPED, Index
from ..store.results.results import Results
from ..study.imports import Importer


class Rescorer:
    """The metrics that need no fitted model, applied to the predictions of some results."""

    def __init__(
        self,
        results: Results,
        predictions: Predictions,
        metrics: Mapping[str, Metric],
        positive: Mapping[str, Any],  # by data set
        importer: Importer,  # for imports inside a metric
    ) -> None:
        self._results = results
        self._cells = results.cells
        self._predictions = predictions
        self._positive = positive
        self._importer = importer
        further = {name: metric for name, metric in metrics.items() if not metric.of_model}
        self._metrics = STANDARD | further
        self._cached_scorer = cache(self._majority_scorer)

    def complete(self, can_refit: bool = False) -> Iterator[Record]:
        """Give each cell with a prediction the metrics that it lacks, and yield their records.

        With `can_refit`, a cell that cannot be scored here becomes pending, for a worker to try.
        """
        cells = self._cells
        derive_majority(self._results, self._predictions)
        lacks_any = np.any([~cells.scored[name] for name in self._metrics], axis=0)
        with seeded_globally(0), self._importer.searching():
            for index, at in self._scorable_places(lacks_any):
                ok = cells.status[index] == OK
                names = [name for name in self._metrics if np.any(ok & ~cells.scored[name][index])]
                # There are none if the record of one of its copies has filled it.
                lacking = {name: self._metrics[name] for name in names}
                try:
                    records = [
                        self._score(index, at | self._labels(index, dimensions), list(metrics))
                        for dimensions, metrics in by_dimensions(lacking, at).items()
                    ]
                except InputError:
                    if not can_refit or cells.pools[index].any():
                        raise
                    cells.status[index] = PENDING
                    continue
                for record in records:
                    self._results.add(record)
                    yield record

    def _labels(self, index: Index, dimensions: Collection[str]) -> dict[str, Any]:
        """Give a cell's labels along some dimensions, which its own record may omit."""
        along = zip(self._cells.dimensions.items(), index, strict=False)
        return {name: labels[i] for (name, labels), i in along if name in dimensions}

    def verify(self) -> None:
        """Refuse a user's metric that now steadily gives another value for a kept prediction."""
        for name, metric in self._metrics.items():
            if metric.is_users:
                self._verify_metric(name)

    def _verify_metric(self, name: str) -> None:
        cells = self._cells
        has_value = cells.scored[name] & np.isfinite(cells.values[name])
        place = next(self._scorable_places(has_value), None)
        if place is None:
            return
        index, at = place
        at |= self._labels(index, self._metrics[name].grid)
        stored = float(np.ravel(cells.values[name][index])[0])
        try:
            with seeded_globally(0), self._importer.searching():
                now = self._score(index, at, [name]).values[name]
                again = self._score(index, at, [name]).values[name]
        except InputError:  # it may still work on the workers, which check it next
            return
        is_steady = repr(now) == repr(again)  # as text, so that NaN equals NaN
        if is_steady and not values_agree(stored, now):
            change = f"{name} was {stored:.6g} and is now {now:.6g}"
            how = f"computed again at {describe_point(at)}, {change}"
            raise InputError(describe_change(cells.definition, METRICS, name, how))

    def _scorable_places(self, marked: NDArray[np.bool_]) -> Iterator[tuple[Index, dict[str, Any]]]:
        """Yield the marked cells that have predictions. Pooled folds have one place together."""
        cells = self._cells
        ready = (cells.status == OK) & cells.has_prediction()
        yield from cells.places(marked & ready & ~cells.pools)
        if cells.definition.folds:
            has_all_folds = (ready | (cells.status == SKIPPED)).all(axis=-1)
            is_marked = (marked & ready & cells.pools).any(axis=-1)
            yield from cells.places(has_all_folds & is_marked)

    def _score(self, index: Index, at: dict[str, Any], names: list[str]) -> Record:
        folds = [self._predictions.read(kept) for kept in self._cells.kept(index) if kept]
        is_one_cell = len(index) == self._cells.status.ndim
        tested = folds[0] if is_one_cell else pooled(folds)
        metrics = {name: self._metrics[name] for name in names}
        positive = self._positive.get(at.get("dataset", ""))
        with caught_warnings() as caught:
            values = score_at(at, metrics, tested, positive)
        majority = self._score_majority(at, folds, tuple(names), positive)
        return Record(at, values, warnings=tuple(sorted(caught)), majority=majority, added=True)

    def _score_majority(
        self,
        at: dict[str, Any],
        folds: list[LabelledPrediction],
        names: tuple[str, ...],
        positive: Any,
    ) -> dict[str, float]:
        counts = self._results.majority.training_counts(at)
        if len(counts) != len(folds):  # earlier formats have none
            return {}
        metrics = placed({name: self._metrics[name] for name in names}, at)
        if len(folds) > 1 or any(metric.of_rows for metric in metrics.values()):
            return score_quietly(metrics, majority_in_place_of(folds, counts), positive)
        prediction, y, _, seed = folds[0]
        values = self._cached_scorer(names).score(y, prediction.classes, counts[0], seed, positive)
        return {name: values[name] for name in names}

    def _majority_scorer(self, names: tuple[str, ...]) -> MajorityScorer:
        return MajorityScorer({name: self._metrics[name] for name in names})


def score_at(
    at: dict[str, Any], metrics: Mapping[str, Metric], tested: LabelledPrediction, positive: Any
) -> dict[str, float]:
    """Score a kept prediction. Raise an InputError that names its place if a metric fails."""
    try:
        return score_prediction(placed(metrics, at), tested, positive)
    except Exception as error:  # from the user's function
        notes = " ".join(getattr(error, "__notes__", ()))
        cause = f"{describe_error(error).rstrip('.')}. {notes}"
        raise InputError(
            f"Cannot score the predictions at {describe_point(at)}. {cause}"
        ) from error
