"""How far a run has come, and what went wrong in it."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

import pandas as pd
import xarray as xr

from ..labels import describe_point
from ..store.folder import RunFolder
from ..store.lock import live_driver
from ..store.tally import Tally
from .tables import Table, render

_STATES = ("ok", "failed", "pending")


class Failure(NamedTuple):
    """The cells of one method that failed with one message."""

    cells: int
    first: dict[str, Any]
    traceback: str

    def __str__(self) -> str:
        cause = self.traceback.strip().splitlines()
        start = max((i + 1 for i, line in enumerate(cause) if line.startswith("  ")), default=0)
        message = " ".join(cause[start:] or cause[-1:])
        return f"{self.cells} cell(s) failed, first at {describe_point(self.first)}: {message}"


def failures(tally: Tally) -> list[Failure]:
    groups = defaultdict(list)
    for at, traceback in tally.failures.values():
        groups[at["classifier"], traceback].append(at)
    found = [
        Failure(len(cells), min(cells, key=lambda at: at["repetition"]), traceback)
        for (_, traceback), cells in groups.items()
    ]
    return sorted(found, key=lambda each: -each.cells)


def warning_lines(tally: Tally) -> list[str]:
    return [f"{count} cell(s) warned: {text}" for text, count in tally.warnings.most_common(10)]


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
    tally = folder.tally()
    dataset = folder.dataset(tally)
    if driver := live_driver(folder.path):
        yield f"Running: {driver}."
    elif (dataset["status"] == "ok").all():
        yield "Finished."
    else:
        yield "Not running. Run the study again to compute the cells that are not ok."
    yield render(counts(dataset), "table")
    yield from warning_lines(tally)
    if len(types := {cpu for _, cpu, _ in tally.origins}) > 1:
        yield f"Computed on several CPU types ({', '.join(sorted(types))}): last digits may differ."
    for failure in failures(tally)[:10]:
        yield f"\n{failure}\n{failure.traceback.rstrip()}"
