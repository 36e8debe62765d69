"""`fansbench.score`."""

import contextlib
import os
import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from ..analysis.functions import with_metrics
from ..errors import InputError, RunError
from ..metrics.metric import Metric
from ..resume.describing import define_metric
from ..store.cells import OK, Cells
from ..store.definition import METRICS
from ..store.folder import RunFolder, with_source
from ..store.holdings import Holdings
from ..store.manifest import Manifest
from ..store.merging import metric_difference
from ..store.predictions import Predictions
from ..store.recorder import owning, recording
from ..study.imports import Importer
from ..study.metrics import check_metric, make_metrics, make_positive
from .provenance import start_now
from .rescoring import Rescorer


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
        Replace a different metric of the same name, which is otherwise refused. Every cell that
        has the old one must have kept its predictions.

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
        if redo:
            _check_nothing_is_lost(opened.results().cells, results.cells, made)
        if stores:  # only now, so that a metric that fails leaves no trace
            with recording(path, manifest, opened.sketches(), redoing={}) as store:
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
    return fresh.continued(study, start_now())


def _check_nothing_is_lost(before: Cells, after: Cells, metrics: Iterable[str]) -> None:
    """Refuse to replace a metric where the predictions to score it again are missing."""
    for name in before.scored.keys() & metrics:
        lost = (before.status == OK) & before.scored[name] & ~after.scored[name]
        if count := len({frozenset(at.items()) for _, at in before.places(lost)}):
            raise InputError(
                f"--redo would discard {name} in {count:,} finished cell(s) that keep no "
                f"predictions to score again. Run the study with --redo metric:{name} instead, "
                "or give the metric another name."
            )


def _classes(cells: Cells) -> dict[str, Any]:
    """Of each data set that has predictions."""
    found = {}
    for label in cells.definition.data:
        labels = {kept.classes for kept in cells.kept(cells.index({"dataset": label})) if kept}
        if labels:
            found[label] = np.unique(min(labels, key=lambda each: (len(each) != 2, -len(each))))
    return found
