"""What a whole study will cost, from a pilot whose cells count towards it."""

import math
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from statistics import fmean, median

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from ..analysis.stats.statistics import summary
from ..errors import RunError
from ..store.folder import RunFolder, existing_folder
from ..store.record import Record
from ..store.stopping import LEAST_REPETITIONS
from ..study.design import Design
from ..study.settings import Setting
from .keeping import FOLDER_LIMIT
from .session import Session

_PILOT = 5  # cells of each setting
_JOB_SECONDS = 3600  # short jobs start sooner
_MARGIN, _START_UP_SECONDS = 1.5, 300


def estimate(
    session: Session, design: Design, out: Path, pilot: int | None, error: float, cores: int
) -> Iterator[str]:
    """`error` is the standard error of accuracy to aim at, and `cores` those of one batch job."""
    if pilot is None:  # the error of a mean over repetitions takes two whole ones to see
        pilot = max(_PILOT, 2 * design.folds * (design.repetitions >= LEAST_REPETITIONS))
    timed_before, to_do = _timed(design, existing_folder(out)), dict[Setting, int]()

    def first_cells(missing: NDArray[np.bool_]) -> NDArray[np.bool_]:
        lacking = np.array([pilot - len(timed_before[each]) for each in design.settings])
        order = missing.reshape(len(missing), -1).cumsum(axis=1)
        chosen = np.asarray(missing & (order <= lacking[:, None]).reshape(missing.shape))
        to_do.update(
            zip(design.settings, (missing & ~chosen).sum(axis=(1, 2)).tolist(), strict=True)
        )
        return chosen

    results = session.run(design, out, (), first_cells)
    if not (timed := {k: v for k, v in _timed(design, RunFolder(out)).items() if v}):
        raise RunError(f"{out} holds no cell with its cost, so there is nothing to estimate from.")
    if untimed := dict.fromkeys(each.label for each in design.settings if each not in timed):
        yield f"Left out, since none of their cells was timed: {', '.join(untimed)}."
    # A median, as each worker's first cell pays for its imports.
    seconds = {k: median(r.cost.worker_seconds for r in v if r.cost) for k, v in timed.items()}
    cells = {each: design.repetitions * design.count_folds(each.data) for each in timed}
    total = sum(cells[each] * seconds[each] for each in timed)
    left = sum(to_do[each] * seconds[each] for each in timed)
    bound = "at most " if design.until_se else ""
    yield f"From {sum(map(len, timed.values())):,} of {sum(cells.values()):,} cells:"
    yield f"Time: {bound}{total / 3600:.3g} core-hours, of which {left / 3600:.3g} are still to do"
    peak = max(record.cost.megabytes for each in timed.values() for record in each if record.cost)
    yield f"Memory: {peak:,} MB at a worker's peak"
    yield _disk(design, timed, cells)
    yield _repetitions(results, error)
    longest = max(record.values["seconds"] for each in timed.values() for record in each)
    yield _jobs(left, longest, cores, peak)


def _timed(design: Design, folder: RunFolder | None) -> dict[Setting, list[Record]]:
    latest: dict[Setting, dict[str, Record]] = defaultdict(dict)
    for record in folder.records() if folder else ():
        if record.cost and (setting := design.setting_at(record.at)):
            latest[setting][str(record.at)] = record
    return defaultdict(list, {setting: list(each.values()) for setting, each in latest.items()})


def _disk(design: Design, timed: dict[Setting, list[Record]], cells: dict[Setting, int]) -> str:
    records = sum(cells[k] * fmean(len(r.to_line()) for r in v) for k, v in timed.items())
    kept = sum(cells[k] * max(r.kept.size if r.kept else 0 for r in v) for k, v in timed.items())
    line = f"Disk: {records / 1e6:,.1f} MB of records and {kept / 1e6:,.1f} MB of predictions"
    over = design.predictions is None and kept > FOLDER_LIMIT
    return line + f", of which {FOLDER_LIMIT // 10**6:,} MB are kept without --predictions" * over


def _repetitions(results: xr.Dataset, error: float) -> str:
    table = summary(results, "accuracy").dropna(subset="se")
    if table.empty:
        return "Repetitions: the pilot needs two whole ones to show their error. See --pilot."
    needed = np.ceil((table["sd"] / error) ** 2).clip(lower=1)
    return (
        f"Repetitions: about {needed.max():,.0f} for a standard error of {error:g} in every "
        f"accuracy, and {needed.median():,.0f} in half of them"
    )


def _jobs(seconds: float, longest: float, cores: int, peak: int) -> str:
    jobs = max(1, math.ceil(seconds / cores / max(_JOB_SECONDS, longest)))
    walltime = _MARGIN * (seconds / cores / jobs + longest) + _START_UP_SECONDS
    hours, minutes = divmod(5 * math.ceil(walltime / 300), 60)
    memory = math.ceil(_MARGIN * peak * cores / 1000)
    return (
        f"On a cluster: --jobs {jobs} --cluster-option cores={cores} --cluster-option "
        f"memory={memory}GB --cluster-option walltime={hours:02}:{minutes:02}:00"
    )
