"""Reads the files of a suite. One that cannot be read is named and left out."""

import warnings
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import NamedTuple

from ..data.readers.files import DataFile, read_table
from ..data.shelf import Shelf
from ..data.suites import labels_of, members
from ..data.table import Table
from ..errors import InputError


class Member(NamedTuple):
    file: DataFile
    load: Callable[[], Table] | None
    name: str | None = None
    error: str = ""


def read_suite(given: Iterable[DataFile], shelf: Shelf, folds: int) -> dict[str, Member]:
    """By label. Each of `given` may stand for many files, and each needs rows for `folds`."""
    files: dict[str, DataFile] = {}
    for each in given:
        paths = members(str(each.path))
        if paths and each.test:
            raise InputError(f"{each.path} is a suite, and a test file belongs to one data file.")
        for path in paths or [str(each.path)]:
            if files.setdefault(path, file := replace(each, path=path)) != file:
                raise InputError(f"{path} is listed twice. Give each a label, in a dict.")
    read = [_read(file, shelf, folds) for file in files.values()]
    if not any(each.load for each in read):
        raise InputError("\n  ".join(["No data set could be read:", *(e.error for e in read[:10])]))
    for error in filter(None, (each.error for each in read)):
        warnings.warn(f"Skipped {error}", stacklevel=1)
    return dict(zip(labels_of(list(files), [each.name for each in read]), read, strict=True))


def _read(file: DataFile, shelf: Shelf, folds: int) -> Member:
    try:
        table = read_table(file)
        if (units := table.count_units()) < folds:
            what = "rows" if table.groups is None else "groups"
            raise InputError(f"{file.path}: Its {units} {what} are too few for {folds} folds.")
    except InputError as error:
        return Member(file, None, error=str(error))
    return Member(file, shelf.put(table), table.name)
