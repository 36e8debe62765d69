"""Reads the files of a suite. One that cannot be read is named and left out."""

import warnings
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any, NamedTuple

from ..data.disk_tables import Shelf
from ..data.io.columns.ids import UndecidedId
from ..data.io.files import DataFile, as_table, read_raw
from ..data.io.roles import as_list, matches, names_of
from ..data.suites import labels_of, members
from ..data.table import Table
from ..errors import InputError, unknown

_OPTIONS_OF_SOME_FILES = ("groups", "drop", "keep")


class Member(NamedTuple):
    file: DataFile  # with the options that apply to it
    columns: list[str]
    load: Callable[[], Table] | None = None
    name: str | None = None
    error: str = ""
    digest: str | None = None


def read_suite(given: Iterable[DataFile], shelf: Shelf, folds: int) -> dict[str, Member]:
    """Read the files, by label. Each of `given` may stand for many, and each needs `folds` rows."""
    files = _expand(given)
    read = [_read(file, shelf, folds) for file in files.values()]
    errors = [member.error for member in read if member.error]
    if len(errors) == len(read):
        raise InputError("\n  ".join(["No data set could be read:", *errors[:10]]))
    for error in errors:
        warnings.warn(f"Skipped {error}", stacklevel=1)
    _check_columns_exist(files.values(), read)
    read = _without_copies(read)
    labels = labels_of([str(member.file.path) for member in read], [member.name for member in read])
    return dict(zip(labels, read, strict=True))


def _without_copies(read: list[Member]) -> list[Member]:
    """Of files that hold one table, keep that with the shortest path: a copy's name is longer."""
    originals: dict[str, Member] = {}
    copies = set()
    for member in sorted(read, key=lambda member: len(str(member.file.path))):
        if member.digest and originals.setdefault(member.digest, member) is not member:
            copies.add(member.file.path)
            original = originals[member.digest].file.path
            message = f"{member.file.path} holds the same table as {original}, which counts once."
            warnings.warn(message, stacklevel=1)
    return [member for member in read if member.file.path not in copies]


def _expand(given: Iterable[DataFile]) -> dict[str, DataFile]:
    files: dict[str, DataFile] = {}
    for entry in given:
        paths = members(str(entry.path))
        if paths and entry.test:
            raise InputError(f"{entry.path} is a suite, and a test file belongs to one data file.")
        for path in paths or [str(entry.path)]:
            file = replace(entry, path=path)
            if files.setdefault(path, file) != file:
                raise InputError(f"{path} is listed twice. Give each a label, in a dict.")
    return files


def _read(file: DataFile, shelf: Shelf, folds: int) -> Member:
    columns = []
    try:
        raw = read_raw(file, file.path)
        columns = names_of(raw)
        own = file if file.test else _for_columns(file, columns)
        if as_list(file.groups) and not as_list(own.groups):
            wanted = " or ".join(map(repr, as_list(file.groups)))
            raw.notes.append(f"It has no column {wanted}, so its rows are not grouped.")
        table = as_table(own, raw)
        if (units := table.count_units()) < folds:
            what = "rows" if table.groups is None else "groups"
            raise InputError(f"{file.path}: Its {units} {what} are too few for {folds} folds.")
    except UndecidedId:  # the file is sound, and an option would bring it in
        raise
    except InputError as error:
        return Member(file, columns, error=str(error))
    return Member(own, columns, shelf.put(table), table.name, digest=table.digest())


def _for_columns(file: DataFile, columns: list[str]) -> DataFile:
    """Take out of the options the columns that this file lacks."""
    changes: dict[str, Any] = {}
    for option in _OPTIONS_OF_SOME_FILES:
        wanted = as_list(getattr(file, option))
        present = tuple(column for column in wanted if matches(column, columns))
        if len(present) < len(wanted):
            changes[option] = present
    if "groups" in changes and len(changes["groups"]) < 2:
        changes["groups"] = next(iter(changes["groups"]), None)
    return replace(file, **changes)


def _check_columns_exist(files: Iterable[DataFile], read: list[Member]) -> None:
    """Refuse a column that no file has, since a misspelt one would silently do nothing."""
    wanted = {
        column
        for file in files
        for option in _OPTIONS_OF_SOME_FILES
        for column in as_list(getattr(file, option))
        if not file.test
    }
    for column in wanted:
        if not any(matches(column, member.columns) for member in read):
            raise unknown("column", column, (name for member in read for name in member.columns))
