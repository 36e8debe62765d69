"""Merges run folders: checks them against each other, and then copies their sessions in turn."""

import json
import os
import warnings
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

import xarray as xr

from ...errors import InputError
from ...labels import joined, list_some
from ...store.definition import SECTIONS, Definition
from ...store.folder import MANIFEST, SKETCHES, RunFolder, load
from ...store.kept_files import copy_code
from ...store.manifest import Manifest
from ...store.sketches import Sketch, sketches_to_json
from ...store.writing.files import replace_file
from ...store.writing.results_file import write_results
from ..provenance import LIBRARIES
from ..signals import unwinding_on_signals
from .cautions import cautions
from .definitions import differences, doubts, join, leave_out_failed_attempts
from .grid_names import with_grid_names_of
from .inputs import InputFolder, read_inputs
from .overlap import Overlap, SharedCells
from .writing import check_is_free, copy_session, drafting


def merge(folders: Iterable[str | os.PathLike[str]], out: str | os.PathLike[str]) -> xr.Dataset:
    """Join run folders of one design into a new one, as if a single run had computed them.

    Parameters
    ----------
    folders : list of str or path
        Run folders with other methods, data sets, grid points, metrics or repetitions. They are
        only read, and none of their code or data is needed.
    out : str or path
        The folder to make. It must not exist, or be empty. `run` can add to it.

    Returns
    -------
    xarray.Dataset
        As `load` returns it. Cells that no folder has are "pending".

    Raises
    ------
    InputError
        If the folders have another seed, other data or folds, or two definitions under one label,
        or if a cell that two of them hold differs.

    Examples
    --------
    >>> import fansbench
    >>> for method in ("knn", "svm"):
    ...     study = fansbench.Study("binary", methods=[method], repetitions=2)
    ...     _ = fansbench.run(study, out=f"only-{method}", progress=False)
    >>> fansbench.merge(["only-knn", "only-svm"], "merged").classifier.values.tolist()
    ['knn', 'svm']
    """
    run_folders = [RunFolder(path) for path in _checked_paths(folders)]
    out = Path(out).expanduser()
    check_is_free(out, [folder.path for folder in run_folders])
    inputs = read_inputs(run_folders, out)
    leave_out_failed_attempts(inputs)
    study, overlaps = _check_and_join(inputs)
    with unwinding_on_signals(), drafting(out) as draft:
        _write(draft, study, inputs, overlaps)
    for text in cautions(inputs, overlaps, RunFolder(out).results().cells):
        warnings.warn(text, stacklevel=2)
    return load(out)


def _checked_paths(folders: object) -> list[str | os.PathLike[str]]:
    is_list = isinstance(folders, Iterable) and not isinstance(folders, str)
    paths = list(folders) if is_list else []  # type: ignore[call-overload]
    if len(paths) < 2 or not all(isinstance(path, str | os.PathLike) for path in paths):
        raise InputError("Give the paths of two or more run folders to merge.")
    return paths


def _check_and_join(inputs: list[InputFolder]) -> tuple[Definition, list[Overlap]]:
    """Check each folder against those before it. Give the whole study, and each one's overlap."""
    first = inputs[0]
    study = first.definition
    shared = SharedCells(inputs)
    overlaps = [shared.add(first)]
    for position, folder in enumerate(inputs[1:], start=1):
        old = with_grid_names_of(folder.definition, study)
        new = with_grid_names_of(study, folder.definition)
        try:
            if found := differences(old, new):
                raise InputError(f"{'; '.join(found)}.{_hint_on_lone_data(old, new)}")
            first.splits.take_in(folder.splits)
            overlaps.append(shared.add(folder))
            if found := list(doubts(old, new, overlaps[-1].agreeing)):
                raise InputError(
                    f"nothing shows that both mean the same by {joined(found)}. Let both folders "
                    "compute a cell of it, which can then be compared. If an earlier fansbench "
                    "wrote one, it may be enough to run its study into it again."
                )
        except InputError as error:
            earlier = list_some([folder.path for folder in inputs[:position]])
            hint = _hint_on_versions(first, folder)
            raise InputError(f"Cannot merge {earlier} with {folder.path}: {error}{hint}") from None
        study = join(old, new)
    return study, overlaps


def _hint_on_lone_data(old: Definition, new: Definition) -> str:
    """Say how to merge other data sets, unless the studies have labels or the same lone one."""
    before = old.data.get("")
    now = new.data.get("")
    is_same = before and now and before.fingerprint.parameters == now.fingerprint.parameters
    if is_same or not (before or now):
        return ""
    return " To merge other data sets, give each a label in its study, as in a suite."


def _hint_on_versions(first: InputFolder, folder: InputFolder) -> str:
    before = first.manifest.versions()
    now = folder.manifest.versions()
    changes = [
        f"{name} was {before[name]} and is now {now[name]}"
        for name in ("python", *LIBRARIES, *folder.definition.packages)
        if name in before and name in now and before[name] != now[name]
    ]
    return f"\nOther versions may be the cause: {', '.join(changes)}." if changes else ""


def _write(
    draft: Path, study: Definition, inputs: list[InputFolder], overlaps: list[Overlap]
) -> None:
    session = 0
    for folder, overlap in zip(inputs, overlaps, strict=True):
        for own_session in range(len(folder.manifest.sessions)):
            records = filter(None, map(overlap.without_known, folder.records_of(own_session)))
            copy_session(records, folder.path, draft, session)
            session += 1
        copy_code(folder.manifest, folder.path, draft)
    manifest = _merged_manifest(study, inputs)
    replace_file(draft / MANIFEST, json.dumps(manifest.to_json(), indent=1).encode())
    replace_file(draft / SKETCHES, sketches_to_json(_merged_sketches(study, inputs)).encode())
    write_results(draft)


def _merged_manifest(study: Definition, inputs: list[InputFolder]) -> Manifest:
    """Put the folders' sessions one after another. Only records that count were copied."""
    valid_from = {section: dict.fromkeys(study.entries(section), 0) for section in SECTIONS}
    unread = {
        label: why
        for folder in inputs
        for label, why in folder.manifest.unread().items()
        if label not in study.data
    }
    # Readers ask only the latest run for the skipped files, so each session lists them all.
    sessions = [
        start._replace(unread=unread or None)
        for folder in inputs
        for start in folder.manifest.sessions
    ]
    return Manifest(study, valid_from, sessions)


def _merged_sketches(study: Definition, inputs: list[InputFolder]) -> list[Sketch]:
    """Give the fullest sketch of each table, in the order of the grid."""
    dimensions = study.dimensions
    by_position = defaultdict(list)
    for folder in inputs:
        for sketch in folder.sketches():
            at = next(iter(study.places_of(sketch.at)), sketch.at)
            position = [labels.index(at[name]) for name, labels in dimensions.items() if name in at]
            by_position[tuple(position)].append(sketch)
    return [
        max(by_position[position], key=lambda sketch: (sketch.is_copied, len(sketch.facts)))
        for position in sorted(by_position)
    ]
