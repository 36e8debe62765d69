"""The commands that read a run folder."""

import json
from pathlib import Path
from typing import Annotated

import typer
import xarray as xr

from ..analysis.functions import with_metrics
from ..analysis.status import describe
from ..analysis.tables import chosen_table, render
from ..data.schemes import TEST_SET
from ..errors import unknown
from ..labels import SCHEME, find_value
from ..store.folder import RunFolder, load
from . import options as o


def _selected(folder: Path, selection: list[str] | None) -> xr.Dataset:
    dataset = load(folder)
    for name, text in o.assignments("--sel", selection).items():
        if name not in dataset.dims:
            raise unknown("dimension", name, dataset.dims)
        labels = dataset[name].values.tolist()
        wanted = [text] if text in labels else o.items(text) or [text]
        positions = dict.fromkeys(find_value(name, each, labels) for each in wanted)
        dataset = dataset.isel({name: list(positions)})
    return dataset


def show(
    folder: o.Folder,
    sel: o.Selection = None,
    metric: o.Metric = "accuracy",
    format: o.Format = "table",
    chosen: Annotated[
        bool, typer.Option("--chosen", help="List what searches chose instead.")
    ] = False,
) -> None:
    """Print the mean and sd of each method."""
    fans, format = _selected(folder, sel).fans, format.lower()
    print(
        render(chosen_table(fans.chosen()), format) if chosen else fans.table(format, metric=metric)
    )


def compare(
    folder: o.Folder,
    a: Annotated[str, typer.Argument(help="A method.")],
    b: Annotated[str, typer.Argument(help="The method to subtract.")],
    sel: o.Selection = None,
    metric: o.Metric = "accuracy",
    format: o.Format = "table",
) -> None:
    """Print the paired differences A minus B, with intervals and p-values."""
    dataset = _selected(folder, sel)
    entry = json.loads(dataset.attrs["study"])["metrics"].get(metric, {})
    if entry.get("folder") and SCHEME in dataset.coords and (dataset[SCHEME] == TEST_SET).any():
        from ..study.imports import Importer
        from ..study.metrics import make_metrics

        # The bootstrap calls the user's function again.
        made = make_metrics({metric: entry["written"]}, Importer(Path(entry["folder"])))
        dataset = with_metrics(dataset, made)
    print(dataset.fans.table(format.lower(), metric=metric, compare=(a, b)))


def status(folder: o.Folder) -> None:
    """Say how far a run has come, and why cells failed."""
    print(*describe(RunFolder(folder)), sep="\n")


def report(folder: o.Folder) -> None:
    """Write report.html: tables, figures, failures and provenance in one file."""
    from ..analysis.report import write_report

    print(write_report(RunFolder(folder)))
