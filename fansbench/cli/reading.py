"""The commands that read a run folder."""

import warnings
from functools import partial
from pathlib import Path

import xarray as xr

from ..analysis.functions import with_metrics
from ..analysis.stats.statistics import study_of
from ..analysis.status import describe
from ..analysis.tables.rendering import render
from ..analysis.tables.summaries import Style, chosen_table
from ..errors import unknown
from ..labels import find_value
from ..store.folder import RunFolder, load
from . import options as o


def _selected(dataset: xr.Dataset, selection: list[str]) -> xr.Dataset:
    for name, text in o.assignments("--sel", selection).items():
        if name not in dataset.dims:
            raise unknown("dimension", name, dataset.dims)
        labels = dataset[name].values.tolist()
        wanted = [text] if text in labels else o.items(text) or [text]
        positions = dict.fromkeys(find_value(name, each, labels) for each in wanted)
        dataset = dataset.isel({name: list(positions)})
    return dataset


def show(
    folder: Path,
    sel: list[str],
    metric: str,
    format: str,
    chosen: bool,
    datasets: bool,
    journal: bool,
    baseline: str | None,
    spread: str,
    digits: int | None,
    higher_is_better: bool | None,
) -> None:
    fans, format = _selected(load(folder), sel).fans, format.lower()
    if chosen:
        return print(render(chosen_table(fans.chosen()), format))
    style = _style(spread, digits, baseline, higher_is_better)._asdict()
    of = "datasets" if datasets else "means"
    print(fans.table(format, metric=metric, of=of, journal=journal, **style))


def _style(spread: str, digits: int | None, baseline: str | None, higher: bool | None) -> Style:
    return Style(None if spread.lower() == "none" else spread.lower(), digits, baseline, higher)


def rank(
    folder: Path,
    sel: list[str],
    metric: str,
    format: str,
    digits: int | None,
    higher_is_better: bool | None,
) -> None:
    fans = _selected(load(folder), sel).fans
    table = partial(
        fans.table, format.lower(), metric=metric, digits=digits, higher_is_better=higher_is_better
    )
    with warnings.catch_warnings():
        if format.lower() != "csv":  # the captions say what was left out
            warnings.filterwarnings("ignore", "(?!.* is undefined or infinite)")
        print(table(of="ranks"), table(of="pairs"), sep="\n\n")


def compare(
    folder: Path,
    a: str,
    b: str,
    sel: list[str],
    metric: str,
    format: str,
    journal: bool,
    digits: int | None,
) -> None:
    dataset = _selected(load(folder), sel)
    if ":" in metric:
        dataset, metric = _with_function(dataset, metric)
    print(
        dataset.fans.table(
            format.lower(), metric=metric, compare=(a, b), journal=journal, digits=digits
        )
    )


def _with_function(dataset: xr.Dataset, path: str) -> tuple[xr.Dataset, str]:
    """Import a metric for the bootstrap. Give the results with it, and its name in them."""
    from ..study.imports import Importer
    from ..study.metrics import make_metrics

    stored = study_of(dataset).get("metrics", {})
    names = [name for name, entry in stored.items() if entry["written"] == path]
    name = names[0] if names else path.rpartition(":")[2]
    return with_metrics(dataset, make_metrics({name: path}, Importer(Path.cwd()))), name


def status(folder: Path) -> None:
    print(*describe(RunFolder(folder)), sep="\n")


def report(
    folder: Path,
    export: Path | None,
    sel: list[str],
    metric: str,
    baseline: str | None,
    spread: str,
    digits: int | None,
    higher_is_better: bool | None,
) -> None:
    from ..analysis.report.page import write_page
    from ..analysis.report.sections import Report

    opened, style = RunFolder(folder), _style(spread, digits, baseline, higher_is_better)
    blocks = Report(opened, metric, style, partial(_selected, selection=sel)).blocks()
    title = f"fansbench: {opened.path.resolve().name}"
    print(write_page(opened.path / "report.html", title, blocks, export and export.expanduser()))
