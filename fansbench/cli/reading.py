"""The commands that read a run folder. Slow imports wait for the command that needs them.

`options` holds the options that are passed on as they are, to `ds.fans.table` or to `report`.
"""

import warnings
from pathlib import Path
from typing import Any

import xarray as xr

from ..analysis.metric_functions import with_metrics
from ..analysis.stats.statistics import metric_entries
from ..analysis.status import describe
from ..analysis.tables.rendering import render
from ..analysis.tables.summaries import chosen_table
from ..errors import unknown
from ..labels import find_value
from ..notices import LeftOutWarning
from ..store.folder import RunFolder, load
from .options import parse_assignments, split_items


def show(
    folder: Path, sel: list[str], chosen: bool, datasets: bool, spread: str, **options: Any
) -> None:
    results = _select(load(folder), sel)
    if chosen:
        print(render(chosen_table(results.fans.chosen()), options["format"]))
    else:
        kind = "datasets" if datasets else "means"
        print(results.fans.table(of=kind, spread=_spread(spread), **options))


def rank(folder: Path, sel: list[str], **options: Any) -> None:
    results = _select(load(folder), sel)
    with warnings.catch_warnings():
        if options["format"] != "csv":  # the captions say what was left out
            warnings.simplefilter("ignore", LeftOutWarning)
        tables = [results.fans.table(of=kind, **options) for kind in ("ranks", "pairs")]
    print(*tables, sep="\n\n")


def compare(folder: Path, a: str, b: str, sel: list[str], metric: str, **options: Any) -> None:
    results = _select(load(folder), sel)
    if ":" in metric:
        results, metric = _with_imported_metric(results, metric)
    print(results.fans.table(metric=metric, compare=(a, b), **options))


def status(folder: Path) -> None:
    print(*describe(RunFolder(folder)), sep="\n")


def report(folder: Path, sel: list[str], spread: str, **options: Any) -> None:
    from ..analysis.report import writing

    print(writing.report(_select(load(folder), sel), spread=_spread(spread), **options))


def _select(results: xr.Dataset, selection: list[str]) -> xr.Dataset:
    for name, text in parse_assignments("--sel", selection).items():
        if name not in results.dims:
            raise unknown("dimension", name, results.dims)
        labels = results[name].values.tolist()
        wanted = split_items(text)
        if text in labels or not wanted:  # a label may have a comma in it
            wanted = [text]
        positions = dict.fromkeys(find_value(name, value, labels) for value in wanted)
        results = results.isel({name: list(positions)})
    return results


def _spread(text: str) -> str | None:
    return None if text == "none" else text


def _with_imported_metric(results: xr.Dataset, path: str) -> tuple[xr.Dataset, str]:
    """Import a metric for the bootstrap. Give the results with it, and its name in them."""
    from ..study.imports import Importer
    from ..study.metrics import make_metrics

    names = [name for name, entry in metric_entries(results).items() if entry.written == path]
    name = names[0] if names else path.rpartition(":")[2]
    metrics = make_metrics({name: path}, Importer(Path.cwd()))
    return with_metrics(results, metrics), name
