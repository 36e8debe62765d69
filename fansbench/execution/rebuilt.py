"""Compares a study that was rebuilt from a run folder with the one that the folder ran.

The same files can make another method, as when they read arguments or environment variables.
"""

import contextlib
import warnings
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

from ..errors import InputError
from ..labels import joined
from ..resume.compare import data_difference, fingerprint_difference
from ..store.definition import (
    INSTALLED_CODE,
    Definition,
    DefinitionEntry,
    DimensionEntry,
    Fingerprint,
)
from ..store.folder import RunFolder
from ..store.kept_files import CODE, is_kept
from ..store.manifest import Manifest
from .provenance import LIBRARIES


def check_rebuilt(folder: RunFolder, stored: Definition, now: Definition) -> None:
    """Refuse kept code that comes out otherwise than it ran, and warn of any other change."""
    has_same_versions = not any(version_changes(folder.manifest, stored.packages))
    refused = []
    for subject, old, new in _entries_in_both(stored, now):
        before = _users_part(old.fingerprint, has_same_versions)
        how = fingerprint_difference(before, _users_part(new.fingerprint, has_same_versions))
        if how and old.folder and is_kept(Path(old.folder)):
            refused.append(_describe(subject, how))
    if refused:
        raise InputError(
            f"{folder.path} cannot make its study again as it ran. {' '.join(refused)} Its code "
            "may depend on arguments, environment variables or paths, or on two versions of a "
            "module. Choose methods with --methods, or run the study itself, whose files are "
            f"in {folder.path / CODE}."
        )
    for text in describe_changes(stored, now):
        warnings.warn(text, stacklevel=1)


def describe_changes(stored: Definition, now: Definition) -> Iterator[str]:
    """Describe each method, metric, grid value and data set that has changed."""
    for subject, old, new in _entries_in_both(stored, now):
        if how := fingerprint_difference(_readable(old.fingerprint), _readable(new.fingerprint)):
            yield _describe(subject, how)
    yield from _row_changes(stored, now)


def version_changes(manifest: Manifest, packages: Iterable[str]) -> Iterator[str]:
    """Describe each library, and each of some packages, whose version the run did not have."""
    for name in dict.fromkeys([*LIBRARIES, *packages]):
        used = manifest.versions_of(name)
        with contextlib.suppress(PackageNotFoundError):  # the method will say that it needs it
            if used and version(name) not in used:
                yield f"The run had {name} {joined(used)}, and this is {version(name)}."


def _row_changes(stored: Definition, now: Definition) -> Iterator[str]:
    """Describe each data set whose rows or folds have changed."""
    for label in filter(stored.data.get, now.data):
        old = stored.data[label]
        new = now.data[label]
        if stored.seed != now.seed:  # these are meant to differ then
            old = replace(old, draws={}, splits={})
        if not old.fixed:  # its function is compared with the other code
            old = replace(old, fingerprint=Fingerprint({}))
            new = replace(new, fingerprint=Fingerprint({}))
        if how := data_difference(old, new):
            yield _describe(_name_of_data(label), how)


def _describe(subject: str, how: str) -> str:
    return f"{subject} has changed since the run: {how}."


def _readable(described: Fingerprint) -> Fingerprint:
    """State that cannot be read is no sign of a change here, where the files are the same."""
    return described._replace(unreadable="")


def _users_part(described: Fingerprint, has_same_versions: bool) -> Fingerprint:
    """Leave out what an upgrade changes. Other versions may have other default parameters."""
    parameters = described.parameters if has_same_versions else {}
    code = {name: digest for name, digest in described.code.items() if name != INSTALLED_CODE}
    return _readable(described)._replace(parameters=parameters, code=code, revisions={})


def _entries_in_both(
    stored: Definition, now: Definition
) -> Iterator[tuple[str, DefinitionEntry, DefinitionEntry]]:
    before = dict(_entries_with_code(stored))
    for subject, entry in _entries_with_code(now):
        if subject in before:
            yield subject, before[subject], entry


def _entries_with_code(study: Definition) -> Iterator[tuple[str, DefinitionEntry]]:
    """Yield each entry with its name in a message. Tuning for another metric is another name."""
    for label, method in study.methods.items():
        tuning = f", tuned for {method.tuned_for}," if method.tuned_for else ""
        yield f"The method {label!r}{tuning}", method
    for name, metric in study.metrics.items():
        yield f"The metric {name!r}", metric
    for label, data in study.data.items():
        if not data.fixed:
            yield _name_of_data(label), data
    yield from _grid_entries(study.grid, "")


def _grid_entries(
    grid: Mapping[str, DimensionEntry], where: str
) -> Iterator[tuple[str, DefinitionEntry]]:
    for name, dimension in grid.items():
        for label, entry in dimension.objects.items():
            yield f"The {name} value {label!r}{where}", entry
        for label, scenario in dimension.scenarios.items():
            yield from _grid_entries(scenario.grid, f" in the scenario {label!r}")


def _name_of_data(label: str) -> str:
    return f"The data {label!r}" if label else "The data"
