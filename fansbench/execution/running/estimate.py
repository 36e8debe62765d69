"""What a whole study will cost, from a pilot whose cells count towards it."""

import math
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from statistics import fmean, median
from typing import NamedTuple

import numpy as np
import xarray as xr
from numpy.typing import NDArray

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


class _SettingCost(NamedTuple):
    """The size of one setting, and what one of its cells costs."""

    cells: int
    cells_timed: int
    cells_left: int
    seconds: float
    longest_seconds: float
    megabytes: int
    record_bytes: float
    prediction_bytes: int


def estimate(
    session: Session, design: Design, out: Path, pilot: int | None, error: float, cores: int
) -> Iterator[str]:
    """Compute `pilot` cells of each setting, and yield what the whole study will need.

    `error` is the standard error of accuracy to aim at, and `cores` are those of one batch job.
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

    costs = []
    for setting, records in timed.items():
        cells = design.repetitions * design.count_folds(setting.data)
        costs.append(_setting_cost(records, cells, cells_left[setting]))
    cells_timed = sum(cost.cells_timed for cost in costs)
    yield f"From {cells_timed:,} of {sum(cost.cells for cost in costs):,} cells:"
    yield _describe_time(costs, design)
    yield f"Memory: {max(cost.megabytes for cost in costs):,} MB at a worker's peak"
    yield _describe_disk(costs, design)
    yield _describe_repetitions(results, error)
    yield _describe_jobs(costs, cores)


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


def _setting_cost(records: list[Record], cells: int, cells_left: int) -> _SettingCost:
    costs = [record.cost for record in records if record.cost]
    return _SettingCost(
        cells=cells,
        cells_timed=len(records),
        cells_left=cells_left,
        # A median, as each worker's first cell pays for its imports.
        seconds=median(cost.worker_seconds for cost in costs),
        longest_seconds=max(record.values["seconds"] for record in records),
        megabytes=max(cost.megabytes for cost in costs),
        record_bytes=fmean(len(record.to_line()) for record in records),
        prediction_bytes=max((record.kept.size for record in records if record.kept), default=0),
    )


def _seconds_left(costs: list[_SettingCost]) -> float:
    return sum(cost.cells_left * cost.seconds for cost in costs)


def _describe_time(costs: list[_SettingCost], design: Design) -> str:
    hours = sum(cost.cells * cost.seconds for cost in costs) / 3600
    hours_left = _seconds_left(costs) / 3600
    bound = "at most " if design.until_se else ""
    return f"Time: {bound}{hours:.3g} core-hours, of which {hours_left:.3g} are still to do"


def _describe_disk(costs: list[_SettingCost], design: Design) -> str:
    records = sum(cost.cells * cost.record_bytes for cost in costs)
    predictions = sum(cost.cells * cost.prediction_bytes for cost in costs)
    line = (
        f"Disk: {records / 1e6:,.1f} MB of records and {predictions / 1e6:,.1f} MB of predictions"
    )
    if design.predictions is None and predictions > FOLDER_LIMIT:
        line += f", of which {FOLDER_LIMIT // 10**6:,} MB are kept without --predictions"
    return line


def _describe_repetitions(results: xr.Dataset, error: float) -> str:
    table = summary(results, "accuracy").dropna(subset="se")
    if table.empty:
        return "Repetitions: the pilot needs two whole ones to show their error. See --pilot."
    needed = np.ceil((table["sd"] / error) ** 2).clip(lower=1)
    return (
        f"Repetitions: about {needed.max():,.0f} for a standard error of {error:g} in every "
        f"accuracy, and {needed.median():,.0f} in half of them"
    )


def _describe_jobs(costs: list[_SettingCost], cores: int) -> str:
    seconds_per_core = _seconds_left(costs) / cores
    longest = max(cost.longest_seconds for cost in costs)
    jobs = max(1, math.ceil(seconds_per_core / max(_JOB_SECONDS, longest)))
    walltime = _MARGIN * (seconds_per_core / jobs + longest) + _START_UP_SECONDS
    rounded_minutes = 5 * math.ceil(walltime / 300)
    hours, minutes = divmod(rounded_minutes, 60)
    peak = max(cost.megabytes for cost in costs)
    gigabytes = math.ceil(_MARGIN * peak * cores / 1000)
    return (
        f"On a cluster: --jobs {jobs} --cluster-option cores={cores} --cluster-option "
        f"memory={gigabytes}GB --cluster-option walltime={hours:02}:{minutes:02}:00"
    )
