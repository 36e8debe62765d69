"""Adds metrics to a run folder, or to a Dataset, from its kept predictions."""

import contextlib
import json
import os
import warnings
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from ..analysis.metric_functions import with_metrics
from ..analysis.stats.statistics import count_not_finite
from ..errors import InputError, RunError
from ..metrics.grid_values import with_grid
from ..metrics.metric import Metric
from ..randomness import seeded_globally
from ..resume.compare import FinishedCells, metric_difference
from ..resume.define import define_metric
from ..resume.kept_study import keep_metrics
from ..store.definition import METRICS, Definition
from ..store.folder import RunFolder, with_source
from ..store.manifest import Manifest
from ..store.predictions import Predictions
from ..store.results.cells import OK, Cells
from ..store.results.results import Results
from ..store.stored_grid import stored_grid_values
from ..store.writing.recorder import owning, recording
from ..study.files.stored import with_kept_modules
from ..study.imports import Importer
from ..study.metrics import check_metric, make_metrics, make_positive
from .dataset_scorer import DatasetScorer
from .progress import say
from .provenance import start_now
from .rescoring import Rescorer


def score(
    folder: str | os.PathLike[str] | xr.Dataset,
    metrics: Sequence[Any] | Mapping[str, Any] | str,
    *,
    positive: Any = None,
    redo: bool = False,
) -> xr.Dataset:
    """Add metrics from the kept predictions, with no refit.

    Parameters
    ----------
    folder : str, path or xarray.Dataset
        A run folder, which stores the values unless it is read-only or in use. Or a Dataset from
        `run` or `load`, or a selection from one: its cells are scored, and nothing is stored.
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
        All that the folder holds, where cells without a kept prediction are NaN and get a warning.
        Of a Dataset, a copy with the further variables.

    Examples
    --------
    >>> import fansbench
    >>> study = fansbench.Study("binary", methods=["Bayes"], repetitions=2)
    >>> _ = fansbench.run(study, out="bayes", progress=False)
    >>> fansbench.score("bayes", ["f1"]).f1.values.tolist()
    [[1.0, 1.0]]
    """
    importer = Importer(Path.cwd())
    if not isinstance(folder, xr.Dataset):
        metrics = with_kept_modules(metrics, folder)
    new_metrics = make_metrics(metrics, importer)
    for name, metric in new_metrics.items():
        if metric.of_model:
            raise InputError(
                f"The metric {name} needs the fitted model, which is not kept. Add it to the "
                "study, and run that again."
            )
    if isinstance(folder, xr.Dataset):
        return _score_dataset(folder, new_metrics, positive, redo, importer)
    return _score_folder(RunFolder(folder).path, new_metrics, positive, redo, importer)


def _score_dataset(
    dataset: xr.Dataset, metrics: dict[str, Metric], positive: Any, redo: bool, importer: Importer
) -> xr.Dataset:
    if not metrics:  # every cell has those that were named
        return dataset.copy()
    scorer = DatasetScorer(dataset)
    study = scorer.study
    metrics = _with_grid_of(study, metrics)
    positive_classes = _positive_classes(study, positive)
    classes = _one_set_of_classes(scorer.classes())
    in_use = {name: set(classes) for name in study.metrics if name in dataset and not redo}
    study = _with_entries(study, metrics, classes, positive_classes, in_use, importer.folder)
    with seeded_globally(0), importer.searching():
        scored = scorer.score(metrics, positive_classes)
    for name in metrics:
        if count := count_not_finite(scored, name):
            message = f"{name} is undefined or infinite in {count:,} finished cell(s)."
            warnings.warn(message, stacklevel=3)
    return with_metrics(scored.assign_attrs(study=json.dumps(study.to_json())), metrics)


def _score_folder(
    path: Path, new_metrics: dict[str, Metric], positive: Any, redo: bool, importer: Importer
) -> xr.Dataset:
    with contextlib.ExitStack() as stack:
        can_store = _try_to_own(path, stack)
        run_folder = RunFolder(path)  # read again, now that no other driver can change it
        new_metrics = _with_grid_of(run_folder.manifest.definition, new_metrics)
        positive_classes = _positive_classes(run_folder.manifest.definition, positive)
        manifest = _add_metrics(run_folder, new_metrics, positive_classes, redo, importer.folder)
        kept = keep_metrics(new_metrics, importer.folder, path)
        manifest = kept.added_to(manifest)

        results = run_folder.results(manifest)
        # Score all anew, since a function may depend on more than its fingerprint shows.
        for name in new_metrics:
            results.cells.scored[name] &= ~results.cells.has_prediction()
        rescorer = Rescorer(results, Predictions(path), new_metrics, positive_classes, importer)
        records = list(rescorer.complete())
        if redo:
            _check_nothing_is_lost(run_folder.results().cells, results.cells, new_metrics)
        if can_store:  # only now, so that a metric that fails leaves no trace
            for line in kept.write(manifest):
                say(line)
            with recording(path, manifest, run_folder.sketches(), redoing={}) as store:
                store(records)

    _warn_of_missing_values(results, new_metrics)
    dataset = with_source(results.dataset(run_folder.sketches()), path)
    return with_metrics(dataset, new_metrics)


def _with_grid_of(study: Definition, metrics: dict[str, Metric]) -> dict[str, Metric]:
    grid = stored_grid_values(study)
    return {name: with_grid(name, metric, grid) for name, metric in metrics.items()}


def _positive_classes(study: Definition, positive: Any) -> dict[str, Any]:
    of_study = {label: entry.positive for label, entry in study.data.items()}
    return of_study | make_positive(positive, study.data)


def _try_to_own(path: Path, stack: contextlib.ExitStack) -> bool:
    try:
        stack.enter_context(owning(path))
    except (InputError, RunError) as error:
        warnings.warn(f"The values are not stored. {error}", stacklevel=4)
        return False
    return True


def _add_metrics(
    folder: RunFolder,
    metrics: dict[str, Metric],
    positive: dict[str, Any],
    redo: bool,
    code_folder: Path,
) -> Manifest:
    """Check the metrics against a folder, and return its manifest with a session that adds them."""
    classes = _one_set_of_classes(_predicted_classes(folder.results().cells))
    if not classes:
        raise InputError(
            f"{folder.path} keeps no predictions. Run its study with the further metric instead, "
            "which fits the cells again."
        )
    in_use = {} if redo else FinishedCells(folder.records()).metrics
    study = folder.manifest.definition
    study = _with_entries(study, metrics, classes, positive, in_use, code_folder)
    manifest = folder.manifest.discarding(
        {METRICS: [name for name in metrics if name not in in_use]}
    )
    return manifest.with_session(study, start_now())


def _with_entries(
    study: Definition,
    metrics: dict[str, Metric],
    classes: dict[str, Any],
    positive: dict[str, Any],
    in_use: dict[str, set[str]],
    code_folder: Path,
) -> Definition:
    """Check the metrics against the classes of each data set, and add them to a definition.

    `in_use` has the data sets on which a metric has values that must keep their meaning.
    """
    class_pairs = {dataset: labels for dataset, labels in classes.items() if len(labels) == 2}
    entries = {}
    for name, metric in metrics.items():
        if name in (*study.dimensions, *study.scenario_parameters):
            raise InputError(f"{name!r} is a dimension of the results, so it cannot name a metric.")
        for dataset, labels in classes.items():
            check_metric(name, metric, labels, positive[dataset], dataset or "the data")
        entry = define_metric(metric, code_folder, class_pairs, positive)
        if name in in_use:
            stored = study.metrics[name]
            if how := metric_difference(stored, entry, in_use[name]):
                raise InputError(
                    f"These results have another metric called {name} ({how}). Give this one "
                    "another name, or replace that with redo=True (--redo)."
                )
            both = stored.positive | entry.positive
            entry = replace(entry, positive=both, unchecked=stored.unchecked)
        entries[name] = entry
    return replace(study, metrics=study.metrics | entries)


def _predicted_classes(cells: Cells) -> dict[str, set[tuple[Any, ...]]]:
    """Give the classes of the kept predictions, by data set. Drawn tables may differ in them."""
    return {
        dataset: {kept.classes for kept in cells.kept(cells.index({"dataset": dataset})) if kept}
        for dataset in cells.definition.data
    }


def _one_set_of_classes(found: Mapping[str, set[tuple[Any, ...]]]) -> dict[str, Any]:
    """Choose the classes of each data set that has predictions: two if possible, else the most."""
    classes = {}
    for dataset, candidates in found.items():
        pairs = [labels for labels in candidates if len(labels) == 2]
        if candidates:
            classes[dataset] = np.unique(max(pairs or candidates, key=len))
    return classes


def _check_nothing_is_lost(before: Cells, after: Cells, metrics: Iterable[str]) -> None:
    """Refuse to replace a metric where the predictions to score it again are missing."""
    for name in before.scored.keys() & metrics:
        lost = (before.status == OK) & before.scored[name] & ~after.scored[name]
        distinct_cells = {frozenset(at.items()) for _, at in before.places(lost)}
        if distinct_cells:
            raise InputError(
                f"--redo would discard {name} in {len(distinct_cells):,} finished cell(s) with "
                f"no predictions to score again. Run the study with --redo metric:{name} instead, "
                "or give the metric another name."
            )


def _warn_of_missing_values(results: Results, metrics: Collection[str]) -> None:
    for name in metrics:
        unscored = np.count_nonzero((results.cells.status == OK) & ~results.cells.scored[name])
        if unscored:
            warnings.warn(
                f"{name} is missing in {unscored:,} finished cell(s), for lack of predictions. To "
                "fit those again, run the study with this metric.",
                stacklevel=4,
            )
    for line in results.incidents.not_finite(metrics):
        warnings.warn(line, stacklevel=4)
