"""What a whole study will cost, from a pilot whose cells count towards it."""

import math
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from statistics import fmean, median

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import NDArray

from ...analysis.primary import primary_of
from ...analysis.stats.statistics import summary
from ...errors import RunError
from ...store.folder import RunFolder, existing_folder
from ...store.record import Record
from ...store.results.stopping import LEAST_REPETITIONS
from ...study.design.design import Design
from ...study.design.settings import Setting
from .keeping import FOLDER_LIMIT
from .session import Session

_PILOT_CELLS = 5  # of each setting
_JOB_SECONDS = 3600  # short jobs start sooner
_MARGIN = 1.5
_START_UP_SECONDS = 300


def estimate(
    session: Session, design: Design, out: Path, pilot: int | None, error: float, cores: int
) -> Iterator[str]:
    """Compute `pilot` cells of each setting, and yield what the whole study will need.

    `error` is the standard error of the primary metric to aim at, and `cores` are one batch job's.
    """
    pilot_cells = _default_pilot(design) if pilot is None else pilot
    timed_before = _timed_records(design, existing_folder(out))
    cells_left: dict[Setting, int] = {}

    def pick_first_cells(missing: NDArray[np.bool_]) -> NDArray[np.bool_]:
        picked = np.zeros_like(missing)
        for index, setting in enumerate(design.settings):
            lacking = max(0, pilot_cells - len(timed_before.get(setting, ())))
            places = np.flatnonzero(missing[index])
            picked[index].flat[places[:lacking]] = True
            cells_left[setting] = len(places[lacking:])
        return picked

    results = session.run(design, out, (), pick_first_cells)
    timed = _timed_records(design, RunFolder(out))
    if not timed:
        raise RunError(f"{out} holds no cell with its cost, so there is nothing to estimate from.")
    untimed = dict.fromkeys(setting.label for setting in design.settings if setting not in timed)
    if untimed:
        yield f"Left out, since none of their cells was timed: {', '.join(untimed)}."

    costs = pd.DataFrame(map(_cost_of_one_cell, timed.values()))  # a row for each setting
    costs["cells"] = [design.repetitions * design.count_folds(setting.data) for setting in timed]
    costs["cells_left"] = [cells_left[setting] for setting in timed]
    seconds = costs.cells @ costs.seconds
    seconds_left = costs.cells_left @ costs.seconds
    bound = "at most " if design.until_se else ""
    yield f"From {sum(map(len, timed.values())):,} of {costs.cells.sum():,} cells:"
    yield (
        f"Time: {bound}{seconds / 3600:.3g} core-hours, "
        f"of which {seconds_left / 3600:.3g} are still to do"
    )
    yield f"Memory: {costs.megabytes.max():,} MB at a worker's peak"
    yield _describe_disk(costs, design)
    yield _describe_repetitions(results, error)
    yield _describe_jobs(costs, seconds_left, cores, session.threads)


def _default_pilot(design: Design) -> int:
    if design.repetitions < LEAST_REPETITIONS:
        return _PILOT_CELLS
    # It takes two whole repetitions to see the error of a mean over them.
    return max(_PILOT_CELLS, 2 * design.folds)


def _timed_records(design: Design, folder: RunFolder | None) -> dict[Setting, list[Record]]:
    """Collect the latest record of each cell that has its cost."""
    if folder is None:
        return {}
    latest: dict[Setting, dict[str, Record]] = defaultdict(dict)
    for record in folder.records():
        setting = design.setting_at(record.at)
        if setting and record.cost:
            latest[setting][str(record.at)] = record
    return {setting: list(records.values()) for setting, records in latest.items()}


def _cost_of_one_cell(records: list[Record]) -> dict[str, float]:
    costs = [record.cost for record in records if record.cost]
    return {
        # A median, as each worker's first cell pays for its imports.
        "seconds": median(cost.worker_seconds for cost in costs),
        "longest_seconds": max(map(_wall_seconds, records)),
        "megabytes": max(cost.megabytes for cost in costs),
        "record_bytes": fmean(len(record.to_line()) for record in records),
        "prediction_bytes": max(
            record.prediction_place.size if record.prediction_place else 0 for record in records
        ),
    }


def _wall_seconds(record: Record) -> float:
    """Give the time that a method took, or its CPU time in a record of an earlier format."""
    if record.cost and math.isfinite(record.cost.wall_seconds):
        return record.cost.wall_seconds
    return record.values["seconds"]


def _describe_disk(costs: pd.DataFrame, design: Design) -> str:
    records = costs.cells @ costs.record_bytes
    predictions = costs.cells @ costs.prediction_bytes
    line = (
        f"Disk: {records / 1e6:,.1f} MB of records and {predictions / 1e6:,.1f} MB of predictions"
    )
    if design.predictions is None and predictions > FOLDER_LIMIT:
        line += f", of which {FOLDER_LIMIT // 10**6:,} MB are kept without --predictions"
    return line


def _describe_repetitions(results: xr.Dataset, error: float) -> str:
    metric = primary_of(results)
    table = summary(results, metric).dropna(subset="se")
    if table.empty:
        return "Repetitions: the pilot needs two whole ones to show their error. See --pilot."
    needed = np.ceil((table["sd"] / error) ** 2).clip(lower=1)
    return (
        f"Repetitions: about {needed.max():,.0f} for a standard error of {error:g} in every "
        f"{metric}, and {needed.median():,.0f} in half of them"
    )


def _describe_jobs(costs: pd.DataFrame, seconds_left: float, cores: int, threads: int) -> str:
    seconds_per_core = seconds_left / cores
    longest = costs.longest_seconds.max()
    jobs = max(1, math.ceil(seconds_per_core / max(_JOB_SECONDS, longest)))
    walltime = _MARGIN * (seconds_per_core / jobs + longest) + _START_UP_SECONDS
    rounded_minutes = 5 * math.ceil(walltime / 300)
    hours, minutes = divmod(rounded_minutes, 60)
    gigabytes = math.ceil(_MARGIN * costs.megabytes.max() * (cores // threads) / 1000)
    line = (
        f"On a cluster: --jobs {jobs} --cluster-option cores={cores} --cluster-option "
        f"memory={gigabytes}GB --cluster-option walltime={hours:02}:{minutes:02}:00"
    )
    if threads > 1:
        line += f" --threads {threads}"
    return line
