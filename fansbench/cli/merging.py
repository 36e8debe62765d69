"""The command that joins run folders."""

from pathlib import Path

from ..analysis.status import counts
from ..analysis.tables.rendering import render
from ..execution.merging.merge import merge as merge_folders
from ..store.folder import RESULTS


def merge(folders: list[Path], out: Path) -> None:
    results = merge_folders(folders, out)
    print(render(counts(results), "table"))
    print(f"\nResults: {out / RESULTS}")
