"""Finds out what can be known about a Dataset: its study, and the run behind it."""

import json
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from ...errors import InputError
from ...labels import CHOSEN
from ...metrics.names import COEFFICIENT
from ...store.definition import Definition
from ...store.folder import MANIFEST, RunFolder, definition_of, with_source
from ...store.prediction_index import PredictionIndex
from ...store.predictions import PREDICTIONS, Predictions
from ...store.results.results import Results
from ..factors import check_not_empty
from .paths import short_labels


class Source(NamedTuple):
    """What a report is made from."""

    dataset: xr.Dataset  # with the dimension `classifier`, and no path in its labels
    study: Definition | None = None  # joined runs and published figures have none
    folder: Path | None = None
    run: Results | None = None  # the folder's records, with the incidents of the selected cells

    @property
    def has_predictions(self) -> bool:
        predictions = self.dataset.encoding[PREDICTIONS]
        return predictions is not None and bool(predictions.entries.values.astype(bool).any())


def open_source(dataset: xr.Dataset) -> Source:
    """Gather what a Dataset, or any selection from it, still knows of its run."""
    if "classifier" not in (*dataset.dims, *dataset.coords):
        raise InputError("A report needs results by method, in the dimension 'classifier'.")
    check_not_empty(dataset)
    predictions = dataset.encoding.get(PREDICTIONS)
    encoding = dataset.encoding
    if "classifier" not in dataset.dims:
        dataset = dataset.expand_dims("classifier")
    dataset = dataset.transpose("classifier", ...)
    dataset.encoding = dict(encoding)

    # xr.concat keeps the attributes of its first Dataset, which say nothing of the others.
    study = definition_of(dataset)
    joined_along = _beyond_study(dataset, study) if study else set()
    if joined_along - {"classifier"}:
        dataset = dataset.assign_attrs(sketches="[]")
    if study is None or joined_along:
        return _without_paths(dataset, None)._replace(study=None)

    if not isinstance(predictions, str):  # they are in memory, or were not kept
        return _without_paths(dataset, predictions)
    folder = Path(predictions)
    if not (folder / MANIFEST).exists():
        return _without_paths(dataset, None)

    run = RunFolder(folder).results()
    index = PredictionIndex.of_cells(run.cells, Predictions(folder))
    source = _without_paths(dataset, index)._replace(folder=folder)
    if run.manifest.definition != study:  # the folder has changed since the Dataset was loaded
        return source
    _forget_unselected(run, dataset)
    return source._replace(run=run)


def labels_of(dataset: xr.Dataset, name: str) -> list[Any]:
    """List the labels along a dimension, or the one that was selected."""
    return list(np.atleast_1d(dataset[name].values).tolist())


def _selected(dataset: xr.Dataset, study: Definition) -> dict[str, set[str]]:
    names = [name for name in study.dimensions if name in dataset.coords]
    return {name: set(map(_key, labels_of(dataset, name))) for name in names}


def _key(label: Any) -> str:
    """Spell a label alike in a study and a Dataset, whose dimensions have one type each."""
    return str(label).removesuffix(".0")


def _beyond_study(dataset: xr.Dataset, study: Definition) -> set[str]:
    """Name the dimensions along which the Dataset has results that the study did not make."""
    known = study.dimensions
    beyond = set(map(str, dataset.dims)) - {*known, COEFFICIENT}
    for name, labels in _selected(dataset, study).items():
        if len(labels) < dataset[name].size or labels - set(map(_key, known[name])):
            beyond.add(name)
    return beyond


def _forget_unselected(run: Results, dataset: xr.Dataset) -> None:
    study = run.manifest.definition
    selected = _selected(dataset, study)

    def is_unselected(at: dict[str, Any]) -> bool:
        return any(_key(at[name]) not in selected[name] for name in at.keys() & selected.keys())

    # Several scenarios may share a cell.
    run.incidents.forget(lambda at: all(map(is_unselected, study.places_of(at))))


def _without_paths(dataset: xr.Dataset, predictions: PredictionIndex | None) -> Source:
    """Shorten the labels that hold paths, wherever they are looked up."""
    dataset = dataset.copy()
    if "accuracy" not in dataset:  # it tells whether the predictions are those behind the results
        predictions = None
    for name in map(str, list(dataset.coords)):
        if dataset[name].dtype.kind not in "OU" or dataset[name].ndim > 1 or name == CHOSEN:
            continue
        short = short_labels(list(map(str, labels_of(dataset, name))))
        if not short:
            continue
        dataset.coords[name] = _relabelled(dataset[name], short)
        if predictions and name in predictions.entries.coords:
            labels = {name: _relabelled(predictions.entries[name], short)}
            predictions = predictions._replace(entries=predictions.entries.assign_coords(labels))
        for attribute in dataset.attrs.keys() & {"study", "sketches"}:
            for label, shortened in short.items():
                text = dataset.attrs[attribute]
                dataset.attrs[attribute] = text.replace(json.dumps(label), json.dumps(shortened))
    if CHOSEN in dataset.coords:
        chosen = list(set(dataset[CHOSEN].values.astype(str).flat))
        dataset.coords[CHOSEN] = _relabelled(dataset[CHOSEN], short_labels(chosen))
    return Source(with_source(dataset, predictions), definition_of(dataset))


def _relabelled(labels: xr.DataArray, short: dict[str, str]) -> tuple[Any, Any]:
    relabel = np.vectorize(lambda label: short.get(label, label), otypes=[object])
    return labels.dims, relabel(labels.values)
