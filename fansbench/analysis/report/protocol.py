"""Writes the paragraph for a paper's methods section."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np
import pandas as pd
import xarray as xr

from ...labels import CHOSEN, FOLD, SCENARIO, counted, joined, list_some
from ...notices import CellNotice
from ...resampling.schemes import scheme_named
from ...resampling.schemes.base import SplitOptions
from ...store.definition import Definition
from ..caveats import describe_caveats
from ..majority import failed_share
from ..measures import find_measures
from ..sketch import sketches_of
from ..stats.statistics import has_folds, marked, scheme_names, varying
from ..tables.floor import floor_by_point
from ..tables.losses import own_name
from ..tables.table import format_share
from .source import Source, labels_of
from .subject import Subject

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


def paragraph(subject: Subject, inference: Iterable[str]) -> str:
    """Describe how the selected results were made, as far as that is known."""
    source = subject.source
    dataset = subject.dataset
    metric = subject.metric
    methods = _scored_methods(dataset, metric)
    data = labels_of(dataset, "dataset") if "dataset" in dataset.coords else [""]

    sentences = [_opening(source, methods, metric, len(data))]
    if source.study:
        sentences += _scenarios(dataset, source.study)
    if len(subject.asked) > 1:
        sentences.append(f"We also report {joined(list(map(own_name, subject.asked[1:])))}.")
    if source.study and subject.has_splits:
        sentences += _design(source, source.study, methods, data, metric)
    if np.isfinite(floor_by_point(dataset, metric)).any():
        sentences.append(
            "As a reference, majority predicts the classes' shares in the training rows."
        )
    if subject.is_simulation:
        of_coefficients = find_measures(dataset, subject.coefficient_measures())
        if of_coefficients:
            titles = joined([measure.title for measure in of_coefficients])
            sentences.append(f"Of the coefficients' estimates, we report the {titles}.")
        sentences.append("Monte Carlo standard errors follow Morris, White and Crowther (2019).")
    sentences += inference
    sentences += [f"{text}." for text in describe_caveats(dataset, [metric])]
    sentences += _failures(dataset)
    if source.study:
        sentences.append(_software(dataset, source.study, methods, data))
    return " ".join(sentences)


def _design(
    source: Source, study: Definition, methods: list[str], data: list[str], metric: str
) -> Iterator[str]:
    dataset = source.dataset
    yield from _preparation(dataset, study, data)
    yield from _resampling(dataset, study, data, metric)
    latest = source.run.manifest.latest_run if source.run else None
    if latest and latest.until_se:
        yield (
            "Repetitions were to stop once the Monte Carlo standard error of each method's "
            f"{own_name(latest.watched)} fell to {latest.until_se:g}."
        )
    yield f"All methods had the same splits, which the seed {study.seed} decides."
    yield from _tuning(dataset, study)
    yield from _encoding(dataset, study, methods)
    if source.run and CellNotice.UNSEEN_CLASS in source.run.incidents.notices():
        yield "A class got probability 0 where a method was fitted without any of its rows."


def _scored_methods(dataset: xr.Dataset, metric: str) -> list[str]:
    """List the methods that have the metric or that failed, or all of them if there are none."""
    has_metric = dataset[metric].notnull().any(dataset[metric].dims[1:]).values
    has_metric |= failed_share(dataset).to_numpy() > 0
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
    at_grid = f" at {'; '.join(grid)}" if grid else ""
    data = counted(n_datasets, "data set")
    return f"We {verb} {joined(methods)} by {own_name(metric)} on {data}{at_grid}."


def _scenarios(dataset: xr.Dataset, study: Definition) -> Iterator[str]:
    if not study.scenarios or SCENARIO not in dataset.coords:
        return
    described = []
    for label in labels_of(dataset, SCENARIO):
        values = [f"{name} = {value}" for name, value in study.scenarios[label].labels.items()]
        described.append(f"{label} set {joined(values) if values else 'nothing'}")
    yield f"The scenario {'; '.join(described)}."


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
    labels_by_drawing = defaultdict(list)
    for label in data:
        if not study.data[label].fixed:
            labels_by_drawing[_describe_drawing(dataset, label)].append(label)
    for drawing, labels in labels_by_drawing.items():
        yield f"{drawing}{_for_some(labels, data)}."
    grouped = _datasets_with(dataset, "groups")
    if grouped:
        yield f"Each group of rows stayed on one side of every split{_for_some(grouped, data)}."


def _describe_drawing(dataset: xr.Dataset, label: str) -> str:
    """Say what a data function's draws proved to be."""
    if "dataset" in dataset.dims:
        dataset = dataset.sel(dataset=label)
    is_fixed = marked(dataset, "fixed_data")
    if not is_fixed.any():
        return "The data was drawn anew in each repetition"
    where = "" if is_fixed.all() else " at some settings"
    return f"The repetitions had rows in common{where}, and were treated as those of one table"


def _datasets_with(dataset: xr.Dataset, fact: str) -> list[str]:
    labels = [sketch.dataset for sketch in sketches_of(dataset) if sketch.facts.get(fact)]
    return list(dict.fromkeys(labels))


def _resampling(
    dataset: xr.Dataset, study: Definition, data: list[str], metric: str
) -> Iterator[str]:
    train_fraction = study.train_fraction
    if "train_fraction" in study.scenario_parameters:
        train_fraction = None
    labels_by_wording = defaultdict(list)
    for label in data:
        names = scheme_names(dataset)
        if "dataset" in names.dims:
            names = names.sel(dataset=label)
        entry = study.data[label]
        options = SplitOptions(entry.cv, entry.stratify, train_fraction)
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


def _tuning(dataset: xr.Dataset, study: Definition) -> Iterator[str]:
    if CHOSEN not in dataset.coords:
        return
    has_chosen = (dataset[CHOSEN] != "").broadcast_like(dataset["classifier"])
    methods_by_aim = defaultdict(list)
    for method in dataset["classifier"].values:
        if has_chosen.sel(classifier=method).any():
            methods_by_aim[study.methods[method].tuned_for].append(method)
    for aim, methods in methods_by_aim.items():
        search = f"a search for the best {own_name(aim)}" if aim else "a search of their own"
        yield f"Parameters of {joined(methods)} were chosen within each training set, by {search}."
        if aim:  # only the named searches take a budget
            yield from _budgets(dataset, study, methods)


def _budgets(dataset: xr.Dataset, study: Definition, methods: list[str]) -> Iterator[str]:
    """Give the numbers of candidates that the grid, the scenarios or the methods themselves set."""
    methods_by_budgets = defaultdict(list)
    for method in methods:
        written = study.methods[method].written
        budgets = [written["budget"]] if isinstance(written, dict) and "budget" in written else []
        for name in ("budget", f"{method}__budget"):
            if name in dataset.coords:
                budgets = labels_of(dataset, name)
        counts = sorted({int(budget) for budget in budgets if pd.notna(budget)})
        if counts:
            methods_by_budgets[joined(counts, "or")].append(method)
    for counts_text, names in methods_by_budgets.items():
        yield f"The budget of {joined(names)} was {counts_text} candidate(s)."
    if methods_by_budgets:
        yield (
            "A search with a budget tried the defaults first, and then a seeded random sequence, "
            "which a larger budget extends."
        )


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


def _failures(dataset: xr.Dataset) -> Iterator[str]:
    shares = failed_share(dataset)
    failing = [
        f"{format_share(100 * share)}% for {method}" for method, share in shares.items() if share
    ]
    if failing:
        yield f"The share of fits that failed was {joined(failing)}."


def _software(dataset: xr.Dataset, study: Definition, methods: list[str], data: list[str]) -> str:
    """Name the packages of every study, and those of the selected methods, data and metrics."""
    selected = replace(
        study,
        methods={label: study.methods[label] for label in methods},
        data={label: study.data[label] for label in data},
    )
    versions = json.loads(dataset.attrs["versions"])
    # A version that changed between sessions is a list with commas.
    spelt = {name: " or ".join(used.split(", ")) for name, used in versions.items()}
    names = [name for name in (*_PACKAGES, *selected.packages) if spelt.get(name)]
    packages = joined([f"{name} {spelt[name]}" for name in names])
    return f"We used fansbench {spelt['fansbench']} on Python {spelt['python']}, with {packages}."
