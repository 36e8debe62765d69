"""The commands that read a run folder."""

from pathlib import Path
from typing import Annotated

import typer
import xarray as xr

from ..analysis.status import describe
from ..errors import unknown
from ..labels import find_value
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
) -> None:
    """Print the mean and sd of each method."""
    print(_selected(folder, sel).fans.table(format.lower(), metric=metric))


def compare(
    folder: o.Folder,
    a: Annotated[str, typer.Argument(help="A method.")],
    b: Annotated[str, typer.Argument(help="The method to subtract.")],
    sel: o.Selection = None,
    metric: o.Metric = "accuracy",
    format: o.Format = "table",
) -> None:
    """Print the paired differences A minus B, with intervals and p-values."""
    print(_selected(folder, sel).fans.table(format.lower(), metric=metric, compare=(a, b)))


def status(folder: o.Folder) -> None:
    """Say how far a run has come, and why cells failed."""
    print(*describe(RunFolder(folder)), sep="\n")


def report(folder: o.Folder) -> None:
    """Write report.html: tables, figures, failures and provenance in one file."""
    from ..analysis.report import write_report

    print(write_report(RunFolder(folder)))
