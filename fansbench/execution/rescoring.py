"""Scores kept predictions in the driver: for a further metric, and for pooled leave-one-out."""

import contextlib
from collections.abc import Iterator, Mapping
from itertools import islice
from typing import Any

import numpy as np

from ..catch_warnings import caught_warnings
from ..errors import InputError, describe_error
from ..labels import describe_point
from ..metrics.lookup import STANDARD
from ..metrics.metric import Metric, score_prediction
from ..metrics.prediction import pooled
from ..randomness import seeded_globally
from ..store.cells import OK, PENDING, SKIPPED, Index
from ..store.merging import changed
from ..store.predictions import Predictions
from ..store.record import Record
from ..store.results import Results
from ..study.imports import Importer


class Rescorer:
    """`positive` is by data set."""

    def __init__(
        self,
        results: Results,
        predictions: Predictions,
        metrics: Mapping[str, Metric],
        positive: Mapping[str, Any],
        importer: Importer,
    ) -> None:
        self._importer = importer  # for imports inside a metric
        self._results, self._predictions, self._positive = results, predictions, positive
        self._metrics = STANDARD | {
            name: each for name, each in metrics.items() if not each.of_model
        }

    def _places(self, marked: Any) -> Iterator[tuple[Index, dict[str, Any]]]:
        """Those of the marked cells that can be scored. Pooled folds have one place together."""
        cells = self._results.cells
        ready = (cells.status == OK) & cells.has_prediction()
        yield from cells.places(marked & ready & ~cells.pools)
        if cells.definition.folds:
            whole = (ready | (cells.status == SKIPPED)).all(axis=-1)
            yield from cells.places(whole & (marked & ready & cells.pools).any(axis=-1))

    def _score(self, index: Index, at: dict[str, Any], names: list[str]) -> Record:
        cells = self._results.cells
        folds = [self._predictions.read(each) for each in cells.kept(index) if each]
        tested = folds[0] if len(index) == cells.status.ndim else pooled(folds)
        metrics, positive = (
            {k: self._metrics[k] for k in names},
            self._positive.get(at.get("dataset", "")),
        )
        try:
            with caught_warnings() as caught:
                values = score_prediction(metrics, tested, positive)
        except Exception as error:  # from the user's function
            notes = " ".join(getattr(error, "__notes__", ()))
            cause = f"{describe_error(error).rstrip('.')}. {notes}"
            raise InputError(
                f"Cannot score the predictions at {describe_point(at)}. {cause}"
            ) from error
        return Record(at, values, warnings=tuple(sorted(caught)), added=True)

    def complete(self, can_refit: bool = False) -> Iterator[Record]:
        """Gives each cell that has its prediction the metrics that it lacks, and yields them.

        With `can_refit`, a cell that cannot be scored here becomes pending, for a worker to try.
        """
        cells = self._results.cells
        lacking = np.any([~cells.scored[name] for name in self._metrics], axis=0)
        with seeded_globally(0), self._importer.searching():
            for index, at in self._places(lacking):
                ok = cells.status[index] == OK
                if not (
                    names := [k for k in self._metrics if np.any(ok & ~cells.scored[k][index])]
                ):
                    continue  # the record of one of its copies has filled it
                try:
                    record = self._score(index, at, names)
                except InputError:
                    if not can_refit or cells.pools[index].any():
                        raise
                    cells.status[index] = PENDING
                else:
                    self._results.add(record)
                    yield record

    def verify(self) -> None:
        """Refuses a user's metric that now steadily gives another value for a kept prediction."""
        cells = self._results.cells
        for name in (name for name, each in self._metrics.items() if each.is_users):
            known = cells.scored[name] & np.isfinite(cells.values[name])
            for index, at in islice(self._places(known), 1):
                was = now = again = float(np.ravel(cells.values[name][index])[0])
                # If it fails here, it may still work on the workers, which check it next.
                with (
                    seeded_globally(0),
                    self._importer.searching(),
                    contextlib.suppress(InputError),
                ):
                    now, again = (self._score(index, at, [name]).values[name] for _ in range(2))
                if repr(now) == repr(again) and not np.isclose(now, was, rtol=1e-6, atol=1e-12):
                    how = f"{name} was {was:.6g} and is now {now:.6g}"
                    place = f"computed again at {describe_point(at)}"
                    raise changed(cells.definition, "metric", name, f"{place}, {how}")
