"""Says what a run would do, and does none of it."""

import contextlib
import math
from collections.abc import Iterator, Sequence
from pathlib import Path

from ..labels import find_method
from ..store.folder import MANIFEST, RunFolder
from ..store.recorder import next_manifest
from ..store.tally import Tally
from ..study.identity.definition import define
from ..study.study import Study
from .clusters.launch import Launch
from .clusters.pool import key_files
from .preflight import inspect_data
from .progress import say
from .scheduling.plan import Plan


def describe_study(study: Study, out: Path, redo: Sequence[str]) -> Iterator[str]:
    redo = [find_method(label, study._methods) for label in redo]
    inspect_data(study, say)
    tally = Tally(definition := define(study), for_run=True)
    next_manifest(out, definition, redo, {})  # raises what the run would
    for record in RunFolder(out).records() if (out / MANIFEST).exists() else ():
        if record["at"]["classifier"] not in redo:
            tally.add(record)
    plan = Plan(study, tally)
    sizes = {name: len(labels) for name, labels in study._coordinates().items()}
    shape = " x ".join(f"{size} {name}" for name, size in sizes.items())
    yield f"{math.prod(sizes.values()):,} cells: {shape}"
    units = sum(unit.pairs for unit in plan)
    yield f"To compute: {plan.cells:,} distinct cells, in {units:,} units"
    for name, dimension in study._grid.items():
        data = [f"the data ({each or study._sources[each].name})" for each in dimension.datasets]
        takers = ", ".join(data or dimension.methods) or "nothing"
        yield f"{name} = {dimension.labels} goes to {takers}"


def describe_jobs(launch: Launch) -> Iterator[str]:
    if not (profile := launch.profile):
        return
    shared = profile.shared_folder(launch.out)
    logs = profile.log_folder(shared)
    absent = [folder for folder in (logs, *logs.parents) if not folder.exists()]
    security = key_files(shared / "keys-XXXX") if profile.secure else None
    address = f"{'tls' if security else 'tcp'}://SCHEDULER:PORT"
    script = profile.job(address, "fansbench-XXXX-0", security, logs).job_script()
    for folder in absent:  # dask-jobqueue makes the log folder as it writes a script
        with contextlib.suppress(OSError):
            folder.rmdir()
    yield f"\n{launch.jobs} job(s) of {profile.cores} core(s), each with this script:\n\n{script}"
