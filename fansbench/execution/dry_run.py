"""Says what a run would do, and does none of it."""

import contextlib
import math
from collections.abc import Iterator, Sequence
from pathlib import Path

from ..study.design import Design
from ..study.input_choices import describe_inputs
from .clusters.launch import Launch
from .continuation import continue_folder
from .preflight import describe_metrics, inspect_data
from .progress import say
from .redo import find_redone
from .scheduling.plan import Plan
from .supervisor import supervising


def describe_study(design: Design, out: Path, redo: Sequence[str], launch: Launch) -> list[str]:
    with supervising(design.folder, launch.time_limit, say):
        return list(_describe(design, out, redo))


def _describe(design: Design, out: Path, redo: Sequence[str]) -> Iterator[str]:
    redone = find_redone(design, redo)
    inspect_data(design, say)
    going = continue_folder(design, out, redone)  # raises what the run would
    plan, sizes = (
        Plan(going.design, going.missing()),
        {name: len(labels) for name, labels in design.dimensions.items()},
    )
    shape = " x ".join(f"{size} {name}" for name, size in sizes.items())
    yield f"{math.prod(sizes.values()):,} cells: {shape}"
    yield from going.describe_renamed()
    if redo:
        yield f"To discard: the results of {going.discarded:,} finished cell(s)"
    units = plan.units_left @ [each.parts for each in plan.groups]
    yield f"To compute: {plan.cells:,} distinct cells, in {units:,} units"
    if design.until_se:
        yield f"Each point stops sooner if its standard errors reach {design.until_se:g}."
    if going.recheck:
        yield f"To check first, by computing them again: {len(going.recheck.cells)} stored cell(s)"
    for name, dimension in design.grid.items():
        data = [f"the data ({each or design.sources[each].name})" for each in dimension.datasets]
        takers = ", ".join(data or dimension.methods) or "nothing"
        yield f"{name} = {dimension.labels} goes to {takers}"
    yield from describe_inputs(going.design)
    yield from describe_metrics(going.design)


def describe_jobs(launch: Launch) -> Iterator[str]:
    if not (profile := launch.profile):
        return
    shared = profile.shared_folder(launch.out)
    logs = profile.log_folder(shared)
    absent = [folder for folder in (logs, *logs.parents) if not folder.exists()]
    private = shared / "keys-XXXX"
    address = f"{'tls' if profile.security(private) else 'tcp'}://SCHEDULER:PORT"
    script = profile.job(address, "fansbench-XXXX-0", private, logs).job_script()
    for folder in absent:  # dask-jobqueue makes the log folder as it writes a script
        with contextlib.suppress(OSError):
            folder.rmdir()
    yield f"\n{launch.jobs} job(s) of {profile.cores} core(s), each with this script:\n\n{script}"
