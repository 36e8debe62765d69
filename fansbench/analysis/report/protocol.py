"""Writes the paragraph for a paper's methods section."""

import json
from collections import defaultdict
from collections.abc import Iterator

import numpy as np
import xarray as xr

from ...labels import CHOSEN, FOLD, counted, joined, list_some
from ...notices import CellNotice
from ...resampling.schemes import scheme_named
from ...resampling.schemes.base import SplitOptions
from ...store.definition import Definition
from ..sketch import sketches_of
from ..stats.scores import Scores
from ..stats.statistics import has_folds, is_averaged, scheme_names, varying
from .source import Source, labels_of

_PACKAGES = ("scikit-learn", "numpy", "scipy", "numba", "pandas")
_FILE_OPTIONS = {
    "min_class_rows": "Classes of under {:,} rows were dropped",
    "max_rows": "Any data of over {:,} rows was cut to a stratified sample of that size",
}
# By a fact of the data: the forms of input that change it, and how.
_ENCODINGS = {
    "missing numbers": (("filled", "encoded"), "missing numbers were filled with the median"),
    "categorical": (("gaps", "encoded"), "categories were encoded as indicators"),
}


def paragraph(source: Source, metric: str, rankings: list[Scores]) -> str:
    """Describe how the selected results were made, as far as that is known."""
    dataset = source.dataset
    methods = _scored_methods(dataset, metric)
    data = labels_of(dataset, "dataset") if "dataset" in dataset.coords else [""]

    sentences = [_opening(source, methods, metric, len(data))]
    if source.study and not is_averaged(dataset, metric):
        sentences += _design(source, source.study, methods, data, metric)
    if rankings:
        sentences.append(_ranking(rankings, len(data)))
    if source.study:
        sentences.append(_software(json.loads(dataset.attrs["versions"])))
    return " ".join(sentences)


def _design(
    source: Source, study: Definition, methods: list[str], data: list[str], metric: str
) -> Iterator[str]:
    dataset = source.dataset
    yield from _preparation(dataset, study, data)
    yield from _resampling(dataset, study, data, metric)
    until_se = source.run and source.run.manifest.latest_run.until_se
    if until_se:
        yield f"Repetitions stopped early once each accuracy had a standard error of {until_se:g}."
    yield f"All methods had the same splits, which the seed {study.seed} decides."
    yield from _tuning(dataset)
    yield from _encoding(dataset, study, methods)
    if source.run and CellNotice.UNSEEN_CLASS in source.run.incidents.notices():
        yield "A class got probability 0 where a method was fitted without any of its rows."


def _scored_methods(dataset: xr.Dataset, metric: str) -> list[str]:
    """List the methods that have the metric, or all of them if none has."""
    has_metric = dataset[metric].notnull().any(dataset[metric].dims[1:])
    return list(dataset["classifier"].values[has_metric | ~has_metric.any()].tolist())


def _opening(source: Source, methods: list[str], metric: str, n_datasets: int) -> str:
    dataset = source.dataset
    verb = "compared" if len(methods) > 1 else "evaluated"
    names = source.study.grid if source.study else varying(dataset)
    grid = [
        f"{name} = {', '.join(map(str, labels_of(dataset, name)))}"
        for name in names
        if name != "dataset" and name in dataset.coords
    ]
    at_grid = f" at {joined(grid)}" if grid else ""
    return f"We {verb} {joined(methods)} by {metric} on {counted(n_datasets, 'data set')}{at_grid}."


def _for_some(labels: list[str], data: list[str]) -> str:
    """Name the data sets that a sentence is about, unless it is about all."""
    return "" if len(labels) == len(data) else f" for {list_some(labels)}"


def _preparation(dataset: xr.Dataset, study: Definition, data: list[str]) -> Iterator[str]:
    for option, wording in _FILE_OPTIONS.items():
        labels_by_value = defaultdict(list)
        for label in data:
            written = study.data[label].written
            if isinstance(written, dict) and written.get(option):
                labels_by_value[written[option]].append(label)
        for value, labels in labels_by_value.items():
            yield f"{wording.format(value)}{_for_some(labels, data)}."
    drawn = [label for label in data if not study.data[label].fixed]
    if drawn:
        yield f"The data was drawn anew in each repetition{_for_some(drawn, data)}."
    grouped = _datasets_with(dataset, "groups")
    if grouped:
        yield f"Each group of rows stayed on one side of every split{_for_some(grouped, data)}."


def _datasets_with(dataset: xr.Dataset, fact: str) -> list[str]:
    labels = [sketch.dataset for sketch in sketches_of(dataset) if sketch.facts.get(fact)]
    return list(dict.fromkeys(labels))


def _resampling(
    dataset: xr.Dataset, study: Definition, data: list[str], metric: str
) -> Iterator[str]:
    labels_by_wording = defaultdict(list)
    for label in data:
        names = scheme_names(dataset)
        if "dataset" in names.dims:
            names = names.sel(dataset=label)
        entry = study.data[label]
        options = SplitOptions(entry.cv, entry.stratify, study.train_fraction)
        wording = scheme_named(str(np.ravel(names)[0])).describe(options)
        labels_by_wording[wording].append(label)
    ways = [wording + _for_some(labels, data) for wording, labels in labels_by_wording.items()]
    yield f"Each method was assessed by {', and by '.join(ways)}."

    is_done = dataset["status"] == "ok" if "status" in dataset else dataset[metric].notnull()
    if has_folds(dataset):
        is_done = is_done.any(FOLD)
        yield "Scores were averaged over the folds."
    repetitions = is_done.sum(is_done.sizes.keys() & {"repetition"}).values
    fewest = repetitions.min(where=repetitions > 0, initial=repetitions.max())
    if fewest < repetitions.max():
        yield f"All of this was done {fewest:,} to {repetitions.max():,} times."
    elif fewest > 1:
        yield f"All of this was done {fewest:,} times."
    if FOLD in dataset.coords and dataset[FOLD].size < study.folds:
        yield f"Of the folds, only these are reported: {joined(labels_of(dataset, FOLD))}."


def _tuning(dataset: xr.Dataset) -> Iterator[str]:
    if CHOSEN not in dataset.coords:
        return
    has_chosen = (dataset[CHOSEN] != "").broadcast_like(dataset["classifier"])
    tuned = has_chosen["classifier"].values[has_chosen.any(has_chosen.dims[1:])].tolist()
    if tuned:
        yield f"Parameters of {joined(tuned)} were chosen by a search within each training set."


def _encoding(dataset: xr.Dataset, study: Definition, methods: list[str]) -> Iterator[str]:
    for fact, (forms, wording) in _ENCODINGS.items():
        data = _datasets_with(dataset, fact)
        affected = []
        for method in methods:
            inputs = study.methods[method].inputs
            is_changed = [label not in inputs or inputs[label].form in forms for label in data]
            if any(is_changed):
                affected.append(method if all(is_changed) else f"{method} (on some data)")
        if affected:
            yield f"For {joined(affected)}, {wording}, as learnt from each training set."


def _ranking(rankings: list[Scores], n_datasets: int) -> str:
    fewest = min(len(scores.values) for scores in rankings)
    where = "each data set" if fewest == n_datasets else f"{fewest} of the data sets"
    return (
        f"Methods were ranked by their means on {where}, with ties sharing their ranks, "
        "and compared by Friedman's test (Demšar, 2006) and, in pairs, by Wilcoxon's "
        "signed-rank test with Holm's adjustment at the 5% level (Benavoli, Corani and "
        "Mangili, 2016)."
    )


def _software(versions: dict[str, str]) -> str:
    packages = joined([f"{name} {versions[name]}" for name in _PACKAGES if name in versions])
    return (
        f"We used fansbench {versions['fansbench']} on Python {versions['python']}, "
        f"with {packages}."
    )
