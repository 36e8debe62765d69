"""Says what a merged folder lacks, and what in it may not be alike."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from ...labels import counted, joined, list_some
from ...store.results.cells import OK, PENDING, Cells
from ...store.writing.lock import live_driver
from ..provenance import LIBRARIES
from .inputs import InputFolder
from .overlap import Overlap


def cautions(inputs: list[InputFolder], overlaps: list[Overlap], merged: Cells) -> Iterator[str]:
    """Give a sentence for each thing that the user of the merged cells must know."""
    for folder in inputs:
        if live_driver(folder.path):
            yield f"{folder.path} is still running. Only the cells that it had so far are merged."
    yield from _mixed_versions(inputs, overlaps)
    if pending := int(np.sum(merged.status == PENDING)):
        yield f"No folder has {counted(pending, 'cell')}. A run on the merged one computes them."
    for name in merged.definition.metrics:
        if unscored := int(np.sum((merged.status == OK) & ~merged.scored[name])):
            yield (
                f"{name} is missing in {counted(unscored, 'finished cell')}, whose folder did not "
                "compute it. Add it with `score`, or by a run on the merged folder."
            )


def _mixed_versions(inputs: list[InputFolder], overlaps: list[Overlap]) -> Iterator[str]:
    """Name the methods that ran with other versions in two folders, and have no cell in both."""
    first_versions: dict[tuple[str, str], list[str]] = {}  # by method and package
    packages = defaultdict(set)  # by method
    for folder, overlap in zip(inputs, overlaps, strict=True):
        for label in folder.finished.methods.keys() - overlap.agreeing.methods.keys():
            for package in ("fansbench", *LIBRARIES, *folder.definition.methods[label].packages):
                used = folder.manifest.versions_of(package)
                if first_versions.setdefault((label, package), used) != used:
                    packages[label].add(package)
    if packages:
        names = sorted(set().union(*packages.values()))
        yield (
            f"The folders computed {list_some(sorted(packages))} with other versions of "
            f"{joined(names)}, and no cell in both shows that the results are the same."
        )
