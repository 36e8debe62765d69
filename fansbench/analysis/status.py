"""How far a run has come, and what went wrong in it."""

from collections.abc import Iterator

import pandas as pd
import xarray as xr

from ..store.folder import RunFolder
from ..store.lock import live_driver
from .tables import Table, render

_STATES = ("ok", "failed", "pending")


def counts(dataset: xr.Dataset) -> Table:
    rows = [
        [label, *(int((status == state).sum()) for state in _STATES)]
        for label, status in zip(
            dataset["classifier"].values, dataset["status"].values, strict=True
        )
    ]
    done = f"{sum(row[1] for row in rows):,} of {dataset['status'].size:,} cells are ok"
    return Table(done, pd.DataFrame(rows, columns=["classifier", *_STATES]))


def describe(folder: RunFolder) -> Iterator[str]:
    results = folder.results()
    dataset = results.dataset([])
    if driver := live_driver(folder.path):
        yield f"Running: {driver}."
    elif (dataset["status"] == "ok").all():
        yield "Finished."
    else:
        yield "Not running. Run the study again to compute the cells that are not ok."
    yield render(counts(dataset), "table")
    yield from results.incidents.warnings()
    if len(types := {each.cpu for each in results.origins}) > 1:
        yield f"Computed on several CPU types ({', '.join(sorted(types))}): last digits may differ."
    for failure in results.incidents.failures()[:10]:
        yield f"\n{failure}\n{failure.traceback.rstrip()}"
