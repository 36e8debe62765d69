"""Reruns one stored cell in this process, where a debugger works."""

from collections.abc import Callable, Mapping
from typing import Any

from threadpoolctl import threadpool_limits

from ..errors import InputError
from ..labels import find_value
from ..resume.describing import define
from ..resume.restoring import rebuild
from ..resume.version1 import in_stored_terms
from ..store.folder import RunFolder
from ..store.merging import data_difference, difference
from ..store.record import Record
from .progress import say
from .scheduling.plan import Unit
from .worker.compiling import compile_kernels, kernels_of
from .worker.computer import CellComputer


def prepare(folder: RunFolder, selection: Mapping[str, Any]) -> Callable[[], Record]:
    """Finds the cell. The function that it gives lets the method's own errors through."""
    stored, chosen = folder.manifest.study, {"dataset": ""}
    along = stored.dimensions
    for name in {"classifier", "dataset"} & set(along):
        if name not in selection and len(along[name]) > 1:
            raise InputError(f"To name one cell, also give: {name}.")
        chosen[name] = along[name][
            find_value(name, selection.get(name, along[name][0]), along[name])
        ]
    label, dataset = chosen["classifier"], chosen["dataset"]
    design = rebuild(stored, label, dataset)
    now = in_stored_terms(design, define(design), stored)
    if data_difference(stored.data[dataset], now.data[dataset]):
        say("The data has changed since the run, so the cell may differ.")
    if change := difference(stored.methods[label], now.methods[label]):
        say(f"The method has changed since the run: {change}.")
    reaching = design.dimensions
    setting, repetition, fold = design.locate(
        {name: value for name, value in selection.items() if name in reaching or name not in along}
    )

    def replay() -> Record:
        with threadpool_limits(1):
            compile_kernels(kernels_of([now.methods[label].fingerprint]))
            return CellComputer(design).records(
                Unit((design.settings.index(setting),), repetition, fold)
            )[0]

    return replay
