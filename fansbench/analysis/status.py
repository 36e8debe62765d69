"""How far a run has come, and what went wrong in it."""

from collections.abc import Iterator

import pandas as pd
import xarray as xr

from ..store.folder import RunFolder
from ..store.lock import live_driver
from .tables.rendering import render
from .tables.table import Table


def is_finished(dataset: xr.Dataset) -> bool:
    return bool(dataset["status"].isin(["ok", "skipped"]).all())


def counts(dataset: xr.Dataset) -> Table:
    skipped = int((dataset["status"] == "skipped").sum())
    states = ["ok", "failed", "pending", *["skipped"] * bool(skipped)]
    rows = [
        [label, *(int((status == state).sum()) for state in states)]
        for label, status in zip(
            dataset["classifier"].values, dataset["status"].values, strict=True
        )
    ]
    done = f"{sum(row[1] for row in rows):,} of {dataset['status'].size - skipped:,} cells are ok"
    return Table(done, pd.DataFrame(rows, columns=["classifier", *states]))


def describe(folder: RunFolder) -> Iterator[str]:
    results = folder.results()
    dataset = results.dataset([])
    if driver := live_driver(folder.path):
        yield f"Running: {driver}."
    elif is_finished(dataset):
        yield "Finished."
    else:
        yield "Not running. Run the study again to compute the cells that are not ok."
    yield render(counts(dataset), "table")
    yield from (f"Skipped {why}" for why in results.manifest.unread().values())
    yield from results.incidents.warnings()
    if len(types := {each.cpu for each in results.origins}) > 1:
        yield f"Computed on several CPU types ({', '.join(sorted(types))}): last digits may differ."
    for failure in results.incidents.failures()[:10]:
        yield f"\n{failure}\n{failure.traceback.rstrip()}"
