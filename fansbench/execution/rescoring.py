"""Scores kept predictions in the driver: for a further metric, and for pooled leave-one-out."""

import contextlib
import os
import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from ..analysis.functions import with_metrics
from ..errors import InputError, RunError, describe_error
from ..labels import describe_point
from ..randomness import seeded_globally
from ..scoring.meanings import STANDARD
from ..scoring.metric import Metric, score_prediction
from ..scoring.prediction import pooled
from ..store.cells import OK, PENDING, SKIPPED, Cells, Index
from ..store.definition import METRICS
from ..store.folder import RunFolder, with_source
from ..store.holdings import Holdings
from ..store.manifest import Manifest
from ..store.merging import changed, metric_difference
from ..store.predictions import Predictions
from ..store.record import Record
from ..store.recorder import owning, recording
from ..store.results import Results
from ..study.identity.definition import define_metric
from ..study.imports import Importer
from ..study.metrics import check_metric, make_metrics, make_positive
from ..warning_net import caught_warnings
from .provenance import start_now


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
        if len(index) == cells.status.ndim:
            tested = self._predictions.read(cells.kept.item(index))  # type: ignore[arg-type]
        else:
            tested = pooled([self._predictions.read(each) for each in cells.kept[index] if each])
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
        lacks = {name: (cells.status == OK) & ~cells.scored[name] for name in self._metrics}
        with seeded_globally(0), self._importer.searching():
            for index, at in self._places(np.any(list(lacks.values()), axis=0)):
                try:
                    record = self._score(index, at, [k for k in lacks if lacks[k][index].any()])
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


def score(
    folder: str | os.PathLike[str],
    metrics: Sequence[Any] | Mapping[str, Any] | str,
    *,
    positive: Any = None,
    redo: bool = False,
) -> xr.Dataset:
    """Add metrics to a run folder from its kept predictions, with no refit.

    Parameters
    ----------
    folder : str or path
        A run folder. If it is read-only or in use, the values are returned but not stored.
    metrics : list or dict
        As for `Study`, but for those that take the fitted model.
    positive : class label or dict, optional
        As for `Study`; by default the study's own.
    redo : bool, default=False
        Replace a different metric of the same name, which is otherwise refused.

    Returns
    -------
    xarray.Dataset
        All that the folder holds. Cells without a kept prediction are NaN, and get a warning.

    Examples
    --------
    >>> import fansbench
    >>> study = fansbench.Study("binary", methods=["Bayes"], repetitions=2)
    >>> _ = fansbench.run(study, out="bayes", progress=False)
    >>> fansbench.score("bayes", ["f1"]).f1.values.tolist()
    [[1.0, 1.0]]
    """
    path, importer = RunFolder(folder).path, Importer(Path.cwd())
    made, stores = make_metrics(metrics, importer), True
    if of_model := [name for name, each in made.items() if each.of_model]:
        raise InputError(
            f"The metric {of_model[0]} needs the fitted model, which is not kept. Add it to the "
            "study, and run that again."
        )
    with contextlib.ExitStack() as stack:
        try:
            stack.enter_context(owning(path))
        except (InputError, RunError) as error:
            warnings.warn(f"The values are not stored. {error}", stacklevel=2)
            stores = False
        opened = RunFolder(path)
        data = opened.manifest.study.data
        wanted = {label: each.positive for label, each in data.items()} | make_positive(
            positive, data
        )
        manifest = _manifest_with(opened, made, wanted, redo, importer.folder)
        results = opened.results(manifest)
        for (
            name
        ) in made:  # all anew, since a function may depend on more than its fingerprint shows
            results.cells.scored[name] &= ~results.cells.has_prediction()
        added = list(Rescorer(results, Predictions(path), made, wanted, importer).complete())
        if stores:  # only now, so that a metric that fails leaves no trace
            with recording(path, manifest, opened.sketches(), redo) as store:
                store(added)
    for name in made:
        if unscored := int(np.sum((results.cells.status == OK) & ~results.cells.scored[name])):
            warnings.warn(
                f"{name} is missing in {unscored:,} finished cell(s), for lack of predictions. To "
                "fit those again, run the study with this metric.",
                stacklevel=2,
            )
    for line in results.incidents.not_finite(made):
        warnings.warn(line, stacklevel=2)
    return with_metrics(with_source(results.dataset(opened.sketches()), path), made)


def _manifest_with(
    folder: RunFolder, metrics: dict[str, Metric], positive: dict[str, Any], redo: bool, code: Path
) -> Manifest:
    old, classes = folder.manifest, _classes(folder.results().cells)
    if not classes:
        raise InputError(
            f"{folder.path} keeps no predictions. Run its study with the further metric instead, "
            "which fits the cells again."
        )
    held, entries = Holdings(folder.records()), {}
    two = {label: each for label, each in classes.items() if len(each) == 2}
    for name, metric in metrics.items():
        if name in old.study.dimensions:
            raise InputError(f"{name!r} is a dimension of the results, so it cannot name a metric.")
        for label, each in classes.items():
            check_metric(name, metric, each, positive[label], label or "the data")
        entries[name] = entry = define_metric(metric, code, two, positive)
        if name in held.metrics and not redo:
            if how := metric_difference(
                stored := old.study.metrics[name], entry, held.metrics[name]
            ):
                raise InputError(
                    f"{folder.path} has another metric called {name} ({how}). Give this one "
                    "another name, or replace that with redo=True (--redo)."
                )
            entries[name] = replace(entry, positive=stored.positive | entry.positive)
    fresh = old.discarding({METRICS: [k for k in metrics if redo or k not in held.metrics]})
    study = replace(old.study, metrics=old.study.metrics | entries)
    return Manifest(study, fresh.valid_from, [*old.sessions, start_now(old.sessions[-1].until_se)])


def _classes(cells: Cells) -> dict[str, Any]:
    """Of each data set that has predictions."""
    found = {}
    for label in cells.definition.data:
        labels = {kept.classes for kept in cells.kept[cells.index({"dataset": label})].flat if kept}
        if labels:
            found[label] = np.unique(min(labels, key=lambda each: (len(each) != 2, -len(each))))
    return found
