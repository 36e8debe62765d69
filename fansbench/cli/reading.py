"""The commands that read results. Slow imports wait for the command that needs them.

`options` holds the options that are passed on as they are, to `ds.fans.table` or to `report`.
"""

import sys
import warnings
from pathlib import Path
from typing import Any

import xarray as xr

from ..analysis.metric_functions import with_metrics
from ..analysis.primary import asked_metrics
from ..analysis.stats.statistics import metric_entries
from ..analysis.status import describe
from ..analysis.tables.rendering import render
from ..analysis.tables.summaries import chosen_table
from ..analysis.trials import trials_table
from ..errors import InputError, unknown
from ..labels import SCENARIO, find_value
from ..notices import LeftOutWarning
from ..store.folder import RunFolder, load
from .options import parse_assignments, split_items

# Flags of `show`
_OTHER_TABLES = ("best", "thresholds", "calibration", "chosen", "trials", "datasets")


def show(path: Path, sel: list[str], metric: str | None, spread: str, **options: Any) -> None:
    results = _select(load(path), sel)
    kinds = [kind for kind in _OTHER_TABLES if options.pop(kind)]
    options["spread"] = _spread(spread)
    names: str | list[str] | None
    if metric and "," in metric and metric not in results:
        names = []
        for item in split_items(metric):
            results, name = _with_imported_metric(results, item)
            names.append(name or item)
    else:
        results, names = _with_imported_metric(results, metric)
    if len(kinds) > 1:
        raise InputError(f"Give only one of --{kinds[0]} and --{kinds[1]}.")
    if kinds == ["chosen"]:
        print(render(chosen_table(results.fans.chosen()), options["format"]))
    elif kinds == ["trials"]:
        print(render(trials_table(results.fans.trials()), options["format"]))
    elif kinds:
        print(results.fans.table(of=kinds[0], metric=names, **options))
    elif metric is not None or options["format"] == "csv":
        print(results.fans.table(metric=names, **options))
    else:
        print_each_metric(results, **options)


def print_each_metric(results: xr.Dataset, **options: Any) -> None:
    """Print the means of each metric that the study asked for, the primary first."""
    print(results.fans.table(**options))
    options["higher_is_better"] = None  # the user's word was about the primary
    for metric in asked_metrics(results)[1:]:
        try:
            table = results.fans.table(metric=metric, **options)
        except InputError as error:  # as when its direction is unknown
            print(f"For this metric, add --metric {metric}. {error}", file=sys.stderr)
        else:
            print(f"\n{table}")


def rank(path: Path, sel: list[str], baseline: str | None, **options: Any) -> None:
    results = _select(load(path), sel)
    with warnings.catch_warnings():
        if options["format"] != "csv":  # the captions say what was left out
            warnings.simplefilter("ignore", LeftOutWarning)
        ranks = results.fans.table(of="ranks", **options)
        pairs = results.fans.table(of="pairs", baseline=baseline, **options)
        leaderboard = results.fans.table(of="leaderboard", **options)
    print(ranks, pairs, leaderboard, sep="\n\n")


def compare(path: Path, a: str, b: str, sel: list[str], metric: str | None, **options: Any) -> None:
    results, metric = _with_imported_metric(_select(load(path), sel), metric)
    print(results.fans.table(metric=metric, compare=(a, b), **options))


def status(folder: Path) -> None:
    print(*describe(RunFolder(folder)), sep="\n")


def report(path: Path, sel: list[str], metric: str | None, spread: str, **options: Any) -> None:
    from ..analysis.report import writing

    results, metric = _with_imported_metric(_select(load(path), sel), metric)
    print(writing.report(results, metric=metric, spread=_spread(spread), **options))


def _select(results: xr.Dataset, selection: list[str]) -> xr.Dataset:
    dimensions = {name: name for name in results.dims}
    for name, coordinate in results.coords.items():
        if coordinate.dims == (SCENARIO,):
            dimensions[name] = SCENARIO
    for name, text in parse_assignments("--sel", selection).items():
        if name not in dimensions:
            raise unknown("dimension", name, dimensions)
        labels = results[name].values.tolist()
        wanted = split_items(text)
        if text in labels or not wanted:  # a label may have a comma in it
            wanted = [text]
        positions = []
        for first in dict.fromkeys(find_value(name, value, labels) for value in wanted):
            # Several scenarios may share a parameter's value.
            positions += [i for i, label in enumerate(labels) if str(label) == str(labels[first])]
        results = results.isel({dimensions[name]: positions})
    return results


def _spread(text: str) -> str | None:
    return None if text == "none" else text


def _with_imported_metric(results: xr.Dataset, path: str | None) -> tuple[xr.Dataset, str | None]:
    """Import a metric "[label=]module:name". Give the results with it, and its label."""
    if not path or ":" not in path or path in results:
        return results, path
    from ..study.imports import Importer
    from ..study.metrics import make_metrics

    label, _, path = path.rpartition("=")
    names = [name for name, entry in metric_entries(results).items() if entry.written == path]
    name = label or (names[0] if names else path.rpartition(":")[2])
    metrics = make_metrics({name: path}, Importer(Path.cwd()))
    return with_metrics(results, metrics), name
