"""Says how far a run has come, and what went wrong in it."""

from collections.abc import Iterator

import pandas as pd
import xarray as xr

from ..store.folder import RunFolder
from ..store.writing.lock import live_driver
from .majority import failed_share
from .tables.rendering import render
from .tables.table import ResultTable, format_share


def is_finished(dataset: xr.Dataset) -> bool:
    return bool(dataset["status"].isin(["ok", "skipped"]).all())


def counts(dataset: xr.Dataset) -> ResultTable:
    """Count each method's cells in each state."""
    status = dataset["status"]
    frame = pd.DataFrame({"classifier": dataset["classifier"].values})
    for state in ("ok", "failed", "pending", "skipped"):
        frame[state] = (status == state).sum(status.dims[1:]).values
    n_skipped = frame["skipped"].sum()
    if not n_skipped:
        del frame["skipped"]
    return ResultTable(f"{frame['ok'].sum():,} of {status.size - n_skipped:,} cells are ok", frame)


def describe_failures(dataset: xr.Dataset, methods: list[str] | None = None) -> list[str]:
    """Give a sentence with the share of each method's cells that failed, if any did."""
    shares = failed_share(dataset)
    if methods is not None:
        shares = shares[shares.index.isin(methods)]
    percents = 100 * shares[shares > 0]
    listed = [f"{format_share(percent)}% of {method}" for method, percent in percents.items()]
    return [f"Failed cells: {', '.join(listed)}"] if listed else []


def describe(folder: RunFolder) -> Iterator[str]:
    """Give the lines that `fansbench status` prints."""
    results = folder.results()
    dataset = results.dataset([])
    driver = live_driver(folder.path)
    if driver:
        yield f"Running: {driver}."
    elif is_finished(dataset):
        yield "Finished."
    else:
        yield "Not running. Run the study again to compute the cells that are not ok."
    yield render(counts(dataset), "table")
    yield from (f"Skipped {why}" for why in results.manifest.unread().values())
    yield from results.manifest.definition.describe_faults()
    yield from results.incidents.warnings()
    cpus = sorted({origin.cpu for origin in results.origins})
    if len(cpus) > 1:
        yield f"Computed on several CPU types ({', '.join(cpus)}): last digits may differ."
    for failure in results.incidents.failures()[:10]:
        yield f"\n{failure}\n{failure.traceback.rstrip()}"
