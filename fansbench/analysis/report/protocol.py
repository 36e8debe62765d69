"""The paragraph for a paper's methods section."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np
import xarray as xr

from ...data import schemes
from ...labels import CHOSEN, SCHEME, list_some
from ...store.definition import DataEntry
from ...store.manifest import Manifest
from .. import statistics
from ..sketch import sketches_of
from .answer import counted, joined

_PACKAGES = ("scikit-learn", "numpy", "scipy", "numba", "pandas")


def paragraph(dataset: xr.Dataset, manifest: Manifest, metric: str, ranked: bool) -> str:
    return " ".join(_sentences(dataset, manifest, metric, ranked))


def _sentences(dataset: xr.Dataset, manifest: Manifest, metric: str, ranked: bool) -> Iterator[str]:
    study, methods = manifest.study, dataset["classifier"].values.tolist()
    labels = dataset["dataset"].values.tolist() if "dataset" in dataset.dims else [""]
    data = {label: study.data[label] for label in labels}
    grid = [f"{k} = {', '.join(map(str, dataset[k].values))}" for k in study.grid]
    yield (
        f"We {'compared' if len(methods) > 1 else 'evaluated'} {joined(methods)} by {metric} on "
        f"{counted(len(data), 'data set')}{f' at {joined(grid)}' if grid else ''}."
    )
    yield from _preparation(data, dataset)
    yield from _resampling(dataset, data, study.train_fraction)
    if target := manifest.sessions[-1].until_se:
        yield f"Repetitions stopped early once each accuracy had a standard error of {target:g}."
    yield f"All methods had the same splits, which the seed {study.seed} decides."
    if CHOSEN in dataset.coords and CHOSEN not in dataset.dims:
        chosen = dataset[CHOSEN] != ""
        if tuned := chosen["classifier"].values[chosen.any(chosen.dims[1:])].tolist():
            yield f"Parameters of {joined(tuned)} were chosen by a search within each training set."
    yield from _encoding(dataset, manifest, methods)
    if ranked:
        yield (
            "Methods were ranked on each data set by their means, with ties sharing their ranks, "
            "and compared by Friedman's test (Demšar, 2006) and, in pairs, by Wilcoxon's "
            "signed-rank test with Holm's adjustment at the 5% level (Benavoli, Corani and "
            "Mangili, 2016)."
        )
    versions = manifest.versions()
    packages = joined([f"{name} {versions[name]}" for name in _PACKAGES if name in versions])
    yield "We used fansbench {fansbench} on Python {python}, with {}.".format(packages, **versions)


def _named(labels: list[str], everything: int) -> str:
    return "" if len(labels) == everything else f" for {list_some(labels)}"


def _preparation(data: dict[str, DataEntry], dataset: xr.Dataset) -> Iterator[str]:
    wordings = {
        "min_class_rows": "Classes of under {:,} rows were dropped",
        "max_rows": "Larger data was cut to a stratified sample of {:,} rows",
    }
    for option, wording in wordings.items():
        users = defaultdict(list)
        for label, entry in data.items():
            if isinstance(entry.written, dict) and entry.written.get(option):
                users[entry.written[option]].append(label)
        yield from (f"{wording.format(k)}{_named(v, len(data))}." for k, v in users.items())
    if drawn := [label for label, entry in data.items() if not entry.fixed]:
        yield f"The data was drawn anew in each repetition{_named(drawn, len(data))}."
    sketches = (each for each in sketches_of(dataset) if each.get("facts", {}).get("groups"))
    if grouped := list({each["at"].get("dataset", ""): None for each in sketches}):
        yield f"Each group of rows stayed on one side of every split{_named(grouped, len(data))}."


def _resampling(dataset: xr.Dataset, data: dict[str, DataEntry], fraction: Any) -> Iterator[str]:
    users = defaultdict(list)
    for label, entry in data.items():
        scheme = dataset[SCHEME] if SCHEME in dataset.coords else xr.DataArray(schemes.HOLD_OUT)
        scheme = scheme.sel(dataset=label) if "dataset" in scheme.dims else scheme
        users[_splits(entry, str(np.ravel(scheme)[0]), fraction)].append(label)
    kinds = joined([f"{splits}{_named(labels, len(data))}" for splits, labels in users.items()])
    times = dataset["repetition"].size
    repeated = f", repeated {times:,} times" if times > 1 else ""
    averaged = ", and scores were averaged over the folds" * statistics.has_folds(dataset)
    yield f"Each method was assessed by {kinds}{repeated}{averaged}."


def _splits(entry: DataEntry, scheme: str, fraction: float | None) -> str:
    stratified = "stratified " * entry.stratify
    if scheme == schemes.LEAVE_ONE_OUT:
        return "leave-one-out cross-validation"
    if isinstance(entry.cv, int):
        return f"{stratified}{entry.cv}-fold cross-validation"
    if entry.cv is not None:
        return f"cross-validation with {entry.cv}"
    if scheme == schemes.TEST_SET:
        return "a separate test set"
    share = "" if fraction is None else f" that trains on {100 * fraction:g}% of the data"
    return f"a {stratified}random hold-out{share}"


def _encoding(dataset: xr.Dataset, manifest: Manifest, methods: list[str]) -> Iterator[str]:
    done = {
        "missing cells": (("filled", "encoded"), "missing numbers were filled with the median"),
        "categorical": (("gaps", "encoded"), "categories were encoded as indicators"),
    }
    for fact, (forms, wording) in done.items():
        sketches = (each for each in sketches_of(dataset) if each.get("facts", {}).get(fact))
        labels = {each["at"].get("dataset", "") for each in sketches}
        inputs = {label: manifest.study.methods[label].inputs for label in methods}
        changed = {
            k: [each not in v or v[each].form in forms for each in labels]
            for k, v in inputs.items()
        }
        if takers := [k + " (on some data)" * (not all(v)) for k, v in changed.items() if any(v)]:
            yield f"For {joined(takers)}, {wording}, as learnt from each training set."
