"""Reads the files of a suite. One that cannot be read is named and left out."""

import warnings
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any, NamedTuple

from ...data.io.columns.ids import UndecidedIdError
from ...data.io.columns.roles import as_list, matches, unique_names
from ...data.io.disk_tables import DiskTables
from ...data.io.files import DataFile, read_raw, table_from_raw
from ...data.io.suites import labels_of, members
from ...data.table import Table
from ...errors import InputError, unknown

# These options apply only to the files that have the column.
_COLUMN_OPTIONS = ("groups", "drop", "keep")


class SuiteMember(NamedTuple):
    """A file of a suite. It has either `load` or an `error`."""

    file: DataFile  # with the options that apply to it
    columns: list[str]
    load: Callable[[], Table] | None = None
    name: str | None = None
    digest: str | None = None
    error: str = ""


def read_suite(entries: Iterable[DataFile], folds: int) -> dict[str, SuiteMember]:
    """Read the files, by label. An entry may stand for many files, and each needs `folds` rows."""
    files = _expand(entries)
    disk = DiskTables()
    suite = [_read(file, disk, folds) for file in files]
    errors = [member.error for member in suite if member.error]
    if len(errors) == len(suite):
        raise InputError("\n  ".join(["No data set could be read:", *errors[:10]]))
    for error in errors:
        warnings.warn(f"Skipped {error}", stacklevel=1)
    _check_columns_exist(files, suite)
    suite = _without_copies(suite)
    paths = [str(member.file.path) for member in suite]
    labels = labels_of(paths, [member.name for member in suite])
    return dict(zip(labels, suite, strict=True))


def _expand(entries: Iterable[DataFile]) -> list[DataFile]:
    files: dict[str, DataFile] = {}
    for entry in entries:
        paths = members(str(entry.path))
        if paths and entry.test:
            raise InputError(f"{entry.path} is a suite, and a test file belongs to one data file.")
        for path in paths or [str(entry.path)]:
            file = replace(entry, path=path)
            if files.setdefault(path, file) != file:
                raise InputError(f"{path} is listed twice. Give each a label, in a dict.")
    return list(files.values())


def _read(file: DataFile, disk: DiskTables, folds: int) -> SuiteMember:
    columns = []
    try:
        raw = read_raw(file, file.path)
        columns = unique_names(raw)
        narrowed = file if file.test else _without_absent_columns(file, columns)
        if as_list(file.groups) and not as_list(narrowed.groups):
            wanted = " or ".join(map(repr, as_list(file.groups)))
            raw.notes.append(f"It has no column {wanted}, so its rows are not grouped.")
        table = table_from_raw(narrowed, raw)
        count = table.count_units()
        if count < folds:
            units = "rows" if table.groups is None else "groups"
            raise InputError(f"{file.path}: Its {count} {units} are too few for {folds} folds.")
    except UndecidedIdError:  # the file is sound, and an option would bring it in
        raise
    except InputError as error:
        return SuiteMember(file, columns, error=str(error))
    return SuiteMember(narrowed, columns, disk.put(table), table.name, table.digest())


def _without_absent_columns(file: DataFile, columns: list[str]) -> DataFile:
    changes: dict[str, Any] = {}
    for option in _COLUMN_OPTIONS:
        wanted = as_list(getattr(file, option))
        present = tuple(column for column in wanted if matches(column, columns))
        if len(present) < len(wanted):
            changes[option] = present
    if "groups" in changes and len(changes["groups"]) < 2:  # it takes a column or None
        changes["groups"] = next(iter(changes["groups"]), None)
    return replace(file, **changes)


def _check_columns_exist(files: list[DataFile], suite: list[SuiteMember]) -> None:
    """Refuse a column that no file has, since a misspelt one would silently do nothing."""
    wanted = set()
    for file in files:
        if not file.test:
            for option in _COLUMN_OPTIONS:
                wanted.update(as_list(getattr(file, option)))
    for column in wanted:
        if not any(matches(column, member.columns) for member in suite):
            raise unknown("column", column, (name for member in suite for name in member.columns))


def _without_copies(suite: list[SuiteMember]) -> list[SuiteMember]:
    """Of files that hold one table, keep that with the shortest path: a copy's name is longer."""
    originals: dict[str, SuiteMember] = {}
    copies = set()
    for member in sorted(suite, key=lambda member: len(str(member.file.path))):
        if member.digest and originals.setdefault(member.digest, member) is not member:
            copies.add(member.file.path)
            original = originals[member.digest].file.path
            message = f"{member.file.path} holds the same table as {original}, which counts once."
            warnings.warn(message, stacklevel=1)
    return [member for member in suite if member.file.path not in copies]
