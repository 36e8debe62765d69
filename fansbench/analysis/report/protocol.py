"""The paragraph for a paper's methods section."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np
import xarray as xr

from ...labels import CHOSEN, FOLD, NO_CHANCE, SCHEME, list_some
from ...resampling import schemes
from ...store.definition import DataEntry
from ...store.manifest import Manifest
from ...store.results import Results
from ..sketch import sketches_of
from ..stats import statistics
from ..stats.scores import Scores
from .answer import counted, joined

_PACKAGES = ("scikit-learn", "numpy", "scipy", "numba", "pandas")


def paragraph(dataset: xr.Dataset, results: Results, metric: str, rankings: list[Scores]) -> str:
    return " ".join(_sentences(dataset, results, metric, rankings))


def _sentences(
    dataset: xr.Dataset, results: Results, metric: str, rankings: list[Scores]
) -> Iterator[str]:
    manifest, scored = results.manifest, dataset[metric].notnull().any(dataset[metric].dims[1:])
    study, methods = manifest.study, dataset["classifier"].values[scored | ~scored.any()].tolist()
    labels = dataset["dataset"].values.tolist() if "dataset" in dataset.dims else [""]
    data = {label: study.data[label] for label in labels}
    grid = [f"{k} = {', '.join(map(str, dataset[k].values))}" for k in study.grid]
    yield (
        f"We {'compared' if len(methods) > 1 else 'evaluated'} {joined(methods)} by {metric} on "
        f"{counted(len(data), 'data set')}{f' at {joined(grid)}' if grid else ''}."
    )
    yield from _preparation(data, dataset)
    yield from _resampling(dataset, data, study.train_fraction)
    if statistics.has_folds(dataset) and dataset.sizes[FOLD] < study.folds:
        yield f"Of the folds, only these are reported: {joined(dataset[FOLD].values.tolist())}."
    if target := manifest.latest_run.until_se:
        yield f"Repetitions stopped early once each accuracy had a standard error of {target:g}."
    yield f"All methods had the same splits, which the seed {study.seed} decides."
    if CHOSEN in dataset.coords and CHOSEN not in dataset.dims:
        chosen = dataset[CHOSEN] != ""
        if tuned := chosen["classifier"].values[chosen.any(chosen.dims[1:])].tolist():
            yield f"Parameters of {joined(tuned)} were chosen by a search within each training set."
    yield from _encoding(dataset, manifest, methods)
    if any(NO_CHANCE in line for line in results.incidents.warnings()):
        yield "A class got probability 0 where a method was fitted without any of its rows."
    if rankings:
        fewest = min(len(each.values) for each in rankings)
        where = "each data set" if fewest == len(data) else f"{fewest} of the data sets"
        yield (
            f"Methods were ranked by their means on {where}, with ties sharing their ranks, "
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
        "max_rows": "Any data of over {:,} rows was cut to a stratified sample of that size",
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
    kinds = ", and by ".join(f"{k}{_named(labels, len(data))}" for k, labels in users.items())
    yield f"Each method was assessed by {kinds}."
    if has_folds := statistics.has_folds(dataset):
        yield "Scores were averaged over the folds."
    done = (dataset["status"] == "ok").any([FOLD] * has_folds).sum("repetition").values
    if done.max() > 1:
        times = dict.fromkeys(f"{each:,}" for each in (done[done > 0].min(), done.max()))
        yield f"All of this was done {' to '.join(times)} times."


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
        "missing numbers": (("filled", "encoded"), "missing numbers were filled with the median"),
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
