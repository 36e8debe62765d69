"""Says what a run would do, and does none of it."""

import contextlib
import math
from collections.abc import Iterator, Sequence
from pathlib import Path

from ...study.design.design import Design
from ...study.design.grid import Dimension
from ..clusters.launch import Launch
from ..isolated_process import isolating_users_code
from ..progress import say
from .steps import Run


def describe_study(design: Design, out: Path, redo: Sequence[str], launch: Launch) -> list[str]:
    """Take a run's steps up to its plan. This raises what the run would, but for the recheck."""
    with isolating_users_code(design.folder, launch.time_limit, say):
        run = Run(design, out, redo, say)
        run.compare_with_folder()
        return [*_describe_work(run), *_describe_grid(design), *run.describe()]


def _describe_work(run: Run) -> Iterator[str]:
    sizes = {name: len(labels) for name, labels in run.design.dimensions.items()}
    shape = " x ".join(f"{size} {name}" for name, size in sizes.items())
    yield f"{math.prod(sizes.values()):,} cells: {shape}"
    if any(run.redone.values()):
        yield f"To discard: the results of {run.continuation.discarded:,} finished cell(s)"
    plan = run.plan()
    parts = plan.units_left @ [group.parts for group in plan.groups]
    yield f"To compute: {plan.cells:,} distinct cells, in {parts:,} independent pieces"
    if run.design.until_se:
        errors = f"standard errors of {run.design.primary.name}"
        yield f"Each point stops sooner if its {errors} reach {run.design.until_se:g}."
    if recheck := run.continuation.recheck:
        yield f"To check first, by computing them again: {len(recheck.cells)} stored cell(s)"


def _describe_grid(design: Design) -> Iterator[str]:
    for name, dimension in design.grid.items():
        if not dimension.scenarios:
            yield f"{name} = {dimension.labels} goes to {_receivers(design, dimension)}"
    for label, scenario in design.scenarios.items():
        parts = [
            f"{name} = {dimension.labels[0]!r} goes to {_receivers(design, dimension)}"
            for name, dimension in scenario.items()
        ]
        yield f"In the scenario {label}: {'; '.join(parts) or 'all is at its default'}"


def _receivers(design: Design, dimension: Dimension) -> str:
    data = [f"the data ({label or design.sources[label].name})" for label in dimension.datasets]
    return ", ".join(data or dimension.methods) or "no data or method"


def describe_jobs(launch: Launch) -> Iterator[str]:
    """Show the script of a batch job, if the run would submit any."""
    profile = launch.profile
    if not profile:
        return
    shared = profile.shared_folder(launch.out)
    logs = profile.log_folder(shared)
    absent = [folder for folder in (logs, *logs.parents) if not folder.exists()]
    keys = shared / "keys-XXXX"
    protocol = "tls" if profile.security(keys) else "tcp"
    job = profile.job(f"{protocol}://SCHEDULER:PORT", "fansbench-XXXX-0", keys, logs)
    script = job.job_script()
    for folder in absent:  # dask-jobqueue makes the log folder as it writes a script
        with contextlib.suppress(OSError):
            folder.rmdir()
    yield f"\n{launch.jobs} job(s) of {profile.cores} core(s), each with this script:\n\n{script}"
